//! A whole table in memory, with what is known of each column, before any has a role.

use csv::StringRecord;
use foldhash::HashSet;
use lvqkit::Result;

use crate::cells::{CellRules, Fault, NumberParser, clean, has_unit, is_date};
use crate::grid::Grid;
use crate::{ReadOptions, Source, Texts, bulk, limits};

/// No more distinct values than this are counted.
pub(crate) const MANY: usize = 1001;

#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub words: usize,
    /// The first cell that gave no number, with its row and the cause.
    pub fault: Option<(usize, String, Fault)>,
    /// The cells as written, if they were asked for.
    pub texts: Option<Texts>,
}

impl Profile {
    /// Notes a cell, and gives its number or NaN.
    #[inline]
    pub fn take(&mut self, cell: &str, row: usize, parser: &mut NumberParser, rules: &CellRules) -> f64 {
        if let Some(texts) = &mut self.texts {
            texts.push(clean(cell));
        }
        parser.parse(cell, rules).unwrap_or_else(|fault| {
            self.words += usize::from(fault == Fault::Word);
            self.fault.get_or_insert_with(|| (row, clean(cell).to_owned(), fault));
            f64::NAN
        })
    }

    /// Adds what later rows have shown, which were counted from `first_row`.
    pub fn append(&mut self, later: Self, first_row: usize) {
        self.words += later.words;
        self.fault = self.fault.take().or(later.fault.map(|(row, cell, fault)| (first_row + row, cell, fault)));
        self.texts.iter_mut().zip(later.texts).for_each(|(texts, later)| texts.append(&later));
    }
}

#[derive(Clone)]
pub(crate) struct Loaded {
    pub width: usize,
    /// Every cell as a number, or NaN.
    pub numbers: Vec<f64>,
    pub positions: crate::table::Positions,
    pub profiles: Vec<Profile>,
    pub rules: CellRules,
}

impl Loaded {
    pub fn read(source: &Source, options: &ReadOptions, grid: &mut Grid, keeps_text: &[bool]) -> Result<Self> {
        let profiles = keeps_text
            .iter()
            .map(|&keeps| Profile { texts: keeps.then(Texts::default), ..Profile::default() })
            .collect();
        let mut loaded = Self {
            width: grid.width(),
            numbers: Vec::new(),
            positions: Default::default(),
            profiles,
            rules: grid.rules.clone(),
        };
        let (mut record, head) = (StringRecord::new(), grid.sample(0).count());
        loaded.take_rows(grid, head, &mut record)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if options.threads == 0 { cores } else { options.threads.min(cores) }.min(16);
        match grid.plain_rest(source, options).and_then(|rest| bulk::finish(&loaded, rest, threads)) {
            Some(whole) => Ok(whole),
            None => loaded.take_rows(grid, usize::MAX, &mut record).map(|()| loaded),
        }
    }

    fn take_rows(&mut self, grid: &mut Grid, until: usize, record: &mut StringRecord) -> Result<()> {
        while grid.rows < until && grid.next_row(record)? {
            if record.iter().any(|cell| !clean(cell).is_empty()) {
                limits::check_size(self.rows() + 1, self.width)?;
                self.positions.push(grid.rows - 1);
                let cells = record.iter().zip(&mut grid.parsers).zip(&mut self.profiles);
                self.numbers.extend(
                    cells.map(|((cell, parser), profile)| profile.take(cell, grid.rows - 1, parser, &grid.rules)),
                );
            }
        }
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.positions.len()
    }

    /// The column's numbers, without the cells that have none.
    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let rows = if self.profiles[column].words == self.rows() { 0 } else { self.rows() };
        self.numbers.iter().skip(column).step_by(self.width).take(rows).copied().filter(|value| !value.is_nan())
    }

    /// The column's cells as written, without the missing ones.
    pub fn texts(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.profiles[column].texts.iter().flat_map(Texts::iter).filter(|cell| !self.rules.is_missing_word(cell))
    }

    pub fn is_empty(&self, column: usize) -> bool {
        self.profiles[column].fault.is_none()
            && self.values(column).next().is_none()
            && self.distinct_texts(column, 2) < 2
    }

    /// Whether it is words, as opposed to numbers with some stray words among them.
    pub fn is_text(&self, column: usize) -> bool {
        let words = self.profiles[column].words;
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

    fn is_mostly(&self, column: usize, test: fn(&str) -> bool) -> bool {
        2 * self.texts(column).take(100).filter(|cell| test(cell)).count() > self.texts(column).take(100).count()
    }

    pub fn has_dates(&self, column: usize) -> bool {
        self.is_text(column) && self.is_mostly(column, is_date)
    }

    pub fn has_units(&self, column: usize) -> bool {
        self.is_mostly(column, has_unit)
            && (self.distinct_texts(column, 11) > 10 || self.is_mostly(column, |cell| cell.contains(['.', ','])))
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
