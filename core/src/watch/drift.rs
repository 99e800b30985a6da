//! Following a level that the whole frame shares, such as a room's temperature, in one float.

use crate::layers::Sensor;

/// Values that are looked at, about.
const SAMPLES: usize = 100;
/// Gaps are in units of the model's scale. Smaller ones are the scene's own business.
const NEAR: f32 = 0.5;
/// A step so small that the model does not take it for a change in the scene.
const STEP: f32 = 1.0 / 128.0;
/// A gap this wide is closed at once: a sensor that warms up, or another season.
const FAR: f32 = 3.0;

/// How far to move the sensor's offset, which is zero unless three quarters of `frame` lie to one
/// side of the background.
pub(super) fn correction(sensor: &Sensor, frame: &[f32]) -> f32 {
    let (mut seen, mut above, mut below, mut least) = (0, [0; 2], [0; 2], [f32::MAX; 2]);
    // An odd stride does not stay in a few columns of the usual widths.
    for at in (0..frame.len()).step_by((frame.len() / SAMPLES) | 1) {
        let background = sensor.background.get(at).unwrap_or(&0.0);
        let gap = (frame[at] - sensor.offset) / sensor.scale - background;
        if !gap.is_finite() || sensor.hidden[at] >= 0.5 {
            continue;
        }
        let (counts, least) =
            if gap > 0.0 { (&mut above, &mut least[0]) } else { (&mut below, &mut least[1]) };
        seen += 1;
        counts[0] += u32::from(gap.abs() > NEAR);
        if gap.abs() > FAR {
            counts[1] += 1;
            *least = least.min(gap.abs());
        }
    }
    let towards = |[near, far]: [u32; 2], least: f32| match 3 * seen {
        most if 4 * far > most => least.min(sensor.range.1),
        most if 4 * near > most => STEP,
        _ => 0.0,
    };
    sensor.scale * (towards(above, least[0]) - towards(below, least[1]))
}
