//! Weighted k-means, from a k-means++ start.

use lvqkit_kernel::{Column, Isa, TILE, Term, TileView, TileWinners, class_runs, pair_sums, transpose, winners};

use crate::support::float::{Float, add_scaled};
use crate::support::random::Random;

/// Training moves the prototypes anyway, so the centres need not have converged.
const ROUNDS: usize = 12;

/// Rows that are laid out for the kernels.
pub(crate) struct TiledRows<T> {
    width: usize,
    tiles: Vec<Column<T>>,
}

impl<T: Float> TiledRows<T> {
    /// `read` fills in a row of this width.
    pub fn new(width: usize, count: usize, read: &dyn Fn(usize, &mut [T])) -> Self {
        let (mut tiles, mut rows) =
            (vec![Column::default(); count.div_ceil(TILE) * width], vec![T::ZERO; TILE * width]);
        for (tile, first) in tiles.chunks_mut(width).zip((0..).step_by(TILE)) {
            rows.chunks_mut(width).zip(first..count).for_each(|(row, at)| read(at, row));
            transpose(&rows, tile);
        }
        Self { width, tiles }
    }

    /// Gives each row its nearest centre.
    pub fn assign(&self, centres: &[T], owners: &mut [u32]) {
        let (isa, mut distances) = (Isa::best(), vec![Column::default(); centres.len() / self.width]);
        // The kernel that finds a row's winner finds its nearest centre, if all the centres count as one class.
        let (one_class, mut found) = (class_runs(&vec![0; distances.len()]), TileWinners::default());
        for (tile, owners) in self.tiles.chunks(self.width).zip(owners.chunks_mut(TILE)) {
            let count = owners.len();
            pair_sums(isa, Term::Square, TileView { columns: tile, count }, centres, None, &mut distances);
            winners(isa, TileView { columns: &distances, count }, &one_class, &Column::default(), &mut found);
            found.write_indices(0, owners);
        }
    }
}

/// Returns `count` centres. The cells are those of one row for each weight.
pub(crate) fn kmeans<T: Float>(cells: &[T], weights: &[f64], count: usize, random: &mut Random) -> Vec<f64> {
    let (width, isa) = (cells.len() / weights.len(), Isa::best());
    let row_at = |at: usize| &cells[at * width..][..width];
    let rows = TiledRows::new(width, weights.len(), &|at, out| out.copy_from_slice(row_at(at)));
    let mut distances = [Column::default()];

    // Each centre starts on a row, which is the likelier to be drawn the farther it is from the earlier centres.
    let (mut centres, mut nearest, mut chances) =
        (Vec::<T>::new(), vec![f64::INFINITY; weights.len()], weights.to_vec());
    for _ in 0..count {
        let row = row_at(random.weighted(&chances));
        centres.extend(row);
        for (tile, nearest) in rows.tiles.chunks(width).zip(nearest.chunks_mut(TILE)) {
            pair_sums(isa, Term::Square, TileView { columns: tile, count: nearest.len() }, row, None, &mut distances);
            nearest
                .iter_mut()
                .zip(distances[0].0)
                .for_each(|(nearest, distance)| *nearest = nearest.min(distance.wide()));
        }
        chances
            .iter_mut()
            .zip(weights.iter().zip(&nearest))
            .for_each(|(chance, (weight, nearest))| *chance = weight * nearest);
    }

    let mut owners = vec![0; weights.len()];
    for round in 0..ROUNDS {
        let before = owners.clone();
        rows.assign(&centres, &mut owners);
        if round > 0 && owners == before {
            break;
        }
        let (mut sums, mut totals) = (vec![T::ZERO; centres.len()], vec![0.0; count]);
        for (at, (&weight, &owner)) in weights.iter().zip(&owners).enumerate() {
            add_scaled(&mut sums[owner as usize * width..][..width], T::of(weight), row_at(at));
            totals[owner as usize] += weight;
        }
        for ((centre, sum), &total) in
            centres.chunks_mut(width).zip(sums.chunks(width)).zip(&totals).filter(|&(_, &total)| total > 0.0)
        {
            centre.iter_mut().zip(sum).for_each(|(entry, &sum)| *entry = sum / T::of(total));
        }
    }
    centres.into_iter().map(T::wide).collect()
}
