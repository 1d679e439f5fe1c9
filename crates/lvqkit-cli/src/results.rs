//! The JSON of the results that the command and the Python package both give.

use lvqkit::internal::MethodReport;
use lvqkit::{
    Comparison, Contender, Evaluation, Explanation, Fold, Model, PathReport, Spread, StepError, Training, Validation,
};
use lvqkit_diff::{Array, Expression, Point, Step, Trace};
use serde_json::{Map, Value, json};

/// An array as nested lists.
fn nested(array: ndarray::ArrayViewD<f64>) -> Value {
    if array.ndim() == 0 { array.first().copied().into() } else { array.outer_iter().map(nested).collect() }
}

fn by_name(names: &[String], values: impl IntoIterator<Item = f64>) -> Value {
    names.iter().cloned().zip(values.into_iter().map(Value::from)).collect::<Map<_, _>>().into()
}

fn number_or_text(text: &str) -> Value {
    text.parse().map_or_else(|_| text.into(), Value::Number)
}

/// What tuning chose, by setting.
pub fn choices(training: &Training) -> Option<Map<String, Value>> {
    let pairs = training.settings.get("tuned")?.split(", ").filter_map(|choice| choice.split_once(' '));
    Some(pairs.map(|(name, value)| (name.to_owned(), number_or_text(value))).collect())
}

fn settings(training: &Training) -> Map<String, Value> {
    let mut keys: Map<_, _> =
        training.settings.iter().map(|(name, text)| (name.clone(), number_or_text(text))).collect();
    keys.extend(choices(training).map(|choices| ("tuned".to_owned(), choices.into())));
    keys
}

/// As from `lvq show`.
pub fn model(model: &Model) -> lvqkit::Result<Value> {
    let axes = model.axes()?;
    Ok(json!({
        "model": model.kind(),
        "features": model.features(),
        "classes": model.classes(),
        "prototypes": nested(model.prototypes().into_dyn().view()),
        "prototype_classes": model.prototype_classes().iter().map(|&class| &model.classes()[class]).collect::<Vec<_>>(),
        "prototype_metrics": model.prototype_metrics(),
        "wins": model.training().map(|training| &training.wins),
        "relevances": nested(model.relevances().into_dyn().view()),
        "eigenvalues": axes.iter().map(|axes| &axes.eigenvalues).collect::<Vec<_>>(),
        "axes": axes.iter().map(|axes| nested(axes.directions.view().into_dyn())).collect::<Vec<_>>(),
        "distance": model.distance(),
        "params": model.params().into_iter().map(|(name, values)| (name.to_owned(), nested(values.view()))).collect::<Map<_, _>>(),
        "transform": model.transform(),
        "settings": model.training().map(settings),
        "calibration": model.calibration(),
    }))
}

/// Each contribution over the sum of their sizes.
pub(crate) fn shares(explanation: &Explanation) -> Vec<f64> {
    let total: f64 = explanation.contributions.iter().map(|part| part.abs()).sum();
    explanation.contributions.iter().map(|part| part / total.max(f64::MIN_POSITIVE)).collect()
}

/// As from `lvq explain`.
pub fn explanation(model: &Model, explanation: &Explanation) -> Value {
    let (classes, features) = (model.classes(), model.features());
    let contender = |Contender { prototype: k, distance, .. }| json!({"prototype": k + 1, "class": classes[model.prototype_classes()[k]], "distance": distance});
    let counterfactual = explanation.counterfactual.as_ref().map(|found| json!({"class": classes[found.class], "length": found.length, "values": by_name(features, found.values.clone())}));
    json!({
        "prediction": classes[explanation.class],
        "winner": contender(explanation.winner),
        "rival": contender(explanation.rival),
        "contributions": by_name(features, explanation.contributions.clone()),
        "shares": by_name(features, shares(explanation)),
        "radius": explanation.radius.map(|radius| radius.min(f64::MAX)),
        "counterfactual": counterfactual,
    })
}

/// As from `lvq grad compare`.
pub fn comparison(
    comparison: &Comparison,
    reports: &[MethodReport],
    sweep: Option<&[StepError]>,
    paths: Option<&[PathReport]>,
) -> Value {
    let method = |report: &MethodReport| {
        let MethodReport { method, error, seconds, is_estimate, peak_bytes, .. } = report;
        (
            method.to_string(),
            json!({"error": error, "seconds": seconds, "estimated": is_estimate, "peak_bytes": peak_bytes}),
        )
    };
    let path = |path: &PathReport| {
        let PathReport { method, costs, accuracy, cost_gap, parameter_gap, .. } = path;
        (
            method.to_string(),
            json!({"costs": costs, "accuracy": accuracy, "cost_gap": cost_gap, "parameter_gap": parameter_gap}),
        )
    };
    let trial = |trial: &StepError| json!({"scheme": trial.scheme.name(), "step": trial.step, "error": trial.error});
    json!({
        "parameters": comparison.parameters(),
        "reference": {"entries": comparison.reference_entries(), "rows": comparison.reference_rows()},
        "methods": reports.iter().map(method).collect::<Map<_, _>>(),
        "sweep": sweep.map(|sweep| sweep.iter().map(trial).collect::<Value>()),
        "paths": paths.map(|paths| paths.iter().map(path).collect::<Map<_, _>>()),
    })
}

/// As from `lvq grad trace`.
pub fn trace(point: &Point, trace: &Trace) -> Value {
    let array =
        |array: &Array| ndarray::ArrayViewD::from_shape(array.dimensions(), array.values()).map_or(Value::Null, nested);
    let step = |Step { name, expression, value, tangent, adjoint, .. }: &Step| json!({"name": name, "expression": expression, "value": array(value), "tangent": array(tangent), "adjoint": array(adjoint)});
    let keys = |Expression { text, latex, nodes, distinct_nodes, .. }: Expression| json!({"text": text, "latex": latex, "nodes": nodes, "distinct_nodes": distinct_nodes});
    let both = |(simplified, plain): (Expression, Expression)| {
        (simplified.name.clone(), json!({"simplified": keys(simplified), "unsimplified": keys(plain)}))
    };
    let inputs = trace.steps.iter().filter(|step| step.expression.is_empty());
    json!({
        "value": trace.value,
        "gradient": inputs.map(|input| (input.name.clone(), array(&input.adjoint))).collect::<Map<_, _>>(),
        "steps": trace.steps.iter().map(step).collect::<Value>(),
        "nodes": point.expression().nodes,
        "symbolic": point.derivatives(true).into_iter().zip(point.derivatives(false)).map(both).collect::<Map<_, _>>(),
    })
}

pub(crate) fn confusion(evaluation: &Evaluation) -> Value {
    evaluation.confusion.rows().into_iter().map(|counts| json!(counts.to_vec())).collect()
}

pub(crate) fn tuned(fold: &Fold) -> Option<&String> {
    fold.training.as_ref()?.settings.get("tuned")
}

/// For each feature, the share of the folds that kept it, if any were selected.
pub(crate) fn selection(features: &[String], validation: &Validation) -> Option<Vec<f64>> {
    let has_selected =
        validation.folds.iter().flat_map(|fold| &fold.training).any(|training| !training.selected.is_empty());
    has_selected.then(|| features.iter().map(|name| validation.share_selected(name)).collect())
}

pub(crate) fn spreads(
    validation: &Validation,
    positive: Option<usize>,
    specificity: Option<f64>,
) -> Vec<(&'static str, Option<Spread>)> {
    let mut scores = vec![
        ("accuracy", Some(validation.accuracy)),
        ("balanced_accuracy", Some(validation.balanced_accuracy)),
        ("auc", validation.auc),
    ];
    if let Some(positive) = positive {
        scores.extend([("sensitivity", validation.recall[positive]), ("specificity", validation.recall[1 - positive])]);
        scores.extend(
            specificity
                .map(|specificity| ("sensitivity_at_specificity", validation.sensitivity_at(positive, specificity))),
        );
    }
    scores
}

/// As from `lvq validate`. `positive` is for two classes only.
pub fn validation(
    features: &[String],
    validation: &Validation,
    positive: Option<usize>,
    specificity: Option<f64>,
) -> Value {
    let per_fold = |fold: &Fold| {
        let scores = fold.evaluation.as_ref();
        json!({
            "repeat": fold.repeat + 1,
            "fold": fold.fold + 1,
            "rows": fold.rows.len(),
            "accuracy": scores.map(|scores| scores.accuracy),
            "balanced_accuracy": scores.map(|scores| scores.balanced_accuracy),
            "auc": scores.and_then(|scores| scores.auc),
            "confusion": scores.map(confusion),
            "tuned": fold.training.as_ref().and_then(choices),
        })
    };
    let (mean, sd): (Vec<f64>, Vec<f64>) = validation.relevances.iter().copied().unzip();
    let mut keys = json!({
        "classes": validation.pooled.classes,
        "positive": positive.map(|class| &validation.pooled.classes[class]),
        "recall": validation.recall,
        "confusion": confusion(&validation.pooled),
        "features": features,
        "relevances": {"mean": mean, "sd": sd},
        "selected": selection(features, validation).map(|shares| by_name(features, shares)),
        "p_value": validation.p_value,
        "per_fold": validation.folds.iter().map(per_fold).collect::<Value>(),
    });
    spreads(validation, positive, specificity).into_iter().for_each(|(name, spread)| keys[name] = json!(spread));
    keys
}
