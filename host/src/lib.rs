//! Training, data and the command line for [`locdep_core`].

pub mod clips;
pub mod frames;
pub mod output;
pub mod scenes;
