//! Telling the points of a spectrum from the other features of a table.

use std::collections::HashMap;

/// A name without its number. It is the same for all points of a spectrum: "" for 1002.5, and "nm" for nm_850.
fn stem(name: &str) -> String {
    name.chars().filter(|c| c.is_alphabetic()).collect()
}

/// The features whose names do not fit into the numbered series that most of the others form.
pub(crate) fn outside_spectrum(features: &[String]) -> Vec<String> {
    const FEWEST_POINTS: usize = 5;
    let mut series: HashMap<String, usize> = HashMap::new();
    features.iter().for_each(|name| *series.entry(stem(name)).or_default() += 1);
    let is_point = |name: &String| series[&stem(name)] >= FEWEST_POINTS;
    let others: Vec<String> = features.iter().filter(|name| !is_point(name)).cloned().collect();
    if 2 * others.len() < features.len() { others } else { Vec::new() }
}
