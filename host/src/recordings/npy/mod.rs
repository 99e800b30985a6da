//! NumPy's `.npy` and `.npz` files.

mod array;
mod axes;
mod header;
mod infer;
mod write;

use std::fs::File;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

pub use axes::Axes;
pub use header::MAGIC;
pub use write::{NpyWriter, write_npy};

use super::Kind;
use super::limits::MAX_BYTES;
use super::source::{Description, Notes, Reader, Request, Source, Step, Units};
use array::Array;
use axes::Layout;
use header::Header;

const DAMAGED: &str = "it is not a whole .npz file; save or copy it again";

struct ArrayReader {
    array: Array,
    layout: Layout,
    position: usize,
}

pub fn open(mut file: File, request: &Request, notes: &mut Notes) -> Result<Source> {
    let mut start = Vec::new();
    file.by_ref().take(2).read_to_end(&mut start)?;
    if start == b"PK" {
        file = unpack(file, request.options.array.as_deref(), notes)?;
    }
    let mut array = Array::open(file)?;
    let axes = match &request.options.axes {
        Some(axes) => axes.clone(),
        None => infer::axes(&mut array, request)?,
    };
    let layout = axes.layout(&array.header, request)?;
    notes.push(format!("read the array of shape {} as {}", array.header, axes.in_words()));
    let description = Description {
        kind: if layout.has_clips { Kind::Clips } else { Kind::Continuous },
        extent: Some((layout.clips.len, layout.time.len)),
        axes: Some(axes),
        ..Description::continuous(layout.shape(), Units::Sensor)
    };
    Ok(Source { description, reader: Box::new(ArrayReader { array, layout, position: 0 }) })
}

impl Reader for ArrayReader {
    fn next(&mut self, frame: &mut [f32], _: &mut Notes) -> Result<Step> {
        let length = self.layout.time.len;
        let (clip, time) = (self.position / length, self.position % length);
        if clip == self.layout.clips.len {
            return Ok(Step::End);
        }
        self.array.frame(&self.layout, clip, time, frame)?;
        self.position += 1;
        let starts_clip = self.layout.has_clips && time == 0;
        Ok(if starts_clip { Step::Start(clip.to_string()) } else { Step::Frame })
    }
}

/// Copies one array of a `.npz` to a temporary file, where frames can be read in any order.
fn unpack(file: File, wanted: Option<&str>, notes: &mut Notes) -> Result<File> {
    let mut archive = ZipArchive::new(BufReader::new(file)).context(DAMAGED)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let member = archive.name_for_index(index).context(DAMAGED)?.context(DAMAGED)?.into_owned();
        if let Some(name) = member.strip_suffix(".npy") {
            let header = Header::read(&mut archive.by_index(index).context(DAMAGED)?);
            arrays.push((index, name.to_owned(), header.map_or(0, |header| header.dims.len())));
        }
    }
    ensure!(!arrays.is_empty(), "it holds no arrays; save it with numpy.savez");
    let names: Vec<_> = arrays.iter().take(20).map(|(_, name, _)| format!("{name:?}")).collect();
    let count = arrays.len();
    // Timestamps and labels often lie beside the frames, and have fewer axes.
    let least_rank = arrays.iter().map(|(.., rank)| *rank).max().unwrap_or(0).min(3);
    arrays.retain(|(_, name, rank)| wanted.map_or(*rank >= least_rank, |wanted| wanted == name));
    let [(index, name, _)] = arrays.as_slice() else {
        bail!("it holds the arrays {}; choose one of them with --array NAME", names.join(", "));
    };
    if count > 1 && wanted.is_none() {
        notes.push(format!("took {name:?} of the arrays {}; see --array", names.join(", ")));
    }
    let member = archive.by_index(*index).context(DAMAGED)?;
    let size = member.size();
    ensure!(
        size <= MAX_BYTES,
        "{name:?} unpacks to more than the limit of {} GiB; save it as .npy",
        MAX_BYTES >> 30
    );
    let mut unpacked = tempfile::tempfile().context("cannot make a temporary file to unpack it")?;
    // Reading past the end makes the archive verify its checksum.
    io::copy(&mut member.take(size + 1), &mut unpacked)
        .with_context(|| format!("cannot unpack {name:?}"))?;
    Ok(unpacked)
}
