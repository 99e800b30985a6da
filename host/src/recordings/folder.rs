//! Folders: of images, which are one recording, or of several recordings of one site.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::source::{self, Description, Format, Notes, Reader, Request, Source, Step, short_name};
use super::{Kind, picture};

/// Levels of folders searched, which also ends loops of links.
const MAX_DEPTH: usize = 3;

/// One recording in a folder.
struct Part {
    /// Relative to the folder that the user named.
    name: String,
    /// Images, or else one file.
    files: Vec<PathBuf>,
}

impl Part {
    fn open(self, request: &Request, notes: &mut Notes) -> Result<Source> {
        match self.files.as_slice() {
            [file] => source::open(file, request, notes),
            _ => picture::open(self.files, request),
        }
    }
}

struct Parts {
    request: Request,
    first: Description,
    /// Frames in each clip, if the recordings are clips.
    clip_frames: Option<usize>,
    reader: Box<dyn Reader>,
    name: String,
    started: bool,
    rest: std::vec::IntoIter<Part>,
}

pub fn open(folder: &Path, request: &Request, notes: &mut Notes) -> Result<Source> {
    let mask = request.options.mask.as_ref().and_then(|mask| mask.canonicalize().ok());
    let mut rest = list(folder, &[], mask.as_deref(), notes)?.into_iter();
    let part = rest.next().context(
        "the folder holds no images, videos, arrays or logs; check the path and the extensions",
    )?;
    let name = part.name.clone();
    let Source { description, reader } = part.open(request, notes).context(name.clone())?;
    let clip_frames = clip_frames(&description);
    let first = Description { extent: None, ..description };
    let request = request.clone();
    let parts =
        Parts { request, first: first.clone(), clip_frames, reader, name, started: false, rest };
    Ok(Source { description: first, reader: Box::new(parts) })
}

fn clip_frames(description: &Description) -> Option<usize> {
    description.extent.filter(|_| description.kind == Kind::Clips).map(|(_, frames)| frames)
}

/// The recordings in `folder`, which lies at `trail` below the user's: its images, or else its
/// folders, or else its videos, GIFs, arrays or logs. So stray labels and previews do no harm.
fn list(
    folder: &Path,
    trail: &[String],
    mask: Option<&Path>,
    notes: &mut Notes,
) -> Result<Vec<Part>> {
    let entries = entries(folder, mask)?;
    let of = |format| -> Vec<PathBuf> {
        let matches = |path: &&PathBuf| Format::by_extension(path) == Some(format);
        entries.iter().filter(matches).filter(|path| !path.is_dir()).cloned().collect()
    };
    let below = |path: &Path| [trail, &[short_name(path)]].concat();
    let here = if trail.is_empty() { short_name(folder) } else { trail.join("/") };
    let images = of(Format::Image);
    let (mut parts, mut used) = (Vec::new(), 0);

    if images.len() < 2 && trail.len() < MAX_DEPTH {
        for path in entries.iter().filter(|path| path.is_dir()) {
            let found = list(path, &below(path), mask, notes)?;
            used += usize::from(!found.is_empty());
            parts.extend(found);
        }
    }
    for format in [Format::Video, Format::Gif, Format::Array, Format::Text] {
        if images.len() < 2 && parts.is_empty() {
            let part = |path: PathBuf| Part { name: below(&path).join("/"), files: vec![path] };
            parts.extend(of(format).into_iter().map(part));
            used = parts.len();
        }
    }
    if parts.is_empty() && !images.is_empty() {
        used = images.len();
        parts.push(Part { name: here.clone(), files: images });
    }
    if used < entries.len() {
        notes.push(format!(
            "{here}: read {used} of its {} entries; the rest are of other kinds",
            entries.len()
        ));
    }
    Ok(parts)
}

/// In natural order, without hidden files and the mask.
fn entries(folder: &Path, mask: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let path = entry?.path();
        let name = short_name(&path);
        let is_mask = mask.is_some_and(|mask| path.canonicalize().is_ok_and(|path| path == mask));
        if !name.starts_with('.') && !is_mask {
            entries.push((natural_key(&name), path));
        }
    }
    entries.sort();
    Ok(entries.into_iter().map(|(_, path)| path).collect())
}

/// Pads each number, so that `2` sorts before `010`; and the fraction of a Unix time, so that `.25`
/// sorts before `.5`.
fn natural_key(name: &str) -> Vec<u8> {
    const DIGITS: usize = 24;
    const DIGITS_OF_TIME: usize = 9;
    let (name, mut key, mut before) = (name.to_lowercase(), Vec::new(), [&[][..]; 2]);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let zeros = if run[0].is_ascii_digit() { DIGITS.saturating_sub(run.len()) } else { 0 };
        let is_fraction = before[0].len() >= DIGITS_OF_TIME && before[1] == b".";
        let padding = &[b'0'; DIGITS][..zeros];
        key.extend(if is_fraction { [run, padding] } else { [padding, run] }.concat());
        before = [before[1], run];
    }
    key
}

impl Parts {
    fn open_next(&mut self, part: Part, notes: &mut Notes) -> Result<()> {
        let is_sibling = Path::new(&self.name).parent() == Path::new(&part.name).parent();
        self.name.clone_from(&part.name);
        let mut remarks = Notes::new();
        let Source { description: found, reader } = part.open(&self.request, &mut remarks)?;
        let Description { shape, units, .. } = self.first;
        ensure!(
            (found.shape, found.units, found.kind) == (shape, units, self.first.kind),
            "its frames are {} in {}, but the first recording's are {shape} in {}; \
             keep only one sensor's recordings, saved alike, in the folder",
            found.shape,
            found.units.name(found.shape.channels),
            units.name(shape.channels),
        );
        if let Some((own, first)) = clip_frames(&found).zip(self.clip_frames) {
            ensure!(
                own == first,
                "its clips have {own} frames, but the first array's have {first}; cut them to one length"
            );
        }
        if (found.columns, &found.axes) != (self.first.columns, &self.first.axes) {
            notes.extend(remarks.iter().map(|remark| format!("{}: {remark}", self.name)));
        }
        // Arrays of one frame each continue a recording, as images do.
        let is_one_frame = found.extent == Some((1, 1)) && found.kind == Kind::Continuous;
        (self.reader, self.started) = (reader, is_one_frame && is_sibling);
        Ok(())
    }
}

impl Reader for Parts {
    fn next(&mut self, frame: &mut [f32], notes: &mut Notes) -> Result<Step> {
        loop {
            let mut remarks = Notes::new();
            let step = self.reader.next(frame, &mut remarks).with_context(|| self.name.clone())?;
            notes.extend(remarks.iter().map(|remark| format!("{}: {remark}", self.name)));
            let started = std::mem::replace(&mut self.started, true);
            match step {
                Step::Frame if started => return Ok(Step::Frame),
                Step::Frame => return Ok(Step::Start(self.name.clone())),
                Step::Start(clip) => return Ok(Step::Start(format!("{}/{clip}", self.name))),
                Step::End => {
                    let Some(part) = self.rest.next() else { return Ok(Step::End) };
                    self.open_next(part, notes).with_context(|| self.name.clone())?;
                }
            }
        }
    }
}
