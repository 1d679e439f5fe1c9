//! The fitted steps in their order: the transform, the scaling, the filling of gaps, and the adjustment for centres.

use lvqkit_kernel::Isa;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::adjustment::Adjustment;
use super::fitted_chain::FittedChain;
use super::scale::Scale;
use super::scaling::Scaling;
use super::statistics::Statistics;
use super::step::LARGEST_CELL;
use crate::data::Rows;
use crate::program::Value;
use crate::support::cache::RowCache;
use crate::support::error::{Error, Result};
use crate::support::float::Float;
use crate::support::keys::{KeyReader, KeyWriter, ensure, ensure_length};

/// The way from the table's units to the model's. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Preparation {
    pub transform: FittedChain,
    pub scaling: Option<Scaling>,
    /// What a missing cell becomes after the scaling. Without it, the metric measures around the gap.
    pub fill: Option<Vec<f64>>,
    /// There is none without a fill.
    pub adjustment: Option<Adjustment>,
}

/// How many of a row's cells are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gaps {
    None,
    Some,
    /// Every cell is, or the transform can make nothing of those that are there.
    All,
}

impl Preparation {
    /// Adds a scaling, which it learns from the transformed rows.
    pub fn fit_scaling(self, scale: Scale, rows: &mut dyn Statistics) -> Result<Self> {
        Ok(Self { scaling: scale.fit(rows)?, ..self })
    }

    pub fn mixes_features(&self) -> bool {
        self.transform.plan.mixes_features()
    }

    /// Whether it does nothing to a complete row but perhaps scale it.
    pub fn only_scales(&self) -> bool {
        self.transform.is_empty() && self.adjustment.is_none()
    }

    /// Whether it only scales these rows, and each of them lies in one piece.
    pub fn reads_quickly(&self, rows: Rows) -> bool {
        self.only_scales() && (rows.as_f32().is_some() || rows.as_f64().is_some() || rows.as_cached().is_some())
    }

    /// Scales rows and subtracts `centre` from them, all in one quick pass. It returns false unless it
    /// [`reads_quickly`](Self::reads_quickly), and also if there is a gap or a bad cell; [`read`](Self::read) handles those.
    pub fn read_quickly<T: Float>(
        &self,
        rows: Rows,
        chosen: impl Iterator<Item = usize>,
        centre: &[f64],
        out: &mut [T],
    ) -> bool {
        let n = centre.len();
        let places = chosen.zip(out.chunks_exact_mut(n));
        self.reads_quickly(rows)
            && Isa::best().vectorize(
                #[inline(always)]
                || {
                    let mut all_ordinary = true;
                    if let Some(cells) = rows.as_f32() {
                        for (row, out) in places {
                            all_ordinary &= self.scale_row(&cells[row * n..][..n], centre, out);
                        }
                    } else if let Some(cells) = rows.as_f64() {
                        for (row, out) in places {
                            all_ordinary &= self.scale_row(&cells[row * n..][..n], centre, out);
                        }
                    } else if let Some(mut reader) = rows.as_cached().map(RowCache::reader) {
                        for (row, out) in places {
                            all_ordinary &= self.scale_row(reader.row(row), centre, out);
                        }
                    }
                    all_ordinary
                },
            )
    }

    /// Returns whether all the cells are within the limit. A gap fails that comparison too.
    #[inline(always)]
    fn scale_row<S: Float, T: Float>(&self, cells: &[S], centre: &[f64], out: &mut [T]) -> bool {
        let (cells, mut all_ordinary) = (out.iter_mut().zip(cells).zip(centre), true);
        if let Some(Scaling { offset, scale }) = &self.scaling {
            for ((((out, cell), centre), offset), scale) in cells.zip(offset).zip(scale) {
                all_ordinary &= cell.wide().abs() <= LARGEST_CELL;
                *out = T::of((cell.wide() - offset) / scale - centre);
            }
        } else {
            for ((out, cell), centre) in cells {
                all_ordinary &= cell.wide().abs() <= LARGEST_CELL;
                *out = T::of(cell.wide() - centre);
            }
        }
        all_ordinary
    }

    /// Reads one row in the model's units. The names of the features serve an error.
    #[inline]
    pub fn read(&self, rows: Rows, row: usize, out: &mut [f64], features: &[String]) -> Result<Gaps> {
        let gaps = Isa::best().vectorize(
            #[inline(always)]
            || {
                rows.read(row, out);
                self.apply(out, features)
            },
        );
        gaps.map_err(|error| error.at_row(row))
    }

    /// Brings one row into the model's units, and says which gaps it still has.
    #[inline(always)]
    pub fn apply(&self, row: &mut [f64], features: &[String]) -> Result<Gaps> {
        let mut gaps = Gaps::None;
        if !row.iter().fold(true, |ordinary, value| ordinary & (value.abs() <= LARGEST_CELL)) {
            if let Some(j) = row.iter().position(|value| value.abs() > LARGEST_CELL) {
                let message = format!("{:?} is {:e}, past the limit of 1e150", features[j], row[j]);
                return Err(Error::data(message).with_help("correct the cell, or mark it as missing"));
            }
            gaps = if row.iter().all(|value| value.is_nan()) { Gaps::All } else { Gaps::Some };
        }
        if !self.transform.is_empty() {
            if self.transform.plan.finds_blank(row.len(), |j| row[j]) {
                row.fill(f64::NAN);
                return Ok(Gaps::All);
            }
            self.transform.apply(row, features)?;
        }
        if let Some(scaling) = &self.scaling {
            scaling.apply(row);
        }
        if let (Gaps::Some, Some(fill)) = (gaps, &self.fill) {
            row.iter_mut().zip(fill).filter(|(value, _)| value.is_gap()).for_each(|(value, &fill)| *value = fill);
            gaps = Gaps::None;
        }
        if let Some(adjustment) = &self.adjustment {
            adjustment.apply(row);
        }
        Ok(gaps)
    }

    /// Goes back to the table's units, as far as that can be done without knowing the row that it came from.
    pub fn undo(&self, row: &mut [f64]) {
        self.scaling.iter().for_each(|scaling| scaling.undo(row));
        self.transform.undo(row, None, &[]);
    }

    /// Goes all the way back. Whatever a step has taken out of `original`, such as its level, the row gets too.
    pub fn undo_like(&self, row: &mut [f64], original: &[f64], features: &[String]) {
        if let Some(adjustment) = &self.adjustment {
            let mut unadjusted = original.to_vec();
            Self { adjustment: None, ..self.clone() }.apply(&mut unadjusted, features).ok();
            adjustment.undo(row, &unadjusted);
        }
        self.scaling.iter().for_each(|scaling| scaling.undo(row));
        self.transform.undo(row, Some(original), features);
    }

    /// Writes [`apply`](Self::apply) into the program of an exported model, which refuses a row where that gives an error.
    pub fn export<'p>(&self, row: Value<'p>) -> Value<'p> {
        row.present().sum().is_above(0.0).require();
        // The limit itself is infinite in single precision, so the comparison goes this way round.
        row.constant(LARGEST_CELL.next_up()).is_above(row.filled(0.0).abs().largest()).require();
        let transformed = self.transform.export(row);
        let scaled = self.scaling.as_ref().map_or(transformed, |scaling| scaling.export(transformed));
        let filled = self.fill.as_ref().map_or(scaled, |fill| row.if_present(scaled, fill));
        self.adjustment.as_ref().map_or(filled, |adjustment| adjustment.export(filled))
    }

    /// Only a model that has a layer had a fill in version 1.
    pub fn write_keys(&self, keys: &mut KeyWriter, has_layer: bool) {
        self.transform.write_keys(keys);
        keys.put("scaling", json!(self.scaling));
        keys.put_since(if has_layer { 1 } else { 2 }, "fill", json!(self.fill));
        keys.put_since(2, "adjustment", json!(self.adjustment));
    }

    /// A model that `needs_fill` gets zeros if its file has none.
    pub fn read_keys(keys: &mut KeyReader, names: &[String], needs_fill: bool) -> Result<Self> {
        let (transform, features) = (FittedChain::read_keys(keys, names)?, names.len());
        let scaling: Option<Scaling> = keys.optional("scaling")?;
        scaling.iter().try_for_each(|scaling| scaling.check("scaling", features))?;
        let fill: Option<Vec<f64>> = keys.optional("fill")?.or(needs_fill.then(|| vec![0.0; features]));
        fill.iter().try_for_each(|fill| ensure_length("fill", fill.len(), features, "features"))?;
        let adjustment: Option<Adjustment> = keys.optional("adjustment")?;
        adjustment.iter().try_for_each(|adjustment| adjustment.check("adjustment", features))?;
        ensure(adjustment.is_none() || fill.is_some(), "adjustment", "needs the key \"fill\" beside it")?;
        Ok(Self { transform, scaling, fill, adjustment })
    }
}
