//! Surprise over time, for the report.

use std::borrow::Cow;

use anyhow::Result;

use super::{affordable_frames, warm_up, watcher};
use crate::clips::{ClipSource, Split};
use crate::dataset::{Clips, Dataset};
use crate::model::{Forecaster, TrainedModel};
use crate::report::{Moment, Palette, Picture, Surprise, peaks};

const MOMENTS: usize = 4;
const MOST_FRAMES: usize = 1000;
const SCENE_FRAMES: usize = 300;

/// The surprise of the start of the first site's test part, or `None` if that site has no alarm
/// levels. Clips and recordings follow one another, each with its own warm-up.
pub fn surprise(model: &TrainedModel, dataset: &Dataset) -> Result<Option<Surprise>> {
    let (first_frame, site, runs) = test_runs(dataset, affordable_frames(model).min(MOST_FRAMES));
    let (site, shape) = (&model.sites[site], model.network.frame());
    let Some(levels) = &site.alarm else { return Ok(None) };
    let forecaster = Forecaster::new(model)?;
    let mut arena = forecaster.arena()?;
    let mut watcher = watcher(&forecaster, site, &mut arena)?;

    let mut frames = Vec::new();
    for run in &runs {
        watcher.reset();
        for frame in run.chunks_exact(shape.len()) {
            let expected = watcher.forecast().to_vec();
            frames.push((watcher.step(frame)?.surprise, expected, frame));
        }
    }
    let scores: Vec<f32> =
        frames.iter().map(|(found, ..)| found.map_or(f32::NAN, |found| found.score)).collect();
    let [low, high] = model.data.range;
    let picture = |frame: &[f32]| Picture::of(frame, shape, Palette::Natural { low, high });
    let moment = |at: usize| {
        let (found, expected, seen) = &frames[at];
        found.map(|found| Moment {
            frame: first_frame + at,
            score: found.score,
            expected: picture(expected),
            seen: picture(seen).marked([found.y.into(), found.x.into()], 1),
        })
    };
    let highest = peaks(&scores, MOMENTS, 2 * warm_up(model) as usize);
    let moments: Vec<Moment> = highest.into_iter().filter_map(moment).collect();
    let threshold = levels.threshold;
    Ok((!moments.is_empty()).then_some(Surprise { first_frame, scores, threshold, moments }))
}

/// The number of the first frame, the site, and runs of at most `frames` frames together.
fn test_runs(dataset: &Dataset, frames: usize) -> (usize, usize, Vec<Cow<'_, [f32]>>) {
    let len = dataset.source().shape().len();
    match &dataset.clips {
        Clips::Scene(scene) => {
            let frames = frames.min(SCENE_FRAMES);
            let clip = |index| scene.clip(Split::Test, index as u64).0.values.into();
            let runs = match scene.rooms().first() {
                Some(room) => vec![room.recording(Split::Test, 0, frames).values.into()],
                None => (0..frames / scene.frames()).map(clip).collect(),
            };
            (0, 0, runs)
        }
        Clips::Footage(footage) => {
            let (site, first, _) = footage.stretches(Split::Test).next().unwrap_or_default();
            let own = footage.stretches(Split::Test).filter(|&(owner, ..)| owner == site);
            let runs = own.scan(frames * len, |left, (.., values)| {
                let taken = &values[..values.len().min(*left)];
                *left -= taken.len();
                (!taken.is_empty()).then_some(taken.into())
            });
            (first, site, runs.collect())
        }
    }
}
