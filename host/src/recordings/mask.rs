//! Fixed occluders, from an image.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::resample::Resampler;
use super::{Ingest, Size, picture};

/// The runs of the model's pixels that the image at `path` hides.
///
/// A scaled pixel is hidden when any source pixel under it is. The others then never depend on
/// the mask, so a device needs it only at the model's size.
pub fn hidden_runs(path: &Path, ingest: &Ingest) -> Result<Vec<[usize; 2]>> {
    let hidden = hidden(path, ingest).with_context(|| format!("--mask {}", path.display()))?;
    let (mut runs, mut first) = (Vec::new(), 0);
    for run in hidden.chunk_by(|a, b| a == b) {
        if run[0] {
            runs.push([first, run.len()]);
        }
        first += run.len();
    }
    Ok(runs)
}

fn hidden(path: &Path, ingest: &Ingest) -> Result<Vec<bool>> {
    let image = picture::first(path)?;
    let (found, size) = (Size::of(image.shape), Size::of(ingest.shape));
    let mut cover = vec![0.0; found.pixels()];
    picture::convert(&image.values, image.shape.channels, &mut cover, 1);
    // Half of the brightest value, so that masks of 0 and 1 work too.
    let threshold = cover.iter().copied().fold(0.0, f32::max) / 2.0;
    cover.iter_mut().for_each(|value| *value = f32::from(*value > threshold));

    if found == ingest.source {
        let mut scaled = vec![0.0; size.pixels()];
        Resampler::new(found.with_channels(1), ingest.window(), size).apply(&cover, &mut scaled);
        cover = scaled;
    } else if found != size {
        bail!("it is {found}, but the frames are {}; draw it at that size", ingest.source);
    }
    let hidden: Vec<bool> = cover.iter().map(|&share| share > 0.0).collect();
    let remedy = "paint occluders white and the rest black";
    ensure!(hidden.contains(&true), "it hides no pixel; {remedy}");
    ensure!(hidden.contains(&false), "it hides every pixel; {remedy}");
    Ok(hidden)
}
