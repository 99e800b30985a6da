//! A model as a short list of nodes: wiring it, planning its memory, and running it both ways.
//!
//! A step has two parts. The nodes wired before [`Builder::advance`] *observe*: they fold a frame
//! into the state. The rest *advance*: they forecast. Running free skips the first part.

mod backward;
mod builder;
mod forward;
mod memory;
mod model;
mod network;
mod node;
mod plan;
mod stream;
mod tensors;
mod wiring;

pub use builder::Builder;
pub use model::{Model, Parameters};
pub use network::{Network, State};
pub use node::{Node, Op, Value};
pub use stream::Stream;
pub use tensors::{Role, Tensor};
pub use wiring::GatedAutoencoder;

pub(crate) use backward::Backward;
pub use backward::Gradients;
pub(crate) use forward::Pass;
pub(crate) use memory::Places;
pub(crate) use node::Values;
