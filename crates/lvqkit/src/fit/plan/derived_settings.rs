//! What tuning, feature selection, validation and streams ask of the settings, and the settings
//! that they derive for their own fits.

use super::choices::Optimizer;
use super::defaults;
use super::settings::Lvq;
use crate::fit::summary::ClassWeights;
use crate::model::Model;
use crate::network::ModelKind;
use crate::prepare::ScaledValues;
use crate::support::error::{Error, Result};
use crate::support::float::Precision;

/// Which of the settings that tuning can choose have been left to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenChoices {
    pub transform: bool,
    pub model: bool,
    pub prototypes: bool,
    pub steepness: bool,
    pub penalty: bool,
}

impl Lvq {
    /// The member of the family that these settings fit.
    pub(crate) fn kind(&self) -> ModelKind {
        let usual = if self.distance.is_some() { ModelKind::Glvq } else { ModelKind::Gmlvq };
        self.model.or(self.start.as_ref().map(|model| model.kind())).unwrap_or(usual)
    }

    pub(crate) fn seed_or_default(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    pub(crate) fn threads_or_default(&self) -> usize {
        self.threads.unwrap_or(0)
    }

    pub(crate) fn class_weights(&self) -> &ClassWeights {
        self.class_weight.as_ref().unwrap_or(&ClassWeights::Equal)
    }

    pub(crate) fn wants_tuning(&self) -> bool {
        self.tune == Some(true)
    }

    pub(crate) fn features_to_select(&self) -> Option<usize> {
        self.select
    }

    pub(crate) fn open_choices(&self) -> OpenChoices {
        let is_fresh = self.start.is_none();
        OpenChoices {
            transform: is_fresh && self.transform.is_none() && self.scale.is_none(),
            model: is_fresh && self.model.is_none() && self.distance.is_none(),
            prototypes: is_fresh && self.prototypes.is_none(),
            steepness: self.steepness.is_none(),
            penalty: self.penalty.is_none(),
        }
    }

    /// The settings that a check should look at. Tuning tries a local model if only that can take `metric_per`.
    pub(crate) fn for_checking(&self) -> Self {
        let must_be_local = self.wants_tuning() && self.model.is_none() && self.metric_per.is_some();
        if must_be_local { self.clone().model(ModelKind::Lgmlvq) } else { self.clone() }
    }

    /// The settings of a fit that only finds the start, and with it the mistakes that take data to be found.
    pub(crate) fn for_start_only(&self) -> Self {
        Self { tune: None, select: None, metric_per: None, epochs: Some(0), ..self.clone() }
    }

    /// The settings of a fit that serves only a comparison. Scaled rows lose nothing that matters
    /// to that in single precision, which takes half the time.
    pub(crate) fn for_comparing(&self) -> Self {
        let is_bounded = self.scale.unwrap_or(defaults::SCALE).values() == ScaledValues::Bounded;
        let is_scaled = self.start.is_none() && self.distance.is_none() && is_bounded;
        if is_scaled { self.clone().precision(Precision::F32) } else { self.clone() }
    }

    pub(crate) fn without_selection(&self) -> Self {
        Self { select: None, ..self.clone() }
    }

    /// The settings of the second fit of a selection, on this many features, which may have been transformed already.
    pub(crate) fn for_selected(&self, features: usize, are_transformed: bool) -> Self {
        Self {
            rank: self.rank.map(|rank| rank.min(features)),
            transform: self.transform.filter(|_| !are_transformed),
            ..self.without_selection()
        }
    }

    /// The settings for a stream of batches, which needs an optimizer that steps on a few rows at a time.
    pub(crate) fn for_stream(&self) -> Result<Self> {
        let takes_batches = self.optimizer.is_none_or(Optimizer::takes_batches);
        if !takes_batches || self.wants_tuning() || self.select.is_some() || self.validation.is_some() {
            return Err(Error::setting(
                "partial_fit needs a mini-batch `optimizer`, and no `tune`, `select` or `validation`",
            ));
        }
        let usual = self.kind().member().kohonen.is_none().then_some(Optimizer::Sgd);
        Ok(Self { optimizer: self.optimizer.or(usual), ..self.clone() })
    }

    /// The settings that find a stream's start. A first batch says too little about the classes to balance them.
    pub(crate) fn for_first_batch(&self) -> Self {
        Self { class_weight: None, epochs: Some(0), ..self.clone() }
    }

    /// The settings of one more pass over a batch, without all that the model has settled.
    /// Each pass gets a seed of its own, so that it visits the rows in a new order.
    pub(crate) fn for_next_batch(&self, model: &Model, passes_done: u64) -> Self {
        let unsettled = Self {
            prototypes: None,
            init: None,
            scale: None,
            transform: None,
            impute: None,
            rank: None,
            metric_per: None,
            projection_activation: None,
            distance: None,
            params: Vec::new(),
            ..self.clone()
        };
        unsettled.init_from(model).epochs(1).seed(self.seed_or_default().wrapping_add(passes_done))
    }
}
