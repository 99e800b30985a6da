//! Raising an alarm when a frame is not what the model forecast.
//!
//! [`Residual`] scores a frame, [`Alarm`] groups scores into events, and [`Watcher`] does both for
//! a [`Stream`]. [`NoiseMeter`] and [`Tally`] measure the [`Levels`] that they need.

mod alarm;
mod drift;
mod levels;
mod surprise;

pub use alarm::{Alarm, AlarmEvent, Reading, Status};
pub use levels::{Levels, NoiseMeter, Tally};
pub use surprise::{Residual, Surprise};

use crate::{Error, Loss, Stream};

/// A stream that scores each frame against its forecast, at a site whose levels are known.
/// It follows a level that the whole frame shares, such as the temperature of a room.
#[derive(Debug)]
pub struct Watcher<'a> {
    stream: Stream<'a>,
    levels: Levels<'a>,
    alarm: Alarm,
}

impl<'a> Watcher<'a> {
    /// Resets `stream` and watches it. No alarm fires in the first `warm_up` frames; the frames
    /// shown in a training clip are the right number.
    pub fn new(mut stream: Stream<'a>, levels: Levels<'a>, warm_up: u32) -> Result<Self, Error> {
        levels.check(stream.model().network().frame())?;
        stream.reset();
        Ok(Self { stream, levels, alarm: Alarm::new(warm_up) })
    }

    /// Scores `frame`, then observes it and forecasts the next.
    pub fn step(&mut self, frame: &[f32]) -> Result<Reading, Error> {
        let residual = Residual::new(self.stream.model(), frame, self.stream.forecast())?;
        let reading =
            self.alarm.update(residual.surprise(self.levels.noise), self.levels.threshold);
        let model = &mut self.stream.model;
        if model.network.loss() == Loss::Mse {
            model.drift += drift::correction(&model.sensor(), frame, self.levels.noise);
        }
        self.stream.step(frame)?;
        Ok(reading)
    }

    /// The forecast of the next frame.
    pub fn forecast(&self) -> &[f32] {
        self.stream.forecast()
    }

    /// As [`Stream::look_ahead`].
    pub fn look_ahead(&mut self, frames: &mut [f32], saved: &mut [f32]) -> Result<(), Error> {
        self.stream.look_ahead(frames, saved)
    }

    /// The sensitivity and the events.
    pub fn alarm(&mut self) -> &mut Alarm {
        &mut self.alarm
    }

    /// Forgets every frame, ends any event, and warms up again.
    pub fn reset(&mut self) {
        self.stream.model.drift = 0.0;
        self.stream.reset();
        self.alarm.reset();
    }
}
