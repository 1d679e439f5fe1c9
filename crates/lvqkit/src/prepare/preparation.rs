//! The fitted steps in their order: the transform, the scaling, and the filling of gaps.

use lvqkit_kernel::Isa;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::operation::Operation;
use super::scale::Scale;
use super::scaling::Scaling;
use super::statistics::Statistics;
use super::step::LARGEST_CELL;
use super::transform::{AnyStep, Transform};
use crate::data::{Rows, is_flat};
use crate::support::error::{Error, Result};
use crate::support::float::Float;
use crate::support::keys::{KeyReader, KeyWriter, ensure_length};

/// The way from the table's units to the model's. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Preparation {
    pub transform: Option<AnyStep>,
    pub scaling: Option<Scaling>,
    /// What a missing cell becomes after the scaling. Without it, the metric measures around the gap.
    pub fill: Option<Vec<f64>>,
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
    /// Learns the transform from the rows as the table has them.
    pub fn fit_transform(transform: Transform, rows: &mut dyn Statistics) -> Result<Self> {
        Ok(Self { transform: transform.fit(rows)?, ..Self::default() })
    }

    /// Adds a scaling, which it learns from the transformed rows.
    pub fn fit_scaling(self, scale: Scale, rows: &mut dyn Statistics) -> Result<Self> {
        Ok(Self { scaling: scale.fit(rows)?, ..self })
    }

    pub fn transform_choice(&self) -> Transform {
        self.transform.as_ref().map_or(Transform::None, AnyStep::choice)
    }

    pub fn mixes_features(&self) -> bool {
        self.transform.as_ref().is_some_and(|step| step.mixes_features())
    }

    /// Prepares rows and subtracts `centre` from them, all in one quick pass. It returns false if there
    /// is a transform, a gap or a bad cell, or if the rows are not contiguous; [`read`](Self::read) handles those.
    pub fn read_quickly<T: Float>(
        &self,
        rows: Rows,
        chosen: impl Iterator<Item = usize>,
        centre: &[f64],
        out: &mut [T],
    ) -> bool {
        match (&self.transform, rows.as_f32(), rows.as_f64()) {
            (None, Some(cells), _) => self.scale_contiguous(cells, chosen, centre, out),
            (None, _, Some(cells)) => self.scale_contiguous(cells, chosen, centre, out),
            (Some(_), _, _) | (None, None, None) => false,
        }
    }

    fn scale_contiguous<S: Float, T: Float>(
        &self,
        cells: &[S],
        chosen: impl Iterator<Item = usize>,
        centre: &[f64],
        out: &mut [T],
    ) -> bool {
        let n = centre.len();
        Isa::best().vectorize(
            #[inline(always)]
            || {
                // A gap fails the comparison with the limit too.
                let mut all_ordinary = true;
                for (row, out) in chosen.zip(out.chunks_exact_mut(n)) {
                    let cells = out.iter_mut().zip(&cells[row * n..][..n]).zip(centre);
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
                }
                all_ordinary
            },
        )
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
        if let Some(step) = &self.transform {
            if step.choice().takes_spectra() && is_flat(row.iter().copied()) {
                row.fill(f64::NAN);
                return Ok(Gaps::All);
            }
            step.apply(row, features)?;
        }
        if let Some(scaling) = &self.scaling {
            scaling.apply(row);
        }
        if let (Gaps::Some, Some(fill)) = (gaps, &self.fill) {
            row.iter_mut().zip(fill).filter(|(value, _)| value.is_gap()).for_each(|(value, &fill)| *value = fill);
            gaps = Gaps::None;
        }
        Ok(gaps)
    }

    /// Goes back to the table's units. A standardised row gets the level and spread of `original`, if there is one.
    pub fn undo(&self, row: &mut [f64], original: Option<&[f64]>) {
        self.scaling.iter().for_each(|scaling| scaling.undo(row));
        self.transform.iter().for_each(|step| step.undo(row, original));
    }

    /// What [`apply`](Self::apply) does, for an exporter.
    pub fn operations(&self) -> Vec<Operation> {
        let mut operations = self.transform.as_ref().map_or(Vec::new(), |step| step.operations());
        operations.extend(self.scaling.clone().map(Operation::Scale));
        operations.extend(self.fill.clone().map(Operation::FillGaps));
        operations
    }

    /// Only a model that has a layer had a fill in version 1.
    pub fn write_keys(&self, keys: &mut KeyWriter, has_layer: bool) {
        if let Some(step) = &self.transform {
            keys.put("transform", json!(step.choice()));
            step.write(keys);
        }
        keys.put("scaling", json!(self.scaling));
        keys.put_since(if has_layer { 1 } else { 2 }, "fill", json!(self.fill));
    }

    /// A model that `needs_fill` gets zeros if its file has none.
    pub fn read_keys(keys: &mut KeyReader, features: usize, needs_fill: bool) -> Result<Self> {
        let transform = keys.optional("transform")?.unwrap_or(Transform::None).read(keys, features)?;
        let scaling: Option<Scaling> = keys.optional("scaling")?;
        scaling.iter().try_for_each(|scaling| scaling.check("scaling", features))?;
        let fill: Option<Vec<f64>> = keys.optional("fill")?.or(needs_fill.then(|| vec![0.0; features]));
        fill.iter().try_for_each(|fill| ensure_length("fill", fill.len(), features, "features"))?;
        Ok(Self { transform, scaling, fill })
    }
}
