//! Alarm levels from a dataset's training and validation parts.

use std::borrow::Cow;

use anyhow::Result;
use locdep_core::{NoiseMeter, Residual, Stream, Tally};
use rayon::prelude::*;

use super::{affordable_frames, warm_up};
use crate::clips::{ClipSource, Split};
use crate::dataset::{Clips, Dataset, Footage};
use crate::model::{AlarmLevels, Forecaster, TrainedModel};
use crate::scenes::Scene;

const TRAINING: Split = Split::Train { seed: 0 };
/// The most frames that are scored after one warm-up.
const RUN_FRAMES: usize = 64;

/// Consecutive frames, streamed from a reset.
struct Run<'a> {
    site: usize,
    frames: Cow<'a, [f32]>,
}

/// Sets the alarm levels of the model's sites, which are the dataset's, without looking at its test
/// part. A site whose clips end with the warm-up gets none.
///
/// A scene's sites share their levels, since they have no sensor noise to tell them apart.
pub fn calibrate(model: &mut TrainedModel, dataset: &Dataset) -> Result<()> {
    let (forecaster, frames) = (Forecaster::new(model)?, affordable_frames(model));
    let sites = model.sites.len();
    let levels = match &dataset.clips {
        Clips::Scene(scene) => {
            let runs =
                [TRAINING, Split::Validation].map(|split| of_scene(model, scene, split, frames));
            vec![measure(&forecaster, &runs)?; sites]
        }
        Clips::Footage(footage) => {
            let of_site = |site| {
                let runs = [TRAINING, Split::Validation]
                    .map(|split| of_footage(model, footage, (site, split), frames / sites));
                measure(&forecaster, &runs)
            };
            (0..sites).into_par_iter().map(of_site).collect::<Result<_>>()?
        }
    };
    model.sites.iter_mut().zip(levels).for_each(|(site, levels)| site.alarm = levels);
    Ok(())
}

fn of_scene(model: &TrainedModel, scene: &Scene, split: Split, frames: usize) -> Vec<Run<'static>> {
    let (rooms, len) = (scene.rooms(), scene.shape().len());
    let length =
        if rooms.is_empty() { scene.frames() } else { warm_up(model) as usize + RUN_FRAMES };
    let run = |index: usize| {
        if rooms.is_empty() {
            let mut frames = vec![0.0; length * len];
            let site = scene.fill(split, index as u64, &mut frames);
            return Run { site, frames: frames.into() };
        }
        let site = index % rooms.len();
        Run { site, frames: rooms[site].recording(split, index as u64, length).values.into() }
    };
    (0..frames.div_ceil(length)).map(run).collect()
}

/// Runs of about `frames` frames in all, spread evenly over one site's part of a split.
fn of_footage<'a>(
    model: &TrainedModel,
    footage: &'a Footage,
    (site, split): (usize, Split),
    frames: usize,
) -> Vec<Run<'a>> {
    let (len, warm_up) = (footage.shape().len(), warm_up(model) as usize);
    let own = footage.stretches(split).filter(|&(owner, ..)| owner == site);
    let runs: Vec<&[f32]> = own
        .flat_map(|(.., values)| {
            let starts = (0..(values.len() / len).saturating_sub(warm_up)).step_by(RUN_FRAMES);
            starts.map(move |start| {
                &values[start * len..values.len().min((start + warm_up + RUN_FRAMES) * len)]
            })
        })
        .collect();
    let total: usize = runs.iter().map(|run| run.len() / len).sum();
    let spread = runs.into_iter().step_by(total.div_ceil(frames.max(1)).max(1));
    spread.map(|frames| Run { site, frames: frames.into() }).collect()
}

/// The noise of the training runs, and the threshold of the validation runs.
fn measure(
    forecaster: &Forecaster,
    [training, validation]: &[Vec<Run>; 2],
) -> Result<Option<AlarmLevels>> {
    let model = forecaster.trained;
    let len = model.network.frame().len();
    let add = |(sums, frames): &mut (Vec<f32>, u32), residual: &Residual| {
        NoiseMeter(sums).add(residual);
        *frames += 1;
    };
    // Runs are summed in their order, so the threads do not matter.
    let (mut noise, mut frames) = (vec![0.0; len], 0);
    for (sums, count) in fold_each(forecaster, training, (vec![0.0; len], 0), add)? {
        noise.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        frames += count;
    }
    NoiseMeter(&mut noise).finish(frames, model.constants[1]);

    let score = |scores: &mut Vec<f32>, residual: &Residual| {
        scores.extend(residual.surprise(&noise).map(|surprise| surprise.score));
    };
    let scores = fold_each(forecaster, validation, Vec::new(), score)?.concat();
    let mut tally = Tally::default();
    scores.iter().for_each(|&score| tally.add(score));
    let is_measured = frames > 0 && !scores.is_empty();
    Ok(is_measured.then(|| AlarmLevels { noise, threshold: tally.threshold() }))
}

/// For each run, `start` after `add` has seen every frame that follows the warm-up.
fn fold_each<T: Clone + Send + Sync>(
    forecaster: &Forecaster,
    runs: &[Run],
    start: T,
    add: impl Fn(&mut T, &Residual) + Sync,
) -> Result<Vec<T>> {
    let model = forecaster.trained;
    let fold = |run: &Run| {
        let (mut arena, mut result) = (forecaster.arena()?, start.clone());
        let mut stream = Stream::new(forecaster.at(&model.sites[run.site])?, &mut arena)?;
        for frame in run.frames.chunks_exact(model.network.frame().len()) {
            let residual = Residual::new(stream.model(), frame, stream.forecast())?;
            if stream.frames_seen() >= warm_up(model) && residual.is_seen() {
                add(&mut result, &residual);
            }
            stream.step(frame)?;
        }
        Ok(result)
    };
    runs.par_iter().map(fold).collect()
}
