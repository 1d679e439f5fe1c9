//! Learning the thresholds from held-out rows.

use super::detection::ErrorDetection;
use crate::data::Dataset;
use crate::data::folds::{Scheme, Split};
use crate::fit::Lvq;
use crate::model::Model;
use crate::model::calibration::{Calibration, Cutoff, Outliers, Reject, Sets, TrustScore};
use crate::monitor::{Monitor, Notice};
use crate::network::Disturbance;
use crate::support::error::{Error, Result, listing, require};
use crate::validate::FoldRunner;

/// The promises to calibrate a model for. Each holds on average over rows that are drawn like the calibration rows.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Calibrate {
    max_error: Option<f64>,
    score: Option<TrustScore>,
    ensemble: Option<Disturbance>,
    coverage: Option<f64>,
    per_class: bool,
    specificity: Option<(f64, String)>,
    outliers: Option<f64>,
}

impl Calibrate {
    /// Rejects just enough rows that at most this share of the accepted ones is wrong.
    pub fn max_error(self, max_error: f64) -> Self {
        Self { max_error: Some(max_error), ..self }
    }

    /// The score to reject by. Default: the probability.
    pub fn score(self, score: TrustScore) -> Self {
        Self { score: Some(score), ..self }
    }

    /// The ensemble behind stability and agreement. Default: DropConnect at p = 0.1.
    pub fn disturb(self, ensemble: Disturbance) -> Self {
        Self { ensemble: Some(ensemble), ..self }
    }

    /// Gives each row a split-conformal set of classes, which holds its own with this chance.
    pub fn coverage(self, coverage: f64) -> Self {
        Self { coverage: Some(coverage), ..self }
    }

    /// Makes the coverage hold within each class.
    pub fn per_class(self, per_class: bool) -> Self {
        Self { per_class, ..self }
    }

    /// For two classes: moves the border until this share of the other class's rows is not called positive.
    pub fn specificity(self, specificity: f64, positive: impl std::fmt::Display) -> Self {
        Self { specificity: Some((specificity, positive.to_string())), ..self }
    }

    /// Flags rows that are farther from every prototype than all but this share of ordinary rows.
    pub fn outliers(self, rate: f64) -> Self {
        Self { outliers: Some(rate), ..self }
    }

    /// Finds the mistakes that need no data to be found.
    pub fn check(&self) -> Result<()> {
        let shares = [
            ("max_error", self.max_error),
            ("coverage", self.coverage),
            ("specificity", self.specificity.as_ref().map(|(share, _)| *share)),
            ("outliers", self.outliers),
        ];
        shares.iter().try_for_each(|&(name, share)| {
            require(name, share, |share| share > 0.0 && share < 1.0, "between 0 and 1")
        })?;
        let idle = [
            (self.score.is_some() && self.max_error.is_none(), "`score` has no effect without `max_error`"),
            (
                self.ensemble.is_some() && !self.score.is_some_and(TrustScore::needs_ensemble),
                "`disturb`, `p` and `draws` have no effect unless `score` is stability or agreement",
            ),
            (self.per_class && self.coverage.is_none(), "`per_class` has no effect without `coverage`"),
            (
                shares.iter().all(|(_, share)| share.is_none()),
                "there is nothing to calibrate: give `max_error`, `coverage`, `specificity` or `outliers`",
            ),
        ];
        idle.into_iter().find(|&(applies, _)| applies).map_or(Ok(()), |(_, message)| Err(Error::setting(message)))
    }
}

/// An error unless there are enough rows that one more, counted as a miss, stays within the share.
fn enough(rows: usize, misses: f64, promise: &str, kind: &str) -> Result<()> {
    let needed = (1.0 / misses - 1.0 - 1e-9).ceil().max(1.0);
    if rows as f64 >= needed {
        return Ok(());
    }
    Err(Error::data(format!("{promise} takes at least {needed} {kind}, but there are {rows}"))
        .with_help("give more held-out rows, or promise less"))
}

/// The value that a new one exceeds with a chance of at most `misses`.
fn upper_bound(mut values: Vec<f64>, misses: f64, promise: &str, kind: &str) -> Result<f64> {
    enough(values.len(), misses, promise, kind)?;
    values.sort_by(|a, b| b.total_cmp(a));
    Ok(values[(((values.len() + 1) as f64 * misses + 1e-9) as usize).clamp(1, values.len()) - 1])
}

/// A held-out row that got a class.
struct Case {
    label: usize,
    class: usize,
    probabilities: Vec<f64>,
    distance: f64,
    score: f64,
}

/// A model, and rows that it has not been trained on.
struct Unseen<'a> {
    model: &'a Model,
    data: Dataset<'a>,
}

impl Case {
    /// Scores each row under the calibration that has been learned so far.
    fn gather(
        parts: &[Unseen],
        so_far: &Calibration,
        score: TrustScore,
        ensemble: Option<Disturbance>,
    ) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for Unseen { model, data } in parts {
            let model = Model { calibration: Some(so_far.clone()), ..(*model).clone() };
            let (labels, assessment) = (data.labels_among(&model.classes)?, model.assess(data.rows)?);
            let scores = model.trust_scores(data.rows, &assessment, score, ensemble)?;
            cases.extend((0..labels.len()).filter_map(|row| {
                let (class, probabilities) = (assessment.classes[row]?, assessment.probabilities.row(row).to_vec());
                Some(Self {
                    label: labels[row] as usize,
                    class,
                    probabilities,
                    distance: assessment.distances[row],
                    score: scores[row],
                })
            }));
        }
        Ok(cases)
    }
}

impl Model {
    /// A copy of the model that keeps these promises, in place of any earlier ones. The rows must not
    /// have been trained on; the monitor hears if some were.
    pub fn calibrate(&self, data: &Dataset, wanted: &Calibrate, monitor: &mut Monitor) -> Result<Self> {
        wanted.check()?;
        let calibrated = self.calibrate_on(&[Unseen { model: self, data: data.reborrow() }], wanted, false)?;
        let seen = self.share_trained_on(data.rows);
        if seen > 0.0 {
            monitor.notice(Notice::CalibratedOnTrainingRows { share: seen });
        }
        Ok(calibrated)
    }

    /// Learns from the answers of models with this one's classes, each on rows that it has not seen.
    fn calibrate_on(&self, parts: &[Unseen], wanted: &Calibrate, out_of_fold: bool) -> Result<Self> {
        if parts.iter().any(|part| part.data.weights.is_some()) {
            return Err(Error::setting("calibration counts every row once, and takes no weights"));
        }
        let mut calibration = Calibration { out_of_fold, ..Calibration::default() };
        let mut cases = Case::gather(parts, &calibration, TrustScore::Probability, None)?;
        calibration.rows = cases.len();
        if let Some((specificity, positive)) = &wanted.specificity {
            calibration.cutoff = Some(self.cutoff(*specificity, positive, &cases)?);
        }
        if let Some(max_error) = wanted.max_error {
            enough(cases.len(), max_error, &format!("`max_error` {max_error}"), "rows")?;
            let score = wanted.score.unwrap_or(TrustScore::Probability);
            let ensemble = score.needs_ensemble().then(|| wanted.ensemble.unwrap_or(Disturbance::drop_connect(0.1)));
            // The errors to reject are those of the moved border.
            cases = Case::gather(parts, &calibration, score, ensemble)?;
            let detection = ErrorDetection::new(cases.iter().map(|case| (case.score, case.class == case.label)));
            calibration.reject =
                Some(Reject { max_error, score, threshold: reject_threshold(&detection, max_error, score)?, ensemble });
        }
        if let Some(coverage) = wanted.coverage {
            let threshold = |class: Option<usize>| {
                let doubts = cases
                    .iter()
                    .filter(|case| class.is_none_or(|class| class == case.label))
                    .map(|case| -case.probabilities[case.label]);
                let kind =
                    class.map_or("rows".to_owned(), |class| format!("rows of the class {:?}", self.classes[class]));
                upper_bound(doubts.collect(), 1.0 - coverage, &format!("`coverage` {coverage}"), &kind)
                    .map(|doubt| -doubt)
            };
            let thresholds = if wanted.per_class {
                (0..self.classes.len()).map(Some).map(threshold).collect::<Result<_>>()?
            } else {
                vec![threshold(None)?; self.classes.len()]
            };
            calibration.sets = Some(Sets { coverage, per_class: wanted.per_class, thresholds });
        }
        if let Some(rate) = wanted.outliers {
            let distances = cases.iter().map(|case| case.distance).collect();
            calibration.outliers = Some(Outliers {
                rate,
                threshold: upper_bound(distances, rate, &format!("`outliers` {rate}"), "rows")?,
            });
        }
        Ok(Self { calibration: Some(calibration), ..self.clone() })
    }

    fn cutoff(&self, specificity: f64, positive: &str, cases: &[Case]) -> Result<Cutoff> {
        if self.classes.len() != 2 {
            return Err(Error::setting(format!(
                "`specificity` needs two classes, but the model has {}",
                self.classes.len()
            )));
        }
        let unknown =
            || Error::setting(format!("`positive` is {positive:?}, but the classes are {}", listing(&self.classes)));
        let class = self.classes.iter().position(|class| class == positive).ok_or_else(unknown)?;
        let negatives = cases.iter().filter(|case| case.label != class).map(|case| case.probabilities[class]);
        let kind = format!("rows of the class {:?}", self.classes[1 - class]);
        let threshold =
            upper_bound(negatives.collect(), 1.0 - specificity, &format!("`specificity` {specificity}"), &kind)?;
        Ok(Cutoff { specificity, positive: positive.to_owned(), threshold })
    }
}

impl Lvq {
    /// Calibrates a model that these settings have fitted to all the rows, on the scores of five folds.
    /// For tables too small to hold rows out; the promises are then approximate.
    pub fn calibrate_out_of_fold(
        &self,
        model: &Model,
        data: &Dataset,
        wanted: &Calibrate,
        monitor: &mut Monitor,
    ) -> Result<Model> {
        wanted.check()?;
        let splits = Scheme::Folds(5).splits(data, 1, self.seed_or_default())?;
        let with_its_rows = |split: &Split, model: Model| {
            Ok((data.subset(&split.held_out, Some(&data.positions_of(model.features()))), model))
        };
        let runner = FoldRunner { settings: self, monitor, fits_done: 0, fits_in_all: splits.len() };
        let folds = runner.run(data, &splits, with_its_rows)?;
        let is_lacking = |class: &&String| folds.iter().any(|(_, model)| !model.classes.contains(class));
        if let Some(class) = model.classes.iter().find(is_lacking) {
            return Err(Error::data(format!(
                "the class {class:?} has too few rows or groups to calibrate out of fold: it takes at least 2"
            )));
        }
        let parts: Vec<Unseen> = folds.iter().map(|(rows, model)| Unseen { model, data: rows.dataset() }).collect();
        model.calibrate_on(&parts, wanted, true)
    }
}

/// The lowest threshold that keeps the promise.
fn reject_threshold(detection: &ErrorDetection, max_error: f64, score: TrustScore) -> Result<f64> {
    let kept = detection.expected_errors().filter(|&(_, error)| error <= max_error + 1e-12).last();
    kept.map(|(threshold, _)| threshold).ok_or_else(|| {
        let least = detection.expected_errors().map(|(_, error)| error).fold(1.0, f64::min);
        let message = format!("no threshold on the {score} keeps `max_error` {max_error} on these rows; the least that they can promise is {:.4}", (least * 1e4).ceil() / 1e4);
        Error::data(message).with_help("promise less, give more held-out rows, or try another `score`")
    })
}
