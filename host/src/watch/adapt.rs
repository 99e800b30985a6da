//! Learning a new site on the desktop, by streaming data through the firmware's own [`Adapter`].

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use locdep_core::{Adapter, Room, Schedule, Stage};

use super::warm_up;
use crate::clips::{ClipSource, Split};
use crate::dataset::{Clips, Dataset};
use crate::floats::Floats;
use crate::model::{AlarmLevels, Forecaster, Site, TrainedModel};

const TRAINING: Split = Split::Train { seed: 0 };
/// How often location parameters may learn from the same frames. More would fit their noise.
const MOST_PASSES: u32 = 4;

/// The sequences to learn from: all that is not the dataset's test part.
enum Lessons<'a> {
    Generated { source: &'a dyn ClipSource, clips: usize },
    Recorded(Vec<&'a [f32]>),
}

impl Lessons<'_> {
    fn count(&self) -> usize {
        match self {
            Self::Generated { clips, .. } => *clips,
            Self::Recorded(stretches) => stretches.len(),
        }
    }

    fn values_in(&self, index: usize) -> usize {
        match self {
            Self::Generated { source, .. } => source.frames() * source.shape().len(),
            Self::Recorded(stretches) => stretches[index].len(),
        }
    }

    fn get(&self, index: usize) -> Cow<'_, [f32]> {
        match self {
            Self::Generated { source, .. } => {
                let mut clip = vec![0.0; self.values_in(index)];
                source.fill(TRAINING, index as u64, &mut clip);
                clip.into()
            }
            Self::Recorded(stretches) => stretches[index].into(),
        }
    }

    /// The firmware's schedule, stretched or cut to the data.
    fn schedule(&self, model: &TrainedModel) -> Schedule {
        let (usual, len) = (Schedule::new(warm_up(model)), model.network.frame().len());
        let lengths = || (0..self.count()).map(|index| (self.values_in(index) / len) as u32);
        let window = usual.window.min(lengths().max().unwrap_or(0)).max(2);
        let usual = Schedule { window, ..usual };
        let once: u32 = lengths().map(|frames| usual.updates_in(frames)).sum();
        let scored: u32 = lengths().map(|frames| frames.saturating_sub(usual.warm_up)).sum();
        let passes = if matches!(self, Self::Recorded(_)) { MOST_PASSES } else { 1 };
        Schedule {
            updates: usual.updates.clamp(once, once.saturating_mul(passes)),
            // The noise and the threshold get different frames.
            frames: usual.frames.min(scored / 2),
            ..usual
        }
    }
}

/// Learns the only site of `dataset`, starting from `start`, without looking at its test part.
/// A scene gives `clips` clips, and location parameters learn from each once.
pub fn adapt(model: &TrainedModel, start: &Site, dataset: &Dataset, clips: usize) -> Result<Site> {
    let [name] = &dataset.site_names[..] else {
        anyhow::bail!("the data has {} sites; adapt to one at a time", dataset.site_names.len());
    };
    let lessons = match &dataset.clips {
        Clips::Scene(source) => Lessons::Generated { source, clips },
        Clips::Footage(footage) => {
            let parts = [TRAINING, Split::Validation].map(|split| footage.stretches(split));
            Lessons::Recorded(parts.into_iter().flatten().map(|(.., values)| values).collect())
        }
    };
    let schedule = lessons.schedule(model);
    let forecaster = Forecaster::new(model)?;
    let mut arena = Floats::zeros(Adapter::arena_len(&model.network, Room::Ample))?;
    let mut adapter = Adapter::new(model.at(start)?, schedule, &mut arena)?
        .with_prepared(forecaster.prepared())?;
    while adapter.stage() != Stage::Ready {
        let before = (adapter.stage(), adapter.done());
        for index in 0..lessons.count() {
            stream(&mut adapter, &lessons.get(index), model.network.frame().len())?;
        }
        ensure!(
            (adapter.stage(), adapter.done()) != before,
            "{name} has too few seen frames in a row to learn from; the first {} of each \
             sequence only warm the model up",
            schedule.warm_up
        );
    }
    let levels = adapter.levels().context("the site has no alarm levels")?;
    let alarm = AlarmLevels { noise: levels.noise.to_vec(), threshold: levels.threshold };
    Ok(Site { name: name.clone(), parameters: adapter.site().to_vec(), alarm: Some(alarm) })
}

/// Streams one sequence of frames of `len` values, as firmware with time to spare does.
fn stream(adapter: &mut Adapter, sequence: &[f32], len: usize) -> Result<()> {
    adapter.reset();
    for frame in sequence.chunks_exact(len) {
        if adapter.stage() == Stage::Ready {
            break;
        }
        adapter.step(frame)?;
        adapter.learn();
    }
    Ok(())
}
