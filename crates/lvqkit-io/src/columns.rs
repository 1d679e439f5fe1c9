//! Rows of a table, with what is known of each column, before any has a role.

use foldhash::HashSet;
use lvqkit::Result;

use crate::Texts;
use crate::cells::{CellRules, Fault, NumberParser, clean};
use crate::levels::Levels;
use crate::schema::Type;
use crate::spill::{PART_CELLS, Spill};
use crate::table::Positions;
use crate::words::{has_unit, is_date, is_marked_number};

/// No more distinct values than this are counted.
pub(crate) const MANY: usize = 1001;

/// What is wanted of a column. Keeping every cell's spelling would double the time that reading takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Nothing,
    #[default]
    Numbers,
    NumbersAndTexts,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub need: Need,
    pub words: usize,
    /// The first cell that gave no number, with its row and the cause.
    pub fault: Option<(usize, String, Fault)>,
    /// The cells as written, if they were asked for.
    pub texts: Option<Texts>,
}

impl Profile {
    pub fn new(need: Need) -> Self {
        Self { need, texts: (need == Need::NumbersAndTexts).then(Texts::default), ..Self::default() }
    }

    /// Notes a cell, and gives its number or NaN. A workbook may have `stored` that number itself.
    #[inline(always)]
    pub fn take(
        &mut self,
        cell: &str,
        stored: Option<f64>,
        row: usize,
        parser: &mut NumberParser,
        rules: &CellRules,
    ) -> f64 {
        if let Some(texts) = &mut self.texts {
            texts.push(clean(cell));
        }
        let number = match stored {
            _ if self.need == Need::Nothing => Ok(f64::NAN),
            Some(number) if !parser.is_percent => Ok(if rules.is_missing_word(cell) { f64::NAN } else { number }),
            _ => parser.parse(cell, rules),
        };
        number.unwrap_or_else(|fault| self.note(fault, cell, row))
    }

    #[inline(never)]
    fn note(&mut self, fault: Fault, cell: &str, row: usize) -> f64 {
        self.words += usize::from(fault.may_be_text());
        self.fault.get_or_insert_with(|| (row, clean(cell).to_owned(), fault));
        f64::NAN
    }

    /// Adds what later rows have shown, which were counted from `first_row`.
    pub fn append(&mut self, later: Self, first_row: usize) {
        self.words += later.words;
        self.fault = self.fault.take().or(later.fault.map(|(row, cell, fault)| (first_row + row, cell, fault)));
        self.texts.iter_mut().zip(later.texts).for_each(|(texts, later)| texts.append(later));
    }
}

pub(crate) struct Loaded {
    pub width: usize,
    /// Every cell as a number, or NaN. Those of a column that is declared as text mean nothing.
    pub numbers: Vec<f64>,
    /// Once the cells have outgrown their room, they lie here. `numbers` then has only those that were read since.
    pub spill: Option<Spill>,
    /// The most cells that may stay in memory, if there is such a limit.
    pub room: Option<usize>,
    pub positions: Positions,
    pub profiles: Vec<Profile>,
    pub types: Vec<Type>,
    pub rules: CellRules,
}

impl Loaded {
    pub fn rows(&self) -> usize {
        self.positions.len()
    }

    /// How many of the rows are in `numbers`. They are the last ones.
    pub fn held_rows(&self) -> usize {
        self.rows() - self.spill.as_ref().map_or(0, Spill::rows)
    }

    /// A copy of rows that all lie in memory.
    pub fn held_copy(&self) -> Self {
        let (numbers, positions, profiles) = (self.numbers.clone(), self.positions.clone(), self.profiles.clone());
        Self {
            numbers,
            spill: None,
            positions,
            profiles,
            types: self.types.clone(),
            rules: self.rules.clone(),
            ..*self
        }
    }

    /// Whether a table of this many rows would have to lie on disk.
    pub fn is_too_large(&self, rows: usize) -> bool {
        self.room.is_some_and(|room| rows.saturating_mul(self.width) > room)
    }

    /// Moves the cells from memory to disk.
    pub fn spill(&mut self) -> Result<()> {
        let held = self.held_rows() * self.width;
        let spill = if let Some(spill) = &mut self.spill { spill } else { self.spill.insert(Spill::new(self.width)?) };
        spill.push(&self.numbers[..held])?;
        self.numbers.clear();
        self.numbers.shrink_to(8 * PART_CELLS);
        self.profiles.iter_mut().filter_map(|profile| profile.texts.as_mut()).for_each(Texts::compact);
        Ok(())
    }

    /// Does so if the table has outgrown its room, and enough cells have come to be worth the writing.
    pub fn spill_if_due(&mut self) -> Result<()> {
        let is_due = match self.spill {
            Some(_) => self.held_rows() * self.width >= PART_CELLS,
            None => self.is_too_large(self.rows()),
        };
        if is_due { self.spill() } else { Ok(()) }
    }

    /// Adds the next rows of the same file, which all lie in memory.
    pub fn append(&mut self, mut later: Self) {
        self.numbers.append(&mut later.numbers);
        self.positions.append(&later.positions);
        self.profiles.iter_mut().zip(later.profiles).for_each(|(profile, later)| profile.append(later, 0));
        self.types = later.types;
    }

    /// Keeps only these rows, which must be in rising order. From here on, no cell may await its spilling.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        let (before, width) = (std::mem::take(&mut self.positions), self.width);
        rows.iter().for_each(|&row| self.positions.push(before.of(row)));
        if let Some(spill) = &mut self.spill {
            spill.keep_rows(rows);
        } else {
            for (at, &row) in rows.iter().enumerate() {
                self.numbers.copy_within(row * width..(row + 1) * width, at * width);
            }
            self.numbers.truncate(rows.len() * width);
        }
        for texts in self.profiles.iter_mut().filter_map(|profile| profile.texts.as_mut()) {
            *texts = Texts::compactly(rows.iter().filter_map(|&row| texts.get(row)));
        }
    }

    /// Each row's number in a column, or NaN.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let held = self.numbers.iter().skip(column).step_by(self.width).copied();
        self.spill.iter().flat_map(move |spill| spill.column(column)).chain(held)
    }

    /// The column's numbers, without the cells that have none.
    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let has_none = self.types[column].is_text() || self.profiles[column].words == self.rows();
        self.column(column).take(if has_none { 0 } else { self.rows() }).filter(|value| !value.is_nan())
    }

    /// The column's cells as written, if they were kept.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.profiles[column].texts.iter().flat_map(Texts::iter)
    }

    pub fn levels(&self, column: usize) -> Levels {
        Levels::of(self.cells(column), self.types[column], &self.rules, &[])
    }

    /// The column's cells as written, without the missing ones.
    pub fn texts(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.cells(column).filter(|cell| !self.rules.is_missing_word(cell))
    }

    pub fn is_empty(&self, column: usize) -> bool {
        // One word that marks a missing number, such as "none", may fill a column that holds nothing.
        let fewest_words = if self.types[column].is_text() { 1 } else { 2 };
        self.profiles[column].fault.is_none()
            && self.values(column).next().is_none()
            && self.distinct_texts(column, 2) < fewest_words
    }

    /// Whether it is words, as opposed to numbers with some stray words among them.
    pub fn is_text(&self, column: usize) -> bool {
        let words = self.profiles[column].words;
        if self.types[column] != Type::Guessed {
            return self.types[column].is_text() || (self.types[column] == Type::Boolean && words > 0);
        }
        if words == 0 {
            return self.profiles[column].fault.is_none()
                && self.values(column).next().is_none()
                && self.distinct_texts(column, 2) == 2;
        }
        // Measurements that are mostly "n.d." are measurements still.
        let has_measurements = !self.is_whole(column) || self.distinct_numbers(column, 11) > 10;
        words > self.values(column).count()
            && !(has_measurements
                && self.distinct_texts(column, MANY).saturating_sub(self.distinct_numbers(column, MANY)) <= 5)
    }

    pub fn is_mostly(&self, column: usize, test: fn(&str) -> bool) -> bool {
        2 * self.texts(column).take(100).filter(|cell| test(cell)).count() > self.texts(column).take(100).count()
    }

    pub fn has_dates(&self, column: usize) -> bool {
        match self.types[column] {
            Type::Time => true,
            Type::Category => false,
            _ => self.is_text(column) && self.is_mostly(column, is_date),
        }
    }

    pub fn has_units(&self, column: usize) -> bool {
        self.types[column] == Type::Guessed
            && self.is_mostly(column, has_unit)
            && (self.distinct_texts(column, 11) > 10 || self.is_mostly(column, |cell| cell.contains(['.', ','])))
    }

    /// Whether it is measurements that a unit or some other mark keeps from being read as numbers.
    pub fn has_marked_numbers(&self, column: usize) -> bool {
        self.has_units(column)
            || (self.types[column] == Type::Guessed
                && self.is_mostly(column, is_marked_number)
                && !self.has_few_values(column))
    }

    pub fn is_whole(&self, column: usize) -> bool {
        self.values(column).all(|value| value.fract() == 0.0)
    }

    pub fn distinct_numbers(&self, column: usize, most: usize) -> usize {
        count_distinct(self.values(column).map(|value| (value + 0.0).to_bits()), most)
    }

    pub fn distinct_texts(&self, column: usize, most: usize) -> usize {
        count_distinct(self.texts(column), most)
    }

    /// Whether it has two or more values, but few enough for classes or categories.
    pub fn has_few_values(&self, column: usize) -> bool {
        if self.types[column] == Type::Category {
            return self.distinct_texts(column, 2) == 2;
        }
        if self.is_text(column) {
            let (count, present) = (self.distinct_texts(column, 52), self.texts(column).take(1000).count());
            return (2..=50).contains(&count) && (count == 2 || 2 * count <= present);
        }
        self.is_whole(column) && (2..=(self.rows() / 2).clamp(2, 20)).contains(&self.distinct_numbers(column, 21))
    }

    /// Whether it counts the rows, from 0 or 1.
    pub fn is_counter(&self, column: usize) -> bool {
        self.rows() >= 10
            && [0, 1]
                .iter()
                .any(|&first| self.values(column).eq((first..first + self.rows()).map(|number| number as f64)))
    }
}

pub(crate) fn count_distinct<T: std::hash::Hash + Eq + Copy>(values: impl Iterator<Item = T>, most: usize) -> usize {
    let (mut seen, mut last) = (HashSet::default(), None);
    for value in values {
        if last.replace(value) != Some(value) && seen.insert(value) && seen.len() == most {
            break;
        }
    }
    seen.len()
}
