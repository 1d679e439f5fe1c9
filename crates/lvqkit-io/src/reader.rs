//! Reading a new file for a model, which says what the columns are.

use std::collections::HashSet;

use lvqkit::internal::identity::places_among;
use lvqkit::internal::{RowStore, RowWriter, listing};
use lvqkit::{Model, Result};

use crate::assembly::{self, FeatureColumn, feature_columns, no_labels, unlabelled_notice, with_role};
use crate::columns::{Loaded, Need};
use crate::input::{Input, Keep};
use crate::levels::Levels;
use crate::respelling::find_columns;
use crate::roles::{self, Role};
use crate::row_choice::ClassChoice;
use crate::table::named;
use crate::{ReadOptions, Source, Table, Texts, bad_data, limits, names, transpose};

/// The cells that are loaded at once. The file may be far wider than the model.
const CELLS_AT_ONCE: usize = 1 << 19;

/// Reads a file for a model: features by name and in any order, and a part of the rows at a time.
pub struct Reader {
    input: Input,
    columns: Vec<FeatureColumn>,
    roles: Vec<Role>,
    classes: Vec<String>,
    /// It gives the file's labels the names of the model's classes.
    merging: ClassChoice,
    has_ended: bool,
    /// The names and the file's name, without rows.
    blank: Table,
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Reader").field("source", &self.blank.source).finish_non_exhaustive()
    }
}

/// The search for a model's columns in a file.
struct Search<'a> {
    model: &'a Model,
    input: &'a Input,
    roles: Vec<Option<Role>>,
    listed: Option<Vec<bool>>,
    notices: Vec<String>,
}

impl Search<'_> {
    fn holds_classes(&self, head: &Loaded, column: usize) -> bool {
        let cells: Vec<&str> = head.texts(column).collect();
        10 * places_among(&cells, self.model.classes()).iter().flatten().count() > 9 * cells.len()
    }

    /// The names under which the model may know the file's columns. A column without one gets an empty name.
    fn known_names(&self, wanted: &[String]) -> Vec<String> {
        let schema = &self.input.schema;
        let is_like_training = self.model.columns().unnamed == Some(schema.width());
        let has_other_names = || schema.names.iter().collect::<HashSet<_>>().is_disjoint(&wanted.iter().collect());
        if is_like_training && schema.is_named && has_other_names() {
            return (1..=schema.width()).map(|position| format!("x{position}")).collect();
        }
        let is_known = |column: usize| schema.is_named || is_like_training || !schema.is_nameless[column];
        (0..schema.width()).map(|at| if is_known(at) { schema.names[at].clone() } else { String::new() }).collect()
    }

    fn by_name(&mut self, wanted: &[String], names: &[String]) -> Result<Vec<usize>> {
        let (schema, found) = (&self.input.schema, find_columns(wanted, names));
        if let Some(columns) = found.iter().copied().collect::<Option<Vec<usize>>>() {
            let respelled = wanted.iter().zip(&columns).filter(|&(name, &column)| *name != names[column]);
            if let Some((name, &column)) = respelled.clone().next() {
                let (count, spelling) = (respelled.count(), &names[column]);
                self.notices
                    .push(format!("columns found under another spelling: {count}, such as {spelling:?} for {name:?}"));
            }
            return Ok(columns);
        }
        let lacking = wanted.iter().zip(found).filter(|(_, column)| column.is_none()).map(|(name, _)| name);
        let names_a_row = |name: &String| self.input.grid().is_some_and(|grid| grid.sample(0).any(|cell| cell == name));
        let is_transposed = lacking.clone().take(3).any(|name| name.parse::<f64>().is_err() && names_a_row(name));
        if !schema.is_named && !is_transposed {
            return self.by_position(wanted);
        }
        let error = bad_data(format!("the model needs the column {}, which this table lacks", listing(lacking)));
        let way_out = match (is_transposed, self.input.is_transposed) {
            (true, false) => transpose::HELP,
            (true, true) => "its samples seem to be rows, so it must be read without `transpose`",
            _ => "add the column, with empty cells if it was not measured",
        };
        Err(error.with_help(format!("its columns are {}; {way_out}", listing(&schema.names))))
    }

    /// For a table without a header: its columns must be the model's in their order, with at most a label and text beside them.
    fn by_position(&mut self, wanted: &[String]) -> Result<Vec<usize>> {
        let (schema, head) = (&self.input.schema, self.input.head()?);
        let mut open: Vec<usize> =
            (0..schema.width()).filter(|&column| self.roles[column].or(schema.roles[column]).is_none()).collect();
        open.retain(|&column| self.listed.as_ref().is_none_or(|listed| listed[column]));
        if open.len() > wanted.len() && self.model.columns().categories.is_empty() {
            let is_text = |column: usize| {
                head.types[column].is_text() || head.profiles[column].words > head.values(column).count()
            };
            open.retain(|&column| !is_text(column));
        }
        if open.len() == wanted.len() + 1 {
            let ends = [open[0], open[open.len() - 1]].map(|end| self.holds_classes(&head, end).then_some(end));
            open.retain(|&column| ends[0].xor(ends[1]) != Some(column));
        }
        if open.len() != wanted.len() {
            let error =
                bad_data(format!("it has no header, and {} columns for the model's {}", open.len(), wanted.len()));
            return Err(
                error.with_help("add a header, or set the other columns aside by position with `label` and `ignore`")
            );
        }
        if self.model.columns().unnamed.is_none() {
            self.notices.push(format!("it has no header, so its columns are taken to be {}", listing(wanted)));
        }
        Ok(open)
    }

    fn claim(&mut self, source: &FeatureColumn) -> Result<()> {
        if self.listed.as_ref().is_some_and(|listed| !listed[source.column]) {
            let error = bad_data(format!("the model needs the column {:?}, which `features` leaves out", source.name));
            return Err(error.with_help("a model finds its own columns, so leave `features` out"));
        }
        let wanted = if source.categories.is_some() { Role::Categorical } else { Role::Numeric };
        let role = *self.roles[source.column].get_or_insert(wanted);
        let learned = if wanted == Role::Numeric { "a numeric feature" } else { "a categorical feature" };
        if role == wanted || role == Role::Id { Ok(()) } else { Err(self.other_role(source.column, learned)) }
    }

    fn other_role(&self, column: usize, learned: &str) -> lvqkit::Error {
        bad_data(format!("the model knows the column {:?} as {learned}", self.input.schema.names[column]))
            .with_help("leave out the flag that gives it another role")
    }

    fn label(&self, names: &[String]) -> Result<Option<usize>> {
        let only = |test: &dyn Fn(usize) -> bool| {
            let mut passing = (0..names.len()).filter(|&column| self.roles[column].is_none() && test(column));
            passing.next().filter(|_| passing.next().is_none())
        };
        let as_trained = find_columns(self.model.columns().label.as_slice(), names).pop().flatten();
        let found = only(&|column| Some(column) == as_trained)
            .or_else(|| only(&|column| self.input.schema.roles[column] == Some(Role::Label)))
            .or_else(|| only(&|column| names::label_rank(&names[column]) > 0));
        if found.is_some() || !self.roles.contains(&None) {
            return Ok(found);
        }
        let head = self.input.head()?;
        Ok(only(&|column| self.holds_classes(&head, column)))
    }

    /// Finds the model's columns, and gives every column of the file its role.
    fn run(&mut self, columns: &mut [FeatureColumn]) -> Result<Vec<Role>> {
        let (schema, wanted): (_, Vec<_>) = (&self.input.schema, columns.iter().map(|at| at.name.clone()).collect());
        let (names, mut is_read) = (self.known_names(&wanted), vec![false; schema.width()]);
        for (source, column) in columns.iter_mut().zip(self.by_name(&wanted, &names)?) {
            (source.column, is_read[column]) = (column, true);
            self.claim(source)?;
        }
        let is_feature = |column: usize| matches!(self.roles[column], Some(Role::Numeric | Role::Categorical));
        if let Some(column) = (0..names.len()).find(|&column| is_feature(column) && !is_read[column]) {
            return Err(self.other_role(column, "no feature"));
        }
        if !self.roles.contains(&Some(Role::Label)) {
            self.label(&names)?.into_iter().for_each(|column| self.roles[column] = Some(Role::Label));
        }
        let role = |(column, name): (usize, &String)| {
            let is_given = |role: Role| self.roles.iter().flatten().any(|given| given.serves_as(role));
            let declared = schema.roles[column].filter(|&role| role == Role::Id || !is_given(role));
            let is_id = self.model.columns().ids.contains(name) || names::is_id(name);
            self.roles[column].or(declared.filter(|&role| role != Role::Label)).or(is_id.then_some(Role::Id))
        };
        Ok(schema.names.iter().enumerate().map(|column| role(column).unwrap_or(Role::Ignored)).collect())
    }
}

impl Reader {
    /// Opens the file, and finds the model's columns in it.
    pub fn open(source: &Source, model: &Model, options: &ReadOptions) -> Result<Self> {
        let options = options.or_as_trained(model.columns());
        Input::open(source, &options, Some(model))
            .and_then(|(_, input)| Self::of_input(input, source.name(), model, &options))
            .map_err(|error| named(error, source.name()))
    }

    pub(crate) fn of_input(mut input: Input, name: &str, model: &Model, options: &ReadOptions) -> Result<Self> {
        let (given, mut columns) = (roles::given(&input.schema.names, options, true)?, feature_columns(model));
        let listed = roles::listed(&input.schema.names, options)?;
        let mut search = Search { model, input: &input, roles: given, listed, notices: Vec::new() };
        let (roles, mut notices) = (search.run(&mut columns)?, search.notices);
        input.notices.append(&mut notices);
        let numeric = columns.iter().filter(|source| source.categories.is_none()).map(|source| source.column);
        numeric.chain(with_role(&roles, Role::Weight)).for_each(|column| input.read_as_numbers(column));
        let merged = &model.columns().merged;
        let mut merging = ClassChoice::remembered(merged);
        if let Some(text) = &options.classes {
            let label = with_role(&roles, Role::Label).next().ok_or_else(|| {
                bad_data("`classes` needs labels, and no column holds them").with_help("name it with `label`")
            })?;
            let (head, known) = (input.head()?, model.classes().iter().chain(merged.values().flatten()));
            merging = ClassChoice::parse(text, known.map(String::as_str).chain(head.cells(label)))?.with_merged(merged);
            input.choice.keep_classes(&merging, label, &input.schema.names);
        }
        let blank = Table {
            source: name.to_owned(),
            features: model.features().to_vec(),
            columns: model.columns().clone(),
            ids: with_role(&roles, Role::Id).map(|at| (input.schema.names[at].clone(), Texts::default())).collect(),
            memory: options.memory,
            is_memory_given: options.is_memory_given,
            ..Table::default()
        };
        Ok(Self { input, columns, roles, classes: model.classes().to_vec(), merging, has_ended: false, blank })
    }

    /// The names of the columns that identify a row.
    pub fn id_names(&self) -> Vec<String> {
        self.blank.ids.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Whether the file has a column of labels.
    pub fn has_labels(&self) -> bool {
        self.roles.contains(&Role::Label)
    }

    /// Up to this many further rows, with an empty label where they have none. The table has no rows at the end of the file.
    pub fn next_rows(&mut self, most: usize) -> Result<Table> {
        self.take(most, Keep::All).map_err(|error| named(error, &self.blank.source))
    }

    /// All further rows that have a label.
    pub fn labelled(mut self) -> Result<Table> {
        let label = with_role(&self.roles, Role::Label).next();
        let table =
            match label.map(|label| (self.take(usize::MAX, Keep::Labelled(label)), &self.input.schema.names[label])) {
                None => Err(bad_data("no column holds the labels").with_help("name it with `label`")),
                Some((Ok(table), _)) if table.row_count() == 0 && table.unchosen > 0 && table.unlabelled == 0 => {
                    Err(self.input.choice.unmatched().next().unwrap_or(self.input.choice.none_left()))
                }
                Some((Ok(table), name)) if table.row_count() == 0 => Err(no_labels(name)),
                Some((table, _)) => table,
            };
        table.map_err(|error| named(error, &self.blank.source))
    }

    fn take(&mut self, most: usize, keep: Keep) -> Result<Table> {
        let needed_label = if let Keep::Labelled(label) = keep { Some(label) } else { None };
        // Only scores need the groups and weights, so prediction does not mind gaps in them.
        let is_idle = |role: Role| needed_label.is_none() && role.describes_sampling();
        let roles: Vec<Role> =
            self.roles.iter().map(|&role| if is_idle(role) { Role::Ignored } else { role }).collect();
        let needs: Vec<Need> = roles.iter().map(|role| role.need()).collect();
        let mut is_numeric: Vec<bool> = roles.iter().map(|&role| role == Role::Weight).collect();
        self.columns.iter().for_each(|source| is_numeric[source.column] = source.categories.is_none());

        let (mut table, mut numbers, mut unlabelled) = (self.blank.clone(), Vec::new(), 0);
        let (at_once, width) = ((CELLS_AT_ONCE / needs.len()).max(1), table.features.len());
        let mut streamed =
            table.memory.map(|memory| RowWriter::new(0, width, size_of::<f64>() * limits::room_for_cells(memory)));
        while table.positions.len() < most {
            let mut loaded = self.input.load(at_once.min(most - table.positions.len()), &needs, keep)?;
            if loaded.rows() == 0 {
                if !std::mem::replace(&mut self.has_ended, true) {
                    // New rows may well lack a class or a value, so here that is no error.
                    self.input.warnings.extend(self.input.choice.unmatched().map(|error| error.to_string()));
                    self.input.notices.extend(self.input.choice.notice());
                }
                break;
            }
            with_role(&roles, Role::Label).for_each(|label| self.merging.rename(&mut loaded, label));
            roles::check_numbers(&self.input.schema, &loaded, |column| is_numeric[column])?;
            unlabelled += needed_label.map_or(0, |label| assembly::drop_unlabelled(&mut loaded, label));
            assembly::add_companions(&mut table, &mut loaded, &roles, &self.input.schema.names)?;
            let (mut features, _) = assembly::features(loaded, &mut self.columns, &mut table.notices)?;
            if let Some(writer) = &mut streamed {
                writer.push(features)?;
                table.labels.compact();
            } else if numbers.is_empty() {
                numbers = features;
            } else {
                limits::make_room(&mut numbers, table.positions.len(), width)?;
                numbers.append(&mut features);
            }
        }
        table.set_rows(streamed.map_or(Ok(RowStore::Held(numbers)), RowWriter::finish)?);
        if let Some(label) = with_role(&roles, Role::Label).next() {
            let levels =
                Levels::of(table.labels.iter(), self.input.schema.types[label], &self.input.rules, &self.classes);
            let spellings = levels.values.iter().zip(places_among(&levels.values, &self.classes));
            let as_trained = spellings.map(|(own, class)| class.map_or(own, |class| &self.classes[class]).clone());
            table.labels = levels.spelled(&as_trained.collect::<Vec<_>>());
        }
        table.notices.splice(..0, self.input.notices.drain(..).chain(unlabelled_notice(unlabelled)));
        (table.unlabelled, table.unchosen) = (unlabelled, self.input.choice.left_out);
        table.warnings.append(&mut self.input.warnings);
        Ok(table)
    }
}
