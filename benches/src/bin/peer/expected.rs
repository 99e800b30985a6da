//! What locdep computes with a model, for the peers to agree with.

use std::path::Path;

use anyhow::Result;
use locdep::floats::Floats;
use locdep::model::{Forecaster, TrainedModel};
use locdep_core::{Clip, Gradients, Keep, Role, Room, Scoring, Shape, Tape, TapeSize};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

const FRAMES: usize = 100;
/// Unequal, so that a term in the wrong place shows.
const SCORING: Scoring = Scoring { shown: 0.5, unshown: 1.0, reconstructions: 0.75 };

/// A tensor's name, dimensions and values.
pub type Entry = (String, Vec<usize>, Vec<f32>);

/// Noisy moving waves that overshoot `range` a little, with unseen pixels and one dropped frame.
pub fn frames(model: &TrainedModel, count: usize) -> Vec<f32> {
    let (shape, [least, most]) = (model.network.frame(), model.data.range);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let value = |at: usize| {
        let (time, pixel) = (at / shape.len(), at % shape.len() / shape.channels);
        let [t, y, x, c] = [time, pixel / shape.width, pixel % shape.width, at % shape.channels]
            .map(|index| index as f32);
        let wave = (0.5 * x - 0.7 * t + c).sin() * (0.4 * y + 0.3 * t).cos();
        match rng.random_range(0..200) {
            _ if time == FRAMES / 2 => f32::NAN,
            0..4 => f32::NAN,
            4 => f32::INFINITY,
            _ => least + (most - least) * (0.5 + 0.5 * wave + rng.random_range(-0.05..0.05)),
        }
    };
    (0..count * shape.len()).map(value).collect()
}

/// Writes `frames` and their `streamed` forecasts. For the clip that the frames start with, it
/// adds the `rollout`, the `scoring`, the `loss` and each parameter's `gradient`.
pub fn write(model: &TrainedModel, path: &Path) -> Result<()> {
    let (shape, frames) = (model.network.frame(), frames(model, FRAMES));
    let Shape { height, width, channels } = shape;
    let clip = |name: &str, values: Vec<f32>| {
        (name.to_owned(), vec![values.len() / shape.len(), height, width, channels], values)
    };
    let forecaster = Forecaster::new(model)?;
    let forecast = |shown: usize, steps: usize| {
        let (shown, mut forecasts) =
            (&frames[..shown * shape.len()], vec![0.0; steps * shape.len()]);
        forecaster.forecast(&model.sites[0], &mut forecaster.arena()?, shown, &mut forecasts)?;
        anyhow::Ok(forecasts)
    };
    let steps = model.data.context + model.data.horizon - 1;
    let mut entries = gradients(&forecaster, &frames[..(steps + 1) * shape.len()], steps)?;
    entries.push(clip("streamed", forecast(FRAMES, FRAMES)?));
    entries.push(clip("rollout", forecast(model.data.context, steps)?));
    entries.push(clip("frames", frames));
    save(&entries, path)
}

pub fn save(entries: &[Entry], path: &Path) -> Result<()> {
    let views = entries.iter().map(|(name, dims, values)| {
        Ok((name, TensorView::new(Dtype::F32, dims.clone(), bytemuck::cast_slice(values))?))
    });
    Ok(safetensors::serialize_to_file(views.collect::<Result<Vec<_>>>()?, None, path)?)
}

fn gradients(forecaster: &Forecaster, frames: &[f32], steps: usize) -> Result<Vec<Entry>> {
    let TrainedModel { network, data, sites, .. } = forecaster.trained;
    let size = TapeSize { steps, keep: Keep::Everything, room: Room::Ample };
    let mut weights = vec![0.0; network.weights_len()];
    let mut location = vec![0.0; network.location_len()];
    let loss = Tape::new(size, &mut Floats::zeros(size.len(network))?).backpropagate(
        &forecaster.at(&sites[0])?,
        &Clip { frames, shown: data.context, scoring: SCORING, start: None },
        &mut Gradients { weights: Some(&mut weights), location: Some(&mut location) },
    )?;
    let trained = network.tensors().filter(|tensor| tensor.role != Role::Background);
    let gradients = trained.map(|tensor| {
        let all = if tensor.is_per_site() { &location } else { &weights };
        (format!("gradient.{tensor}"), tensor.dims.to_vec(), all[tensor.range].to_vec())
    });
    Ok(gradients.chain([("loss".into(), vec![], vec![loss]), scoring(SCORING)]).collect())
}

pub fn scoring(Scoring { shown, unshown, reconstructions }: Scoring) -> Entry {
    ("scoring".into(), vec![3], vec![shown, unshown, reconstructions])
}
