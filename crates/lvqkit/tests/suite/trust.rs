//! Stability, calibration and explanations.

use lvqkit::ndarray::{Array1, Array2, array, s};
use lvqkit::{
    Calibrate, Cost, Dataset, Disturbance, DisturbanceKind, ErrorDetection, Lvq, Model, Monitor, Scale, Transform,
};
use serde_json::json;

use crate::common::*;

/// The exact share of the votes for each class, from every mask of the entries that `bit_of` tells apart.
fn exact_votes(model: &Model, key: &str, bit_of: fn(usize) -> usize, p: f64, x: &Array2<f64>) -> Array2<f64> {
    let (file, mut votes) = (keys(model), Array2::zeros((x.nrows(), model.classes().len())));
    let entries = numbers(&file[key]);
    let bits = (0..entries.len()).map(bit_of).max().unwrap() + 1;
    for mask in 0u32..1 << bits {
        let masked: Vec<f64> = entries
            .iter()
            .enumerate()
            .map(|(at, &entry)| if mask >> bit_of(at) & 1 == 1 { 0.0 } else { entry })
            .collect();
        let (mut disturbed, rows) = (file.clone(), masked.chunks(3).collect::<Vec<_>>());
        disturbed[key] = if key == "omega" {
            json!(rows.chunks(rows.len() / model.omega().len()).collect::<Vec<_>>())
        } else {
            json!(rows)
        };
        let chance = p.powi(mask.count_ones() as i32) * (1.0 - p).powi(bits as i32 - mask.count_ones() as i32);
        for (row, class) in
            Model::from_json(&disturbed.to_string()).unwrap().assess(x.view()).unwrap().classes.into_iter().enumerate()
        {
            votes[[row, class.unwrap()]] += chance;
        }
    }
    votes
}

#[test]
fn votes_converge_on_the_exact_probabilities() {
    let (x, y) = blobs(36, 3, 3, 1.5, 1);
    let x = with_gaps(x);
    let tanh = Lvq::mln().rank(2).projection_activation(lvqkit::LayerActivation::Tanh);
    for (settings, key) in [
        (Lvq::gmlvq().rank(2), "omega"),
        (tanh, "omega"),
        (Lvq::lgmlvq().rank(1).cost(Cost::Likelihood), "omega"),
        (Lvq::lgrlvq(), "relevances"),
    ] {
        let model = settings.epochs(5).fit(x.view(), &y).unwrap();
        let kinds =
            [(DisturbanceKind::DropConnect, (|at| at) as fn(usize) -> usize), (DisturbanceKind::Dropout, |at| at % 3)];
        for ((kind, bit_of), p) in kinds.into_iter().flat_map(|kind| [(kind, 0.05), (kind, 0.5)]) {
            let (found, exact) = (
                model.stability(x.view(), Disturbance::new(kind, p).draws(20_000)).unwrap(),
                exact_votes(&model, key, bit_of, p, &x),
            );
            assert!(
                (&found.votes - &exact).iter().all(|difference| difference.abs() < 0.015),
                "{} {kind} {p}",
                model.kind()
            );
            for (row, votes) in found.votes.rows().into_iter().enumerate() {
                let entropy: f64 =
                    votes.iter().filter(|&&share| share > 0.0).map(|share| -share * share.log(3.0)).sum();
                assert!(
                    (found.stability[row] - (1.0 - entropy)).abs() < 1e-12
                        && found.agreement[row] == votes[found.classes[row].unwrap()]
                );
            }
        }
    }
}

#[test]
fn noise_on_the_identity_flips_a_row_as_often_as_the_normal_law_says() {
    // The row is of class b while |f1| > |f2|·1.1; f1 − 1.1·f2 has mean −0.1 and deviation 0.1·√2.21.
    let model = written("glvq", json!([[0, 0], [2, 2]]), &["a", "b"], json!({}));
    let votes = model
        .stability(array![[2.0, -0.21]].view(), Disturbance::new(DisturbanceKind::Noise, 1.0).noise(0.1).draws(40_000))
        .unwrap()
        .votes;
    assert!((votes[[0, 1]] - 0.2506).abs() < 0.008, "{votes}");
}

#[test]
fn a_rows_votes_depend_on_neither_its_neighbours_nor_the_threads() {
    let (x, y) = blobs(250, 4, 3, 1.5, 2);
    let x = with_gaps(x);
    for settings in variants() {
        let (model, ensemble) =
            (settings.epochs(2).fit(x.view(), &y).unwrap(), Disturbance::drop_connect(0.1).draws(20));
        let together = model.clone().with_threads(2).stability(x.view(), ensemble).unwrap().votes;
        assert_eq!(
            model.clone().with_threads(1).stability(x.slice(s![99..105, ..]), ensemble).unwrap().votes,
            together.slice(s![99..105, ..])
        );
        assert!(
            model
                .stability(x.view(), Disturbance::drop_connect(0.0).draws(1))
                .unwrap()
                .agreement
                .iter()
                .all(|&share| share == 1.0)
        );
    }
}

#[test]
fn error_detection_counts_ties_by_halves() {
    let detection = ErrorDetection::new([(0.9, true), (0.5, true), (0.5, false), (0.1, false)]);
    assert_eq!(detection.auroc, Some(0.875));
    assert_eq!([0.25, 0.5, 1.0].map(|coverage| detection.accuracy_at(coverage).unwrap()), [1.0, 0.75, 0.5]);
}

#[test]
fn every_promise_holds_on_average_over_many_splits() {
    const SPLITS: u64 = 300;
    let (x, y) = blobs(200, 3, 2, 1.5, 3);
    let model = Lvq::gmlvq().fit(x.view(), &y).unwrap();
    let promises = Calibrate::default().max_error(0.1).coverage(0.9).per_class(true).specificity(0.9, 1).outliers(0.05);
    let mut means = Array1::<f64>::zeros(4);
    for split in 0..SPLITS {
        let ((held, labels), (new, truth)) = (blobs(198, 3, 2, 1.5, 100 + split), blobs(200, 3, 2, 1.5, 1000 + split));
        let calibrated =
            model.calibrate(&Dataset::new(held.view(), &labels).unwrap(), &promises, &mut Monitor::default()).unwrap();
        let verdicts = Model::from_json(&calibrated.to_json()).unwrap().judge(new.view()).unwrap();
        let share = |test: &dyn Fn(usize) -> bool| (0..200).filter(|&row| test(row)).count() as f64 / 200.0;
        let (is_right, rejected) =
            (|row: usize| verdicts.assessment.classes[row] == Some(truth[row]), verdicts.rejected.as_ref().unwrap());
        means += &(array![
            share(&|row| !rejected[row] && !is_right(row)) / share(&|row| !rejected[row]),
            share(&|row| verdicts.sets.as_ref().unwrap()[row].contains(&truth[row])),
            2.0 * share(&|row| truth[row] == 0 && is_right(row)),
            share(&|row| verdicts.outliers.as_ref().unwrap()[row]),
        ] / SPLITS as f64);
    }
    assert!((&means - &array![0.1, 0.9, 0.9, 0.05]).iter().all(|difference| difference.abs() < 0.008), "{means}");
}

#[test]
fn too_few_rows_and_trained_rows_are_pointed_out() {
    let ((x, y), (few, labels)) = (blobs(2000, 2, 2, 5.0, 4), blobs(18, 2, 2, 5.0, 5));
    let model = Lvq::glvq().fit(x.view(), &y).unwrap();
    let calibrate = |data: Dataset, promise: Calibrate| {
        let mut notices = String::new();
        let outcome = model.calibrate(&data, &promise, &mut Monitor::default().on_notice(|notice| notices += notice));
        outcome.map_or_else(|error| error.to_string(), |_| notices)
    };
    let small = || Dataset::new(few.view(), &labels).unwrap();
    assert!(calibrate(small(), Calibrate::default().coverage(0.95)).contains("at least 19 rows, but there are 18"));
    assert!(calibrate(small(), Calibrate::default().max_error(0.01)).contains("at least 99 rows"));
    assert!(
        calibrate(small(), Calibrate::default().specificity(0.95, 1))
            .contains("19 rows of the class \"0\", but there are 9")
    );
    assert_eq!(calibrate(small(), Calibrate::default().coverage(0.9).per_class(true)), "");
    assert!(
        calibrate(Dataset::new(x.slice(s![..100, ..]), &y[..100]).unwrap(), Calibrate::default().coverage(0.9))
            .contains("100 % of these rows were trained on")
    );
}

#[test]
fn no_change_inside_the_radius_flips_a_class() {
    let (x, y) = blobs(60, 4, 3, 1.5, 6);
    let (x, mut noise) = (with_gaps(x), Noise::new(7));
    for (settings, count) in [Lvq::glvq(), Lvq::grlvq(), Lvq::gmlvq(), Lvq::gmlvq().rank(2), Lvq::mln()]
        .into_iter()
        .flat_map(|settings| [(settings.clone(), 1), (settings, 3)])
    {
        let model = settings.scale(Scale::None).prototypes_per_class(count).epochs(10).fit(x.view(), &y).unwrap();
        for row in x.rows() {
            let explanation = model.explain(&row.to_vec()).unwrap();
            let (radius, found) = (explanation.radius.unwrap(), explanation.counterfactual.unwrap());
            let mut changes = Array2::from_shape_simple_fn((200, 4), || noise.normal());
            changes
                .row_mut(0)
                .assign(&(Array1::from(found.values) - row).mapv(|change| if change.is_nan() { 0.0 } else { change }));
            changes
                .rows_mut()
                .into_iter()
                .for_each(|mut change| change *= 0.9999 * radius / change.dot(&change).sqrt());
            assert!(
                model
                    .assess((changes + row).view())
                    .unwrap()
                    .classes
                    .iter()
                    .all(|&class| class == Some(explanation.class))
            );
            if count == 1 {
                assert!((1.0..1.001).contains(&(found.length / radius)), "{} against {radius}", found.length);
                let lead = explanation.rival.distance - explanation.winner.distance;
                assert!(
                    model.kind() == lvqkit::ModelKind::Mln
                        || (explanation.contributions.iter().sum::<f64>() - lead).abs() < 1e-10
                );
            }
        }
    }
}

#[test]
fn every_counterfactual_flips_and_only_quadratic_metrics_get_a_radius() {
    let (x, y) = blobs(60, 4, 3, 2.0, 8);
    let x = with_gaps(x.mapv(|value| (value / 2.0).exp()));
    let (mut found, mut asked) = (0, 0);
    for (number, settings) in variants().into_iter().enumerate() {
        let settings =
            [None, Some(Transform::Log), Some(Transform::Snv)][number % 3].into_iter().fold(settings, Lvq::transform);
        let model = settings.epochs(5).fit(x.view(), &y).unwrap();
        let is_curved = keys(&model)["projection_activation"].as_str().is_some_and(|name| name != "identity");
        let is_certified =
            model.relevances().nrows() <= 1 && model.distance().is_none() && model.cost() == Cost::Margin && !is_curved;
        for row in x.rows().into_iter().take(12) {
            let explanation = model.explain(&row.to_vec()).unwrap();
            assert_eq!(explanation.radius.is_some(), is_certified);
            asked += 1;
            let Some(counterfactual) = explanation.counterfactual else { continue };
            found += 1;
            assert!(
                counterfactual.class != explanation.class && counterfactual.length >= explanation.radius.unwrap_or(0.0)
            );
            assert_eq!(
                model.classifier().unwrap().classify(&counterfactual.values).unwrap(),
                Some(counterfactual.class)
            );
            assert!(counterfactual.values.iter().zip(row).all(|(new, old)| new.is_nan() == old.is_nan()));
        }
    }
    assert!(100 * found >= 97 * asked, "{found} of {asked}");
}
