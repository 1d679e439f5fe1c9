//! NumPy arrays as the library's rows, without a copy.

use lvqkit::{Columns, Dataset, Rows};
use lvqkit_io::Table;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::calls::exception;

#[derive(FromPyObject)]
pub enum Matrix<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
}

impl Matrix<'_> {
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::F64(array) => array.as_array().into(),
            Self::F32(array) => array.as_array().into(),
        }
    }
}

/// What goes with the rows: their labels, as codes into `classes`, and the features' names.
#[pyclass(frozen)]
pub struct Data {
    codes: Vec<usize>,
    classes: Vec<String>,
    pub features: Vec<String>,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<isize>>,
    centres: Option<Vec<isize>>,
    columns: Columns,
}

#[pymethods]
impl Data {
    /// `columns` is JSON, as in a model file.
    #[new]
    fn new(
        codes: PyReadonlyArray1<isize>,
        classes: Vec<String>,
        features: Vec<String>,
        weights: Option<PyReadonlyArray1<f64>>,
        groups: Option<PyReadonlyArray1<isize>>,
        columns: &str,
        centres: Option<PyReadonlyArray1<isize>>,
    ) -> PyResult<Self> {
        let columns = serde_json::from_str(columns).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        let (weights, groups) =
            (weights.map(|weights| weights.as_array().to_vec()), groups.map(|groups| groups.as_array().to_vec()));
        let codes = codes.as_array().iter().map(|&code| code as usize).collect();
        let centres = centres.map(|centres| centres.as_array().to_vec());
        Ok(Self { codes, classes, features, weights, groups, centres, columns })
    }
}

impl Data {
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        self.codes.iter().filter_map(|&code| self.classes.get(code)).map(String::as_str)
    }

    pub fn with<'a>(&self, x: &'a Matrix) -> PyResult<Dataset<'a>> {
        self.with_rows(x.rows()).map_err(exception)
    }

    pub fn with_rows<'a>(&self, rows: Rows<'a>) -> lvqkit::Result<Dataset<'a>> {
        let data = Dataset::new(rows, self.labels()).and_then(|data| data.feature_names(&self.features));
        let data = data.map(|data| data.columns(self.columns.clone()));
        let data = self.weights.iter().fold(data, |data, weights| data?.row_weights(weights.clone()));
        let numbers = |centres: &Vec<isize>| centres.iter().map(|&centre| centre as u32).collect();
        let data = self.centres.iter().fold(data, |data, centres| data?.numbered_centres(numbers(centres)));
        self.groups.iter().fold(data, |data, groups| data?.groups(groups))
    }

    /// A copy, for a report.
    pub fn table(&self, x: &Matrix) -> Table {
        let mut table = Table::default();
        table.rows = match x {
            Matrix::F64(array) => array.as_array().to_owned(),
            Matrix::F32(array) => array.as_array().mapv(f64::from),
        };
        (table.source, table.features, table.labels) =
            ("a table".to_owned(), self.features.clone(), self.labels().collect());
        table.columns.clone_from(&self.columns);
        table.weights.clone_from(&self.weights);
        table.groups = self
            .groups
            .as_ref()
            .map(|groups| groups.iter().map(isize::to_string).collect::<Vec<_>>().iter().map(String::as_str).collect());
        table
    }
}
