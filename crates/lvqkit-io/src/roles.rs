//! What each column is for.

use lvqkit::internal::listing;
use lvqkit::{Error, ErrorKind, Result};

use crate::cells::Fault;
use crate::columns::{Loaded, MANY};
use crate::grid::Grid;
use crate::{ReadOptions, bad_data, label, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Numeric,
    Categorical,
    Label,
    Group,
    Weight,
    Id,
    Ignored,
}

impl Role {
    pub fn needs_text(self) -> bool {
        matches!(self, Self::Categorical | Self::Label | Self::Group | Self::Id)
    }
}

/// The roles that the options give. With `lenient`, a column to ignore may be absent.
pub(crate) fn given(names: &[String], options: &ReadOptions, lenient: bool) -> Result<Vec<Option<Role>>> {
    let one = |option, wanted: &Option<String>| names::one(names, option, wanted.as_ref()).map(Vec::from_iter);
    let lists = [
        ("label", Role::Label, one("label", &options.label)?),
        ("group", Role::Group, one("group", &options.group)?),
        ("weight", Role::Weight, one("weight", &options.weight)?),
        ("id", Role::Id, names::many(names, "id", &options.id, false)?),
        ("categorical", Role::Categorical, names::many(names, "categorical", &options.categorical, lenient)?),
        ("numeric", Role::Numeric, names::many(names, "numeric", &options.numeric, lenient)?),
        ("ignore", Role::Ignored, names::many(names, "ignore", &options.ignore, lenient)?),
    ];
    let mut roles: Vec<Option<(&str, Role)>> = vec![None; names.len()];
    for (option, role, columns) in lists {
        for column in columns {
            let (earlier, first) = *roles[column].get_or_insert((option, role));
            // These are no features anyway, so ignoring them too changes nothing.
            let is_harmless = matches!(
                (first, role),
                (Role::Group | Role::Weight | Role::Id, Role::Ignored) | (Role::Group, Role::Id)
            );
            if first != role && !is_harmless {
                return Err(Error::new(
                    ErrorKind::Setting,
                    format!("both `{earlier}` and `{option}` name the column {:?}", names[column]),
                ));
            }
        }
    }
    Ok(roles.into_iter().map(|role| role.map(|(_, role)| role)).collect())
}

fn is_id(grid: &Grid, loaded: &Loaded, column: usize) -> bool {
    let (name, is_first_nameless) = (&grid.schema.names[column], column == 0 && grid.is_nameless[0]);
    if loaded.profiles[column].words > 0 {
        return names::is_id(name)
            || loaded.has_dates(column)
            || (is_first_nameless
                && grid.schema.is_named
                && loaded.distinct_texts(column, MANY) == loaded.rows().min(MANY));
    }
    let are_row_names = is_first_nameless
        && if grid.schema.is_named {
            loaded.distinct_numbers(column, usize::MAX) == loaded.rows()
        } else {
            loaded.is_counter(column)
        };
    names::is_date(name) || ((names::is_id(name) || are_row_names) && loaded.is_whole(column))
}

fn may_be_no_measurement(grid: &Grid, loaded: &Loaded, column: usize) -> bool {
    let sample = loaded.rows().min(2000);
    let are_codes = || {
        sample >= 20
            && loaded.values(column).all(|value| value >= 10_000.0)
            && 10 * crate::columns::count_distinct(loaded.values(column).take(sample).map(f64::to_bits), sample)
                >= 8 * sample
    };
    loaded.is_whole(column)
        && (names::is_bookkeeping(&grid.schema.names[column]) || loaded.is_counter(column) || are_codes())
}

/// Gives every column a role, and tells the user of each guess.
pub(crate) fn assign(
    grid: &Grid,
    loaded: &Loaded,
    given: &[Option<Role>],
    notices: &mut Vec<String>,
) -> Result<Vec<Role>> {
    let (mut roles, names) = (given.to_vec(), &grid.schema.names);
    let open = |roles: &[Option<Role>]| (0..roles.len()).filter(|&column| roles[column].is_none()).collect::<Vec<_>>();
    let mut give = |roles: &mut [Option<Role>], role: Role, notice: &str, test: &dyn Fn(usize) -> bool| {
        let columns: Vec<usize> = open(roles).into_iter().filter(|&column| test(column)).collect();
        columns.iter().for_each(|&column| roles[column] = Some(role));
        if !columns.is_empty() && !notice.is_empty() {
            notices.push(notice.replace("{}", &listing(columns.iter().map(|&column| &names[column]))));
        }
    };
    give(&mut roles, Role::Ignored, "", &|column| grid.is_nameless[column] && loaded.is_empty(column));
    give(
        &mut roles,
        Role::Ignored,
        if grid.format == crate::Format::Workbook {
            "empty columns are left out: {}; a formula is empty until a spreadsheet has saved its value"
        } else {
            "empty columns are left out: {}"
        },
        &|column| names::label_rank(&names[column]) < 2 && loaded.is_empty(column),
    );
    give(
        &mut roles,
        Role::Id,
        "set aside as ids or dates: {}; `numeric` or `categorical` makes one a feature",
        &|column| is_id(grid, loaded, column),
    );
    if !roles.contains(&Some(Role::Label)) {
        let (label, reason) = label::find(&grid.schema, loaded, &open(&roles))?;
        give(&mut roles, Role::Label, &format!("the label is {{}}, as {reason}; `label` chooses another"), &|column| {
            column == label
        });
    }

    let is_text = |column: usize| loaded.is_text(column) && !loaded.has_units(column);
    let is_categorical =
        |column: usize| grid.schema.categorical.contains(&column) || (is_text(column) && loaded.has_few_values(column));
    give(
        &mut roles,
        Role::Categorical,
        "read as categories, with one feature for each value: {}; `ignore` leaves one out",
        &is_categorical,
    );
    give(&mut roles, Role::Ignored, "left out, as the same word in every row: {}", &|column| {
        is_text(column) && loaded.distinct_texts(column, 2) == 1 && loaded.values(column).next().is_none()
    });
    give(&mut roles, Role::Id, "set aside as text of many values: {}; `categorical` makes one a feature", &is_text);
    give(
        &mut roles,
        Role::Numeric,
        "used as a feature, but may not be a measurement: {}; `ignore` leaves it out",
        &|column| may_be_no_measurement(grid, loaded, column),
    );
    let roles: Vec<Role> = roles.into_iter().map(|role| role.unwrap_or(Role::Numeric)).collect();

    let numeric = (0..roles.len()).filter(|&column| matches!(roles[column], Role::Numeric | Role::Weight));
    if let Some((column, (row, cell, fault))) = numeric
        .filter_map(|column| Some((column, loaded.profiles[column].fault.as_ref()?)))
        .min_by_key(|(_, fault)| fault.0)
    {
        let error = fault.error(*row, &names[column], cell);
        return Err(match fault {
            Fault::Word if *row == 0 && !grid.schema.is_named => {
                error.with_help("if the first row names the columns, pass `header` yes; else correct the cell")
            }
            Fault::Word if loaded.has_units(column) => error.with_help(format!(
                "move the unit into the column's name; or pass `categorical` or `ignore` {:?}",
                names[column]
            )),
            _ => error,
        });
    }
    if !roles.iter().any(|role| matches!(role, Role::Numeric | Role::Categorical)) {
        return Err(bad_data("no column is left for a feature")
            .with_help("check `delimiter`, or name the measurements with `numeric`"));
    }
    Ok(roles)
}
