//! What `predict` and `generate` have in common: the kinds of file that hold clips.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use locdep_core::Shape;

use crate::recordings::NpyWriter;

/// Clips in a picture, unless the user asks for more.
pub const PICTURE_CLIPS: usize = 4;
/// Frames in a picture are magnified up to this side.
pub const PICTURE_SIDE: usize = 192;

/// Pixels in a PNG, and in one frame of a GIF.
const MAX_PICTURE_PIXELS: usize = 1 << 27;

/// A kind of output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// The values, as float32.
    Npy,
    /// An animation.
    Gif,
    /// A filmstrip.
    Png,
}

impl FileKind {
    /// By the name's extension.
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match extension.to_str() {
            Some("npy") => Self::Npy,
            Some("gif") => Self::Gif,
            Some("png") => Self::Png,
            _ => bail!(
                "cannot write {}: give a name that ends in .npy, .gif or .png",
                path.display()
            ),
        })
    }
}

/// Refuses a picture of too many `tiles` of this shape.
pub(crate) fn check_picture(tiles: usize, shape: Shape) -> Result<()> {
    ensure!(
        tiles.saturating_mul(shape.pixels().max(PICTURE_SIDE.pow(2))) <= MAX_PICTURE_PIXELS,
        "{tiles} frames of {shape} are too many for one picture; ask for fewer clips or frames, \
         or write a .npy file"
    );
    Ok(())
}

/// Starts an array of `leading` axes, then rows, columns, and channels if there are several.
pub(crate) fn npy_of<W: Write>(output: W, leading: &[usize], shape: Shape) -> Result<NpyWriter<W>> {
    let mut dims = [leading, &[shape.height, shape.width]].concat();
    dims.extend((shape.channels > 1).then_some(shape.channels));
    Ok(NpyWriter::new(output, &dims)?)
}
