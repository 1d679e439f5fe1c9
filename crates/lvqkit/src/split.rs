//! Splitting rows without parting a group or identical rows.

use std::collections::HashMap;

use crate::Dataset;
use crate::random::Random;

/// The rows in sets that must stay together.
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
    // Large units go first, while there is room for them; sizes within a factor of two keep their random order.
    order.sort_by_key(|unit| std::cmp::Reverse(unit.len().ilog2()));

    let class = |row: usize| data.labels[row] as usize;
    let mut totals = vec![0.0; data.classes.len()];
    units.iter().flatten().for_each(|&row| totals[class(row)] += 1.0);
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
