//! Splitting rows without parting a group or identical rows.

use super::dataset::Dataset;
use crate::support::error::{Error, Result};
use crate::support::random::{Purpose, Random};

/// Sets of rows that must stay together. Most have one row, so they share one list.
pub(crate) struct Units {
    rows: Vec<u32>,
    /// Where each unit begins in that list, and then where the last one ends.
    starts: Vec<u32>,
}

impl Units {
    /// Each of this many rows is a unit of its own.
    pub fn single_rows(count: usize) -> Self {
        Self { rows: (0..count as u32).collect(), starts: (0..=count as u32).collect() }
    }

    pub fn of_all(data: &Dataset) -> Self {
        Self::joining(data, data.labels.len(), |at| at)
    }

    /// Joins those of these rows that share a group or are identical. The units are in the order of their first rows.
    pub fn of(data: &Dataset, rows: &[u32]) -> Self {
        Self::joining(data, rows.len(), |at| rows[at] as usize)
    }

    fn joining(data: &Dataset, count: usize, row_at: impl Fn(usize) -> usize) -> Self {
        fn root(parents: &mut [u32], mut at: u32) -> u32 {
            while parents[at as usize] != at {
                parents[at as usize] = parents[parents[at as usize] as usize];
                at = parents[at as usize];
            }
            at
        }
        let mut parents: Vec<u32> = (0..count as u32).collect();
        // Sorting finds the equal keys in a third of the memory that a hash table takes.
        let mut join_equal = |keys: &mut dyn Iterator<Item = u64>| {
            let mut sorted = Vec::with_capacity(count);
            sorted.extend(keys.zip(0..).map(|(key, at): (u64, u32)| (((key >> 32) as u32, key as u32), at)));
            sorted.sort_unstable();
            for pair in sorted.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
                let (a, b) = (root(&mut parents, pair[0].1), root(&mut parents, pair[1].1));
                parents[a.max(b) as usize] = a.min(b);
            }
        };
        join_equal(&mut data.rows.hashes((0..count).map(&row_at)));
        if let Some(groups) = &data.groups {
            join_equal(&mut (0..count).map(|at| u64::from(groups[row_at(at)])));
        }
        // A parent comes before its children, so one pass leads each row straight to its root.
        (0..count).for_each(|at| parents[at] = parents[parents[at] as usize]);
        let mut rows: Vec<u32> = (0..count as u32).collect();
        rows.sort_by_key(|&at| parents[at as usize]);
        let is_first = |&place: &u32| rows.get(place as usize).is_none_or(|&at| parents[at as usize] == at);
        let starts = (0..=count as u32).filter(is_first).collect();
        rows.iter_mut().for_each(|at| *at = row_at(*at as usize) as u32);
        Self { rows, starts }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn get(&self, unit: usize) -> &[u32] {
        &self.rows[self.starts[unit] as usize..self.starts[unit + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> + Clone {
        (0..self.len()).map(|unit| self.get(unit))
    }

    /// Deals the units into parts that have about these shares of every class. Each part is in rising order.
    pub fn deal(&self, data: &Dataset, shares: &[f64], random: &mut Random) -> Vec<Vec<u32>> {
        let mut order: Vec<u32> = (0..self.len() as u32).collect();
        random.shuffle(&mut order);
        // Large units are dealt first, so that the small ones can even out the parts. Units whose sizes are
        // within a factor of two keep their random order.
        if self.len() < self.rows.len() {
            order.sort_by_key(|&unit| std::cmp::Reverse(self.get(unit as usize).len().ilog2()));
        }

        let class = |row: u32| data.labels[row as usize] as usize;
        let mut totals = vec![0.0; data.classes.len()];
        self.rows.iter().for_each(|&row| totals[class(row)] += 1.0);
        // This counts how many rows of each class each part still lacks.
        let mut lacking: Vec<Vec<f64>> =
            shares.iter().map(|share| totals.iter().map(|total| share * total).collect()).collect();
        let mut parts = vec![Vec::new(); shares.len()];
        for unit in order.into_iter().map(|unit| self.get(unit as usize)) {
            let need =
                |part: usize| unit.iter().map(|&row| lacking[part][class(row)] / totals[class(row)]).sum::<f64>();
            let neediest = (0..shares.len())
                .min_by(|&a, &b| need(b).total_cmp(&need(a)).then(parts[a].len().cmp(&parts[b].len())))
                .unwrap_or(0);
            unit.iter().for_each(|&row| lacking[neediest][class(row)] -= 1.0);
            parts[neediest].extend(unit);
        }
        parts.iter_mut().for_each(|part| part.sort_unstable());
        parts
    }
}

/// Some rows to train on, and the rest to decide when to stop. Both lists are in rising order.
pub(crate) struct HoldOut {
    pub training: Vec<u32>,
    pub held_out: Vec<u32>,
}

/// Holds out about this share of each class.
pub(crate) fn hold_out(data: &Dataset, rows: &[u32], share: f64, seed: u64) -> Result<HoldOut> {
    let units = Units::of(data, rows);
    let mut parts = units.deal(data, &[1.0 - share, share], &mut Random::new(seed, Purpose::Split, 0));
    let (mut held_out, mut training) = (parts.remove(1), parts.remove(0));
    let (mut is_trained, class) = (vec![false; data.classes.len()], |row: u32| data.labels[row as usize] as usize);
    training.iter().for_each(|&row| is_trained[class(row)] = true);
    // Every class must keep a row to train on, and that row brings its whole unit with it.
    for unit in units.iter() {
        if unit.iter().any(|&row| !is_trained[class(row)]) {
            unit.iter().for_each(|&row| is_trained[class(row)] = true);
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
    Ok(HoldOut { training, held_out })
}
