//! From recordings to a dataset.

use anyhow::{Context, Result, ensure};
use locdep_core::Loss;
use sha2::{Digest, Sha256};

use super::levels::Levels;
use super::variant::Variant;
use super::{ClipOptions, Clips, Dataset, Footage, Part, check_clip};
use crate::archive::hex_digest;
use crate::frames::either_mask;
use crate::model::DataFacts;
use crate::recordings::{Kind, Recording};

/// Frames shown, and frames forecast, in a clip of a long recording.
const DEFAULT_HALF: usize = 5;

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

impl Dataset {
    /// Recordings of one frame shape. Sources with the same site name share location parameters.
    pub fn of_recordings(sources: Vec<Source>, options: ClipOptions) -> Result<Self> {
        let first = &sources.first().context("no recording was given")?.recording;
        let (shape, kind, name) = (first.shape, first.kind, first.name.clone());
        let (ingest, units, mask) = (first.ingest.clone(), first.units.clone(), first.mask.clone());
        let [context, horizon] = clip_lengths(&sources, options)?;
        let mut site_names: Vec<String> = Vec::new();
        let (mut notes, mut fingerprints, mut learned_whole) = (Vec::new(), Vec::new(), Vec::new());
        let mut footage = Footage::new(shape, context + horizon, kind);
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
            ensure!(
                recording.ingest.bits.zip(ingest.bits).is_none_or(|(own, first)| own == first),
                "one of {name} and {other} has 8-bit pixels, and the other 16-bit ones; convert one"
            );
            let number =
                site_names.iter().position(|name| *name == site).unwrap_or(site_names.len());
            site_names.extend((number == site_names.len()).then_some(site));
            fingerprints.extend((part != Part::Test).then(|| fingerprint(&recording)));
            learned_whole.extend(fingerprints.last().filter(|_| part == Part::Learn).cloned());
            footage.add(recording, number, part, &mut notes)?;
        }
        let mut levels = Levels::measure(&footage, &site_names)?;
        let loss = options.loss.unwrap_or(if levels.is_sparse && kind == Kind::Clips {
            Loss::Bce
        } else {
            Loss::Mse
        });
        // The scaling is robust against faulty pixels, but the range and the backgrounds are not.
        let scaling = levels.scaling(loss);
        let faults = footage.hide_faults(&site_names, &mut notes);
        if faults.is_some() {
            levels = Levels::measure(&footage, &site_names)?;
        }
        // A mirrored copy would have its occluders elsewhere than the model's one mask.
        let augments = options.augment && kind != Kind::Clips && mask.is_none();
        let variants = if augments { Variant::count(shape) } else { 1 };
        let backgrounds = (0..variants).map(Variant::plain).flat_map(|variant| {
            levels.backgrounds.iter().map(move |background| {
                let mut mirrored = vec![0.0; shape.len()];
                variant.apply(shape, background, background, &mut mirrored);
                mirrored
            })
        });
        let backgrounds = backgrounds.collect();
        let range = levels.range;
        footage.vary(variants, levels.backgrounds);
        Ok(Self {
            clips: Clips::Footage(footage),
            facts: DataFacts {
                context,
                horizon,
                ingest,
                units,
                range,
                fingerprints,
                learned_whole,
            },
            loss,
            scaling,
            mask: either_mask(mask, faults),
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
