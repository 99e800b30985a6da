//! Following the empty scene: a running median of each value, with no history.
//!
//! Each frame moves the background towards itself by at most a step, so a wild value counts no
//! more than any other. Steps are in units of the model's scale.

use crate::layers::Sensor;

/// Frames after which the background is good enough to learn location on.
pub(super) const SETTLING: u32 = 64;

/// The first step. Steps shrink by a factor `SHRINK`, so each can be undone by the next two.
const FIRST_STEP: f32 = 1024.0;
const SHRINK: f32 = 0.8;
/// The step of a settled value: a thing that stays put takes a thousand frames to fade.
const LAST_STEP: f32 = 1.0 / 1024.0;
/// The step of all values together, when they all lie to one side: a room that warms.
const COMMON_STEP: f32 = 1.0 / 128.0;

/// Moves `background` towards `frame`, which is the `count`-th that it follows.
pub(super) fn follow(sensor: &Sensor, frame: &[f32], count: u32, background: &mut [f32]) {
    let early = (1..count.min(SETTLING)).fold(FIRST_STEP, |step, _| step * SHRINK);
    let step = early.max(2.0 / count as f32).max(LAST_STEP);
    let (mut common, mut seen) = (0.0, 0u32);
    for ((level, value), hidden) in background.iter_mut().zip(frame).zip(sensor.hidden) {
        if value.is_finite() && *hidden < 0.5 {
            let gap = (value - sensor.offset) / sensor.scale - *level;
            let own = gap.max(-step).min(step);
            *level += own;
            common += (gap - own).clamp(-COMMON_STEP, COMMON_STEP);
            seen += 1;
        }
    }
    let common = common / seen.max(1) as f32;
    background.iter_mut().for_each(|level| *level += common);
}
