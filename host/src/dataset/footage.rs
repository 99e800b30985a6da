//! Recordings cut into clips, split by time.

use std::ops::Range;

use anyhow::{Result, ensure};
use locdep_core::Shape;
use rand::RngExt;

use super::faults::faulty_pixels;
use super::held_out::typical_stretch;
use super::levels::frames_of;
use super::variant::Variant;
use crate::clips::{ClipSource, Split};
use crate::frames::{Frames, either_mask, hide};
use crate::recordings::{Kind, Recording};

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
    pub(super) fn new(shape: Shape, clip_frames: usize, kind: Kind) -> Self {
        let (sequences, pieces, backgrounds) = Default::default();
        let whole_clips = kind == Kind::Clips;
        Self { shape, clip_frames, sequences, pieces, whole_clips, variants: 1, backgrounds }
    }

    /// Sets how many copies each site has in training, and the background of each site.
    pub(super) fn vary(&mut self, variants: usize, backgrounds: Vec<Vec<f32>>) {
        (self.variants, self.backgrounds) = (variants, backgrounds);
    }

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
    pub(super) fn add(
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
                        format!("{}: leaving out {} frames of warm-up", recording.name, span.start)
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

    /// Makes each site's faulty pixels unseen there, and returns those of all sites as a mask. One
    /// that fails only in the test is left out of the score, but not out of the model.
    pub(super) fn hide_faults(
        &mut self,
        site_names: &[String],
        notes: &mut Vec<String>,
    ) -> Option<Vec<bool>> {
        let mut all = None;
        for (site, name) in site_names.iter().enumerate() {
            let faulty = faulty_pixels(&frames_of(self, site), self.shape);
            all = either_mask(all, self.hide(&faulty, (site, name), 0, notes));
            let faulty = faulty_pixels(&self.frames_in(site, Split::Test), self.shape);
            self.hide(&faulty, (site, name), index_of(Split::Test), notes);
        }
        all
    }

    /// Makes `pixels` unseen in a site's splits from the `first` on. Returns them as a mask.
    fn hide(
        &mut self,
        pixels: &[usize],
        (site, name): (usize, &str),
        first: usize,
        notes: &mut Vec<String>,
    ) -> Option<Vec<bool>> {
        let (shape, one) = (self.shape, pixels.first()?);
        notes.push(format!(
            "{name}: hiding {} faulty pixel(s) that jump far out of range, the first at x {}, y {} of {shape}",
            pixels.len(),
            one % shape.width,
            one / shape.width
        ));
        let mut mask = vec![false; shape.pixels()];
        pixels.iter().for_each(|&pixel| mask[pixel] = true);
        for Piece { sequence, frames, .. } in
            self.pieces[first..].iter().flatten().filter(|piece| piece.site == site)
        {
            let span = frames.start * shape.len()..frames.end * shape.len();
            hide(&mut self.sequences[*sequence].values[span], shape.channels, &mask);
        }
        Some(mask)
    }

    /// A site's frames in `split`.
    pub(super) fn frames_in(&self, site: usize, split: Split) -> Vec<&[f32]> {
        let own = self.stretches(split).filter(|&(owner, ..)| owner == site);
        own.flat_map(|(.., values)| values.chunks_exact(self.shape.len())).collect()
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
        (variant.number * self.backgrounds.len() + piece.site, led)
    }
}
