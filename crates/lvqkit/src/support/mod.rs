//! What every other folder builds on. Nothing here knows about LVQ.

pub mod arrays;
pub mod cache;
pub mod choice;
pub mod error;
pub mod float;
pub mod keys;
pub mod linalg;
pub mod memory;
pub mod output;
pub mod random;
pub mod threads;
