//! Costs and gradients against reference values, and the methods against each other.

use lvqkit::{BatchSize, Comparison, Dataset, GradientMethod, Init, Lvq, Model, Optimizer, Precision, Preset, Scale};
use lvqkit_diff::{Method, relative_error};
use serde_json::Value;

use crate::common::*;

fn tolerance(method: GradientMethod) -> f64 {
    if method == GradientMethod::Numeric { 1e-7 } else { 1e-12 }
}

fn golden_case(folder: &std::path::Path) -> (Model, lvqkit_io::Table, Value) {
    let model = Model::load(folder.join("model.json")).unwrap();
    let reader =
        lvqkit_io::Reader::open(&lvqkit_io::Source::new(folder.join("data.csv")).unwrap(), &model, &Default::default());
    (
        model,
        reader.unwrap().labelled().unwrap(),
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap(),
    )
}

fn flat(gradient: &Value, like: &Value) -> Vec<f64> {
    match like {
        Value::Object(keys) => keys.iter().flat_map(|(key, like)| flat(&gradient[key], like)).collect(),
        _ => numbers(gradient),
    }
}

#[test]
fn every_method_matches_80_digit_arithmetic() {
    let folders: Vec<_> = std::fs::read_dir(test_data("golden")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(folders.len(), 30);
    for folder in folders {
        let (model, table, expected) = golden_case(&folder);
        // Only a formula or a named distance has no gradient written by hand.
        let file = keys(&model);
        let has_formula = file.get("distance").is_some() || file.get("params").is_some();
        for &method in GradientMethod::ALL.iter().filter(|&&method| !has_formula || method != GradientMethod::Manual) {
            let found = gradient(&model, &table.dataset().unwrap(), method);
            let (found_keys, wanted) = (Value::from(model.gradient_keys(&found)), &expected["gradient"]);
            assert_eq!(found.values.len(), flat(wanted, wanted).len(), "{folder:?} {method}");
            assert!((found.cost - expected["cost"].as_f64().unwrap()).abs() < 1e-14, "{folder:?} {method}");
            assert!(
                relative_error(&flat(&found_keys, wanted), &flat(wanted, wanted)) < tolerance(method),
                "{folder:?} {method}"
            );
        }
    }
}

#[test]
fn the_traces_give_the_worked_examples_of_the_thesis() {
    for (name, order) in
        [("worked-glvq", vec![0, 1, 2, 3]), ("worked-lgmlvq", vec![0, 1, 4, 5, 6, 7, 2, 3, 8, 9, 10, 11])]
    {
        let (model, table, expected) = golden_case(&test_data("golden").join(name));
        let point = model.cost_of_row(&table.dataset().unwrap(), 0).unwrap();
        let wanted = flat(&expected["gradient"], &expected["gradient"]);
        assert!((point.trace(0).value - expected["cost"].as_f64().unwrap()).abs() < 1e-15);
        // A trace lists x first, and then each winner with its metric.
        let wanted: Vec<f64> = order.iter().map(|&at| wanted[at]).collect();
        assert!(relative_error(&point.gradient(Method::Reverse)[2..], &wanted) < 1e-14, "{name}");
    }
}

#[test]
fn the_iris_recipe_gives_its_counts_with_every_method() {
    let iris = table("builtin:iris");
    let recipe =
        Lvq::glvq().prototypes_per_class(3).init(Init::Mean).scale(Scale::None).activation("sigmoid").steepness(1.0);
    let recipe = recipe.optimizer(Optimizer::Sgd).batch_size(BatchSize::All).learning_rate(1.5).epochs(200);
    for &method in GradientMethod::ALL {
        let model = recipe.clone().gradient(method).fit(iris.rows.view(), iris.labels.iter()).unwrap();
        let history = &model.training().unwrap().history;
        for (epoch, correct, cost) in [
            (0, 139.0, 50.1837944121514),
            (50, 146.0, 47.39787904473661),
            (100, 145.0, 46.987638597794565),
            (200, 147.0, 46.74468167789135),
        ] {
            assert_eq!((150.0 * history.accuracy[epoch]).round(), correct, "{method} at {epoch}");
            assert!((150.0 * history.cost[epoch] - cost).abs() < cost * tolerance(method), "{method} at {epoch}");
        }
    }
}

#[test]
fn every_method_matches_the_wide_reference_on_every_variant_with_gaps_and_weights() {
    let (x, y) = blobs(24, 4, 3, 1.0, 7);
    let x = with_gaps(x);
    let data =
        Dataset::new(x.view(), &y).unwrap().row_weights((0..24).map(|row| f64::from(1 + row % 5)).collect()).unwrap();
    for settings in variants() {
        // rmlvq always fills its gaps.
        let with_gaps = settings.clone().impute(lvqkit::Impute::None);
        let model =
            if with_gaps.check().is_ok() { with_gaps } else { settings.clone() }.epochs(1).fit(x.view(), &y).unwrap();
        let comparison = Comparison::new(&model, &data, 0).unwrap();
        let costs: Vec<f64> =
            model.gradient_methods().iter().map(|&method| gradient(&model, &data, method).cost).collect();
        assert!(costs.iter().all(|cost| (cost - costs[0]).abs() < 1e-13), "{settings:?}");
        for &method in model.gradient_methods() {
            let error = comparison.error(method).unwrap();
            assert!(error < 10.0 * tolerance(method), "{settings:?} {method}: {error}");
        }
        let of_rows: f64 =
            (0..24).map(|row| (1 + row % 5) as f64 * model.cost_of_row(&data, row).unwrap().value()).sum();
        assert!((of_rows / 70.0 - costs[0]).abs() < 1e-12, "{settings:?}");
    }
}

#[test]
fn the_tuned_path_matches_reverse_mode_at_sizes_that_fill_its_blocks() {
    let (x, y) = blobs(2500, 19, 5, 1.0, 8);
    let (x, mut complete) = (with_gaps(x.clone()), x);
    complete.swap([0, 0], [1, 1]);
    let with_unfilled_gaps =
        [Lvq::glvq(), Lvq::lgrlvq(), Lvq::gmlvq().rank(9), Lvq::lgmlvq(), Lvq::lgmlvq().rank(11), Lvq::mln().rank(17)]
            .map(|settings| settings.impute(lvqkit::Impute::None));
    let regularised = [Preset::Clustered, Preset::Detailed].map(|preset| Lvq::rmlvq().preset(preset));
    for settings in with_unfilled_gaps.into_iter().chain(regularised) {
        let model = settings.clone().prototypes_per_class(3).epochs(3).fit(complete.view(), &y).unwrap();
        let data = Dataset::new(x.view(), &y).unwrap();
        let reverse = gradient(&model, &data, GradientMethod::Reverse).values;
        assert!(
            relative_error(&gradient(&model, &data, GradientMethod::Manual).values, &reverse) < 1e-12,
            "{settings:?}"
        );
        assert!(
            relative_error(
                &gradient(&model.with_precision(Precision::F32), &data, GradientMethod::Manual).values,
                &reverse
            ) < 1e-4,
            "{settings:?}"
        );
    }
}

#[test]
fn the_sweep_shows_truncation_and_round_off() {
    let (model, table, _) = golden_case(&test_data("golden/gmlvq"));
    let data = table.dataset().unwrap();
    let sweep = Comparison::new(&model, &data, 0).unwrap().sweep().unwrap();
    let central: Vec<f64> =
        sweep.iter().filter(|trial| trial.scheme == lvqkit_diff::Scheme::Central).map(|trial| trial.error).collect();
    assert!((central[1] / central[2] / 100.0 - 1.0).abs() < 0.05, "{central:?}");
    assert!(central[4] < 1e-9 && central[13] > 1e-4, "{central:?}");
}
