//! Heap-free video prediction for fixed sensors.
//!
//! # A network of your own
#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod error;
mod graph;
mod kernels;
pub mod layers;
mod learn;
mod models;
mod shape;
mod watch;

pub use error::Error;
pub use graph::{
    Builder, GatedAutoencoder, Gradients, Model, Network, Node, Op, Parameters, Role, State,
    Stream, Tensor, Value,
};
pub use kernels::Cpu;
pub use layers::Room;
pub use learn::{Adam, Clip, Keep, Loss, Scoring, Tape, TapeSize, clip_factor, squared_norm};
pub use learn::{Adapter, Schedule, Stage};
pub use models::{Architecture, Location, Pgp, Spec, Vln, Warp};
pub use shape::Shape;
pub use watch::{
    Alarm, AlarmEvent, Levels, NoiseMeter, Reading, Residual, Status, Surprise, Tally, Watcher,
};
