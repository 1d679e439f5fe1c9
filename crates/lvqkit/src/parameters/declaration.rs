//! The parameters that a user declares for a formula.

use lvqkit_diff::graph::Shape;

use super::block::Block;
use crate::support::error::{Error, Result};

/// A formula gets these names from the model, so no parameter may have them.
pub(crate) const RESERVED_NAMES: [&str; 4] = ["x", "w", "n", "mu"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DeclaredStart {
    All(f64),
    Random,
    Identity,
}

/// A declaration such as `P[2,n]=random`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub name: String,
    /// `None` stands for n, the length of a prototype.
    dimensions: Vec<Option<usize>>,
    /// Whether each prototype has its own copy.
    pub local: bool,
    pub start: DeclaredStart,
}

impl Declaration {
    pub fn parse(text: &str, local: bool) -> Result<Self> {
        let fault = |what: &str| {
            let message = format!("`{}` {text:?}: {what}", if local { "local_param" } else { "param" });
            Error::setting(message).with_help("write p=1.5, a[n]=1, P[2,n]=random or Q[n,n]=identity")
        };
        let (head, start) = text.split_once('=').ok_or_else(|| fault("the start is missing"))?;
        let (name, sizes) = match head.split_once('[') {
            Some((name, rest)) => (
                name.trim(),
                rest.trim().strip_suffix(']').ok_or_else(|| fault("the bracket is never closed"))?.split(',').collect(),
            ),
            None => (head.trim(), Vec::new()),
        };
        if !name.starts_with(char::is_alphabetic)
            || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
            || RESERVED_NAMES.contains(&name)
        {
            return Err(fault("a name is letters, digits and _, and not x, w, n or mu"));
        }
        let size = |size: &&str| match (size.trim(), size.trim().parse()) {
            ("n", _) => Ok(None),
            (_, Ok(size @ 1..=1_000_000)) if sizes.len() <= 2 => Ok(Some(size)),
            _ => Err(fault("there are at most two sizes, each n or a whole number from 1 to 1000000")),
        };
        let dimensions = sizes.iter().map(size).collect::<Result<Vec<_>>>()?;
        let start = match (start.trim(), start.trim().parse::<f64>()) {
            _ if dimensions.len() > 2 => return Err(fault("there are at most two sizes")),
            ("random", _) => DeclaredStart::Random,
            ("identity", _) if dimensions.len() == 2 => DeclaredStart::Identity,
            (_, Ok(value)) if value.is_finite() => DeclaredStart::All(value),
            _ => return Err(fault("the start is a number, random, or identity for a matrix")),
        };
        Ok(Self { name: name.to_owned(), dimensions, local, start })
    }

    pub fn block(&self, prototype_width: usize) -> Block {
        let dimensions: Vec<usize> = self.dimensions.iter().map(|size| size.unwrap_or(prototype_width)).collect();
        Block::of_formula(&self.name, Shape::of(&dimensions), self.local)
    }
}
