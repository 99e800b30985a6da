//! What a user can say about how to read a recording.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use locdep_core::Shape;
use serde::{Deserialize, Serialize};

use super::{Axes, RawType};

/// Options of every command that reads a recording. A model's stored choices fill in the rest.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Reading recordings", about = None, long_about = None)]
pub struct ReadOptions {
    /// Frame size to work at; for a sensor log, also the grid that a row holds
    /// [default: about 64x64 pixels for video and images, else the data's own]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Part of each frame to keep, in the recording's own pixels from the top left
    #[arg(long, value_name = "WxH+X+Y")]
    pub crop: Option<Crop>,
    /// Keep every Nth frame
    #[arg(long, value_name = "N")]
    pub every: Option<NonZeroUsize>,
    /// Read video and images as red, green and blue instead of grey
    #[arg(long, alias = "color")]
    pub colour: bool,
    /// Image that is white where a fixed occluder hides the scene, and black elsewhere
    #[arg(long, value_name = "IMAGE")]
    pub mask: Option<PathBuf>,
    /// Value that the sensor writes for a pixel that it did not measure
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub no_data: Option<f32>,
    /// An array's axes in order, such as TNHW: N clips, T time, H rows, W columns, C channels,
    /// P a flattened frame
    #[arg(long, value_name = "LETTERS")]
    pub axes: Option<Axes>,
    /// Which array of a .npz file to read
    #[arg(long, value_name = "NAME")]
    pub array: Option<String>,
    /// A sensor log's pixel columns, counted from 1, such as 3-258
    #[arg(long, value_name = "FIRST-LAST")]
    pub columns: Option<Columns>,
    /// Read headerless binary frames of this pixel type, from a file or stdin
    #[arg(long, value_name = "TYPE")]
    pub raw: Option<RawType>,
    /// Size of raw or flattened frames as they arrive, before --crop and --size
    /// [default: --size, else the size that the model was trained from]
    #[arg(long, value_name = "WxH")]
    pub source_size: Option<Size>,
}

/// A width and a height in pixels, written `WxH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub const fn of(shape: Shape) -> Self {
        Self::new(shape.width, shape.height)
    }

    pub const fn with_channels(self, channels: usize) -> Shape {
        Shape::new(self.height, self.width, channels)
    }

    pub const fn pixels(self) -> usize {
        self.width.saturating_mul(self.height)
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        positive_pair(text, &['x', 'X', '×'])
            .map(|(width, height)| Self::new(width, height))
            .ok_or("give a width and a height of at least 1, such as 32x24")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_channels(1).fmt(f)
    }
}

/// A rectangle whose top left pixel is at column `x` and row `y`, written `WxH+X+Y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crop {
    pub size: Size,
    pub x: usize,
    pub y: usize,
}

impl FromStr for Crop {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (size, corner) = text.split_once('+')?;
            let (x, y) = corner.split_once('+')?;
            Some(Self { size: size.parse().ok()?, x: x.parse().ok()?, y: y.parse().ok()? })
        };
        parse().ok_or("give a size and its left and top offsets, such as 320x240+100+50")
    }
}

impl fmt::Display for Crop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}+{}", self.size, self.x, self.y)
    }
}

/// Columns of a table, counted from 1 and inclusive, written `FIRST-LAST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    pub first: usize,
    pub last: usize,
}

impl FromStr for Columns {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        positive_pair(text, &['-'])
            .filter(|(first, last)| first <= last)
            .map(|(first, last)| Self { first, last })
            .ok_or("give the first and last pixel column, counted from 1, such as 3-258")
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}

fn positive_pair(text: &str, separators: &[char]) -> Option<(usize, usize)> {
    let positive = |part: &str| part.trim().parse().ok().map(NonZeroUsize::get);
    let (first, second) = text.split_once(separators)?;
    positive(first).zip(positive(second))
}
