//! Spreading clips over threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use locdep_core::{
    Clip, Gradients, Keep, Loss, Model, Network, Parameters, Room, Scoring, Stream, Tape, TapeSize,
};
use rayon::prelude::*;

use super::recipe::{MAX_LEAD_IN, Recipe};
use super::sum::{Queue, Slot, Sum};
use crate::clips::Split;
use crate::dataset::Dataset;
use crate::eval::spread;
use crate::floats::Floats;

/// Above this many floats a thread keeps only states, and computes each step twice.
const MAX_FULL_TAPE: usize = 16 << 20;

/// One thread's memory.
struct Desk {
    frames: Floats,
    arena: Floats,
    tape: Floats,
}

/// What all threads read.
struct Shared<'a> {
    network: &'a Network,
    dataset: &'a Dataset,
    recipe: Recipe,
    size: TapeSize,
    prepared: Floats,
    desks: Vec<Mutex<Desk>>,
}

pub(super) struct Workers<'a> {
    shared: Shared<'a>,
    pub constants: Vec<f32>,
    queue: Queue,
    pub time_in_clips: Duration,
}

impl<'a> Workers<'a> {
    pub fn new(network: &'a Network, dataset: &'a Dataset, recipe: Recipe) -> Result<Self> {
        let (frames, frame) = (dataset.source().frames(), network.frame());
        let full = TapeSize { steps: frames - 1, keep: Keep::Everything, room: Room::Ample };
        let size = if full.len(network) <= MAX_FULL_TAPE {
            full
        } else {
            TapeSize { keep: Keep::States, ..full }
        };
        let threads = rayon::current_num_threads();
        let desk = |_| {
            anyhow::Ok(Mutex::new(Desk {
                frames: Floats::zeros((MAX_LEAD_IN + frames) * frame.len())?,
                arena: Floats::zeros(network.arena_len(Room::Ample))?,
                tape: Floats::zeros(size.len(network))?,
            }))
        };
        let hidden =
            |at: usize| dataset.mask.as_ref().is_some_and(|mask| mask[at / frame.channels]);
        Ok(Self {
            shared: Shared {
                prepared: Floats::zeros(network.prepared_len())?,
                desks: (0..threads).map(desk).collect::<Result<_>>()?,
                network,
                dataset,
                recipe,
                size,
            },
            constants: dataset
                .scaling
                .into_iter()
                .chain((0..frame.len()).map(|at| f32::from(u8::from(hidden(at)))))
                .collect(),
            // Spare slots let threads run ahead of a slow one.
            queue: Queue::new(
                recipe.batch,
                (threads + threads.div_ceil(2)).min(recipe.batch),
                [network.weights_len(), network.location_len()],
            )?,
            time_in_clips: Duration::ZERO,
        })
    }

    /// The mean gradient and loss of the batch that starts at clip `first`.
    pub fn gradient(&mut self, parameters: &[f32], first: u64, fraction: f32) -> Result<&Sum> {
        let Self { shared, constants, queue, time_in_clips } = self;
        shared.prepare(parameters)?;
        queue.start_batch();
        let (began, adding) = (Instant::now(), queue.time_adding);
        while queue.start_round() {
            let queue = Mutex::new(&mut *queue);
            shared.desks.par_iter().with_max_len(1).try_for_each(|_| {
                let mut next = lock(&queue).take();
                while let Some(mut slot) = next {
                    shared.learn(
                        (parameters, constants),
                        first + slot.nth as u64,
                        fraction,
                        &mut slot,
                    )?;
                    let mut queue = lock(&queue);
                    queue.give_back(slot);
                    next = queue.take();
                }
                anyhow::Ok(())
            })?;
        }
        *time_in_clips += began.elapsed().saturating_sub(queue.time_adding - adding);
        Ok(&queue.sum)
    }

    /// The mean loss of the same validation clips each time, scored as `eval` ranks models.
    pub fn validate(&mut self, parameters: &[f32]) -> Result<f32> {
        let Self { shared, constants, .. } = self;
        shared.prepare(parameters)?;
        let (shared, source) = (&*shared, shared.dataset.source());
        let available = source.count(Split::Validation);
        // Large models get fewer clips, so that validation stays a few percent of a minute.
        let affordable =
            (8e9 / (shared.network.macs() * source.frames() as u64).max(1) as f64) as usize;
        let count = affordable.clamp(12, 256).min(available.unwrap_or(usize::MAX));
        let scoring = match shared.dataset.loss {
            Loss::Bce => shared.recipe.scoring,
            Loss::Mse => Scoring { shown: 0.0, ..Scoring::CAUSAL },
        };
        let losses = (0..count).into_par_iter().map(|nth| {
            let Desk { frames, tape, .. } = &mut *shared.desk();
            let frames = &mut frames[..source.frames() * shared.network.frame().len()];
            let site = source.fill(Split::Validation, spread(nth, count, available), frames);
            let clip = Clip { frames, shown: shared.dataset.facts.context, scoring, start: None };
            let loss = Tape::new(shared.size, tape)
                .loss(&shared.model((parameters, constants), site)?, &clip)?;
            Ok(loss * shared.unit(&clip))
        });
        Ok(losses.collect::<Result<Vec<f32>>>()?.iter().sum::<f32>() / count as f32)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared<'_> {
    fn prepare(&mut self, parameters: &[f32]) -> Result<()> {
        Ok(self.network.prepare(&parameters[..self.network.weights_len()], &mut self.prepared)?)
    }

    /// Nothing that holds a desk waits for other tasks, so a thread never meets its own lock.
    fn desk(&self) -> MutexGuard<'_, Desk> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.desks.len();
        lock(&self.desks[thread])
    }

    fn model<'p>(
        &'p self,
        (parameters, constants): (&'p [f32], &'p [f32]),
        site: usize,
    ) -> Result<Model<'p>> {
        let (weights, sites) = parameters.split_at(self.network.weights_len());
        let site = &sites[site * self.network.site_len()..][..self.network.site_len()];
        Ok(Model::new(self.network, Parameters { weights, site, constants })?
            .with_prepared(&self.prepared)?)
    }

    /// What turns a clip's summed loss into nats a frame, or into squared units a pixel.
    fn unit(&self, Clip { frames, shown, scoring, .. }: &Clip) -> f32 {
        let len = self.network.frame().len();
        let reconstructions =
            self.network.reconstruction().map_or(0.0, |_| scoring.reconstructions);
        let scored = (shown - 1) as f32 * (scoring.shown + reconstructions)
            + (frames.len() / len - shown) as f32 * scoring.unshown;
        match self.dataset.loss {
            Loss::Bce => 1.0 / scored,
            Loss::Mse => self.dataset.scaling[1].powi(2) / (scored * len as f32),
        }
    }

    fn learn(
        &self,
        parameters: (&[f32], &[f32]),
        index: u64,
        fraction: f32,
        slot: &mut Slot,
    ) -> Result<()> {
        let Desk { frames, arena, tape } = &mut *self.desk();
        let (source, facts, len) =
            (self.dataset.source(), &self.dataset.facts, self.network.frame().len());
        let (split, wanted) =
            (Split::Train { seed: self.recipe.seed }, self.recipe.lead_in_at(index));
        let led;
        (slot.site, led) =
            source.fill_with_lead_in(split, index, &mut frames[..(wanted + source.frames()) * len]);
        let (lead_in, frames) = frames[(wanted - led) * len..].split_at(led * len);
        let model = self.model(parameters, slot.site)?;
        let mut stream = if led > 0 { Some(Stream::new(model, arena)?) } else { None };
        if let Some(stream) = &mut stream {
            lead_in.chunks_exact(len).try_for_each(|frame| stream.step(frame).map(drop))?;
        }

        let length = facts.context + self.recipe.horizon_at(facts.horizon, index, fraction);
        let start = stream.as_ref().map(Stream::state);
        let clip = Clip {
            frames: &frames[..length * len],
            shown: facts.context,
            scoring: self.recipe.scoring,
            start,
        };
        slot.gradient.fill(0.0);
        let (weights, location) = slot.gradient.split_at_mut(self.network.weights_len());
        let mut gradients = Gradients { weights: Some(weights), location: Some(location) };
        slot.loss = Tape::new(self.size, tape).backpropagate(&model, &clip, &mut gradients)?
            * self.unit(&clip);
        Ok(())
    }
}
