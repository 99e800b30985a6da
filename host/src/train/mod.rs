//! Training any network on a [`Dataset`], on every thread and with the same result for any number.

mod batch;
mod checkpoint;
mod optimiser;
mod pace;
mod recipe;
mod soap;
mod sum;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use locdep_core::{Loss, Network};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::clips::Split;
use crate::dataset::Dataset;
use crate::model::{Site, TrainedModel, Wiring};
use crate::report::{Line, Plot};
use batch::Workers;
use optimiser::Optimiser;
use pace::Pace;
pub use recipe::{Budget, MAX_BATCH, Recipe, default_batch};
use sum::Sum;

/// Validations in a run, at least. Short recordings get more.
const VALIDATIONS: f32 = 20.0;
/// Steps in a row without a finite gradient, after which training goes back to a good state.
const FAILURES_BEFORE_RECOVERY: u32 = 10;
const MAX_RECOVERIES: u32 = 3;

/// Training and validation loss at one moment, in nats a frame or squared units a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub clips: u64,
    /// The mean since the last sample; `None` before training.
    pub training: Option<f32>,
    pub validation: f32,
}

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub steps: u64,
    pub clips: u64,
    pub elapsed: Duration,
    /// The share of the budget that is spent.
    pub fraction: f32,
    /// The recent training loss.
    pub loss: f32,
    pub history: Vec<Sample>,
    /// The entry of `history` whose model is kept.
    pub kept: usize,
    /// How often training went back to its last good state and halved its rate.
    pub recoveries: u32,
    /// Steps that were left out because their loss or gradient was not finite.
    pub skipped: u64,
    failures: u32,
    /// The losses since the last sample, their number, and the fraction at that sample.
    pending: (f32, u32, f32),
}

/// Why [`Trainer::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The validation loss had stopped improving.
    StoppedEarly,
    /// The caller asked.
    Interrupted,
}

/// A training run.
pub struct Trainer<'a> {
    wiring: Wiring,
    network: &'a Network,
    dataset: &'a Dataset,
    recipe: Recipe,
    workers: Workers<'a>,
    optimiser: Optimiser,
    /// The shared weights, then every site's parameters.
    parameters: Vec<f32>,
    /// A running average of the weights and the true sites, which is what is validated.
    average: Vec<f32>,
    /// The average at the last validation that is worth keeping.
    kept: Vec<f32>,
    progress: Progress,
}

impl<'a> Trainer<'a> {
    /// Initialises `network`, which `wiring` describes, from the recipe's seed.
    pub fn new(
        wiring: Wiring,
        network: &'a Network,
        dataset: &'a Dataset,
        recipe: Recipe,
    ) -> Result<Self> {
        let shape = dataset.source().shape();
        ensure!(
            network.frame() == shape,
            "the network takes frames of {}, but the data has {shape}",
            network.frame()
        );
        ensure!(network.loss() == dataset.loss, "the network and the data have different losses");
        recipe.check()?;
        let mut parameters = vec![0.0; network.weights_len()];
        let mut rng = ChaCha8Rng::seed_from_u64(recipe.seed);
        network.initialise(&mut parameters, || rng.random_range(-1.0..1.0))?;
        let [offset, scale] = dataset.scaling;
        for background in &dataset.backgrounds {
            parameters.resize(parameters.len() + network.location_len(), 0.0);
            if network.has_background() {
                parameters.extend(background.iter().map(|value| (value - offset) / scale));
            }
        }
        let average = parameters
            [..network.weights_len() + dataset.site_names.len() * network.site_len()]
            .to_vec();
        Ok(Self {
            workers: Workers::new(network, dataset, recipe)?,
            optimiser: Optimiser::new(network, dataset.backgrounds.len(), Pace::of(&wiring)),
            kept: average.clone(),
            progress: Progress::default(),
            wiring,
            network,
            dataset,
            recipe,
            parameters,
            average,
        })
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The time that steps spent in their clips, which spread over threads. The rest of a step
    /// packs weights, sums gradients and runs the optimiser.
    pub fn time_in_clips(&self) -> Duration {
        self.workers.time_in_clips
    }

    /// The training and validation losses against clips seen.
    pub fn loss_plot(&self) -> Plot {
        let line = |name, loss: fn(&Sample) -> Option<f32>| {
            let history = self.progress.history.iter().filter(|sample| sample.clips > 0);
            Line::new(
                name,
                history.filter_map(|sample| Some((sample.clips as f64, loss(sample)?.into()))),
            )
        };
        let unit = match self.dataset.loss {
            Loss::Bce => "BCE, nats a frame",
            Loss::Mse => "MSE, mean over pixels",
        };
        let lines = vec![
            line("training", |sample| sample.training),
            line("validation", |sample| Some(sample.validation)),
        ];
        Plot { x_label: "clips seen".into(), y_label: unit.into(), lines }
    }

    /// Trains until the budget is spent, calling `after_step` after every step.
    pub fn run(
        &mut self,
        mut after_step: impl FnMut(&Self) -> Result<ControlFlow<()>> + Send,
    ) -> Result<Ending> {
        // On a thread of the pool, a step's parallel parts start without a hand-over.
        rayon::scope(|_| {
            let (start, before) = (Instant::now(), self.progress.elapsed);
            if self.progress.history.is_empty() {
                self.validate()?;
            }
            loop {
                if self.progress.fraction >= 1.0 || self.recipe.budget == Budget::Steps(0) {
                    return Ok(Ending::Finished);
                } else if self.has_stopped_improving() {
                    return Ok(Ending::StoppedEarly);
                }
                self.step()?;
                self.progress.elapsed = before + start.elapsed();
                self.progress.fraction =
                    self.recipe.budget.fraction(self.progress.steps, self.progress.elapsed);
                if self.is_validation_due() {
                    self.validate()?;
                }
                if after_step(self)?.is_break() {
                    return Ok(Ending::Interrupted);
                }
            }
        })
    }

    /// The best model so far. Its sites have no alarm levels yet.
    pub fn model(&self) -> TrainedModel {
        let (weights, sites) = self.kept.split_at(self.network.weights_len());
        let len = self.network.site_len();
        let sites = self.dataset.site_names.iter().enumerate().map(|(index, name)| Site {
            name: name.clone(),
            parameters: sites[index * len..][..len].to_vec(),
            alarm: None,
        });
        TrainedModel {
            wiring: self.wiring.clone(),
            network: self.network.clone(),
            data: self.dataset.facts.clone(),
            weights: weights.to_vec(),
            constants: self.workers.constants.clone(),
            sites: sites.collect(),
        }
    }

    /// Writes all that [`Trainer::resume`] needs, atomically.
    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        checkpoint::write(self, path)
    }

    /// Goes on from a checkpoint of the same network, data and recipe.
    pub fn resume(&mut self, path: &Path) -> Result<()> {
        checkpoint::read(self, path)
    }

    fn step(&mut self) -> Result<()> {
        let Progress { steps, clips, fraction, recoveries, .. } = self.progress;
        let sum @ &Sum { loss, .. } = self.workers.gradient(&self.parameters, clips, fraction)?;
        let rate = self.recipe.rate_at(steps, fraction) / (1 << recoveries) as f32;
        let applied = loss.is_finite() && self.optimiser.update(&mut self.parameters, sum, rate)?;
        let progress = &mut self.progress;
        (progress.steps, progress.clips) = (steps + 1, clips + self.recipe.batch as u64);
        if !applied {
            progress.skipped += 1;
            progress.failures += 1;
            return if progress.failures < FAILURES_BEFORE_RECOVERY {
                Ok(())
            } else {
                self.recover()
            };
        }
        progress.failures = 0;
        progress.loss += (loss - progress.loss) / (steps + 1).min(100) as f32;
        progress.pending = (progress.pending.0 + loss, progress.pending.1 + 1, progress.pending.2);
        let share = self.recipe.averaging_share(steps);
        self.average
            .iter_mut()
            .zip(&self.parameters)
            .for_each(|(mean, value)| *mean += share * (value - *mean));
        Ok(())
    }

    /// Goes back to the kept model, with half the learning rate.
    fn recover(&mut self) -> Result<()> {
        ensure!(
            self.progress.recoveries < MAX_RECOVERIES,
            "the loss or its gradient is still not finite at step {}, after {MAX_RECOVERIES} restarts \
             at lower rates; lower --rate, and look for wild values in the data with `locdep inspect`",
            self.progress.steps
        );
        let (location_len, site_len) =
            (self.network.location_len(), self.network.site_len().max(1));
        let (true_sites, mirrored) = self.parameters.split_at_mut(self.kept.len());
        true_sites.copy_from_slice(&self.kept);
        mirrored.chunks_exact_mut(site_len).for_each(|site| site[..location_len].fill(0.0));
        self.average.copy_from_slice(&self.kept);
        self.optimiser =
            Optimiser::new(self.network, self.dataset.backgrounds.len(), Pace::of(&self.wiring));
        (self.progress.recoveries, self.progress.failures) = (self.progress.recoveries + 1, 0);
        Ok(())
    }

    /// Clips that the data holds for training, unless it is endless.
    fn epoch(&self) -> Option<u64> {
        self.dataset.source().count(Split::Train { seed: 0 }).map(|clips| clips as u64)
    }

    fn is_validation_due(&self) -> bool {
        let Progress { fraction, pending: (.., last), clips, ref history, .. } = self.progress;
        let since = clips - history.last().map_or(0, |sample| sample.clips);
        // A short recording can overfit between two twentieths of a long budget.
        let overdue = self.epoch().is_some_and(|epoch| since >= epoch.max(500).max(clips / 8));
        overdue
            || fraction >= 1.0
            || (fraction * VALIDATIONS).floor() > (last * VALIDATIONS).floor()
    }

    fn validate(&mut self) -> Result<()> {
        let validation = self.workers.validate(&self.average)?;
        if !validation.is_finite() || self.average.iter().any(|value| !value.is_finite()) {
            ensure!(
                !self.progress.history.is_empty(),
                "the untrained model's loss is not finite; check the data"
            );
            return self.recover();
        }
        let progress = &mut self.progress;
        if progress.history.get(progress.kept).is_none_or(|kept| validation < kept.validation) {
            progress.kept = progress.history.len();
            self.kept.copy_from_slice(&self.average);
        }
        let (sum, steps, _) = std::mem::replace(&mut progress.pending, (0.0, 0, progress.fraction));
        let training = (steps > 0).then(|| sum / steps as f32);
        progress.history.push(Sample { clips: progress.clips, training, validation });
        Ok(())
    }

    /// Endless data cannot be overfitted. Other runs end once two thirds of them brought nothing.
    fn has_stopped_improving(&self) -> bool {
        let Progress { ref history, kept, clips, .. } = self.progress;
        self.recipe.stops_early
            && self.epoch().is_some()
            && history.len() > kept + 8
            && clips > 3 * history[kept].clips
    }
}
