//! A gated mixture of frames, pixel by pixel.

use super::InputGradients;
use crate::kernels::{Cpu, SCALAR, vectorised};

/// `base·(1 − g₀) + gain·correction + Σ gⱼ·(otherⱼ − base)`. Zero gates pass `base` exactly.
///
/// The inputs are `[gates, base, others...]`. A pixel's gates are a correction for each channel,
/// then `g₀`, then one `gⱼ` for each other frame.
#[derive(Clone, Copy, Debug)]
pub struct Blend {
    /// Channels of the frames.
    pub channels: usize,
    /// The factor of the correction.
    pub gain: f32,
}

/// Runs `$body` with `$channels` and `$frames` as constants in the common cases, where the
/// compiler then vectorises across pixels.
macro_rules! specialised {
    ($cpu:ident, $channels:ident, $frames:ident, $body:expr) => {
        vectorised!($cpu, |_simd| match ($channels, $frames) {
            (1, 1) if !SCALAR => {
                let ($channels, $frames) = (1, 1);
                $body
            }
            (1, 3) => {
                let ($channels, $frames) = (1, 3);
                $body
            }
            (3, 1) if !SCALAR => {
                let ($channels, $frames) = (3, 1);
                $body
            }
            (3, 3) if !SCALAR => {
                let ($channels, $frames) = (3, 3);
                $body
            }
            _ => $body,
        })
    };
}

impl Blend {
    /// The most frames that can be mixed, `base` included.
    pub const MAX_FRAMES: usize = 3;

    /// The frames, cut to one length, with `base` standing in for those that are absent.
    #[inline(always)]
    fn frames<'a>(inputs: &[&'a [f32]], len: usize) -> [&'a [f32]; Self::MAX_FRAMES] {
        let frame = |index: usize| &inputs.get(index).unwrap_or(&inputs[1])[..len];
        [frame(1), frame(2), frame(3)]
    }

    /// Mixes the frames.
    pub fn forward(self, cpu: Cpu, inputs: &[&[f32]], output: &mut [f32]) {
        let (channels, count) = (self.channels, inputs.len() - 1);
        specialised!(cpu, channels, count, {
            let frames = Self::frames(inputs, output.len());
            let gates = inputs[0].chunks_exact(channels + count);
            for (pixel, gates) in (0..output.len() / channels).zip(gates) {
                for channel in 0..channels {
                    let at = pixel * channels + channel;
                    let base = frames[0][at];
                    let mut sum = base - gates[channels] * base + self.gain * gates[channel];
                    for other in 1..count {
                        sum += gates[channels + other] * (frames[other][at] - base);
                    }
                    output[at] = sum;
                }
            }
        });
    }

    /// Adds to the gradients of the gates and frames.
    pub fn backward(
        self,
        cpu: Cpu,
        inputs: &[&[f32]],
        d_output: &[f32],
        d_inputs: &mut dyn InputGradients,
    ) {
        let (channels, count) = (self.channels, inputs.len() - 1);
        if let Some(d_gates) = d_inputs.get(0) {
            specialised!(cpu, channels, count, {
                let frames = Self::frames(inputs, d_output.len());
                let d_gates = d_gates.chunks_exact_mut(channels + count);
                for (pixel, d_gates) in (0..d_output.len() / channels).zip(d_gates) {
                    for channel in 0..channels {
                        let at = pixel * channels + channel;
                        let (base, d) = (frames[0][at], d_output[at]);
                        d_gates[channel] += self.gain * d;
                        d_gates[channels] -= base * d;
                        for other in 1..count {
                            d_gates[channels + other] += (frames[other][at] - base) * d;
                        }
                    }
                }
            });
        }
        for frame in 0..count {
            let Some(d_frame) = d_inputs.get(1 + frame) else { continue };
            specialised!(cpu, channels, count, {
                let pixels =
                    d_frame.chunks_exact_mut(channels).zip(d_output.chunks_exact(channels));
                for ((d_frame, d_output), gates) in
                    pixels.zip(inputs[0].chunks_exact(channels + count))
                {
                    let shares = &gates[channels..];
                    let share =
                        if frame == 0 { 1.0 - shares.iter().sum::<f32>() } else { shares[frame] };
                    for (d_frame, d) in d_frame.iter_mut().zip(d_output) {
                        *d_frame += share * d;
                    }
                }
            });
        }
    }
}
