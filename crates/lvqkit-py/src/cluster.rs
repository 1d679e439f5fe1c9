//! Fitting on a cluster. Python only carries the library's messages to the workers, and their replies back.

use std::sync::{Arc, Mutex, PoisonError};

use lvqkit::internal::{self, Cluster};
use lvqkit::{Error, ErrorKind};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::calls::{quick, watched};
use crate::data::{Data, Matrix};
use crate::model::Model;
use crate::settings::settings_after;

/// A Python function that takes a message, and returns the reply of each partition.
struct Messenger {
    ask: Py<PyAny>,
    /// The library knows no Python exceptions, so one that the function raises waits here until the library has given up.
    raised: Mutex<Option<PyErr>>,
}

impl Messenger {
    fn new(ask: Py<PyAny>) -> Arc<Self> {
        Arc::new(Self { ask, raised: Mutex::new(None) })
    }

    /// The exception that the function raised, if any, and otherwise the library's outcome.
    fn first_error<R>(&self, outcome: PyResult<R>) -> PyResult<R> {
        self.raised.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(outcome, Err)
    }
}

impl Cluster for Messenger {
    fn ask(&self, message: &[u8]) -> lvqkit::Result<Vec<Vec<u8>>> {
        let replies = Python::attach(|py| -> PyResult<_> {
            let replies: Vec<Bound<PyBytes>> = self.ask.bind(py).call1((PyBytes::new(py, message),))?.extract()?;
            Ok(replies.iter().map(|reply| reply.as_bytes().to_vec()).collect())
        });
        replies.map_err(|error| {
            *self.raised.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            Error::new(ErrorKind::Data, "a partition failed")
        })
    }
}

#[pyfunction]
pub fn fit_on_cluster(
    py: Python,
    settings: &Bound<PyDict>,
    features: Vec<String>,
    has_centres: bool,
    ask: Py<PyAny>,
    earlier: Option<&Model>,
) -> PyResult<Model> {
    let (settings, messenger) = (settings_after(settings, earlier)?, Messenger::new(ask));
    let fitted =
        watched(py, |monitor| internal::fit_on_cluster(&settings, messenger.clone(), &features, has_centres, monitor));
    messenger.first_error(fitted).map(Model)
}

/// The cost, the accuracy and the gradient over all the partitions, for a model with these parameters.
#[pyfunction]
pub fn evaluate_on_cluster<'py>(
    py: Python<'py>,
    model: &Model,
    ask: Py<PyAny>,
    parameters: PyReadonlyArray1<f64>,
) -> PyResult<(f64, f64, Bound<'py, PyArray1<f64>>)> {
    let (parameters, messenger) = (parameters.as_array().to_vec(), Messenger::new(ask));
    let evaluated = quick(py, || internal::evaluate_on_cluster(&model.0, &parameters, messenger.clone()));
    let found = messenger.first_error(evaluated)?;
    Ok((found.cost, found.accuracy, found.values.into_pyarray(py)))
}

/// The engine of one partition, which keeps its rows prepared between messages.
#[pyclass(frozen)]
pub struct Worker {
    engine: Mutex<internal::Worker>,
    data: Py<Data>,
}

#[pymethods]
impl Worker {
    #[new]
    fn new(data: Py<Data>) -> Self {
        Self { engine: Mutex::default(), data }
    }

    /// The reply to a message. `x` must be the same rows each time.
    fn answer<'py>(&self, py: Python<'py>, message: &[u8], x: Matrix) -> PyResult<Bound<'py, PyBytes>> {
        let (data, rows) = (self.data.get(), x.rows());
        let dataset = || (!data.is_empty()).then(|| data.with_rows(rows)).transpose();
        let reply = quick(py, || self.engine.lock().unwrap_or_else(PoisonError::into_inner).answer(&dataset, message));
        reply.map(|reply| PyBytes::new(py, &reply))
    }
}
