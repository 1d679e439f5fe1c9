//! The library's tests, in one program to keep linking short.

mod common;
mod contract;
mod formulas;
mod gradients;
mod hard_cases;
mod large;
mod layers;
mod model_file;
mod training;
mod trust;
