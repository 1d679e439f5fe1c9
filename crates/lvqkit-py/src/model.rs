//! A fitted model.

use lvqkit::internal::{Border, PrototypeUnits, Review, has_local_metrics};
use lvqkit::{Comparison, GradientMethod};
use lvqkit_diff::{Array, Formula, Point};
use lvqkit_export::Target;
use lvqkit_io::frame;
use lvqkit_report::spectrum::Spectrum;
use lvqkit_report::{Subject, results};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;

use crate::calls::{exception, notice_text, quick, watched};
use crate::data::{Data, Matrix};
use crate::frames::{self, Features, Given};
use crate::settings::{Ensemble, disturbance, promises};

type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Grid<'py> = Bound<'py, PyArray2<f64>>;
/// The page, and each figure's name, SVG and numbers.
pub type Page = (String, Vec<(&'static str, String, Vec<Vec<String>>)>);
/// Whether each row is rejected, its set of classes, and whether it is an outlier.
type Abstentions = (Option<Vec<bool>>, Option<Vec<Vec<usize>>>, Option<Vec<bool>>);

pub fn page(subject: Subject) -> lvqkit::Result<Page> {
    subject.report().map(|report| {
        (report.html, report.figures.into_iter().map(|figure| (figure.name, figure.svg, figure.numbers)).collect())
    })
}

/// The places of the features that make a curve, their positions on its axis, and the title of that axis.
#[pyfunction]
pub fn spectrum(names: Vec<String>, x: PyReadonlyArray2<f64>) -> Option<(Vec<usize>, Vec<f64>, &'static str)> {
    Spectrum::of(&names, x.as_array()).map(|Spectrum { features, positions, title }| (features, positions, title))
}

/// -1 stands for a row of gaps only.
fn codes<'py>(py: Python<'py>, classes: &[Option<usize>]) -> Vector<'py, isize> {
    PyArray1::from_iter(py, classes.iter().map(|class| class.map_or(-1, |class| class as isize)))
}

fn traced(point: &Point) -> String {
    let trace = point.trace(0);
    let mut keys = results::trace(point, &trace);
    keys["wrt"] = trace.steps.first().map(|step| step.name.as_str()).into();
    (keys["svg"], keys["dot"]) = (trace.to_svg().into(), trace.to_dot().into());
    keys.to_string()
}

/// The tangents are in the first entry of the first input.
#[pyfunction]
pub fn trace(py: Python, formula: &str, at: Vec<(String, PyReadonlyArrayDyn<f64>)>) -> PyResult<String> {
    let array = |(name, values): &(String, PyReadonlyArrayDyn<f64>)| {
        let values = values.as_array();
        Array::new(values.shape(), values.iter().copied().collect())
            .ok_or_else(|| PyValueError::new_err(format!("{name} must be a number, a vector or a matrix")))
    };
    let (names, arrays): (Vec<&str>, _) =
        (at.iter().map(|(name, _)| name.as_str()).collect(), at.iter().map(array).collect::<PyResult<Vec<_>>>()?);
    quick(py, || Ok(traced(&Formula::parse(formula)?.at(names.into_iter().zip(arrays))?)))
}

/// What a comparison of the gradient methods is to do, from a dictionary with these keys.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct CompareOptions<'py> {
    /// If it is empty, all the methods that the model has are compared.
    methods: Vec<String>,
    precision: String,
    sweep: bool,
    /// The settings under which to train on with each method, if that is wanted.
    train: Option<Bound<'py, PyDict>>,
}

#[pyclass(frozen, module = "lvqkit._core")]
pub struct Model(pub lvqkit::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, text: &str, threads: usize) -> PyResult<Self> {
        quick(py, || lvqkit::Model::from_json(text)).map(|model| Self(model.with_threads(threads)))
    }

    fn __getnewargs__(&self) -> (String, usize) {
        (self.0.to_json(), self.0.threads())
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn save(&self, py: Python, path: std::path::PathBuf) -> PyResult<()> {
        quick(py, || self.0.save(path))
    }

    /// What the estimator shows as attributes.
    fn learned<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (model, keys) = (&self.0, PyDict::new(py));
        keys.set_item("kind", model.kind().name())?;
        keys.set_item("is_local", has_local_metrics(model))?;
        keys.set_item("features", model.features())?;
        keys.set_item("classes", model.classes())?;
        keys.set_item("prototypes", model.prototypes().into_pyarray(py))?;
        keys.set_item("prototype_classes", model.prototype_classes())?;
        keys.set_item("relevances", model.relevances().into_pyarray(py))?;
        keys.set_item("omega", model.omega().into_iter().map(|omega| omega.into_pyarray(py)).collect::<Vec<_>>())?;
        let params = model.params().into_iter().map(|(name, values)| (name, values.into_pyarray(py)));
        keys.set_item("params", params.collect::<Vec<_>>())?;
        keys.set_item("warps", json!(results::warps(model)).to_string())?;
        keys.set_item("temperature", model.temperature())?;
        keys.set_item("training", json!(model.training()).to_string())?;
        keys.set_item("tuned", json!(model.tuning().map(results::tuning)).to_string())?;
        Ok(keys)
    }

    fn with_threads(&self, threads: usize) -> Self {
        Self(self.0.clone().with_threads(threads))
    }

    fn is_adjusted(&self) -> bool {
        !self.0.adjusted_directions().is_empty()
    }

    /// How the columns became the features, as the JSON of the model file.
    fn columns(&self) -> String {
        json!(self.0.columns()).to_string()
    }

    /// For each feature, the name of the column that it comes from.
    fn sources(&self) -> Vec<String> {
        frame::sources(&self.0)
    }

    /// The positive class of a calibrated specificity, and the probability that it must exceed.
    fn border(&self) -> Option<(usize, f64)> {
        Border::of(&self.0).map(|border| (border.positive, border.threshold))
    }

    fn features_of<'py>(&self, py: Python<'py>, given: Vec<Given>, rows: usize) -> PyResult<Features<'py>> {
        let columns = frames::columns(given);
        quick(py, || frame::features_for(&self.0, columns, rows)).map(|table| frames::features(py, table))
    }

    /// What the user should know about these rows, which are to be scored.
    fn notices(&self, py: Python, x: Matrix) -> PyResult<Vec<String>> {
        let rows = x.rows();
        quick(py, || Ok(Review::of_sample(&self.0, rows).notices().iter().map(notice_text).collect()))
    }

    fn classify<'py>(&self, py: Python<'py>, x: Matrix) -> PyResult<Vector<'py, isize>> {
        let rows = x.rows();
        quick(py, || self.0.classify(rows)).map(|classes| codes(py, &classes))
    }

    fn assess<'py>(&self, py: Python<'py>, x: Matrix) -> PyResult<(Vector<'py, isize>, Grid<'py>)> {
        let rows = x.rows();
        quick(py, || self.0.assess(rows))
            .map(|answers| (codes(py, &answers.classes), answers.probabilities.into_pyarray(py)))
    }

    fn abstentions(&self, py: Python, x: Matrix) -> PyResult<Abstentions> {
        let rows = x.rows();
        quick(py, || self.0.judge(rows)).map(|verdicts| (verdicts.rejected, verdicts.sets, verdicts.outliers))
    }

    fn distances<'py>(&self, py: Python<'py>, x: Matrix) -> PyResult<Grid<'py>> {
        let rows = x.rows();
        quick(py, || self.0.distances(rows)).map(|distances| distances.into_pyarray(py))
    }

    fn embed<'py>(&self, py: Python<'py>, x: Matrix) -> PyResult<Grid<'py>> {
        let rows = x.rows();
        quick(py, || self.0.embed(rows)).map(|points| points.into_pyarray(py))
    }

    fn stability<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        ensemble: Ensemble,
    ) -> PyResult<(Vector<'py>, Vector<'py>, Grid<'py>)> {
        let (rows, ensemble) = (x.rows(), disturbance(ensemble)?);
        let found = quick(py, || self.0.stability(rows, ensemble))?;
        Ok((found.stability.into_pyarray(py), found.agreement.into_pyarray(py), found.votes.into_pyarray(py)))
    }

    /// The graphs and the preparation as JSON, for `lvqkit.torch`. The next six methods serve that too.
    fn description(&self, py: Python) -> PyResult<String> {
        quick(py, || self.0.description()).map(|description| description.to_string())
    }

    fn parameters<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.0.flat_parameters())
    }

    fn admitted<'py>(&self, py: Python<'py>, parameters: PyReadonlyArray1<f64>) -> PyResult<Vector<'py>> {
        Ok(self.0.admitted(parameters.as_array().to_vec()).map_err(exception)?.into_pyarray(py))
    }

    fn retrained(&self, parameters: PyReadonlyArray1<f64>) -> PyResult<Self> {
        self.0.retrained(parameters.as_array().to_vec()).map(Self).map_err(exception)
    }

    fn with_temperature_from(&self, py: Python, x: Matrix, data: &Data) -> PyResult<Self> {
        let data = data.with(&x)?;
        watched(py, |monitor| self.0.with_temperature_from(&data, monitor)).map(Self)
    }

    fn draw<'py>(&self, py: Python<'py>, ensemble: Ensemble, number: usize) -> PyResult<(Vector<'py>, Vector<'py>)> {
        let (parameters, factors) = self.0.draw(&disturbance(ensemble)?, number).map_err(exception)?;
        Ok((parameters.into_pyarray(py), factors.into_pyarray(py)))
    }

    fn stability_of_votes<'py>(
        &self,
        py: Python<'py>,
        x: Matrix,
        votes: PyReadonlyArray2<f64>,
    ) -> PyResult<(Vector<'py>, Vector<'py>, Grid<'py>)> {
        let (rows, votes) = (x.rows(), votes.as_array().iter().copied().collect());
        let found = quick(py, || self.0.stability_of_votes(rows, votes))?;
        Ok((found.stability.into_pyarray(py), found.agreement.into_pyarray(py), found.votes.into_pyarray(py)))
    }

    fn calibrate(&self, py: Python, x: Matrix, data: &Data, wanted: &Bound<PyDict>) -> PyResult<Self> {
        let (data, wanted) = (data.with(&x)?, promises(wanted)?);
        watched(py, |monitor| self.0.calibrate(&data, &wanted, monitor)).map(Self)
    }

    fn calibrate_out_of_fold(
        &self,
        py: Python,
        x: Matrix,
        data: &Data,
        wanted: &Bound<PyDict>,
        settings: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let (data, wanted, settings) = (data.with(&x)?, promises(wanted)?, crate::settings::fit_settings(settings)?);
        watched(py, |monitor| settings.calibrate_out_of_fold(&self.0, &data, &wanted, monitor)).map(Self)
    }

    fn explain(&self, py: Python, row: Vec<f64>) -> PyResult<String> {
        quick(py, || self.0.explain(&row).map(|explanation| results::explanation(&self.0, &explanation).to_string()))
    }

    fn gradient(&self, py: Python, x: Matrix, data: &Data, method: Option<&str>) -> PyResult<String> {
        let (data, method) =
            (data.with(&x)?, method.map_or(Ok(self.0.gradient_methods()[0]), str::parse).map_err(exception)?);
        let gradient = watched(py, |monitor| self.0.gradient(&data, method, monitor))?;
        Ok(json!({"method": method, "cost": gradient.cost, "gradient": self.0.gradient_keys(&gradient)}).to_string())
    }

    fn compare(&self, py: Python, x: Matrix, data: &Data, wanted: CompareOptions) -> PyResult<String> {
        let CompareOptions { methods, precision, sweep: sweeps, train } = wanted;
        let (data, training) = (data.with(&x)?, train.as_ref().map(crate::settings::fit_settings).transpose()?);
        watched(py, |monitor| {
            let model = self.0.clone().with_precision(precision.parse()?);
            let named: Vec<GradientMethod> = methods.iter().map(|name| name.parse()).collect::<lvqkit::Result<_>>()?;
            let (methods, comparison) =
                (if named.is_empty() { model.gradient_methods() } else { &named }, Comparison::new(&model, &data, 0)?);
            let reports = methods
                .iter()
                .map(|&method| comparison.measure(method, crate::memory::meter))
                .collect::<lvqkit::Result<Vec<_>>>()?;
            let (sweep, paths) = (
                sweeps.then(|| comparison.sweep()).transpose()?,
                training.map(|settings| comparison.paths(&settings, methods, monitor)).transpose()?,
            );
            let mut keys = results::comparison(&comparison, &reports, sweep.as_deref(), paths.as_deref());
            keys["precision"] = precision.as_str().into();
            Ok(keys.to_string())
        })
    }

    fn trace(&self, py: Python, x: Matrix, data: &Data) -> PyResult<String> {
        let data = data.with(&x)?;
        quick(py, || self.0.cost_of_row(&data, 0).map(|point| traced(&point)))
    }

    fn report(
        &self,
        py: Python,
        x: Matrix,
        data: &Data,
        seed: u64,
        positive: Option<&str>,
        specificity: Option<f64>,
    ) -> PyResult<Page> {
        let table = data.table(&x);
        quick(py, || page(Subject::new(&self.0, &table).seed(seed).focused(positive, specificity)))
    }

    fn in_units_of_prototypes<'py>(&self, py: Python<'py>, x: Matrix) -> PyResult<Grid<'py>> {
        let rows = x.rows();
        quick(py, || PrototypeUnits::convert(&self.0, rows)).map(|rows| rows.into_pyarray(py))
    }

    /// The bytes of the file that `lvq export` would write under this name.
    fn export<'py>(
        &self,
        py: Python<'py>,
        name: std::path::PathBuf,
        precision: &str,
        without_abstention: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let export = || Target::of(&name)?.export(&self.0, precision.parse()?, without_abstention);
        quick(py, export).map(|bytes| PyBytes::new(py, &bytes))
    }
}
