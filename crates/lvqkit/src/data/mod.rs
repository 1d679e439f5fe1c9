//! What goes in: rows of numbers with their labels, and the ways to split them.

mod columns;
mod copies;
mod dataset;
mod disguise;
pub mod folds;
pub mod identity;
pub mod name_lists;
mod rows;
pub mod split;

pub use columns::{AboveLimit, BelowLimit, Columns, SourceColumn};
pub(crate) use copies::Subset;
pub use dataset::{Dataset, sort_classes};
pub(crate) use dataset::{first_repeat, numbered_features};
pub use rows::Rows;
pub(crate) use rows::{FLAT_ROW, is_flat};
