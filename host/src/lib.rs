//! Training, data and the command line for [`locdep_core`].

pub mod clips;
pub mod eval;
pub mod frames;
pub mod output;
pub mod recordings;
pub mod report;
pub mod scenes;
