//! The bindings behind `python/lvqkit`. They convert and call; results with many keys cross as JSON, in the command's own form.

mod calls;
mod cluster;
mod data;
mod device;
mod frames;
mod memory;
mod model;
mod settings;
mod training;

use pyo3::prelude::*;

/// Runs the `lvq` command, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| lvqkit_cli::main(arguments, memory::meter))
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<cluster::Worker>()?;
    module.add_class::<data::Data>()?;
    module.add_class::<model::Model>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(frames::features_of, module)?)?;
    module.add_function(wrap_pyfunction!(frames::find_columns, module)?)?;
    module.add_function(wrap_pyfunction!(frames::places_among, module)?)?;
    module.add_function(wrap_pyfunction!(frames::read, module)?)?;
    module.add_function(wrap_pyfunction!(model::trace, module)?)?;
    module.add_function(wrap_pyfunction!(model::spectrum, module)?)?;
    module.add_function(wrap_pyfunction!(training::doubt_of_positive, module)?)?;
    module.add_function(wrap_pyfunction!(training::rival_title, module)?)?;
    module.add_function(wrap_pyfunction!(training::fit, module)?)?;
    module.add_function(wrap_pyfunction!(training::fit_batch, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::evaluate_on_cluster, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::fit_on_cluster, module)?)?;
    module.add_function(wrap_pyfunction!(training::validate, module)?)
}
