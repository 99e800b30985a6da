//! Losses, backpropagation through time, and Adam.

mod adam;
mod adapt;
mod adapt_arena;
mod adapt_background;
mod adapt_saved;
mod loss;
mod tape;

pub use adam::{Adam, clip_factor, squared_norm};
pub use adapt::{Adapter, Schedule, Stage};
pub use loss::Loss;
pub use tape::{Clip, Keep, Scoring, Tape, TapeSize};
