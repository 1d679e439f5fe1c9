//! The setting `distance`: a formula, or the name of one. A named distance may take a constant from the training rows.

use lvqkit_diff::Formula;
use lvqkit_diff::graph::Shape;
use serde::{Deserialize, Serialize};

use crate::parameters::{Constant, Copies, Declaration, DeclaredStart, PROTOTYPE_SYMBOL};
use crate::prepare::{AnySamples, SortedColumn, Weighted, with_samples};
use crate::support::choice::choice;
use crate::support::error::{Error, Result};
use crate::support::linalg::whitening;
use crate::support::random::{Purpose, Random};

/// The name of the mask that is 1 where a row has a value.
pub(crate) const KNOWN: &str = "known";
/// The name of the distance that needs no formula.
const SQUARED_EUCLIDEAN: &str = "squared-euclidean";
const MOST_WHITENED_FEATURES: usize = 4096;

choice! {
    /// A formula that has a name.
    NamedDistance {
        Euclidean = "euclidean",
        Manhattan = "manhattan",
        Cosine = "cosine",
        Mahalanobis = "mahalanobis",
        Kernel = "kernel",
    }
}

impl NamedDistance {
    fn formula(self) -> &'static str {
        match self {
            Self::Euclidean => "norm(x - w)",
            Self::Manhattan => "sum(abs(x - w))",
            // This is 1 − cos, in a form that rounding cannot make negative.
            Self::Cosine => "sum((orth(x) - orth(w))^2) / 2",
            Self::Mahalanobis => "sum((whitening @ (x - w))^2)",
            Self::Kernel => "2 - 2 * exp(-sum((x - w)^2) / (2 * sigma^2))",
        }
    }

    /// Estimates the constant of its formula from rows in the prototypes' space, unless it needs
    /// none or is among the `known` ones. `covariance` computes that of all the training rows.
    pub fn estimate_constant(
        self,
        known: &[Constant],
        sample: &AnySamples,
        covariance: &dyn Fn() -> Result<Vec<f64>>,
        seed: u64,
    ) -> Result<Option<Constant>> {
        let lacks = |name: &str| known.iter().all(|constant| constant.name != name);
        let constant = |name: &str, shape, values| Ok(Some(Constant { name: name.to_owned(), shape, values }));
        match self {
            Self::Mahalanobis if lacks("whitening") => {
                let n = sample.width();
                if n > MOST_WHITENED_FEATURES {
                    let message =
                        format!("the Mahalanobis distance takes at most {MOST_WHITENED_FEATURES} features, not {n}");
                    return Err(Error::setting(message).with_help("gmlvq learns such a matrix at low rank"));
                }
                constant("whitening", Shape::Matrix(n, n), whitening(&covariance()?, n)?)
            }
            Self::Kernel if lacks("sigma") => constant("sigma", Shape::Scalar, vec![median_distance(sample, seed)]),
            Self::Euclidean | Self::Manhattan | Self::Cosine | Self::Mahalanobis | Self::Kernel => Ok(None),
        }
    }
}

/// The weighted median of the distances between the distinct rows of a sample of 500.
fn median_distance(sample: &AnySamples, seed: u64) -> f64 {
    use lvqkit_kernel::Real;
    let rows = Random::new(seed, Purpose::Sample, 0).subset(sample.len(), 500);
    let pairs = (0..rows.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    let squares: Vec<Weighted> = with_samples!(sample, sample => {
        let cells: Vec<_> = rows.iter().map(|&at| sample.row(at)).collect();
        let square_of = |(i, j): (usize, usize)| {
            let terms = cells[i].iter().zip(&*cells[j]).map(|(&a, &b)| (a - b).wide().powi(2));
            let weight = (sample.weight(rows[i]) * sample.weight(rows[j])).wide();
            Weighted { value: terms.filter(|term| !term.is_nan()).sum(), weight }
        };
        pairs.map(square_of).filter(|square| square.value > 0.0).collect()
    });
    let median = SortedColumn::new(squares).quantile(0.5).sqrt();
    if median > 0.0 { median } else { 1.0 }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Distance {
    pub named: Option<NamedDistance>,
    pub formula: Formula,
}

/// Whether a text that is no known name is more likely a misspelt name than a formula.
pub(crate) fn looks_like_a_name(text: &str) -> bool {
    text.len() > 2
        && text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphabetic() || c == '-')
        && !text.contains("x-w")
}

impl Distance {
    /// The squared Euclidean distance gives `None`, since the metrics have it built in.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        (text != SQUARED_EUCLIDEAN).then(|| Self::try_from(text.to_owned())).transpose()
    }

    pub fn text(&self) -> &str {
        self.named.map_or(self.formula.source(), |named| named.name())
    }

    /// Whether the user may declare this parameter, which the formula reads. A named distance takes only
    /// the width of the kernel, as a single positive number.
    pub fn accepts(&self, declaration: &Declaration) -> bool {
        match self.named {
            None => true,
            Some(NamedDistance::Kernel) => {
                declaration.role.copies() == Copies::One
                    && matches!(declaration.start, DeclaredStart::All(width) if width > 0.0)
            }
            Some(
                NamedDistance::Euclidean
                | NamedDistance::Manhattan
                | NamedDistance::Cosine
                | NamedDistance::Mahalanobis,
            ) => false,
        }
    }

    /// Whether this matrix alone decides how much each feature counts on its way into the formula.
    pub fn sees_features_through(&self, matrix: &str) -> bool {
        self.formula.reads_only_through("x", matrix, &[PROTOTYPE_SYMBOL, "n", KNOWN])
    }

    /// Whether a parameter of this name is a constant of a named distance, and so is not learned.
    pub fn has_constant(&self, name: &str) -> bool {
        self.named.is_some() && self.formula.uses(name)
    }
}

impl TryFrom<String> for Distance {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let named = if text == "gaussian" { Some(NamedDistance::Kernel) } else { text.parse().ok() };
        if named.is_none() && looks_like_a_name(&text) {
            let names: Vec<&str> = NamedDistance::ALL.iter().map(|named| named.name()).collect();
            let help =
                format!("`distance` takes a formula in x and w, or one of: {SQUARED_EUCLIDEAN}, {}", names.join(", "));
            return Err(Error::setting(format!("there is no distance {text:?}")).with_help(help));
        }
        Ok(Self { named, formula: Formula::parse(named.map_or(&text, |named| named.formula()))? })
    }
}

impl From<Distance> for String {
    fn from(distance: Distance) -> Self {
        distance.text().to_owned()
    }
}
