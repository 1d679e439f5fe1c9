//! Reading a table to train on: no model says what its columns are.

use lvqkit::Result;
use lvqkit::internal::{RowStore, listing};

use crate::assembly::{self, FeatureColumn, unlabelled_notice, with_role};
use crate::columns::{Loaded, MANY, Need};
use crate::input::Input;
use crate::levels::Levels;
use crate::roles::{self, Casting, Label, Role};
use crate::row_choice::ClassChoice;
use crate::schema::Type;
use crate::table::named;
use crate::threads::both;
use crate::{Format, ReadOptions, Source, Table, Texts, bad_data, limits, names, transpose};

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
    /// The columns that became one feature for each value, and the booleans, which need only one.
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
    let read = || {
        let (format, cast) = cast_file(source, options, Label::Needed)?;
        let (schema, roles, loaded) = (&cast.input.schema, &cast.roles, &cast.loaded);
        let names_of = |is_wanted: &dyn Fn(usize) -> bool| {
            (0..roles.len()).filter(|&at| is_wanted(at)).map(|at| schema.names[at].clone()).collect()
        };
        let is_boolean = |at: usize| roles[at] == Role::Numeric && loaded.types[at] == Type::Boolean;
        // A separator at the end of each line makes no column worth naming.
        let is_void =
            |at: usize| schema.is_nameless[at] && loaded.profiles[at].need != Need::Nothing && loaded.is_empty(at);
        let reading = Reading {
            format,
            details: cast.input.details.clone(),
            numeric: names_of(&|at| roles[at] == Role::Numeric && !is_boolean(at)),
            categorical: names_of(&|at| roles[at] == Role::Categorical || is_boolean(at)),
            ignored: names_of(&|at| {
                !matches!(roles[at], Role::Numeric | Role::Categorical | Role::Label) && !is_void(at)
            }),
            missing: 0,
            unlabelled: 0,
        };
        let (mut table, missing) = cast.into_table()?;
        (table.source, table.memory) = (source.name().to_owned(), options.memory);
        table.is_memory_given = options.is_memory_given;
        table.notices.extend((missing > 0).then(|| format!("missing cells: {missing}; `impute` says what fills them")));
        let unlabelled = table.unlabelled;
        Ok((table, Reading { missing, unlabelled, ..reading }))
    };
    read().map_err(|error| named(error, source.name()))
}

/// A whole table, with the role of each column.
pub(crate) struct Cast {
    pub input: Input,
    pub loaded: Loaded,
    pub roles: Vec<Role>,
    /// They tell of the roles. Those about the file are the input's.
    pub notices: Vec<String>,
    /// The labels have been renamed by it already.
    pub classes: ClassChoice,
}

/// What a first reading has found out for the option `classes`, which can choose rows only once the label is known.
struct ChosenClasses {
    label: usize,
    classes: ClassChoice,
    notices: Vec<String>,
}

/// What each column seems to need, judged by its name, its declaration and its first cells.
fn likely_needs(input: &Input, given: &[Option<Role>]) -> Vec<Need> {
    let schema = &input.schema;
    let is_label = |column: usize| {
        [given[column], schema.roles[column]].contains(&Some(Role::Label))
            || names::label_rank(&schema.names[column]) > 0
    };
    let has_label = (0..schema.width()).any(is_label);
    let is_padded = |cell: &str| cell.starts_with('0') && cell[1..].starts_with(|c: char| c.is_ascii_digit());
    let need = |column: usize| {
        let needs_text = is_label(column)
            || (!has_label && column + 1 == schema.width())
            || schema.roles[column].is_some()
            || names::is_id(&schema.names[column])
            || input.has_words(column)
            || input.grid().is_some_and(|grid| grid.sample(column).any(is_padded));
        given[column].map_or(if needs_text { Need::NumbersAndTexts } else { Need::Numbers }, Role::need)
    };
    (0..schema.width()).map(need).collect()
}

pub(crate) fn cast_file(source: &Source, options: &ReadOptions, label: Label) -> Result<(Format, Cast)> {
    let (source, mut needs, mut chosen) = (source.repeatable(options.memory)?, Vec::new(), None::<ChosenClasses>);
    // If a column turns out to need text that was not kept, the file is read again.
    loop {
        let (format, mut input) = Input::open(&source, options, None)?;
        let turnable = input.grid().filter(|grid| transpose::may_be_needed(grid, &input.schema, options));
        turnable
            .filter(|_| label == Label::Needed)
            .map_or(Ok(()), |grid| transpose::refuse_row_of_labels(grid, options))?;
        let may_be_transposed = turnable.is_some();
        let (mut given, listed) =
            (roles::given(&input.schema.names, options, false)?, roles::listed(&input.schema.names, options)?);
        if let Some(ChosenClasses { label, classes, .. }) = &chosen {
            given[*label] = Some(Role::Label);
            input.choice.keep_classes(classes, *label, &input.schema.names);
        }
        for column in (0..given.len()).filter(|&column| given[column].is_some_and(|role| role.need() == Need::Numbers))
        {
            input.read_as_numbers(column);
        }
        if needs.is_empty() {
            needs = likely_needs(&input, &given);
        }
        let mut loaded = input.load_within(options.memory.map(limits::room_for_cells), &needs, options.threads)?;
        if loaded.rows() + input.choice.left_out == 0 {
            return Err(bad_data("it has no rows of data"));
        }
        if let Some(error) = input.choice.unmatched().next().or((loaded.rows() == 0).then(|| input.choice.none_left()))
        {
            return Err(error);
        }
        let met = needs.clone();
        for column in (0..given.len()).filter(|&column| given[column].is_none() && loaded.profiles[column].words > 0) {
            needs[column] = Need::NumbersAndTexts;
        }
        if needs != met {
            continue;
        }
        let notices = chosen.as_ref().map_or(Vec::new(), |chosen| chosen.notices.clone());
        let mut casting = Casting { input: &input, loaded: &loaded, roles: given, listed, notices };
        if let (Some(text), None) = (&options.classes, &chosen) {
            casting.assign_label(Label::Needed)?;
            let label = casting.roles.iter().position(|&role| role == Some(Role::Label)).unwrap_or(0);
            if std::mem::replace(&mut needs[label], Need::NumbersAndTexts) == Need::NumbersAndTexts {
                let classes = ClassChoice::parse(text, loaded.cells(label))?;
                chosen = Some(ChosenClasses { label, classes, notices: casting.notices });
            }
            continue;
        }
        let roles = casting.assign(label).map_err(|error| {
            let help = error.help().unwrap_or_default().to_owned();
            match (may_be_transposed, input.is_transposed) {
                (true, _) => error.with_help(format!("{help}; {}", transpose::HELP)),
                (_, true) => error.with_help(format!("{help}; under `transpose`, a row is a column of the file")),
                _ => error,
            }
        })?;
        needs.iter_mut().zip(&roles).for_each(|(need, role)| *need = role.need().max(*need));
        if needs == met {
            // Both readings have told of the columns that the file declares.
            let mut notices = Vec::new();
            casting.notices.into_iter().for_each(|notice| {
                if !notices.contains(&notice) {
                    notices.push(notice)
                }
            });
            input.notices.extend(input.choice.notice());
            chosen.iter().for_each(|chosen| chosen.classes.rename(&mut loaded, chosen.label));
            let classes = chosen.map(|chosen| chosen.classes).unwrap_or_default();
            return Ok((format, Cast { input, loaded, roles, notices, classes }));
        }
    }
}

impl Cast {
    /// Names the table's features, and learns the values of each category.
    fn feature_columns(&self, table: &mut Table) -> Result<Vec<FeatureColumn>> {
        let (mut columns, mut empty) = (Vec::new(), Vec::new());
        for (column, name) in self.input.schema.names.iter().enumerate() {
            let (first, mut categories) = (table.features.len(), None);
            if self.roles[column] == Role::Numeric {
                table.features.push(name.clone());
            } else if self.roles[column] == Role::Categorical {
                let levels = self.loaded.levels(column);
                if levels.values.len() >= MANY {
                    let error = bad_data(format!("the column {name:?} is past the limit of {} categories", MANY - 1));
                    return Err(error.with_help("leave it out with `ignore`"));
                }
                empty.extend(levels.values.is_empty().then_some(name));
                table.notices.extend(levels.notices(name));
                table.features.extend(levels.values.iter().map(|value| format!("{name}={value}")));
                categories = Some(levels.values);
            }
            if table.features.len() > first {
                table.columns.categories.extend(categories.clone().map(|values| (name.clone(), values)));
                let features = (first..table.features.len()).collect();
                columns.push(FeatureColumn { name: name.clone(), column, features, categories, ..Default::default() });
            }
        }
        table.notices.extend((!empty.is_empty()).then(|| format!("no labelled row has a value in {}", listing(empty))));
        Ok(columns)
    }

    /// The labelled rows, and the number of their missing cells.
    pub fn into_table(mut self) -> Result<(Table, usize)> {
        let mut table = Table { warnings: std::mem::take(&mut self.input.warnings), ..Table::default() };
        table.notices.extend(self.input.notices.drain(..).chain(self.notices.drain(..)));
        let (schema, loaded) = (&self.input.schema, &mut self.loaded);
        let label = with_role(&self.roles, Role::Label).next().map(|at| (at, &schema.names[at], loaded.types[at]));
        if let Some((column, name, _)) = label {
            table.unlabelled = assembly::drop_unlabelled(loaded, column);
            table.notices.extend(unlabelled_notice(table.unlabelled));
            table.columns.label = Some(name.clone());
            if loaded.rows() == 0 {
                return Err(assembly::no_labels(name));
            }
        }
        table.columns.ids = with_role(&self.roles, Role::Id).map(|column| schema.names[column].clone()).collect();
        table.columns.missing = loaded.rules.missing.clone();
        (table.columns.below_limit, table.columns.above_limit) = (loaded.rules.below_limit, loaded.rules.above_limit);
        (table.columns.merged, table.unchosen) = (self.classes.merged(), self.input.choice.left_out);
        table.columns.adjusted = with_role(&self.roles, Role::Centre).next().map(|column| schema.names[column].clone());
        table.columns.first_index = schema.first_index;
        table.columns.unnamed = (!schema.is_named).then_some(schema.width());

        table.ids = table.columns.ids.iter().map(|name| (name.clone(), Texts::default())).collect();
        assembly::add_companions(&mut table, loaded, &self.roles, &schema.names)?;
        let mut columns = self.feature_columns(&mut table)?;
        let (rules, labels) = (&self.input.rules, &table.labels);
        let (rows, width) = (table.positions.len(), table.features.len());
        let is_too_large = self.loaded.room.is_some_and(|room| rows * width > room);
        let passes_disk = is_too_large || (self.loaded.spill.is_some() && width > 0);
        let assemble = || match passes_disk {
            true => {
                assembly::cached_features(self.loaded, &mut columns, &mut table.notices).and_then(|(cache, missing)| {
                    // The features may be few of the columns that had to go to disk.
                    Ok((
                        if is_too_large { RowStore::Cached(cache) } else { RowStore::Held(cache.all_cells()?) },
                        missing,
                    ))
                })
            }
            false => assembly::features(self.loaded, &mut columns, &mut table.notices)
                .map(|(numbers, missing)| (RowStore::Held(numbers), missing)),
        };
        let (features, levels) =
            both(assemble, || label.map(|(_, name, declared)| (name, Levels::of(labels.iter(), declared, rules, &[]))));
        let (numbers, missing) = features?;
        if let Some((name, levels)) = levels {
            table.notices.extend(levels.notices(name));
            if levels.has_joined_spellings() {
                table.labels = levels.spelled(&levels.values);
            }
        }
        table.set_rows(numbers);
        Ok((table, missing))
    }
}
