//! A model's form without its numbers: a metric, a loss and the layout of their parameters.

mod check;
mod definition;
mod description;
mod disturbance;
mod graph;
mod kind;
mod penalty;
mod search;
mod stored;

pub(crate) use definition::{Network, NetworkParts};
pub use disturbance::{Disturbance, DisturbanceKind};
pub(crate) use graph::{CostGraph, LossGraph};
pub(crate) use kind::KohonenRule;
pub use kind::ModelKind;
pub(crate) use penalty::Penalty;
pub(crate) use search::{Search, SearchScratch, Tile};
pub(crate) use stored::StoredNetwork;
