//! Backpropagation through time, also through forecasts that are fed back.

use crate::graph::{Backward, Pass, Places, Values};
use crate::layers::Room;
use crate::{Error, Gradients, Model, Network, Value};

/// What a tape keeps of each step. The gradients are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// Every value.
    Everything,
    /// Only the state; each step is computed again on the way back, for a third more work.
    States,
    /// Nothing: each step is reached again from the clip's start. Memory does not grow with the
    /// clip, and the work grows with its square.
    Nothing,
}

/// What decides the memory of a [`Tape`].
#[derive(Clone, Copy, Debug)]
pub struct TapeSize {
    /// The most steps in a clip: one fewer than its frames.
    pub steps: usize,
    /// What is kept of each.
    pub keep: Keep,
    /// The layers' scratch.
    pub room: Room,
}

impl TapeSize {
    /// The floats that a tape for `network` needs. Saturates.
    pub const fn len(self, network: &Network) -> usize {
        self.values_len(network).saturating_add(network.gradients_len)
    }

    /// The layers' scratch, a state before and after each step, and the other values.
    const fn values_len(self, network: &Network) -> usize {
        let kept = if matches!(self.keep, Keep::Everything) { self.steps } else { 1 };
        self.steps_start(network).saturating_add(kept.saturating_mul(network.step_len()))
    }

    const fn scratch_len(self, network: &Network) -> usize {
        network.scratch_len(self.room, true).next_multiple_of(crate::kernels::LINE)
    }

    const fn steps_start(self, network: &Network) -> usize {
        self.states().saturating_mul(network.state_len()).saturating_add(self.scratch_len(network))
    }

    /// Steps take turns with these.
    const fn states(self) -> usize {
        if matches!(self.keep, Keep::Nothing) { 2 } else { self.steps.saturating_add(1) }
    }
}

/// The weight of each kind of output in a clip's loss. Outputs of weight zero are not computed,
/// unless later ones need them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Scoring {
    /// Forecasts of frames that are then shown.
    pub shown: f32,
    /// Forecasts of the frames after those.
    pub unshown: f32,
    /// Reconstructions of the shown frames after the first, where the network makes them.
    pub reconstructions: f32,
}

impl Scoring {
    /// Every forecast alike.
    pub const CAUSAL: Self = Self { shown: 1.0, unshown: 1.0, reconstructions: 0.0 };
    /// The paper's Conv-PGP: reconstructions of shown frames, and forecasts of the rest.
    pub const PAPER: Self = Self { shown: 0.0, unshown: 1.0, reconstructions: 1.0 };
}

/// Consecutive frames to learn from.
#[derive(Clone, Copy, Debug)]
pub struct Clip<'a> {
    /// Two or more frames, in the sensor's units. NaN is neither shown nor scored; pixels behind
    /// the model's mask are not shown, but are scored.
    pub frames: &'a [f32],
    /// How many the model observes before it runs free.
    pub shown: usize,
    /// What counts towards the loss.
    pub scoring: Scoring,
    /// The [`Stream::state`](crate::Stream::state) before the first frame, or `None` for a reset.
    /// No gradient flows into it.
    pub start: Option<&'a [f32]>,
}

/// The memory for learning from one clip at a time.
#[derive(Debug)]
pub struct Tape<'a> {
    pub(crate) size: TapeSize,
    memory: &'a mut [f32],
}

impl<'a> Tape<'a> {
    /// A tape over `memory`, which needs [`TapeSize::len`] floats and may hold anything.
    pub fn new(size: TapeSize, memory: &'a mut [f32]) -> Self {
        Self { size, memory }
    }

    /// The clip's loss: a weighted sum over its frames and their values.
    pub fn loss(&mut self, model: &Model, clip: &Clip) -> Result<f32, Error> {
        let run = Run::new(model, clip, self.size)?;
        let needed = self.size.len(model.network);
        Error::check_len("the tape", needed, self.memory.len().min(needed))?;
        let mut total = 0.0;
        for step in 0..run.steps {
            run.forward(self.memory, step);
            for Scored { raw, target, weight } in run.scored(step) {
                let raw = &self.memory[run.places(step).of(model.network, raw)];
                total +=
                    weight * model.network.loss().forward(model.cpu, &model.sensor(), raw, target);
            }
        }
        Ok(total)
    }

    /// Returns the clip's loss, and adds its gradients to `gradients`.
    pub fn backpropagate(
        &mut self,
        model: &Model,
        clip: &Clip,
        gradients: &mut Gradients,
    ) -> Result<f32, Error> {
        let network = model.network;
        if let Some(weights) = &gradients.weights {
            Error::check_len("the weights' gradient", network.weights_len(), weights.len())?;
        }
        if let Some(location) = &gradients.location {
            Error::check_len("the location's gradient", network.location_len(), location.len())?;
        }
        let loss = self.loss(model, clip)?;
        let run = Run::new(model, clip, self.size)?;
        let (values, arena) = self.memory.split_at_mut(self.size.values_len(network));
        let mut backward = Backward::new(model, gradients);
        for step in (0..run.steps).rev() {
            if self.size.keep != Keep::Everything && step + 1 < run.steps {
                let first = if self.size.keep == Keep::Nothing { 0 } else { step };
                (first..=step).for_each(|step| run.forward(values, step));
            }
            let scratch_len = self.size.scratch_len(network);
            let (scratch, tape) = values.split_at_mut(scratch_len);
            let places = run.places_from(0, step);
            let mut seed = |value, d_raw: &mut [f32]| {
                for Scored { raw, target, weight } in
                    run.scored(step).filter(|scored| scored.raw == value)
                {
                    let raw = &tape[places.of(network, raw)];
                    network.loss().backward(
                        model.cpu,
                        &model.sensor(),
                        [raw, target],
                        weight,
                        d_raw,
                    );
                }
            };
            let scored = run.scored(step).map(|scored| scored.raw).collect();
            backward.step(
                (tape, places),
                (arena, scratch),
                (run.pass(step), step == 0),
                (scored, &mut seed),
            );
        }
        Ok(loss)
    }
}

/// One term of the loss.
struct Scored<'a> {
    raw: Value,
    target: &'a [f32],
    weight: f32,
}

/// A clip that was checked against a model. Step `t` sees frame `t` and forecasts frame `t + 1`.
struct Run<'a> {
    model: &'a Model<'a>,
    clip: &'a Clip<'a>,
    size: TapeSize,
    steps: usize,
}

impl<'a> Run<'a> {
    fn new(model: &'a Model<'a>, clip: &'a Clip<'a>, size: TapeSize) -> Result<Self, Error> {
        let (len, given) = (model.network.frame().len(), clip.frames.len());
        Error::check_len("a clip of whole frames", given.next_multiple_of(len), given)?;
        let (frames, most) = (given / len, size.steps.saturating_add(1));
        if !(2..=most).contains(&frames) {
            return Err(Error::Range {
                what: "the number of frames in a clip",
                least: 2,
                most,
                given: frames,
            });
        }
        if let Some(start) = clip.start {
            Error::check_len("the starting state", model.network.state_len(), start.len())?;
        }
        Ok(Self { model, clip, size, steps: frames - 1 })
    }

    fn frame(&self, index: usize) -> &'a [f32] {
        let len = self.model.network.frame().len();
        &self.clip.frames[index * len..][..len]
    }

    fn pass(&self, step: usize) -> Pass<'a> {
        let before = self.clip.start.map_or(0, |state| state[0] as u32);
        Pass {
            frame: (step < self.clip.shown).then(|| self.frame(step)),
            seen: before.saturating_add(step as u32),
        }
    }

    fn places(&self, step: usize) -> Places {
        self.places_from(self.size.scratch_len(self.model.network), step)
    }

    /// The places of a step in a slice whose states start at `start`, after any scratch.
    fn places_from(&self, start: usize, step: usize) -> Places {
        let network = self.model.network;
        let kept = if self.size.keep == Keep::Everything { step } else { 0 };
        let state = |index| start + index % self.size.states() * network.state_len();
        let step_start =
            start + self.size.states() * network.state_len() + kept * network.step_len();
        Places::Tape {
            old: state(step),
            new: state(step + 1),
            held: [(step >= self.clip.shown).then(|| state(self.clip.shown)); _],
            step: step_start,
            scratch_len: start,
        }
    }

    fn scored(&self, step: usize) -> impl Iterator<Item = Scored<'a>> {
        let (network, Clip { shown, scoring, .. }) = (self.model.network, *self.clip);
        let weight = if step + 1 < shown { scoring.shown } else { scoring.unshown };
        let forecast = Scored { raw: network.forecast()[0], target: self.frame(step + 1), weight };
        let reconstruction =
            network.reconstruction().filter(|_| (1..shown).contains(&step)).map(|[raw, _]| {
                Scored { raw, target: self.frame(step), weight: scoring.reconstructions }
            });
        [forecast].into_iter().chain(reconstruction).filter(|scored| scored.weight != 0.0)
    }

    /// Computes what the step is scored on, and the states that the next step can read.
    fn forward(&self, memory: &mut [f32], step: usize) {
        let network = self.model.network;
        if step == 0 {
            let state = &mut memory[self.size.scratch_len(network)..][..network.state_len()];
            match self.clip.start {
                Some(start) => state.copy_from_slice(start),
                None => state.fill(0.0),
            }
        }
        let mut wanted: Values = self.scored(step).map(|scored| scored.raw).collect();
        if step + 1 < self.steps {
            let results =
                network.states().iter().map(|state| state.new).chain([network.forecast()[0]]);
            let results = results.chain(network.reconstruction().map(|[raw, _]| raw)).collect();
            let read = self.pass(step + 1).closure(network, results);
            wanted.extend(
                network.states().iter().filter(|state| read.has(state.old)).map(|state| state.new),
            );
        }
        self.model.forward((memory, self.places(step)), self.pass(step), wanted, &mut |_, _| {});
    }
}
