//! Taking back a model whose numbers an optimizer of someone else's has moved, as PyTorch's do in a head.

use super::constraints::{GramSchmidt, limits, simplex_size};
use super::plan::Lvq;
use crate::data::Dataset;
use crate::model::Model;
use crate::monitor::Monitor;
use crate::parameters::Parametrisation;
use crate::prepare::Ranges;
use crate::support::error::{Error, ErrorKind, Result};

/// A number that must stay above 0 keeps at least this share of its value in the model.
const LEAST_SHARE: f64 = 1e-3;

impl Model {
    /// The nearest parameters that this model may have. Our own optimizers cannot leave the allowed sets, but others do.
    #[doc(hidden)]
    pub fn admitted(&self, mut parameters: Vec<f64>) -> Result<Vec<f64>> {
        if parameters.len() != self.parameters.len() {
            let (given, size) = (parameters.len(), self.parameters.len());
            return Err(Error::setting(format!("there are {given} parameters for a model of {size}")));
        }
        let ranges = self.ranges.clone().unwrap_or(Ranges { low: Vec::new(), high: Vec::new() });
        for block in self.network.layout.blocks() {
            let (values, own) = (&mut parameters[block.range.clone()], &self.parameters[block.range.clone()]);
            match block.parametrisation {
                Parametrisation::Free | Parametrisation::Position | Parametrisation::UnitMatrix => {}
                Parametrisation::Frozen => values.copy_from_slice(own),
                _ if values == own => {}
                Parametrisation::Positive => {
                    values
                        .iter_mut()
                        .zip(own)
                        .for_each(|(value, own)| *value = value.clamp(LEAST_SHARE * own, f64::MAX));
                }
                Parametrisation::NonNegative => values.iter_mut().for_each(|value| *value = value.clamp(0.0, f64::MAX)),
                Parametrisation::Bounded => {
                    let limits = limits(block, &ranges);
                    let cells = values.iter_mut().zip(limits.iter().cycle());
                    cells.for_each(|(value, &[low, high])| *value = value.clamp(low, high));
                }
                Parametrisation::Simplex => {
                    for shares in values.chunks_mut(simplex_size(block)) {
                        shares.iter_mut().for_each(|share| *share = share.clamp(f64::MIN_POSITIVE, f64::MAX));
                        let total: f64 = shares.iter().sum();
                        shares.iter_mut().for_each(|share| *share /= total);
                    }
                }
                Parametrisation::Orthonormal => {
                    for copy in values.chunks_mut(block.shape.size()) {
                        copy.copy_from_slice(&GramSchmidt::of(block.shape).apply(copy));
                    }
                }
            }
            if values.iter().any(|value| !value.is_finite()) {
                let error = Error::new(ErrorKind::Diverged, format!("{:?} is no longer finite", block.name));
                return Err(error.with_help("lower the optimizer's learning rate"));
            }
        }
        Ok(parameters)
    }

    /// This model with other parameters. If they differ from its own, its record and its calibration no longer hold.
    #[doc(hidden)]
    pub fn retrained(&self, parameters: Vec<f64>) -> Result<Self> {
        let parameters = self.admitted(parameters)?;
        if parameters == self.parameters {
            return Ok(self.clone());
        }
        let temperature = self.network.layout.temperature().map_or(self.temperature, |at| parameters[at]);
        let (training, tuning, calibration, snapshots) = Default::default();
        Ok(Self { parameters, temperature, training, tuning, calibration, snapshots, ..self.clone() })
    }

    /// The same classes, with probabilities that are fitted to these rows. The rows also replace those that it calls typical.
    #[doc(hidden)]
    pub fn with_temperature_from(&self, data: &Dataset, monitor: &mut Monitor) -> Result<Self> {
        let start = Self { typical: None, training: None, calibration: None, ..self.clone() };
        let settings = Lvq::for_temperature_of(&start).threads(self.threads);
        let mut model = settings.fit_untuned(&data.spelled_as(&self.classes), monitor)?;
        // Only the caller knows whether the parameters were trained on these rows.
        model.training.iter_mut().for_each(|training| drop(training.settings.remove("temperature_from")));
        Ok(model)
    }
}
