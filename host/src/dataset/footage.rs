//! Recordings cut into clips, split by time.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use locdep_core::{Loss, Shape};
use rand::RngExt;
use sha2::{Digest, Sha256};

use super::held_out::typical_stretch;
use super::levels::Levels;
use super::variant::Variant;
use super::{ClipOptions, Clips, Dataset, check_clip};
use crate::archive::hex_digest;
use crate::clips::{ClipSource, Split};
use crate::frames::Frames;
use crate::model::DataFacts;
use crate::recordings::{Kind, Recording};

/// Frames shown, and frames forecast, in a clip of a long recording.
const DEFAULT_HALF: usize = 5;

/// What a recording is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// By time: the last fifth for the test, a stretch of 12% for validation, the rest for training.
    Split,
    /// 85% for training and the rest for validation, because other recordings are the test.
    Learn,
    /// All of it is for the test.
    Test,
}

impl Part {
    /// Where validation starts at the latest, and where the test starts, in hundredths.
    fn cuts(self) -> [usize; 2] {
        match self {
            Self::Split => [68, 80],
            Self::Learn => [85, 100],
            Self::Test => [0, 0],
        }
    }
}

/// A recording, its site and its use.
pub struct Source {
    pub recording: Recording,
    pub site: String,
    pub part: Part,
}

/// Identifies a recording by its frames as they were read.
pub fn fingerprint(recording: &Recording) -> String {
    let mut hash = Sha256::new();
    recording.sequences.iter().for_each(|frames| hash.update(bytemuck::cast_slice(&frames.values)));
    hex_digest(hash)
}

/// Consecutive frames of one sequence, all in one split.
struct Piece {
    sequence: usize,
    site: usize,
    frames: Range<usize>,
    /// Clips in the split's earlier pieces.
    first_clip: usize,
}

/// Clips that never span a split or two sequences.
pub struct Footage {
    shape: Shape,
    clip_frames: usize,
    sequences: Vec<Frames>,
    /// Of training, validation and the test.
    pieces: [Vec<Piece>; 3],
    /// Whether a sequence gives one clip, its start, rather than one from every frame.
    whole_clips: bool,
    sites: usize,
    /// Mirrored copies of each site in training, the true one included.
    variants: usize,
    backgrounds: Vec<Vec<f32>>,
}

fn index_of(split: Split) -> usize {
    match split {
        Split::Train { .. } => 0,
        Split::Validation => 1,
        Split::Test => 2,
    }
}

impl Footage {
    /// The runs of consecutive frames in `split`: each one's site, the number of its first frame
    /// in its sequence, and its values.
    pub fn stretches(&self, split: Split) -> impl Iterator<Item = (usize, usize, &[f32])> {
        let pieces = self.pieces[index_of(split)].iter();
        pieces.map(|piece| {
            (
                piece.site,
                piece.frames.start,
                self.sequences[piece.sequence].span(piece.frames.clone()),
            )
        })
    }

    fn clips_in(&self, frames: &Range<usize>) -> usize {
        let starts = (frames.len() + 1).saturating_sub(self.clip_frames);
        if self.whole_clips { starts.min(1) } else { starts }
    }

    fn clips(&self, split: usize) -> usize {
        self.pieces[split].last().map_or(0, |last| last.first_clip + self.clips_in(&last.frames))
    }

    /// Adds a recording, and fails if one of its parts holds no clip.
    fn add(
        &mut self,
        recording: Recording,
        site: usize,
        part: Part,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (before, whole_clips) = ([0, 1, 2].map(|split| self.clips(split)), self.whole_clips);
        let first_sequence = self.sequences.len();
        let units = |frames: &Frames| if whole_clips { 1 } else { frames.len() };
        let total: usize = recording.sequences.iter().map(units).sum();
        let [validation, test] = part.cuts().map(|cut| total * cut / 100);
        let held_out = if whole_clips {
            validation..test
        } else {
            typical_stretch(&recording.sequences, validation..test)
        };
        let (bounds, mut start) = ([0, held_out.start, held_out.end, test, total], 0);
        for frames in recording.sequences {
            let (end, sequence) = (start + units(&frames), self.sequences.len());
            for (stretch, split) in [0, 1, 0, 2].into_iter().enumerate() {
                let [from, to] =
                    [stretch, stretch + 1].map(|bound| bounds[bound].clamp(start, end) - start);
                let mut span = if whole_clips { 0..(to - from) * frames.len() } else { from..to };
                if stretch == 0 && !whole_clips && !span.is_empty() {
                    span.start = super::levels::warm_up_frames(&frames, span.end);
                    notes.extend((span.start > 0).then(|| {
                        format!(
                            "{}: not training on {} frames of warm-up",
                            recording.name, span.start
                        )
                    }));
                }
                if self.clips_in(&span) > 0 {
                    let first_clip = self.clips(split);
                    self.pieces[split].push(Piece { sequence, site, frames: span, first_clip });
                }
            }
            self.sequences.push(frames);
            start = end;
        }
        let [validation, test] = part.cuts();
        let shares = [validation, test - validation, 100 - test];
        let smallest = shares.into_iter().filter(|&share| share > 0).min().unwrap_or(100);
        let (unit, each) = if whole_clips { ("clips", 1) } else { ("frames", self.clip_frames) };
        let needed = (each * 100).div_ceil(smallest);
        ensure!(
            (0..3).all(|split| shares[split] == 0 || self.clips(split) > before[split]),
            "{} is too short: it has {total} {unit}, and {needed} are needed{} for clips of {} frames; \
             record more, or lower --context and --horizon",
            recording.name,
            if whole_clips { "" } else { " in a row" },
            self.clip_frames,
        );
        for (pieces, purpose) in self.pieces.iter().zip(["training", "validation", "the test"]) {
            let own = || pieces.iter().filter(|piece| piece.sequence >= first_sequence);
            let mut values =
                own().flat_map(|piece| self.sequences[piece.sequence].span(piece.frames.clone()));
            ensure!(
                own().next().is_none() || values.any(|value| value.is_finite()),
                "{} has no seen pixel in its part for {purpose}; check --mask and --no-data",
                recording.name
            );
        }
        Ok(())
    }

    /// The piece and first frame of a clip, and how it is varied.
    fn locate(&self, split: Split, index: u64) -> (&Piece, usize, Variant) {
        let (pieces, count) = (&self.pieces[index_of(split)], self.clips(index_of(split)));
        let (clip, variant) = match split {
            Split::Train { .. } => {
                let mut rng = split.rng(index);
                (rng.random_range(0..count as u64) as usize, Variant::draw(&mut rng, self.variants))
            }
            _ => (index as usize % count, Variant::TRUE),
        };
        let piece = &pieces[pieces.partition_point(|piece| piece.first_clip <= clip) - 1];
        (piece, piece.frames.start + clip - piece.first_clip, variant)
    }

    /// Writes frames `times` of a piece, which a reversed variant counts from the end.
    fn copy(&self, piece: &Piece, times: Range<usize>, variant: Variant, to: &mut [f32]) {
        for (time, to) in times.zip(to.chunks_exact_mut(self.shape.len())) {
            let time = if variant.is_reversed() {
                piece.frames.end - 1 - (time - piece.frames.start)
            } else {
                time
            };
            variant.apply(
                self.shape,
                self.sequences[piece.sequence].frame(time),
                &self.backgrounds[piece.site],
                to,
            );
        }
    }
}

impl ClipSource for Footage {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn frames(&self) -> usize {
        self.clip_frames
    }

    fn count(&self, split: Split) -> Option<usize> {
        Some(self.clips(index_of(split)))
    }

    fn fill(&self, split: Split, index: u64, clip: &mut [f32]) -> usize {
        self.fill_with_lead_in(split, index, clip).0
    }

    fn fill_with_lead_in(&self, split: Split, index: u64, frames: &mut [f32]) -> (usize, usize) {
        let (piece, start, variant) = self.locate(split, index);
        let wanted = frames.len() / self.shape.len() - self.clip_frames;
        let led = wanted.min(start - piece.frames.start);
        let written = &mut frames[(wanted - led) * self.shape.len()..];
        self.copy(piece, start - led..start + self.clip_frames, variant, written);
        (variant.number * self.sites + piece.site, led)
    }
}

impl Dataset {
    /// Recordings of one frame shape. Sources with the same site name share location parameters.
    pub fn of_recordings(sources: Vec<Source>, options: ClipOptions) -> Result<Self> {
        let first = &sources.first().context("no recording was given")?.recording;
        let (shape, kind, name) = (first.shape, first.kind, first.name.clone());
        let (ingest, units, mask) = (first.ingest.clone(), first.units.clone(), first.mask.clone());
        let [context, horizon] = clip_lengths(&sources, options)?;
        let mut site_names: Vec<String> = Vec::new();
        let (mut notes, mut fingerprints) = (Vec::new(), Vec::new());
        let mut footage = Footage {
            shape,
            clip_frames: context + horizon,
            sequences: Vec::new(),
            pieces: Default::default(),
            whole_clips: kind == Kind::Clips,
            sites: 0,
            variants: 1,
            backgrounds: Vec::new(),
        };
        for Source { recording, site, part } in sources {
            let other = &recording.name;
            ensure!(
                recording.shape == shape,
                "{other} has frames of {}, but {name} of {shape}; give --size",
                recording.shape
            );
            ensure!(
                recording.kind == kind,
                "one of {name} and {other} holds clips, and the other a long recording; use one kind"
            );
            let number =
                site_names.iter().position(|name| *name == site).unwrap_or(site_names.len());
            site_names.extend((number == site_names.len()).then_some(site));
            fingerprints.extend((part != Part::Test).then(|| fingerprint(&recording)));
            footage.add(recording, number, part, &mut notes)?;
        }
        footage.sites = site_names.len();
        let levels = Levels::measure(&footage, &site_names)?;
        let loss = options.loss.unwrap_or(if levels.is_sparse && footage.whole_clips {
            Loss::Bce
        } else {
            Loss::Mse
        });
        // A mirrored copy would have its occluders elsewhere than the model's one mask.
        if options.augment && !footage.whole_clips && mask.is_none() {
            footage.variants = Variant::count(shape);
        }
        let variants = (0..footage.variants).map(Variant::plain);
        let backgrounds = variants.flat_map(|variant| {
            levels.backgrounds.iter().map(move |background| {
                let mut mirrored = vec![0.0; shape.len()];
                variant.apply(shape, background, background, &mut mirrored);
                mirrored
            })
        });
        let backgrounds = backgrounds.collect();
        let (scaling, range) = (levels.scaling(loss), levels.range);
        footage.backgrounds = levels.backgrounds;
        Ok(Self {
            clips: Clips::Footage(footage),
            facts: DataFacts { context, horizon, ingest, units, range, fingerprints },
            loss,
            scaling,
            mask,
            site_names,
            backgrounds,
            notes,
        })
    }
}

/// The context and the horizon. Ready-made clips are halved, unless told otherwise.
fn clip_lengths(
    sources: &[Source],
    ClipOptions { context, horizon, .. }: ClipOptions,
) -> Result<[usize; 2]> {
    let clips = sources
        .iter()
        .map(|source| &source.recording)
        .filter(|recording| recording.kind == Kind::Clips);
    let shortest = clips.map(|recording| (recording.sequences[0].len(), &recording.name)).min();
    let Some((frames, name)) = shortest else {
        let lengths = [context, horizon].map(|given| given.unwrap_or(DEFAULT_HALF));
        return check_clip(lengths[0], lengths[1]).map(|()| lengths);
    };
    let rest = |taken: usize| frames.saturating_sub(taken).max(1);
    let context = context.or(horizon.map(rest)).unwrap_or(frames.div_ceil(2));
    let horizon = horizon.unwrap_or(rest(context));
    check_clip(context, horizon)?;
    ensure!(
        context + horizon <= frames,
        "{name} has clips of {frames} frames, too few for a context of {context} and a horizon of \
         {horizon}; lower --context or --horizon"
    );
    Ok([context, horizon])
}
