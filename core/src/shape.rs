//! The size of a frame or feature map.

use core::fmt;

/// A grid of `[height][width][channels]` floats, channels last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Shape {
    /// Rows.
    pub height: usize,
    /// Columns.
    pub width: usize,
    /// Values at each pixel.
    pub channels: usize,
}

impl Shape {
    /// A shape of `height` rows, `width` columns and `channels` values a pixel.
    pub const fn new(height: usize, width: usize, channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// The same grid with another channel count.
    pub const fn with_channels(self, channels: usize) -> Self {
        Self { channels, ..self }
    }

    /// The grid with one pixel for each `factor`×`factor` block, partial blocks included.
    pub const fn shrunk(self, factor: usize) -> Self {
        Self::new(self.height.div_ceil(factor), self.width.div_ceil(factor), self.channels)
    }

    /// Pixels in the grid. Saturates, so that absurd sizes can be compared with a limit.
    pub const fn pixels(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// Floats in one row. Saturates.
    pub const fn row_len(self) -> usize {
        self.width.saturating_mul(self.channels)
    }

    /// Floats in the grid. Saturates.
    pub const fn len(self) -> usize {
        self.pixels().saturating_mul(self.channels)
    }

    /// Whether any side is zero.
    pub const fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// `==` for constant functions.
    pub const fn equals(self, other: Self) -> bool {
        self.height == other.height && self.width == other.width && self.channels == other.channels
    }
}

/// Prints `WxH`, as `--size` takes it, and the channels when there are several.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        if self.channels != 1 {
            write!(f, " with {} channels", self.channels)?;
        }
        Ok(())
    }
}
