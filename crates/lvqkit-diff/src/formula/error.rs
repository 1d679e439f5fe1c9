//! A mistake in a formula, shown with a caret under it.

use std::fmt;
use std::ops::Range;

/// A mistake in a formula. It displays as the message, the formula, and carets under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormulaError {
    message: String,
    source: String,
    span: Range<usize>,
}

impl FormulaError {
    pub(crate) fn new(source: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), source: source.to_owned(), span }
    }

    /// The bytes of the formula that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

impl fmt::Display for FormulaError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const CONTEXT: usize = 60;
        let start = self.source[..self.span.start].chars().count();
        let (skipped, marked) = (start.saturating_sub(CONTEXT), self.source[self.span.clone()].chars().count());
        let shown = self.source.chars().skip(skipped).take(2 * CONTEXT).map(|c| if c.is_control() { ' ' } else { c });
        let (indent, carets) = (" ".repeat(start - skipped), "^".repeat(marked.clamp(1, CONTEXT)));
        write!(out, "{}\n    {}\n    {indent}{carets}", self.message, shown.collect::<String>())
    }
}

impl std::error::Error for FormulaError {}
