//! Learning the thresholds from held-out rows.

use super::detection::ErrorDetection;
use crate::data::Dataset;
use crate::data::folds::{Scheme, Split};
use crate::data::identity::place_among;
use crate::fit::Lvq;
use crate::model::Model;
use crate::model::calibration::{Calibration, Cutoff, Outliers, Reject, Sets, TrustScore};
use crate::monitor::{Monitor, Notice};
use crate::network::Disturbance;
use crate::support::error::{Error, Result, listing, require};
use crate::tune::correct_temperature_like;
use crate::validate::{FoldRunner, ScoredRows};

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

    /// Gives each row a split-conformal set of classes, which holds the row's true class with this probability.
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
        let mistakes = [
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
        mistakes.into_iter().find(|&(applies, _)| applies).map_or(Ok(()), |(_, message)| Err(Error::setting(message)))
    }
}

/// A promise that at most some share of new rows will be on the wrong side of a threshold.
struct Promise {
    /// The setting and its value, as an error should name them.
    setting: String,
    miss_rate: f64,
}

impl Promise {
    /// A new row may itself be a miss. There must be so many rows that this one miss keeps the promise.
    /// `which_rows` describes the rows for the error.
    fn check_row_count(&self, rows: usize, which_rows: &str) -> Result<()> {
        let needed = (1.0 / self.miss_rate - 1.0 - 1e-9).ceil().max(1.0);
        if rows as f64 >= needed {
            return Ok(());
        }
        Err(Error::data(format!("{} takes at least {needed} {which_rows}, but there are {rows}", self.setting))
            .with_help("give more held-out rows, or promise less"))
    }

    /// The split-conformal quantile: a new value exceeds it with a chance of at most the miss rate.
    fn upper_bound(&self, mut values: Vec<f64>, which_rows: &str) -> Result<f64> {
        self.check_row_count(values.len(), which_rows)?;
        values.sort_by(|a, b| b.total_cmp(a));
        let misses = ((values.len() + 1) as f64 * self.miss_rate + 1e-9) as usize;
        Ok(values[misses.clamp(1, values.len()) - 1])
    }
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
struct Unseen<'a, 'rows> {
    model: &'a Model,
    data: Dataset<'rows>,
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
    /// have been trained on, and the monitor gets a notice if some were.
    pub fn calibrate(&self, data: &Dataset, wanted: &Calibrate, monitor: &mut Monitor) -> Result<Self> {
        wanted.check()?;
        let calibrated =
            self.calibrate_on(&[Unseen { model: self, data: data.spelled_as(&self.classes) }], wanted, false)?;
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
            let promise = Promise { setting: format!("`max_error` {max_error}"), miss_rate: max_error };
            promise.check_row_count(cases.len(), "rows")?;
            let score = wanted.score.unwrap_or(TrustScore::Probability);
            let ensemble = score.needs_ensemble().then(|| wanted.ensemble.unwrap_or(Disturbance::drop_connect(0.1)));
            // A cutoff for specificity changes which predictions are wrong, so the rows are scored again with it.
            cases = Case::gather(parts, &calibration, score, ensemble)?;
            let detection = ErrorDetection::new(cases.iter().map(|case| (case.score, case.class == case.label)));
            calibration.reject =
                Some(Reject { max_error, score, threshold: reject_threshold(&detection, max_error, score)?, ensemble });
        }
        if let Some(coverage) = wanted.coverage {
            calibration.sets = Some(self.sets(coverage, wanted.per_class, &cases)?);
        }
        if let Some(rate) = wanted.outliers {
            let promise = Promise { setting: format!("`outliers` {rate}"), miss_rate: rate };
            let threshold = promise.upper_bound(cases.iter().map(|case| case.distance).collect(), "rows")?;
            calibration.outliers = Some(Outliers { rate, threshold });
        }
        Ok(Self { calibration: Some(calibration), ..self.clone() })
    }

    /// For each class, the lowest probability at which it joins a row's set.
    fn sets(&self, coverage: f64, per_class: bool, cases: &[Case]) -> Result<Sets> {
        let promise = Promise { setting: format!("`coverage` {coverage}"), miss_rate: 1.0 - coverage };
        let threshold = |class: Option<usize>| {
            let members = cases.iter().filter(|case| class.is_none_or(|class| class == case.label));
            let which_rows = class.map_or("rows".to_owned(), |class| self.rows_of_class(class));
            // A lower bound on the probabilities is an upper bound on their negatives.
            let negated = members.map(|case| -case.probabilities[case.label]).collect();
            promise.upper_bound(negated, &which_rows).map(|bound| -bound)
        };
        let thresholds = if per_class {
            (0..self.classes.len()).map(Some).map(threshold).collect::<Result<_>>()?
        } else {
            vec![threshold(None)?; self.classes.len()]
        };
        Ok(Sets { coverage, per_class, thresholds })
    }

    fn rows_of_class(&self, class: usize) -> String {
        format!("rows of the class {:?}", self.classes[class])
    }

    /// The probability of the positive class that few enough rows of the other class exceed.
    fn cutoff(&self, specificity: f64, positive: &str, cases: &[Case]) -> Result<Cutoff> {
        if self.classes.len() != 2 {
            return Err(Error::setting(format!(
                "`specificity` needs two classes, but the model has {}",
                self.classes.len()
            )));
        }
        let unknown =
            || Error::setting(format!("`positive` is {positive:?}, but the classes are {}", listing(&self.classes)));
        let class = place_among(positive, &self.classes).ok_or_else(unknown)?;
        let negatives = cases.iter().filter(|case| case.label != class).map(|case| case.probabilities[class]);
        let promise = Promise { setting: format!("`specificity` {specificity}"), miss_rate: 1.0 - specificity };
        let threshold = promise.upper_bound(negatives.collect(), &self.rows_of_class(1 - class))?;
        Ok(Cutoff { specificity, positive: self.classes[class].clone(), threshold })
    }
}

impl Lvq {
    /// Calibrates a model that these settings have fitted to all the rows, on the scores of five folds.
    /// This is for a table that is too small to hold rows out. The promises are then approximate.
    pub fn calibrate_out_of_fold(
        &self,
        model: &Model,
        data: &Dataset,
        wanted: &Calibrate,
        monitor: &mut Monitor,
    ) -> Result<Model> {
        wanted.check()?;
        let splits = Scheme::Folds(5).splits(data, 1, self.seed_or_default())?;
        let scored = ScoredRows::within_memory(data, 1, data.rows.width());
        scored.notice(data).into_iter().for_each(|notice| monitor.notice(notice));
        let with_its_rows = |split: &Split, mut of_fold: Model| {
            correct_temperature_like(self, &mut of_fold, model);
            Ok((data.subset(&scored.of(split).held_out, Some(&data.positions_of(of_fold.features()))), of_fold))
        };
        let folds = FoldRunner::new(monitor, 1).run(&self.as_chosen_for(model), data, &splits, with_its_rows)?;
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
