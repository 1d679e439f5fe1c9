//! A device of PyTorch's, as the library asks for one. The work is done by `python/lvqkit/torch/_device.py`.

use std::sync::Arc;

use lvqkit::internal::{Device, DeviceCells, DeviceRows, DeviceScore, DeviceStep};
use lvqkit::{Error, ErrorKind};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

/// A Python object that is a device, or that holds the rows on one.
#[derive(Debug)]
pub struct InPython(pub Py<PyAny>);

impl InPython {
    fn call<R>(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<R>) -> lvqkit::Result<R> {
        Python::attach(|py| work(self.0.bind(py)).map_err(|cause| cause.to_string())).map_err(|cause| {
            Error::new(ErrorKind::Setting, format!("the `device` failed with {cause}"))
                .with_help("if its memory is short, try `precision` f32; or leave `device` out")
        })
    }
}

impl Device for InPython {
    fn open(
        &self,
        width: usize,
        labels: &[u32],
        weights: Vec<f64>,
        homes: Vec<(u32, f32)>,
    ) -> lvqkit::Result<Arc<dyn DeviceRows>> {
        let (homes, stretches): (Vec<u32>, Vec<f32>) = homes.into_iter().unzip();
        self.call(|device| {
            let py = device.py();
            let (labels, weights) = (PyArray1::from_slice(py, labels), PyArray1::from_vec(py, weights));
            let (homes, stretches) = (PyArray1::from_vec(py, homes), PyArray1::from_vec(py, stretches));
            let rows = device.call1((width, labels, weights, homes, stretches))?;
            Ok(Arc::new(Self(rows.unbind())) as Arc<dyn DeviceRows>)
        })
    }
}

impl DeviceRows for InPython {
    fn append(&self, cells: DeviceCells) -> lvqkit::Result<()> {
        self.call(|rows| {
            let cells = match cells {
                DeviceCells::F32(cells) => PyArray1::from_slice(rows.py(), cells).into_any(),
                DeviceCells::F64(cells) => PyArray1::from_slice(rows.py(), cells).into_any(),
            };
            rows.call_method1("append", (cells,)).map(drop)
        })
    }

    fn evaluate(&self, step: DeviceStep) -> lvqkit::Result<DeviceScore> {
        self.call(|rows| {
            let parameters = PyArray1::from_slice(rows.py(), step.parameters);
            let chosen = step.rows.map(|chosen| PyArray1::from_slice(rows.py(), chosen));
            let found = rows.call_method1("evaluate", (step.network, parameters, chosen, step.wants_gradient))?;
            let (cost, hits, gradient): (f64, f64, PyReadonlyArray1<f64>) = found.extract()?;
            Ok(DeviceScore { cost, hits, gradient: gradient.as_array().to_vec() })
        })
    }
}
