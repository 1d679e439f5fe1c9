//! Keeping a few features, and fitting again.

mod directions;
mod panel;
mod regression;
mod sample;

use super::pipeline::fit_in_memory;
use super::plan::{Lvq, RowSupply};
use crate::cost::check_stop;
use crate::data::Dataset;
use crate::model::{Fingerprint, Model};
use crate::monitor::{Monitor, Notice};
use crate::parameters::Sizes;
use crate::prepare::{Adjustment, Preparation, Scaling};
use crate::support::error::{Error, Result};

pub(super) fn fit_selected(given: &Lvq, count: usize, data: &Dataset, monitor: &mut Monitor) -> Result<Model> {
    let whole = fit_in_memory(&given.for_selecting(), RowSupply::InMemory, data, monitor)?;
    // The best epoch of either fit is of no use if it was cut short: the first only ranks the features.
    check_stop(monitor.stop)?;
    let kept = panel::choose(given, &whole, data, count)?;
    // A transform such as `snv` reads the features that are dropped too, so the model must keep taking them all.
    let needs_all_features = whole.preparation.mixes_features();
    if needs_all_features && whole.network.is_tied_to_axes() {
        let message = format!(
            "`select` cannot follow `transform` {} if a formula or a constraint looks at single features",
            whole.transforms()
        );
        return Err(
            Error::setting(message).with_help("such a transform reads every feature; select with a plain gmlvq")
        );
    }
    let rows: Vec<usize> = (0..data.labels.len()).collect();
    let copy = if needs_all_features {
        monitor.notice(Notice::PanelNeedsAllFeatures { chain: whole.transforms().clone() });
        let transform = Preparation { transform: whole.preparation.transform.clone(), ..Preparation::default() };
        data.copy_by(&rows, &kept, |row, out| transform.read(data.rows, row, out, &whole.features).map(drop))?
    } else {
        data.copy(&rows, &kept)?
    };
    let narrow = data.narrowed(&rows, Some(&kept), copy.rows());
    drop(rows);
    let settings = given.for_selected(&whole, &kept);
    let mut model =
        monitor.without_notices(|monitor| fit_in_memory(&settings, RowSupply::InMemory, &narrow, monitor))?;
    check_stop(monitor.stop)?;
    if let Some(training) = &mut model.training {
        training.selected.clone_from(&model.features);
        training.settings.insert("select".to_owned(), count.to_string());
        if needs_all_features {
            training.fingerprint = Fingerprint::of(data.rows.hashes(0..data.labels.len()));
        }
    }
    Ok(if needs_all_features { widened(model, whole, &kept) } else { model })
}

/// Turns the model of the kept features into one of all the features, in which the others have no relevance.
fn widened(mut narrow: Model, whole: Model, kept: &[usize]) -> Model {
    let n = whole.features.len();
    // Spreads rows over all the features. `others` gives the values of those that were not kept.
    let widen = |rows: &[f64], others: &[f64]| {
        let mut wide = others.repeat(rows.len() / kept.len());
        for (wide, row) in wide.chunks_mut(n).zip(rows.chunks(kept.len())) {
            kept.iter().zip(row).for_each(|(&feature, &value)| wide[feature] = value);
        }
        wide
    };
    let zeros = vec![0.0; n];
    let snapshots = narrow.snapshots.iter_mut().map(|snapshot| &mut snapshot.parameters);
    for parameters in snapshots.chain([&mut narrow.parameters]) {
        let blocks = narrow.network.layout.blocks().iter().map(|block| {
            let values = &parameters[block.range.clone()];
            if block.spans_features { widen(values, &zeros) } else { values.to_vec() }
        });
        *parameters = blocks.collect::<Vec<_>>().concat();
    }
    let scalings = narrow.preparation.scaling.as_ref().zip(whole.preparation.scaling.as_ref());
    let preparation = Preparation {
        scaling: scalings.map(|(own, all)| Scaling {
            offset: widen(&own.offset, &all.offset),
            scale: widen(&own.scale, &all.scale),
        }),
        fill: narrow.preparation.fill.as_ref().map(|fill| widen(fill, &zeros)),
        adjustment: narrow.preparation.adjustment.as_ref().map(|Adjustment { directions, levels }| Adjustment {
            directions: directions.iter().map(|direction| widen(direction, &zeros)).collect(),
            levels: levels.clone(),
        }),
        transform: whole.preparation.transform,
    };
    let network = narrow.network.resized(Sizes { features: n, ..narrow.network.sizes().clone() });
    // The two fits take different directions out, so the first one's means would not be those of this model's rows.
    let typical = whole.typical.filter(|_| preparation.adjustment.is_none());
    Model {
        network,
        preparation,
        ranges: whole.ranges,
        typical,
        features: whole.features,
        columns: whole.columns,
        found_spectrum: whole.found_spectrum,
        ..narrow
    }
}
