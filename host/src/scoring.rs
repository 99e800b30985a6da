//! Scores a trained model, built in or wired by its user, on a dataset.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use locdep_core::{Clip, Keep, Loss, Room, Scoring, Tape, TapeSize};
use rayon::prelude::*;

use crate::clips::Split;
use crate::dataset::{Clips, Dataset};
use crate::eval::{Backgrounds, Evaluation, Task, evaluate, mean_and_standard_error};
use crate::floats::Floats;
use crate::frames::either_mask;
use crate::model::{Forecaster, Site, TrainedModel};

/// How far data may reach beyond a model's 0..1, and be clamped, before BCE is refused.
const BCE_MARGIN: f32 = 0.5;

/// Scores up to `clips` clips of `split` beside the baselines, each at the model's site of the
/// same name; see [`sites_named`].
pub fn score(
    model: &TrainedModel,
    dataset: &Dataset,
    split: Split,
    clips: usize,
) -> Result<Evaluation> {
    Scorer::new(model, dataset)?.score(split, clips)
}

/// The model's site of each name. A name that it lacks gets its only site, or the average of all.
pub fn sites_named<'m>(model: &'m TrainedModel, names: &[String]) -> Result<Vec<Cow<'m, Site>>> {
    let fallback = model.site(None)?;
    let own = |name: &String| model.sites.iter().find(|site| site.name == *name);
    Ok(names.iter().map(|name| own(name).map_or_else(|| fallback.clone(), Cow::Borrowed)).collect())
}

/// A model together with a dataset that fits it.
pub struct Scorer<'a> {
    pub(crate) forecaster: Forecaster<'a>,
    pub(crate) dataset: &'a Dataset,
    /// One for each of the dataset's sites.
    pub(crate) sites: Vec<Cow<'a, Site>>,
    /// What the model's mask or the data's hides. The baselines do not see it either.
    pub(crate) mask: Option<Vec<bool>>,
}

impl<'a> Scorer<'a> {
    /// Matches sites by name.
    pub fn new(model: &'a TrainedModel, dataset: &'a Dataset) -> Result<Self> {
        Self::at(model, dataset, sites_named(model, &dataset.site_names)?)
    }

    /// Uses `sites`, one for each of the dataset's.
    pub fn at(
        model: &'a TrainedModel,
        dataset: &'a Dataset,
        sites: Vec<Cow<'a, Site>>,
    ) -> Result<Self> {
        let (found, frame) = (dataset.source().shape(), model.network.frame());
        ensure!(found == frame, "the data has frames of {found}, but the model takes {frame}");
        let (given, needed) = (sites.len(), dataset.site_names.len());
        ensure!(given == needed, "the data has {needed} sites, but {given} were given");
        sites.iter().try_for_each(|site| model.at(site).map(drop))?;
        let mask = either_mask(model.mask(), dataset.mask.clone());
        Ok(Self { forecaster: Forecaster::new(model)?, dataset, sites, mask })
    }

    /// Scores up to `clips` clips of `split` beside the baselines, by the dataset's loss.
    pub fn score(&self, split: Split, clips: usize) -> Result<Evaluation> {
        let Dataset { facts, site_names, .. } = self.dataset;
        let frames = self.dataset.backgrounds[..site_names.len()].to_vec();
        let task = Task {
            source: self.dataset.source(),
            split,
            clips,
            context: facts.context,
            mask: self.mask.as_deref(),
            data_range: match facts.ingest.bits {
                Some(bits) => 2f64.powi(bits.into()) - 1.0,
                None => f64::from(facts.range[1]) - f64::from(facts.range[0]),
            },
            bce: self.bce_scaling()?,
            backgrounds: &match self.dataset.clips {
                Clips::Scene(_) => Backgrounds::of_means(frames),
                Clips::Footage(_) => Backgrounds::new(frames),
            },
        };
        let (forecaster, shown) = (&self.forecaster, ..facts.context * task.source.shape().len());
        // Reports a lack of memory here. A later failure leaves forecasts NaN, which is refused.
        forecaster.arena()?;
        let mut evaluation = evaluate(&task, || {
            let mut arena = forecaster.arena();
            move |site: usize, clip: &[f32], forecasts: &mut [f32]| {
                if let Ok(arena) = &mut arena {
                    let _ = forecaster.forecast(&self.sites[site], arena, &clip[shown], forecasts);
                }
            }
        })?;
        let network = &forecaster.trained.network;
        if task.bce.is_some() && network.loss() == Loss::Bce && network.reconstruction().is_some() {
            let (mean, error) = mean_and_standard_error(&self.paper_bce(&task)?);
            (evaluation.bce_paper, evaluation.bce_paper_standard_error) = (Some(mean), error);
        }
        Ok(evaluation)
    }

    /// The offset and scale that bring the data to 0..1, if it is scored by BCE.
    fn bce_scaling(&self) -> Result<Option<[f32; 2]>> {
        let model = self.forecaster.trained;
        let [offset, scale] = match (self.dataset.loss, model.network.loss()) {
            (Loss::Mse, _) => return Ok(None),
            (Loss::Bce, Loss::Mse) => self.dataset.scaling,
            (Loss::Bce, Loss::Bce) => model.scaling(),
        };
        let [low, high] = self.dataset.facts.range;
        ensure!(
            (low - offset) / scale >= -BCE_MARGIN && (high - offset) / scale <= 1.0 + BCE_MARGIN,
            "the data runs from {low} to {high}, but the model's BCE covers {offset} to {}; \
             rescale the data, or give --loss mse",
            offset + scale
        );
        Ok(Some([offset, scale]))
    }

    /// For each clip, the BCE of a frame when shown frames are scored as reconstructions.
    fn paper_bce(&self, task: &Task) -> Result<Vec<f64>> {
        // A tape is handed the true frames, so the data's bars must become the model's mask.
        let mut masked = self.forecaster.trained.clone();
        let frame = masked.network.frame();
        masked.hide(self.mask.as_deref().unwrap_or_default());
        let (forecaster, frames) = (Forecaster::new(&masked)?, task.source.frames());
        let size = TapeSize { steps: frames - 1, keep: Keep::States, room: Room::Ample };
        let indices: Vec<u64> = task.clip_indices().collect();
        let shares = indices.par_chunks(indices.len().div_ceil(rayon::current_num_threads()));
        let losses = shares.map(|indices| -> Result<Vec<f32>> {
            let mut memory = Floats::zeros(size.len(&masked.network))?;
            let mut frames = vec![0.0; frames * frame.len()];
            let loss_of = |&index: &u64| {
                let site = &self.sites[task.source.fill(task.split, index, &mut frames)];
                let clip = Clip {
                    frames: &frames,
                    shown: task.context,
                    scoring: Scoring::PAPER,
                    start: None,
                };
                Ok(Tape::new(size, &mut memory).loss(&forecaster.at(site)?, &clip)?)
            };
            indices.iter().map(loss_of).collect()
        });
        let losses = losses.collect::<Result<Vec<_>>>()?.concat();
        Ok(losses.into_iter().map(|loss| f64::from(loss) / size.steps as f64).collect())
    }
}
