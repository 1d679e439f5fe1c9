//! The learned numbers of a model are one flat vector of named blocks, such as `prototypes` and `omega`.
//!
//! A metric or a loss only lists its blocks. The optimizers, the graphs, the model file and the warm
//! start all work from that list, and so know no metric by name.

mod block;
mod declaration;
mod layout;
mod operands;
pub mod stored;

pub(crate) use block::{Block, Constant, Copies, Owner, Parametrisation, TEMPERATURE};
pub(crate) use declaration::{Declaration, DeclaredStart, RESERVED_NAMES};
pub(crate) use layout::{Layout, MAX_PARAMETERS, Parameters, Sizes};
pub(crate) use operands::Operands;
