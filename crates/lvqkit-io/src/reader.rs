//! Reading a new file for a model, which says what the columns are.

use std::collections::{BTreeSet, HashMap};

use csv::StringRecord;
use lvqkit::internal::listing;
use lvqkit::{Model, Result};
use ndarray::Array2;

use crate::cells::{Kind, clean};
use crate::grid::Grid;
use crate::roles::{self, Role};
use crate::table::{named, push_category, required, unlabelled_notice};
use crate::{ReadOptions, Source, Table, Texts, bad_data, limits, names};

/// A column that the model reads, and the features that it fills.
struct Input {
    name: String,
    features: Vec<usize>,
    categories: Option<Vec<String>>,
    column: usize,
    unseen: BTreeSet<String>,
}

/// Reads a file for a model: features by name and in any order, and text files in constant memory.
pub struct Reader {
    grid: Grid,
    inputs: Vec<Input>,
    roles: Vec<Option<Role>>,
    /// The names and the file's name, without rows.
    blank: Table,
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Reader").field("source", &self.blank.source).finish_non_exhaustive()
    }
}

fn inputs_of(model: &Model) -> Vec<Input> {
    let input = |name: &String, features, categories| Input {
        name: name.clone(),
        features,
        categories,
        column: 0,
        unseen: BTreeSet::new(),
    };
    let mut numeric: HashMap<&str, usize> = model.features().iter().map(String::as_str).zip(0..).collect();
    let mut inputs: Vec<Input> = (model.columns().categories.iter())
        .map(|(name, values)| {
            input(
                name,
                values.iter().filter_map(|value| numeric.remove(&*format!("{name}={value}"))).collect(),
                Some(values.clone()),
            )
        })
        .collect();
    inputs.extend(numeric.into_values().map(|feature| input(&model.features()[feature], vec![feature], None)));
    inputs.sort_by_key(|input| input.features.first().copied());
    inputs
}

impl Reader {
    /// Opens the file, and finds the model's columns in it.
    pub fn open(source: &Source, model: &Model, options: &ReadOptions) -> Result<Self> {
        let open = || {
            let inputs = inputs_of(model);
            let options = ReadOptions {
                below_limit: options.below_limit.or(model.columns().below_limit),
                missing: options.missing.clone().or(model.columns().missing.clone()),
                ..options.clone()
            };
            let grid =
                Grid::open(source, &options, Some(&inputs.iter().map(|input| input.name.clone()).collect::<Vec<_>>()))?;
            let roles = roles::given(&grid.schema.names, &options, true)?;
            let blank = Table {
                source: source.name().to_owned(),
                features: model.features().to_vec(),
                columns: model.columns().clone(),
                ..Table::default()
            };
            let mut reader = Self { grid, inputs, roles, blank };
            reader.find_inputs(model).map(|()| reader)
        };
        open().map_err(|error| named(error, source.name()))
    }

    fn holds_classes(&self, column: usize, model: &Model) -> bool {
        let cells = self.grid.sample(column).filter(|cell| !self.grid.rules.is_missing_word(cell));
        10 * cells.clone().filter(|cell| model.classes().iter().any(|class| class == cell)).count() > 9 * cells.count()
    }

    fn find_inputs(&mut self, model: &Model) -> Result<()> {
        let (names, learned) = (self.grid.schema.names.clone(), model.columns());
        let is_like_training = learned.unnamed == Some(names.len());
        let mut places: HashMap<String, usize> = HashMap::new();
        if self.grid.schema.is_named {
            places.extend(names.iter().cloned().zip(0..));
        }
        if is_like_training && self.inputs.iter().all(|input| !places.contains_key(&input.name)) {
            places.extend((0..names.len()).map(|column| (format!("x{}", column + 1), column)));
        }
        let lacking: Vec<&String> =
            self.inputs.iter().map(|input| &input.name).filter(|name| !places.contains_key(*name)).collect();
        if lacking.is_empty() {
            self.inputs.iter_mut().for_each(|input| input.column = places[&input.name]);
        } else if self.grid.schema.is_named {
            let error = bad_data(format!("the model needs the column {}, which this table lacks", listing(lacking)));
            return Err(error.with_help(format!(
                "its columns are {}; add the column, with empty cells if it was not measured",
                listing(&names)
            )));
        } else {
            self.match_by_position(model)?;
        }
        let mut wanted = vec![None; names.len()];
        self.inputs.iter().for_each(|input| {
            wanted[input.column] = Some(if input.categories.is_some() { Role::Categorical } else { Role::Numeric })
        });
        for ((role, wanted), name) in self.roles.iter_mut().zip(wanted).zip(&names) {
            let is_feature = matches!(role, Some(Role::Numeric | Role::Categorical));
            if *role != wanted && (is_feature || (wanted.is_some() && role.is_some_and(|role| role != Role::Id))) {
                let learned = wanted.map_or("no feature", |role| {
                    if role == Role::Numeric { "a numeric feature" } else { "a categorical feature" }
                });
                return Err(bad_data(format!("the model knows the column {name:?} as {learned}"))
                    .with_help("leave out the flag that gives it another role"));
            }
            *role = role.or(wanted);
        }

        if !self.roles.contains(&Some(Role::Label)) {
            let open = || (0..names.len()).filter(|&column| self.roles[column].is_none());
            let only = |columns: Vec<usize>| (columns.len() == 1).then(|| columns[0]);
            let label = (learned
                .label
                .as_ref()
                .and_then(|name| places.get(name).copied())
                .filter(|&column| self.roles[column].is_none()))
            .or_else(|| {
                only(
                    open()
                        .filter(|&column| {
                            names::label_rank(&names[column]) > 0 || self.grid.schema.label == Some(column)
                        })
                        .collect(),
                )
            })
            .or_else(|| only(open().filter(|&column| self.holds_classes(column, model)).collect()));
            label.into_iter().for_each(|column| self.roles[column] = Some(Role::Label));
        }
        for (column, name) in names.iter().enumerate() {
            if learned.ids.contains(name)
                || names::is_id(name)
                || (column == 0 && self.grid.is_nameless[0] && self.grid.schema.is_named)
            {
                self.roles[column].get_or_insert(Role::Id);
            }
        }
        Ok(())
    }

    /// For a table without a header: its columns must be the model's in their order, with at most a label and text beside them.
    fn match_by_position(&mut self, model: &Model) -> Result<()> {
        let mut open: Vec<usize> = (0..self.grid.width())
            .filter(|&column| self.roles[column].is_none() && self.grid.schema.label != Some(column))
            .collect();
        let has_categories = !model.columns().categories.is_empty();
        if open.len() > self.inputs.len() && !has_categories {
            let count = |column: usize, kind| {
                self.grid.sample(column).filter(|cell| self.grid.rules.kind(cell) == kind).count()
            };
            open.retain(|&column| count(column, Kind::Word) <= count(column, Kind::Number));
        }
        if open.len() == self.inputs.len() + 1 {
            let ends = [open[0], open[open.len() - 1]]
                .map(|column| Some(column).filter(|&column| self.holds_classes(column, model)));
            open.retain(|&column| ends[0].xor(ends[1]) != Some(column));
        }
        if open.len() != self.inputs.len() {
            let error =
                bad_data(format!("it has no header, and {} columns for the model's {}", open.len(), self.inputs.len()));
            return Err(
                error.with_help("add a header, or set the other columns aside by position with `label` and `ignore`")
            );
        }
        self.inputs.iter_mut().zip(open).for_each(|(input, column)| input.column = column);
        if model.columns().unnamed.is_none() {
            self.grid.notices.push(format!(
                "it has no header, so its columns are taken to be {}",
                listing(self.inputs.iter().map(|input| &input.name))
            ));
        }
        Ok(())
    }

    fn with_role(&self, wanted: Role) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(move |&column| self.roles[column] == Some(wanted))
    }

    /// The names of the columns that identify a row.
    pub fn id_names(&self) -> Vec<String> {
        self.with_role(Role::Id).map(|column| self.grid.schema.names[column].clone()).collect()
    }

    /// Whether the file has a column of labels.
    pub fn has_labels(&self) -> bool {
        self.with_role(Role::Label).next().is_some()
    }

    /// Up to this many further rows, with an empty label where they have none. The table has no rows at the end of the file.
    pub fn next_rows(&mut self, most: usize) -> Result<Table> {
        self.take(most, false).map_err(|error| named(error, &self.blank.source))
    }

    /// All further rows that have a label.
    pub fn labelled(mut self) -> Result<Table> {
        let error = bad_data("no column holds the labels").with_help("name it with `label`");
        (if self.has_labels() { self.take(usize::MAX, true) } else { Err(error) })
            .map_err(|error| named(error, &self.blank.source))
    }

    fn take(&mut self, most: usize, needs_label: bool) -> Result<Table> {
        let [label, group, weight] = [Role::Label, Role::Group, Role::Weight].map(|role| self.with_role(role).next());
        let (ids, width): (Vec<usize>, _) = (self.with_role(Role::Id).collect(), self.blank.features.len());
        let mut table = Table {
            ids: self.id_names().into_iter().map(|name| (name, Texts::default())).collect(),
            ..self.blank.clone()
        };
        let (mut record, mut numbers, mut values, mut unlabelled) = (StringRecord::new(), Vec::new(), Vec::new(), 0);
        let grid = &mut self.grid;
        while table.positions.len() < most && grid.next_row(&mut record)? {
            let (row, start, rules, names) = (grid.rows - 1, numbers.len(), &grid.rules, &grid.schema.names);
            let present = |column: usize| Some(clean(&record[column])).filter(|cell| !rules.is_missing_word(cell));
            if needs_label && label.and_then(present).is_none() {
                unlabelled += usize::from(record.iter().any(|cell| !clean(cell).is_empty()));
                continue;
            }
            limits::check_size(table.positions.len() + 1, width)?;
            let mut number = |column: usize| {
                grid.parsers[column]
                    .parse(&record[column], rules)
                    .map_err(|fault| fault.error(row, &names[column], clean(&record[column])))
            };
            numbers.resize(start + width, f64::NAN);
            for input in &mut self.inputs {
                let Some(known) = &input.categories else {
                    numbers[start + input.features[0]] = number(input.column)?;
                    continue;
                };
                values.clear();
                let cell = clean(&record[input.column]);
                if !push_category(&mut values, known, cell)
                    && !rules.is_missing_word(cell)
                    && input.unseen.len() < 5
                    && input.unseen.insert(cell.to_owned())
                {
                    table.notices.push(format!(
                        "row {}: training never saw {} in {:?}, so it counts as missing",
                        row + 1,
                        crate::quoted(cell),
                        input.name
                    ));
                }
                input.features.iter().zip(&values).for_each(|(&feature, &value)| numbers[start + feature] = value);
            }
            table.positions.push(row);
            table.labels.push(label.and_then(present).unwrap_or_default());
            table.ids.iter_mut().zip(&ids).for_each(|((_, texts), &column)| texts.push(clean(&record[column])));
            if let Some(column) = group.filter(|_| needs_label) {
                table.groups.get_or_insert_default().push(required(present(column), row, &names[column], "group")?);
            }
            if let Some(column) = weight.filter(|_| needs_label) {
                table.weights.get_or_insert_default().push(required(
                    Some(number(column)?).filter(|weight| !weight.is_nan()),
                    row,
                    &names[column],
                    "weight",
                )?);
            }
        }
        table.rows = Array2::from_shape_vec((table.positions.len(), width), numbers).unwrap_or_default();
        table.notices.splice(..0, grid.notices.drain(..).chain(unlabelled_notice(unlabelled)));
        Ok(table)
    }
}
