//! The sizes of a table's runs. They are fixed once and stored, so that all its models see the same
//! clips, however often the work is stopped and however busy the machine is.

use std::time::Duration;

use anyhow::{Result, ensure};
use locdep_core::Location;
use serde::{Deserialize, Serialize};

use super::experiments::{MODES, Run, Table};
use crate::dataset::Dataset;
use crate::model::Wiring;
use crate::speed::Speed;
use crate::train::{Recipe, Trainer};

const DEFAULT_TIME: Duration = Duration::from_secs(15 * 60);
const DEFAULT_TEST_CLIPS: usize = 1000;
/// Speed is measured for a hundredth of a model's time, up to this.
const LONGEST_TRIAL: Duration = Duration::from_secs(6);
/// Without a time, speed serves only the estimate.
const SHORT_TRIAL: Duration = Duration::from_millis(200);

/// What the user chose. The rest comes from a stored plan, or else from the defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// For each of the paper's models, on average.
    pub time: Option<Duration>,
    /// Training clips, in place of a time.
    pub clips: Option<u64>,
    pub batch: Option<usize>,
    pub test_clips: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// What `clips` was fixed from, unless it was given.
    time: Option<Duration>,
    /// Seen by each model: whole batches.
    pub clips: u64,
    pub batch: usize,
    pub test_clips: usize,
    /// Training clips a second, times the model's multiply-adds a frame.
    speed: f64,
}

impl Plan {
    /// Times the table's model on this machine.
    pub(super) fn measure(table: Table, dataset: &Dataset, request: Request) -> Result<Self> {
        let time = request.clips.is_none().then(|| request.time.unwrap_or(DEFAULT_TIME));
        let spec = Run::paper(table, Location::Ldc).spec(dataset);
        let network = spec.network()?;
        let recipe = Recipe::new(&network, dataset);
        let model = Trainer::new(Wiring::BuiltIn(spec), &network, dataset, recipe)?.model();
        let batch = request.batch.unwrap_or(recipe.batch);
        let trial = time.map_or(SHORT_TRIAL, |time| (time / 100).min(LONGEST_TRIAL));
        let rate = Speed::measure(&model, Some(batch), trial)?.train_clips_per_second;
        let speed = rate * network.macs() as f64;

        let macs = MODES.map(|mode| Run::paper(table, mode).spec(dataset).network());
        let macs = macs.into_iter().map(|network| Ok(network?.macs())).sum::<Result<u64>>()?;
        let seconds_a_clip = macs as f64 / MODES.len() as f64 / speed;
        let by_time = time.map(|time| (time.as_secs_f64() / seconds_a_clip) as u64);
        let clips = by_time.or(request.clips).unwrap_or(0).max(1).next_multiple_of(batch as u64);
        let test_clips = request.test_clips.unwrap_or(DEFAULT_TEST_CLIPS);
        Ok(Self { time, clips, batch, test_clips, speed })
    }

    /// Refuses a request that contradicts this plan.
    pub(super) fn check(&self, request: Request) -> Result<()> {
        ensure!(self.clips > 0 && self.batch > 0, "it is damaged");
        let Self { clips, batch, test_clips, .. } = *self;
        let length = match self.time {
            Some(time) => format!("--time {}", humantime::format_duration(time)),
            None => format!("--clips {clips}"),
        };
        ensure!(
            request.time.is_none_or(|time| Some(time) == self.time)
                && request.clips.is_none_or(|asked| asked.next_multiple_of(batch as u64) == clips)
                && request.batch.is_none_or(|asked| asked == batch)
                && request.test_clips.is_none_or(|asked| asked == test_clips),
            "it was begun with {length} --batch {batch} --test-clips {test_clips}; \
             go on with those settings, or choose another --out"
        );
        Ok(())
    }

    /// Roughly, to train and score a model. Scoring a clip costs no more than training on one.
    pub(super) fn seconds(&self, macs: u64) -> f64 {
        (self.clips as f64 + self.test_clips as f64) * macs as f64 / self.speed
    }
}
