//! The settings, as the user gave them. Only this folder can read them.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use super::choices::{Init, MetricPer, Optimizer, Schedule, TemperatureFrom};
use crate::cost::GradientMethod;
use crate::data::Dataset;
use crate::fit::device::Device;
use crate::fit::summary::ClassWeights;
use crate::loss::Cost;
use crate::metric::LayerActivation;
use crate::model::{Model, Preset};
use crate::network::ModelKind;
use crate::parameters::{NamedArray, Role};
use crate::prepare::{Chain, Impute, Scale, Transform};
use crate::support::float::Precision;

/// How many rows make one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BatchSize {
    /// All of them.
    All,
    /// This many.
    Rows(usize),
}

impl From<usize> for BatchSize {
    fn from(rows: usize) -> Self {
        Self::Rows(rows)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PrototypeCounts {
    Each(usize),
    ByClass(Vec<(String, usize)>),
}

/// A declaration of a formula's parameter or constant, as it was written.
#[derive(Clone, Debug)]
pub(super) struct ParamText {
    pub text: String,
    pub role: Role,
    /// A variant's declaration gives way to the user's own of the same name.
    pub is_of_variant: bool,
}

/// A constraint as it was written.
#[derive(Clone, Debug)]
pub(super) struct ConstraintText {
    pub text: String,
    pub is_of_variant: bool,
}

/// Declares the settings that are one value each, with their setters.
macro_rules! settings {
    ($(#[$doc:meta])* { $($other:ident: $other_type:ty,)* } $($(#[$setter_doc:meta])* $name:ident: $type:ty,)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        #[must_use]
        pub struct Lvq {
            $(pub(super) $other: $other_type,)*
            $(pub(super) $name: Option<$type>,)*
        }

        impl Lvq {
            $($(#[$setter_doc])* pub fn $name(mut self, $name: $type) -> Self {
                self.$name = Some($name);
                self
            })*
        }
    };
}

settings! {
    /// The settings of a fit. They are checked when it starts, and one that has no effect on the
    /// chosen model is an error.
    ///
    /// By default: `gmlvq` with one prototype for each class on z-scored features, a sigmoid,
    /// a small penalty, and at most 150 steps of L-BFGS.
    {
        prototypes: Option<PrototypeCounts>,
        class_weight: Option<ClassWeights>,
        activation: Option<String>,
        distance: Option<String>,
        cost_formula: Option<String>,
        penalty_formula: Option<String>,
        params: Vec<ParamText>,
        arrays: Vec<(String, Arc<NamedArray>)>,
        constraints: Vec<ConstraintText>,
        variants: Vec<String>,
        model_of_variant: Option<ModelKind>,
        batch_size: Option<BatchSize>,
        transform: Option<Chain>,
        transform_columns: Option<Vec<String>>,
        start: Option<Box<Model>>,
        is_flattened: bool,
        device: Option<Arc<dyn Device>>,
        refits_temperature: bool,
        is_unwarped: bool,
        is_for_selection: bool,
        is_penalty_tuned: bool,
    }
    /// The member of the family. Default: `gmlvq`, but `glvq` if there is a distance without `Omega`, and `rmlvq` if there is a preset.
    model: ModelKind,
    /// The settings of `rmlvq`. By default inner cross-validation chooses them.
    preset: Preset,
    /// The rows of Ω. Default, and at most: the dimension that the training rows span. `rmlvq` takes that of its preset.
    rank: usize,
    /// The weight a of −(a / 2r) ln det(r ΩΩᵀ), which keeps a matrix from collapsing. The default
    /// grows with the rank r: it is r / 320, rounded to two decimals and kept between 0.01 and 0.05.
    penalty: f64,
    /// What has its own metric in a local model. Default: each prototype.
    metric_per: MetricPer,
    /// What is minimised. Default: the margin cost.
    cost: Cost,
    /// The activation's b. Default 10; for the sigmoid of a matrix model, from 4 on a small table to 25 on a large one.
    steepness: f64,
    /// The g of `mln`. Default: the identity.
    projection_activation: LayerActivation,
    /// The function that `mln` applies to each distance. Default: the identity.
    response_activation: LayerActivation,
    /// Default: by hand where that exists, else reverse mode.
    gradient: GradientMethod,
    /// Default: L-BFGS, or Adam if the metric is disturbed.
    optimizer: Optimizer,
    /// The most passes over the rows, or steps of a full-batch optimizer. 0 gives the start.
    epochs: usize,
    /// The rate at the start. The default depends on the optimizer.
    learning_rate: f64,
    /// How the rate falls. Default: not at all, but linearly for Kohonen's rules.
    schedule: Schedule,
    /// The share of the last step that `sgd` takes again. Default 0.
    momentum: f64,
    /// The window v of `lvq2.1` and `lvq3`. Default 0.3.
    window: f64,
    /// The share ε of the rate at which `lvq3` attracts two right prototypes. Default 0.1.
    epsilon: f64,
    /// Where the prototypes start. Default: k-means.
    init: Init,
    /// Default: z-scores.
    scale: Scale,
    /// What fills a missing cell. Default: the median, but nothing for `glvq` under the cosine distance.
    impute: Impute,
    /// The share of rows held out. Training keeps the epoch at which their cost is lowest.
    validation: f64,
    /// The epochs without a lower held-out cost after which training stops. Default 20.
    patience: usize,
    /// The chance that an entry of the metric is 0 in a training step.
    dropconnect: f64,
    /// The chance that an input is left out of a training step.
    dropout: f64,
    /// Default: rows that the model has not seen.
    temperature_from: TemperatureFrom,
    /// Whether inner cross-validation chooses what is left open: `rmlvq` with its preset, or else `gmlvq` or `lgmlvq`
    /// with the transform, the prototypes, the steepness and the penalty. Among equals it takes the smaller model.
    tune: bool,
    /// Keeps the columns, this many, that best stand in for all of them, and fits again. The model then has only
    /// those, unless a transform such as `snv` needs them all.
    select: usize,
    /// Fixes every result. Default 0.
    seed: u64,
    /// Changes no result. Default, and for 0: one for each core.
    threads: usize,
    /// Default: `f64`.
    precision: Precision,
}

macro_rules! constructors {
    ($($name:ident = $kind:ident),*) => {
        $(#[doc = concat!("The settings for [`ModelKind::", stringify!($kind), "`].")]
        pub fn $name() -> Self {
            Self::default().model(ModelKind::$kind)
        })*
    };
}

impl Lvq {
    constructors!(
        glvq = Glvq,
        grlvq = Grlvq,
        lgrlvq = Lgrlvq,
        gmlvq = Gmlvq,
        lgmlvq = Lgmlvq,
        mln = Mln,
        rmlvq = Rmlvq
    );

    /// This many prototypes for each class, or as many as it has rows. Default 1.
    pub fn prototypes_per_class(mut self, count: usize) -> Self {
        self.prototypes = Some(PrototypeCounts::Each(count));
        self
    }

    /// A count for each named class, and 1 for the others.
    pub fn prototypes_by_class(mut self, counts: impl IntoIterator<Item = (impl Display, usize)>) -> Self {
        self.prototypes = Some(PrototypeCounts::ByClass(
            counts.into_iter().map(|(class, count)| (class.to_string(), count)).collect(),
        ));
        self
    }

    /// Applied before the scaling. Default: none, but `rmlvq` takes that of its preset.
    pub fn transform(self, transform: Transform) -> Self {
        self.transforms(transform.into())
    }

    /// Several transforms, one after another, in place of the one.
    pub fn transforms(mut self, chain: Chain) -> Self {
        self.transform = Some(chain);
        self
    }

    /// The features that the transforms act on, each by its name or as a range of names such as `850..900`.
    /// Default: all, but for a transform of the whole row only those that are named like the points of a spectrum.
    pub fn transform_columns(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.transform_columns = Some(features.into_iter().map(Into::into).collect());
        self
    }

    /// Gives every class the same total weight.
    pub fn balanced(mut self) -> Self {
        self.class_weight = Some(ClassWeights::Balanced);
        self
    }

    /// A weight for each named class, and 1 for the others.
    pub fn class_weight(mut self, weights: impl IntoIterator<Item = (impl Display, f64)>) -> Self {
        self.class_weight = Some(ClassWeights::ByClass(
            weights.into_iter().map(|(class, weight)| (class.to_string(), weight)).collect(),
        ));
        self
    }

    /// φ: an [`Activation`](crate::Activation), or a formula in `mu` and the steepness `b`. Default: the sigmoid.
    pub fn activation(mut self, activation: impl Display) -> Self {
        self.activation = Some(activation.to_string());
        self
    }

    /// The rows in a step of `sgd`, `adam`, `adadelta` or `vsgd`. Default: a 128th of the rows, but at
    /// least 32 (256 if the metric is disturbed) and at most 512.
    pub fn batch_size(mut self, size: impl Into<BatchSize>) -> Self {
        self.batch_size = Some(size.into());
        self
    }

    /// Starts from a model, with its classes, prototypes and scaling. If the kind of model stays the
    /// same, its metric, distance and cost carry over too.
    pub fn init_from(mut self, model: &Model) -> Self {
        self.start = Some(Box::new(model.clone()));
        self
    }

    /// Takes the cost and its gradient from this device.
    #[doc(hidden)]
    pub fn device(self, device: Arc<dyn Device>) -> Self {
        Self { device: Some(device), ..self }
    }

    /// The data with its labels spelled as the starting model's classes are, if there is such a model.
    pub(crate) fn spelled_as_start<'a, 'rows>(&self, data: &'a Dataset<'rows>) -> Cow<'a, Dataset<'rows>> {
        self.start.as_ref().map_or(Cow::Borrowed(data), |start| Cow::Owned(data.spelled_as(start.classes())))
    }
}
