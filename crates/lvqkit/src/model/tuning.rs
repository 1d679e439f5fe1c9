//! What tuning chose.

use std::fmt;

use super::preset::Preset;
use super::record::Training;
use crate::network::ModelKind;
use crate::prepare::Transform;

/// The settings that [`tune`](crate::Lvq::tune) chose. One that it did not choose is `None`.
///
/// It displays as a list, such as `model gmlvq, prototypes 2`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// The transform, if the rows did better with one.
    pub transform: Option<Transform>,
    /// The member of the family.
    pub model: Option<ModelKind>,
    /// The prototypes for each class.
    pub prototypes: Option<usize>,
    /// The steepness of the activation.
    pub steepness: Option<f64>,
    /// The weight of the penalty.
    pub penalty: Option<f64>,
    /// The preset of `rmlvq`, which chooses one also without being asked to tune.
    pub preset: Option<Preset>,
}

/// Version 1 of the model file keeps the displayed list under this name among the settings.
const SETTING: &str = "tuned";

impl Tuning {
    pub(crate) fn add_to_record(&self, training: &mut Training) {
        training.settings.insert(SETTING.to_owned(), self.to_string());
    }

    /// Reads the list of a model file. One that is not understood stays in the record as text.
    pub(super) fn from_record(training: &Training) -> Option<Self> {
        let mut tuning = Self::default();
        for choice in training.settings.get(SETTING)?.split(", ") {
            match choice.split_once(' ')? {
                ("transform", value) => tuning.transform = Some(value.parse().ok()?),
                ("model", value) => tuning.model = Some(value.parse().ok()?),
                ("prototypes", value) => tuning.prototypes = Some(value.parse().ok()?),
                ("steepness", value) => tuning.steepness = Some(value.parse().ok()?),
                ("penalty", value) => tuning.penalty = Some(value.parse().ok()?),
                ("preset", value) => tuning.preset = Some(value.parse().ok()?),
                _ => return None,
            }
        }
        Some(tuning)
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { transform, model, prototypes, steepness, penalty, preset } = self;
        let choices = [
            transform.map(|transform| format!("transform {transform}")),
            model.map(|model| format!("model {model}")),
            preset.map(|preset| format!("preset {preset}")),
            prototypes.map(|count| format!("prototypes {count}")),
            steepness.map(|steepness| format!("steepness {steepness}")),
            penalty.map(|penalty| format!("penalty {penalty}")),
        ];
        out.write_str(&choices.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
