//! Inputs that break other LVQ toolkits.

use lvqkit::ndarray::{Array2, Axis, array, concatenate, s};
use lvqkit::{Dataset, ErrorKind, GradientMethod, Lvq, ModelKind, Optimizer, Precision, Scale};
use lvqkit_diff::relative_error;
use serde_json::json;

use crate::common::*;

#[test]
fn an_idle_prototype_stays_put() {
    let start = written("glvq", json!([[0.3], [-100.0], [4.0]]), &["a", "a", "b"], json!({}));
    let (x, y) = (array![[0.0], [0.1], [5.0], [5.1]], ["a", "a", "b", "b"]);
    for &optimizer in Optimizer::ALL {
        for kind in [ModelKind::Glvq, ModelKind::Lgmlvq] {
            let model =
                Lvq::default().model(kind).init_from(&start).optimizer(optimizer).epochs(100).fit(x.view(), y).unwrap();
            assert_eq!(model.prototypes()[[1, 0]], -100.0, "{optimizer}");
            assert_eq!(model.training().unwrap().wins, [2, 0, 2], "{optimizer}");
        }
    }
}

#[test]
fn one_row_under_two_labels_with_both_prototypes_on_it_has_no_say() {
    let (x, y) = (array![[1.0, 2.0], [1.0, 2.0], [0.0, 0.0], [3.0, 1.0]], ["a", "b", "a", "b"]);
    let omega = json!([[0.3, 0.7], [0.1, -0.9]]);
    for (kind, more) in
        [("glvq", json!({})), ("gmlvq", json!({"omega": [omega]})), ("lgmlvq", json!({"omega": [omega, omega]}))]
    {
        let start = written(kind, json!([[1.0, 2.0], [1.0, 2.0]]), &["a", "b"], more);
        for &method in &GradientMethod::ALL[..4] {
            let found = gradient(&start, &Dataset::new(x.slice(s![..2, ..]), &y[..2]).unwrap(), method);
            assert!(found.cost == 0.0 && found.values.iter().all(|&slope| slope == 0.0), "{kind} {method}");
        }
        assert_eq!(accuracy(&Lvq::default().init_from(&start).fit(x.view(), y).unwrap()), 0.75, "{kind}");
    }
}

#[test]
fn axes_are_ordered_never_negative_and_of_a_fixed_sign() {
    let (mut x, y) = blobs(60, 5, 2, 2.0, 1);
    let first = x.column(0).to_owned();
    x.column_mut(4).assign(&first);
    for rank in [1, 4] {
        let model = Lvq::gmlvq().rank(rank).fit(x.view(), &y).unwrap();
        let (axes, omega) = (model.axes().unwrap().remove(0), model.omega().remove(0));
        assert!(axes.eigenvalues.is_sorted_by(|a, b| a >= b) && axes.eigenvalues[rank - 1] >= 0.0);
        for (axis, value) in axes.directions.rows().into_iter().zip(&axes.eigenvalues) {
            assert!((omega.t().dot(&omega.dot(&axis)) - *value * &axis).iter().all(|rest| rest.abs() < 1e-12));
            assert!(axis.iter().any(|&entry| axis.iter().all(|other| entry + 1e-9 >= other.abs())));
        }
        assert!((model.relevances()[[0, 0]] - model.relevances()[[0, 4]]).abs() < 1e-12);
    }
}

#[test]
fn no_relevance_lies_outside_the_span_of_ten_rows() {
    let (mut x, y) = blobs(10, 50, 2, 3.0, 2);
    x.column_mut(7).fill(3.3);
    let mut span: Vec<lvqkit::ndarray::Array1<f64>> = Vec::new();
    for row in (&x - &x.mean_axis(Axis(0)).unwrap()).rows().into_iter().take(9) {
        let rest = span.iter().fold(row.to_owned(), |rest, unit| &rest - &(unit * unit.dot(&rest)));
        span.push(&rest / rest.dot(&rest).sqrt());
    }
    for settings in [
        Lvq::gmlvq(),
        Lvq::lgmlvq().rank(3),
        Lvq::gmlvq().optimizer(Optimizer::Adam).epochs(50),
        Lvq::gmlvq().dropconnect(0.1).epochs(50),
    ] {
        let model = settings.scale(Scale::None).fit(x.view(), &y).unwrap();
        assert_eq!((accuracy(&model), model.relevances()[[0, 7]]), (1.0, 0.0));
        let inside: f64 = span.iter().map(|unit| model.omega()[0].dot(unit).mapv(|entry| entry * entry).sum()).sum();
        assert!((inside - 1.0).abs() < 1e-10, "{inside}");
    }
    assert_eq!(Lvq::grlvq().fit(x.view(), &y).unwrap().relevances()[[0, 7]], 0.0);
}

#[test]
fn the_penalty_lifts_the_smallest_eigenvalue() {
    let (x, y) = blobs(100, 4, 2, 2.0, 3);
    let smallest = |penalty| Lvq::gmlvq().penalty(penalty).fit(x.view(), &y).unwrap().axes().unwrap()[0].eigenvalues[3];
    assert!(smallest(0.5) > 0.05 && smallest(0.0) < 0.005, "{} {}", smallest(0.5), smallest(0.0));
    assert!(Lvq::glvq().penalty(0.5).check().unwrap_err().to_string().contains("`penalty` has no effect on glvq"));
}

#[test]
fn balanced_weights_lift_the_rare_class_under_every_optimizer() {
    let sample = |rows: usize, seed| {
        let (mut noise, y): (_, Vec<bool>) = (Noise::new(seed), (0..rows).map(|row| row % 20 == 0).collect());
        (Array2::from_shape_fn((rows, 2), |(row, _)| noise.normal() + f64::from(y[row])), y)
    };
    let ((x, y), (unseen, labels)) = (sample(100, 4), sample(4000, 5));
    let recall = |settings: &Lvq| {
        settings.fit(x.view(), &y).unwrap().evaluate(&Dataset::new(unseen.view(), &labels).unwrap()).unwrap().recall[1]
            .unwrap()
    };
    for settings in Optimizer::ALL
        .iter()
        .map(|&optimizer| Lvq::gmlvq().optimizer(optimizer))
        .chain([Lvq::default().model(ModelKind::Lvq1)])
    {
        assert!(recall(&settings.clone().balanced()) > recall(&settings) + 0.15, "{settings:?}");
    }
}

#[test]
fn weight_two_is_a_doubled_row() {
    let (x, y) = blobs(30, 3, 2, 1.0, 6);
    let (doubled, labels) = (concatenate![Axis(0), x, x.slice(s![..5, ..])], [&y[..], &y[..5]].concat());
    let weighted = Dataset::new(x.view(), &y)
        .unwrap()
        .row_weights((0..30).map(|row| if row < 5 { 2.0 } else { 1.0 }).collect())
        .unwrap();
    let results = [weighted, Dataset::new(doubled.view(), &labels).unwrap()].map(|data| {
        let start = fit_with_notices(&Lvq::gmlvq().rank(2).epochs(0), &data).0;
        let found = gradient(&start, &data, GradientMethod::Manual);
        [
            vec![found.cost],
            found.values,
            start.prototypes().into_iter().collect(),
            numbers(&keys(&start)["scaling"]["scale"]),
            numbers(&keys(&start)["temperature"]),
        ]
        .concat()
    });
    assert!(relative_error(&results[0], &results[1]) < 1e-10);
}

#[test]
fn counts_for_absent_and_tiny_classes_get_a_notice() {
    let x = array![[0.0], [0.2], [0.4], [0.6], [5.0]];
    let settings = Lvq::glvq().prototypes_by_class([("a", 3), ("b", 4), ("c", 2)]);
    let (model, notices) = fit_with_notices(&settings, &Dataset::new(x.view(), ["a", "a", "a", "a", "b"]).unwrap());
    assert_eq!(model.prototype_classes(), [0, 0, 0, 1]);
    assert!(
        ["names \"c\"", "only one row has the class \"b\"", "more prototypes than rows for the class \"b\""]
            .iter()
            .all(|part| notices.contains(part)),
        "{notices}"
    );
}

#[test]
fn labels_that_are_no_classes_are_refused() {
    let (x, _) = blobs(40, 2, 2, 1.0, 7);
    let error = |label: fn(usize) -> String| Lvq::gmlvq().fit(x.view(), (0..40).map(label)).unwrap_err().to_string();
    assert!(error(|_| "a".to_owned()).contains("one class only"));
    assert!(error(|row| format!("id{row}")).contains("differs in every row"));
    assert!(error(|row| format!("{}.5", row % 30)).contains("continuous"));
}

#[test]
fn labels_come_back_as_given() {
    let (x, y) = blobs(40, 2, 2, 8.0, 8);
    for (labels, order) in [
        (["3", "10"], [0, 1]),
        (["+1", "-1"], [1, 0]),
        (["ill", "well"], [0, 1]),
        (["hid", "hId"], [1, 0]),
        (["007", "7"], [0, 1]),
    ] {
        for &kind in ModelKind::ALL {
            let model =
                Lvq::default().model(kind).epochs(3).fit(x.view(), y.iter().map(|&class| labels[class])).unwrap();
            assert_eq!(model.classes(), order.map(|at| labels[at]));
            assert_eq!(model.predict(x.slice(s![..2, ..])).unwrap(), labels.map(Some));
        }
    }
}

#[test]
fn a_tie_goes_to_the_lowest_prototype_and_is_the_most_probable() {
    let model = written("glvq", json!([[2.0], [0.0]]), &["b", "a"], json!({}));
    let assessment = model.assess(array![[1.0]].view()).unwrap();
    assert!(assessment.classes == [Some(1)] && assessment.probabilities[[0, 1]] > assessment.probabilities[[0, 0]]);
}

#[test]
fn a_gap_takes_the_prototypes_value_and_gaps_only_get_no_class() {
    let omega = json!([[1.0, 2.0], [0.0, 3.0]]);
    let cases = [
        ("glvq", json!({}), [4.0, 1.0]),
        ("grlvq", json!({"relevances": [[0.5, 0.25]]}), [1.0, 0.25]),
        ("gmlvq", json!({"omega": [omega]}), [52.0, 13.0]),
        ("lgmlvq", json!({"omega": [omega, omega]}), [52.0, 13.0]),
    ];
    for (kind, more, expected) in cases {
        let (model, x) = (
            written(kind, json!([[7.0, 1.0], [-4.0, 4.0]]), &["a", "b"], more),
            array![[f64::NAN, 3.0], [f64::NAN, f64::NAN]],
        );
        assert_eq!(model.distances(x.view()).unwrap().row(0).to_vec(), expected, "{kind}");
        assert_eq!(model.predict(x.view()).unwrap(), [Some("b"), None]);
        let slopes = gradient(&model, &Dataset::new(x.view(), ["a", "b"]).unwrap(), GradientMethod::Manual).values;
        assert!(slopes[0] == 0.0 && slopes[2] == 0.0 && slopes[1] != 0.0, "{kind}");
    }
}

#[test]
fn given_prototypes_come_back_unchanged_and_a_wrong_width_gives_both() {
    let start = written("gmlvq", json!([[0.1, 0.7], [1.3, -0.2]]), &["0", "1"], json!({"omega": [[[3.0, 0.1]]]}));
    let ((x, y), (wide, _)) = (blobs(20, 2, 2, 2.0, 9), blobs(20, 5, 2, 2.0, 9));
    let model = Lvq::default().init_from(&start).epochs(0).precision(Precision::F32).fit(x.view(), &y).unwrap();
    assert_eq!((model.prototypes(), model.omega()), (start.prototypes(), start.omega()));
    let error = Lvq::default().init_from(&start).fit(wide.view(), &y).unwrap_err().to_string();
    assert!(error.contains("has 2 features") && error.contains("have 5"), "{error}");
}

#[test]
fn units_and_offsets_change_no_accuracy() {
    let wine = table("builtin:wine");
    let (mut stretched, shifted) = (wine.rows.clone(), &wine.rows + 1e6);
    stretched.column_mut(2).mapv_inplace(|value| value * 1e6);
    for &precision in Precision::ALL {
        let score = |x: &Array2<f64>, scale| {
            let model = Lvq::gmlvq()
                .scale(scale)
                .epochs(3)
                .precision(precision)
                .fit(x.view(), wine.labels.iter())
                .unwrap()
                .with_precision(precision);
            model.evaluate(&Dataset::new(x.view(), wine.labels.iter()).unwrap()).unwrap().accuracy
        };
        assert_eq!(
            [score(&stretched, Scale::Zscore), score(&shifted, Scale::Zscore)],
            [score(&wine.rows, Scale::Zscore); 2]
        );
        assert_eq!(score(&shifted, Scale::None), score(&wine.rows, Scale::None));
    }
}

#[test]
fn a_rate_that_diverges_is_an_error() {
    let wine = table("builtin:wine");
    let by_gradient = [Optimizer::Sgd, Optimizer::Adam, Optimizer::Adadelta]
        .into_iter()
        .flat_map(|optimizer| [Lvq::glvq(), Lvq::gmlvq(), Lvq::mln()].map(|settings| settings.optimizer(optimizer)));
    for settings in by_gradient.chain([ModelKind::Lvq1, ModelKind::Lvq21].map(|kind| Lvq::default().model(kind))) {
        for rate in [1e9, 1e300] {
            let error = settings
                .clone()
                .learning_rate(rate)
                .fit(wine.rows.view(), wine.labels.iter())
                .map(|model| accuracy(&model))
                .unwrap_err();
            assert!(
                error.kind() == ErrorKind::Diverged && error.to_string().contains("`learning_rate`"),
                "{settings:?}: {error}"
            );
        }
    }
}

#[test]
fn values_that_cannot_be_computed_with_name_their_cell() {
    let (mut x, y) = blobs(20, 2, 2, 2.0, 10);
    let model = Lvq::gmlvq().fit(x.view(), &y).unwrap();
    x[[6, 1]] = f64::INFINITY;
    assert!(Lvq::gmlvq().fit(x.view(), &y).unwrap_err().to_string().starts_with("row 7: \"x2\" is inf"));
    x[[6, 1]] = 1e30;
    assert_eq!(model.with_precision(Precision::F32).assess(x.view()).unwrap_err().row(), Some(6));
}

#[test]
fn a_far_cell_of_next_to_no_weight_leaves_the_scale_alone() {
    let x = array![[-1.0], [1.0], [-1.0], [1.0], [1e9]];
    let data = Dataset::new(x.view(), ["a", "b", "a", "b", "b"]).unwrap().row_weights(vec![1.0, 1.0, 1.0, 1.0, 1e-30]);
    let (model, _) = fit_with_notices(&Lvq::glvq().epochs(0), &data.unwrap());
    assert!((numbers(&keys(&model)["scaling"]["scale"])[0] - 1.0).abs() < 1e-9);
}

#[test]
fn constant_rows_cannot_start_a_new_metric() {
    let start = written("glvq", json!([[0.0], [1.0]]), &["a", "b"], json!({}));
    let error = Lvq::gmlvq().init_from(&start).fit(array![[0.2]].view(), ["a"]).unwrap_err();
    assert!(error.to_string().contains("every feature is constant"), "{error}");
}
