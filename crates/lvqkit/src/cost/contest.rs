//! Which prototypes have a say in each row's cost. All gradient methods share this, and none differentiates it.

use lvqkit_kernel::TileWinners;

use super::samples::LabelledBlock;
use crate::Result;
use crate::float::{Float, first_largest};
use crate::search::{Geometry, SearchScratch};

/// For a block of rows. Under the margin cost, slot 0 holds the nearest right prototype and slot 1
/// its rival; under the likelihood cost, slot k holds prototype k.
#[derive(Debug)]
pub(super) struct Contest<T> {
    pub indices: Vec<Vec<u32>>,
    pub distances: Vec<Vec<T>>,
    /// The distances of the nearest prototype and of the nearest right one, under the likelihood cost.
    pub nearest: [Vec<T>; 2],
    search: SearchScratch<T>,
    class_sums: Vec<f64>,
}

impl<T> Default for Contest<T> {
    fn default() -> Self {
        Self {
            indices: Vec::new(),
            distances: Vec::new(),
            nearest: Default::default(),
            search: SearchScratch::default(),
            class_sums: Vec::new(),
        }
    }
}

impl<T: Float> Contest<T> {
    /// Holds the contest, and returns the weight of the rows that get their own class.
    pub fn hold(&mut self, geometry: &Geometry<T>, block: LabelledBlock<T>, projected: &[T]) -> Result<f64> {
        let (network, rows) = (&geometry.network, block.labels.len());
        let Self { indices, distances, nearest, search, class_sums } = self;
        indices.resize_with(indices.len().max(network.slots()), Vec::new);
        distances.resize_with(network.slots(), Vec::new);
        indices.iter_mut().for_each(|slot| slot.resize(rows, 0));
        distances.iter_mut().for_each(|slot| slot.resize(rows, T::ZERO));
        nearest.iter_mut().for_each(Vec::clear);

        let (mut found, mut correct) = (TileWinners::default(), 0.0);
        geometry.for_each_tile(block.rows, projected, search, |tile| {
            let part = tile.first..tile.first + tile.count;
            let (labels, weights) = (&block.labels[part.clone()], &block.weights[part.clone()]);
            geometry.winners(tile, Some(labels), &mut found)?;
            let Some(temperature) = network.temperature() else {
                for side in 0..2 {
                    found.write_indices(side, &mut indices[side][part.clone()]);
                    distances[side][part.clone()].copy_from_slice(&found.distances[side].0[..tile.count]);
                }
                correct += found.weight_of_right(weights);
                return Ok(());
            };
            for (k, column) in tile.distances.iter().enumerate() {
                indices[k][part.clone()].fill(k as u32);
                distances[k][part.clone()].copy_from_slice(&column.0[..tile.count]);
            }
            for (lane, (&label, &weight)) in labels.iter().zip(weights).enumerate() {
                let (right, rival) = (found.distances[0].0[lane], found.distances[1].0[lane]);
                nearest[0].push(right.min(rival));
                nearest[1].push(right);
                class_sums.clear();
                class_sums.resize(network.classes, 0.0);
                let best = network.response.value(right.min(rival));
                for (column, &class) in tile.distances.iter().zip(&network.prototype_classes) {
                    class_sums[class] += ((best - network.response.value(column.0[lane]))
                        / geometry.parameters[temperature])
                        .exp()
                        .wide();
                }
                correct += if first_largest(class_sums) == label as usize { weight.wide() } else { 0.0 };
            }
            Ok(())
        })?;
        Ok(correct)
    }
}
