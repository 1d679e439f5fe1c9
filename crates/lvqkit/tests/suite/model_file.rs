//! Damaged model files.

use lvqkit::{Calibrate, Dataset, Disturbance, ErrorKind, Lvq, Model, Monitor, Transform, TrustScore};
use serde_json::{Value, json};

use crate::common::*;

#[test]
fn an_inconsistent_file_names_its_key() {
    let (x, y) = blobs(30, 2, 2, 3.0, 1);
    let sound = keys(&Lvq::lgmlvq().fit(x.view(), &y).unwrap());
    let cases = [
        ("prototypes", json!([[1, 2], [3]]), "\"prototypes[1]\" has 1 entries, but there are 2"),
        ("prototypes", json!([[1, null], [3, 4]]), "\"prototypes[0][1]\""),
        ("prototype_classes", json!(["0", "7"]), "\"prototype_classes\" has \"7\""),
        ("prototype_metrics", json!([0, 2]), "\"prototype_metrics\""),
        ("omega", Value::Null, "\"omega\" is missing"),
        ("relevances", json!([[1, 0]]), "\"relevances\" does not belong"),
        ("scaling", json!({"offset": [0, 0], "scale": [1, 0]}), "\"scaling.scale\""),
        ("features", json!(["a", "a"]), "\"features\" lists \"a\" twice"),
        ("temperature", json!(0), "\"temperature\""),
        ("activation", json!("sigmod"), "\"activation\""),
        ("scalling", json!(1), "\"scalling\""),
        ("version", json!(3), "upgrade"),
        ("format", json!("other"), "not a model file"),
    ];
    for (key, value, expected) in cases {
        let mut file = sound.clone();
        file[key] = value;
        let error = Model::from_json(&file.to_string()).unwrap_err();
        assert!(error.kind() == ErrorKind::ModelFile && error.to_string().contains(expected), "{error}");
    }
    let text = sound.to_string();
    let cut = Model::from_json(&text[..text.find("omega").unwrap() + 20]).unwrap_err().to_string();
    assert!(cut.contains("cut off at \"omega"), "{cut}");
    let with_number_as_class = text.replacen("\"classes\":[", "\"classes\":[7,", 1);
    let column = with_number_as_class.find("[7,").unwrap() + 2;
    let error = Model::from_json(&with_number_as_class).unwrap_err().to_string();
    assert!(error.contains(&format!("at line 1 column {column}")), "{error}");
}

fn mutate(value: &mut Value, noise: &mut Noise) {
    let pick = |noise: &mut Noise, count: usize| (noise.uniform() * count as f64) as usize;
    let descends = noise.uniform() < 0.8;
    match value {
        Value::Object(entries) if !entries.is_empty() && (descends || entries.contains_key("format")) => {
            let at = pick(noise, entries.len());
            mutate(entries.values_mut().nth(at).unwrap(), noise);
        }
        Value::Array(items) if !items.is_empty() && descends => {
            let at = pick(noise, items.len());
            match pick(noise, 6) {
                0 => drop(items.remove(at)),
                1 => items.push(items[at].clone()),
                _ => mutate(&mut items[at], noise),
            }
        }
        _ => {
            let junk = json!([
                null,
                0,
                -1,
                3,
                1e308,
                -1e150,
                5e-324,
                "",
                "mln",
                "glvq",
                "kernel",
                "x",
                "log",
                "likelihood",
                [],
                [[]],
                [[[]]],
                {},
                [1],
                [[1, 2, 3]]
            ]);
            *value = junk[pick(noise, 20)].clone();
        }
    }
}

#[test]
fn the_loader_survives_fuzzing_and_what_it_accepts_gives_no_nan() {
    let (x, y) = blobs(40, 3, 2, 3.0, 2);
    let (x, mut noise) = (with_gaps(x.mapv(f64::exp)), Noise::new(3));
    let data = Dataset::new(x.view(), &y).unwrap();
    let promises = Calibrate::default()
        .max_error(0.4)
        .score(TrustScore::Agreement)
        .disturb(Disturbance::drop_connect(0.1).draws(2))
        .coverage(0.8)
        .specificity(0.8, 1);
    let mut accepted = 0;
    for settings in variants() {
        let model = settings.transform(Transform::Log).epochs(1).fit(x.view(), &y).unwrap();
        let sound = keys(&model.calibrate(&data, &promises, &mut Monitor::default()).unwrap());
        for _ in 0..400 {
            let mut file = sound.clone();
            mutate(&mut file, &mut noise);
            let Ok(model) = Model::from_json(&file.to_string()) else { continue };
            accepted += 1;
            if let Ok(verdicts) = model.judge(x.view()) {
                assert!(
                    verdicts
                        .assessment
                        .probabilities
                        .iter()
                        .chain(&verdicts.assessment.margins)
                        .all(|value| value.is_finite()),
                    "{file}"
                );
            }
            assert!(model.relevances().iter().all(|value| !value.is_nan()), "{file}");
            let _ = (
                model.axes(),
                model.params(),
                model.gradient(&data, model.gradient_methods()[0], &mut Monitor::default()),
            );
        }
    }
    assert!(accepted > 500, "{accepted}");
}
