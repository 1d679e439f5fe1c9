//! Turning loaded columns into a table's features, labels, ids, groups and weights. Training and prediction share it.

use std::collections::BTreeSet;

use lvqkit::internal::identity::places_among;
use lvqkit::internal::{Cache, RowCache, SourceColumn};
use lvqkit::{Model, Result};

use crate::columns::Loaded;
use crate::levels::Levels;
use crate::roles::Role;
use crate::spill::PART_CELLS;
use crate::{Table, Texts, bad_data, limits, quoted};

/// No column has this many categories.
const NONE: u16 = u16::MAX;

/// A column, and the features that it fills.
#[derive(Default)]
pub(crate) struct FeatureColumn {
    pub name: String,
    pub column: usize,
    pub features: Vec<usize>,
    /// The value that each feature stands for, unless the column is numeric.
    pub categories: Option<Vec<String>>,
    /// The values that no feature stands for, and that the user has been told of.
    pub unseen: BTreeSet<String>,
}

impl FeatureColumn {
    /// For each row, which of its features is 1. A row has [`NONE`] if its value is missing or was never seen.
    fn hot_features(&mut self, loaded: &Loaded, notices: &mut Vec<String>) -> Vec<u16> {
        let known = self.categories.as_deref().unwrap_or_default();
        let levels = Levels::of(loaded.cells(self.column), loaded.types[self.column], &loaded.rules, known);
        let places = places_among(&levels.values, known);
        let hot = |(row, code): (usize, Option<usize>)| {
            let (place, value) = (places[code?], &levels.values[code?]);
            if place.is_none() && self.unseen.len() < 5 && self.unseen.insert(value.clone()) {
                let (row, value) = (loaded.positions.of(row) + 1, quoted(value));
                notices
                    .push(format!("row {row}: training never saw {value} in {:?}, so it counts as missing", self.name));
            }
            place.map(|place| place as u16)
        };
        levels.codes().enumerate().map(hot).map(|place| place.unwrap_or(NONE)).collect()
    }
}

/// The columns that a model reads, in the order of its features.
pub(crate) fn feature_columns(model: &Model) -> Vec<FeatureColumn> {
    let column = |SourceColumn { name, features, categories }| FeatureColumn {
        name,
        features,
        categories,
        ..Default::default()
    };
    SourceColumn::all(model.features(), model.columns()).into_iter().map(column).collect()
}

pub(crate) fn with_role(roles: &[Role], wanted: Role) -> impl Iterator<Item = usize> {
    (0..roles.len()).filter(move |&column| roles[column].serves_as(wanted))
}

/// Leaves out the rows that have no label in this column, and returns their number.
pub(crate) fn drop_unlabelled(loaded: &mut Loaded, label: usize) -> usize {
    if !loaded.cells(label).any(|cell| loaded.rules.is_missing_word(cell)) {
        return 0;
    }
    let labelled = loaded.cells(label).zip(0..).filter(|(cell, _)| !loaded.rules.is_missing_word(cell));
    let (rows, before): (Vec<usize>, _) = (labelled.map(|(_, row)| row).collect(), loaded.rows());
    loaded.keep_rows(&rows);
    before - rows.len()
}

pub(crate) fn no_labels(column: &str) -> lvqkit::Error {
    bad_data(format!("no row has a label in the column {column:?}"))
        .with_help("choose the column of the classes with `label`")
}

pub(crate) fn unlabelled_notice(count: usize) -> Option<String> {
    (count > 0)
        .then(|| format!("rows without a label are left out: {count}; if a word such as NA is a class, set `missing`"))
}

/// Adds all but the features of the loaded rows to the table.
pub(crate) fn add_companions(table: &mut Table, loaded: &mut Loaded, roles: &[Role], names: &[String]) -> Result<()> {
    let lacks = |row: usize, column: usize, role: &str| {
        let place = format!("row {}, column {:?}", loaded.positions.of(row) + 1, names[column]);
        bad_data(format!("{place}: the {role} is missing")).with_help(format!("give every labelled row a {role}"))
    };
    for (role, word, cells) in [(Role::Group, "group", &mut table.groups), (Role::Centre, "centre", &mut table.centres)]
    {
        for column in with_role(roles, role) {
            let levels = loaded.levels(column);
            if let Some(row) = levels.codes().position(|code| code.is_none()) {
                return Err(lacks(row, column, word));
            }
            cells.get_or_insert_default().append(levels.spelled(&levels.values));
        }
    }
    for column in with_role(roles, Role::Weight) {
        for (row, weight) in loaded.column(column).enumerate() {
            let weight = Some(weight).filter(|weight| !weight.is_nan());
            table.weights.get_or_insert_default().push(weight.ok_or_else(|| lacks(row, column, "weight"))?);
        }
    }
    table.positions.append(&loaded.positions);
    let labels = with_role(roles, Role::Label).next().and_then(|label| loaded.profiles[label].texts.take());
    table.labels.append(labels.unwrap_or_else(|| std::iter::repeat_n("", loaded.rows()).collect::<Texts>()));
    for ((_, ids), column) in table.ids.iter_mut().zip(with_role(roles, Role::Id)) {
        ids.append(loaded.profiles[column].texts.clone().unwrap_or_default());
    }
    Ok(())
}

/// Numeric columns that lie side by side, and whose features do too.
struct Run {
    column: usize,
    feature: usize,
    length: usize,
}

/// How the cells of a row become its features.
struct Recipe<'a> {
    cells: usize,
    features: usize,
    runs: Vec<Run>,
    /// Each categorical column, with its [hot feature](FeatureColumn::hot_features) in every row.
    categories: Vec<(Vec<u16>, &'a FeatureColumn)>,
    /// The missing cells among the rows so far.
    missing: usize,
}

impl<'a> Recipe<'a> {
    fn new(loaded: &Loaded, columns: &'a mut [FeatureColumn], notices: &mut Vec<String>) -> Self {
        let features = columns.iter().map(|column| column.features.len()).sum();
        let (mut runs, mut categories) = (Vec::<Run>::new(), Vec::new());
        for source in columns {
            let (column, feature) = (source.column, source.features[0]);
            match runs.last_mut() {
                _ if source.categories.is_some() => categories.push((source.hot_features(loaded, notices), &*source)),
                Some(run) if (run.column + run.length, run.feature + run.length) == (column, feature) => {
                    run.length += 1
                }
                _ => runs.push(Run { column, feature, length: 1 }),
            }
        }
        Self { cells: loaded.width, features, runs, categories, missing: 0 }
    }

    /// The features of consecutive rows, from this one on. They take the place of the cells wherever they fit, so that
    /// a large table is held only once.
    fn apply(&mut self, mut numbers: Vec<f64>, first_row: usize) -> Result<Vec<f64>> {
        let (cells, width, rows) = (self.cells, self.features, numbers.len() / self.cells);
        let mut wider = (width > cells).then(|| limits::zeros(rows, width)).transpose()?;
        let mut values = vec![0.0; width];
        let count_gaps = |cells: &[f64]| cells.iter().filter(|number| number.is_nan()).count();
        for row in 0..rows {
            if let ([run], []) = (&self.runs[..], &self.categories[..]) {
                let start = row * cells + run.column;
                self.missing += count_gaps(&numbers[start..start + width]);
                numbers.copy_within(start..start + width, row * width);
                continue;
            }
            for run in &self.runs {
                let own = &numbers[row * cells + run.column..][..run.length];
                self.missing += count_gaps(own);
                values[run.feature..][..run.length].copy_from_slice(own);
            }
            for (hot, source) in &self.categories {
                let hot = hot[first_row + row];
                let value = |place: u16| if hot == NONE { f64::NAN } else { f64::from(hot == place) };
                source.features.iter().zip(0..).for_each(|(&feature, place)| values[feature] = value(place));
                self.missing += usize::from(hot == NONE);
            }
            wider.as_mut().unwrap_or(&mut numbers)[row * width..][..width].copy_from_slice(&values);
        }
        let mut numbers = wider.unwrap_or(numbers);
        numbers.truncate(rows * width);
        numbers.shrink_to_fit();
        Ok(numbers)
    }
}

/// The features of rows in memory, row after row, and the number of missing cells among their columns.
pub(crate) fn features(
    loaded: Loaded,
    columns: &mut [FeatureColumn],
    notices: &mut Vec<String>,
) -> Result<(Vec<f64>, usize)> {
    let mut recipe = Recipe::new(&loaded, columns, notices);
    recipe.apply(loaded.numbers, 0).map(|numbers| (numbers, recipe.missing))
}

/// The same on disk, for rows that lie anywhere.
pub(crate) fn cached_features(
    mut loaded: Loaded,
    columns: &mut [FeatureColumn],
    notices: &mut Vec<String>,
) -> Result<(RowCache, usize)> {
    if loaded.spill.is_none() {
        loaded.spill()?;
    }
    let (mut recipe, mut rows) = (Recipe::new(&loaded, columns, notices), 0);
    let (cells, width) = (recipe.cells, recipe.features);
    // On disk too the features take the place of the cells, unless categories make them wider.
    let new_cache = || limits::check_cache(loaded.rows(), width).and_then(|()| Cache::new());
    let mut wider = (width > cells).then(new_cache).transpose()?;
    let own = loaded.spill.expect("it has been spilled").drain(|numbers, own| {
        for part in numbers.chunks(PART_CELLS.div_ceil(width) * cells) {
            wider.as_mut().unwrap_or(own).write(rows * width, &recipe.apply(part.to_vec(), rows)?)?;
            rows += part.len() / cells;
        }
        Ok(())
    })?;
    Ok((RowCache::new(wider.unwrap_or(own), rows, width), recipe.missing))
}
