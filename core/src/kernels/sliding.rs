//! The convolution kernel for processors with no vector unit.
//!
//! There loads and address arithmetic cost as much as multiplications. Rows are staged as
//! `[channels][columns]`, so that one pointer reaches a tile's inputs and each serves several taps.
//! A tile's 16 sums, 10 inputs and 6 weights are the 32 registers of a Cortex-M4F.

use core::ops::Range;

use super::lanes::unrolled;

/// Neighbouring pixels and output channels in a tile.
pub(crate) const PIXELS: usize = 8;
pub(crate) const CHANNELS: usize = 2;

/// A row of outputs, from staged rows of `[depth][pitch]`.
pub(crate) struct Slide<'a> {
    /// Each staged row with `pitch` floats to spare, and where its weights start.
    pub rows: &'a [(&'a [f32], usize)],
    pub depth: usize,
    pub pitch: usize,
    /// The staged column of the first pixel's first tap.
    pub first: usize,
    /// Each tap is `[depth][channels]`; when transposed, `[channels][depth]`.
    /// There are `channels` floats to spare.
    pub weights: &'a [f32],
    pub transposed: bool,
    /// Up to 3; when transposed, up to 2.
    pub taps: usize,
    /// Floats between taps. Those of a transposed convolution run backwards.
    pub tap_step: usize,
    /// One for each of at least [`CHANNELS`] output channels.
    pub bias: &'a [f32],
    /// At least [`PIXELS`], and the floats between them in the output.
    pub pixels: usize,
    pub output_step: usize,
}

type Sums = [[f32; CHANNELS]; PIXELS];

impl Slide<'_> {
    pub fn write(&self, output: &mut [f32]) {
        match (self.taps, self.transposed) {
            (1, false) => self.tiles::<1, false>(output),
            (2, false) => self.tiles::<2, false>(output),
            (_, false) => self.tiles::<3, false>(output),
            (1, true) => self.tiles::<1, true>(output),
            (_, true) => self.tiles::<2, true>(output),
        }
    }

    /// A tile that would overhang the pixels or the channels is moved back.
    #[inline(never)]
    fn tiles<const TAPS: usize, const TRANSPOSED: bool>(&self, output: &mut [f32]) {
        let (channels, step) = (self.bias.len(), self.output_step);
        let channel_step = if TRANSPOSED { self.depth } else { 1 };
        // Asserted here, these bounds remove the checks from the loops.
        assert!(PIXELS + TAPS - 1 <= self.pitch && CHANNELS <= channels && step < 1 << 16);
        for x in (0..self.pixels).step_by(PIXELS).map(|x| x.min(self.pixels - PIXELS)) {
            for channel in (0..channels).step_by(CHANNELS).map(|c| c.min(channels - CHANNELS)) {
                let mut sums = [[self.bias[channel], self.bias[channel + 1]]; PIXELS];
                for &(row, start) in self.rows {
                    self.add_row::<TAPS, TRANSPOSED>(
                        &mut sums,
                        [&row[self.first + x..], &self.weights[start + channel * channel_step..]],
                    );
                }
                let tile = &mut output[x * step + channel..][..(PIXELS - 1) * step + CHANNELS];
                unrolled!(m < PIXELS, [tile[m * step], tile[m * step + 1]] = sums[m]);
            }
        }
    }

    #[inline(always)]
    fn add_row<const TAPS: usize, const TRANSPOSED: bool>(
        &self,
        sums: &mut Sums,
        [row, weights]: [&[f32]; 2],
    ) {
        let (depth, pitch, channels) = (self.depth, self.pitch, self.bias.len());
        let inputs = row[..depth * pitch].chunks_exact(pitch);
        // With one length for every row, the checks below are made only once.
        let weights = &weights
            [..(TAPS - 1) * self.tap_step + depth * if TRANSPOSED { CHANNELS } else { channels }];
        if TRANSPOSED {
            let mut lines = [[&weights[..depth]; CHANNELS]; TAPS];
            unrolled!(
                tap < TAPS,
                unrolled!(n < CHANNELS, {
                    let start = (TAPS - 1 - tap) * self.tap_step + n * depth;
                    lines[tap][n] = &weights[start..][..depth];
                })
            );
            for (inputs, index) in inputs.zip(0..depth) {
                unrolled!(
                    tap < TAPS,
                    add(sums, &inputs[tap..], [lines[tap][0][index], lines[tap][1][index]])
                );
            }
        } else {
            let tap = |tap: usize| {
                weights[tap.min(TAPS - 1) * self.tap_step..][..depth * channels]
                    .chunks_exact(channels)
            };
            for (((inputs, a), b), c) in inputs.zip(tap(0)).zip(tap(1)).zip(tap(2)) {
                let lines = [a, b, c];
                unrolled!(tap < TAPS, add(sums, &inputs[tap..], [lines[tap][0], lines[tap][1]]));
            }
        }
    }
}

#[inline(always)]
fn add(sums: &mut Sums, inputs: &[f32], weights: [f32; CHANNELS]) {
    unrolled!(n < CHANNELS, unrolled!(m < PIXELS, sums[m][n] += weights[n] * inputs[m]));
}

/// Fills some `columns` of `lines`, `[channels][pitch]`, from pixels that are `step` floats apart.
#[inline(never)]
pub(crate) fn transpose_row(
    pixels: &[f32],
    step: usize,
    lines: &mut [f32],
    pitch: usize,
    columns: Range<usize>,
) {
    assert!(step < 1 << 16);
    for (channel, line) in lines.chunks_exact_mut(pitch).enumerate() {
        // Four at a time share their bounds checks.
        let ((fours, rest), mut at) = (line[columns.clone()].as_chunks_mut(), channel);
        for four in fours {
            let from = &pixels[at..][..=3 * step];
            (*four, at) = ([from[0], from[step], from[2 * step], from[3 * step]], at + 4 * step);
        }
        for value in rest {
            (*value, at) = (pixels[at], at + step);
        }
    }
}
