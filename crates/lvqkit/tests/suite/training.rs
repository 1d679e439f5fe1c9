//! Kohonen's rules, preprocessing, probabilities, early stopping and interruption.

use std::sync::atomic::{AtomicBool, Ordering};

use lvqkit::ndarray::{Array2, array};
use lvqkit::{
    BatchSize, Dataset, Init, Lvq, ModelKind, Monitor, Optimizer, Scale, Schedule, Stop, TemperatureFrom, Transform,
};
use lvqkit_diff::relative_error;
use serde_json::json;

use crate::common::*;

/// Prototypes a at 0, a at -1 and b at 4, after some epochs on one row at rate 0.5.
fn after(kind: ModelKind, x: f64, label: &str, epochs: usize) -> Vec<f64> {
    let start = written("glvq", json!([[0.0], [-1.0], [4.0]]), &["a", "a", "b"], json!({}));
    let settings = Lvq::default().model(kind).init_from(&start).learning_rate(0.5).epochs(epochs);
    let settings = if kind == ModelKind::Olvq1 { settings } else { settings.schedule(Schedule::Constant) };
    settings.fit(array![[x]].view(), [label]).unwrap().prototypes().into_iter().collect()
}

#[test]
fn kohonens_rules_move_as_published() {
    let cases = [
        (ModelKind::Lvq1, 1.0, "a", 2, [0.75, -1.0, 4.0]),
        (ModelKind::Lvq1, 1.0, "b", 1, [-0.5, -1.0, 4.0]),
        // The rate falls to 1/3 after a right answer, and never rises above its start.
        (ModelKind::Olvq1, 1.0, "a", 2, [2.0 / 3.0, -1.0, 4.0]),
        (ModelKind::Olvq1, 3.5, "a", 2, [0.0, -1.0, 4.625]),
        // The window takes distance ratios above 0.7 / 1.3: 1.5 / 2.5 is inside, and 1.3 / 2.7 is not.
        (ModelKind::Lvq21, 2.5, "b", 1, [-1.25, -1.0, 3.25]),
        (ModelKind::Lvq21, 2.7, "b", 1, [0.0, -1.0, 4.0]),
        (ModelKind::Lvq21, 1.0, "a", 1, [0.0, -1.0, 4.0]),
        (ModelKind::Lvq3, 2.5, "b", 1, [-1.25, -1.0, 3.25]),
        (ModelKind::Lvq3, 1.0, "a", 1, [0.05, -0.9, 4.0]),
    ];
    for (kind, x, label, epochs, expected) in cases {
        assert!(
            relative_error(&after(kind, x, label, epochs), &expected) < 1e-15,
            "{kind} at {x}: {:?}",
            after(kind, x, label, epochs)
        );
    }
}

#[test]
fn prototypes_are_shown_in_the_users_units() {
    let (x, y) = (array![[1.0, 0.0], [4.0, 8.0], [10.0, 2.0], [40.0, 8.0]], ["a", "a", "b", "b"]);
    let start = |settings: Lvq| {
        settings.init(Init::Mean).epochs(0).fit(x.view(), y).unwrap().prototypes().into_iter().collect::<Vec<_>>()
    };
    for &scale in Scale::ALL {
        assert!(relative_error(&start(Lvq::gmlvq().scale(scale)), &[2.5, 4.0, 25.0, 5.0]) < 1e-15);
    }
    // Geometric means, with the zero read as half of 2.
    assert!(relative_error(&start(Lvq::glvq().transform(Transform::Log)), &[2.0, 8f64.sqrt(), 20.0, 4.0]) < 1e-15);
    assert!(relative_error(&start(Lvq::glvq().transform(Transform::Snv)), &[0.0, 0.0, 1.0, -1.0]) < 1e-15);
    assert!(
        Lvq::glvq()
            .transform(Transform::Log)
            .fit((&x - 1.0).view(), y)
            .unwrap_err()
            .to_string()
            .starts_with("row 1: \"x2\" is -1")
    );
}

#[test]
fn probabilities_are_calibrated_and_never_certain_on_separable_rows() {
    let (x, y) = blobs(4000, 2, 2, 1.5, 1);
    // For these classes the true log-odds are 1.5 (x1 − x2).
    let model = Lvq::glvq().scale(Scale::None).epochs(0).fit(x.view(), &y).unwrap();
    let probability = model.assess(array![[1.0, 0.0]].view()).unwrap().probabilities[[0, 0]];
    assert!((probability - 1.0 / (1.0 + (-1.5f64).exp())).abs() < 0.02, "{probability}");

    // Platt's target for a class of two rows is (2 + 1) / (2 + 2).
    let x = array![[0.0], [0.0], [1.0], [1.0]];
    let settings = Lvq::glvq().epochs(0).temperature_from(TemperatureFrom::Training);
    let model = settings.fit(x.view(), ["a", "a", "b", "b"]).unwrap();
    assert!((model.assess(x.view()).unwrap().confidences[0] - 0.75).abs() < 1e-6);
}

#[test]
fn early_stopping_keeps_the_best_held_out_epoch() {
    let (x, y) = blobs(200, 30, 2, 1.0, 2);
    let model = Lvq::lgmlvq().validation(0.25).patience(5).fit(x.view(), &y).unwrap();
    let training = model.training().unwrap();
    assert_eq!((training.stop, training.rows, training.epochs), (Stop::Patience, 150, training.kept_epoch + 5));
    assert!(
        training
            .history
            .validation_cost
            .iter()
            .all(|&cost| cost >= training.history.validation_cost[training.kept_epoch])
    );
    assert!(
        (training.validation_accuracy.unwrap() - training.history.validation_accuracy[training.kept_epoch]).abs()
            < 1e-12
    );
}

#[test]
fn holding_out_parts_no_group_and_no_identical_rows() {
    // Labels are noise, and each row comes four times, so a copy on the other side would give it away.
    let (distinct, _) = blobs(60, 40, 2, 0.0, 3);
    let labels = || (0..240).map(|row| row / 4 % 2);
    let copies =
        |jitter: f64| Array2::from_shape_fn((240, 40), |(row, j)| distinct[[row / 4, j]] + jitter * (row % 4) as f64);
    let held_out = |data: Dataset| {
        fit_with_notices(&Lvq::glvq().prototypes_per_class(30).epochs(0).validation(0.3), &data)
            .0
            .training()
            .unwrap()
            .validation_accuracy
            .unwrap()
    };
    let (exact, near) = (copies(0.0), copies(1e-3));
    assert!(held_out(Dataset::new(near.view(), labels()).unwrap()) > 0.95);
    assert!(held_out(Dataset::new(near.view(), labels()).unwrap().groups((0..240).map(|row| row / 4)).unwrap()) < 0.75);
    assert!(held_out(Dataset::new(exact.view(), labels()).unwrap()) < 0.75);
}

#[test]
fn an_interrupted_fit_returns_its_best_model() {
    let (x, y) = blobs(100, 4, 2, 1.0, 4);
    for settings in [
        Lvq::gmlvq(),
        Lvq::gmlvq().optimizer(Optimizer::Adam).learning_rate(0.3),
        Lvq::default().model(ModelKind::Lvq1),
    ] {
        let stop = AtomicBool::new(false);
        let mut monitor = Monitor::default()
            .stop_on(&stop)
            .on_progress(|progress| stop.store(progress.epoch == 7, Ordering::Relaxed));
        let (data, settings) = (Dataset::new(x.view(), &y).unwrap(), settings.epochs(1000));
        let model = settings.fit_with(&data, &mut monitor).unwrap();
        let training = model.training().unwrap();
        assert_eq!((training.stop, training.epochs), (Stop::Interrupted, 7));
        assert!(training.history.cost.iter().all(|&cost| cost >= training.cost));
        assert!((gradient(&model, &data, lvqkit::GradientMethod::Manual).cost - training.cost).abs() < 1e-12);
    }
}

#[test]
fn schedules_scale_the_second_of_two_steps() {
    let (x, y) = blobs(20, 2, 2, 1.0, 5);
    let plain = Lvq::glvq().scale(Scale::None).optimizer(Optimizer::Sgd).batch_size(BatchSize::All).learning_rate(0.1);
    let first = plain.clone().epochs(1).fit(x.view(), &y).unwrap().prototypes()[[0, 0]];
    let second_step =
        |schedule| plain.clone().epochs(2).schedule(schedule).fit(x.view(), &y).unwrap().prototypes()[[0, 0]] - first;
    for (schedule, factor) in [(Schedule::Linear, 0.5), (Schedule::Cosine, 0.5), (Schedule::Exponential, 0.1)] {
        assert!((second_step(schedule) / second_step(Schedule::Constant) - factor).abs() < 1e-9, "{schedule}");
    }
}

#[test]
fn a_starting_matrix_keeps_what_a_few_new_rows_do_not_span() {
    let (x, y) = blobs(100, 12, 2, 2.0, 6);
    let start = Lvq::gmlvq().rank(2).fit(x.view(), &y).unwrap();
    let settings = Lvq::default().init_from(&start).optimizer(Optimizer::Sgd).learning_rate(1e-12).epochs(1);
    let model = settings.fit(x.slice(lvqkit::ndarray::s![..4, ..]), &y[..4]).unwrap();
    assert!(relative_error(&numbers(&keys(&model)["omega"]), &numbers(&keys(&start)["omega"])) < 1e-9);
}

#[test]
fn the_cost_is_that_of_the_parameters_as_they_are_saved() {
    let start = written("lgrlvq", json!([[0.0], [1.0]]), &["a", "b"], json!({"relevances": [[4.0], [1.0]]}));
    let model = Lvq::default().init_from(&start).epochs(0).fit(array![[0.5]].view(), ["a"]).unwrap();
    assert!((model.training().unwrap().cost - 0.6).abs() < 1e-15);
}

#[test]
fn waypoint_minds_the_penalty_and_a_bounded_response_learns() {
    let wine = table("builtin:wine");
    let fit = |settings: Lvq| settings.fit(wine.rows.view(), wine.labels.iter());
    let largest = |penalty| {
        fit(Lvq::gmlvq().optimizer(Optimizer::Waypoint).penalty(penalty)).unwrap().axes().unwrap()[0].eigenvalues[0]
    };
    assert!(largest(5.0) < 0.1 && largest(0.05) > 0.15);
    assert!(accuracy(&fit(Lvq::mln().response_activation(lvqkit::LayerActivation::Tanh)).unwrap()) > 0.99);
    let wild = Lvq::gmlvq().optimizer(Optimizer::Adam).learning_rate(3.0).dropconnect(0.1);
    assert_eq!(fit(wild).unwrap_err().kind(), lvqkit::ErrorKind::Diverged);
}

#[test]
fn unscaled_values_that_underflow_are_an_error() {
    let (x, y) = blobs(20, 2, 2, 2.0, 7);
    assert!(
        Lvq::gmlvq()
            .scale(Scale::None)
            .fit((&x * 1e-200).view(), &y)
            .unwrap_err()
            .to_string()
            .contains("`scale` zscore")
    );
    assert!(accuracy(&Lvq::gmlvq().fit((&x * 1e-200).view(), &y).unwrap()) > 0.8);
}

#[test]
fn asinh_is_taken_about_the_median_in_interquartile_ranges() {
    // The first feature has quartiles 2, 3 and 4. Those of the second meet, and its mean distance from the median is 2.
    let x = array![[1.0, 4.0], [2.0, 0.0], [3.0, 0.0], [4.0, 0.0], [1000.0, -6.0]];
    let settings = Lvq::glvq().transform(Transform::Asinh).scale(Scale::None).epochs(0);
    let model = settings.fit(x.view(), ["a", "a", "a", "a", "b"]).unwrap();
    let stored = numbers(&keys(&model)["prototypes"]);
    assert!((stored[2] - 498.5f64.asinh()).abs() < 1e-12 && (stored[3] + 3f64.asinh()).abs() < 1e-12);
    assert!((&model.prototypes().row(1) - &x.row(4)).iter().all(|gap| gap.abs() < 1e-9));
}

#[test]
fn the_default_steepness_follows_the_distinct_rows() {
    let steepness = |settings: Lvq, rows: usize, copies: usize| {
        let (x, y) = blobs(rows, 3, 2, 2.0, 1);
        let repeated = lvqkit::ndarray::concatenate(lvqkit::ndarray::Axis(0), &vec![x.view(); copies]).unwrap();
        settings.epochs(0).fit(repeated.view(), y.repeat(copies)).unwrap().activation().unwrap().1
    };
    assert_eq!([20, 500, 4000].map(|rows| steepness(Lvq::gmlvq(), rows, 1)), [4.0, 10.0, 25.0]);
    assert_eq!(steepness(Lvq::gmlvq(), 180, 5), 6.0);
    assert_eq!([Lvq::lgmlvq(), Lvq::gmlvq().prototypes_per_class(5)].map(|model| steepness(model, 900, 1)), [6.0; 2]);
    assert_eq!([Lvq::glvq(), Lvq::gmlvq().steepness(10.0)].map(|model| steepness(model, 20, 1)), [10.0; 2]);
}

#[test]
fn a_rule_that_runs_away_at_its_default_rate_gives_its_best_epoch() {
    let (x, y) = blobs(40, 2, 4, 0.0, 1);
    let (data, settings) = (Dataset::new(x.view(), &y).unwrap(), Lvq::default().model(ModelKind::Olvq1));
    let (model, notices) = fit_with_notices(&settings, &data);
    let training = model.training().unwrap();
    assert!(training.stop == Stop::Diverged && notices.contains("diverged"), "{notices}");
    assert!(training.history.cost.iter().all(|&cost| training.cost <= cost));
    assert!(settings.learning_rate(0.1).fit(x.view(), &y).is_err());
}
