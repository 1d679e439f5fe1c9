//! Distances that are formulas, the named ones among them, and their parameters.

use lvqkit_diff::Formula;
use lvqkit_diff::graph::Shape;

use super::Phi;
use crate::{Activation, Error, Result};

/// The distance that needs no formula.
pub(crate) const SQUARED_EUCLIDEAN: &str = "squared-euclidean";

const NAMED: [(&str, &str); 6] = [
    (SQUARED_EUCLIDEAN, "sum((x - w)^2)"),
    ("euclidean", "norm(x - w)"),
    ("manhattan", "sum(abs(x - w))"),
    // 1 − cos, in a form that rounding cannot make negative.
    ("cosine", "sum((orth(x) - orth(w))^2) / 2"),
    ("mahalanobis", "sum((whitening @ (x - w))^2)"),
    ("kernel", "2 - 2 * exp(-sum((x - w)^2) / (2 * sigma^2))"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Distance {
    /// A named distance's parameters are estimated once, not learned.
    pub name: Option<&'static str>,
    pub formula: Formula,
}

fn is_word(text: &str) -> bool {
    text.len() > 2
        && text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphabetic() || c == '-')
        && !text.contains("x-w")
}

impl Distance {
    pub fn parse(text: &str) -> Result<Self> {
        let text = if text == "gaussian" { "kernel" } else { text };
        if let Some(&(name, source)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Ok(Self { name: Some(name), formula: Formula::parse(source)? });
        }
        let help =
            format!("`distance` takes a formula in x and w, or one of: {}", NAMED.map(|(name, _)| name).join(", "));
        if is_word(text) {
            return Err(Error::setting(format!("there is no distance {text:?}")).with_help(help));
        }
        Ok(Self { name: None, formula: Formula::parse(text)? })
    }

    pub fn text(&self) -> &str {
        self.name.unwrap_or(self.formula.source())
    }
}

impl Phi {
    pub fn parse(text: &str) -> Result<Self> {
        match text.parse::<Activation>() {
            Ok(named) => Ok(Self::Named(named)),
            Err(unknown) if is_word(text) => Err(unknown.with_help("`activation` also takes a formula in mu")),
            Err(_) => Ok(Self::Formula(Formula::parse(text)?)),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Named(named) => named.name(),
            Self::Formula(formula) => formula.source(),
        }
    }
}

/// A name that a formula reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Param {
    pub name: String,
    pub shape: Shape,
    /// Whether each prototype has its own.
    pub local: bool,
    /// Its entries, if it is not learned.
    pub fixed: Option<Vec<f64>>,
}

/// Names that a formula gets from the model.
pub(crate) const RESERVED: [&str; 4] = ["x", "w", "n", "mu"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ParamStart {
    All(f64),
    Random,
    Identity,
}

/// A declaration such as `P[2,n]=random`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub name: String,
    /// `None` stands for n.
    dimensions: Vec<Option<usize>>,
    pub local: bool,
    pub start: ParamStart,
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
            || RESERVED.contains(&name)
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
            ("random", _) => ParamStart::Random,
            ("identity", _) if dimensions.len() == 2 => ParamStart::Identity,
            (_, Ok(value)) if value.is_finite() => ParamStart::All(value),
            _ => return Err(fault("the start is a number, random, or identity for a matrix")),
        };
        Ok(Self { name: name.to_owned(), dimensions, local, start })
    }

    pub fn param(&self, n: usize) -> Param {
        let dimensions: Vec<usize> = self.dimensions.iter().map(|size| size.unwrap_or(n)).collect();
        Param { name: self.name.clone(), shape: Shape::of(&dimensions), local: self.local, fixed: None }
    }
}
