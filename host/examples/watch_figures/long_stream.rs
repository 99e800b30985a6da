//! Two streams forecast the same frames: one has run for long, and the other was just reset.

use anyhow::Result;
use locdep::clips::Split;
use locdep::frames::frame_difference;
use locdep::model::{Forecaster, Site, TrainedModel};
use locdep::scenes::Room;
use locdep_core::Stream;

const LONG: usize = 100_000;
const SHORT: usize = 10;
const COMPARISONS: usize = 1000;

pub fn print_for_room(model: &TrainedModel, split: Split) -> Result<()> {
    let room = Room::new(0);
    print(model, &*model.site(Some(&room.name()))?, room.stream(split, 0))
}

/// Plays `values` forwards and backwards in turn, so that the stream has no jump.
pub fn print_for_recording(model: &TrainedModel, values: &[f32]) -> Result<()> {
    let frames = values.chunks_exact(model.network.frame().len());
    let mut endless = frames.clone().skip(1).chain(frames.rev().skip(1)).cycle();
    print(model, &*model.site(None)?, |frame| {
        frame.copy_from_slice(endless.next().unwrap_or_default());
    })
}

fn print(model: &TrainedModel, site: &Site, mut next: impl FnMut(&mut [f32])) -> Result<()> {
    let (forecaster, len) = (Forecaster::new(model)?, model.network.frame().len());
    let [mut old, mut young] = [forecaster.arena()?, forecaster.arena()?];
    let at_site = forecaster.at(site)?;
    let mut streams = [Stream::new(at_site, &mut young)?, Stream::new(at_site, &mut old)?];
    let horizon = model.data.horizon;
    let mut clip = vec![0.0; (SHORT + horizon) * len];
    for _ in 0..LONG {
        next(&mut clip[..len]);
        streams[1].step(&clip[..len])?;
    }

    let (mut forecasts, mut saved) = (vec![0.0; horizon * len], streams[0].state().to_vec());
    let mut errors = [[0.0; 2]; 2];
    for _ in 0..COMPARISONS {
        clip.chunks_exact_mut(len).for_each(&mut next);
        let (shown, future) = clip.split_at(SHORT * len);
        streams[0].reset();
        for (stream, [first, all]) in streams.iter_mut().zip(&mut errors) {
            shown.chunks_exact(len).try_for_each(|frame| stream.step(frame).map(drop))?;
            stream.look_ahead(&mut forecasts, &mut saved)?;
            anyhow::ensure!(forecasts.iter().all(|value| value.is_finite()), "a forecast is lost");
            *first += frame_difference(&forecasts[..len], future) / COMPARISONS as f32;
            *all += frame_difference(&forecasts, future) / COMPARISONS as f32;
        }
        future.chunks_exact(len).try_for_each(|frame| streams[1].step(frame).map(drop))?;
    }
    for (column, ahead) in [1, horizon].into_iter().enumerate() {
        let [short, long] = errors.map(|errors| errors[column]);
        println!(
            "MSE of the next {ahead}: {short:.3e} after {SHORT} frames, {long:.3e} after {LONG}; \
             ratio {:.3}",
            long / short
        );
    }
    Ok(())
}
