//! The settings that tuning compares. Each list has its simplest candidate first.

use crate::data::Dataset;
use crate::fit::{Lvq, OpenChoices};
use crate::model::{Preset, Tuning};
use crate::network::ModelKind;
use crate::prepare::Transform;

const MODELS: [ModelKind; 2] = [ModelKind::Gmlvq, ModelKind::Lgmlvq];
const PROTOTYPES: [usize; 6] = [1, 2, 3, 5, 10, 20];
/// Factors on the default steepness and the default penalty. The defaults come first, and so win among equals.
const COST_FACTORS: [[f64; 2]; 5] = [[1.0, 1.0], [1.0, 5.0], [0.5, 1.0], [1.0, 0.2], [2.0, 1.0]];
const FEWEST_ROWS_PER_PROTOTYPE: usize = 8;

/// The steepness and the penalty that a model would have without tuning.
#[derive(Clone, Copy)]
pub(super) struct UsualCost {
    pub steepness: f64,
    pub penalty: f64,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub settings: Lvq,
    /// What has been chosen for it so far.
    pub tuning: Tuning,
}

impl Candidate {
    pub fn untuned(given: &Lvq) -> Self {
        Self { settings: given.clone().tune(false), tuning: Tuning::default() }
    }

    fn with(&self, set: impl FnOnce(Lvq) -> Lvq, tuning: Tuning) -> Self {
        Self { settings: set(self.settings.clone()), tuning }
    }

    /// Whether it is the same variation of the given settings.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.tuning == other.tuning && self.settings.is_flattened() == other.settings.is_flattened()
    }

    pub fn has_size_of(&self, other: &Self) -> bool {
        (self.tuning.model, self.tuning.prototypes) == (other.tuning.model, other.tuning.prototypes)
    }

    pub fn with_flattening(&self) -> Self {
        self.with(Lvq::with_flattening, self.tuning)
    }

    pub fn with_transform(&self, transform: Transform) -> Self {
        self.with(|settings| settings.transform(transform), Tuning { transform: Some(transform), ..self.tuning })
    }

    fn with_model(&self, kind: ModelKind) -> Self {
        self.with(|settings| settings.model(kind), Tuning { model: Some(kind), ..self.tuning })
    }

    fn with_prototypes(&self, count: usize) -> Self {
        self.with(|settings| settings.prototypes_per_class(count), Tuning { prototypes: Some(count), ..self.tuning })
    }

    fn with_steepness(&self, steepness: f64) -> Self {
        self.with(|settings| settings.steepness(steepness), Tuning { steepness: Some(steepness), ..self.tuning })
    }

    fn with_penalty(&self, penalty: f64) -> Self {
        self.with(|settings| settings.with_tuned_penalty(penalty), Tuning { penalty: Some(penalty), ..self.tuning })
    }

    fn with_preset(&self, preset: Preset) -> Self {
        self.with(|settings| settings.preset(preset), Tuning { preset: Some(preset), ..self.tuning })
    }

    pub fn with_choices(self, choices: Tuning) -> Self {
        let Tuning { transform, model, prototypes, steepness, penalty, preset } = choices;
        let chosen = transform.into_iter().fold(self, |chosen, transform| chosen.with_transform(transform));
        let chosen = model.into_iter().fold(chosen, |chosen, kind| chosen.with_model(kind));
        let chosen = prototypes.into_iter().fold(chosen, |chosen, count| chosen.with_prototypes(count));
        let chosen = steepness.into_iter().fold(chosen, |chosen, steepness| chosen.with_steepness(steepness));
        let chosen = penalty.into_iter().fold(chosen, |chosen, penalty| chosen.with_penalty(penalty));
        preset.into_iter().fold(chosen, |chosen, preset| chosen.with_preset(preset))
    }

    /// The variations whose settings are valid. If the choice is not open or none is valid, only this candidate is left.
    fn varied(&self, is_open: bool, variations: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let valid: Vec<Self> =
            variations.into_iter().filter(|candidate| is_open && candidate.settings.check().is_ok()).collect();
        if valid.is_empty() { vec![self.clone()] } else { valid }
    }

    /// An `rmlvq` with each of these presets. The list is empty if the given settings rule that out.
    pub fn presets(&self, open: OpenChoices, presets: &[Preset]) -> Vec<Self> {
        let model = if open.model { self.with_model(ModelKind::Rmlvq) } else { self.clone() };
        presets
            .iter()
            .map(|&preset| model.with_preset(preset))
            .filter(|candidate| open.preset && candidate.settings.check().is_ok())
            .collect()
    }

    /// Each model with each number of prototypes that the table has enough rows for.
    pub fn sizes(&self, open: OpenChoices, data: &Dataset) -> Vec<Self> {
        let rows_per_class = data.labels.len() / data.classes.len();
        let with_counts = |model: Self| {
            let mut most = (rows_per_class / FEWEST_ROWS_PER_PROTOTYPE).max(1);
            // Matrices by the hundred, or with fewer rows than features each, cost far more than they have ever gained.
            if model.tuning.model.is_some_and(|kind| kind.member().is_local) {
                most = most.min((rows_per_class / data.rows.width()).clamp(1, 10));
            }
            let counts = PROTOTYPES.into_iter().filter(|&count| count <= most);
            model.varied(open.prototypes, counts.map(|count| model.with_prototypes(count)))
        };
        self.varied(open.model, MODELS.map(|kind| self.with_model(kind))).into_iter().flat_map(with_counts).collect()
    }

    /// The steepnesses and penalties about the usual ones, without repeats.
    pub fn costs(&self, open: OpenChoices, usual: UsualCost) -> Vec<Self> {
        let rounded = |value: f64| (value * 1e6).round() / 1e6;
        let mut costs: Vec<Self> = Vec::new();
        for [on_steepness, on_penalty] in COST_FACTORS {
            let steep =
                self.varied(open.steepness, [self.with_steepness(rounded(usual.steepness * on_steepness))]).remove(0);
            let cost = steep.varied(open.penalty, [steep.with_penalty(rounded(usual.penalty * on_penalty))]).remove(0);
            if costs.iter().all(|earlier| earlier.tuning != cost.tuning) {
                costs.push(cost);
            }
        }
        costs
    }
}
