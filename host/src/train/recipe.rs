//! The settings of a run, and its schedules.

use std::time::Duration;

use anyhow::{Result, ensure};
use locdep_core::{Network, Scoring};
use serde::{Deserialize, Serialize};

use crate::dataset::{Clips, Dataset};

/// The most clips in a batch.
pub const MAX_BATCH: usize = 4096;
/// The most frames streamed before a clip.
pub(super) const MAX_LEAD_IN: usize = 24;
/// The horizon is full-grown by then, so that a long run cannot stop early before it is.
const MAX_GROWTH_CLIPS: f32 = 4000.0;
const WARM_UP_STEPS: f32 = 40.0;
/// From about here on the rate falls with the root of the steps, so one peak suits runs of any length.
const SETTLING_STEPS: f32 = 1000.0;
/// The last share of a run, over which the rate goes to zero.
const COOL_DOWN: f32 = 0.7;
/// The share of the run so far that the running average spans.
const AVERAGED: f32 = 0.03;

/// How long to train.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    Time(Duration),
    /// With a number of steps, a run can be repeated exactly.
    Steps(u64),
}

impl Budget {
    pub(super) fn fraction(self, steps: u64, elapsed: Duration) -> f32 {
        match self {
            Self::Time(time) => elapsed.div_duration_f32(time).min(1.0),
            Self::Steps(total) if steps >= total => 1.0,
            Self::Steps(total) => ((steps as f64 / total as f64) as f32).min(1f32.next_down()),
        }
    }
}

/// Everything besides the network and the data that decides what training gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub budget: Budget,
    /// Clips in a step.
    pub batch: usize,
    pub seed: u64,
    /// The peak learning rate.
    pub rate: f32,
    pub scoring: Scoring,
    /// The share of the run over which the horizon grows from one frame to its full length, at most.
    pub growth: f32,
    /// Clips are short, but streams are not: in one step of this many, the clips start from a
    /// state that has run a while. Zero for never.
    pub lead_in_every: u64,
    /// Whether a run on recordings ends when validation stops improving.
    pub stops_early: bool,
}

/// The smallest batch of four or more that gives every core of this machine the same work.
pub fn default_batch() -> usize {
    4usize.next_multiple_of(std::thread::available_parallelism().map_or(1, usize::from))
}

impl Recipe {
    /// The default recipe: one minute.
    pub fn new(network: &Network, dataset: &Dataset) -> Self {
        let is_balls = matches!(&dataset.clips, Clips::Scene(scene) if scene.name() == "balls");
        let scoring = match network.reconstruction() {
            Some(_) if is_balls => Scoring::PAPER,
            Some(_) => Scoring { reconstructions: 1.0, ..Scoring::CAUSAL },
            None => Scoring::CAUSAL,
        };
        Self {
            budget: Budget::Time(Duration::from_secs(60)),
            batch: default_batch(),
            seed: 0,
            rate: 4e-3,
            scoring,
            growth: 0.4,
            lead_in_every: 8,
            stops_early: true,
        }
    }

    /// For timing: it never ends, and every step takes whole clips from a reset.
    pub fn steady(self) -> Self {
        let budget = Budget::Steps(u64::MAX);
        Self { budget, growth: 0.0, lead_in_every: 0, stops_early: false, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            (1..=MAX_BATCH).contains(&self.batch),
            "--batch is {}; give 1 to {MAX_BATCH}",
            self.batch
        );
        ensure!(
            self.rate > 0.0 && self.rate <= 1.0,
            "--rate is {}; give more than 0 and at most 1",
            self.rate
        );
        ensure!(
            self.budget != Budget::Time(Duration::ZERO),
            "--time is zero; give a time such as 60s"
        );
        Ok(())
    }

    /// A short warm-up, a slow fall, then a straight line to zero.
    pub(super) fn rate_at(&self, steps: u64, fraction: f32) -> f32 {
        let warm_up = ((steps + 1) as f32 / WARM_UP_STEPS).min(1.0);
        self.rate * warm_up / (1.0 + steps as f32 / SETTLING_STEPS).sqrt()
            * ((1.0 - fraction) / COOL_DOWN).min(1.0)
    }

    /// The newest weights' share in the running average.
    pub(super) fn averaging_share(&self, steps: u64) -> f32 {
        1.0 / (1.0 + steps as f32 * AVERAGED)
    }

    /// Frames streamed before clip `index`. A whole batch gets the same, so its threads end together.
    pub(super) fn lead_in_at(&self, index: u64) -> usize {
        let step = index / self.batch as u64 + 1;
        // Seven and the longest lead-in have no common factor, so every length has its turn.
        if step.is_multiple_of(self.lead_in_every) {
            1 + (step / self.lead_in_every * 7 % MAX_LEAD_IN as u64) as usize
        } else {
            0
        }
    }

    /// Frames forecast after the context of clip `index`.
    pub(super) fn horizon_at(&self, horizon: usize, index: u64, fraction: f32) -> usize {
        if fraction >= self.growth {
            return horizon;
        }
        let grown = (fraction / self.growth).max(index as f32 / MAX_GROWTH_CLIPS);
        horizon.min(1 + (horizon as f32 * grown) as usize)
    }
}
