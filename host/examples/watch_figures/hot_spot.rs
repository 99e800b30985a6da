//! A warm square of 2×2 pixels, switched on at a random place in each frame of a recording in turn.

use anyhow::Result;
use locdep::clips::Split;
use locdep::model::{Forecaster, TrainedModel};
use locdep::watch::{warm_up, watcher};
use locdep_core::Shape;
use rand::RngExt;

/// In the sensor's units.
const RISES: [f32; 4] = [0.25, 0.5, 1.0, 2.0];

pub fn print(model: &TrainedModel, values: &[f32]) -> Result<()> {
    let (forecaster, shape) = (Forecaster::new(model)?, model.network.frame());
    let (site, mut arena) = (model.site(None)?, forecaster.arena()?);
    let mut watcher = watcher(&forecaster, &site, &mut arena)?;
    let frames: Vec<&[f32]> = values.chunks_exact(shape.len()).collect();
    let lead_in = 2 * warm_up(model) as usize;
    for rise in RISES {
        let (mut caught, mut planted) = (0, 0);
        for run in frames.windows(lead_in + 1) {
            let rng = &mut Split::Test.rng(planted);
            let [x, y] = [shape.width, shape.height].map(|side| rng.random_range(0..side - 1));
            watcher.reset();
            run[..lead_in].iter().try_for_each(|frame| watcher.step(frame).map(drop))?;
            let reading = watcher.step(&with_spot(run[lead_in], shape, [x, y], rise))?;
            let is_near = |found: u16, corner: usize| usize::from(found).abs_diff(corner) <= 2;
            let at_spot = reading.surprise.is_some_and(|at| is_near(at.x, x) && is_near(at.y, y));
            caught += u64::from(reading.is_alarm() && at_spot);
            planted += 1;
        }
        println!("+{rise}: caught {caught} of {planted} in their first frame and at their place");
    }
    watcher.reset();
    let (mut alarms, mut scored) = (0, 0);
    for frame in frames {
        let reading = watcher.step(frame)?;
        alarms += usize::from(reading.is_alarm());
        scored += usize::from(reading.surprise.is_some());
    }
    println!("Without a spot: alarm on in {alarms} of {scored} frames");
    Ok(())
}

fn with_spot(frame: &[f32], shape: Shape, [x, y]: [usize; 2], rise: f32) -> Vec<f32> {
    let mut frame = frame.to_vec();
    for row in frame.chunks_exact_mut(shape.row_len()).skip(y).take(2) {
        row[x * shape.channels..][..2 * shape.channels].iter_mut().for_each(|value| *value += rise);
    }
    frame
}
