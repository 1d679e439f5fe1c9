//! Which rows a fit uses, with what class and weight, and which it holds out.

use super::Plan;
use super::settings::ClassWeights;
use crate::random::{Purpose, Random};
use crate::{Dataset, Error, Monitor, Result, listing, split};

#[derive(Default)]
pub(super) struct Part {
    pub rows: Vec<usize>,
    pub weights: Vec<f64>,
}

impl Part {
    pub fn view(&self) -> (&[usize], &[f64]) {
        (&self.rows, &self.weights)
    }
}

pub(super) struct Selection {
    pub classes: Vec<String>,
    /// For every row of the dataset; that of a row left out means nothing.
    pub labels: Vec<u32>,
    /// The training rows of each class, or their weight if that is more.
    pub class_sizes: Vec<f64>,
    pub training: Part,
    pub held_out: Part,
}

impl Selection {
    pub fn new(plan: &Plan, data: &Dataset, monitor: &mut Monitor) -> Result<Self> {
        let (mut values, mut empty) = (vec![0.0; data.rows.width()], 0);
        let mut is_usable = |&row: &usize| {
            data.rows.read(row, &mut values);
            let has_values = values.iter().any(|value| !value.is_nan());
            empty += usize::from(!has_values);
            has_values && data.weight(row) > 0.0
        };
        let usable: Vec<usize> = (0..data.rows.count()).filter(&mut is_usable).collect();
        if usable.is_empty() {
            return Err(Error::data("no labelled row has a value for any feature"));
        }
        if empty > 0 {
            monitor.notice(&format!("rows with every feature missing are left out: {empty}"));
        }

        let (classes, labels) = match &plan.given.start {
            Some(start) => (start.classes.clone(), data.labels_among(&start.classes)?),
            None => classes_of(data, &usable, monitor)?,
        };
        let (training, held_out) = match plan.given.validation {
            Some(share) => hold_out(data, &usable, share, plan.seed)?,
            None => (usable, Vec::new()),
        };
        let mut totals = vec![0.0; classes.len()];
        training.iter().for_each(|&row| totals[labels[row] as usize] += data.weight(row));
        let mut class_sizes = vec![0.0f64; classes.len()];
        training.iter().for_each(|&row| class_sizes[labels[row] as usize] += 1.0);
        class_sizes.iter_mut().zip(&totals).for_each(|(size, &total)| *size = size.max(total));
        let absent: Vec<&String> =
            classes.iter().zip(&totals).filter(|&(_, &total)| total == 0.0).map(|(class, _)| class).collect();
        if !absent.is_empty() && plan.given.epochs != Some(0) {
            monitor.notice(&format!(
                "no row has the starting model's class {}, so training can only push its prototypes away",
                listing(absent)
            ));
        }
        let class_weights = match &plan.given.class_weight {
            None => vec![1.0; classes.len()],
            Some(ClassWeights::Balanced) => {
                totals.iter().map(|&total| if total > 0.0 { 1.0 / total } else { 0.0 }).collect()
            }
            Some(ClassWeights::ByClass(weights)) => by_class("class_weight", weights, &classes, 1.0, monitor)?,
        };
        let part = |rows: Vec<usize>| Part {
            weights: rows.iter().map(|&row| data.weight(row) * class_weights[labels[row] as usize]).collect(),
            rows,
        };
        Ok(Self { training: part(training), held_out: part(held_out), classes, labels, class_sizes })
    }
}

/// A setting's value for each class. A name that is no class gets a notice, unless none of them is one.
pub(super) fn by_class<V: Copy>(
    setting: &str,
    named: &[(String, V)],
    classes: &[String],
    default: V,
    monitor: &mut Monitor,
) -> Result<Vec<V>> {
    let unknown: Vec<&String> = named.iter().map(|(name, _)| name).filter(|name| !classes.contains(name)).collect();
    let message = format!("`{setting}` names {}, but no training row has such a class", listing(&unknown));
    if unknown.len() == named.len() {
        return Err(Error::setting(message).with_help(format!("the classes are {}", listing(classes))));
    }
    if let Some(name) = crate::data::first_repeat(&named.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>()) {
        return Err(Error::setting(format!("`{setting}` names the class {name:?} twice")));
    }
    if !unknown.is_empty() {
        monitor.notice(&format!("{message}; the classes are {}", listing(classes)));
    }
    Ok(classes
        .iter()
        .map(|class| named.iter().find(|(name, _)| name == class).map_or(default, |&(_, value)| value))
        .collect())
}

/// The classes that have usable rows, if they look like classes at all.
fn classes_of(data: &Dataset, usable: &[usize], monitor: &mut Monitor) -> Result<(Vec<String>, Vec<u32>)> {
    let mut counts = vec![0; data.classes.len()];
    usable.iter().for_each(|&row| counts[data.labels[row] as usize] += 1);
    let with_rows = |wanted: fn(usize) -> bool| {
        data.classes.iter().zip(&counts).filter(move |&(_, &count)| wanted(count)).map(|(name, _)| name)
    };
    let classes: Vec<String> = with_rows(|count| count > 0).cloned().collect();

    let label = data.columns.label.as_ref().map_or("the label".to_owned(), |name| format!("the label {name:?}"));
    let numbers: Option<Vec<f64>> = classes.iter().map(|class| class.parse().ok()).collect();
    let has_fractions = numbers.as_ref().is_some_and(|numbers| numbers.iter().any(|number| number.fract() != 0.0));
    let (count, rows) = (classes.len(), usable.len());
    if count == 1 {
        return Err(Error::data(format!("{label} has one class only, {:?}", classes[0]))
            .with_help("a classifier needs rows of at least two classes"));
    }
    if (has_fractions && (count > 20 || (count >= 5 && 2 * count > rows)))
        || (numbers.is_some() && count > 20 && 4 * count > rows && count < rows)
    {
        let message = format!("{label} looks continuous: it has {count} different numbers in {rows} rows");
        return Err(Error::data(message)
            .with_help("LVQ predicts classes; cut the values into a few, or choose another column with `label`"));
    }
    if (count == rows && rows >= 4) || (count > 20 && 10 * count > 8 * rows) {
        let message = format!(
            "{label} differs in {}every row, like an id: {count} values in {rows} rows",
            if count < rows { "nearly " } else { "" }
        );
        return Err(Error::data(message).with_help("choose the column of the classes with `label`"));
    }
    if with_rows(|count| count == 0).next().is_some() {
        monitor.notice(&format!(
            "no usable row has the class {}, so the model will not know it",
            listing(with_rows(|count| count == 0))
        ));
    }
    if with_rows(|count| count == 1).next().is_some() {
        monitor.notice(&format!("only one row has the class {}", listing(with_rows(|count| count == 1))));
    }
    let places: Vec<u32> =
        counts.iter().scan(0, |next, &count| Some(std::mem::replace(next, *next + u32::from(count > 0)))).collect();
    Ok((classes, data.labels.iter().map(|&label| places[label as usize]).collect()))
}

fn hold_out(data: &Dataset, usable: &[usize], share: f64, seed: u64) -> Result<(Vec<usize>, Vec<usize>)> {
    let units = split::units(data, usable);
    let mut parts = split::deal(data, &units, &[1.0 - share, share], &mut Random::new(seed, Purpose::Split, 0));
    let mut is_trained = vec![false; data.classes.len()];
    parts[0].iter().for_each(|&row| is_trained[data.labels[row] as usize] = true);
    // A class must keep a row to train on, and that row's whole unit with it.
    for unit in &units {
        if unit.iter().any(|&row| !is_trained[data.labels[row] as usize]) {
            unit.iter().for_each(|&row| is_trained[data.labels[row] as usize] = true);
            parts[1].retain(|row| !unit.contains(row));
            parts[0].extend(unit);
        }
    }
    parts[0].sort_unstable();
    if parts[1].is_empty() {
        let message =
            format!("`validation` {share} holds out no row: there are only {} distinct rows or groups", units.len());
        return Err(Error::setting(message).with_help("raise the share, or leave it out"));
    }
    Ok((std::mem::take(&mut parts[0]), parts.remove(1)))
}
