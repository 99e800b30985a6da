//! Spreading clips over threads. Each clip has a gradient of its own, and these are summed in the
//! clips' order, so the sum does not depend on who computed what.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use locdep_core::{
    Clip, Gradients, Keep, Loss, Model, Network, Parameters, Room, Scoring, Stream, Tape, TapeSize,
};
use rayon::prelude::*;

use super::recipe::{MAX_LEAD_IN, Recipe};
use crate::clips::Split;
use crate::dataset::Dataset;
use crate::eval::spread;
use crate::floats::Floats;

/// Above this many floats a thread keeps only states, and computes each step twice.
const MAX_FULL_TAPE: usize = 16 << 20;
/// Floats of clips' gradients in memory at once, unless each thread would get fewer than two.
/// Threads wait for each other whenever those are full.
const SLOTS_LEN: usize = 7 << 18;
/// Floats that one task adds up.
const CHUNK: usize = 8192;

/// A batch's mean gradient.
pub(super) struct Sum {
    pub weights: Vec<f32>,
    /// Each site in the batch, and the gradient of its location biases.
    pub sites: Vec<(usize, Vec<f32>)>,
}

/// One thread's memory.
struct Desk {
    frames: Floats,
    arena: Floats,
    tape: Floats,
}

/// One clip's result: the gradient of the weights, then that of its site.
struct Slot {
    gradient: Floats,
    site: usize,
    loss: f32,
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
    slots: Vec<Slot>,
    pub constants: Vec<f32>,
    pub sum: Sum,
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
        let gradient_len = network.weights_len() + network.location_len();
        let slots = (SLOTS_LEN / gradient_len.max(1) / threads).max(2) * threads;
        let slot =
            |_| anyhow::Ok(Slot { gradient: Floats::zeros(gradient_len)?, site: 0, loss: 0.0 });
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
            slots: (0..recipe.batch.min(slots)).map(slot).collect::<Result<_>>()?,
            constants: dataset
                .scaling
                .into_iter()
                .chain((0..frame.len()).map(|at| f32::from(u8::from(hidden(at)))))
                .collect(),
            sum: Sum { weights: vec![0.0; network.weights_len()], sites: Vec::new() },
            time_in_clips: Duration::ZERO,
        })
    }

    /// Fills `sum` from the batch that starts at clip `first`, and returns its mean loss.
    pub fn gradient(&mut self, parameters: &[f32], first: u64, fraction: f32) -> Result<f32> {
        let Self { shared, slots, constants, sum, time_in_clips } = self;
        let (batch, weights_len) = (shared.recipe.batch, sum.weights.len());
        shared.network.prepare(&parameters[..weights_len], &mut shared.prepared)?;
        sum.weights.fill(0.0);
        sum.sites.clear();
        let (share, mut loss) = (1.0 / batch as f32, 0.0);
        for start in (0..batch).step_by(slots.len()) {
            let count = slots.len().min(batch - start);
            let began = Instant::now();
            slots[..count].par_iter_mut().with_max_len(1).enumerate().try_for_each(
                |(nth, slot)| {
                    shared.learn(
                        (parameters, constants),
                        first + (start + nth) as u64,
                        fraction,
                        slot,
                    )
                },
            )?;
            *time_in_clips += began.elapsed();
            let add = |to: &mut [f32], from: &[f32]| {
                to.iter_mut().zip(from).for_each(|(to, from)| *to += share * from)
            };
            sum.weights.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, to)| {
                slots[..count].iter().for_each(|slot| add(to, &slot.gradient[chunk * CHUNK..]));
            });
            for Slot { gradient, site, loss: own } in &slots[..count] {
                let known =
                    sum.sites.iter().position(|(other, _)| other == site).unwrap_or_else(|| {
                        sum.sites.push((*site, vec![0.0; gradient.len() - weights_len]));
                        sum.sites.len() - 1
                    });
                add(&mut sum.sites[known].1, &gradient[weights_len..]);
                loss += share * own;
            }
        }
        Ok(loss)
    }

    /// The mean loss of the same validation clips each time, scored as `eval` ranks models.
    pub fn validate(&mut self, parameters: &[f32]) -> Result<f32> {
        let Self { shared, constants, sum, .. } = self;
        shared.network.prepare(&parameters[..sum.weights.len()], &mut shared.prepared)?;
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

impl Shared<'_> {
    /// Nothing that holds a desk waits for other tasks, so a thread never meets its own lock.
    fn desk(&self) -> std::sync::MutexGuard<'_, Desk> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.desks.len();
        self.desks[thread].lock().unwrap_or_else(std::sync::PoisonError::into_inner)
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
