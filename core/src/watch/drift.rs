//! Following a level that the whole frame shares, such as a room's temperature, in one float.

use crate::layers::Sensor;

/// Values that are looked at, about.
const SAMPLES: usize = 100;
/// Gaps below this share of the noise do not count.
const NEAR: f32 = 0.25;
/// A share of the noise: too small a step for the model to take it for a change in the scene.
const STEP: f32 = 1.0 / 8.0;
/// A gap of this many of the model's scales is closed at once: a sensor that warms up, or another
/// season.
const FAR: f32 = 3.0;
/// Small steps taken right after such a jump, which falls short by the spread of the gaps.
const SETTLING_STEPS: usize = 64;

/// The gaps to one side of the background that exceed some bound.
#[derive(Clone, Copy)]
struct Votes {
    count: u32,
    /// The shortest move that any of them asks for.
    step: f32,
}

impl Votes {
    fn add(&mut self, step: f32) {
        *self = Self { count: self.count + 1, step: self.step.min(step) };
    }
}

/// How far to move the sensor's offset, which is zero unless three quarters of `frame` lie to one
/// side of the background, by some of their `noise`.
pub(super) fn correction(sensor: &Sensor, frame: &[f32], noise: &[f32]) -> f32 {
    let mut moved = step(sensor, frame, noise);
    if moved.abs() > FAR * sensor.scale {
        for _ in 0..SETTLING_STEPS {
            moved += step(&Sensor { offset: sensor.offset + moved, ..*sensor }, frame, noise);
        }
    }
    moved
}

fn step(sensor: &Sensor, frame: &[f32], noise: &[f32]) -> f32 {
    let (mut seen, mut sides) = (0, [[Votes { count: 0, step: f32::MAX }; 2]; 2]);
    // An odd stride does not stay in a few columns of the usual widths.
    for at in (0..frame.len()).step_by((frame.len() / SAMPLES) | 1) {
        let background = sensor.background.get(at).unwrap_or(&0.0);
        let gap = frame[at] - sensor.offset - sensor.scale * background;
        if !gap.is_finite() || sensor.hidden[at] >= 0.5 {
            continue;
        }
        let [far, near] = &mut sides[usize::from(gap < 0.0)];
        seen += 1;
        if gap.abs() > NEAR * noise[at] {
            near.add(STEP * noise[at]);
        }
        if gap.abs() > FAR * sensor.scale {
            far.add(gap.abs().min(sensor.scale * sensor.range.1));
        }
    }
    let [up, down] = sides.map(|side| {
        side.into_iter().find(|votes| 4 * votes.count > 3 * seen).map_or(0.0, |votes| votes.step)
    });
    up - down
}
