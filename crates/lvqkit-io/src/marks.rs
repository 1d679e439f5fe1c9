//! Choosing each column's decimal mark from the first rows.

use crate::DecimalMark::{self, Comma, Point};
use crate::cells::NumberParser;
use crate::numbers::{Spelling, is_number, spelling};

/// For the point and for the comma: the cells that need it as their decimal mark, and those such as 1.234 that hold it.
#[derive(Clone, Copy, Default)]
struct Votes {
    decisive: [usize; 2],
    ambiguous: [usize; 2],
}

impl Votes {
    fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut votes = Self::default();
        for cell in cells.filter(|cell| cell.contains(['.', ','])).take(50) {
            match spelling(cell.trim_start_matches(['<', ' '])) {
                Some(Spelling::Only(mark, _)) => votes.decisive[mark as usize] += 1,
                Some(Spelling::Ambiguous(held, _)) => votes.ambiguous[held as usize] += 1,
                _ => {}
            }
        }
        votes
    }

    fn leader(&self) -> Option<DecimalMark> {
        let [point, comma] = self.decisive;
        (point != comma).then_some(if point > comma { Point } else { Comma })
    }
}

/// A column's own numbers show its mark; if they do not, those of the other columns do, if they agree.
pub(crate) fn choose<'a, C: Iterator<Item = &'a str> + Clone>(
    columns: &[C],
    given: Option<DecimalMark>,
    delimiter: Option<u8>,
) -> Vec<NumberParser> {
    let votes: Vec<Votes> =
        columns.iter().map(|cells| if given.is_some() { Votes::default() } else { Votes::of(cells.clone()) }).collect();
    let total = |count: fn(&Votes) -> [usize; 2], mark: DecimalMark| {
        votes.iter().map(|votes| count(votes)[mark as usize]).sum::<usize>()
    };
    let [has_point, has_comma] = [Point, Comma].map(|mark| votes.iter().any(|votes| votes.leader() == Some(mark)));
    let shared = (has_point != has_comma).then_some(if has_point { Point } else { Comma });
    // Reading 1.234 as a thousand and more takes more evidence than a slip of the finger could give.
    let is_settled = [(Point, Comma), (Comma, Point)].map(|(mark, other)| {
        given.is_some() || total(|votes| votes.decisive, mark) >= 3.max(total(|votes| votes.ambiguous, other) / 4)
    });
    let parser = |(cells, votes): (&C, &Votes)| NumberParser {
        mark: given.or(votes.leader()).or(shared),
        presumes_point: !has_comma && delimiter != Some(b';'),
        is_settled,
        is_percent: cells.clone().find(|cell| is_number(cell)).is_some_and(|cell| cell.ends_with('%')),
    };
    columns.iter().zip(&votes).map(parser).collect()
}
