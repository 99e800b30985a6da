//! Alarm levels from a dataset's training and validation parts.

use std::borrow::Cow;

use anyhow::Result;
use locdep_core::{NoiseMeter, Residual, Stream, Tally};
use rayon::prelude::*;

use super::{affordable_frames, warm_up};
use crate::clips::{ClipSource, Split};
use crate::dataset::{Clips, Dataset, Footage, tame};
use crate::model::{AlarmLevels, Forecaster, TrainedModel};
use crate::scenes::Scene;

const TRAINING: Split = Split::Train { seed: 0 };
/// The most frames that are scored after one warm-up.
const RUN_FRAMES: usize = 64;
/// How many times the usual frames all rooms together may take.
const ROOM_BUDGET: usize = 32;

/// Consecutive frames, streamed from a reset.
struct Run<'a> {
    site: usize,
    frames: Cow<'a, [f32]>,
}

/// Sets the alarm levels of the model's sites, which are the dataset's, without looking at its test
/// part. A site whose clips end with the warm-up gets none.
///
/// A scene's sites share one threshold, since they have the same sensor.
pub fn calibrate(model: &mut TrainedModel, dataset: &Dataset) -> Result<()> {
    let (forecaster, frames) = (Forecaster::new(model)?, affordable_frames(model));
    let sites = 0..model.sites.len();
    let levels: Vec<Option<AlarmLevels>> = match &dataset.clips {
        Clips::Scene(scene) => {
            // A room needs many frames before its bounces have happened everywhere.
            let each = (frames * ROOM_BUDGET / sites.len()).min(frames);
            let runs = |site, split, frames| of_scene(model, scene, (site, split), frames);
            let noises = (sites.clone().into_par_iter())
                .map(|site| noise(&forecaster, &runs(site, TRAINING, each)))
                .collect::<Result<Vec<_>>>()?;
            let scores = noises.par_iter().enumerate().map(|(site, noise)| {
                let frames = (each / 6).max(frames / sites.len());
                scores(&forecaster, &runs(site, Split::Validation, frames), noise.as_deref())
            });
            let threshold = threshold(&scores.collect::<Result<Vec<_>>>()?.concat());
            noises.into_iter().map(|noise| levels(noise, threshold)).collect()
        }
        Clips::Footage(footage) => {
            let of_site = |site| {
                let runs = |split| of_footage(model, footage, (site, split), frames / sites.len());
                let noise = noise(&forecaster, &runs(TRAINING))?;
                let scores = scores(&forecaster, &runs(Split::Validation), noise.as_deref())?;
                Ok(levels(noise, threshold(&scores)))
            };
            sites.clone().into_par_iter().map(of_site).collect::<Result<_>>()?
        }
    };
    model.sites.iter_mut().zip(levels).for_each(|(site, levels)| site.alarm = levels);
    Ok(())
}

fn levels(noise: Option<Vec<f32>>, threshold: Option<f32>) -> Option<AlarmLevels> {
    Some(AlarmLevels { noise: noise?, threshold: threshold? })
}

/// Runs of about `frames` frames in all at one site of a scene.
fn of_scene(
    model: &TrainedModel,
    scene: &Scene,
    (site, split): (usize, Split),
    frames: usize,
) -> Vec<Run<'static>> {
    let room = scene.rooms().get(site);
    let length = room.map_or(scene.frames(), |_| warm_up(model) as usize + RUN_FRAMES);
    let run = |nth: usize| {
        let index = (nth * model.sites.len() + site) as u64;
        let frames = match room {
            Some(room) => room.recording(split, index, length),
            None => scene.clip(split, index).0,
        };
        Run { site, frames: frames.values.into() }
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

/// Each value's usual error in `runs`, if they have a frame to score.
fn noise(forecaster: &Forecaster, runs: &[Run]) -> Result<Option<Vec<f32>>> {
    let model = forecaster.trained;
    let len = model.network.frame().len();
    let add = |(sums, frames): &mut (Vec<f32>, u32), residual: &Residual| {
        NoiseMeter(sums).add(residual);
        *frames += 1;
    };
    // Runs are summed in their order, so the threads do not matter.
    let (mut noise, mut frames) = (vec![0.0; len], 0);
    for (sums, count) in fold_each(forecaster, runs, (vec![0.0; len], 0), add)? {
        noise.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        frames += count;
    }
    NoiseMeter(&mut noise).finish(frames, model.scaling()[1]);
    Ok((frames > 0).then_some(noise))
}

fn scores(forecaster: &Forecaster, runs: &[Run], noise: Option<&[f32]>) -> Result<Vec<f32>> {
    let Some(noise) = noise else { return Ok(Vec::new()) };
    let score = |scores: &mut Vec<f32>, residual: &Residual| {
        scores.extend(residual.surprise(noise).map(|surprise| surprise.score));
    };
    Ok(fold_each(forecaster, runs, Vec::new(), score)?.concat())
}

fn threshold(scores: &[f32]) -> Option<f32> {
    let mut tally = Tally::default();
    scores.iter().for_each(|&score| tally.add(score));
    (!scores.is_empty()).then(|| tally.threshold())
}

/// For each run, `start` after `add` has seen every frame that follows the warm-up.
fn fold_each<T: Clone + Send + Sync>(
    forecaster: &Forecaster,
    runs: &[Run],
    start: T,
    add: impl Fn(&mut T, &Residual) + Sync,
) -> Result<Vec<T>> {
    let (model, tame) = (forecaster.trained, tame(forecaster.trained.data.range));
    let fold = |run: &Run| {
        let (mut arena, mut result) = (forecaster.arena()?, start.clone());
        let mut stream = Stream::new(forecaster.at(&model.sites[run.site])?, &mut arena)?;
        for frame in run.frames.chunks_exact(model.network.frame().len()) {
            // A glitch must not pass for normal, nor must the forecasts that it would spoil.
            if frame.iter().any(|value| value.is_finite() && !tame.contains(value)) {
                stream.reset();
                continue;
            }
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
