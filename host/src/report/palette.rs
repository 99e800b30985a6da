//! How values become colours.

/// Steps of a scale. Few enough that grey, tinted grey and one more scale fit a GIF's 256 colours.
const STEPS: f32 = 80.0;

const GREY: [[u8; 3]; 2] = [[0; 3], [255; 3]];
const DIVERGING: [[u8; 3]; 5] =
    [[24, 72, 150], [104, 164, 212], [246, 246, 244], [236, 138, 98], [164, 24, 40]];

/// A colour scale. A pixel of several channels is shown by their mean, unless noted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Palette {
    /// Black to white. Three channels are red, green and blue.
    Natural { low: f32, high: f32 },
    /// Blue at `-limit`, white at zero, red at `limit`. Shows the channel furthest from zero.
    Diverging { limit: f32 },
}

impl Palette {
    /// The diverging scale that just holds the finite `values`.
    pub fn diverging_over(values: &[f32]) -> Self {
        let sizes = values.iter().filter(|value| value.is_finite()).map(|value| value.abs());
        Self::Diverging { limit: sizes.fold(0.0, f32::max) }
    }

    /// `None` if any channel is NaN.
    pub(super) fn colour(self, pixel: &[f32]) -> Option<[u8; 3]> {
        if pixel.iter().any(|value| value.is_nan()) {
            return None;
        }
        let mean = pixel.iter().sum::<f32>() / pixel.len() as f32;
        Some(match (self, pixel) {
            (Self::Natural { low, high }, &[red, green, blue]) => {
                [red, green, blue].map(|value| (255.0 * fraction(value, low, high)).round() as u8)
            }
            (Self::Natural { low, high }, _) => along(&GREY, fraction(mean, low, high)),
            (Self::Diverging { limit }, _) => {
                let furthest = pixel.iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
                along(&DIVERGING, fraction(*furthest, -limit, limit))
            }
        })
    }
}

/// A scale of no width shows its middle.
fn fraction(value: f32, low: f32, high: f32) -> f32 {
    if high > low { ((value - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 }
}

fn along(stops: &[[u8; 3]], fraction: f32) -> [u8; 3] {
    let at = (fraction * STEPS).round() / STEPS * (stops.len() - 1) as f32;
    let below = (at as usize).min(stops.len() - 2);
    blend(stops[below], stops[below + 1], at - below as f32)
}

pub(super) fn blend(from: [u8; 3], to: [u8; 3], share: f32) -> [u8; 3] {
    [0, 1, 2].map(|c| (f32::from(from[c]) * (1.0 - share) + f32::from(to[c]) * share).round() as u8)
}
