//! The rows of a fit, preprocessed and held in the working precision.

use std::sync::Arc;

use super::Plan;
use super::selection::Selection;
use crate::cost::Samples;
use crate::float::{Float, dot};
use crate::preprocess::{Moments, Preprocess};
use crate::threads::Threads;
use crate::{Dataset, Error, ModelKind, Precision, Result, Scale};

/// In the model's units and as seen from `centre`.
#[derive(Clone)]
pub(super) struct Table<T> {
    pub samples: Arc<Samples<T>>,
    pub held_out: Option<Arc<Samples<T>>>,
    pub classes: Vec<String>,
    pub class_sizes: Vec<f64>,
    pub centre: Vec<f64>,
    pub moments: Arc<Moments>,
    /// The typical deviation of a feature.
    pub spread: f64,
    /// No row is farther from the centre than this.
    pub reach: f64,
}

/// The preprocessing that the plan asks for, and the moments of the training rows after it.
fn preprocessing(
    plan: &Plan,
    (data, names): (&Dataset, &[String]),
    selection: &Selection,
    threads: &Threads,
) -> Result<(Preprocess, Moments)> {
    let (given, rows) = (plan.given, &selection.training);
    let mut preprocess = match &given.start {
        Some(start) => start.preprocess.clone(),
        None => Preprocess::transforming(given.transform, data, rows),
    };
    let mut moments = preprocess.moments((data.rows, names), rows, |row| selection.about(row).1, threads)?;
    if given.start.is_none() {
        moments = preprocess.scale_by(given.scale.unwrap_or(Scale::Zscore), moments);
    }
    if plan.kind == ModelKind::Mln && preprocess.fill.is_none() {
        preprocess.fill = Some(moments.mean.clone());
    }
    Ok((preprocess, moments))
}

impl<T: Float> Table<T> {
    pub fn new(
        plan: &Plan,
        (data, names): (&Dataset, &[String]),
        selection: &Selection,
        threads: &Threads,
    ) -> Result<(Self, Preprocess)> {
        let (preprocess, mut moments) = preprocessing(plan, (data, names), selection, threads)?;
        let varying: Vec<f64> = moments.deviation.iter().copied().filter(|&deviation| deviation > 0.0).collect();
        let has_metric = plan.kind.is_matrix() || plan.kind.is_diagonal();
        if varying.is_empty() && (plan.given.start.is_none() || (has_metric && plan.kept().is_none())) {
            return Err(Error::data("every feature is constant, so nothing tells the classes apart"));
        }
        let smallest = if plan.precision == Precision::F32 { 1e-15 } else { 1e-140 };
        if !varying.is_empty() && varying.iter().all(|&deviation| deviation < smallest) {
            return Err(Error::data("the features vary too little for their distances to be computed")
                .with_help("scale them, with `scale` zscore"));
        }
        let has_formula = if plan.given.distance.is_some() {
            plan.distance.is_some()
        } else {
            plan.kept().is_some_and(|kept| kept.distance.is_some())
        };
        let is_uncentred = has_formula || plan.kind == ModelKind::Mln;
        let centre = if is_uncentred { vec![0.0; names.len()] } else { moments.mean.clone() };
        for values in [&mut moments.mean, &mut moments.low, &mut moments.high] {
            values.iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
        }
        let collect = |rows: &[u32]| {
            Samples::collect((data.rows, names), rows, |row| selection.about(row), (&preprocess, &centre), threads)
                .map(Arc::new)
        };
        let farthest = moments.low.iter().zip(&moments.high).map(|(low, high)| (low * low).max(high * high));
        let spread = (dot(&varying, &varying) / varying.len() as f64).sqrt();
        let table = Self {
            samples: collect(&selection.training)?,
            held_out: (!selection.held_out.is_empty()).then(|| collect(&selection.held_out)).transpose()?,
            classes: selection.classes.clone(),
            class_sizes: selection.class_sizes.clone(),
            spread: if spread > 0.0 { spread } else { 1.0 },
            reach: farthest.sum::<f64>().sqrt(),
            moments: Arc::new(moments),
            centre,
        };
        Ok((table, preprocess))
    }

    pub fn has_gaps(&self) -> bool {
        self.samples.has_gaps() || self.held_out.as_ref().is_some_and(|rows| rows.has_gaps())
    }

    /// The same rows in another basis.
    pub fn times(&self, matrix: &[T]) -> Self {
        let held_out = self.held_out.as_ref().map(|rows| Arc::new(rows.times(matrix)));
        Self { samples: Arc::new(self.samples.times(matrix)), held_out, ..self.clone() }
    }
}
