//! Pictures, plots, and the page that sums up a training run.

mod comparison;
mod page;
mod palette;
mod picture;
mod plot;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use locdep_core::Shape;

use crate::eval::Evaluation;
use crate::output::write_atomically;
pub use comparison::{Comparison, FRAME_TIME};
pub(crate) use page::data_url;
pub use palette::Palette;
pub use picture::{Picture, write_gif};
pub use plot::{Line, Plot};

/// What `report.html` shows. All strings are plain text. A part left empty is left out.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Usually the name of the data.
    pub title: String,
    pub subtitle: String,
    pub facts: Vec<Facts>,
    pub loss: Option<Plot>,
    pub evaluation: Option<Evaluation>,
    pub examples: Vec<Comparison>,
    pub location_maps: Vec<LocationMap>,
    pub surprise: Option<Surprise>,
}

/// A table of names and values under a heading, such as "Training" or "On a device".
#[derive(Clone, Debug)]
pub struct Facts {
    pub heading: String,
    pub rows: Vec<(String, String)>,
}

impl Facts {
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), rows: Vec::new() }
    }

    pub fn with(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.rows.push((name.into(), value.to_string()));
        self
    }
}

/// Learned location parameters, drawn a channel at a time on one diverging scale.
#[derive(Clone, Debug)]
pub struct LocationMap {
    pub name: String,
    pub shape: Shape,
    /// `[height][width][channels]`.
    pub values: Vec<f32>,
    /// Shown beside the channels, with its caption: the true room, or the site's background.
    pub reference: Option<(String, Picture)>,
}

/// The surprise of consecutive frames.
#[derive(Clone, Debug)]
pub struct Surprise {
    /// The number of the frame that `scores` starts with.
    pub first_frame: usize,
    /// NaN where there is no score, as while the state warms up.
    pub scores: Vec<f32>,
    pub threshold: f32,
    /// Most surprising first; see [`peaks`].
    pub moments: Vec<Moment>,
}

/// A surprising frame beside what the model expected.
#[derive(Clone, Debug)]
pub struct Moment {
    pub frame: usize,
    pub score: f32,
    pub expected: Picture,
    /// [`Picture::marked`] can show where the surprise is.
    pub seen: Picture,
}

/// The positions of up to `count` highest scores, highest first and more than `spacing` apart, so
/// that one event gives one moment.
pub fn peaks(scores: &[f32], count: usize, spacing: usize) -> Vec<usize> {
    let mut peaks: Vec<usize> = Vec::new();
    for _ in 0..count {
        let apart = |at: usize| peaks.iter().all(|peak| peak.abs_diff(at) > spacing);
        let candidates = (0..scores.len()).filter(|&at| !scores[at].is_nan() && apart(at));
        peaks.extend(candidates.max_by(|&a, &b| scores[a].total_cmp(&scores[b])));
    }
    peaks
}

impl Report {
    /// One page with no script and no reference to another file.
    pub fn html(&self) -> Result<String> {
        page::render(self)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let html = self.html()?;
        write_atomically(path, |file| Ok(file.write_all(html.as_bytes())?))
    }
}
