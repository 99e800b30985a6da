//! The two scenes of moving MNIST digits.

use std::ops::Range;

use rand::{Rng, RngExt};

use super::mnist::{DIGIT_SIDE, Digit};
use super::{Bars, Protocol, random_velocity};

pub(super) const DIGITS: Protocol = Protocol {
    name: "digits",
    side: SIDE,
    frames: 11,
    context: 8,
    bars: Some(Bars { first: 3, width: 4, period: 16, count: 4 }),
};

pub(super) const MOVING_MNIST: Protocol =
    Protocol { name: "moving-mnist", side: SIDE, frames: 20, context: 10, bars: None };

const SIDE: usize = 64;
const MARGIN: usize = 10;

/// Occluded Moving MNIST: one digit, cropped to its ink, inside invisible walls.
pub(super) fn draw_one(digits: &[Digit], rng: &mut impl Rng, clip: &mut [f32]) {
    let digit = &digits[rng.random_range(0..digits.len())];
    let ink = ink_bounds(digit);
    let mut axes = ink.each_ref().map(|span| {
        let room = (SIDE - 2 * MARGIN - span.len()) as i32;
        let at = rng.random_range(0..room);
        let speed = rng.random_range(0..=5) * if rng.random() { 1 } else { -1 };
        (at, speed, room)
    });
    for frame in clip.chunks_exact_mut(SIDE * SIDE) {
        let corner = axes.each_mut().map(|(at, speed, room)| {
            *at += *speed;
            if !(0..*room).contains(at) {
                *speed = -*speed;
                *at = (*at).clamp(0, *room);
            }
            MARGIN + *at as usize
        });
        stamp(digit, &ink, corner, frame);
    }
}

/// Standard Moving MNIST (Srivastava et al., 2015): two whole digits that bounce off the frame's
/// edges and cross a tenth of their free range each frame.
pub(super) fn draw_two(digits: &[Digit], rng: &mut impl Rng, clip: &mut [f32]) {
    for _ in 0..2 {
        let digit = &digits[rng.random_range(0..digits.len())];
        let ink = ink_bounds(digit);
        let mut axes = random_velocity(rng, 0.1).map(|speed| (rng.random::<f64>(), speed));
        for frame in clip.chunks_exact_mut(SIDE * SIDE) {
            let [y, x] = axes.each_mut().map(|(at, speed)| {
                *at += *speed;
                if *at <= 0.0 || *at >= 1.0 {
                    *speed = -*speed;
                    *at = at.clamp(0.0, 1.0);
                }
                (*at * (SIDE - DIGIT_SIDE) as f64) as usize
            });
            stamp(digit, &ink, [y + ink[0].start, x + ink[1].start], frame);
        }
    }
}

/// The rows and the columns that hold ink; empty for a blank image.
fn ink_bounds(digit: &Digit) -> [Range<usize>; 2] {
    let mut inked = [[0; DIGIT_SIDE]; 2];
    for (y, row) in digit.chunks_exact(DIGIT_SIDE).enumerate() {
        for (x, &value) in row.iter().enumerate() {
            inked[0][y] |= value;
            inked[1][x] |= value;
        }
    }
    inked.map(|line| {
        let first = line.iter().position(|&value| value != 0).unwrap_or(0);
        first..line.iter().rposition(|&value| value != 0).map_or(0, |last| last + 1)
    })
}

/// Draws a part of a digit with its top left at `[y, x]`. Where digits overlap the brighter shows.
fn stamp(
    digit: &Digit,
    [rows, columns]: &[Range<usize>; 2],
    [y, x]: [usize; 2],
    frame: &mut [f32],
) {
    for (row, y) in rows.clone().zip(y..) {
        let ink = &digit[row * DIGIT_SIDE..][columns.clone()];
        for (pixel, &value) in frame[y * SIDE + x..][..ink.len()].iter_mut().zip(ink) {
            *pixel = pixel.max(f32::from(value) / 255.0);
        }
    }
}
