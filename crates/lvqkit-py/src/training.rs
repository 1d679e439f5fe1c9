//! Fitting and validating.

use std::sync::{Arc, Mutex, PoisonError};

use lvqkit::{Error, ErrorKind, Validate};
use lvqkit_cli::results;
use lvqkit_report::Subject;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use crate::calls::watched;
use crate::data::{Data, Matrix};
use crate::model::{Model, Page, page};
use crate::settings::fit_settings;

#[pyfunction]
pub fn fit(py: Python, settings: &Bound<PyDict>, x: Matrix, data: &Data) -> PyResult<Model> {
    let (settings, data) = (fit_settings(settings)?, data.with(&x)?);
    watched(py, |monitor| settings.fit_with(&data, monitor)).map(Model)
}

/// `evaluate` takes the parameters, and returns the cost, the accuracy and the gradient.
#[pyfunction]
pub fn fit_remote(
    py: Python,
    settings: &Bound<PyDict>,
    start: &Model,
    extent: [f64; 2],
    evaluate: Py<PyAny>,
) -> PyResult<Model> {
    let (settings, raised) = (fit_settings(settings)?, Arc::new(Mutex::new(None)));
    let keep = raised.clone();
    let share = move |parameters: &[f64]| {
        let called = Python::attach(|py| -> PyResult<_> {
            let result = evaluate.bind(py).call1((PyArray1::from_slice(py, parameters),))?;
            let (cost, accuracy, gradient): (f64, f64, PyReadonlyArray1<f64>) = result.extract()?;
            Ok((cost, accuracy, gradient.as_array().to_vec()))
        });
        called.map_err(|error| {
            *keep.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            Error::new(ErrorKind::Data, "a partition failed")
        })
    };
    let fitted = watched(py, |monitor| settings.fit_remote(&start.0, extent, share, monitor));
    raised.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(fitted.map(Model), Err)
}

/// The splits: folds or a share to hold out (leave-one-out with neither), repeats and permutations.
type Splits = (Option<usize>, Option<f64>, usize, usize);

/// The scores and out-of-fold predictions as JSON, and the report if there is a seed for one.
#[pyfunction]
pub fn validate(
    py: Python,
    settings: &Bound<PyDict>,
    rows: (Matrix, PyRef<Data>),
    splits: Splits,
    binary: (Option<String>, Option<f64>),
    report: Option<u64>,
) -> PyResult<(String, Option<Page>)> {
    let ((folds, holdout, repeats, permutations), (x, about), (positive, specificity)) = (splits, rows, binary);
    let how = holdout
        .map(Validate::hold_out)
        .or(folds.map(Validate::folds))
        .unwrap_or(Validate::leave_one_out())
        .repeats(repeats)
        .permutations(permutations);
    let (settings, data, table, features) =
        (fit_settings(settings)?, about.with(&x)?, report.map(|_| about.table(&x)), &about.features);
    watched(py, |monitor| {
        let validation = settings.validate(&data, how, monitor)?;
        let positive = data.classes().iter().position(|class| Some(class) == positive.as_ref());
        let mut keys = results::validation(features, &validation, positive, specificity);
        let predictions =
            validation.folds.iter().map(|fold| json!([fold.repeat, fold.fold, fold.rows, fold.assessment.classes]));
        keys["predictions"] = predictions.collect();
        let Some((table, seed)) = table.zip(report) else { return Ok((keys.to_string(), None)) };
        // The notices have been given.
        let model = settings.fit_with(&data, &mut std::mem::take(monitor).on_notice(|_| {}).keep_replay(true))?;
        Ok((
            keys.to_string(),
            Some(page(Subject::new(&model, &table.narrowed(&model)).validated(&validation, &table).seed(seed))?),
        ))
    })
}
