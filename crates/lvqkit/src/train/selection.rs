//! Which rows a fit uses, with what class and weight, and which it holds out.

use super::Plan;
use super::settings::ClassWeights;
use crate::random::{Purpose, Random};
use crate::{Dataset, Error, Lvq, Monitor, Result, listing, split};

pub(super) struct Selection<'a> {
    data: &'a Dataset<'a>,
    pub classes: Vec<String>,
    /// The place among them of each class of the dataset; that of a class without rows means nothing.
    places: Vec<u32>,
    class_weights: Vec<f64>,
    /// The training rows of each class, or their weight if that is more.
    pub class_sizes: Vec<f64>,
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
}

impl<'a> Selection<'a> {
    pub fn new(plan: &Plan, data: &'a Dataset<'a>, monitor: &mut Monitor) -> Result<Self> {
        let mut usable = Vec::with_capacity(data.rows.count());
        usable.extend((0..data.rows.count() as u32).filter(|&row| data.rows.has_values(row as usize)));
        let empty = data.rows.count() - usable.len();
        usable.retain(|&row| data.weight(row as usize) > 0.0);
        if usable.is_empty() {
            return Err(Error::data("no labelled row has a value for any feature"));
        }
        if empty > 0 {
            monitor.notice(&format!("rows with every feature missing are left out: {empty}"));
        }

        let (classes, places) = match &plan.given.start {
            Some(start) => {
                let mut places = vec![0; data.classes.len()];
                let labels = data.labels.iter().zip(data.labels_among(&start.classes)?);
                labels.for_each(|(&label, place)| places[label as usize] = place);
                (start.classes.clone(), places)
            }
            None => classes_of(data, &usable, monitor)?,
        };
        let (training, held_out) = match plan.given.validation {
            Some(share) => hold_out(data, &usable, share, plan.seed)?,
            None => (usable, Vec::new()),
        };
        let [mut totals, mut class_sizes] = [(); 2].map(|()| vec![0.0f64; classes.len()]);
        for row in training.iter().map(|&row| row as usize) {
            let class = places[data.labels[row] as usize] as usize;
            totals[class] += data.weight(row);
            class_sizes[class] += 1.0;
        }
        class_sizes.iter_mut().zip(&totals).for_each(|(size, &total)| *size = size.max(total));
        let absent: Vec<&String> =
            classes.iter().zip(&totals).filter(|&(_, &total)| total == 0.0).map(|(class, _)| class).collect();
        if !absent.is_empty() && plan.given.epochs != Some(0) {
            monitor.notice(&format!(
                "no row has the starting model's class {}, so training can only push its prototypes away",
                listing(absent)
            ));
        }
        let class_weights = class_weights(plan.given, &classes, &totals, monitor)?;
        Ok(Self { data, classes, places, class_weights, class_sizes, training, held_out })
    }

    /// A row's class among [`classes`](Self::classes), and its weight in the cost.
    #[inline]
    pub fn about(&self, row: usize) -> (u32, f64) {
        let class = self.places[self.data.labels[row] as usize];
        (class, self.data.weight(row) * self.class_weights[class as usize])
    }
}

/// The factor on each class's rows, whose own weights have these totals.
pub(super) fn class_weights(
    given: &Lvq,
    classes: &[String],
    totals: &[f64],
    monitor: &mut Monitor,
) -> Result<Vec<f64>> {
    Ok(match &given.class_weight {
        None => vec![1.0; classes.len()],
        Some(ClassWeights::Balanced) => {
            totals.iter().map(|&total| if total > 0.0 { 1.0 / total } else { 0.0 }).collect()
        }
        Some(ClassWeights::ByClass(weights)) => by_class("class_weight", weights, classes, 1.0, monitor)?,
    })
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
fn classes_of(data: &Dataset, usable: &[u32], monitor: &mut Monitor) -> Result<(Vec<String>, Vec<u32>)> {
    let mut counts = vec![0; data.classes.len()];
    usable.iter().for_each(|&row| counts[data.labels[row as usize] as usize] += 1);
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
    Ok((classes, places))
}

fn hold_out(data: &Dataset, usable: &[u32], share: f64, seed: u64) -> Result<(Vec<u32>, Vec<u32>)> {
    let units = split::units(data, &usable.iter().map(|&row| row as usize).collect::<Vec<_>>());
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
    Ok([0, 1].map(|part| parts[part].iter().map(|&row| row as u32).collect()).into())
}
