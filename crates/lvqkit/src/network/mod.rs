//! A model's form without its numbers: a metric, a loss and the layout of their parameters.

mod definition;
mod disturbance;
mod graph;
mod kind;
mod search;
mod stored;

pub(crate) use definition::{Network, NetworkParts};
pub use disturbance::{Disturbance, DisturbanceKind};
pub(crate) use graph::CostGraph;
pub(crate) use kind::KohonenRule;
pub use kind::ModelKind;
pub(crate) use search::{Search, SearchScratch, Tile};
pub(crate) use stored::StoredNetwork;
