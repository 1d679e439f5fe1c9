//! The settings of a cross-validation.

use crate::data::folds::Scheme;
use crate::fit::Lvq;

/// How to cross-validate. By default: five stratified folds, once.
///
/// No split parts a group or identical rows, and the splits depend only on the data, the groups and the fit's seed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Validate {
    pub(super) scheme: Scheme,
    pub(super) repeats: usize,
    pub(super) permutations: usize,
    pub(super) compares: bool,
    pub(super) scores_every_row: bool,
    pub(super) rivals: Vec<(String, Lvq)>,
}

impl Default for Validate {
    fn default() -> Self {
        Self::folds(5)
    }
}

impl Validate {
    /// This many stratified folds.
    pub fn folds(count: usize) -> Self {
        Self {
            scheme: Scheme::Folds(count),
            repeats: 1,
            permutations: 0,
            compares: false,
            scores_every_row: false,
            rivals: Vec::new(),
        }
    }

    /// Holds out this share of each class.
    pub fn hold_out(share: f64) -> Self {
        Self { scheme: Scheme::HoldOut(share), ..Self::default() }
    }

    /// Holds out each row, or each group, in turn.
    pub fn leave_one_out() -> Self {
        Self { scheme: Scheme::LeaveOneOut, ..Self::default() }
    }

    /// Does it this often, with new splits.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// Does it all again this often with shuffled labels, for a p-value.
    pub fn permutations(self, permutations: usize) -> Self {
        Self { permutations, ..self }
    }

    /// Also scores the majority class, the nearest centroid, shrinkage LDA and ridge logistic regression on the same folds.
    pub fn compare(self, compares: bool) -> Self {
        Self { compares, ..self }
    }

    /// Also scores these other settings on the same folds. They appear in [`compared`](crate::Validation::compared)
    /// under this name.
    pub fn against(mut self, name: impl Into<String>, settings: Lvq) -> Self {
        self.rivals.push((name.into(), settings));
        self
    }

    /// Scores every held-out row, even if the answers take more memory than the data allows.
    #[doc(hidden)]
    pub fn score_every_row(self, scores_every_row: bool) -> Self {
        Self { scores_every_row, ..self }
    }

    /// How often a model is fitted to each split.
    pub(super) fn runs(&self) -> usize {
        1 + self.rivals.len() + self.permutations
    }

    /// How often the labels are shuffled.
    #[doc(hidden)]
    pub fn shuffles(&self) -> usize {
        self.permutations
    }
}

/// Such as "10 repeats of 5 stratified folds".
impl std::fmt::Display for Validate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.repeats > 1 {
            write!(out, "{} repeats of ", self.repeats)?;
        }
        match self.scheme {
            Scheme::Folds(count) => write!(out, "{count} stratified folds"),
            Scheme::HoldOut(share) => write!(out, "a stratified hold-out of {:.0} %", 100.0 * share),
            Scheme::LeaveOneOut => write!(out, "leave-one-out"),
        }
    }
}
