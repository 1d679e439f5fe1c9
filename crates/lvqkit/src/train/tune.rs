//! Choosing what the user left open, by inner cross-validation: the transform, the model's size, and then its cost.

use super::race::Race;
use super::{Plan, defaults};
use crate::preprocess::bulk;
use crate::{Dataset, Error, Lvq, ModelKind, Monitor, Result, Transform};

const PROTOTYPES: [usize; 6] = [1, 2, 3, 5, 10, 20];
/// Factors on the default steepness and penalty. The defaults come first, and so win among equals.
const COSTS: [[f64; 2]; 5] = [[1.0, 1.0], [1.0, 5.0], [0.5, 1.0], [1.0, 0.2], [2.0, 1.0]];
const ROWS_PER_PROTOTYPE: usize = 8;
/// In interquartile ranges from the median. A normal sample has no cell this far out.
const FAR_OUT: f64 = 6.0;

#[derive(Clone)]
struct Candidate {
    settings: Lvq,
    /// What was chosen, as the command's flags say it.
    choices: Vec<String>,
}

impl Candidate {
    /// Each value of an open setting that the model can take.
    fn vary<V: Copy + std::fmt::Display>(
        self,
        is_open: bool,
        name: &str,
        values: &[V],
        set: fn(Lvq, V) -> Lvq,
    ) -> Vec<Self> {
        let with = |&value: &V| Self {
            settings: set(self.settings.clone(), value),
            choices: [&self.choices[..], &[format!("{name} {value}")]].concat(),
        };
        let varied: Vec<Self> = values
            .iter()
            .filter(|_| is_open)
            .map(with)
            .filter(|candidate| candidate.settings.check().is_ok())
            .collect();
        if varied.is_empty() { vec![self] } else { varied }
    }
}

fn has_long_tails(data: &Dataset) -> bool {
    let rows: Vec<u32> = (0..data.labels.len() as u32).collect();
    let (middle, mut values) = (bulk(data.rows, &rows, |_| 1.0), vec![0.0; data.rows.width()]);
    (0..rows.len()).any(|row| {
        data.rows.read(row, &mut values);
        let mut cells = values.iter().zip(&middle.offset).zip(&middle.scale);
        cells.any(|((value, median), range)| (value - median).abs() > FAR_OUT * range)
    })
}

fn sizes(base: Candidate, data: &Dataset) -> Vec<Candidate> {
    let Lvq { start, model, distance, prototypes, .. } = base.settings.clone();
    let fits = |&count: &usize| count == 1 || count * ROWS_PER_PROTOTYPE * data.classes.len() <= data.labels.len();
    let counts: Vec<usize> = PROTOTYPES.into_iter().filter(fits).collect();
    let (is_kind_open, is_count_open) =
        (start.is_none() && model.is_none() && distance.is_none(), start.is_none() && prototypes.is_none());
    let kinds = base.vary(is_kind_open, "model", &[ModelKind::Gmlvq, ModelKind::Lgmlvq], Lvq::model);
    let with_counts = |kind: Candidate| {
        // Matrices by the hundred, or with fewer rows than features each, cost far more than they have ever gained.
        let is_limited = is_kind_open && kind.settings.model == Some(ModelKind::Lgmlvq);
        let most = (data.labels.len() / (data.classes.len() * data.rows.width())).clamp(1, 10);
        let counts: Vec<usize> = counts.iter().copied().filter(|&count| !is_limited || count <= most).collect();
        kind.vary(is_count_open, "prototypes", &counts, Lvq::prototypes_per_class)
    };
    kinds.into_iter().flat_map(with_counts).collect()
}

fn costs(size: Candidate, usual: [f64; 2]) -> Vec<Candidate> {
    let is_open = [size.settings.steepness.is_none(), size.settings.penalty.is_none()];
    let mut costs: Vec<Candidate> = Vec::new();
    for factors in COSTS {
        let [steepness, penalty] = [0, 1].map(|at| (usual[at] * factors[at] * 1e6).round() / 1e6);
        let steep = size.clone().vary(is_open[0], "steepness", &[steepness], Lvq::steepness).remove(0);
        let cost = steep.vary(is_open[1], "penalty", &[penalty], Lvq::penalty).remove(0);
        if costs.iter().all(|earlier| earlier.choices != cost.choices) {
            costs.push(cost);
        }
    }
    costs
}

/// The settings with nothing left open, and what was chosen.
pub(super) fn choose(given: &Lvq, data: &Dataset, monitor: &mut Monitor) -> Result<(Lvq, String)> {
    let base = Candidate { settings: Lvq { tune: None, ..given.clone() }, choices: Vec::new() };
    let simplest = sizes(base.clone(), data).remove(0);
    Plan::new(&simplest.settings)?;
    if costs(simplest.clone(), [1.0; 2])[0].choices.is_empty() {
        return Err(Error::setting("`tune` has no effect: nothing is left open")
            .with_help("it chooses `model`, `prototypes`, `steepness` and `penalty`; leave one of them out"));
    }
    let data = &data.reborrow();
    let race = Race::new(given, data, monitor.stop)?;
    let best = |mut candidates: Vec<Candidate>| -> Result<Candidate> {
        let winner = race.run(&candidates.iter().map(|candidate| &candidate.settings).collect::<Vec<_>>())?;
        Ok(candidates.swap_remove(winner))
    };

    let is_transform_open = given.start.is_none() && given.transform.is_none() && given.scale.is_none();
    let drawn_in = simplest.settings.clone().transform(Transform::Asinh);
    let draws_in = is_transform_open && has_long_tails(data) && race.run(&[&simplest.settings, &drawn_in])? == 1;
    let size = best(sizes(base.vary(draws_in, "transform", &[Transform::Asinh], Lvq::transform).remove(0), data))?;

    let start =
        Lvq { epochs: Some(0), select: None, ..size.settings.clone() }.fit_with(data, &mut Monitor::default())?;
    let steepness = start.activation().map_or(defaults::STEEPNESS, |(_, steepness)| steepness);
    let chosen = best(costs(size, [steepness, defaults::penalty(&start.network)]))?;
    let choices = chosen.choices.join(", ");
    monitor.notice(&format!("inner cross-validation chose {choices}"));
    Ok((chosen.settings, choices))
}
