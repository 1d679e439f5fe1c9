//! Splitting rows without parting a group or identical rows.

use std::collections::HashMap;

use super::dataset::Dataset;
use crate::support::error::{Error, Result};
use crate::support::random::{Purpose, Random};

/// Joins the rows into units that must stay together, because they share a group or are identical.
pub(crate) fn units(data: &Dataset, rows: &[usize]) -> Vec<Vec<usize>> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let mut parents: Vec<usize> = (0..rows.len()).collect();
    let mut join_equal = |keys: &mut dyn Iterator<Item = u64>| {
        let mut firsts = HashMap::new();
        for (at, key) in keys.enumerate() {
            let (a, b) = (root(&mut parents, *firsts.entry(key).or_insert(at)), root(&mut parents, at));
            parents[a.max(b)] = a.min(b);
        }
    };
    join_equal(&mut data.rows.hashes(rows.iter().copied()));
    if let Some(groups) = &data.groups {
        join_equal(&mut rows.iter().map(|&row| u64::from(groups[row])));
    }
    let mut units = vec![Vec::new(); rows.len()];
    rows.iter().enumerate().for_each(|(at, &row)| units[root(&mut parents, at)].push(row));
    units.retain(|unit| !unit.is_empty());
    units
}

/// Deals the units into parts that have about these shares of every class.
pub(crate) fn deal(data: &Dataset, units: &[Vec<usize>], shares: &[f64], random: &mut Random) -> Vec<Vec<usize>> {
    let mut order: Vec<&Vec<usize>> = units.iter().collect();
    random.shuffle(&mut order);
    // Large units are dealt first, so that the small ones can even out the parts. Units whose sizes are
    // within a factor of two keep their random order.
    order.sort_by_key(|unit| std::cmp::Reverse(unit.len().ilog2()));

    let class = |row: usize| data.labels[row] as usize;
    let mut totals = vec![0.0; data.classes.len()];
    units.iter().flatten().for_each(|&row| totals[class(row)] += 1.0);
    // This counts how many rows of each class each part still lacks.
    let mut lacking: Vec<Vec<f64>> =
        shares.iter().map(|share| totals.iter().map(|total| share * total).collect()).collect();
    let mut parts = vec![Vec::new(); shares.len()];
    for unit in order {
        let need = |part: usize| unit.iter().map(|&row| lacking[part][class(row)] / totals[class(row)]).sum::<f64>();
        let neediest = (0..shares.len())
            .min_by(|&a, &b| need(b).total_cmp(&need(a)).then(parts[a].len().cmp(&parts[b].len())))
            .unwrap_or(0);
        unit.iter().for_each(|&row| lacking[neediest][class(row)] -= 1.0);
        parts[neediest].extend(unit);
    }
    parts.iter_mut().for_each(|part| part.sort_unstable());
    parts
}

/// Some rows to train on, and the rest to decide when to stop. Both lists are in rising order.
pub(crate) struct HoldOut {
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
}

/// Holds out about this share of each class.
pub(crate) fn hold_out(data: &Dataset, rows: &[u32], share: f64, seed: u64) -> Result<HoldOut> {
    let units = units(data, &rows.iter().map(|&row| row as usize).collect::<Vec<_>>());
    let mut parts = deal(data, &units, &[1.0 - share, share], &mut Random::new(seed, Purpose::Split, 0));
    let (mut held_out, mut training) = (parts.remove(1), parts.remove(0));
    let mut is_trained = vec![false; data.classes.len()];
    training.iter().for_each(|&row| is_trained[data.labels[row] as usize] = true);
    // Every class must keep a row to train on, and that row brings its whole unit with it.
    for unit in &units {
        if unit.iter().any(|&row| !is_trained[data.labels[row] as usize]) {
            unit.iter().for_each(|&row| is_trained[data.labels[row] as usize] = true);
            held_out.retain(|row| !unit.contains(row));
            training.extend(unit);
        }
    }
    training.sort_unstable();
    if held_out.is_empty() {
        let message =
            format!("`validation` {share} holds out no row: there are only {} distinct rows or groups", units.len());
        return Err(Error::setting(message).with_help("raise the share, or leave it out"));
    }
    let compact = |rows: Vec<usize>| rows.into_iter().map(|row| row as u32).collect();
    Ok(HoldOut { training: compact(training), held_out: compact(held_out) })
}
