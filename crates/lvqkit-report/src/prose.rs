//! The findings and the methods, in plain text.

use crate::evidence::{CHANCE, DRAWS, Estimate, Evidence};

fn percent(share: f64) -> String {
    format!("{:.1} %", 100.0 * share)
}

fn three_places(value: f64) -> String {
    format!("{value:.3}")
}

fn with_interval([value, low, high]: Estimate, format: fn(f64) -> String) -> String {
    format!("{} (95 % interval {} to {})", format(value), format(low), format(high))
}

pub fn findings(evidence: &Evidence) -> Vec<String> {
    let (scores, accuracy) = (&evidence.evaluation, with_interval(evidence.accuracy, percent));
    let sizes = scores.confusion.sum_axis(ndarray::Axis(1));
    let guess = percent(sizes.iter().copied().max().unwrap_or(0) as f64 / sizes.sum() as f64);
    let mut findings = vec![match evidence.validation {
        Some(validation) => format!(
            "On rows that it had not seen, in {}, the model gave the right class to {accuracy}.",
            validation.how
        ),
        None if evidence.trained_share > 0.0 => format!(
            "The model gives the right class to {accuracy} of these rows. It was trained on {} of them, so this flatters it; cross-validate for an honest figure.",
            if evidence.trained_share > 0.99 {
                "all".to_owned()
            } else {
                format!("about {}", percent(evidence.trained_share))
            }
        ),
        None => format!("The model gives the right class to {accuracy} of these rows."),
    }];
    findings[0] += &format!(" Always naming the commonest class would give {guess}.");

    let auc = evidence.auc.map_or(String::new(), |auc| {
        format!(", and the area under the ROC curve {}", with_interval(auc, three_places))
    });
    findings.push(format!(
        "With every class counting alike, the accuracy is {}{auc}.",
        with_interval(evidence.balanced_accuracy, percent)
    ));
    findings.push(format!(
        "The probabilities have a log loss of {} and a Brier score of {}. For both, lower is better and 0 is perfect.",
        with_interval(evidence.log_loss, three_places),
        with_interval(evidence.brier, three_places)
    ));
    let recalls = scores.classes.iter().zip(&scores.recall).filter_map(|(class, recall)| Some((class, (*recall)?)));
    if let Some((class, recall)) = recalls.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, recall)| recall < 1.0) {
        findings.push(format!("The hardest class is “{class}”: {} of its rows are found.", percent(recall)));
    }
    findings.extend(
        evidence
            .validation
            .and_then(|validation| validation.p_value)
            .map(|p| format!("Against shuffled labels, p = {p:.3}.")),
    );
    let leading: Vec<_> = evidence.ranked_relevances().into_iter().take(3).collect();
    if !leading.is_empty() {
        let names = leading.iter().map(|(name, ..)| format!("“{name}”")).collect::<Vec<_>>().join(", ");
        findings.push(format!(
            "The most relevant features are {names}, with {} of the relevance.",
            percent(leading.iter().map(|feature| feature.1).sum())
        ));
    }
    if let Some(accuracy) = evidence.detections()[0].1.accuracy_at(0.9) {
        findings.push(format!(
            "If it abstains on the tenth of the rows that it is least sure of, it is right on {} of the rest.",
            percent(accuracy)
        ));
    }
    findings
}

pub fn methods(evidence: &Evidence) -> String {
    let (model, table) = (evidence.model, evidence.table);
    let mut text = format!(
        "The table has {} labelled rows. A Learning Vector Quantization model ({}) with {} prototypes for {} classes and {} features was fitted with lvqkit {}, under the {} cost",
        table.rows.nrows(),
        model.kind(),
        model.prototype_classes().len(),
        model.classes().len(),
        model.features().len(),
        env!("CARGO_PKG_VERSION"),
        model.cost(),
    );
    text.extend(
        model.activation().map(|(phi, steepness)| format!(" with the activation {phi} and steepness {steepness}")),
    );
    text.extend(model.distance().map(|distance| format!(", with the distance {distance}")));
    text.extend(model.transform().map(|transform| format!(", after the transform {transform}")));
    if let Some(training) = model.training() {
        let settings: Vec<String> =
            training.settings.iter().map(|(name, value)| format!("{} {value}", name.replace('_', " "))).collect();
        text += &format!(", on {} rows and for {} epochs ({})", training.rows, training.epochs, settings.join("; "));
    }
    text += ". ";
    text.extend(evidence.validation.map(|validation| {
        format!("Scores come from {}, which never part a group or identical rows. Scaling, and any tuning and selection, were learned inside each fold. \
                 The prototypes, the matrix, the projection and the stability are those of one model fitted to all rows. ", validation.how)
    }));
    let units = if table.groups.is_some() { "groups" } else { "rows" };
    let brier = if evidence.evaluation.classes.len() == 2 {
        "that of one of the two classes"
    } else {
        "summed over the classes"
    };
    text + &format!(
        "The log loss is in natural units, and the Brier score is {brier}. \
         Intervals are bootstrap percentiles over {units}; they show the sampling of the scored rows, not that of the training rows. \
         Stability is one minus the normalised entropy of the votes of {DRAWS} DropConnect draws at p = {CHANCE} (Ravichandran, Saralajew and Villmann)."
    )
}
