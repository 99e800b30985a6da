//! Losses, backpropagation through time, and Adam.

mod adam;
mod loss;
mod tape;

pub use adam::{Adam, clip_factor, squared_norm};
pub use loss::Loss;
pub use tape::{Clip, Keep, Scoring, Tape, TapeSize};
