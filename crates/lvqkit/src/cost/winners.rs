//! Finds the prototypes that have a say in each row's cost. All gradient methods share this, and none differentiates it.

use lvqkit_kernel::TileWinners;

use super::function::Home;
use crate::loss::{Contenders, LossBlock, Pooling, Winners};
use crate::network::{Search, SearchScratch, Tile};
use crate::prepare::LabelledBlock;
use crate::support::error::Result;
use crate::support::float::{Float, first_largest};

/// The winners of the last block, with the memory that finding them takes.
#[derive(Debug, Default)]
pub(super) struct WinnerFinder<T> {
    pub winners: Winners<T>,
    scratch: SearchScratch<T>,
    class_scores: Vec<f64>,
}

impl<T: Float> WinnerFinder<T> {
    /// Returns the weight of the rows that get their own class.
    pub fn find(
        &mut self,
        search: &Search<T>,
        block: LabelledBlock<T>,
        projected: &[T],
        homes: Option<&[Home]>,
    ) -> Result<f64> {
        let (network, rows) = (&search.network, block.labels.len());
        let Self { winners, scratch, class_scores } = self;
        winners.indices.resize_with(winners.indices.len().max(network.slots()), Vec::new);
        winners.distances.resize_with(network.slots(), Vec::new);
        winners.indices.iter_mut().for_each(|slot| slot.resize(rows, 0));
        winners.distances.iter_mut().for_each(|slot| slot.resize(rows, T::ZERO));
        winners.nearest.clear();
        winners.nearest_right.clear();

        let contenders = network.loss.contenders();
        // Without a learned τ the nearest prototype is counted, unless the loss weighs the rows itself.
        let summing_temperature = match network.loss.pooling() {
            Pooling::Nearest => None,
            Pooling::Sum => network.layout.temperature().map(|at| search.parameters().values[at]),
        };
        let (mut found, mut right_weight) = (TileWinners::default(), 0.0);
        search.for_each_tile(block.rows, projected, scratch, |tile| {
            let part = tile.first..tile.first + tile.count;
            let (labels, weights) = (&block.labels[part.clone()], &block.weights[part.clone()]);
            search.winners(tile, Some(labels), &mut found)?;
            let [right, rival] = found.distances.each_ref().map(|column| &column.0[..tile.count]);
            match contenders {
                Contenders::RightAndRival => {
                    for (slot, distances) in [right, rival].into_iter().enumerate() {
                        found.write_indices(slot, &mut winners.indices[slot][part.clone()]);
                        winners.distances[slot][part.clone()].copy_from_slice(distances);
                    }
                }
                Contenders::All => {
                    for (k, column) in tile.distances.iter().enumerate() {
                        winners.indices[k][part.clone()].fill(k as u32);
                        winners.distances[k][part.clone()].copy_from_slice(&column.0[..tile.count]);
                    }
                    winners.nearest.extend(right.iter().zip(rival).map(|(&right, &rival)| right.min(rival)));
                    winners.nearest_right.extend(right);
                }
            }
            let Some(temperature) = summing_temperature else {
                right_weight += found.weight_of_right(weights);
                return Ok(());
            };
            for lane in 0..tile.count {
                let row = RowOfTile { tile, lane, nearest: right[lane].min(rival[lane]) };
                if row.likeliest_class(search, temperature, class_scores) == labels[lane] as usize {
                    right_weight += weights[lane].wide();
                }
            }
            Ok(())
        })?;
        homes
            .into_iter()
            .for_each(|homes| stretch_homes(homes, block.labels, &network.sizes().prototype_classes, winners));
        let (parameters, response, buffer) = (search.parameters(), network.response(), &mut Vec::new());
        let for_loss = LossBlock { parameters, response, labels: block.labels, weights: block.weights, buffer };
        Ok(network.loss.weigh(&for_loss, winners).unwrap_or(right_weight))
    }
}

/// Multiplies each row's entry for its home by the stretch. There is one list of entries for each prototype.
pub(super) fn multiply_by_stretches<T: Float>(homes: &[Home], entries: &mut [Vec<T>]) {
    for (row, home) in homes.iter().enumerate() {
        entries[home.prototype as usize][row] *= T::of(home.stretch.into());
    }
}

/// Stretches each row's distance to its home, after which another prototype may be the nearest. Every prototype
/// must have a slot.
fn stretch_homes<T: Float>(homes: &[Home], labels: &[u32], classes: &[usize], winners: &mut Winners<T>) {
    let Winners { distances, nearest, nearest_right, .. } = winners;
    multiply_by_stretches(homes, distances);
    nearest.fill(T::of(f64::INFINITY));
    nearest_right.fill(T::of(f64::INFINITY));
    T::vectorize(
        #[inline(always)]
        || {
            for (distances, &class) in distances.iter().zip(classes) {
                let so_far = nearest.iter_mut().zip(nearest_right.iter_mut());
                for ((nearest, nearest_right), (&distance, &label)) in so_far.zip(distances.iter().zip(labels)) {
                    *nearest = if distance < *nearest { distance } else { *nearest };
                    let is_nearer = (label == class as u32) & (distance < *nearest_right);
                    *nearest_right = if is_nearer { distance } else { *nearest_right };
                }
            }
        },
    );
}

struct RowOfTile<'a, T> {
    tile: Tile<'a, T>,
    lane: usize,
    /// The distance to its nearest prototype.
    nearest: T,
}

impl<T: Float> RowOfTile<'_, T> {
    /// The class whose prototypes have the largest sum of e^(−d/τ).
    fn likeliest_class(&self, search: &Search<T>, temperature: T, class_scores: &mut Vec<f64>) -> usize {
        let (sizes, response) = (search.network.sizes(), search.network.response());
        class_scores.clear();
        class_scores.resize(sizes.classes, 0.0);
        let nearest = response.value(self.nearest);
        for (column, &class) in self.tile.distances.iter().zip(&sizes.prototype_classes) {
            class_scores[class] += ((nearest - response.value(column.0[self.lane])) / temperature).exp().wide();
        }
        first_largest(class_scores)
    }
}
