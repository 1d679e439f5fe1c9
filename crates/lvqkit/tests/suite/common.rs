//! Tables and models that the tests share.

use std::path::{Path, PathBuf};

use lvqkit::ndarray::Array2;
use lvqkit::{Dataset, Gradient, GradientMethod, Lvq, Model, Monitor};
use lvqkit_io::{ReadOptions, Source, Table};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

pub fn test_data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data").join(name)
}

pub fn table(path: impl AsRef<Path>) -> Table {
    lvqkit_io::read(&Source::new(path).unwrap(), &ReadOptions::default()).unwrap().0
}

pub struct Noise(ChaCha8Rng);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        (f64::from(self.0.next_u32()) + 0.5) / 2f64.powi(32)
    }

    pub fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
    }
}

/// Gaussian classes in turn; class c lies `gap` out along feature c.
pub fn blobs(rows: usize, features: usize, classes: usize, gap: f64, seed: u64) -> (Array2<f64>, Vec<usize>) {
    let mut noise = Noise::new(seed);
    let x =
        Array2::from_shape_fn((rows, features), |(row, j)| noise.normal() + if j == row % classes { gap } else { 0.0 });
    (x, (0..rows).map(|row| row % classes).collect())
}

pub fn with_gaps(mut x: Array2<f64>) -> Array2<f64> {
    let width = x.ncols();
    (0..x.nrows()).step_by(4).for_each(|row| x[[row, row / 4 % width]] = f64::NAN);
    x
}

/// A hand-written model with these keys; the classes are those of its prototypes.
pub fn written(kind: &str, prototypes: Value, classes: &[&str], more: Value) -> Model {
    let features: Vec<String> = (1..=prototypes[0].as_array().unwrap().len()).map(|j| format!("x{j}")).collect();
    let mut distinct = classes.to_vec();
    distinct.sort();
    distinct.dedup();
    let mut file = json!({
        "format": "lvqkit", "version": 1, "model": kind, "features": features, "classes": distinct,
        "prototypes": prototypes, "prototype_classes": classes, "activation": "identity", "steepness": 1,
    });
    file.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Model::from_json(&file.to_string()).unwrap()
}

pub fn keys(model: &Model) -> Value {
    serde_json::from_str(&model.to_json()).unwrap()
}

pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        other => other.as_f64().into_iter().collect(),
    }
}

pub fn gradient(model: &Model, data: &Dataset, method: GradientMethod) -> Gradient {
    model.gradient(data, method, &mut Monitor::default()).unwrap()
}

pub fn accuracy(model: &Model) -> f64 {
    model.training().unwrap().accuracy
}

pub fn fit_with_notices(settings: &Lvq, data: &Dataset) -> (Model, String) {
    let mut notices = String::new();
    let model = settings.fit_with(data, &mut Monitor::default().on_notice(|notice| notices += notice)).unwrap();
    (model, notices)
}

/// Every way to build a network that takes its own path through the code.
pub fn variants() -> Vec<Lvq> {
    use lvqkit::{Cost, Impute, LayerActivation, MetricPer, ModelKind, Preset};
    let by_gradient = [Lvq::glvq(), Lvq::grlvq(), Lvq::lgrlvq(), Lvq::gmlvq(), Lvq::lgmlvq(), Lvq::mln()];
    let mut variants: Vec<Lvq> = ModelKind::ALL.iter().map(|&kind| Lvq::default().model(kind)).collect();
    // These keep their gaps, which the others fill, so that both paths are taken.
    variants.extend(by_gradient.map(|settings| settings.cost(Cost::Likelihood).impute(Impute::None)));
    variants
        .extend(["euclidean", "manhattan", "cosine", "mahalanobis", "kernel"].map(|name| Lvq::glvq().distance(name)));
    variants.extend(LayerActivation::ALL.iter().map(|&g| Lvq::mln().rank(3).projection_activation(g)));
    variants.extend([
        Lvq::rmlvq().preset(Preset::Detailed),
        Lvq::gmlvq().rank(2).activation("swish"),
        Lvq::lgmlvq().rank(2).metric_per(MetricPer::Class).activation("softplus"),
        Lvq::lgrlvq().metric_per(MetricPer::Class).activation("identity"),
        Lvq::gmlvq().activation("tanh(b * mu / 4 + c^2)").param("c=0.3"),
        Lvq::mln().rank(2).distance("kernel"),
        Lvq::mln().rank(3).distance("sum(a^2 * abs(x - w))").param("a[n]=1").cost(Cost::Likelihood),
        Lvq::mln().response_activation(LayerActivation::Swish),
        Lvq::mln().response_activation(LayerActivation::Swish).cost(Cost::Likelihood),
        Lvq::glvq().distance("sum((P @ (x - w))^2) + 0.1 * norm(x - w)").local_param("P[2,n]=random"),
    ]);
    variants.into_iter().map(|settings| settings.prototypes_per_class(2)).collect()
}
