//! A column of text.

use foldhash::HashMap;

/// A column with more distinct cells than this is taken for ids, which codes would not shorten.
const MOST_CODES: usize = 4096;

/// A column of text, stored without a string for each cell.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    /// The first rows may be given by their places in a list of the distinct cells, which takes two bytes each.
    codes: Vec<u16>,
    distinct: Vec<String>,
    /// The later rows are written one after another.
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    #[inline]
    pub(crate) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Most labels that are numbers have one digit, which needs no general copy.
    #[inline]
    pub(crate) fn push_digit(&mut self, digit: u8) {
        self.text.push(char::from(b'0' + digit % 10));
        self.ends.push(self.text.len());
    }

    pub(crate) fn append(&mut self, later: Self) {
        if self.ends.is_empty() && self.codes.is_empty() {
            return *self = later;
        }
        later.coded().for_each(|cell| self.push(cell));
        self.ends.extend(later.ends.iter().map(|end| self.text.len() + end));
        self.text.push_str(&later.text);
    }

    /// Replaces the cells by codes, unless too many of them differ.
    pub(crate) fn compact(&mut self) {
        if self.distinct.len() > MOST_CODES {
            return;
        }
        let mut places: HashMap<String, u16> = self.distinct.iter().cloned().zip(0..).collect();
        let (mut start, coded_before) = (0, self.codes.len());
        for &end in &self.ends {
            let cell = &self.text[std::mem::replace(&mut start, end)..end];
            let code = places.get(cell).copied().unwrap_or_else(|| {
                self.distinct.push(cell.to_owned());
                *places.entry(cell.to_owned()).or_insert(self.distinct.len() as u16 - 1)
            });
            if self.distinct.len() > MOST_CODES {
                return self.codes.truncate(coded_before);
            }
            self.codes.push(code);
        }
        (self.text, self.ends) = Default::default();
    }

    /// As collecting them would, but without ever holding many that codes can stand for.
    pub(crate) fn compactly<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        const CELLS_AT_ONCE: usize = 1 << 16;
        let mut texts = Self::default();
        for cell in cells {
            texts.push(cell);
            if texts.ends.len() == CELLS_AT_ONCE {
                texts.compact();
            }
        }
        texts
    }

    fn coded(&self) -> impl Iterator<Item = &str> + Clone {
        self.codes.iter().map(|&code| self.distinct[usize::from(code)].as_str())
    }

    /// The cell of a row, counted from 0.
    pub fn get(&self, row: usize) -> Option<&str> {
        let Some(row) = row.checked_sub(self.codes.len()) else {
            return Some(&self.distinct[usize::from(self.codes[row])]);
        };
        let start = row.checked_sub(1).map_or(Some(&0), |before| self.ends.get(before))?;
        Some(&self.text[*start..*self.ends.get(row)?])
    }

    /// Every cell.
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.coded().chain(self.ends.iter().scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end])))
    }
}

impl PartialEq for Texts {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Texts {}

impl<'a> FromIterator<&'a str> for Texts {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell));
        texts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_change_no_cell_whether_few_differ_or_many_do_later() {
        for distinct in [3, 100_000] {
            let cells: Vec<String> = (0..200_000).map(|row| (row.max(70_000) % distinct).to_string()).collect();
            let mut texts = Texts::compactly(cells[..150_000].iter().map(String::as_str));
            texts.append(Texts::compactly(cells[150_000..].iter().map(String::as_str)));
            assert!(!texts.codes.is_empty() && texts.iter().eq(cells.iter().map(String::as_str)));
            assert!(cells.iter().enumerate().all(|(row, cell)| texts.get(row) == Some(cell)));
            assert_eq!(texts.get(cells.len()), None);
        }
    }
}
