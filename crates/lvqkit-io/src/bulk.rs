//! The quick way through a large text file: its lines are cut and parsed in one step, on all cores.
//!
//! It takes only plain lines: one cell for each column, and no quote that holds a quote or a line
//! end. At any other line it gives up, and the general reader does the whole file.

use std::io::Read;

use crate::cells::{CellRules, NumberParser, clean};
use crate::columns::{Loaded, Profile};
use crate::header::is_comment;
use crate::source::Stream;
use crate::threads::side_by_side;
use crate::{DecimalMark, limits};

const CHUNK_BYTES: usize = 2 << 20;

/// What follows the rows that were read already.
pub(crate) struct Rest<'a> {
    pub stream: Stream,
    /// Its length, if that is known.
    pub bytes: Option<u64>,
    pub first_row: usize,
    pub delimiter: u8,
    pub parsers: &'a [NumberParser],
    /// The header's first name, which shows a header that is repeated.
    pub first_name: &'a str,
}

/// How many of eight bytes are leading digits, and their value, without a branch that their number could upset.
#[inline(always)]
fn leading_digits(word: [u8; 8]) -> (usize, u64) {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let offsets = u64::from_le_bytes(word) ^ (0x30 * ONES);
    let count = ((offsets.wrapping_add(0x76 * ONES) | offsets) & (0x80 * ONES)).trailing_zeros() / 8;
    // With the digits moved to the end, neighbours are joined into pairs, then fours, then all eight.
    let digits = offsets.checked_shl(64 - 8 * count).unwrap_or(0);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (count as usize, fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// The correctly rounded quotient of two whole numbers that are too long for a float.
fn quotient(digits: u64, power: u64) -> f64 {
    let (left, right) = (digits.leading_zeros() % 64, power.leading_zeros());
    let (dividend, divisor) = (u128::from(digits << left) << 62, u128::from(power << right));
    let whole = (dividend / divisor) as u64;
    // It has 62 or 63 bits, of which the last may stand for the remainder: that breaks a tie, and nothing else.
    let marked = whole | u64::from(u128::from(whole) * divisor != dividend);
    marked as i64 as f64 * f64::from_bits(u64::from(1023 + right - left - 62) << 52)
}

/// A decimal of at most 19 digits without an exponent, and the bytes that it takes.
#[inline(always)]
fn short_decimal(bytes: &[u8], mark: u8) -> Option<(f64, usize)> {
    const POWERS: [u64; 20] = {
        let (mut powers, mut at) = ([1; 20], 1);
        while at < 20 {
            (powers[at], at) = (10 * powers[at - 1], at + 1);
        }
        powers
    };
    let sign = usize::from(*bytes.first()? == b'-');
    let (mut at, mut digits, mut fraction) = (sign, 0u64, 0);
    while let Some(digit @ 0..10) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        (digits, at) = (digits.wrapping_mul(10).wrapping_add(u64::from(digit)), at + 1);
    }
    // The zero before a fraction is no digit that could overflow.
    let (whole, has_whole) = (if digits == 0 && at == sign + 1 { 0 } else { at - sign }, at > sign);
    if bytes.get(at) == Some(&mark) {
        // Each word lies at a fixed place, so the processor can work on all three at once.
        let (words, _) = bytes.get(at + 1..at + 25)?.as_chunks();
        let mut take = |word: [u8; 8]| {
            let (count, value) = leading_digits(word);
            (digits, fraction) = (digits.wrapping_mul(POWERS[count]).wrapping_add(value), fraction + count);
            count == 8
        };
        if take(words[0]) {
            let goes_on = take(words[1]);
            take(if goes_on { words[2] } else { [0; 8] });
        }
        at += 1 + fraction;
    }
    let magnitude = match (has_whole || fraction > 0).then_some(whole + fraction)? {
        // Both the digits and the power of ten are exact floats, so their quotient is rounded correctly.
        ..=15 => digits as i64 as f64 / POWERS[fraction] as i64 as f64,
        16..=19 => quotient(digits, POWERS[fraction]),
        _ => return None,
    };
    Some((f64::from_bits(magnitude.to_bits() | (sign as u64) << 63), at))
}

/// Any finite number with a decimal point, and the bytes that it takes.
fn long_decimal(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial::<f64, _>(bytes).ok().filter(|&(value, length)| value.is_finite() && length < 400)
}

/// The cell at the start of the text without its quotes, and the bytes that it takes.
fn cell(text: &str, delimiter: u8) -> Option<(&str, usize)> {
    let (cell, length) = match text.strip_prefix('"') {
        Some(inner) => inner
            .find(['"', '\n', '\r'])
            .filter(|&end| inner[end..].starts_with('"'))
            .map(|end| (&inner[..end], end + 2))?,
        None => {
            text.bytes().position(|byte| [delimiter, b'\n', b'\r'].contains(&byte)).map(|end| (&text[..end], end))?
        }
    };
    (length <= limits::CELL_BYTES).then_some((cell, length))
}

struct Parser<'a> {
    delimiter: u8,
    parsers: &'a [NumberParser],
    rules: &'a CellRules,
    first_name: &'a str,
    blank: Vec<Profile>,
}

impl Parser<'_> {
    /// Parses whole lines into `out`, and gives their count and what they show of each column.
    fn parse(&self, chunk: &[u8], out: &mut [f64]) -> Option<(usize, Vec<Profile>)> {
        let (text, width, mut profiles) = (str::from_utf8(chunk).ok()?, self.parsers.len(), self.blank.clone());
        let mark_of = |(parser, profile): (&NumberParser, &Profile)| match parser.mark {
            _ if profile.texts.is_some() || !parser.is_plain(self.rules) => None,
            Some(DecimalMark::Point) => Some(b'.'),
            Some(DecimalMark::Comma) => Some(b',').filter(|&mark| mark != self.delimiter),
            // A byte that no UTF-8 text has: only whole numbers are quick while the mark is open.
            None => Some(0xff),
        };
        // Each mark comes with whether the column's last number had an exponent, as its next then most likely has.
        let mut marks: Vec<_> = self.parsers.iter().zip(&profiles).map(|column| (mark_of(column), false)).collect();
        let (mut at, mut rows, is_line_end) = (0, 0, |byte: u8| byte == b'\n' || byte == b'\r');
        while at < chunk.len() {
            if is_line_end(chunk[at]) {
                at += 1;
                continue;
            }
            let (numbers, mut filled) = (out.get_mut(rows * width..(rows + 1) * width)?, 0);
            for (column, (number, (mark, has_exponent))) in numbers.iter_mut().zip(&mut marks).enumerate() {
                let ends = |at: usize| {
                    chunk.get(at).is_some_and(|&byte| {
                        if column + 1 < width { byte == self.delimiter } else { is_line_end(byte) }
                    })
                };
                let is_whole_cell = |&(_, length): &(f64, usize)| ends(at + length);
                let short = mark.filter(|_| !*has_exponent).and_then(|mark| short_decimal(&chunk[at..], mark));
                let quick = short.filter(is_whole_cell).or_else(|| {
                    let long = mark
                        .filter(|&mark| mark == b'.')
                        .and_then(|_| long_decimal(&chunk[at..]))
                        .filter(is_whole_cell);
                    long.inspect(|&(_, length)| *has_exponent = chunk[at..at + length].contains(&b'e'))
                });
                if let Some((value, length)) = quick {
                    (*number, at, filled) = (value, at + length + 1, filled + 1);
                    continue;
                }
                let (cell, length) = cell(&text[at..], self.delimiter).filter(|&(_, length)| ends(at + length))?;
                let (mut parser, written) = (self.parsers[column], clean(cell));
                *number = profiles[column].take(cell, None, rows, &mut parser, self.rules);
                if parser.mark != self.parsers[column].mark
                    || (!written.is_ascii() && written.contains(char::REPLACEMENT_CHARACTER))
                    || (column == 0 && (is_comment(written) || written == self.first_name))
                {
                    return None;
                }
                (at, filled) = (at + length + 1, filled + usize::from(!written.is_empty()));
            }
            // An empty row or a note is for the general reader to judge.
            rows += (filled > 1).then_some(1)?;
        }
        Some((rows, profiles))
    }
}

/// Fills the chunk with whole lines, starting with those that were `carried` over from the last.
fn fill(stream: &mut Stream, carried: &mut Vec<u8>, chunk: &mut Vec<u8>) -> Option<()> {
    chunk.clear();
    chunk.append(carried);
    if stream.take(CHUNK_BYTES as u64).read_to_end(chunk).ok()? < CHUNK_BYTES {
        chunk.extend((!chunk.is_empty()).then_some(b'\n'));
    } else {
        carried.extend(chunk.drain(memchr::memrchr(b'\n', chunk)? + 1..));
    }
    Some(())
}

/// The rows so far with all the rest, unless a line is not plain.
pub(crate) fn finish(head: &Loaded, mut rest: Rest, threads: usize) -> Option<Loaded> {
    let blank = head.profiles.iter().map(|profile| Profile::new(profile.need)).collect();
    let parser = &Parser {
        delimiter: rest.delimiter,
        parsers: rest.parsers,
        rules: &head.rules,
        first_name: rest.first_name,
        blank,
    };
    let (mut loaded, width, mut row) = (head.held_copy(), head.width, rest.first_row);
    let (mut chunks, mut carried) = (vec![Vec::new(); threads], Vec::new());
    loop {
        chunks.iter_mut().try_for_each(|chunk| fill(&mut rest.stream, &mut carried, chunk))?;
        let lines: Vec<usize> = chunks.iter().map(|chunk| memchr::memchr_iter(b'\n', chunk).count()).collect();
        let expected =
            rest.bytes.take().map(|bytes| (1.05 * bytes as f64 / chunks[0].len().max(1) as f64) as usize * lines[0]);
        if expected.is_some_and(|expected| loaded.is_too_large(expected)) {
            loaded.spill().ok()?;
        }
        loaded.spill_if_due().ok()?;
        let (start, needed) = (loaded.held_rows() * width, (loaded.held_rows() + lines.iter().sum::<usize>()) * width);
        if needed == start {
            loaded.numbers.truncate(start);
            return Some(loaded);
        }
        limits::check_size(needed / width, width).ok()?;
        if let Some(expected) = expected.filter(|_| loaded.spill.is_none()) {
            // Fresh zeros cost nothing until a thread writes to them, which spreads the page faults too.
            let mut roomy = limits::zeros((needed / width + expected).min(limits::CELLS / width), width).ok()?;
            roomy[..start].copy_from_slice(&loaded.numbers[..start]);
            loaded.numbers = roomy;
        }
        loaded.numbers.try_reserve(needed.saturating_sub(loaded.numbers.len())).ok()?;
        loaded.numbers.resize(loaded.numbers.len().max(needed), 0.0);

        let mut unfilled = &mut loaded.numbers[start..];
        let jobs = chunks
            .iter()
            .zip(&lines)
            .filter_map(|(chunk, lines)| Some((chunk, unfilled.split_off_mut(..lines * width)?)));
        let parsed = side_by_side(jobs, |(chunk, out)| parser.parse(chunk, out))?;
        let mut from = start;
        for (parsed, lines) in parsed.into_iter().zip(lines) {
            let ((rows, profiles), to) = (parsed?, loaded.held_rows() * width);
            if from != to {
                loaded.numbers.copy_within(from..from + rows * width, to);
            }
            loaded.profiles.iter_mut().zip(profiles).for_each(|(profile, part)| profile.append(part, row));
            loaded.positions.extend(row..row + rows);
            (from, row) = (from + lines * width, row + rows);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..ProptestConfig::with_cases(20_000) })]

        #[test]
        fn short_decimals_round_as_the_standard_library_does(text in r"-?([0-9]{1,7}(\.[0-9]{0,12})?|0\.[0-9]{14,19}|[0-9]{16,19}|900719925474099[0-9]\.[05]0?)", rest in r"[,:/é][0-9é]{24}") {
            let (value, length) = super::short_decimal(format!("{text}{rest}").as_bytes(), b'.').unwrap();
            prop_assert_eq!((value.to_bits(), length), (text.parse::<f64>().unwrap().to_bits(), text.len()));
        }
    }
}
