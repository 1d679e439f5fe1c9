//! The splits of a cross-validation.

use super::dataset::Dataset;
use super::split::Units;
use crate::support::error::{Error, Result, require};
use crate::support::random::{Purpose, Random};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scheme {
    Folds(usize),
    HoldOut(f64),
    LeaveOneOut,
}

#[derive(Clone)]
pub(crate) struct Split {
    pub repeat: usize,
    pub fold: usize,
    /// The rows that this split does not train on, in rising order.
    pub held_out: Vec<usize>,
}

impl Split {
    /// The rows that it trains on, in rising order.
    pub fn training_rows(&self, data: &Dataset) -> Vec<usize> {
        let (mut rows, mut held_out) =
            (Vec::with_capacity(data.labels.len() - self.held_out.len()), self.held_out.iter().peekable());
        rows.extend((0..data.labels.len()).filter(|row| held_out.next_if_eq(&row).is_none()));
        rows
    }
}

impl Scheme {
    pub fn splits(self, data: &Dataset, repeats: usize, seed: u64) -> Result<Vec<Split>> {
        self.splits_of(data, &Units::of_all(data), repeats, seed)
    }

    /// The splits that part none of these units of rows.
    pub fn splits_of(self, data: &Dataset, units: &Units, repeats: usize, seed: u64) -> Result<Vec<Split>> {
        let too_few = |setting: &str| {
            Error::setting(format!("there are only {} distinct rows or groups, too few for {setting}", units.len()))
        };
        let mut splits = Vec::new();
        for repeat in 0..repeats {
            let mut random = Random::new(seed, Purpose::Split, 1 + repeat);
            let parts = match self {
                Self::Folds(count) => {
                    require("folds", Some(count), |count| count >= 2, "2 or more")?;
                    if count > units.len() {
                        return Err(
                            too_few(&format!("`folds` {count}")).with_help("ask for fewer, or for `leave_one_out`")
                        );
                    }
                    units.deal(data, &vec![1.0 / count as f64; count], &mut random)
                }
                Self::HoldOut(share) => {
                    require("holdout", Some(share), |share| share > 0.0 && share < 1.0, "between 0 and 1")?;
                    units.deal(data, &[1.0 - share, share], &mut random).split_off(1)
                }
                Self::LeaveOneOut if repeats > 1 => {
                    return Err(Error::setting(
                        "`repeats` has no effect with `leave_one_out`, whose splits are always the same",
                    ));
                }
                Self::LeaveOneOut => units.iter().map(<[u32]>::to_vec).collect(),
            };
            if parts.iter().any(|part| part.is_empty() || part.len() == data.labels.len()) {
                return Err(too_few("these splits").with_help("ask for fewer `folds`, or another `holdout`"));
            }
            let parts = parts.into_iter().map(|part| part.into_iter().map(|row| row as usize).collect());
            splits.extend(parts.enumerate().map(|(fold, held_out)| Split { repeat, fold, held_out }));
        }
        Ok(splits)
    }
}
