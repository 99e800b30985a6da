//! Occluded Bouncing Ball: one soft ball in a box of 10×10 units with invisible walls.

use rand::{Rng, RngExt};

use super::{Bars, Protocol, paint_round, random_velocity};

pub(super) const BALLS: Protocol = Protocol {
    name: "balls",
    side: SIDE,
    frames: 10,
    context: 3,
    bars: Some(Bars { first: 9, width: 3, period: 9, count: 8 }),
};

const SIDE: usize = 84;
const MARGIN: usize = 10;
const PIXELS_PER_UNIT: f64 = 6.4;
/// Units a frame.
const SPEED: f64 = 0.7;
/// The squared distance, in units, where the ball has faded to 1e-7. Fainter values are drawn as
/// zero, since their products would be denormal.
const FADED: f64 = 2.0;

/// Draws on a black clip.
pub(super) fn draw(rng: &mut impl Rng, clip: &mut [f32]) {
    let mut centre: [f64; 2] = std::array::from_fn(|_| rng.random_range(2.0..9.0));
    let mut velocity = random_velocity(rng, SPEED);
    for frame in clip.chunks_exact_mut(SIDE * SIDE) {
        let in_pixels = centre.map(|at| MARGIN as f64 + at * PIXELS_PER_UNIT);
        let reach = FADED.sqrt() * PIXELS_PER_UNIT;
        paint_round(frame, SIDE, MARGIN..SIDE - MARGIN, (in_pixels, reach), brightness);
        for (at, speed) in centre.iter_mut().zip(&mut velocity) {
            half_step(at, speed);
            half_step(at, speed);
        }
    }
}

/// `exp(-d^8)` at `d` units from the centre.
fn brightness(squared_pixels: f32) -> f32 {
    let d2 = squared_pixels * (1.0 / (PIXELS_PER_UNIT * PIXELS_PER_UNIT)) as f32;
    if d2 < FADED as f32 { (-(d2 * d2) * (d2 * d2)).exp() } else { 0.0 }
}

fn half_step(at: &mut f64, speed: &mut f64) {
    *at += *speed / 2.0;
    if *at < 1.0 {
        *speed = speed.abs();
    } else if *at > 9.0 {
        *speed = -speed.abs();
    }
}
