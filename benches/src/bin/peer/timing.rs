//! One thread's time for a streaming step, or for a clip's gradient.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use locdep::floats::Floats;
use locdep::model::{Forecaster, TrainedModel};
use locdep_core::{Clip, Gradients, Keep, Room, Scoring, Stored, Tape, TapeSize};
use serde_json::{Value, json};

use crate::expected;

/// Frames in a timed pass of a stream, as in `runtimes.py`.
const PASS: usize = 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Work {
    /// As an export streams, in its fast arena.
    Stream,
    /// The same in its smallest arena.
    LeastStream,
    /// Forward and backward through two shown frames and one step that runs free.
    Gradient,
}

impl Work {
    /// The median `seconds` for a frame, and the `macs` of its forward pass.
    pub fn time(self, trained: &TrainedModel, time: Duration) -> Result<Value> {
        let (network, forecaster) = (&trained.network, Forecaster::new(trained)?);
        let seconds = match self {
            Self::Stream | Self::LeastStream => {
                let len = match self {
                    Self::Stream => Stored::fast_arena_len(network),
                    _ => network.arena_len(Room::Least),
                };
                let (frames, mut arena) = (expected::frames(trained, PASS), Floats::zeros(len)?);
                let model = trained.at(&trained.sites[0])?;
                let mut stream = Stored { model, levels: None, warm_up: 0 }.stream(&mut arena)?;
                let pass = || {
                    for frame in frames.chunks_exact(network.frame().len()) {
                        black_box(stream.step(frame)?);
                    }
                    Ok(())
                };
                median_seconds(time, pass)? / PASS as f64
            }
            Self::Gradient => {
                let model = forecaster.at(&trained.sites[0])?;
                let size = TapeSize { steps: 3, keep: Keep::Everything, room: Room::Ample };
                let frames = &expected::frames(trained, size.steps + 1);
                let clip = Clip { frames, shown: 2, scoring: Scoring::CAUSAL, start: None };
                let mut tape = Floats::zeros(size.len(network))?;
                let mut weights = Floats::zeros(network.weights_len())?;
                let mut location = Floats::zeros(network.location_len())?;
                let mut gradients =
                    Gradients { weights: Some(&mut weights), location: Some(&mut location) };
                let pass = || {
                    Tape::new(size, &mut tape).backpropagate(&model, &clip, &mut gradients)?;
                    Ok(())
                };
                median_seconds(time, pass)? / size.steps as f64
            }
        };
        Ok(json!({ "seconds": seconds, "macs": network.macs() }))
    }
}

/// After one pass that touches all memory.
fn median_seconds(time: Duration, mut pass: impl FnMut() -> Result<()>) -> Result<f64> {
    pass()?;
    let (start, mut passes) = (Instant::now(), Vec::new());
    while passes.is_empty() || start.elapsed() < time {
        let before = Instant::now();
        pass()?;
        passes.push(before.elapsed());
    }
    passes.sort();
    Ok(passes[passes.len() / 2].as_secs_f64())
}
