//! What tuning, feature selection, validation and streams ask of the settings, and the settings
//! that they derive for their own fits.

use super::choices::{Optimizer, TemperatureFrom};
use super::defaults;
use super::settings::{Lvq, ParamText};
use crate::fit::summary::ClassWeights;
use crate::model::Model;
use crate::network::ModelKind;
use crate::parameters::{Declaration, Role, TABLE};
use crate::prepare::{Chain, Impute, Scale, ScaledValues};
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
    pub preset: bool,
    /// Whether the descent may flatten the rows. That is no setting, but a way to the same kind of model.
    pub flattening: bool,
}

impl Lvq {
    /// The member of the family that these settings fit.
    pub(crate) fn kind(&self) -> ModelKind {
        let usual = match (&self.distance, self.preset) {
            (Some(_), _) if self.reads_own_matrix(&self.distance) => ModelKind::Gmlvq,
            (Some(_), _) => ModelKind::Glvq,
            (None, Some(_)) => ModelKind::Rmlvq,
            (None, None) if self.reads_own_matrix(&self.penalty_formula) => ModelKind::Gmlvq,
            (None, None) => self.model_of_variant.unwrap_or(ModelKind::Gmlvq),
        };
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

    pub(crate) fn wants_unseen_temperature(&self) -> bool {
        self.temperature_from != Some(TemperatureFrom::Training)
    }

    pub(crate) fn starting_model(&self) -> Option<&Model> {
        self.start.as_deref()
    }

    pub(crate) fn is_flattened(&self) -> bool {
        self.is_flattened
    }

    pub(crate) fn with_tuned_penalty(self, penalty: f64) -> Self {
        Self { is_penalty_tuned: true, ..self.penalty(penalty) }
    }

    pub(crate) fn with_flattening(self) -> Self {
        Self { is_flattened: true, ..self }
    }

    pub(crate) fn features_to_select(&self) -> Option<usize> {
        self.select
    }

    pub(crate) fn open_choices(&self) -> OpenChoices {
        let is_fresh = self.start.is_none();
        OpenChoices {
            transform: is_fresh && self.transform.is_none() && self.scale.is_none(),
            model: is_fresh
                && self.model.or(self.model_of_variant).is_none()
                && self.distance.is_none()
                && self.preset.is_none(),
            prototypes: is_fresh && self.prototypes.is_none(),
            steepness: self.steepness.is_none(),
            penalty: self.penalty.is_none() && self.penalty_formula.is_none(),
            preset: is_fresh && self.preset.is_none(),
            flattening: self.has_usual_descent()
                && self.kind() == ModelKind::Gmlvq
                && !self.is_custom()
                && self.impute != Some(Impute::None)
                && self.scale.unwrap_or(defaults::SCALE) == defaults::SCALE,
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
    /// to that in single precision, which takes half the time, and every gradient method gives the same model.
    pub(crate) fn for_comparing(&self) -> Self {
        let is_bounded = self.scale.unwrap_or(defaults::SCALE).values() == ScaledValues::Bounded;
        let is_scaled = self.start.is_none() && !self.is_custom() && is_bounded;
        let precision = if is_scaled { Some(Precision::F32) } else { self.precision };
        Self { precision, gradient: None, ..self.clone() }
    }

    /// The settings of a fit that only shows how sure the whole fit may be. One shared matrix has done nearly all its
    /// overfitting after half of the usual epochs.
    pub(crate) fn for_brief_trial(self) -> Self {
        let is_brief = self.kind() == ModelKind::Gmlvq && self.has_usual_descent() && !self.is_custom();
        if is_brief { self.epochs(defaults::FULL_BATCH_EPOCHS / 2) } else { self }
    }

    /// Whoever sets the steps or the start wants the descent that they describe.
    fn has_usual_descent(&self) -> bool {
        self.start.is_none()
            && self.optimizer.is_none()
            && self.epochs.is_none()
            && self.dropconnect.or(self.dropout).is_none()
    }

    pub(crate) fn without_selection(&self) -> Self {
        Self { select: None, ..self.clone() }
    }

    /// The settings of the first fit of a selection. It has the lighter penalty, under which a pair of features that
    /// help only together still stands out.
    pub(crate) fn for_selecting(&self) -> Self {
        Self { is_for_selection: true, ..self.without_selection() }
    }

    /// The settings of the second fit of a selection, on the `kept` features of the first fit's model. If that model
    /// transforms the whole row, they have been transformed already.
    pub(crate) fn for_selected(&self, whole: &Model, kept: &[usize]) -> Self {
        let (plan, are_transformed) = (&whole.preparation.transform.plan, whole.preparation.mixes_features());
        let named: Vec<String> =
            kept.iter().filter(|&&j| plan.acts_on(j)).map(|&j| whole.features[j].clone()).collect();
        let has_none_left = are_transformed || (plan.columns.is_some() && named.is_empty());
        Self {
            rank: self.rank.map(|rank| rank.min(kept.len())),
            transform: if has_none_left { Some(Chain::default()) } else { self.transform.clone() },
            transform_columns: (plan.columns.is_some() && !has_none_left).then_some(named),
            // The model is widened to all the features afterwards, which a warp has no way to do.
            is_unwarped: are_transformed,
            ..self.without_selection()
        }
    }

    /// The settings of a fit that changes nothing of a model but its temperature.
    pub(crate) fn for_temperature_of(model: &Model) -> Self {
        Self { refits_temperature: true, ..Self::default().init_from(model).epochs(0) }
    }

    /// The settings of a plain GMLVQ on rows that are prepared already.
    pub(crate) fn for_iterated_relevance(&self) -> Self {
        Self { class_weight: self.class_weight.clone(), seed: self.seed, ..Self::gmlvq().scale(Scale::None) }
    }

    /// The settings for a stream of batches, which needs an optimizer that steps on a few rows at a time.
    pub(crate) fn for_stream(&self) -> Result<Self> {
        if self.kind().has_priors() {
            return Err(Error::setting("rmlvq cannot learn from a stream, since its priors need all the rows at once")
                .with_help("fit it on all the rows, or go on from a fitted one with `init`"));
        }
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

    /// The settings of one more pass over a batch.
    /// Each pass gets a seed of its own, so that it visits the rows in a new order.
    pub(crate) fn for_next_batch(&self, model: &Model, passes_done: u64) -> Self {
        self.going_on_from(model).epochs(1).seed(self.seed_or_default().wrapping_add(passes_done))
    }

    /// The settings that train a model of their own further, without all that it has settled.
    pub(crate) fn going_on_from(&self, model: &Model) -> Self {
        // A plain constant can be given again. A schedule would start anew, and a later batch's table would be another.
        let is_restated = |ParamText { text, role, .. }: &&ParamText| {
            *role == Role::Constant && !Declaration::is_schedule(text) && Declaration::array_in(text) != Some(TABLE)
        };
        let unsettled = Self {
            tune: None,
            select: None,
            prototypes: None,
            init: None,
            scale: None,
            transform: None,
            transform_columns: None,
            impute: None,
            rank: None,
            metric_per: None,
            projection_activation: None,
            distance: None,
            params: self.params.iter().filter(is_restated).cloned().collect(),
            variants: Vec::new(),
            ..self.clone()
        };
        unsettled.init_from(model)
    }
}
