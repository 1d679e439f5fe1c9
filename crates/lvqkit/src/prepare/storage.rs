//! Where the cells of prepared rows lie: in memory, on disk, or nowhere until they are needed.

use std::sync::Arc;

use lvqkit_kernel::Isa;

use super::fences::Fences;
use super::preparation::Preparation;
use crate::data::Rows;
use crate::support::cache::{RowCache, RowStore};
use crate::support::float::Float;

#[derive(Clone)]
pub(super) enum Storage<'rows, T> {
    Held(Vec<T>),
    Cached(Arc<RowCache<T>>),
    /// It writes the prepared cells of some of the caller's rows. Only those are kept, so there is no second copy.
    Rescaled(Arc<Rescale<'rows, T>>),
}

type Rescale<'rows, T> = dyn Fn(&[u32], &mut [T]) + Send + Sync + 'rows;

impl<T> From<RowStore<T>> for Storage<'_, T> {
    fn from(store: RowStore<T>) -> Self {
        match store {
            RowStore::Held(values) => Self::Held(values),
            RowStore::Cached(cache) => Self::Cached(Arc::new(cache)),
        }
    }
}

impl<'rows, T: Float> Storage<'rows, T> {
    /// For rows that the preparation [can read quickly](Preparation::reads_quickly), and that have no bad cell. The cells
    /// come out as a prepared copy would hold them, to the last bit.
    pub fn rescaling(rows: Rows<'rows>, preparation: &Preparation, fences: Option<&Fences>, centre: &[f64]) -> Self {
        let centred = |values: &[f64]| -> Vec<T> {
            values.iter().zip(centre).map(|(value, centre)| T::of(value - centre)).collect()
        };
        let fill = preparation.fill.as_deref().map(centred);
        let limits = fences.map(|fences| fences.limits().map(centred));
        let (preparation, centre) = (preparation.clone(), centre.to_vec());
        Self::Rescaled(Arc::new(move |chosen: &[u32], out: &mut [T]| {
            let has_gaps = !preparation.read_quickly(rows, chosen.iter().map(|&row| row as usize), &centre, out);
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    if let Some(fill) = fill.as_ref().filter(|_| has_gaps) {
                        for row in out.chunks_exact_mut(centre.len()) {
                            for (cell, &fill) in row.iter_mut().zip(fill) {
                                *cell = if cell.is_gap() { fill } else { *cell };
                            }
                        }
                    }
                    if let Some([low, high]) = &limits {
                        for row in out.chunks_exact_mut(centre.len()) {
                            for ((cell, &low), &high) in row.iter_mut().zip(low).zip(high) {
                                let raised = if *cell < low { low } else { *cell };
                                *cell = if raised > high { high } else { raised };
                            }
                        }
                    }
                },
            );
        }))
    }
}
