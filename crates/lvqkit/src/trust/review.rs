//! What a user should know about new rows before trusting their classes: gaps, far cells and rows without a class.

use lvqkit_kernel::Isa;

use crate::data::Rows;
use crate::model::Model;
use crate::monitor::{Cell, Notice};
use crate::prepare::{Gaps, Ranges, Scale, ScaledValues};
use crate::support::error::Result;

/// The limits for a model that does not know the ranges of its training rows, from what its scaling says of them.
fn guessed_limits(model: &Model) -> Ranges {
    let training = model.training();
    let scale = training.and_then(|training| training.settings.get("scale")?.parse::<Scale>().ok());
    let limit = if let Some(training) = training.filter(|_| scale.map(Scale::values) == Some(ScaledValues::Bounded)) {
        // No z-score among n rows exceeds √n.
        (2.0 * (training.rows as f64).sqrt()).max(30.0)
    } else {
        let largest = model.view().prototypes().iter().fold(1.0, |largest: f64, entry| largest.max(entry.abs()));
        largest * if model.preparation.scaling.is_some() { 1e4 } else { 1e6 }
    };
    Ranges { low: vec![-limit; model.features.len()], high: vec![limit; model.features.len()] }
}

/// Collects the notices about rows that may come in several parts.
#[derive(Debug)]
pub struct Review<'m> {
    model: &'m Model,
    /// A cell beyond these is far outside the training rows.
    limits: Ranges,
    has_gaps: Vec<bool>,
    empty_rows: usize,
    flat_rows: usize,
    far_rows: usize,
    /// The farthest cell of each of the first few far rows.
    far_cells: Vec<Cell>,
}

impl<'m> Review<'m> {
    /// A review that has seen no row yet.
    pub fn new(model: &'m Model) -> Self {
        Self {
            model,
            limits: model.ranges.as_ref().map_or_else(|| guessed_limits(model), Ranges::far_limits),
            has_gaps: vec![false; model.features.len()],
            empty_rows: 0,
            flat_rows: 0,
            far_rows: 0,
            far_cells: Vec::new(),
        }
    }

    /// A review that takes a millisecond or so at most. Predicting is as quick as reading the rows, so a look
    /// at all the rows of a large array would double its time. Of such an array, it sees evenly spaced rows.
    pub fn of_sample(model: &'m Model, rows: Rows) -> Self {
        const MOST_CELLS: usize = 1 << 19;
        let (mut review, step) = (Self::new(model), (rows.count() * rows.width()).div_ceil(MOST_CELLS).max(1));
        review.add(rows, &mut (0..rows.count()).step_by(step), &|row| row);
        review
    }

    /// Looks at the chosen rows. `position` gives a row's place among all the user's rows. What prediction
    /// refuses with an error of its own is passed over.
    pub fn add(&mut self, rows: Rows, chosen: &mut dyn Iterator<Item = usize>, position: &dyn Fn(usize) -> usize) {
        let Model { features, preparation, .. } = self.model;
        if rows.width() != features.len() {
            return;
        }
        let (mut cells, mut prepared) = (vec![0.0; rows.width()], vec![0.0; rows.width()]);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for row in chosen {
                    rows.read(row, &mut cells);
                    prepared.copy_from_slice(&cells);
                    match preparation.apply(&mut prepared, features) {
                        Ok(Gaps::All) if cells.iter().all(|cell| cell.is_nan()) => self.empty_rows += 1,
                        Ok(Gaps::All) => self.flat_rows += 1,
                        Ok(Gaps::None | Gaps::Some) => self.add_row(&cells, &prepared, || position(row)),
                        Err(_) => {}
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn add_row(&mut self, cells: &[f64], prepared: &[f64], position: impl Fn() -> usize) {
        self.has_gaps.iter_mut().zip(cells).for_each(|(has_gaps, cell)| *has_gaps |= cell.is_nan());
        let limited = || prepared.iter().zip(&self.limits.low).zip(&self.limits.high);
        if !limited().fold(false, |is_far, ((value, low), high)| is_far | (value < low) | (value > high)) {
            return;
        }
        self.far_rows += 1;
        if self.far_cells.len() < Cell::MOST_NAMED {
            let excesses = limited().map(|((value, low), high)| (low - value).max(value - high) / (high - low));
            let present = excesses.enumerate().filter(|(j, _)| !cells[*j].is_nan());
            let farthest = present.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(j, _)| j);
            let cell = |j: usize| Cell { row: position(), feature: self.model.features[j].clone(), value: cells[j] };
            self.far_cells.extend(farthest.map(cell));
        }
    }

    /// How many of the rows so far have every feature missing.
    pub fn empty_rows(&self) -> usize {
        self.empty_rows
    }

    /// What there is to say about the rows so far.
    pub fn notices(&self) -> Vec<Notice> {
        let (model, mut notices) = (self.model, Vec::new());
        let with_gaps = model.features.iter().zip(&self.has_gaps).filter(|(_, has_gaps)| **has_gaps);
        let features: Vec<String> = with_gaps.map(|(name, _)| name.clone()).collect();
        if !features.is_empty() && model.preparation.fill.is_some() {
            notices.push(Notice::GapsFilled { features });
        } else if !features.is_empty() && model.network.metric.couples_features() {
            notices.push(Notice::GapsUnderMatrix { features });
        }
        if self.far_rows > 0 {
            notices.push(Notice::FarRows { cells: self.far_cells.clone(), count: self.far_rows });
        }
        if self.flat_rows > 0 {
            notices.push(Notice::FlatRowsUnclassified { count: self.flat_rows });
        }
        notices
    }
}

impl Model {
    /// What a user should know before trusting the classes of these rows: which features have gaps that
    /// are filled, which rows lie far outside the training rows, and how many are too flat for `snv`.
    pub fn notices<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<String>> {
        let (rows, mut review) = (rows.into(), Review::new(self));
        self.check_width(rows)?;
        review.add(rows, &mut (0..rows.count()), &|row| row);
        Ok(review.notices().iter().map(Notice::to_string).collect())
    }
}
