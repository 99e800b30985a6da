//! Scores a forecaster frame by frame, beside baselines. Knows nothing of models.

mod baselines;
mod metrics;
mod scores;
mod ssim;
mod table;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::clips::{ClipSource, Split};
use crate::frames::hide;
pub use baselines::Backgrounds;
use baselines::{RUNNING_AVERAGE_RATES, RunningAverage};
pub use metrics::bce;
use metrics::{Errors, Sums};
pub(crate) use scores::mean_and_standard_error;
pub use scores::{Baseline, Evaluation, FrameScores, Metric, Scores};
use ssim::Ssim;
pub use table::significant;

/// What to score, and on which clips.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub source: &'a dyn ClipSource,
    pub split: Split,
    /// The most clips to score. If the split has more, they are taken evenly from all of it.
    pub clips: usize,
    /// Frames shown before the forecaster runs free.
    pub context: usize,
    /// `[height][width]`, true where a pixel is hidden from every forecaster but still scored.
    pub mask: Option<&'a [bool]>,
    /// The largest possible value less the smallest, for PSNR and SSIM.
    pub data_range: f64,
    /// To score BCE and rank by it: the value that is 0, and the interval from there to 1.
    pub bce: Option<[f32; 2]>,
    pub backgrounds: &'a Backgrounds,
}

/// Scores a forecaster and the baselines on every thread, with the same result for any number.
///
/// Each worker gets a forecaster from `make_forecaster`, and calls it as
/// `forecast(site, clip, forecasts)`. `clip` has all T frames, with NaN under the mask and in every
/// frame after the context, so nothing can be copied from there. `forecasts` takes frames 1..T.
pub fn evaluate<F>(task: &Task, make_forecaster: impl Fn() -> F + Sync) -> Result<Evaluation>
where
    F: FnMut(usize, &[f32], &mut [f32]),
{
    let model = task.score(make_forecaster)?;
    let running_average = |rate| task.score(|| task.running_average(rate));
    let background = |site: usize, _: &[f32], forecasts: &mut [f32]| {
        let frame = task.backgrounds.frame(site);
        forecasts.chunks_exact_mut(frame.len()).for_each(|out| out.copy_from_slice(frame));
    };
    let rate = task.best_rate()?;
    let baselines = [
        ("copy-last", running_average(1.0)?),
        (task.backgrounds.name(), task.score(|| background)?),
        ("running average", running_average(rate)?),
    ];
    Ok(Evaluation {
        clips: task.clip_count(),
        context: task.context,
        horizon: task.source.frames() - task.context,
        data_range: task.data_range,
        model,
        bce_paper: None,
        bce_paper_standard_error: None,
        baselines: baselines.map(|(name, scores)| Baseline { name, scores }).into(),
        running_average_rate: rate,
    })
}

impl Task<'_> {
    /// The scores of one forecaster alone; see [`evaluate`].
    pub fn score<F>(&self, make_forecaster: impl Fn() -> F + Sync) -> Result<Scores>
    where
        F: FnMut(usize, &[f32], &mut [f32]),
    {
        self.check()?;
        self.run(make_forecaster, true)
    }

    fn check(&self) -> Result<()> {
        let (shape, frames, context) = (self.source.shape(), self.source.frames(), self.context);
        ensure!(
            (1..frames).contains(&context),
            "a context of {context} does not suit clips of {frames} frames; \
             show at least one frame and leave at least one to forecast"
        );
        ensure!(self.clip_count() > 0, "there are no clips to score");
        ensure!(
            self.data_range.is_finite() && self.data_range > 0.0,
            "the data's range is {}, and PSNR and SSIM need a positive one",
            self.data_range
        );
        ensure!(
            self.mask.is_none_or(|mask| mask.len() == shape.pixels()),
            "the mask does not fit frames of {shape}"
        );
        ensure!(self.backgrounds.fit(shape), "the background does not fit frames of {shape}");
        Ok(())
    }

    fn clip_count(&self) -> usize {
        self.source.count(self.split).map_or(self.clips, |count| count.min(self.clips))
    }

    /// The numbers of the clips that are scored.
    pub(crate) fn clip_indices(&self) -> impl Iterator<Item = u64> {
        let (clips, available) = (self.clip_count(), self.source.count(self.split));
        (0..clips).map(move |nth| spread(nth, clips, available))
    }

    fn running_average(&self, rate: f32) -> impl FnMut(usize, &[f32], &mut [f32]) {
        let mut average = RunningAverage::new(rate, self.context);
        move |site, clip, forecasts| average.forecast(self.backgrounds.frame(site), clip, forecasts)
    }

    /// Chosen on the scored clips themselves, which can only favour the baseline.
    fn best_rate(&self) -> Result<f32> {
        let mut best = (f64::INFINITY, RUNNING_AVERAGE_RATES[0]);
        for rate in RUNNING_AVERAGE_RATES {
            let score = self.run(|| self.running_average(rate), false)?.headline();
            if score < best.0 {
                best = (score, rate);
            }
        }
        Ok(best.1)
    }

    fn run<F>(&self, make_forecaster: impl Fn() -> F + Sync, with_ssim: bool) -> Result<Scores>
    where
        F: FnMut(usize, &[f32], &mut [f32]),
    {
        let indices: Vec<u64> = self.clip_indices().collect();
        let by_clip: Vec<Result<Vec<Sums>>> = indices
            .into_par_iter()
            .map_init(
                || Worker::new(self, make_forecaster(), with_ssim),
                |worker, index| worker.score(index),
            )
            .collect();
        // Summed in clip order, so neither the rounding nor the first error depends on threads.
        let by_clip = by_clip.into_iter().collect::<Result<Vec<_>>>()?;
        Scores::pool(&by_clip, self).context("every pixel after the context is unseen")
    }
}

/// The index of the `nth` of `taken` clips that are spread evenly over those `available`.
pub(crate) fn spread(nth: usize, taken: usize, available: Option<usize>) -> u64 {
    nth as u64 * available.unwrap_or(taken) as u64 / taken as u64
}

/// One thread's forecaster and buffers.
struct Worker<'a, F> {
    task: &'a Task<'a>,
    forecaster: F,
    ssim: Option<Ssim>,
    truth: Vec<f32>,
    shown: Vec<f32>,
    forecasts: Vec<f32>,
}

impl<'a, F: FnMut(usize, &[f32], &mut [f32])> Worker<'a, F> {
    fn new(task: &'a Task, forecaster: F, with_ssim: bool) -> Self {
        let (shape, frames) = (task.source.shape(), task.source.frames());
        let blank = |frames: usize| vec![f32::NAN; frames * shape.len()];
        let ssim = with_ssim.then(|| Ssim::new(shape, task.data_range));
        let (truth, shown, forecasts) = (blank(frames), blank(frames), blank(frames - 1));
        Self { task, forecaster, ssim, truth, shown, forecasts }
    }

    /// The sums of frames 1..T of one clip.
    fn score(&mut self, index: u64) -> Result<Vec<Sums>> {
        let Self { task, forecaster, ssim, truth, shown, forecasts } = self;
        let shape = task.source.shape();
        let site = task.source.fill(task.split, index, truth);
        ensure!(site < task.backgrounds.sites(), "site {site} has no background");
        let context = ..task.context * shape.len();
        shown[context].copy_from_slice(&truth[context]);
        if let Some(mask) = task.mask {
            hide(&mut shown[context], shape.channels, mask);
        }
        forecasts.fill(f32::NAN);
        forecaster(site, shown, forecasts);

        let pairs = forecasts
            .chunks_exact_mut(shape.len())
            .zip(truth.chunks_exact_mut(shape.len()).skip(1));
        pairs
            .zip(1..)
            .map(|((forecast, truth), frame)| {
                let errors = Errors::between(forecast, truth);
                ensure!(
                    errors.squared.is_finite(),
                    "the forecast of frame {frame} of clip {index} is not finite"
                );
                let ssim = ssim.as_mut().map(|ssim| ssim.compare(forecast, truth));
                let bce = task
                    .bce
                    .map(|scaling| bce(to_unit(forecast, scaling), to_unit(truth, scaling)));
                Ok(Sums { errors, bce: bce.unwrap_or_default(), ssim: ssim.unwrap_or_default() })
            })
            .collect()
    }
}

/// Scales and clamps `values` to 0..1 in place. NaN stays.
fn to_unit(values: &mut [f32], [offset, scale]: [f32; 2]) -> &[f32] {
    vectorised!(for value in values.iter_mut() {
        *value = ((*value - offset) / scale).clamp(0.0, 1.0);
    });
    values
}
