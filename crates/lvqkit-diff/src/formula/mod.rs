//! The formula language.

mod error;
mod lower;
mod parse;
mod point;

use std::ops::Range;

pub use error::FormulaError;
pub use point::{Array, Expression, Method, Point};

/// An expression over named scalars, vectors and matrices.
///
/// It has numbers, names, `+ - * / ^`, `@` for the matrix product, brackets, and the functions
/// `sum mean dot norm min max abs sqrt exp log sin cos tanh sigmoid softplus relu transpose orth`.
/// Arithmetic is element-wise, and `-x^2` is `-(x^2)`. `min` and `max` reduce one argument or
/// compare two; `orth` makes columns orthonormal.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    source: String,
    /// In postfix order, so that nothing after the parser needs to recurse.
    items: Vec<(Item, Range<usize>)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Number(f64),
    Name,
    Negate,
    Infix(char),
    Call { arguments: usize },
}

impl Formula {
    /// The most characters that a formula may have.
    #[doc(hidden)]
    pub const MAX_LENGTH: usize = 2000;
    /// The deepest that brackets, calls, signs and powers may nest.
    #[doc(hidden)]
    pub const MAX_DEPTH: usize = 64;

    /// Reads a formula. Names and shapes are checked later, when they are known.
    pub fn parse(source: &str) -> Result<Self, FormulaError> {
        Ok(Self { source: source.to_owned(), items: parse::postfix(source)? })
    }

    /// The text as it was given.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the formula reads this name.
    #[doc(hidden)]
    pub fn uses(&self, name: &str) -> bool {
        self.items.iter().any(|(item, span)| *item == Item::Name && self.source[span.clone()] == *name)
    }
}
