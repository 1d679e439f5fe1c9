//! Which rows are read: the options `where` and `classes`.
//!
//! A row is judged before any of its cells is parsed, so blanks and quality controls that are left out can cause no error
//! and add no category.

use std::collections::{BTreeMap, BTreeSet};

use lvqkit::internal::identity::identity;
use lvqkit::internal::listing;
use lvqkit::internal::name_lists::split_between_names;
use lvqkit::{Error, ErrorKind, Result};

use crate::Texts;
use crate::cells::{CellRules, clean};
use crate::columns::Loaded;
use crate::names;
use crate::schema::Type;

/// A message lists no more of a column's values than this.
const MOST_VALUES_KEPT: usize = 13;

fn bad_option(message: String, help: &str) -> Error {
    Error::new(ErrorKind::Setting, message).with_help(help)
}

/// What all spellings of a value have in common. A code with leading zeros, such as 007, equals only itself.
fn key(value: &str) -> String {
    let is_padded = value.starts_with('0') && value[1..].starts_with(|c: char| c.is_ascii_digit());
    if is_padded { value.to_owned() } else { identity(value) }
}

/// A test of one column: its cell must be one of the values, or none of them.
#[derive(Clone, Debug)]
struct Condition {
    option: &'static str,
    column: usize,
    column_name: String,
    keeps_matches: bool,
    /// Each value as it was typed, by its key.
    values: BTreeMap<String, String>,
    /// The key of all the values with their commas, which may be one value after all.
    whole: Option<String>,
    matched: BTreeSet<String>,
    examples: BTreeSet<String>,
}

impl Condition {
    fn new(option: &'static str, column: usize, names: &[String], values: &[String]) -> Self {
        Self {
            option,
            column,
            column_name: names[column].clone(),
            keeps_matches: true,
            values: values.iter().map(|value| (key(value), value.clone())).collect(),
            whole: None,
            matched: BTreeSet::new(),
            examples: BTreeSet::new(),
        }
    }

    /// Reads `COLUMN=A,B` or `COLUMN!=A`. The column's name and the values may have equals signs of their own.
    fn parse(text: &str, names: &[String]) -> Result<Self> {
        let split_at = |(at, _): (usize, &str)| {
            let (column, values) = (&text[..at], text[at + 1..].trim());
            let without_mark = column.strip_suffix('!').filter(|_| !names.iter().any(|name| name == column));
            let column = names::one(names, "where", Some(&without_mark.unwrap_or(column).to_owned()))?.unwrap_or(0);
            let listed: Vec<String> = values.split(',').map(|value| value.trim().to_owned()).collect();
            let whole = (listed.len() > 1).then(|| key(values));
            Ok(Self { keeps_matches: without_mark.is_none(), whole, ..Self::new("where", column, names, &listed) })
        };
        let mut readings = text.match_indices('=').map(split_at);
        match readings.clone().find(Result::is_ok).or_else(|| readings.next()) {
            Some(reading) if reading.is_ok() || !text.contains(['<', '>']) => reading,
            _ => Err(bad_option(
                format!("`where` cannot be {text:?}"),
                "give COLUMN=A,B or COLUMN!=A; it compares for equality only",
            )),
        }
    }

    fn holds(&mut self, cell: &str, rules: &CellRules) -> bool {
        let cell = clean(cell);
        if self.examples.len() < MOST_VALUES_KEPT && !self.examples.contains(cell) {
            self.examples.insert(cell.to_owned());
        }
        // An empty value stands for a gap in any spelling.
        let keys = [Some(key(cell)), rules.is_missing_word(cell).then(String::new)];
        let is_named = |key: &String| self.values.contains_key(key) || self.whole.as_ref() == Some(key);
        let found = keys.into_iter().flatten().find(is_named);
        let is_match = found.is_some();
        self.matched.extend(found);
        is_match == self.keeps_matches
    }

    /// The complaint about values that no row had, which are most likely misspelt.
    fn unmatched(&self) -> Option<Error> {
        if self.whole.as_ref().is_some_and(|whole| self.matched.contains(whole)) {
            return None;
        }
        let unmatched = self.values.iter().filter(|(key, _)| !key.is_empty() && !self.matched.contains(*key));
        let unmatched = Some(listing(unmatched.map(|(_, value)| value))).filter(|list| !list.is_empty())?;
        let message = format!("`{}` names {unmatched}, but no row has that in {:?}", self.option, self.column_name);
        Some(bad_option(message, &format!("the column has {}", listing(&self.examples))))
    }
}

/// The classes to keep, each with the labels that it is made of.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClassChoice(BTreeMap<String, Vec<String>>);

impl ClassChoice {
    /// Reads `A,B` or `ill=A+B,well=C`. The known labels tell where a comma, plus or equals sign is part of a name.
    pub fn parse<'a>(text: &str, labels: impl Iterator<Item = &'a str>) -> Result<Self> {
        const HELP: &str = "give A,B to keep these classes, or ill=A+B,well=C to merge them too";
        let known: BTreeSet<String> = labels.collect::<BTreeSet<_>>().into_iter().map(key).collect();
        let is_label = |name: &str| known.contains(&key(name));
        let (mut classes, mut taken) = (BTreeMap::<String, Vec<String>>::new(), BTreeSet::new());
        for item in split_between_names(text, ",", &is_label) {
            let (class, members) = match item.split_once('=').filter(|_| !is_label(&item)) {
                Some((class, members)) => (class.trim().to_owned(), split_between_names(members, "+", &is_label)),
                // Labels that are merged without a new name keep the one that was typed.
                None => (item.clone(), split_between_names(&item, "+", &is_label)),
            };
            if class.is_empty() || members.iter().any(String::is_empty) {
                return Err(bad_option(format!("`classes` cannot be {text:?}"), HELP));
            }
            if let Some(twice) = members.iter().find(|member| !taken.insert(key(member))) {
                return Err(bad_option(format!("`classes` names {twice:?} twice"), HELP));
            }
            classes.entry(class).or_default().extend(members);
        }
        Ok(Self(classes))
    }

    /// The merging that a model was trained with, which drops no class.
    pub fn remembered(merged: &BTreeMap<String, Vec<String>>) -> Self {
        Self(merged.clone())
    }

    /// The classes that are not simply a label of the file.
    pub fn merged(&self) -> BTreeMap<String, Vec<String>> {
        self.0.clone().into_iter().filter(|(class, members)| members[..] != [class.clone()]).collect()
    }

    /// Lets the name of a class that the model has merged stand for its labels, and such a label for its class.
    pub fn with_merged(self, merged: &BTreeMap<String, Vec<String>>) -> Self {
        let mut classes = BTreeMap::<String, Vec<String>>::new();
        for (class, members) in self.0 {
            let has_it = |(_, labels): &(&String, &Vec<String>)| labels.iter().any(|label| key(label) == key(&class));
            let owner = merged.iter().find(has_it).filter(|_| !merged.contains_key(&class));
            let labels = members.into_iter().flat_map(|name| merged.get(&name).cloned().unwrap_or(vec![name]));
            classes.entry(owner.map_or(class.clone(), |(owner, _)| owner.clone())).or_default().extend(labels);
        }
        Self(classes)
    }

    /// Gives each loaded row's label the name of its class.
    pub fn rename(&self, loaded: &mut Loaded, label: usize) {
        let merged = self.merged();
        let pairs = merged.iter().flat_map(|(class, members)| members.iter().map(move |member| (key(member), class)));
        let classes: BTreeMap<String, &String> = pairs.collect();
        let Some(texts) = loaded.profiles[label].texts.as_mut().filter(|_| !classes.is_empty()) else { return };
        *texts =
            Texts::compactly(texts.iter().map(|cell| classes.get(&key(cell)).map_or(cell, |class| class.as_str())));
        if loaded.types[label] == Type::Boolean {
            loaded.types[label] = Type::Category;
        }
    }
}

/// All the conditions that a row must meet.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowChoice {
    conditions: Vec<Condition>,
    /// How many rows have failed one so far.
    pub left_out: usize,
}

impl RowChoice {
    pub fn new(conditions: &[String], names: &[String]) -> Result<Self> {
        let conditions = conditions.iter().map(|text| Condition::parse(text, names)).collect::<Result<_>>()?;
        Ok(Self { conditions, left_out: 0 })
    }

    pub fn keep_classes(&mut self, classes: &ClassChoice, label: usize, names: &[String]) {
        let members: Vec<String> = classes.0.values().flatten().cloned().collect();
        self.conditions.push(Condition::new("classes", label, names, &members));
    }

    pub fn is_open(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn tests(&self, column: usize) -> bool {
        self.conditions.iter().any(|condition| condition.column == column)
    }

    pub fn keeps<'a>(&mut self, cell: impl Fn(usize) -> &'a str, rules: &CellRules) -> bool {
        // Every condition sees every row, so that each learns which of its values the file has.
        let failed = self.conditions.iter_mut().map(|condition| condition.holds(cell(condition.column), rules));
        let is_kept = failed.filter(|holds| !holds).count() == 0;
        self.left_out += usize::from(!is_kept);
        is_kept
    }

    /// Drops the loaded rows that fail a condition. The tested columns must have their texts.
    pub fn apply(&mut self, loaded: &mut Loaded) {
        if !self.is_open() {
            let cell = |row: usize, column: usize| loaded.profiles[column].texts.as_ref()?.get(row);
            let is_kept = |&row: &usize| self.keeps(|column| cell(row, column).unwrap_or_default(), &loaded.rules);
            loaded.keep_rows(&(0..loaded.rows()).filter(is_kept).collect::<Vec<_>>());
        }
    }

    /// The complaints about values that no row had. They are complete once all the rows have been seen.
    pub fn unmatched(&self) -> impl Iterator<Item = Error> {
        self.conditions.iter().filter_map(Condition::unmatched)
    }

    /// The options that have chosen the rows, as a message names them.
    pub fn options(&self) -> String {
        let mut options: Vec<String> = self.conditions.iter().map(|test| format!("`{}`", test.option)).collect();
        options.dedup();
        options.join(" and ")
    }

    pub fn notice(&self) -> Option<String> {
        (self.left_out > 0).then(|| format!("rows left out by {}: {}", self.options(), self.left_out))
    }

    pub fn none_left(&self) -> Error {
        bad_option(format!("no row is left after {}", self.options()), "a row must meet every condition")
    }
}
