//! Weighted k-means, from a k-means++ start.

use lvqkit_kernel::{Column, Isa, TILE, Term, Winners, class_runs, pair_sums, transpose, winners};

use crate::float::add_scaled;
use crate::random::Random;

/// The prototypes move on anyway, so the centres need not settle fully.
const ROUNDS: usize = 12;

pub(super) fn kmeans(rows: &[f64], weights: &[f64], count: usize, random: &mut Random) -> Vec<f64> {
    let (width, isa) = (rows.len() / weights.len(), Isa::best());
    let mut tiles = vec![Column::default(); weights.len().div_ceil(TILE) * width];
    tiles.chunks_mut(width).zip(rows.chunks(TILE * width)).for_each(|(tile, rows)| transpose(rows, tile));
    let mut distances = vec![Column::default(); count];

    let (mut centres, mut nearest, mut chances) = (Vec::new(), vec![f64::INFINITY; weights.len()], weights.to_vec());
    for _ in 0..count {
        let centre = &rows[random.weighted(&chances) * width..][..width];
        centres.extend(centre);
        for (tile, nearest) in tiles.chunks(width).zip(nearest.chunks_mut(TILE)) {
            pair_sums(isa, Term::Square, (tile, nearest.len()), centre, None, &mut distances[..1]);
            nearest.iter_mut().zip(distances[0].0).for_each(|(nearest, distance)| *nearest = nearest.min(distance));
        }
        chances
            .iter_mut()
            .zip(weights.iter().zip(&nearest))
            .for_each(|(chance, (weight, nearest))| *chance = weight * nearest);
    }

    let (one_class, mut found, mut owners) = (class_runs(&vec![0; count]), Winners::default(), vec![0; weights.len()]);
    for round in 0..ROUNDS {
        let before = owners.clone();
        for (tile, owners) in tiles.chunks(width).zip(owners.chunks_mut(TILE)) {
            pair_sums(isa, Term::Square, (tile, owners.len()), &centres, None, &mut distances);
            winners(isa, (&distances, owners.len()), &one_class, &Column::default(), &mut found);
            found.write_indices(0, owners);
        }
        if round > 0 && owners == before {
            break;
        }
        let (mut sums, mut totals) = (vec![0.0; centres.len()], vec![0.0; count]);
        for ((row, &weight), &owner) in rows.chunks(width).zip(weights).zip(&owners) {
            add_scaled(&mut sums[owner as usize * width..][..width], weight, row);
            totals[owner as usize] += weight;
        }
        for ((centre, sum), &total) in
            centres.chunks_mut(width).zip(sums.chunks(width)).zip(&totals).filter(|&(_, &total)| total > 0.0)
        {
            centre.iter_mut().zip(sum).for_each(|(entry, sum)| *entry = sum / total);
        }
    }
    centres
}
