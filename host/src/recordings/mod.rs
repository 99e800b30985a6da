//! Users' recordings: video, images, arrays and sensor logs.
//!
//! Each format is a source of full-size frames. [`FrameStream`] applies an [`Ingest`] to them one
//! at a time, and [`read`] collects the stream.

mod folder;
mod ingest;
mod limits;
mod mask;
mod npy;
mod options;
mod picture;
mod raw;
mod resample;
mod samples;
mod source;
mod stream;
mod text;
mod tiff_stack;
mod video;

use std::path::Path;

use anyhow::{Context, Result};
use locdep_core::Shape;

pub use ingest::{Ingest, LogColumns};
pub use npy::{Axes, NpyWriter, write_npy};
pub use options::{Columns, Crop, ReadOptions, Size};
pub use raw::RawType;
pub use stream::{FrameStream, StreamFrame};

use crate::frames::Frames;

/// How the sequences of a recording relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An array of independent clips of equal length.
    Clips,
    /// One or more long recordings of one site.
    Continuous,
}

/// A whole recording in memory, in the sensor's own units. NaN is unseen.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The path as given, or `stdin`.
    pub name: String,
    pub shape: Shape,
    /// At least one, and none empty. A model's state is reset between them.
    pub sequences: Vec<Frames>,
    pub kind: Kind,
    pub ingest: Ingest,
    /// For each pixel, whether `--mask` hides it. Those pixels are NaN too.
    pub mask: Option<Vec<bool>>,
    pub units: String,
    /// What was chosen and what was skipped, for stderr.
    pub notes: Vec<String>,
}

/// Opens `path`, or stdin for `-`, to be read a frame at a time. Frames from a pipe are delivered
/// as they arrive. With `stored`, a model's choices are applied again.
pub fn stream(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    stored: Option<&Ingest>,
) -> Result<FrameStream> {
    FrameStream::open(path.as_ref(), options, stored, true)
}

/// Reads all of `path`, or of stdin for `-`. With `stored`, a model's choices are applied again.
pub fn read(
    path: impl AsRef<Path>,
    options: &ReadOptions,
    stored: Option<&Ingest>,
) -> Result<Recording> {
    let mut stream = FrameStream::open(path.as_ref(), options, stored, false)?;
    let (name, shape) = (stream.name.clone(), stream.shape);
    let (count, length) = stream.extent().unwrap_or((1, 1));
    limits::check_recording(count.saturating_mul(length), shape).context(name.clone())?;

    let (mut sequences, mut total) = (Vec::<Frames>::new(), 0);
    while let Some(frame) = stream.next_frame()? {
        total += 1;
        limits::check_recording(total, shape).with_context(|| name.clone())?;
        if frame.starts_sequence {
            sequences.push(Frames { shape, values: Vec::new() });
        }
        let values = &mut sequences[frame.sequence].values;
        let frames_ahead = if frame.starts_sequence { length } else { 1 };
        values.try_reserve(frames_ahead * shape.len()).ok().with_context(|| {
            format!("{name}: out of memory at frame {total}; {}", limits::READ_LESS)
        })?;
        values.extend_from_slice(frame.values);
    }
    sequences.iter_mut().for_each(|frames| frames.values.shrink_to_fit());
    let notes = stream.take_notes();
    let FrameStream { kind, ingest, mask, units, .. } = stream;
    Ok(Recording { name, shape, sequences, kind, ingest, mask, units, notes })
}
