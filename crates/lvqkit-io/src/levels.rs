//! The distinct values of a label or category, each in one spelling.

use std::collections::BTreeMap;

use foldhash::HashMap;
use lvqkit::internal::identity::{boolean, composed, identity};
use lvqkit::internal::{listing, sort_classes};

use crate::Texts;
use crate::cells::CellRules;
use crate::numbers::narrowed;
use crate::schema::Type;

/// What the spellings that are one value within a column have in common.
///
/// `1`, `1.0` and `+1` are one number. `007` and `7`, or `1.10` and `1.1`, may be different codes, so they stay apart.
fn common_form(spelling: &str, declared: Type) -> String {
    let unsigned = spelling.strip_prefix('+').unwrap_or(spelling);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_whole = whole.parse::<i128>().is_ok() && !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0');
    match boolean(spelling) {
        _ if declared.is_text() => composed(spelling),
        Some(value) if declared == Type::Boolean => u8::from(value).to_string(),
        Some(value) => value.to_string(),
        None if is_whole => whole.to_owned(),
        None => composed(spelling),
    }
}

/// What values that are easily taken for each other have in common.
fn looks(value: &str) -> String {
    let is_visible =
        |c: &char| !c.is_whitespace() && !c.is_control() && !"\u{ad}\u{200b}\u{200c}\u{200d}\u{2060}".contains(*c);
    identity(narrowed(value).trim_end_matches('.')).to_lowercase().chars().filter(is_visible).collect()
}

pub(crate) struct Levels {
    /// They are in the order of a model's classes.
    pub values: Vec<String>,
    /// Each cell's place among the values, or `u32::MAX` if it is missing.
    codes: Vec<u32>,
    /// The spellings that gave way to a commoner one.
    dropped: Vec<String>,
}

impl Levels {
    /// Spellings that a model has `known` as different values are not joined. The first release joined none.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, declared: Type, rules: &CellRules, known: &[String]) -> Self {
        let mut uses = HashMap::<String, usize>::default();
        known.iter().for_each(|value| *uses.entry(common_form(value, declared)).or_default() += 1);
        let form = |spelling: &str| match common_form(spelling, declared) {
            form if uses.get(&form) > Some(&1) => spelling.to_owned(),
            form => form,
        };
        let (mut places, mut spellings) = (HashMap::<&str, u32>::default(), Vec::<(&str, usize)>::new());
        // Most columns have a few short values. Their last byte nearly always finds one, far sooner than a hash would.
        let mut by_last_byte = [0u32; 256];
        let count = |cell: &'a str| {
            let guess = &mut by_last_byte[usize::from(cell.bytes().last().unwrap_or(0))];
            if !spellings.get(*guess as usize).is_some_and(|(known, _)| known.bytes().eq(cell.bytes())) {
                *guess = *places.entry(cell).or_insert_with(|| {
                    spellings.push((cell, 0));
                    spellings.len() as u32 - 1
                });
            }
            let place = *guess;
            spellings[place as usize].1 += 1;
            place
        };
        let mut codes: Vec<u32> = cells.map(count).collect();

        let mut commonest_first: Vec<_> = spellings.iter().filter(|(cell, _)| !rules.is_missing_word(cell)).collect();
        commonest_first.sort_by_key(|&&(spelling, count)| (std::cmp::Reverse(count), spelling.len(), spelling));
        let mut by_form = HashMap::default();
        let chosen: HashMap<&str, &str> = (commonest_first.iter())
            .map(|&&(spelling, _)| (spelling, *by_form.entry(form(spelling)).or_insert(spelling)))
            .collect();
        let mut values: Vec<String> = by_form.into_values().map(str::to_owned).collect();
        sort_classes(&mut values);

        let places: HashMap<&str, u32> = values.iter().map(String::as_str).zip(0..).collect();
        let place = |(spelling, _): &(&str, usize)| chosen.get(spelling).map_or(u32::MAX, |value| places[value]);
        let recoded: Vec<u32> = spellings.iter().map(place).collect();
        codes.iter_mut().for_each(|code| *code = recoded[*code as usize]);
        let dropped = commonest_first.iter().map(|&&(spelling, _)| spelling).filter(|cell| !places.contains_key(cell));
        let dropped = dropped.map(str::to_owned).collect();
        Self { values, codes, dropped }
    }

    /// Each cell's place among the values, unless it is missing.
    pub fn codes(&self) -> impl Iterator<Item = Option<usize>> {
        self.codes.iter().map(|&code| (code != u32::MAX).then_some(code as usize))
    }

    /// The cells, with each value under its name in this list. A missing cell is empty.
    pub fn spelled(&self, names: &[String]) -> Texts {
        Texts::compactly(self.codes().map(|code| code.map_or("", |code| &names[code])))
    }

    pub fn has_joined_spellings(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// Tells of the spellings that were joined, and of the values that look alike but were not.
    pub fn notices(&self, column: &str) -> impl Iterator<Item = String> {
        let mut by_looks = BTreeMap::<String, Vec<&String>>::new();
        self.values.iter().for_each(|value| by_looks.entry(looks(value)).or_default().push(value));
        let alike = listing(by_looks.into_values().filter(|values| values.len() > 1).flatten());
        let notices = [
            ("only respell a commoner one are joined with it", listing(&self.dropped)),
            ("differ only in case or spelling are kept apart", alike),
        ];
        let notices = notices.into_iter().filter(|(_, values)| !values.is_empty());
        notices.map(move |(what, values)| format!("values of {column:?} that {what}: {values}"))
    }
}
