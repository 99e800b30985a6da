//! Streaming: a frame in, the next frame's forecast out.

use core::ops::Range;

use super::memory::carve;
use super::{Model, Node, Op, Pass, Places, Values};
use crate::Error;
use crate::layers::Room;

/// A model running over the caller's arena, in which everything that it remembers lies.
#[derive(Debug)]
pub struct Stream<'a> {
    pub(crate) model: Model<'a>,
    arena: &'a mut [f32],
}

impl<'a> Stream<'a> {
    /// Starts a stream in an arena of at least [`Network::arena_len`](super::Network::arena_len) floats.
    pub fn new(model: Model<'a>, arena: &'a mut [f32]) -> Result<Self, Error> {
        let mut stream = Self::resume(model, arena)?;
        stream.reset();
        Ok(stream)
    }

    /// Goes on where an earlier stream of the same network left `arena`. The parameters may have
    /// changed. An arena of zeros is a stream that has seen nothing.
    pub fn resume(model: Model<'a>, arena: &'a mut [f32]) -> Result<Self, Error> {
        let needed = model.network.arena_len(Room::Least);
        Error::check_len("the arena", needed, arena.len().min(needed))?;
        Ok(Self { model, arena })
    }

    /// The model.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// Forgets every frame.
    pub fn reset(&mut self) {
        self.arena[..self.model.network.arena_len].fill(0.0);
    }

    /// Frames observed since the reset. The count stops at 2²⁴.
    pub fn frames_seen(&self) -> u32 {
        self.arena[0] as u32
    }

    /// All that the stream remembers of its frames.
    pub fn state(&self) -> &[f32] {
        &self.arena[..self.model.network.state_len]
    }

    /// The result of the last step, or zeros before the first.
    pub fn forecast(&self) -> &[f32] {
        &self.arena[self.output()]
    }

    /// Observes `frame` and forecasts the next, both in the sensor's units. NaN means unseen.
    pub fn step(&mut self, frame: &[f32]) -> Result<&[f32], Error> {
        self.step_visiting(frame, &mut |_, _| {})
    }

    /// [`Stream::step`], showing `visit` each node's output as it is computed.
    pub fn step_visiting(
        &mut self,
        frame: &[f32],
        visit: &mut dyn FnMut(&Node, &[f32]),
    ) -> Result<&[f32], Error> {
        Error::check_len("a frame", self.model.network.frame.len(), frame.len())?;
        Ok(self.run(Some(frame), visit))
    }

    /// Lets a frame go by unobserved, and forecasts the one after it.
    pub fn run_free(&mut self) -> &[f32] {
        self.run(None, &mut |_, _| {})
    }

    /// Fills `frames` with forecasts of the next frame and those after it, and leaves the stream
    /// as it was. `saved` lends [`Network::state_len`](super::Network::state_len) floats.
    pub fn look_ahead(&mut self, frames: &mut [f32], saved: &mut [f32]) -> Result<(), Error> {
        let (len, output) = (self.model.network.frame.len(), self.output());
        Error::check_len("the saved state", self.state().len(), saved.len())?;
        Error::check_len("the forecasts", frames.len().max(1).next_multiple_of(len), frames.len())?;
        let (next, later) = frames.split_at_mut(len);
        saved.copy_from_slice(self.state());
        next.copy_from_slice(self.forecast());
        later.chunks_exact_mut(len).for_each(|frame| frame.copy_from_slice(self.run_free()));
        self.arena[..saved.len()].copy_from_slice(saved);
        self.arena[output].copy_from_slice(next);
        Ok(())
    }

    /// Writes the last frame with its unseen pixels filled in from the forecast of it.
    /// `warp` keeps that frame; the paper's models do not.
    pub fn filled_frame(&self, frame: &mut [f32]) -> Result<(), Error> {
        let network = self.model.network;
        Error::check_len("a frame", network.frame.len(), frame.len())?;
        let fills = |node: &&Node| matches!(node.op, Op::Input) && !node.inputs().is_empty();
        let filled = network.nodes().iter().find(fills).map(Node::output);
        let Some(state) = network.states().iter().find(|state| Some(state.new) == filled) else {
            return Err(Error::Invalid {
                subject: "filled_frame",
                rule: "this network keeps no filled-in frame",
            });
        };
        let values = &self.arena[Places::Arena { spare: None }.of(network, state.old)];
        self.model.sensor().write(self.model.cpu, values, frame);
        Ok(())
    }

    fn output(&self) -> Range<usize> {
        let network = self.model.network;
        network.output_at..network.output_at + network.frame.len()
    }

    fn run(&mut self, frame: Option<&[f32]>, visit: &mut dyn FnMut(&Node, &[f32])) -> &[f32] {
        let network = self.model.network;
        let is_ample = self.arena.len() >= network.arena_len(Room::Ample);
        let places = Places::Arena { spare: is_ample.then_some(network.arena_len) };
        let forecast = network.forecast[1];
        let wanted: Values =
            network.states().iter().map(|state| state.new).chain([forecast]).collect();
        let (pass, output) = (Pass { frame, seen: self.frames_seen() }, self.output());
        self.model.forward((self.arena, places), pass, wanted, visit);
        let ([output, ..], rest) = carve(self.arena, [output, 0..0, 0..0]);
        self.model.sensor().write(self.model.cpu, rest.get(places.of(network, forecast)), output);
        for state in network.states() {
            let (from, to) = (places.of(network, state.new), places.of(network, state.old));
            if from != to {
                self.arena.copy_within(from, to.start);
            }
        }
        self.arena[0] += f32::from(u8::from(frame.is_some()));
        self.forecast()
    }
}
