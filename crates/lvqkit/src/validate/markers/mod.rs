//! Which features matter, and how sure that is.

mod features;
mod iterated;
mod panels;

use features::Features;
pub use iterated::Round;
pub use panels::Panel;

use super::result::{Fold, Validation, mean_relevances};
use super::settings::Validate;
use super::{FoldRunner, Validated};
use crate::data::Dataset;
use crate::data::folds::Split;
use crate::fit::{Lvq, TemperatureFrom};
use crate::model::Model;
use crate::monitor::{Monitor, Notice};
use crate::support::error::{Error, Result, require};

/// With this many shuffles, the second highest is the level that one in twenty reaches.
const USUAL_SHUFFLES: usize = 39;

/// What is known of one feature.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Marker {
    /// Its name.
    pub feature: String,
    /// Its mean relevance over the folds.
    pub relevance: f64,
    /// The standard deviation of that relevance.
    pub sd: f64,
    /// Its relevance times the share of its variance that lies between the classes. It is high only for a feature that
    /// the model uses and that differs between the classes, and not for one that merely cancels noise.
    pub strength: f64,
    /// Whether the strength is above [`Markers::null_level`], and the model itself beats shuffled labels.
    pub above_null: bool,
    /// How closely it follows the model's class scores, from 0 to 1 (Haufe et al. 2014). It is their correlation. Within a
    /// transformed spectrum, whose points share a unit, it is the covariance over the largest deviation of a point.
    pub pattern: f64,
    /// For each class, how far its mean lies above that of the other rows, in standard deviations.
    pub direction: Vec<f64>,
    /// The share of the folds that keep it in a panel of [`Markers::panel_size`], if there is such a panel.
    pub selected: Option<f64>,
    /// Its mean relevance over the [`rounds`](Markers::rounds) that beat chance, or 0 if none does.
    pub iterated_relevance: f64,
}

/// The outcome of [`Lvq::markers`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Markers {
    /// The cross-validation that they come from, with its p-value.
    pub validation: Validation,
    /// Every feature, the strongest first.
    pub markers: Vec<Marker>,
    /// The strength that the strongest of all features reaches in one of twenty shuffles of the labels.
    pub null_level: f64,
    /// Panels of rising size. The last has all the columns, unless the settings select some.
    pub panels: Vec<Panel>,
    /// The size of the panel for [`Marker::selected`].
    pub panel_size: Option<usize>,
    /// The rounds of iterated relevance analysis, up to the first that does not beat chance.
    pub rounds: Vec<Round>,
}

impl Lvq {
    /// Cross-validates these settings, and says of each feature how much it matters. The labels are shuffled 39 times,
    /// unless `how` asks for another number of 19 or more.
    pub fn markers(&self, data: &Dataset, how: Validate, monitor: &mut Monitor) -> Result<Markers> {
        self.with_table(data)?.find_markers(data, how, monitor)
    }

    fn find_markers(&self, data: &Dataset, how: Validate, monitor: &mut Monitor) -> Result<Markers> {
        require("permutations", Some(how.permutations), |count| count == 0 || count >= 19, "19 or more")?;
        let how = if how.permutations == 0 { how.permutations(USUAL_SHUFFLES) } else { how };
        let data = &self.spelled_as_start(data);
        let how = how.score_every_row(true);
        self.check_validation(data, &how, monitor)?;
        let quick = self.clone().temperature_from(TemperatureFrom::Training);
        let whole = monitor.without_notices(|monitor| quick.without_selection().fit_with(data, monitor))?;
        if whole.relevances().is_empty() {
            return Err(Error::setting(format!("{} learns no relevances, so it has no markers", whole.kind()))
                .with_help("choose a `model` with a learned metric, such as gmlvq"));
        }
        let (features, sizes) = (Features::new(&whole, data)?, panels::Sizes::new(self, data));
        if whole.preparation.mixes_features() {
            monitor.notice(Notice::PanelNeedsAllFeatures { chain: whole.transforms().clone() });
        }

        let (stop, runner) = (monitor.stop, FoldRunner::new(monitor, how.runs() + sizes.further.len()));
        let of_fold = |split: &Split, model: &Model| {
            let prepared_like = || self.with_all_features(model, data, split, stop);
            let start = || prepared_like().map(|model| iterated::Start::new(split, model.into_owned()));
            // Iterating over one repeat of the folds is enough.
            Ok((features.covariances(model, data)?, (split.repeat == 0).then(start).transpose()?))
        };
        let highest = |shuffled: &Dataset, folds: &[Fold]| {
            let relevances = mean_relevances(folds).into_iter().map(|(mean, _)| mean);
            relevances.zip(features.shares_between_classes(shuffled)).map(|(a, b)| a * b).fold(0.0, f64::max)
        };
        let Validated { validation, of_folds, of_shuffles: mut by_chance } =
            self.validated(data, &how, &runner, of_fold, highest)?;
        by_chance.sort_by(|a, b| b.total_cmp(a));
        let null_level = by_chance[(how.permutations + 1) / 20 - 1];

        let (panels, selected) = sizes.validate(self, data, &validation, &runner)?;
        let (covariances, starts): (Vec<_>, Vec<_>) = of_folds.into_iter().unzip();
        let rounds = iterated::rounds(self, data, starts.into_iter().flatten().collect(), stop)?;
        let informative: Vec<&Round> = rounds.iter().filter(|round| round.beats_chance).collect();
        let (patterns, directions) = (features.patterns(&covariances), features.directions(data));
        let (shares, beats_chance) = (features.shares_between_classes(data), validation.beats_chance());
        let marker = |(j, feature): (usize, String)| {
            let (relevance, sd) = validation.relevances[j];
            Marker {
                feature,
                relevance,
                sd,
                strength: relevance * shares[j],
                above_null: beats_chance && relevance * shares[j] > null_level,
                pattern: patterns[j],
                direction: directions.column(j).to_vec(),
                selected: selected.as_ref().map(|shares| shares[j]),
                iterated_relevance: informative
                    .iter()
                    .fold(0.0, |sum, round| sum + round.relevances[j] / informative.len() as f64),
            }
        };
        let mut markers: Vec<Marker> = data.names().into_iter().enumerate().map(marker).collect();
        markers.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        Ok(Markers { validation, markers, null_level, panels, panel_size: sizes.counted, rounds })
    }
}
