//! Where the cells of prepared rows lie: in memory, on disk, or nowhere until they are needed.

use std::sync::Arc;

use lvqkit_kernel::Isa;

use super::fences::Fences;
use super::preparation::Preparation;
use super::units::Units;
use crate::data::Rows;
use crate::support::cache::{RowCache, RowStore};
use crate::support::float::Float;

#[derive(Clone)]
pub(super) enum Storage<'rows, T> {
    Held(Vec<T>),
    Cached(Arc<RowCache<T>>),
    /// It writes the prepared cells of some of the caller's rows. Only those are kept, so there is no second copy.
    Rescaled(Arc<Rescale<'rows, T>>),
    /// The caller's rows themselves, all of them and in their own order.
    Table(&'rows [T]),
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

/// The scaling, the centring and the filling of gaps in one step, which is all that an epoch can afford.
struct Rescaling<T> {
    units: Units,
    /// It is NaN if gaps stay.
    fill: Vec<T>,
    fences: Option<[Vec<T>; 2]>,
}

impl<T: Float> Rescaling<T> {
    #[inline(always)]
    fn apply<S: Float>(&self, cells: &[S], out: &mut [T]) {
        let terms = self.units.origin.iter().zip(&self.units.factor).zip(&self.fill);
        for ((out, cell), ((origin, factor), &fill)) in out.iter_mut().zip(cells).zip(terms) {
            let value = T::of((cell.wide() - origin) * factor);
            *out = if value.is_gap() { fill } else { value };
        }
        if let Some([low, high]) = &self.fences {
            for ((cell, &low), &high) in out.iter_mut().zip(low).zip(high) {
                let raised = if *cell < low { low } else { *cell };
                *cell = if raised > high { high } else { raised };
            }
        }
    }
}

impl<'rows, T: Float> Storage<'rows, T> {
    /// For rows that the preparation [can read quickly](Preparation::reads_quickly), and that have no bad cell. The cells
    /// differ from those of a prepared copy by rounding, since a multiplication takes the place of the division.
    pub fn rescaling(rows: Rows<'rows>, preparation: &Preparation, fences: Option<&Fences>, centre: &[f64]) -> Self {
        let centred = |values: &[f64]| -> Vec<T> {
            values.iter().zip(centre).map(|(value, centre)| T::of(value - centre)).collect()
        };
        let rescaling = Rescaling {
            units: Units::of(preparation, centre),
            fill: preparation.fill.as_deref().map_or(vec![T::of(f64::NAN); centre.len()], centred),
            fences: fences.map(|fences| fences.limits().map(centred)),
        };
        Self::reading(rows, rescaling)
    }

    /// The cells of complete rows as they are, but for their precision.
    pub fn unscaled(rows: Rows<'rows>) -> Self {
        let same_precision = match size_of::<T>() {
            4 => rows.as_f32().map(bytemuck::cast_slice),
            _ => rows.as_f64().map(bytemuck::cast_slice),
        };
        let n = rows.width();
        let unchanged = Rescaling { units: Units::unchanged(n), fill: vec![T::of(f64::NAN); n], fences: None };
        same_precision.map_or_else(|| Self::reading(rows, unchanged), Self::Table)
    }

    fn reading(rows: Rows<'rows>, rescaling: Rescaling<T>) -> Self {
        let n = rows.width();
        Self::Rescaled(Arc::new(move |chosen: &[u32], out: &mut [T]| {
            let places = chosen.iter().map(|&row| row as usize).zip(out.chunks_exact_mut(n));
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    if let Some(cells) = rows.as_f32() {
                        for (row, out) in places {
                            rescaling.apply(&cells[row * n..][..n], out);
                        }
                    } else if let Some(cells) = rows.as_f64() {
                        for (row, out) in places {
                            rescaling.apply(&cells[row * n..][..n], out);
                        }
                    } else if let Some(mut reader) = rows.as_cached().map(RowCache::reader) {
                        for (row, out) in places {
                            rescaling.apply(reader.row(row), out);
                        }
                    }
                },
            );
        }))
    }
}
