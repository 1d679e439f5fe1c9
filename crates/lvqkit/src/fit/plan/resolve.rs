//! The second stage of planning, which settles whatever depends on the rows.

use std::collections::BTreeMap;

use super::checked::{CheckedSettings, RowSupply, loss_with};
use super::choices::{Init, MetricPer, Optimizer};
use super::defaults::{self, SteepnessRule, default_penalty};
use super::knots::knots;
use super::presets::PresetSettings;
use super::record::settings_record;
use super::settings::{BatchSize, PrototypeCounts};
use super::steps::{DescentPlan, Learner, ScheduledConstant, Steps};
use crate::cost::GradientMethod;
use crate::fit::device::Device;
use crate::fit::summary::{Summary, by_class};
use crate::loss::{AnyLoss, Student};
use crate::metric::MatrixRank;
use crate::model::Model;
use crate::monitor::{Monitor, Notice};
use crate::network::{ModelKind, Network, NetworkParts};
use crate::parameters::{Block, DeclaredStart, MAX_PARAMETERS, Owner, Sizes};
use crate::prepare::{Impute, Subspace};
use crate::support::error::{Error, Result};

/// Where the first values of one block come from.
#[derive(Clone, Debug)]
pub(crate) enum BlockStart<'a> {
    /// They are these values of the earlier model.
    Inherited(&'a [f64]),
    /// The prototypes are placed among the rows.
    Placed(Init),
    /// The user has declared them by a number or a word.
    Declared(DeclaredStart),
    /// The user has given them as an array.
    Given(Vec<f64>),
    /// The metric or the loss that owns the block knows them.
    ByOwner,
}

/// Everything that the rest of a fit needs, with no choice left open.
pub(crate) struct Plan<'a> {
    /// It lacks only the constants that a named distance estimates once the start is known.
    pub network: Network,
    /// There is one for each block of the network.
    pub starts: Vec<BlockStart<'a>>,
    pub descent: DescentPlan,
    /// The network holds the last value of each.
    pub schedules: Vec<ScheduledConstant>,
    /// Only a model with priors has one.
    pub preset: Option<PresetSettings>,
    /// The model that the fit starts from.
    pub earlier: Option<&'a Model>,
    /// The settings as the model's record keeps them.
    pub record: BTreeMap<String, String>,
    pub device: Option<&'a dyn Device>,
    /// Whether a model that is not trained gets a new temperature all the same.
    pub refits_temperature: bool,
    pub seed: u64,
}

impl<'a> Plan<'a> {
    pub(in crate::fit) fn new(
        settings: &CheckedSettings<'a>,
        summary: &Summary,
        monitor: &mut Monitor,
    ) -> Result<Self> {
        let sizes = settings.sizes(summary, monitor)?;
        let mut parts = settings.network_parts(settings.final_loss(&sizes, summary)?, sizes, summary);
        let mut arrays = settings.add_formulas(&mut parts, summary)?;
        let network = Network::from(parts);
        if network.layout.size() > MAX_PARAMETERS {
            return Err(too_large());
        }
        network.check().map_err(|(_, error)| settings.with_array_shapes(error))?;
        settings.notice_surprises(&network, summary, monitor);
        let starts = network.layout.blocks().iter().map(|block| settings.start_of(block, &mut arrays)).collect();
        let descent = settings.descent(&network, summary.rows);
        let record = settings_record(settings, &network, &descent);
        Ok(Self {
            network,
            starts,
            descent,
            schedules: settings.schedules(),
            preset: settings.preset,
            earlier: settings.earlier,
            record,
            device: settings.given.device.as_deref(),
            refits_temperature: settings.given.refits_temperature,
            seed: settings.given.seed_or_default(),
        })
    }
}

fn too_large() -> Error {
    Error::setting(format!("the model would be past the limit of {MAX_PARAMETERS} numbers"))
        .with_help("choose a low `rank`, fewer `prototypes` or smaller parameters")
}

impl<'a> CheckedSettings<'a> {
    fn is_first_batch(&self) -> bool {
        matches!(self.supply, RowSupply::FirstBatch { .. })
    }

    fn sizes(&self, summary: &Summary, monitor: &mut Monitor) -> Result<Sizes> {
        if let Some(inherited) = self.inherited {
            let sizes = inherited.sizes().clone();
            // The metrics of a glvq are the copies of a declared matrix, which the network counts anew.
            let is_local = self.kind.member().is_local;
            return Ok(if is_local {
                sizes
            } else {
                Sizes { metrics: 1, prototype_metrics: vec![0; sizes.prototypes()], ..sizes }
            });
        }
        let prototype_classes = match self.earlier {
            Some(earlier) => earlier.prototype_classes().to_vec(),
            None => self.prototype_classes(summary, monitor)?,
        };
        let prototype_metrics = match self.given.metric_per.unwrap_or(MetricPer::Prototype) {
            _ if !self.kind.member().is_local => vec![0; prototype_classes.len()],
            MetricPer::Prototype => (0..prototype_classes.len()).collect(),
            MetricPer::Class => prototype_classes.clone(),
        };
        Ok(Sizes {
            features: summary.features.len(),
            rank: self.rank(prototype_classes.len(), summary, monitor)?,
            classes: summary.classes().len(),
            prototype_classes,
            metrics: prototype_metrics.iter().max().map_or(1, |last| last + 1),
            prototype_metrics,
        })
    }

    fn prototype_classes(&self, summary: &Summary, monitor: &mut Monitor) -> Result<Vec<usize>> {
        let classes = summary.classes();
        let mut counts = match &self.given.prototypes {
            None => self.preset.map_or(vec![1; classes.len()], |preset| preset.prototype_counts(&summary.class_rows)),
            Some(PrototypeCounts::Each(count)) => vec![*count; classes.len()],
            Some(PrototypeCounts::ByClass(counts)) => by_class("prototypes", counts, classes, 1, monitor)?,
        };
        let mut short_classes = Vec::new();
        for ((count, &rows), class) in counts.iter_mut().zip(&summary.class_rows).zip(classes) {
            if rows < *count && !self.is_first_batch() {
                *count = rows;
                short_classes.push(class.clone());
            }
        }
        if !short_classes.is_empty() {
            monitor.notice(Notice::FewerRowsThanPrototypes { classes: short_classes });
        }
        if counts.iter().fold(0, |total, &count| count.saturating_add(total)) > MAX_PARAMETERS {
            return Err(too_large());
        }
        Ok(counts.iter().enumerate().flat_map(|(class, &count)| std::iter::repeat_n(class, count)).collect())
    }

    fn rank(&self, prototypes: usize, summary: &Summary, monitor: &mut Monitor) -> Result<usize> {
        let features = summary.features.len();
        let dimension = summary.subspace.as_ref().map_or(features, Subspace::dimension);
        // The prototypes differ in no more directions than one less than their number.
        let usual = self.preset.map_or(dimension, |preset| preset.most_rank.min(prototypes - 1).min(features));
        let given = self.given.rank.unwrap_or(usual);
        match self.metric.rank {
            MatrixRank::NoMatrix => Ok(0),
            MatrixRank::Unlimited => Ok(given),
            MatrixRank::WithinSubspace | MatrixRank::Low if given > features => {
                Err(Error::setting(format!("`rank` is {given}, but there are only {features} features")))
            }
            MatrixRank::Low => Ok(given),
            MatrixRank::WithinSubspace => {
                if given > dimension {
                    monitor.notice(Notice::RankLowered { given, dimension });
                }
                Ok(given.min(dimension))
            }
        }
    }

    fn final_loss(&self, sizes: &Sizes, summary: &Summary) -> Result<AnyLoss> {
        if let Some(preset) = self.preset {
            let fresh = AnyLoss::Student(Student { tail: preset.tail });
            return Ok(self.inherited.map_or(fresh, |network| network.loss.clone()));
        }
        if !self.steepness_follows_rows() {
            return Ok(self.loss.clone());
        }
        let rule = SteepnessRule::new(self.kind.member().is_local, sizes.prototypes() as f64 / sizes.classes as f64);
        let rows = if self.is_first_batch() { defaults::STREAM_ROWS } else { summary.distinct_rows };
        loss_with(Some(rule.steepness(rows)), self.given, self.inherited)
    }

    fn network_parts(&self, loss: AnyLoss, sizes: Sizes, summary: &Summary) -> NetworkParts {
        let mut options = self.options.clone();
        if self.preset.is_some_and(|preset| preset.widths.warp > 0.0)
            && self.inherited.is_none()
            && !self.given.is_unwarped
        {
            options.warp_knots = Some(knots(&summary.sample));
        }
        NetworkParts::new(self.kind, options, loss, sizes)
    }

    /// `arrays` has the first values of the parameters that start from one.
    fn start_of(&self, block: &Block, arrays: &mut Vec<(String, Vec<f64>)>) -> BlockStart<'a> {
        // A model of another kind hands down its prototypes only.
        let donor = self.earlier.filter(|_| self.inherited.is_some() || block.owner == Owner::Prototypes);
        let inherited = donor.and_then(|model| {
            let same_block = model.network.layout.find(block.owner, &block.name)?;
            Some(BlockStart::Inherited(&model.parameters[same_block.range.clone()]))
        });
        match block.owner {
            Owner::Prototypes => inherited.unwrap_or(BlockStart::Placed(self.given.init.unwrap_or(defaults::INIT))),
            Owner::Formula => {
                let given = arrays
                    .extract_if(.., |(name, _)| *name == block.name)
                    .next()
                    .map(|(_, values)| BlockStart::Given(values));
                let declared =
                    || self.declared(&block.name).map(|declaration| BlockStart::Declared(declaration.start.clone()));
                given.or_else(declared).or(inherited).unwrap_or(BlockStart::ByOwner)
            }
            Owner::Metric | Owner::Loss => inherited.unwrap_or(BlockStart::ByOwner),
        }
    }

    fn batch_rows(&self, rows: usize) -> usize {
        let Learner::Gradient { optimizer, .. } = self.learner else { return 1 };
        if !optimizer.takes_batches() || matches!(self.supply, RowSupply::OnCluster) {
            return rows;
        }
        match self.given.batch_size {
            Some(BatchSize::All) => rows,
            Some(BatchSize::Rows(size)) => size.min(rows),
            None => defaults::batch_rows(rows, self.disturbance.is_some()).min(rows),
        }
    }

    fn descent(&self, network: &Network, rows: usize) -> DescentPlan {
        let given = self.given;
        let usual = defaults::steps(self.learner, network, rows, self.batch_rows(rows), self.disturbance.is_some());
        let epochs_of_preset =
            self.preset.filter(|_| self.learner.optimizer() == Some(Optimizer::Lbfgs)).map(|preset| preset.epochs);
        let is_one_fresh_matrix = self.kind == ModelKind::Gmlvq && self.earlier.is_none() && !given.is_custom();
        // Whoever shapes the matrix by a setting gets it as it was learned. With unfilled gaps, every direction can decide.
        let focuses = is_one_fresh_matrix
            && given.rank.is_none()
            && (given.penalty.is_none() || given.is_penalty_tuned)
            && self.disturbance.is_none()
            && self.impute() != Impute::None;
        DescentPlan {
            learner: self.learner,
            steps: Steps {
                epochs: given.epochs.or(epochs_of_preset).unwrap_or(usual.epochs),
                batch_rows: usual.batch_rows,
                rate: given.learning_rate.unwrap_or(usual.rate),
                schedule: given.schedule.unwrap_or(usual.schedule),
            },
            gradient: given.gradient.unwrap_or(GradientMethod::quickest(network)),
            penalty: match network.penalty() {
                Some(_) => 0.0,
                None => given.penalty.unwrap_or(default_penalty(network, focuses && !given.is_for_selection)),
            },
            disturbance: self.disturbance,
            patience: given.patience.unwrap_or(defaults::PATIENCE),
            // Kohonen's rules descend no cost, and can run away at any rate where the classes overlap.
            forgives_divergence: self.learner.optimizer().is_none() && given.learning_rate.is_none(),
            flattens: is_one_fresh_matrix && given.is_flattened,
            focuses,
        }
    }
}
