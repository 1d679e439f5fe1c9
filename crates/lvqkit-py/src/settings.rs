//! Dictionaries of the settings that were given, as the library's builders.

use std::str::FromStr;
use std::sync::Arc;

use lvqkit::internal::{NamedArray, warm_started};
use lvqkit::{BatchSize, Calibrate, Disturbance, Lvq};
use numpy::PyReadonlyArrayDyn;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::calls::exception;
use crate::device::InPython;
use crate::model::Model;

pub fn choice<T: FromStr<Err = lvqkit::Error>>(value: &Bound<PyAny>) -> PyResult<T> {
    value.extract::<String>()?.parse().map_err(exception)
}

/// Applies each entry, and names the one that is wrong.
pub fn apply<B>(
    entries: &Bound<PyDict>,
    start: B,
    mut set: impl FnMut(B, &str, &Bound<PyAny>) -> PyResult<B>,
) -> PyResult<B> {
    entries.iter().try_fold(start, |builder, (name, value)| {
        let name: String = name.extract()?;
        set(builder, &name, &value).map_err(|cause| {
            PyValueError::new_err(format!("`{name}` cannot be {value:?}: {}", cause.value(value.py())))
        })
    })
}

/// A match on the name whose listed arms go to the setters of the same name.
macro_rules! set {
    ($builder:ident, $name:ident, $value:ident; $($plain:ident)*; $($named:ident)*; $($other:pat => $result:expr,)*) => {
        Ok(match $name {
            $($other => $result,)*
            $(stringify!($plain) => $builder.$plain($value.extract()?),)*
            $(stringify!($named) => $builder.$named(choice($value)?),)*
            _ => return Err(PyValueError::new_err("there is no such setting")),
        })
    };
}

fn by_class<'py, V: for<'a> FromPyObject<'a, 'py, Error = PyErr>>(
    value: &Bound<'py, PyAny>,
) -> PyResult<Vec<(String, V)>> {
    value.cast::<PyDict>()?.iter().map(|(class, value)| Ok((class.extract()?, value.extract()?))).collect()
}

/// The settings of a fit, which goes on from the `earlier` model of a warm start if there is one.
pub fn settings_after(entries: &Bound<PyDict>, earlier: Option<&Model>) -> PyResult<Lvq> {
    let settings = fit_settings(entries)?;
    Ok(match earlier {
        Some(earlier) => warm_started(&settings, &earlier.0),
        None => settings,
    })
}

/// An array's name, its numbers, and the names along its first two axes.
type Array<'py> = (String, PyReadonlyArrayDyn<'py, f64>, [Vec<String>; 2]);

pub fn fit_settings(entries: &Bound<PyDict>) -> PyResult<Lvq> {
    let mut variants = Vec::new();
    let settings = apply(entries, Lvq::default(), |lvq, name, value| {
        let is = |word: &str| value.extract::<String>().is_ok_and(|text| text == word);
        let texts = || value.extract::<Vec<String>>().map(Vec::into_iter);
        set! { lvq, name, value;
            rank steepness learning_rate momentum window epsilon validation patience dropconnect dropout tune select;
            model preset temperature_from metric_per projection_activation response_activation gradient optimizer schedule scale impute precision;
            "device" => lvq.device(Arc::new(InPython(value.clone().unbind()))),
            "max_iter" => lvq.epochs(value.extract()?),
            "random_state" => lvq.seed(value.extract()?),
            "n_jobs" => lvq.threads(value.extract()?),
            "preprocess" => lvq.transforms(choice(value)?),
            "preprocess_columns" => lvq.transform_columns(value.extract::<Vec<String>>()?),
            "activation" => lvq.activation(value.extract::<String>()?),
            "distance" => lvq.distance(value.extract::<String>()?),
            "cost" => match choice(value) { Ok(named) => lvq.cost(named), Err(_) => lvq.cost_formula(value.extract::<String>()?) },
            "penalty" => match value.extract::<String>() { Ok(formula) => lvq.penalty_formula(formula), Err(_) => lvq.penalty(value.extract()?) },
            "params" => texts()?.fold(lvq, Lvq::param),
            "local_params" => texts()?.fold(lvq, Lvq::local_param),
            "class_params" => texts()?.fold(lvq, Lvq::class_param),
            "constants" => texts()?.fold(lvq, Lvq::constant),
            "constraints" => texts()?.fold(lvq, Lvq::constrain),
            "arrays" => value.extract::<Vec<Array>>()?.into_iter().fold(lvq, |lvq, (name, values, names)| lvq.named_array(name, NamedArray { values: values.as_array().to_owned(), names })),
            // A variant only fills in what is still open, so it comes after all the others.
            "variant" => { variants.extend(texts()?); lvq },
            "batch_size" => lvq.batch_size(if is("all") { BatchSize::All } else { BatchSize::Rows(value.extract()?) }),
            "class_weight" => if is("balanced") { lvq.balanced() } else { lvq.class_weight(by_class::<f64>(value)?) },
            "prototypes_per_class" => if value.is_instance_of::<PyDict>() { lvq.prototypes_by_class(by_class::<usize>(value)?) } else { lvq.prototypes_per_class(value.extract()?) },
            "init" => if let Ok(start) = value.cast::<Model>() { lvq.init_from(&start.get().0) } else { lvq.init(choice(value)?) },
        }
    })?;
    let settings = lvqkit_io::with_arrays_from_files(settings).map_err(exception)?;
    Ok(variants.into_iter().fold(settings, Lvq::variant))
}

/// The settings of an ensemble, from a dictionary with these keys.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Ensemble {
    disturb: String,
    p: f64,
    draws: usize,
    noise: f64,
    seed: u64,
}

pub fn disturbance(ensemble: Ensemble) -> PyResult<Disturbance> {
    let Ensemble { disturb, p, draws, noise, seed } = ensemble;
    Ok(Disturbance::new(disturb.parse().map_err(exception)?, p).draws(draws).noise(noise).seed(seed))
}

pub fn promises(entries: &Bound<PyDict>) -> PyResult<Calibrate> {
    apply(entries, Calibrate::default(), |wanted, name, value| {
        set! { wanted, name, value;
            max_error coverage per_class outliers;
            score;
            "specificity" => value.extract().map(|(specificity, positive): (f64, String)| wanted.specificity(specificity, positive))?,
            "disturb" => wanted.disturb(disturbance(value.extract()?)?),
        }
    })
}
