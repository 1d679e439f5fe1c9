//! Reading a table to train on: no model says what its columns are.

use std::collections::{BTreeMap, HashMap};

use foldhash::HashSet;
use lvqkit::Result;
use lvqkit::internal::{listing, sort_classes};
use ndarray::Array2;

use crate::cells::Kind;
use crate::columns::{Loaded, MANY};
use crate::grid::Grid;
use crate::roles::{self, Role};
use crate::table::{named, push_category, required, unlabelled_notice};
use crate::{Format, ReadOptions, Source, Table, Texts, bad_data, limits, names};

/// How a table was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The kind of file.
    pub format: Format,
    /// The encoding, delimiter and the like, each under the name of the option that sets it.
    #[doc(hidden)]
    pub details: Vec<(&'static str, String)>,
    /// The columns that are features as they stand.
    pub numeric: Vec<String>,
    /// The columns that became one feature for each value.
    pub categorical: Vec<String>,
    /// The columns that are neither a feature nor the label.
    pub ignored: Vec<String>,
    /// The missing cells of the numeric and categorical columns, in the labelled rows.
    pub missing: usize,
    /// The rows that were left out for want of a label.
    pub unlabelled: usize,
}

/// Reads the labelled rows of a table, and works out what its columns are.
pub fn read(source: &Source, options: &ReadOptions) -> Result<(Table, Reading)> {
    read_from(source, options).map_err(|error| named(error, source.name()))
}

fn read_from(source: &Source, options: &ReadOptions) -> Result<(Table, Reading)> {
    let source = source.repeatable()?;
    let mut grid = Grid::open(&source, options, None)?;
    let given = roles::given(&grid.schema.names, options, false)?;
    // Keeping every cell's spelling would double the time, so only the columns that seem to need it do.
    let seems_to_need_text = |column: usize| {
        let name = &grid.schema.names[column];
        let is_special = [0, grid.width() - 1].contains(&column)
            || names::label_rank(name) > 0
            || names::is_id(name)
            || grid.schema.categorical.contains(&column);
        given[column].map_or_else(
            || is_special || grid.sample(column).any(|cell| grid.rules.kind(cell) == Kind::Word),
            Role::needs_text,
        )
    };
    let mut keeps_text: Vec<bool> = (0..grid.width()).map(seems_to_need_text).collect();
    loop {
        let loaded = Loaded::read(&source, options, &mut grid, &keeps_text)?;
        if loaded.rows() == 0 {
            return Err(bad_data("it has no rows of data"));
        }
        let (kept, mut notices) = (keeps_text.clone(), std::mem::take(&mut grid.notices));
        (0..grid.width())
            .for_each(|column| keeps_text[column] |= given[column].is_none() && loaded.profiles[column].words > 0);
        if keeps_text == kept {
            let roles = roles::assign(&grid, &loaded, &given, &mut notices)?;
            keeps_text.iter_mut().zip(&roles).for_each(|(keeps, role)| *keeps |= role.needs_text());
            if keeps_text == kept {
                return assemble(
                    &grid,
                    loaded,
                    &roles,
                    Table { source: source.name().to_owned(), notices, ..Table::default() },
                );
            }
        }
        grid = Grid::open(&source, options, None)?;
    }
}

fn sorted_values<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut values: Vec<String> = cells.collect::<HashSet<_>>().into_iter().map(str::to_owned).collect();
    sort_classes(&mut values);
    values
}

/// Says so if some values differ only in their case, or are one number spelled in two ways.
fn lookalike_notice(column: &str, values: &[String]) -> Option<String> {
    let mut spellings: HashMap<String, usize> = HashMap::new();
    let key = |value: &String| value.parse::<f64>().map_or_else(|_| value.to_lowercase(), |number| number.to_string());
    values.iter().for_each(|value| *spellings.entry(key(value)).or_default() += 1);
    let alike: Vec<&String> = values.iter().filter(|value| spellings[&key(value)] > 1).collect();
    (!alike.is_empty()).then(|| {
        format!("values of {column:?} that differ only in case or spelling are kept apart: {}", listing(alike))
    })
}

fn assemble(grid: &Grid, mut loaded: Loaded, roles: &[Role], mut table: Table) -> Result<(Table, Reading)> {
    let (names, mut numbers) = (&grid.schema.names, std::mem::take(&mut loaded.numbers));
    let with_role = |wanted: Role| (0..roles.len()).filter(move |&column| roles[column] == wanted);
    let cell = |column: usize, row: usize| {
        loaded.profiles[column].texts.as_ref().and_then(|texts| texts.get(row)).unwrap_or_default()
    };
    let present =
        |column: usize, row: usize| Some(cell(column, row)).filter(|cell| !loaded.rules.is_missing_word(cell));
    let label = with_role(Role::Label).next().unwrap_or(0);
    let rows: Vec<usize> = (0..loaded.rows()).filter(|&row| present(label, row).is_some()).collect();
    if rows.is_empty() {
        return Err(bad_data(format!("no row has a label in the column {:?}", names[label]))
            .with_help("choose the column of the classes with `label`"));
    }
    let whole = |column: usize| loaded.profiles[column].texts.clone().filter(|_| rows.len() == loaded.rows());
    let texts =
        |column: usize| whole(column).unwrap_or_else(|| rows.iter().map(|&row| cell(column, row)).collect::<Texts>());
    table.labels = texts(label);
    table.ids = with_role(Role::Id).map(|column| (names[column].clone(), texts(column))).collect();
    rows.iter().for_each(|&row| table.positions.push(loaded.positions.of(row)));
    for column in with_role(Role::Group) {
        table.groups = Some(
            rows.iter()
                .map(|&row| required(present(column, row), loaded.positions.of(row), &names[column], "group"))
                .collect::<Result<_>>()?,
        );
    }
    for column in with_role(Role::Weight) {
        let weight = |&row: &usize| {
            required(
                Some(numbers[row * loaded.width + column]).filter(|weight| !weight.is_nan()),
                loaded.positions.of(row),
                &names[column],
                "weight",
            )
        };
        table.weights = Some(rows.iter().map(weight).collect::<Result<_>>()?);
    }
    table.notices.extend(unlabelled_notice(loaded.rows() - rows.len()));
    table.notices.extend(lookalike_notice(&names[label], &sorted_values(table.labels.iter())));

    let mut categories = BTreeMap::new();
    for (column, role) in roles.iter().enumerate() {
        if *role == Role::Categorical {
            let values = sorted_values(rows.iter().filter_map(|&row| present(column, row)));
            if values.len() >= MANY {
                return Err(bad_data(format!(
                    "the column {:?} is past the limit of {} categories",
                    names[column],
                    MANY - 1
                ))
                .with_help("leave it out with `ignore`"));
            }
            table.notices.extend(lookalike_notice(&names[column], &values));
            table.features.extend(values.iter().map(|value| format!("{}={value}", names[column])));
            categories.extend((!values.is_empty()).then_some((column, values)));
        } else if *role == Role::Numeric {
            table.features.push(names[column].clone());
        }
    }

    // The features take the place of the cells wherever they fit, so that a large table is held only once.
    let (width, mut values, mut missing) = (table.features.len(), Vec::new(), 0);
    limits::check_size(rows.len(), width)?;
    let mut wider = (width > loaded.width).then(|| vec![0.0; rows.len() * width]);
    let runs: Vec<(Role, usize)> =
        roles.chunk_by(|a, b| (a, b) == (&Role::Numeric, &Role::Numeric)).map(|run| (run[0], run.len())).collect();
    let numeric_from = with_role(Role::Numeric)
        .next()
        .filter(|_| runs.iter().filter(|run| matches!(run.0, Role::Numeric | Role::Categorical)).count() == 1);
    for (at, &row) in rows.iter().enumerate() {
        if let Some(first) = numeric_from.map(|column| row * loaded.width + column) {
            numbers.copy_within(first..first + width, at * width);
            missing += numbers[at * width..][..width].iter().filter(|number| number.is_nan()).count();
            continue;
        }
        values.clear();
        let mut column = 0;
        for &(role, length) in &runs {
            if role == Role::Numeric {
                let run = &numbers[row * loaded.width + column..][..length];
                missing += run.iter().filter(|number| number.is_nan()).count();
                values.extend_from_slice(run);
            } else if role == Role::Categorical {
                missing += usize::from(
                    !categories.get(&column).is_some_and(|known| push_category(&mut values, known, cell(column, row))),
                );
            }
            column += length;
        }
        wider.as_mut().unwrap_or(&mut numbers)[at * width..][..width].copy_from_slice(&values);
    }
    let mut numbers = wider.unwrap_or(numbers);
    numbers.truncate(rows.len() * width);
    numbers.shrink_to_fit();
    table.rows = Array2::from_shape_vec((rows.len(), width), numbers).unwrap_or_default();
    table.notices.extend((missing > 0).then(|| format!("missing cells: {missing}; `impute` says what fills them")));

    table.columns.label = Some(names[label].clone());
    table.columns.ids = table.ids.iter().map(|(name, _)| name.clone()).collect();
    table.columns.categories = categories.into_iter().map(|(column, values)| (names[column].clone(), values)).collect();
    table.columns.missing = loaded.rules.missing.clone();
    table.columns.below_limit = loaded.rules.below_limit;
    table.columns.unnamed = (!grid.schema.is_named).then_some(grid.width());
    let names_of = |wanted: &[Role]| {
        (0..roles.len()).filter(|&column| wanted.contains(&roles[column])).map(|column| names[column].clone()).collect()
    };
    let reading = Reading {
        format: grid.format,
        details: grid.details.clone(),
        numeric: names_of(&[Role::Numeric]),
        categorical: names_of(&[Role::Categorical]),
        ignored: names_of(&[Role::Id, Role::Ignored, Role::Group, Role::Weight]),
        missing,
        unlabelled: loaded.rows() - rows.len(),
    };
    Ok((table, reading))
}
