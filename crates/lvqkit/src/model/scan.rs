//! One pass over the user's rows: into the model's units, and past the prototypes, a tile at a time.

use std::ops::Range;

use lvqkit_kernel::TILE;

use crate::float::{Float, all_within};
use crate::preprocess::{Gaps, Preprocess};
use crate::search::{Block, Geometry, SearchScratch, Tile};
use crate::threads::Threads;
use crate::{Error, Model, Result, Rows};

/// A model that is ready to measure rows in one precision.
#[derive(Debug)]
pub(crate) struct Prepared<'m, T> {
    pub model: &'m Model,
    pub geometry: Geometry<T>,
    pub centre: Vec<f64>,
    /// Whether complete rows are in the model's units as they are.
    keeps_rows: bool,
}

/// Rows in the model's units: the complete ones and those with gaps, each with its place among the rows asked for.
#[derive(Debug)]
pub(crate) struct Loaded<T> {
    values: [Vec<T>; 2],
    places: [Vec<usize>; 2],
    row: Vec<f64>,
}

impl<T> Default for Loaded<T> {
    fn default() -> Self {
        Self { values: Default::default(), places: Default::default(), row: Vec::new() }
    }
}

impl<T> Loaded<T> {
    pub fn blocks(&self) -> impl Iterator<Item = (Block<'_, T>, &[usize])> {
        let blocks =
            [0, 1].map(|kind| (Block { values: &self.values[kind][..], gaps: kind == 1 }, &self.places[kind][..]));
        blocks.into_iter().filter(|(_, places)| !places.is_empty())
    }
}

#[derive(Debug)]
pub(crate) struct Scratch<T> {
    loaded: Loaded<T>,
    projected: Vec<T>,
    search: SearchScratch<T>,
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self { loaded: Loaded::default(), projected: Vec::new(), search: SearchScratch::default() }
    }
}

/// The caller's row at this place among the chosen ones, or among all.
fn origin(chosen: Option<&[u32]>, place: usize) -> usize {
    chosen.map_or(place, |chosen| chosen[place] as usize)
}

impl<'m, T: Float> Prepared<'m, T> {
    pub fn new(model: &'m Model) -> Result<Self> {
        let (mut geometry, centre) = (Geometry::new(&model.network)?, model.network.centre(&model.parameters));
        geometry.set(&model.network.shifted(&model.parameters, &centre), true, &Threads::new(1));
        let Preprocess { transform, scaling, .. } = &model.preprocess;
        let keeps_rows = transform.is_none() && scaling.is_none() && centre.iter().all(|&entry| entry == 0.0);
        Ok(Self { model, geometry, centre, keeps_rows })
    }

    /// Reads `rows[chosen[place]]`, or `rows[place]`, for each of the places. A row of gaps only is passed over.
    pub fn load(&self, rows: Rows, chosen: Option<&[u32]>, places: Range<usize>, out: &mut Loaded<T>) -> Result<()> {
        let Model { features, preprocess, .. } = self.model;
        self.model.check_width(rows)?;
        out.row.resize(features.len(), 0.0);
        out.places.iter_mut().for_each(Vec::clear);
        out.values[0].resize(places.len() * features.len(), T::ZERO);
        let origins = places.clone().map(|place| origin(chosen, place));
        if preprocess.read_plain(rows, origins, &self.centre, &mut out.values[0]) {
            out.places[0].extend(places);
            return Ok(());
        }
        out.values.iter_mut().for_each(Vec::clear);
        for place in places {
            let kind = match preprocess.read(rows, origin(chosen, place), &mut out.row, features)? {
                Gaps::None => 0,
                Gaps::Some => 1,
                Gaps::Only => continue,
            };
            out.values[kind].extend(out.row.iter().zip(&self.centre).map(|(value, centre)| T::of(value - centre)));
            out.places[kind].push(place);
        }
        Ok(())
    }

    /// Hands `visit` each tile with the places of its rows.
    pub fn visit(
        &self,
        rows: Rows,
        chosen: Option<&[u32]>,
        places: Range<usize>,
        scratch: &mut Scratch<T>,
        mut visit: impl FnMut(Tile<T>, &[usize]) -> Result<()>,
    ) -> Result<()> {
        const BLOCK: usize = 2 * TILE;
        self.model.check_width(rows)?;
        let Scratch { loaded, projected, search } = scratch;
        let origin = |place: usize| origin(chosen, place);
        let (n, mut unchanged) = (rows.width(), T::borrow_rows(rows).filter(|_| self.keeps_rows));
        for start in places.clone().step_by(BLOCK) {
            let (part, first) = (start..places.end.min(start + BLOCK), origin(start));
            let mut measure = |block: Block<T>, projected: &[T], places: &[usize]| {
                let each = |tile: Tile<T>| visit(tile, &places[tile.first..][..tile.count]);
                let measured = self.geometry.for_each_tile(block, projected, search, each);
                measured.map_err(|error| error.map_row(|row| origin(places[row])))
            };
            if let Some(cells) = unchanged.filter(|_| part.clone().map(origin).eq(first..first + part.len())) {
                // The product fetches the rows while it works, so they are checked after it, in the cache.
                let block = Block { values: &cells[first * n..][..part.len() * n], gaps: false };
                let projected = self.geometry.project(block, projected, None);
                // One bound serves both precisions; `load` judges whatever lies past it.
                if all_within(block.values, T::of(f32::MAX.into())) {
                    loaded.places[0].clear();
                    loaded.places[0].extend(part);
                    measure(block, projected, &loaded.places[0])?;
                    continue;
                }
                unchanged = None;
            }
            self.load(rows, chosen, part, loaded)?;
            for (block, places) in loaded.blocks() {
                measure(block, self.geometry.project(block, projected, None), places)?;
            }
        }
        Ok(())
    }

    /// Fills `width` outputs for each row, in parallel. `visit` gets a tile, its rows' places in a part of the outputs, and that part.
    pub fn scan<O: Send>(
        &self,
        rows: Rows,
        chosen: Option<&[u32]>,
        (outputs, width): (&mut [O], usize),
        visit: impl Fn(Tile<T>, &[usize], &mut [O]) -> Result<()> + Sync,
    ) -> Result<()> {
        self.model.check_width(rows)?;
        let task_rows =
            (1_000_000 / (self.model.network.row_work() + 16 * rows.width())).next_multiple_of(2 * TILE).max(8 * TILE);
        let mut outcomes: Vec<Result<()>> = outputs.chunks(task_rows * width).map(|_| Ok(())).collect();
        let tasks = outputs.chunks_mut(task_rows * width).zip(&mut outcomes).enumerate();
        Threads::new(self.model.threads).for_each_with(
            &mut Vec::new(),
            tasks,
            |scratch, (task, (outputs, outcome))| {
                let first = task * task_rows;
                let places = first..first + outputs.len() / width;
                *outcome = self.visit(rows, chosen, places, scratch, |tile, places| {
                    let mut inside = [0; TILE];
                    inside.iter_mut().zip(places).for_each(|(inside, place)| *inside = place - first);
                    visit(tile, &inside[..places.len()], outputs)
                });
            },
        );
        outcomes.into_iter().collect()
    }
}

impl Model {
    pub(crate) fn check_width(&self, rows: Rows) -> Result<()> {
        if rows.width() == self.features.len() {
            return Ok(());
        }
        Err(Error::data(format!("the model has {} features, but the rows have {}", self.features.len(), rows.width())))
    }
}
