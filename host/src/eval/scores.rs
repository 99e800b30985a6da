//! The results of scoring. A score with nothing seen is NaN and the PSNR of a perfect forecast is
//! infinite; JSON has `null` for both.

use serde::Serialize;

use super::Task;
use super::metrics::Sums;

/// A model's scores beside the baselines'.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    pub clips: usize,
    /// Frames shown.
    pub context: usize,
    /// Frames forecast after those.
    pub horizon: usize,
    pub data_range: f64,
    #[serde(flatten)]
    pub model: Scores,
    /// For a model that reconstructs: BCE with the shown frames scored as reconstructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bce_paper: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bce_paper_standard_error: Option<f64>,
    /// Copy-last, the background or mean frame, and the best running average.
    pub baselines: Vec<Baseline>,
    /// The weight of the newest frame in the best running average.
    pub running_average_rate: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Baseline {
    pub name: &'static str,
    #[serde(flatten)]
    pub scores: Scores,
}

/// One forecaster's scores. BCE covers frames 1..T, and the rest the frames after the context.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// Nats, summed over a frame's values and averaged over frames and clips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bce: Option<f64>,
    /// Over clips, taken as independent. Needs two clips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bce_standard_error: Option<f64>,
    /// Mean over seen values, in the data's units squared.
    pub mse: f64,
    /// Mean over seen values, in the data's units.
    pub mae: f64,
    /// Decibels, from `mse`.
    pub psnr: f64,
    pub ssim: f64,
    /// Frames 1..T.
    pub by_frame: Vec<FrameScores>,
}

/// The scores of one frame over all clips, in the units of [`Scores`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FrameScores {
    /// From 0, in the clip.
    pub frame: usize,
    /// How many frames ago the last shown frame was.
    pub horizon: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bce: Option<f64>,
    pub mse: f64,
    pub mae: f64,
    pub psnr: f64,
    pub ssim: f64,
}

/// A column of scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Bce,
    Mse,
    Mae,
    Psnr,
    Ssim,
}

impl Metric {
    pub fn name(self) -> &'static str {
        ["BCE", "MSE", "MAE", "PSNR", "SSIM"][self as usize]
    }

    /// NaN if it was not scored.
    pub fn of(self, s: &Scores) -> f64 {
        [s.bce.unwrap_or(f64::NAN), s.mse, s.mae, s.psnr, s.ssim][self as usize]
    }

    /// NaN if it was not scored.
    pub fn of_frame(self, s: &FrameScores) -> f64 {
        [s.bce.unwrap_or(f64::NAN), s.mse, s.mae, s.psnr, s.ssim][self as usize]
    }
}

impl Scores {
    /// The metrics that were scored. The first ranks forecasters.
    pub fn metrics(&self) -> &'static [Metric] {
        let all = &[Metric::Bce, Metric::Mse, Metric::Mae, Metric::Psnr, Metric::Ssim];
        &all[usize::from(self.bce.is_none())..]
    }

    /// BCE if it was scored, else MSE.
    pub fn headline(&self) -> f64 {
        self.metrics()[0].of(self)
    }

    /// From `[clips][frames 1..T]`. `None` if nothing after the context was seen.
    pub(super) fn pool(by_clip: &[Vec<Sums>], task: &Task) -> Option<Self> {
        let (clips, scored) = (by_clip.len() as f64, task.source.frames() - 1);
        let of_frame = |frame: usize| total(by_clip.iter().map(|clip| clip[frame - 1]));
        let means = |frame: usize, Sums { errors, bce, ssim }: Sums| {
            let mse = errors.squared / errors.seen as f64;
            FrameScores {
                frame,
                horizon: frame.saturating_sub(task.context) + 1,
                bce: task.bce.map(|_| bce / clips),
                mse,
                mae: errors.absolute / errors.seen as f64,
                psnr: 10.0 * (task.data_range.powi(2) / mse).log10(),
                ssim: ssim.mean(),
            }
        };
        let free_running = total((task.context..=scored).map(of_frame));
        let FrameScores { mse, mae, psnr, ssim, .. } = means(task.context, free_running);

        let clip_bces = by_clip.iter().map(|clip| total(clip.iter().copied()).bce / scored as f64);
        let (bce, standard_error) = mean_and_standard_error(&clip_bces.collect::<Vec<_>>());
        (free_running.errors.seen > 0).then(|| Self {
            bce: task.bce.map(|_| bce),
            bce_standard_error: task.bce.and(standard_error),
            mse,
            mae,
            psnr,
            ssim,
            by_frame: (1..=scored).map(|frame| means(frame, of_frame(frame))).collect(),
        })
    }
}

/// The error needs two values.
pub(crate) fn mean_and_standard_error(values: &[f64]) -> (f64, Option<f64>) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, (count > 1.0).then(|| (variance / count).sqrt()))
}

fn total(sums: impl Iterator<Item = Sums>) -> Sums {
    sums.fold(Sums::default(), |total, one| total + one)
}
