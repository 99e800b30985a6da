//! The `locdep` command, run as a user runs it, on tiny models and data.

mod archive;
mod custom;
mod damage;
mod data;
mod forecasts;
mod harness;
mod interruptions;
mod outputs;
mod reproduction;
mod stored;
mod training;
mod usage;
