//! One update: SOAP for each kernel, and Adam for biases and for the sites in the batch.

use std::ops::Range;

use anyhow::Result;
use locdep_core::{Adam, Network, Role, Tensor, clip_factor, squared_norm};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::pace::Pace;
use super::soap::Soap;
use super::sum::Sum;

/// A gradient is clipped to this many times the usual norm.
const CLIP_RATIO: f32 = 3.0;
/// For kernels; biases do not decay.
const WEIGHT_DECAY: f32 = 0.1;
/// A kernel's taps and input channels share one basis if there are at most this many together.
const MAX_JOINED_AXIS: usize = 128;

/// What the optimiser remembers besides its tensors.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Counters {
    steps: u32,
    site_steps: Vec<u32>,
    usual_norm: f32,
}

impl Counters {
    pub fn fits(&self, other: &Self) -> bool {
        self.site_steps.len() == other.site_steps.len()
    }
}

/// One tensor of the shared weights.
struct Part {
    name: String,
    range: Range<usize>,
    /// Factors on the rate, for the step and for the decay.
    pace: f32,
    decay: f32,
    soap: Soap,
}

pub(super) struct Optimiser {
    parts: Vec<Part>,
    site_pace: f32,
    site_moments: Vec<f32>,
    location_len: usize,
    site_len: usize,
    pub counters: Counters,
}

impl Optimiser {
    pub fn new(network: &Network, sites: usize, pace: Pace) -> Self {
        let parts = network.tensors().filter(|tensor| !tensor.is_per_site()).map(|tensor| {
            let axes = match (tensor.role, &tensor.dims[..]) {
                (Role::Weight, &[rows, columns, a, b]) if rows * columns * a <= MAX_JOINED_AXIS => {
                    vec![rows * columns * a, b]
                }
                (Role::Weight, &[rows, columns, a, b]) => vec![rows * columns, a, b],
                _ => vec![],
            };
            Part {
                name: tensor.to_string(),
                pace: pace.factor(network, &tensor),
                decay: if tensor.role == Role::Weight { WEIGHT_DECAY } else { 0.0 },
                soap: Soap::new(tensor.range.len(), &axes),
                range: tensor.range,
            }
        });
        Self {
            parts: parts.collect(),
            site_pace: network
                .tensors()
                .find(Tensor::is_per_site)
                .map_or(1.0, |maps| pace.factor(network, &maps)),
            site_moments: vec![0.0; sites * 2 * network.location_len()],
            location_len: network.location_len(),
            site_len: network.site_len(),
            counters: Counters { steps: 0, site_steps: vec![0; sites], usual_norm: 0.0 },
        }
    }

    /// Returns `false`, and changes nothing, if the gradient is not finite.
    pub fn update(&mut self, parameters: &mut [f32], gradient: &Sum, rate: f32) -> Result<bool> {
        let Counters { steps, site_steps, usual_norm } = &mut self.counters;
        let squared = squared_norm(&gradient.weights)
            + gradient.sites.iter().map(|(_, own)| squared_norm(own)).sum::<f32>();
        let limit = if *usual_norm > 0.0 { CLIP_RATIO * *usual_norm } else { f32::INFINITY };
        let Some(factor) = clip_factor(squared, limit) else { return Ok(false) };
        *steps = steps.saturating_add(1);
        *usual_norm += (factor * squared.sqrt() - *usual_norm) / (*steps).min(50) as f32;

        let (mut weights, sites) = parameters.split_at_mut(gradient.weights.len());
        let mut work = Vec::with_capacity(self.parts.len());
        for part in &mut self.parts {
            let own;
            (own, weights) = weights.split_at_mut(part.range.len());
            work.push((part, own));
        }
        // The largest tensor decides when the step ends, so it goes first.
        work.sort_by_key(|(part, _)| std::cmp::Reverse(part.range.len()));
        work.into_par_iter().with_max_len(1).try_for_each(|(part, own)| {
            let kept = 1.0 - rate * part.decay;
            own.iter_mut().for_each(|weight| *weight *= kept);
            let adam = Adam::new(rate * part.pace);
            part.soap.update(&adam, *steps, own, (&gradient.weights[part.range.clone()], factor))
        })?;
        for (site, own) in &gradient.sites {
            site_steps[*site] = site_steps[*site].saturating_add(1);
            let moments =
                &mut self.site_moments[site * 2 * self.location_len..][..2 * self.location_len];
            Adam::new(rate * self.site_pace).update(
                site_steps[*site],
                &mut sites[site * self.site_len..][..self.location_len],
                (own, factor),
                moments,
            )?;
        }
        Ok(true)
    }

    /// Every tensor of the optimiser's state, by name.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &Vec<f32>)> {
        self.parts
            .iter()
            .map(|part| (&*part.name, &part.soap.state))
            .chain([("sites", &self.site_moments)])
    }

    /// The same, to be restored.
    pub fn tensors_mut(&mut self) -> impl Iterator<Item = (&str, &mut Vec<f32>)> {
        self.parts
            .iter_mut()
            .map(|part| (&*part.name, &mut part.soap.state))
            .chain([("sites", &mut self.site_moments)])
    }
}
