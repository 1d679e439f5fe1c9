//! What one cell holds.

use lvqkit::{BelowLimit, Error, Result};

use crate::numbers::{Spelling, is_number, plain, spelling};
use crate::{DecimalMark, ReadOptions, bad_data, quoted};

/// Missing in any column.
const MISSING: [&str; 9] = ["na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n", "#null!"];
/// Missing among numbers. Among words, these may be values: a severity of "none", a test that is "-".
const MISSING_NUMBER: [&str; 13] =
    ["none", "nil", "missing", "unknown", "n.a.", "n.a", "#na", "-nan", ".", "-", "--", "–", "—"];

/// Without the spaces around it, and the quotes that a space or Excel's `="…"` hid from the parser.
#[inline]
pub(crate) fn clean(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    let inner = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).map_or(cell, str::trim)
}

/// The limit of a cell such as `<0.5`.
fn limit_of(cell: &str) -> Option<&str> {
    cell.strip_prefix("<=").or_else(|| cell.strip_prefix(['<', '≤'])).map(str::trim)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Missing,
    Number,
    Word,
}

/// The options that bear on single cells.
#[derive(Clone, Debug)]
pub(crate) struct CellRules {
    pub missing: Option<Vec<String>>,
    /// Whether the format marks missing cells itself, so that a word such as NA is a value.
    pub has_own_null: bool,
    /// Whether one of those spellings is a number, such as -999.
    pub has_sentinel: bool,
    pub below_limit: Option<BelowLimit>,
}

impl CellRules {
    pub fn new(options: &ReadOptions) -> Self {
        let has_sentinel = options.missing.iter().flatten().any(|spelling| is_number(spelling));
        Self { missing: options.missing.clone(), has_sentinel, has_own_null: false, below_limit: options.below_limit }
    }

    pub fn is_missing_word(&self, cell: &str) -> bool {
        match &self.missing {
            _ if cell.is_empty() => true,
            Some(spellings) => spellings
                .iter()
                .any(|spelling| spelling == cell || plain(spelling).is_some_and(|number| plain(cell) == Some(number))),
            None if self.has_own_null => ["?", "NaN", "nan"].contains(&cell),
            None => MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell)),
        }
    }

    fn is_missing_number(&self, cell: &str) -> bool {
        self.is_missing_word(cell)
            || (self.missing.is_none()
                && MISSING.iter().chain(&MISSING_NUMBER).any(|spelling| spelling.eq_ignore_ascii_case(cell)))
    }

    pub fn kind(&self, cell: &str) -> Kind {
        match clean(cell) {
            cell if self.is_missing_number(cell) => Kind::Missing,
            cell if is_number(limit_of(cell).unwrap_or(cell)) => Kind::Number,
            _ => Kind::Word,
        }
    }
}

/// Why a cell gave no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Word,
    BelowLimit,
    Ambiguous,
    OtherMark,
    OtherScale,
}

impl Fault {
    pub fn error(self, row: usize, column: &str, cell: &str) -> Error {
        let marks = "give `decimal` point or `decimal` comma, and correct any cell that uses the other";
        let (what, help) = match self {
            Self::Word => (
                "is not a number",
                format!(
                    "correct it, or leave the cell empty to mark it missing; or list every spelling of a missing cell, as in `missing` {}; or pass `ignore` {}",
                    quoted(&format!("NA,{cell}")),
                    quoted(column)
                ),
            ),
            Self::BelowLimit => {
                ("is not a number", "say how to read such cells with `below_limit` half, zero or missing".to_owned())
            }
            Self::Ambiguous => ("may have a decimal mark or a thousands mark", marks.to_owned()),
            Self::OtherScale => {
                ("is on another scale than the column's first number", "write all of them with %, or none".to_owned())
            }
            Self::OtherMark => ("does not fit the decimal mark of the column's other numbers", marks.to_owned()),
        };
        bad_data(format!("row {}, column {}: {} {what}", row + 1, quoted(column), quoted(cell))).with_help(help)
    }
}

/// Reads one column's numbers. If its mark is not known from the first rows, the first cell that shows it settles it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NumberParser {
    pub mark: Option<DecimalMark>,
    /// Whether 1.234 is a fraction until shown otherwise.
    pub presumes_point: bool,
    /// For each decimal mark, whether it is sure enough that the other can be read as a thousands mark.
    pub is_settled: [bool; 2],
    /// Whether its numbers end in %.
    pub is_percent: bool,
}

impl NumberParser {
    /// NaN for a missing cell.
    #[inline]
    pub fn parse(&mut self, cell: &str, rules: &CellRules) -> Result<f64, Fault> {
        match plain(cell) {
            Some(value)
                if !rules.has_sentinel
                    && !self.is_percent
                    && (self.mark == Some(DecimalMark::Point) || !cell.contains('.')) =>
            {
                Ok(value)
            }
            _ => self.parse_slowly(clean(cell), rules),
        }
    }

    fn parse_slowly(&mut self, cell: &str, rules: &CellRules) -> Result<f64, Fault> {
        if rules.is_missing_number(cell) {
            return Ok(f64::NAN);
        }
        if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
            return Err(Fault::Word);
        }
        let Some(limit) = limit_of(cell) else { return self.number(cell) };
        match (self.number(limit)?, rules.below_limit) {
            (_, None) => Err(Fault::BelowLimit),
            (limit, Some(BelowLimit::Half)) => Ok(limit / 2.0),
            (_, Some(BelowLimit::Zero)) => Ok(0.0),
            _ => Ok(f64::NAN),
        }
    }

    fn number(&mut self, cell: &str) -> Result<f64, Fault> {
        if cell.ends_with('%') != self.is_percent && is_number(cell) && plain(cell) != Some(0.0) {
            return Err(Fault::OtherScale);
        }
        if let (Some(DecimalMark::Point), Some(value)) = (self.mark, plain(cell)) {
            return Ok(value);
        }
        match spelling(cell).ok_or(Fault::Word)? {
            Spelling::Neutral(value) => Ok(value),
            Spelling::Only(mark, value) if *self.mark.get_or_insert(mark) == mark => Ok(value),
            Spelling::Only(..) => Err(Fault::OtherMark),
            Spelling::Ambiguous(held, values) => {
                self.mark = self.mark.or((held == DecimalMark::Point && self.presumes_point).then_some(held));
                let mark =
                    self.mark.filter(|&mark| mark == held || self.is_settled[mark as usize]).ok_or(Fault::Ambiguous)?;
                Ok(values[usize::from(mark != held)])
            }
        }
    }
}

/// Whether a word is a date or a time of day.
pub(crate) fn is_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let parts: Vec<&str> = cell.split(['-', '/', '.', ' ', 'T', ':', ',']).filter(|part| !part.is_empty()).collect();
    let is_digits = |part: &&str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |part: &&str| {
        part.len() <= 9
            && part.get(..3).is_some_and(|start| MONTHS.iter().any(|month| month.eq_ignore_ascii_case(start)))
    };
    match parts[..] {
        [hours, minutes, ..]
            if cell.contains(':') && is_digits(&hours) && is_digits(&minutes) && minutes.len() == 2 =>
        {
            true
        }
        [_, _, _, ..] => {
            parts[..3].iter().all(|part| is_digits(part) || is_month(part))
                && parts[..3].iter().filter(|part| is_digits(part)).count() >= 2
        }
        _ => false,
    }
}

/// Whether a word is a number with a unit, such as `5.1 cm`.
pub(crate) fn has_unit(cell: &str) -> bool {
    let number = cell.trim_end_matches(|c: char| c.is_alphabetic() || "/°² ".contains(c));
    number.len() < cell.len() && is_number(number)
}
