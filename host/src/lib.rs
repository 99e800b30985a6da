//! Training, data and the command line for [`locdep_core`].

/// Compiles plain loops for each instruction set, and runs the best. The result is the same for
/// all. Functions that the loops call must be `#[inline(always)]`.
macro_rules! vectorised {
    ($body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => $body)
    };
}

mod archive;
pub mod clips;
pub mod data;
pub mod dataset;
pub mod eval;
pub mod export;
pub mod floats;
pub mod footprint;
pub mod frames;
pub mod generation;
pub mod model;
pub mod output;
pub mod prediction;
pub mod recordings;
pub mod report;
pub mod reproduce;
pub mod scenes;
pub mod scoring;
pub mod sequences;
pub mod speed;
pub mod summary;
pub mod survey;
pub mod train;
pub mod units;
pub mod watch;
