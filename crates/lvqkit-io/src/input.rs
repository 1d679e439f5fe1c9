//! An opened table of any format, whose rows can be loaded all at once or a part at a time.

use lvqkit::{Model, Result};

use crate::assembly::feature_columns;
use crate::cells::{CellRules, Kind, NumberParser, clean};
use crate::columns::{Loaded, Need, Profile};
use crate::formats::{self, Content, Opened, Row};
use crate::grid::{Grid, HEAD_CELLS, HEAD_ROWS};
use crate::header::is_blank;
use crate::row_choice::RowChoice;
use crate::schema::{Schema, Type};
use crate::spill::PART_CELLS;
use crate::typed::{self, Cursor, Typed};
use crate::{DecimalMark, Format, ReadOptions, Source, bulk, limits, marks, transpose};

/// What becomes of the rows of a text file or workbook that have nothing to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keep {
    All,
    /// A row without any cell is left out.
    Filled,
    /// The same, and no fault is noted in a row that lacks a label in this column.
    Labelled(usize),
}

enum Rows {
    Grid(Box<Grid>),
    /// The cursor, once there is one, stands at the next row.
    Typed(Typed, Option<Cursor>),
}

pub(crate) struct Input {
    pub schema: Schema,
    /// The encoding, the sheet and the like, by the option that sets each.
    pub details: Vec<(&'static str, String)>,
    pub notices: Vec<String>,
    pub warnings: Vec<String>,
    pub rules: CellRules,
    /// Only the rows that it keeps are loaded.
    pub choice: RowChoice,
    /// Whether its rows were made of the file's columns. NumPy turns its matrices itself.
    pub is_transposed: bool,
    /// They are chosen from the first rows. Those of a typed table serve only its columns of no declared type.
    parsers: Vec<NumberParser>,
    decimal: Option<DecimalMark>,
    /// The columns that are declared as times, but are to give numbers.
    times: Vec<usize>,
    rows: Rows,
    taken: usize,
}

impl Input {
    /// A model that the table is read for helps to recognise a header and to number a LIBSVM file's features.
    pub fn open(source: &Source, options: &ReadOptions, model: Option<&Model>) -> Result<(Format, Self)> {
        let (format, mut opened) = formats::open(source, options, model)?;
        let is_transposed = options.transpose && format != Format::Numpy;
        if is_transposed {
            let lines = match opened.content {
                Content::Lines(lines, _) => transpose::turned(lines)?,
                typed => {
                    let mut input = Self::new(Opened::new(typed), &ReadOptions::default(), &[])?;
                    let loaded = input.load_all(&vec![Need::NumbersAndTexts; input.schema.width()], options.threads)?;
                    transpose::columns_as_lines(input.schema, loaded)
                }
            };
            opened.content = Content::Lines(lines, None);
        }
        let expected: Vec<String> = model.into_iter().flat_map(feature_columns).map(|column| column.name).collect();
        Ok((format, Self { is_transposed, ..Self::new(opened, options, &expected)? }))
    }

    pub fn new(opened: Opened, options: &ReadOptions, expected: &[String]) -> Result<Self> {
        let Opened { content, details, notices, warnings } = opened;
        let is_free_form = matches!(content, Content::Lines(_, None));
        let (rows, schema) = match content {
            Content::Typed(typed, schema) => (Rows::Typed(typed, None), schema),
            Content::Lines(lines, declared) => Grid::open(lines, declared, options, expected)
                .map(|(grid, schema)| (Rows::Grid(grid.into()), schema))?,
        };
        let rules = CellRules { has_own_null: !is_free_form, ..CellRules::new(options) };
        let decimal = options.decimal;
        let mut input = Self {
            schema,
            details,
            notices,
            warnings,
            rules,
            choice: RowChoice::default(),
            is_transposed: false,
            times: Vec::new(),
            parsers: Vec::new(),
            decimal,
            rows,
            taken: 0,
        };
        if let Rows::Grid(grid) = &mut input.rows {
            input.notices.append(&mut grid.notices);
            let cells = |column| grid.head.iter().map(move |row| row.written(column));
            let samples: Vec<_> = (0..input.schema.width()).map(cells).collect();
            // ARFF has no other decimal mark than the point.
            let given = if is_free_form { decimal } else { Some(DecimalMark::Point) };
            let parsers = marks::choose(&samples, given, grid.delimiter(), &input.rules);
            drop(samples);
            input.adopt(parsers);
        }
        input.notices.extend(input.schema.settle_names()?);
        input.choice = RowChoice::new(&options.conditions, &input.schema.names)?;
        if is_free_form {
            let uses = |mark| input.parsers.iter().any(|parser| parser.mark == Some(mark));
            let decimal = match (uses(DecimalMark::Point), uses(DecimalMark::Comma)) {
                (true, true) => "both",
                (false, true) => "comma",
                (_, false) => "point",
            };
            let header = if input.schema.is_named { "yes" } else { "no" };
            input.details.extend([("header", header.to_owned()), ("decimal", decimal.to_owned())]);
        }
        Ok(input)
    }

    /// True and false are booleans wherever they stand, since most formats have only text to write them in.
    fn adopt(&mut self, parsers: Vec<NumberParser>) {
        let booleans = self.schema.types.iter_mut().zip(&parsers).filter(|(_, parser)| parser.is_boolean);
        booleans.for_each(|(declared, _)| *declared = Type::Boolean);
        self.parsers = parsers;
    }

    pub fn grid(&self) -> Option<&Grid> {
        if let Rows::Grid(grid) = &self.rows { Some(grid) } else { None }
    }

    /// Makes a column give numbers, because the user or a model asks for them, even if it is declared as text.
    pub fn read_as_numbers(&mut self, column: usize) {
        self.times.extend((self.schema.types[column] == Type::Time).then_some(column));
        if self.schema.types[column].is_text() {
            self.schema.types[column] = Type::Guessed;
        }
    }

    /// Whether the first rows show that a column has words, or its type does.
    pub fn has_words(&self, column: usize) -> bool {
        let is_word = |cell| self.rules.kind(cell) == Kind::Word;
        self.schema.types[column].is_text() || self.grid().is_some_and(|grid| grid.sample(column).any(is_word))
    }

    fn blank(&self, needs: &[Need]) -> Loaded {
        let profile = |(column, &need): (usize, &Need)| {
            let is_parsed = self.grid().is_none() && need != Need::Nothing && self.is_parsed(column);
            Profile::new(if is_parsed || self.choice.tests(column) { Need::NumbersAndTexts } else { need })
        };
        Loaded {
            width: needs.len(),
            numbers: Vec::new(),
            spill: None,
            room: None,
            positions: Default::default(),
            profiles: needs.iter().enumerate().map(profile).collect(),
            types: self.schema.types.clone(),
            rules: self.rules.clone(),
        }
    }

    /// Whether the numbers of a typed table's column must be read from its text.
    fn is_parsed(&self, column: usize) -> bool {
        self.schema.types[column] == Type::Guessed || self.parsers.get(column).is_some_and(|parser| parser.is_boolean)
    }

    fn parse_texts(&mut self, loaded: &mut Loaded) {
        if self.parsers.is_empty() {
            let rows = |column: usize| if loaded.types[column] == Type::Number { 0 } else { HEAD_ROWS };
            let samples: Vec<_> = (0..loaded.width).map(|at| loaded.cells(at).take(rows(at)).map(Some)).collect();
            let parsers = marks::choose(&samples, self.decimal, None, &self.rules);
            drop(samples);
            self.adopt(parsers);
            loaded.types.clone_from(&self.schema.types);
        }
        for column in 0..loaded.width {
            let profile = &mut loaded.profiles[column];
            let Some(texts) = profile.texts.take_if(|_| self.is_parsed(column)) else { continue };
            let is_time = self.times.contains(&column);
            for (row, (cell, numbers)) in texts.iter().zip(loaded.numbers.chunks_mut(loaded.width)).enumerate() {
                let moment = is_time.then(|| formats::nanoseconds(cell)).flatten();
                numbers[column] =
                    profile.take(cell, moment, loaded.positions.of(row), &mut self.parsers[column], &self.rules);
            }
            profile.texts = Some(texts);
        }
    }

    /// The first rows with all their text. They are not taken, and so come again.
    pub fn head(&self) -> Result<Loaded> {
        let mut loaded = self.blank(&vec![Need::NumbersAndTexts; self.schema.width()]);
        match &self.rows {
            Rows::Grid(grid) => {
                let mut parsers = self.parsers.clone();
                grid.head
                    .iter()
                    .enumerate()
                    .try_for_each(|(place, row)| push(&mut loaded, row, place, &mut parsers))?;
            }
            Rows::Typed(table, _) => {
                let rows = table.rows.min(HEAD_ROWS).min(HEAD_CELLS / loaded.width + 1);
                make_room(&mut loaded, 0..rows)?;
                typed::fill(
                    &mut (table.new_cursor)()?,
                    (0, 0),
                    &mut loaded.numbers,
                    &mut loaded.profiles,
                    &self.rules,
                )?;
            }
        }
        Ok(loaded)
    }

    /// Up to this many further rows.
    pub fn load(&mut self, most: usize, needs: &[Need], keep: Keep) -> Result<Loaded> {
        loop {
            let mut loaded = self.blank(needs);
            let Rows::Typed(table, cursor) = &mut self.rows else {
                return self.take_lines(&mut loaded, most, keep).map(|()| loaded);
            };
            make_room(&mut loaded, self.taken..table.rows.min(self.taken.saturating_add(most)))?;
            let cursor = if let Some(cursor) = cursor { cursor } else { cursor.insert((table.new_cursor)()?) };
            typed::fill(cursor, (self.taken, 0), &mut loaded.numbers, &mut loaded.profiles, &self.rules)?;
            self.taken += loaded.rows();
            self.choice.apply(&mut loaded);
            // To the caller, a part without rows means the end of the file.
            if loaded.rows() > 0 || self.taken == table.rows {
                self.parse_texts(&mut loaded);
                return Ok(loaded);
            }
        }
    }

    /// All the rows that have any cell, read by this many threads, or by one for each core if that is 0.
    pub fn load_all(&mut self, needs: &[Need], threads: usize) -> Result<Loaded> {
        self.load_within(None, needs, threads)
    }

    /// The same, but their cells go to disk if they are more than `room`.
    pub fn load_within(&mut self, room: Option<usize>, needs: &[Need], threads: usize) -> Result<Loaded> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if threads == 0 { cores } else { threads.min(cores) }.min(16);
        let mut loaded = self.load_rest(Loaded { room, ..self.blank(needs) }, needs, threads)?;
        if loaded.spill.is_some() {
            loaded.spill()?;
            loaded.numbers = Vec::new();
        }
        Ok(loaded)
    }

    fn load_rest(&mut self, mut loaded: Loaded, needs: &[Need], threads: usize) -> Result<Loaded> {
        if let Rows::Typed(table, _) = &self.rows {
            if loaded.is_too_large(table.rows) {
                limits::check_cache(table.rows, loaded.width)?;
                // The first part must show how the numbers in a column of text are written.
                let mut rows = HEAD_ROWS.min(HEAD_CELLS / loaded.width + 1);
                while let Some(part) = Some(self.load(rows, needs, Keep::All)?).filter(|part| part.rows() > 0) {
                    loaded.append(part);
                    loaded.spill()?;
                    rows = PART_CELLS.div_ceil(loaded.width);
                }
                return Ok(loaded);
            }
            make_room(&mut loaded, 0..table.rows)?;
            table.fill_all(&mut loaded, threads)?;
            self.choice.apply(&mut loaded);
            self.parse_texts(&mut loaded);
            return Ok(loaded);
        }
        if !self.choice.is_open() {
            return self.take_lines(&mut loaded, usize::MAX, Keep::Filled).map(|()| loaded);
        }
        let head = self.grid().into_iter().flat_map(|grid| &grid.head).filter(|row| !is_blank(&row.cells)).count();
        // The first rows stay in memory, since the quick reader starts from a copy of them.
        let room = loaded.room.take();
        self.take_lines(&mut loaded, head, Keep::Filled)?;
        loaded.room = room;
        let rest = self.grid().and_then(|grid| grid.plain_rest(self.taken + grid.head.len(), &self.parsers));
        match rest.and_then(|rest| bulk::finish(&loaded, rest, threads)) {
            Some(whole) => Ok(whole),
            None => self.take_lines(&mut loaded, usize::MAX, Keep::Filled).map(|()| loaded),
        }
    }

    fn take_lines(&mut self, loaded: &mut Loaded, until: usize, keep: Keep) -> Result<()> {
        let (Rows::Grid(grid), mut row) = (&mut self.rows, Row::default()) else { return Ok(()) };
        while loaded.rows() < until && grid.next_row(&mut row, self.taken)? {
            self.taken += 1;
            if keep != Keep::All && is_blank(&row.cells) {
                continue;
            }
            if !self.choice.keeps(|column| &row.cells[column], &self.rules) {
                continue;
            }
            if matches!(keep, Keep::Labelled(label) if self.rules.is_missing_word(clean(&row.cells[label]))) {
                row = Row { cells: vec![""; loaded.width].into(), ..Row::default() };
            }
            push(loaded, &row, self.taken - 1, &mut self.parsers)?;
            loaded.spill_if_due()?;
        }
        self.notices.append(&mut grid.notices);
        Ok(())
    }
}

fn make_room(loaded: &mut Loaded, places: std::ops::Range<usize>) -> Result<()> {
    loaded.numbers = limits::zeros(places.len(), loaded.width)?;
    loaded.positions.extend(places);
    Ok(())
}

/// Adds a row, which has this place in the file.
fn push(loaded: &mut Loaded, row: &Row, place: usize, parsers: &mut [NumberParser]) -> Result<()> {
    loaded.positions.push(place);
    let rows = loaded.held_rows();
    limits::make_room(&mut loaded.numbers, rows, loaded.width)?;
    for (column, ((cell, parser), profile)) in row.cells.iter().zip(parsers).zip(&mut loaded.profiles).enumerate() {
        loaded.numbers.push(profile.take(cell, row.stored(column), place, parser, &loaded.rules));
    }
    Ok(())
}
