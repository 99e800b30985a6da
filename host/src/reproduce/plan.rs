//! The sizes of a table's runs. They are fixed once and stored, so that all its models see the same
//! clips, however often the work is stopped and however busy the machine is.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::experiments::{MODES, Run, Table};
use crate::dataset::Dataset;
use crate::model::Wiring;
use crate::speed;
use crate::train::{Recipe, Trainer, default_batch};

const DEFAULT_TIME: Duration = Duration::from_secs(15 * 60);
const DEFAULT_TEST_CLIPS: usize = 1000;
/// Each model's speed is measured for a small share of its time, up to this.
const LONGEST_TRIAL: Duration = Duration::from_secs(2);
/// Where speed serves only an estimate.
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
}

/// How fast this machine trains the model of `run`.
fn clips_per_second(run: Run, dataset: &Dataset, batch: usize, trial: Duration) -> Result<f64> {
    let spec = run.spec(dataset);
    let network = spec.network()?;
    let recipe = Recipe { batch, ..Recipe::new(&network, dataset) }.steady();
    speed::clips_per_second(
        &mut Trainer::new(Wiring::BuiltIn(spec), &network, dataset, recipe)?,
        trial,
    )
}

impl Plan {
    /// Times the table's models on this machine, unless the clips are given.
    pub(super) fn new(table: Table, dataset: &Dataset, request: Request) -> Result<Self> {
        let (time, batch) =
            (request.time.unwrap_or(DEFAULT_TIME), request.batch.unwrap_or_else(default_batch));
        let by_time = || {
            let trial = (time / 400).min(LONGEST_TRIAL);
            let rates =
                MODES.map(|mode| clips_per_second(Run::paper(table, mode), dataset, batch, trial));
            let seconds = rates.into_iter().map(|rate| Ok(rate?.recip())).sum::<Result<f64>>()?;
            anyhow::Ok((time.as_secs_f64() * MODES.len() as f64 / seconds) as u64)
        };
        Ok(Self {
            time: request.clips.is_none().then_some(time),
            clips: request.clips.map_or_else(by_time, Ok)?.max(1).next_multiple_of(batch as u64),
            batch,
            test_clips: request.test_clips.unwrap_or(DEFAULT_TEST_CLIPS),
        })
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

    /// Roughly, to train and score the model of `run`. Scoring a clip costs no more than training on one.
    pub(super) fn estimate(&self, run: Run, dataset: &Dataset) -> Result<Duration> {
        let rate = clips_per_second(run, dataset, self.batch, SHORT_TRIAL)?;
        Ok(Duration::try_from_secs_f64((self.clips as f64 + self.test_clips as f64) / rate)?)
    }
}
