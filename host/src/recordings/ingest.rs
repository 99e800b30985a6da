//! The resolved choices that turn a source's frames into a model's.

use std::fmt;
use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};
use locdep_core::Shape;
use serde::{Deserialize, Serialize};

use super::limits::MAX_SIDE;
use super::source::{Description, Request, Units};
use super::{Axes, Columns, Crop, Size, mask};

/// Pixels that video and images are scaled down to.
const PICTURE_AREA: usize = 64 * 64;
/// Arrays and logs keep their size up to this many pixels.
const MEASUREMENT_AREA: usize = 256 * 256;

/// How a model's recordings are read. A model stores it, and every command applies it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ingest {
    /// The size of a frame as recorded.
    pub source: Size,
    pub crop: Option<Crop>,
    /// The frame that the model sees. Three channels mean that pictures are read in colour.
    pub shape: Shape,
    /// The frame step.
    pub every: NonZeroUsize,
    pub no_data: Option<f32>,
    /// Bits in a sample, when the source was video or images of 8 or 16 bits.
    pub bits: Option<u8>,
    /// The pixels of `shape` that a mask hides, as `[first, count]` runs in reading order.
    pub hidden: Vec<[usize; 2]>,
    pub columns: Option<LogColumns>,
    pub axes: Option<Axes>,
}

/// Where the rows of a sensor log held their pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogColumns {
    pub pixels: Columns,
    /// Columns in a row, up to its last number. Logs of another width are examined afresh.
    pub width: usize,
    /// Whether the user named the columns.
    pub stated: bool,
}

impl Ingest {
    /// Takes frames of `shape` as they are: for a model that was trained on a scene.
    pub fn plain(shape: Shape) -> Self {
        Self {
            source: Size::of(shape),
            crop: None,
            shape,
            every: NonZeroUsize::MIN,
            no_data: None,
            bits: None,
            hidden: Vec::new(),
            columns: None,
            axes: None,
        }
    }

    /// Joins the user's options, the stored choices and the defaults, in that order of rank.
    pub(super) fn resolve(found: &Description, request: &Request) -> Result<Self> {
        let Request { options, stored, .. } = request;
        let mut ingest = Self {
            crop: options.crop,
            every: options.every.or(stored.as_ref().map(|s| s.every)).unwrap_or(NonZeroUsize::MIN),
            no_data: options.no_data.filter(|value| value.is_finite()),
            bits: found.units.bits(),
            columns: found.columns,
            axes: found.axes.clone(),
            ..Self::plain(found.shape)
        };
        let size = match stored {
            Some(stored) => ingest.follow(stored, request)?,
            None => options.size.unwrap_or_else(|| default_size(ingest.window().size, found.units)),
        };
        ingest.shape = size.with_channels(found.shape.channels);
        ensure!(
            !options.colour || ingest.shape.channels >= 3,
            "--colour does not apply to frames of {}; leave it out",
            found.shape
        );
        ingest.check()?;
        if let Some(path) = &options.mask {
            ingest.hidden = mask::hidden_runs(path, &ingest)?;
        }
        Ok(ingest)
    }

    /// Takes over what the options left open, if the data fits. Returns the model's size.
    fn follow(&mut self, stored: &Self, request: &Request) -> Result<Size> {
        let (options, size) = (&request.options, Size::of(stored.shape));
        if let Some(asked) = options.size.filter(|&asked| asked != size) {
            bail!("--size is {asked}, but the model works at {size}; leave --size out");
        }
        let (found, expected) = (self.shape, stored.source.with_channels(stored.shape.channels));
        ensure!(
            found.channels == expected.channels,
            "its frames are {found}, but the model takes {expected}; use a model trained on such data"
        );
        if self.source == stored.source {
            self.crop = self.crop.or(stored.crop);
        } else {
            ensure!(
                self.source == size || options.size.is_some() || options.crop.is_some(),
                "its frames are {found}, but the model was trained on frames of {expected}; \
                 if this is the same view, add --size {size} to scale it"
            );
        }
        if let Some((bits, trained)) = self.bits.zip(stored.bits) {
            ensure!(
                bits == trained,
                "it has {bits}-bit pixels, but the model was trained on {trained}-bit ones; convert it"
            );
        }
        if options.no_data.is_none() {
            self.no_data = stored.no_data;
        }
        self.hidden.clone_from(&stored.hidden);
        Ok(size)
    }

    fn check(&self) -> Result<()> {
        let (window, source, shape) = (self.window(), self.source, self.shape);
        ensure!(
            window.size.pixels() > 0
                && window.x.saturating_add(window.size.width) <= source.width
                && window.y.saturating_add(window.size.height) <= source.height,
            "--crop {window} does not lie within its frames of {source}; give a smaller one"
        );
        ensure!(
            !shape.is_empty() && shape.width.max(shape.height) <= MAX_SIDE,
            "frames of {shape} are outside the limit of 1 to {MAX_SIDE} pixels a side; \
             give another --size"
        );
        Ok(())
    }

    /// The part of a source frame that is kept.
    pub(crate) fn window(&self) -> Crop {
        self.crop.unwrap_or(Crop { size: self.source, x: 0, y: 0 })
    }

    /// For each pixel of the model's frame, whether the mask hides it.
    pub fn mask(&self) -> Option<Vec<bool>> {
        let mut mask = vec![false; self.shape.pixels()];
        for &[first, count] in &self.hidden {
            mask.iter_mut().skip(first).take(count).for_each(|hidden| *hidden = true);
        }
        mask.contains(&true).then_some(mask)
    }
}

/// Keeps the aspect, and never enlarges.
fn default_size(window: Size, units: Units) -> Size {
    let longest = window.width.max(window.height);
    let kept_area = if units == Units::Sensor { MEASUREMENT_AREA } else { PICTURE_AREA };
    if window.pixels() <= kept_area && longest <= MAX_SIDE {
        return window;
    }
    let by_area = (PICTURE_AREA as f64 / window.pixels() as f64).sqrt();
    let scale = by_area.min(MAX_SIDE as f64 / longest as f64);
    let scaled = |side: usize| ((side as f64 * scale).round() as usize).max(1);
    Size::new(scaled(window.width), scaled(window.height))
}

impl fmt::Display for Ingest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frames of {}", self.source.with_channels(self.shape.channels))?;
        if let Some(crop) = self.crop {
            write!(f, ", cropped to {crop}")?;
        }
        if self.window().size != Size::of(self.shape) {
            write!(f, ", scaled by area to {}", Size::of(self.shape))?;
        }
        if self.every.get() > 1 {
            write!(f, ", one frame in {}", self.every)?;
        }
        if let Some(value) = self.no_data {
            write!(f, ", {value} meaning no data")?;
        }
        if let Some(mask) = self.mask() {
            let hidden = mask.iter().filter(|&&hidden| hidden).count();
            write!(f, ", {hidden} of {} pixels masked", mask.len())?;
        }
        Ok(())
    }
}
