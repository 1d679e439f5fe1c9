//! The first stage of planning: the settings, checked and settled as far as that needs no data.

use lvqkit_diff::Formula;

use super::choices::Optimizer;
use super::defaults::{self, ROWS_PER_CENTRE, SteepnessRule};
use super::formulas;
use super::presets::PresetSettings;
use super::settings::{BatchSize, Lvq, PrototypeCounts};
use super::steps::{KohonenPlan, Learner};
use crate::data::Columns;
use crate::fit::shards::needs_rows_in_memory;
use crate::fit::summary::{ClassSource, ClassWeights, PreparationSource, SubspaceUse, SummaryPlan};
use crate::loss::{AnyLoss, Cost, LossOptions, Margin};
use crate::metric::{Distance, KNOWN, MatrixRank, MetricOptions, Properties};
use crate::model::{Model, Preset};
use crate::monitor::{Monitor, Notice};
use crate::network::{Disturbance, DisturbanceKind, ModelKind, Network};
use crate::parameters::{Constraint, Declaration, Rule};
use crate::prepare::{Chain, Impute, ScaledValues, TransformPlan};
use crate::support::error::{Error, Result, listing, no_effect};
use crate::support::float::Precision;

/// How the rows of a fit arrive.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RowSupply<'a> {
    InMemory,
    /// They lie on a cluster, so every step takes all of them.
    OnCluster,
    /// They are only the first batch of a stream with these classes. They set the scaling and the
    /// start, but limit neither the prototypes nor the rank.
    FirstBatch {
        classes: &'a [String],
    },
}

pub(crate) struct CheckedSettings<'a> {
    pub(super) given: &'a Lvq,
    pub(super) supply: RowSupply<'a>,
    /// The model that the fit starts from.
    pub(super) earlier: Option<&'a Model>,
    /// That model's network, if it is of the same kind, so that its metric and its loss carry over.
    pub(super) inherited: Option<&'a Network>,
    pub(super) kind: ModelKind,
    pub(super) options: MetricOptions,
    pub(super) metric: Properties,
    /// Its steepness is provisional if that [follows the rows](Self::steepness_follows_rows).
    pub(super) loss: AnyLoss,
    pub(super) declarations: Vec<Declaration>,
    pub(super) penalty: Option<Formula>,
    /// Those that were given. The inherited ones join them in the network.
    pub(super) constraints: Vec<Constraint>,
    pub(super) learner: Learner,
    pub(super) disturbance: Option<Disturbance>,
    /// Only a model with priors has one.
    pub(super) preset: Option<PresetSettings>,
}

/// The given preset, or else the one that the starting model was fitted with.
fn preset(given: &Lvq) -> Preset {
    let recorded = || given.start.as_ref()?.training()?.settings.get("preset")?.parse().ok();
    given.preset.or_else(recorded).unwrap_or(Preset::Simple)
}

fn disturbance(given: &Lvq) -> Result<Option<Disturbance>> {
    let of = |kind, p: Option<f64>| p.filter(|&p| p > 0.0).map(|p| Disturbance::new(kind, p));
    match (of(DisturbanceKind::DropConnect, given.dropconnect), of(DisturbanceKind::Dropout, given.dropout)) {
        (Some(_), Some(_)) => {
            Err(Error::setting("`dropconnect` and `dropout` are two ways to do one thing")
                .with_help("give one of them"))
        }
        (dropconnect, dropout) => Ok(dropconnect.or(dropout)),
    }
}

fn metric_options(given: &Lvq, inherited: Option<&Network>) -> Result<MetricOptions> {
    let otherwise = inherited.map_or(MetricOptions::default(), |network| network.options.clone());
    Ok(MetricOptions {
        distance: given.distance.as_deref().map_or(Ok(otherwise.distance), Distance::parse)?,
        feature_matrix: None,
        projection_activation: given.projection_activation.unwrap_or(otherwise.projection_activation),
        response_activation: given.response_activation.unwrap_or(otherwise.response_activation),
        warp_knots: otherwise.warp_knots,
    })
}

/// The loss with this steepness in place of the given one.
pub(super) fn loss_with(steepness: Option<f64>, given: &Lvq, inherited: Option<&Network>) -> Result<AnyLoss> {
    let inherited = inherited.map(|network| &network.loss);
    let cost = given.cost.or(inherited.map(AnyLoss::cost)).or(given.kind().member().own_cost).unwrap_or(Cost::Margin);
    let (formula, activation) = (given.cost_formula.as_deref(), given.activation.as_deref());
    AnyLoss::new(cost, LossOptions { formula, activation, steepness, inherited: inherited.map(|loss| &**loss) })
}

fn learner(given: &Lvq, kind: ModelKind, is_disturbed: bool) -> Learner {
    match kind.member().kohonen {
        Some(rule) => Learner::Kohonen(KohonenPlan {
            rule,
            window: given.window.unwrap_or(defaults::WINDOW),
            epsilon: given.epsilon.unwrap_or(defaults::EPSILON),
        }),
        None => Learner::Gradient {
            // L-BFGS compares costs between steps, which a disturbance that changes in each step would mislead.
            optimizer: given.optimizer.unwrap_or(if is_disturbed { Optimizer::Adam } else { Optimizer::Lbfgs }),
            momentum: given.momentum.unwrap_or(0.0),
        },
    }
}

impl<'a> CheckedSettings<'a> {
    pub fn new(given: &'a Lvq, supply: RowSupply<'a>) -> Result<Self> {
        let (earlier, kind) = (given.start.as_deref(), given.kind());
        let inherited = earlier.map(|model| &model.network).filter(|network| network.kind == kind);
        let disturbance = disturbance(given)?;
        let mut options = metric_options(given, inherited)?;
        let learner = learner(given, kind, disturbance.is_some());
        let loss = match learner {
            Learner::Gradient { .. } => loss_with(given.steepness, given, inherited)?,
            Learner::Kohonen(_) => AnyLoss::Margin(Margin::PLAIN),
        };
        let declarations = given.declarations().map(|param| Declaration::parse(&param.text, param.role, &given.arrays));
        let declarations: Vec<_> = declarations.collect::<Result<_>>()?;
        options.feature_matrix = formulas::feature_matrix(kind, &options, &declarations, inherited);
        let metric = (kind.member().metric)(&options).properties();
        let preset = kind.has_priors().then(|| PresetSettings::of(preset(given)));
        let settings = Self {
            given,
            supply,
            earlier,
            inherited,
            kind,
            options,
            metric,
            loss,
            declarations,
            penalty: formulas::penalty(given, inherited)?,
            constraints: formulas::constraints(given)?,
            learner,
            disturbance,
            preset,
        };
        settings.check()?;
        if given.device.is_some() && given.gradient.is_some() {
            return Err(no_effect("gradient", "a fit on a `device`, which PyTorch differentiates", "leave it out"));
        }
        if matches!(supply, RowSupply::OnCluster) && settings.needs_rows_in_memory() {
            return Err(needs_rows_in_memory());
        }
        Ok(settings)
    }

    fn needs_rows_in_memory(&self) -> bool {
        let given = self.given;
        self.learner.optimizer().is_none()
            || given.batch_size.is_some_and(|size| size != BatchSize::All)
            || given.validation.is_some()
            || given.gradient.is_some()
            || given.select.is_some()
            || given.wants_tuning()
            || given.device.is_some()
            || self.prototype_rule() == Some(Rule::Rows)
    }

    pub(super) fn will_train(&self) -> bool {
        self.given.epochs != Some(0)
    }

    pub(super) fn precision(&self) -> Precision {
        self.given.precision.unwrap_or(Precision::F64)
    }

    /// The transform that the rows go through.
    pub(in crate::fit) fn transform(&self, features: &[String], columns: &Columns) -> Result<TransformPlan> {
        if let Some(earlier) = self.earlier {
            return Ok(earlier.preparation.transform.plan.clone());
        }
        let chain = self.given.transform.clone().or(self.preset.map(|preset| Chain::from(preset.transform)));
        TransformPlan::new(chain.unwrap_or_default(), self.given.transform_columns.as_deref(), features, columns)
    }

    /// What fills the gaps in a fit that starts from no model.
    pub(super) fn impute(&self) -> Impute {
        let leaves_gaps_out = (self.kind.member().metric)(&self.options).leaves_gaps_out();
        let distance = self.options.distance.as_ref().filter(|_| !self.metric.has_layer && !self.given.declares(KNOWN));
        let reads_known = distance.is_some_and(|distance| distance.formula.uses(KNOWN));
        match self.given.impute {
            Some(Impute::None) if self.metric.has_layer => Impute::Mean,
            Some(given) => given,
            None if leaves_gaps_out || reads_known => Impute::None,
            None => Impute::Median,
        }
    }

    /// A bounded scaling tells roughly where the rows lay, so beside one the ranges are kept only by a
    /// model whose fill takes a file of version 2 anyway.
    fn keeps_ranges(&self) -> bool {
        let is_bounded = self.given.scale.unwrap_or(defaults::SCALE).values() == ScaledValues::Bounded;
        let is_version_2 = self.impute() != Impute::None && !self.metric.has_layer;
        self.prototype_rule() == Some(Rule::Range)
            || self.earlier.map_or(is_version_2 || !is_bounded, |model| model.ranges.is_some())
    }

    /// Whether the steepness is left to a [`SteepnessRule`], as it is for the sigmoid of a matrix model.
    pub(super) fn steepness_follows_rows(&self) -> bool {
        let is_inherited = self.inherited.is_some() && self.given.activation.is_none();
        self.loss.is_sigmoid()
            && self.metric.rank == MatrixRank::WithinSubspace
            && self.given.steepness.is_none()
            && !is_inherited
    }

    /// No class gets more prototypes than this.
    fn most_prototypes_per_class(&self) -> usize {
        match (self.earlier, &self.given.prototypes) {
            (Some(earlier), _) => earlier.network.sizes().prototypes(),
            (None, Some(PrototypeCounts::Each(count))) => *count,
            (None, Some(PrototypeCounts::ByClass(counts))) => counts.iter().map(|&(_, count)| count).max().unwrap_or(1),
            (None, None) => 1,
        }
    }

    /// The names of the model's features, for rows of this width that may have names of their own.
    pub fn features(&self, named: Option<&[String]>, width: usize, monitor: &mut Monitor) -> Result<Vec<String>> {
        let Some(of_model) = self.earlier.map(Model::features) else {
            return Ok(named.map_or_else(|| crate::data::numbered_features(width), <[String]>::to_vec));
        };
        if of_model.len() != width {
            let count = of_model.len();
            return Err(Error::setting(format!(
                "the starting model of `init` has {count} features, but the rows have {width}"
            )));
        }
        let of_rows = named.unwrap_or(of_model);
        if of_rows.iter().zip(of_model).any(|(name, old)| name != old && of_model.contains(name)) {
            let message = format!(
                "the starting model's features are {}, but the rows have {}",
                listing(of_model),
                listing(of_rows)
            );
            return Err(Error::setting(message).with_help("put the columns in the model's order"));
        }
        if of_rows != of_model {
            monitor
                .notice(Notice::FeaturesMatchedByPosition { of_model: of_model.to_vec(), of_rows: of_rows.to_vec() });
        }
        Ok(of_rows.to_vec())
    }

    pub(in crate::fit) fn subspace_use(&self) -> SubspaceUse {
        let starts_in_subspace = matches!(self.metric.rank, MatrixRank::WithinSubspace | MatrixRank::Unlimited);
        let starts_matrix = self.inherited.is_none() && starts_in_subspace;
        let learns_in_subspace = self.metric.rank == MatrixRank::WithinSubspace && self.will_train();
        match self.supply {
            _ if !starts_matrix && !learns_in_subspace => SubspaceUse::Nothing,
            RowSupply::FirstBatch { .. } => SubspaceUse::LaterRowsToo,
            RowSupply::InMemory | RowSupply::OnCluster => SubspaceUse::TheseRows,
        }
    }

    /// What must be learned about the rows before the plan can be completed.
    pub(in crate::fit) fn summary_plan(
        &self,
        features: Vec<String>,
        label_column: Option<&'a str>,
        transform: TransformPlan,
    ) -> SummaryPlan<'a> {
        let given = self.given;
        let most_prototypes = self.most_prototypes_per_class();
        let most_rows_for = |count: usize| SteepnessRule::new(self.kind.member().is_local, count as f64).most_rows();
        SummaryPlan {
            features,
            classes: match (self.earlier, self.supply) {
                (Some(model), _) => ClassSource::Inherited { classes: model.classes(), will_train: self.will_train() },
                (None, RowSupply::FirstBatch { classes }) => ClassSource::Declared(classes),
                (None, RowSupply::InMemory | RowSupply::OnCluster) => ClassSource::Labels { column: label_column },
            },
            class_weights: given.class_weight.as_ref().unwrap_or(&ClassWeights::Equal),
            held_out_share: given.validation,
            preparation: match self.earlier {
                Some(model) => PreparationSource::Inherited {
                    preparation: &model.preparation,
                    needs_fill: self.kind.default_metric().needs_filled_gaps(),
                },
                None => PreparationSource::Learned {
                    transform,
                    scale: given.scale.unwrap_or(defaults::SCALE),
                    impute: self.impute(),
                },
            },
            keeps_ranges: self.keeps_ranges(),
            centres_rows: self.metric.is_shift_invariant() && !self.is_tied_to_origin(),
            needs_variation: !matches!(self.supply, RowSupply::FirstBatch { .. })
                && (self.earlier.is_none() || (self.inherited.is_none() && self.metric.weighs_features())),
            subspace: self.subspace_use(),
            distinct_rows_limit: if self.steepness_follows_rows() {
                most_rows_for(1).max(most_rows_for(most_prototypes))
            } else {
                0
            },
            sample_rows_per_class: ROWS_PER_CENTRE.saturating_mul(if self.earlier.is_some() {
                1
            } else {
                most_prototypes
            }),
            precision: self.precision(),
            seed: given.seed_or_default(),
        }
    }
}
