//! What a recording usually looks like, by statistics that ignore wild frames and stuck pixels.

use anyhow::{Result, ensure};
use locdep_core::Loss;
use rayon::prelude::*;

use super::{Footage, tame};
use crate::clips::{ClipSource, Split};
use crate::frames::{Frames, value_range};

/// Frames of a site that the statistics look at, spread evenly over its training part.
const SAMPLE_FRAMES: usize = 300;

pub(super) struct Levels {
    /// Each site's median frame.
    pub backgrounds: Vec<Vec<f32>>,
    /// The least and the greatest value, glitches apart.
    pub range: [f32; 2],
    /// Whether most values are zero and the rest lie in 0..=1 or 0..=255.
    pub is_sparse: bool,
    /// The median value.
    centre: f32,
    /// How far a moving thing stands out from the background.
    spread: f32,
}

/// The value that `share` of the finite `values` do not exceed.
pub(super) fn quantile(values: impl Iterator<Item = f32>, share: f64) -> Option<f32> {
    let mut values: Vec<f32> = values.filter(|value| value.is_finite()).collect();
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// The training frames of `site`, or its test frames where it has no others.
pub(super) fn frames_of(footage: &Footage, site: usize) -> Vec<&[f32]> {
    Some(footage.frames_in(site, Split::Train { seed: 0 }))
        .filter(|frames| !frames.is_empty())
        .unwrap_or_else(|| footage.frames_in(site, Split::Test))
}

/// Leaves out what one frame in 200 reaches, if it lies five ranges beyond all the rest. A glitch
/// must not become the range of PSNR and SSIM.
fn range_without_glitches(frames: &[(&[f32], [f32; 2])]) -> Option<[f32; 2]> {
    let extremes = Vec::from_iter(frames.iter().map(|(_, extremes)| extremes));
    let spared = (extremes.len() / 200).max(1) as f64 / extremes.len().max(2) as f64;
    let low = quantile(extremes.iter().map(|[low, _]| *low), spared)?;
    let high = quantile(extremes.iter().map(|[_, high]| *high), 1.0 - spared)?;
    let tame = tame([low, high]);
    let values = frames.iter().flat_map(|(frame, extremes)| {
        if extremes.iter().all(|value| tame.contains(value)) { extremes } else { *frame }
    });
    value_range(values.filter(|value| tame.contains(*value))).filter(|[low, high]| low < high)
}

impl Levels {
    pub fn measure(footage: &Footage, site_names: &[String]) -> Result<Self> {
        let (mut backgrounds, mut spreads, mut zeros) = (Vec::new(), Vec::new(), Vec::new());
        // Every frame with a seen pixel, and its range.
        let mut seen = Vec::new();
        for (site, name) in site_names.iter().enumerate() {
            let frames = frames_of(footage, site);
            seen.par_extend(
                frames.par_iter().filter_map(|&frame| Some((frame, value_range(frame)?))),
            );
            let sample: Vec<_> =
                frames.iter().step_by(frames.len().div_ceil(SAMPLE_FRAMES)).collect();
            let history = |at: usize| sample.iter().map(move |frame| frame[at]);
            let places = || (0..footage.shape().len()).into_par_iter();
            let medians: Vec<Option<f32>> = places().map(|at| quantile(history(at), 0.5)).collect();
            let usual = quantile(medians.iter().flatten().copied(), 0.5);
            ensure!(
                usual.is_some(),
                "{name} has no seen pixel to learn from; check --mask and --no-data"
            );
            let background: Vec<f32> =
                medians.iter().filter_map(|median| median.or(usual)).collect();
            // Each pixel's large deviations, then the pixels that have the larger ones.
            let deviations =
                |at: usize| quantile(history(at).map(|value| (value - background[at]).abs()), 0.98);
            spreads.par_extend(places().filter_map(deviations));
            zeros.extend(medians.iter().flatten().map(|&median| median == 0.0));
            backgrounds.push(background);
        }
        let range = value_range(seen.iter().flat_map(|(_, range)| range)).unwrap_or_default();
        ensure!(
            range[0] < range[1],
            "every seen pixel of {} is {}, so there is nothing to learn; check the recording",
            site_names.join(", "),
            range[0]
        );
        ensure!(
            (range[1] - range[0]).is_normal(),
            "the values of {}, from {:e} to {:e}, are beyond float32; rescale them, or name the \
             wild one with --no-data",
            site_names.join(", "),
            range[0],
            range[1]
        );
        let moving = quantile(spreads.into_iter().filter(|&spread| spread > 0.0), 0.9);
        let centre = quantile(backgrounds.iter().flatten().copied(), 0.5).unwrap_or_default();
        let moving = moving.filter(|spread| spread.is_normal());
        let range = range_without_glitches(&seen).unwrap_or(range);
        let mostly_zero = 2 * zeros.iter().filter(|&&zero| zero).count() > zeros.len();
        Ok(Self {
            range,
            is_sparse: mostly_zero && range[0] == 0.0 && (range[1] <= 1.0 || range[1] == 255.0),
            centre,
            spread: moving.unwrap_or(range[1] - range[0]),
            backgrounds,
        })
    }

    /// The offset and the scale.
    pub fn scaling(&self, loss: Loss) -> [f32; 2] {
        match (loss, self.range) {
            (Loss::Mse, _) => [self.centre, self.spread],
            (Loss::Bce, [low, high]) if low >= 0.0 && high <= 1.0 => [0.0, 1.0],
            (Loss::Bce, [low, high]) => [low, high - low],
        }
    }
}

/// How many of the first `end` frames are a sensor warming up: a leading run, of at most a
/// quarter, whose level is far from that of all the rest.
pub(super) fn warm_up_frames(frames: &Frames, end: usize) -> usize {
    let level = |time: usize| quantile(frames.frame(time).iter().copied(), 0.5).unwrap_or(f32::NAN);
    let later: Vec<f32> = (end / 4..end).step_by(end.div_ceil(SAMPLE_FRAMES)).map(level).collect();
    let within_a_frame =
        [0.01, 0.99].map(|share| quantile(frames.frame(end - 1).iter().copied(), share));
    let ([Some(low), Some(high)], [Some(dark), Some(bright)]) =
        ([0.02, 0.98].map(|share| quantile(later.iter().copied(), share)), within_a_frame)
    else {
        return 0;
    };
    let margin = (bright - dark).max(3.0 * (high - low));
    (0..end / 4)
        .map(level)
        .take_while(|&level| level < low - margin || level > high + margin)
        .count()
}
