//! A table as named columns and rows of equal length, whatever its format.

use std::collections::{HashMap, VecDeque};

use csv::StringRecord;
use lvqkit::Result;
use lvqkit::internal::listing;

use crate::bulk::Rest;
use crate::cells::{CellRules, Kind, NumberParser, clean};
use crate::formats::{self, Records, Schema};
use crate::header::{Body, filled, is_comment, trimmed_length};

use crate::{DecimalMark, Format, ReadOptions, Source, bad_data, limits, marks, quoted};

/// The layout is judged on the first rows, up to either of these.
const HEAD_ROWS: usize = 1000;
const HEAD_CELLS: usize = 200_000;

pub(crate) struct Grid {
    pub format: Format,
    pub schema: Schema,
    /// The columns that had no name.
    pub is_nameless: Vec<bool>,
    pub details: Vec<(&'static str, String)>,
    pub notices: Vec<String>,
    pub rules: CellRules,
    pub parsers: Vec<NumberParser>,
    /// The first rows, not yet taken.
    head: VecDeque<StringRecord>,
    records: Records,
    layout: Layout,
    /// The rows taken so far.
    pub rows: usize,
    skipped_notes: usize,
    /// Where the text after the first rows starts, if there may be any.
    rest_position: Option<u64>,
}

#[derive(Default)]
struct Layout {
    /// Whether comments and notes can stand between the rows.
    is_free_form: bool,
    delimiter: Option<u8>,
    collapses: bool,
    starts_with_numbers: bool,
    header: Option<StringRecord>,
}

impl Grid {
    /// `features` are the names that a model expects, which help to recognise a header.
    pub fn open(source: &Source, options: &ReadOptions, features: Option<&[String]>) -> Result<Self> {
        let (format, mut opened) = formats::open(source, options, features)?;
        let (mut head, mut cells, mut record) = (Vec::new(), 0, StringRecord::new());
        while (head.len() < 12 || (head.len() < HEAD_ROWS && cells < HEAD_CELLS)) && (opened.records)(&mut record)? {
            limits::check_size(1, record.len())?;
            cells += record.len();
            head.push(record.clone());
        }
        let mut grid = Self {
            format,
            schema: opened.schema.clone().unwrap_or_default(),
            is_nameless: Vec::new(),
            details: opened.details,
            notices: opened.notices,
            rules: CellRules { has_own_null: opened.schema.is_some(), ..CellRules::new(options) },
            parsers: Vec::new(),
            head: VecDeque::new(),
            records: opened.records,
            layout: Layout { is_free_form: opened.schema.is_none(), delimiter: opened.delimiter, ..Layout::default() },
            rows: 0,
            skipped_notes: 0,
            rest_position: (head.len() >= HEAD_ROWS || cells >= HEAD_CELLS).then(|| opened.position.get()),
        };
        let start = if opened.schema.is_none() { grid.find_table(&head, options, features)? } else { 0 };
        grid.name_columns()?;
        for mut record in head.drain(start..) {
            if grid.straighten(&mut record, grid.head.len())? {
                grid.head.push_back(record);
            }
        }
        grid.choose_marks(options);
        Ok(grid)
    }

    pub fn width(&self) -> usize {
        self.schema.names.len()
    }

    /// A column's cells in the first rows, before any row is taken.
    pub fn sample(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.head.iter().map(move |record| clean(&record[column]))
    }

    /// Settles the header and the width, and returns where the data starts.
    fn find_table(
        &mut self,
        head: &[StringRecord],
        options: &ReadOptions,
        features: Option<&[String]>,
    ) -> Result<usize> {
        let body = Body::of(head, self.layout.delimiter, &self.rules);
        let is_blank = |record: &StringRecord| filled(record).next().is_none();
        let names_features = |record: &StringRecord| {
            let known: std::collections::HashSet<&str> =
                features.unwrap_or_default().iter().map(String::as_str).collect();
            let found: std::collections::HashSet<&str> = filled(record).filter(|cell| known.contains(cell)).collect();
            2 * found.len() > known.len()
                || (filled(record).any(|cell| known.contains(cell) && self.rules.kind(cell) == Kind::Word)
                    && 2 * found.len() >= filled(record).count())
        };
        let is_start = |record: &StringRecord| {
            !is_blank(record) && (options.skip.is_some() || names_features(record) || !body.is_title(record))
        };
        let first = head.iter().position(is_start).or_else(|| head.iter().position(|record| !is_blank(record)));
        let mut first = first.ok_or_else(|| bad_data("it has no rows"))?;
        let next_after = |at: usize| (at + 1..head.len()).find(|&next| !is_blank(&head[next]));
        // A comment or title that happens to be as wide as the table gives way to a header after it.
        while let Some(next) = next_after(first).filter(|&next| options.skip.is_none() && !body.is_title(&head[next])) {
            let is_prose = is_comment(&head[first][0]) || self.layout.delimiter == Some(b' ');
            if !(is_prose && body.is_all_words(&body.cells(&head[next])) && !names_features(&head[first])) {
                break;
            }
            first = next;
        }
        let titles = head[..first].iter().filter(|record| !is_blank(record)).count();
        if titles > 0 {
            self.notices
                .push(format!("lines of text before the table are skipped: {titles}; `skip` sets their number"));
        }

        let mut cells = body.cells(&head[first]);
        if let Some(rest) = cells
            .first()
            .and_then(|cell| cell.strip_prefix('#'))
            .filter(|rest| rest.starts_with(' ') || (rest.is_empty() && cells.len() > body.width))
        {
            // NumPy writes its header as a comment.
            cells.splice(..1, Some(rest.trim()).filter(|rest| !rest.is_empty()));
        }
        let has_header = options.header.unwrap_or_else(|| names_features(&head[first]) || body.is_header(&cells));
        let mut start = first + usize::from(has_header);
        let mut width = body.used_width().max(cells.len().min(body.width));
        if has_header {
            while cells.len() > body.width && cells.last() == Some(&"") {
                cells.pop();
            }
            if cells.len() + 1 == body.used_width() {
                cells.insert(0, "");
                let notice = "the header is one name short, so the first column is taken to have none; if another lacks it, add that name";
                self.notices.push(notice.to_owned());
            }
            (width, self.schema.names) = (cells.len(), cells.iter().map(|&name| name.to_owned()).collect());
            if let Some(units) = next_after(first).filter(|&next| {
                options.header.is_none() && head.len() > next + 2 && is_units(&body, &head[next], &self.rules)
            }) {
                self.notices.push(format!(
                    "the row under the header holds no numbers, and is skipped as units: {}; `header` yes keeps it",
                    listing(filled(&head[units]))
                ));
                start = units + 1;
            }
            self.layout.header = Some(head[first].clone());
        }
        self.schema.names.resize(width, String::new());
        self.schema.is_named = has_header;
        (self.layout.collapses, self.layout.starts_with_numbers) =
            (body.collapses, body.is_numeric.first().is_some_and(|&first| first));
        self.details.push(("header", if has_header { "yes" } else { "no" }.to_owned()));
        Ok(start)
    }

    fn name_columns(&mut self) -> Result<()> {
        if self.schema.names.is_empty() {
            return Err(bad_data("it has no columns"));
        }
        self.is_nameless = self.schema.names.iter().map(|name| name.is_empty() || !self.schema.is_named).collect();
        let (mut seen, mut renamed) = (HashMap::new(), Vec::new());
        for (column, name) in self.schema.names.iter_mut().enumerate() {
            if name.len() > limits::CELL_BYTES {
                return Err(bad_data(format!(
                    "the name of column {} is past the limit of {} bytes for a cell",
                    column + 1,
                    limits::CELL_BYTES
                )));
            }
            if name.is_empty() {
                *name = format!("{}{}", if self.schema.is_named { "column" } else { "x" }, column + 1);
            }
            while let count @ 2.. = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                *name = format!("{name} ({count})");
                renamed.push(name.clone());
            }
        }
        self.notices.extend(
            (!renamed.is_empty()).then(|| format!("columns with a name that is taken become {}", listing(&renamed))),
        );
        Ok(())
    }

    fn choose_marks(&mut self, options: &ReadOptions) {
        let given = if self.layout.is_free_form { options.decimal } else { Some(DecimalMark::Point) };
        let samples: Vec<_> = (0..self.width()).map(|column| self.sample(column)).collect();
        let parsers = marks::choose(&samples, given, self.layout.delimiter);
        drop(samples);
        self.parsers = parsers;
        let uses = |mark| self.parsers.iter().any(|parser| parser.mark == Some(mark));
        let name = match (uses(DecimalMark::Point), uses(DecimalMark::Comma)) {
            (true, true) => "both",
            (false, true) => "comma",
            (_, false) => "point",
        };
        self.details.extend(self.layout.is_free_form.then(|| ("decimal", name.to_owned())));
    }

    /// Brings a record to the table's width, or says that it is no row.
    fn straighten(&mut self, record: &mut StringRecord, row: usize) -> Result<bool> {
        let (width, layout) = (self.width(), &self.layout);
        if layout.collapses {
            *record = filled(record).collect();
        }
        let first = record.get(0).map_or("", clean);
        if layout.is_free_form && !(record.len() == width && first.starts_with(|c: char| c.is_ascii_digit())) {
            let is_alone =
                width > 2 && trimmed_length(record) == 1 && (record.len() != width || layout.starts_with_numbers);
            // A single word may be a row that was cut off, and text with other separators a row in another dialect.
            let is_prose = first.contains([' ', ':'])
                && first.matches([',', ';', '\t', '|']).count() + 1 < width
                && self.rules.kind(first) == Kind::Word;
            // A line as wide as the table may be a row whose id is #2.
            let is_remark = is_comment(first) && (record.len() != width || is_alone);
            if is_remark || (record.len() != width && trimmed_length(record) == 0) || first == "\u{1a}" {
                return Ok(false);
            }
            if (is_alone && is_prose)
                || first.starts_with("# ")
                || layout.header.as_ref().is_some_and(|header| filled(header).eq(filled(record)))
            {
                self.skipped_notes += 1;
                if self.skipped_notes <= 3 {
                    self.notices
                        .push(format!("the line that begins {} is no row of the table, and is skipped", quoted(first)));
                }
                return Ok(false);
            }
        }
        if record.len() > width && trimmed_length(record) <= width {
            record.truncate(width);
        } else if record.len() > width
            && filled(record).count() == width
            && layout.delimiter.is_some_and(|delimiter| delimiter.is_ascii_whitespace())
        {
            *record = filled(record).collect();
        }
        if record.as_slice().len() > limits::CELL_BYTES
            || record.len() != width
            || memchr::memchr2(b'\n', b'\r', record.as_slice().as_bytes()).is_some()
        {
            self.check_cells(record, row)?;
        }
        Ok(true)
    }

    fn check_cells(&self, record: &StringRecord, row: usize) -> Result<()> {
        let fault = |what: String| bad_data(format!("row {}: {what}", row + 1));
        let is_swallowed_row = |line: &str| {
            self.layout.delimiter.is_some_and(|delimiter| {
                delimiter != b' ' && line.matches(delimiter as char).count() + 1 >= self.width().max(2)
            })
        };
        if let Some(cell) = record.iter().find(|cell| cell.split(['\n', '\r']).skip(1).any(is_swallowed_row)) {
            return Err(
                fault(format!("the cell {} runs on over the next rows", quoted(cell))).with_help("close its quote")
            );
        }
        if let Some(column) = record.iter().position(|cell| cell.len() > limits::CELL_BYTES) {
            return Err(fault(format!(
                "the cell in column {} is past the limit of {} bytes for a cell",
                column + 1,
                limits::CELL_BYTES
            )));
        }
        if record.len() != self.width() {
            let error = fault(format!(
                "it has {} cells, but the table has {} columns; it begins {}",
                record.len(),
                self.width(),
                listing(record.iter().take(3).filter(|cell| cell.len() < 60))
            ));
            return Err(error.with_help(
                "give every row a cell for each column, even an empty one; or check `delimiter` and `skip`",
            ));
        }
        Ok(())
    }

    /// The text after the first rows, once those are taken, if its lines can be cut without this reader.
    pub fn plain_rest(&self, source: &Source, options: &ReadOptions) -> Option<Rest<'_>> {
        let delimiter = self
            .layout
            .delimiter
            .filter(|&delimiter| delimiter != b' ' && delimiter.is_ascii() && !self.layout.collapses)?;
        let first_name = self.layout.header.as_ref().and_then(|header| filled(header).next()).unwrap_or("\n");
        let stream = formats::text_from(source, options, self.rest_position?)?;
        Some(Rest {
            stream,
            bytes: source.length(),
            first_row: self.rows,
            delimiter,
            parsers: &self.parsers,
            first_name,
        })
    }

    /// Takes the next row, unless there is none.
    pub fn next_row(&mut self, record: &mut StringRecord) -> Result<bool> {
        match self.head.pop_front() {
            Some(first) => *record = first,
            None => loop {
                if !(self.records)(record)? {
                    return Ok(false);
                }
                if self.straighten(record, self.rows)? {
                    break;
                }
            },
        }
        self.rows += 1;
        Ok(true)
    }
}

/// Words over the numbers, and nothing over the ids and labels.
fn is_units<'a>(body: &Body<'a>, record: &'a StringRecord, rules: &CellRules) -> bool {
    let cells = body.cells(record);
    let is_unit = |(cell, &is_numeric): (&&str, &bool)| {
        if is_numeric { !crate::cells::has_unit(cell) } else { rules.kind(cell) == Kind::Missing }
    };
    !is_comment(&record[0])
        && filled(record).count() > 1
        && body.is_all_words(&cells)
        && cells.iter().zip(&body.is_numeric).all(is_unit)
}
