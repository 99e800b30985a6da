//! An evaluation in words and tables.

use std::fmt;
use std::iter::once;

use super::{Evaluation, Scores};

/// Four significant digits, or all of a whole part that is longer; a dash for NaN.
pub fn significant(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "-".to_owned(),
        0.0 => "0".to_owned(),
        1e-4..1e7 => format!("{value:.*}", (3.0 - value.abs().log10().floor()) as usize),
        _ => format!("{value:.3e}"),
    }
}

impl Evaluation {
    /// The model, then each baseline, by name.
    pub fn forecasters(&self) -> impl Iterator<Item = (&'static str, &Scores)> {
        let baselines = self.baselines.iter().map(|baseline| (baseline.name, &baseline.scores));
        once(("model", &self.model)).chain(baselines)
    }

    /// Whether the model's headline score is better than every baseline's.
    pub fn model_wins(&self) -> bool {
        self.baselines.iter().all(|baseline| self.model.headline() < baseline.scores.headline())
    }

    /// One sentence that compares the model with the best baseline.
    pub fn verdict(&self) -> String {
        let rivals = self.forecasters().skip(1).map(|(name, scores)| (name, scores.headline()));
        let Some((name, theirs)) = rivals.min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return "There is no baseline to compare with.".to_owned();
        };
        let (metric, ours) = (self.model.metrics()[0].name(), self.model.headline());
        let figures = format!("{metric} {} against {}", significant(ours), significant(theirs));
        if ours < theirs {
            let ratio = ours / theirs;
            format!(
                "The model beats every baseline: {figures} for the best, {name} ({ratio:.2} of it)."
            )
        } else if ours == theirs {
            format!("The model is no better than the {name} baseline: {figures}.")
        } else {
            format!("The model loses to the {name} baseline: {figures}.")
        }
    }

    /// A heading row, then a row for each forecaster.
    pub fn summary_rows(&self) -> Vec<Vec<String>> {
        let metrics = self.model.metrics();
        let heading = row("forecaster", metrics.iter().map(|metric| metric.name().to_owned()));
        let rows = self.forecasters().map(|(name, scores)| {
            let mut cells = row(name, metrics.iter().map(|metric| significant(metric.of(scores))));
            if let Some(error) = scores.bce_standard_error {
                cells[1] += &format!(" ± {error:.1}");
            }
            cells
        });
        once(heading).chain(rows).collect()
    }

    /// A heading row, then a row for each frame: the model's scores and the baselines' headline.
    pub fn frame_rows(&self) -> Vec<Vec<String>> {
        let metrics = self.model.metrics();
        let ours = metrics.iter().map(|&metric| (metric.name().to_owned(), metric, &self.model));
        let theirs = self
            .forecasters()
            .skip(1)
            .map(|(name, scores)| (format!("{name} {}", metrics[0].name()), metrics[0], scores));
        let columns: Vec<_> = ours.chain(theirs).collect();
        let names = columns.iter().map(|(name, ..)| name.clone());
        let heading = row("frame", once("ahead".to_owned()).chain(names));
        let rows = self.model.by_frame.iter().enumerate().map(|(at, frame)| {
            let cells =
                columns.iter().map(|(_, metric, s)| significant(metric.of_frame(&s.by_frame[at])));
            row(&frame.frame.to_string(), once(frame.horizon.to_string()).chain(cells))
        });
        once(heading).chain(rows).collect()
    }

    /// Sentences that say what was scored, and in which units.
    pub fn notes(&self) -> Vec<String> {
        let Self { clips, context, horizon, running_average_rate: rate, .. } = *self;
        let last = context + horizon - 1;
        let bce = self.model.bce.map(|_| {
            format!("BCE: nats, summed over a frame's pixels, mean of frames 1 to {last}, ± one standard error.")
        });
        let paper = self.bce_paper.map(|bce| {
            let bce = significant(bce);
            format!("bce_paper is {bce}: the paper's easier score, with shown frames reconstructed, not forecast.")
        });
        let scored = format!(
            "Clips: {clips}. Frames shown: {context}. Frames forecast after those: {horizon}."
        );
        let others = [
            format!(
                "MSE (the data's units, squared) and MAE: mean over seen pixels of frames {context} to {last}."
            ),
            format!(
                "PSNR (dB) and SSIM: the same frames, at a data range of {}.",
                significant(self.data_range)
            ),
            if rate > 0.0 {
                format!("The best running average gives the newest frame a weight of {rate}.")
            } else {
                "The best running average weighs all shown frames alike.".to_owned()
            },
        ];
        once(scored).chain(bce).chain(paper).chain(others).collect()
    }
}

fn row(first: &str, rest: impl Iterator<Item = String>) -> Vec<String> {
    once(first.to_owned()).chain(rest).collect()
}

/// Both tables, the notes and the verdict, with no final newline.
impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for rows in [self.frame_rows(), self.summary_rows()] {
            let width =
                |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
            let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
            for row in &rows {
                write!(f, "{:<1$}", row[0], widths[0])?;
                for (cell, width) in row.iter().zip(&widths).skip(1) {
                    write!(f, "  {cell:>width$}")?;
                }
                writeln!(f)?;
            }
            writeln!(f)?;
        }
        write!(f, "{}\n\n{}", self.notes().join("\n"), self.verdict())
    }
}
