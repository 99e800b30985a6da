//! What every format provides, and which format a path holds.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use locdep_core::Shape;

use super::{Axes, Ingest, Kind, LogColumns, ReadOptions, Size};
use super::{folder, limits, npy, picture, raw, text, video};

/// The grids of common thermal arrays, largest first. No two have the same pixel count.
pub const SENSOR_SIZES: [Size; 10] = [
    Size::new(160, 120),
    Size::new(80, 64),
    Size::new(80, 62),
    Size::new(80, 60),
    Size::new(60, 40),
    Size::new(32, 32),
    Size::new(32, 24),
    Size::new(16, 16),
    Size::new(16, 12),
    Size::new(8, 8),
];

/// What the caller asked for.
#[derive(Clone)]
pub struct Request {
    pub options: ReadOptions,
    pub stored: Option<Ingest>,
    /// Whether frames from a pipe are wanted as they arrive, with no reading ahead.
    pub live: bool,
}

impl Request {
    /// Channels that video and images are to have.
    pub fn picture_channels(&self) -> usize {
        let stored = self.stored.as_ref().map(|stored| stored.shape.channels == 3);
        if stored.unwrap_or(self.options.colour) { 3 } else { 1 }
    }

    /// The grids that a flat run of pixels may have, likeliest first.
    pub fn flat_sizes(&self) -> Vec<Size> {
        if let Some(size) = self.options.source_size {
            return vec![size];
        }
        let stored = self.stored.iter().flat_map(|stored| [stored.source, Size::of(stored.shape)]);
        // A larger grid is scaled down to --size. A smaller one means that --size is mistaken.
        let least = self.options.size.map_or(0, Size::pixels);
        let common = SENSOR_SIZES.into_iter().filter(|size| size.pixels() > least);
        self.options.size.into_iter().chain(stored).chain(common).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// The brightness of a picture, in samples of so many bits.
    Levels(u8),
    /// Whatever the sensor wrote.
    Sensor,
}

impl Units {
    pub fn bits(self) -> Option<u8> {
        match self {
            Self::Levels(bits) => Some(bits),
            Self::Sensor => None,
        }
    }

    pub fn name(self, channels: usize) -> String {
        let kind = if channels == 1 { "grey" } else { "colour" };
        match self {
            Self::Levels(8) => format!("{kind} levels"),
            Self::Levels(bits) => format!("{bits}-bit {kind} levels"),
            Self::Sensor => "sensor units".to_owned(),
        }
    }
}

/// What is known of a source once it is open.
#[derive(Clone)]
pub struct Description {
    pub shape: Shape,
    pub units: Units,
    pub kind: Kind,
    /// Sequences and the frames in each, where the format states them.
    pub extent: Option<(usize, usize)>,
    pub columns: Option<LogColumns>,
    pub axes: Option<Axes>,
}

impl Description {
    pub fn continuous(shape: Shape, units: Units) -> Self {
        Self { shape, units, kind: Kind::Continuous, extent: None, columns: None, axes: None }
    }
}

/// What a reader did with the frame that it was handed.
pub enum Step {
    /// Filled it with the next frame of this sequence.
    Frame,
    /// Filled it with the first frame of the sequence of this name.
    Start(String),
    End,
}

/// Remarks for the user.
pub type Notes = Vec<String>;

pub trait Reader {
    /// Overwrites `frame`, which has the described shape. Not called again after [`Step::End`].
    fn next(&mut self, frame: &mut [f32], notes: &mut Notes) -> Result<Step>;
}

/// Full-size frames in the order of time.
pub struct Source {
    pub description: Description,
    pub reader: Box<dyn Reader>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Image,
    Gif,
    Video,
    Array,
    Text,
}

impl Format {
    pub fn by_extension(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "png" | "jpg" | "jpeg" | "tif" | "tiff" | "pgm" | "ppm" | "pnm" | "pbm" => Self::Image,
            "gif" => Self::Gif,
            "mp4" | "m4v" | "mov" | "mkv" | "webm" | "avi" | "mpg" | "mpeg" | "ts" | "mts"
            | "wmv" | "flv" | "ogv" | "3gp" | "h264" | "h265" | "mjpeg" | "mjpg" | "y4m" => {
                Self::Video
            }
            "npy" | "npz" => Self::Array,
            "csv" | "tsv" | "txt" | "log" | "jsonl" => Self::Text,
            _ => return None,
        })
    }

    /// For other names: an array by its magic, text if it has no zero byte, else ffmpeg's to try.
    fn by_content(file: &File) -> Result<Self> {
        let mut start = Vec::new();
        file.take(1024).read_to_end(&mut start)?;
        Ok(match start {
            _ if start.starts_with(npy::MAGIC) => Self::Array,
            _ if start.contains(&0) => Self::Video,
            _ => Self::Text,
        })
    }
}

pub fn open(path: &Path, request: &Request, notes: &mut Notes) -> Result<Source> {
    let source = if path == Path::new("-") {
        open_bytes(Box::new(io::stdin()), request.live, request, notes)?
    } else if path.is_dir() {
        folder::open(path, request, notes)?
    } else {
        open_file(path, request, notes)?
    };
    limits::check_source(source.description.shape)?;
    Ok(source)
}

fn open_file(path: &Path, request: &Request, notes: &mut Notes) -> Result<Source> {
    let open = || File::open(path).context("cannot open it; check the path");
    let file = open()?;
    let metadata = file.metadata()?;
    let is_pipe = !metadata.is_file();
    ensure!(is_pipe || metadata.len() > 0, "the file is empty; check how it was saved");
    if is_pipe || request.options.raw.is_some() {
        return open_bytes(Box::new(file), is_pipe && request.live, request, notes);
    }
    match Format::by_extension(path).map_or_else(|| Format::by_content(&open()?), Ok)? {
        Format::Image | Format::Gif => picture::open(vec![path.to_owned()], request),
        Format::Video => video::open(path, request),
        Format::Array => npy::open(file, request, notes),
        Format::Text => open_bytes(Box::new(file), false, request, notes),
    }
}

/// Opens what can be read from start to end with no seeking: raw frames or text rows.
fn open_bytes(
    input: Box<dyn Read>,
    live: bool,
    request: &Request,
    notes: &mut Notes,
) -> Result<Source> {
    match request.options.raw {
        Some(pixel) => raw::open(input, pixel, request),
        None => text::open(input, live, request, notes),
    }
}

/// The last part of a path, which names a sequence.
pub fn short_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
