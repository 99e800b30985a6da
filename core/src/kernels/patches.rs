//! The three directions of a convolution, as matrix products between a band's patches and a
//! dense `[pixels][channels]` matrix. Patches are never copied out: each is a start in the band
//! and a few contiguous runs from there.
#![expect(
    clippy::needless_range_loop,
    reason = "constant ranges unroll and keep tiles in registers"
)]

use super::lanes::{Lanes, register_width};
use super::tiles::{Columns, Tiled, accumulate, cover, width_within};
use super::{Cpu, LINE, SCALAR, vectorised};

/// Patches in one call: a multiple of every tile's height, and a small table on the stack.
pub(crate) const BLOCK: usize = if SCALAR { 32 } else { 240 };

/// A block of patches. The weights are `[runs][run_len][channels]`.
#[derive(Clone, Copy)]
pub(crate) struct Patches<'a> {
    /// Where each patch starts in the band.
    pub starts: &'a [u32],
    /// Runs down and across a patch, and the floats between neighbours.
    pub down: (usize, usize),
    pub across: (usize, usize),
    pub run_len: usize,
    /// Channels of the dense side.
    pub channels: usize,
}

impl Patches<'_> {
    #[inline(always)]
    fn runs(&self) -> usize {
        self.down.0 * self.across.0
    }

    #[inline(always)]
    fn run_offset(&self, run: usize) -> usize {
        run / self.across.0 * self.down.1 + run % self.across.0 * self.across.1
    }

    /// `dense = bias + patches · weights`; with no bias, `dense += patches · weights`.
    pub fn gather(
        self,
        cpu: Cpu,
        band: &[f32],
        weights: &[f32],
        bias: Option<&[f32]>,
        dense: &mut [f32],
    ) {
        self.cover_channels(cpu, &mut Gather { patches: self, band, weights, bias, dense });
    }

    /// `d_weights += patchesᵀ · dense`.
    pub fn outer(self, cpu: Cpu, band: &[f32], dense: &[f32], d_weights: &mut [f32]) {
        self.cover_channels(cpu, &mut Outer { patches: self, band, dense, d_weights });
    }

    fn cover_channels(self, cpu: Cpu, work: &mut impl Tiled) {
        vectorised!(cpu, |simd| {
            let width = width_within(simd, self.channels);
            cover(simd, work, width, self.channels.div_ceil(width));
        });
    }

    /// `patches += dense · weightsᵀ`. Vectors need the weights [`transpose`]d, and add zeros to
    /// the floats by which [`padded_run`] exceeds a run, so `band` must have room for those.
    pub fn scatter(
        self,
        cpu: Cpu,
        dense: &[f32],
        weights: &[f32],
        transposed: &[f32],
        band: &mut [f32],
    ) {
        if SCALAR || transposed.is_empty() {
            return self.scatter_scalar(dense, weights, band);
        }
        vectorised!(cpu, |simd| {
            let width = register_width(simd).min(padded_run(self.run_len));
            let vectors = self.runs() * padded_run(self.run_len) / width;
            cover(simd, &mut Scatter { patches: self, dense, transposed, band }, width, vectors);
        });
    }

    /// Dot products of four pixels with four rows of the weights as they are stored.
    #[inline(never)]
    fn scatter_scalar(self, dense: &[f32], weights: &[f32], band: &mut [f32]) {
        let Self { starts, run_len, channels, .. } = self;
        let depth = self.runs() * run_len;
        for first_row in (0..depth).step_by(4) {
            let rows = four_rows(weights, first_row, depth, channels);
            let offsets: [usize; 4] = core::array::from_fn(|n| {
                self.run_offset((first_row + n) / run_len) + (first_row + n) % run_len
            });
            for (tile, tile_starts) in starts.chunks(4).enumerate() {
                let pixels = four_rows(dense, tile * 4, starts.len(), channels);
                let mut sums = [[0.0; 4]; 4];
                for channel in 0..channels {
                    for m in 0..4 {
                        for n in 0..4 {
                            sums[m][n] += pixels[m][channel] * rows[n][channel];
                        }
                    }
                }
                for (&start, sums) in tile_starts.iter().zip(sums) {
                    for (offset, sum) in offsets.iter().zip(sums).take(depth - first_row) {
                        band[start as usize + offset] += sum;
                    }
                }
            }
        }
    }
}

/// A run's length in whole vectors of 4, 8 or 16 floats.
pub(crate) const fn padded_run(run_len: usize) -> usize {
    run_len.next_multiple_of(if run_len <= 8 { 4 } else { LINE })
}

/// Turns `weights`, `[runs][run_len][channels]`, into `[channels][runs][padded run]`.
pub(crate) fn transpose(weights: &[f32], run_len: usize, channels: usize, to: &mut [f32]) {
    let (padded, runs) = (padded_run(run_len), weights.len() / (run_len * channels));
    for (run, weights) in weights.chunks_exact(run_len * channels).enumerate() {
        for channel in 0..channels {
            let (to, padding) =
                to[(channel * runs + run) * padded..][..padded].split_at_mut(run_len);
            for (to, row) in to.iter_mut().zip(weights.chunks_exact(channels)) {
                *to = row[channel];
            }
            padding.fill(0.0);
        }
    }
}

/// Rows `first..first + 4` of `[count][len]`, the last repeated where they run out.
#[inline(always)]
fn four_rows(matrix: &[f32], first: usize, count: usize, len: usize) -> [&[f32]; 4] {
    let row = |index: usize| &matrix[(first + index).min(count - 1) * len..][..len];
    [row(0), row(1), row(2), row(3)]
}

struct Gather<'a> {
    patches: Patches<'a>,
    band: &'a [f32],
    weights: &'a [f32],
    bias: Option<&'a [f32]>,
    dense: &'a mut [f32],
}

impl Tiled for Gather<'_> {
    #[inline(always)]
    fn run<V: Lanes, const M: usize, const N: usize>(&mut self, simd: V::Simd, first: usize) {
        let Self { patches, band, weights, bias, ref mut dense } = *self;
        let Patches { starts, down, across, run_len, channels } = patches;
        let columns = Columns::<N>::new::<V>(first, channels);
        let span = patches.run_offset(patches.runs() - 1) + run_len;
        let last = starts.len() - 1;
        for top in (0..starts.len()).step_by(M) {
            // A short last tile repeats its last pixel.
            let mut windows = [&band[..span]; M];
            let mut sums = [[V::all(simd, 0.0); N]; M];
            for m in 0..M {
                let pixel = (top + m).min(last);
                windows[m] = &band[starts[pixel] as usize..][..span];
                sums[m] =
                    columns.read(simd, &bias.unwrap_or(&dense[pixel * channels..])[..channels]);
            }
            let mut rows = weights;
            for y in 0..down.0 {
                for x in 0..across.0 {
                    let offset = y * down.1 + x * across.1;
                    for index in offset..span.min(offset + run_len) {
                        let row;
                        (row, rows) = rows.split_at(channels);
                        let vectors = columns.read::<V>(simd, row);
                        for m in 0..M {
                            accumulate(&mut sums[m], windows[m][index], vectors);
                        }
                    }
                }
            }
            for m in 0..M {
                columns.write(sums[m], &mut dense[(top + m).min(last) * channels..][..channels]);
            }
        }
    }
}

struct Outer<'a> {
    patches: Patches<'a>,
    band: &'a [f32],
    dense: &'a [f32],
    d_weights: &'a mut [f32],
}

impl Tiled for Outer<'_> {
    #[inline(always)]
    fn run<V: Lanes, const M: usize, const N: usize>(&mut self, simd: V::Simd, first: usize) {
        let Self { patches, band, dense, ref mut d_weights } = *self;
        let Patches { starts, run_len, channels, .. } = patches;
        let columns = Columns::<N>::new::<V>(first, channels);
        let last = patches.runs() * run_len - 1;
        let span = starts[starts.len() - 1] as usize + 1;
        let (mut run, mut run_offset, mut within) = (0, 0, 0);
        for top in (0..=last).step_by(M) {
            // A tile's rows may come from several runs; a short last tile repeats its last row.
            let mut windows = [&band[..span]; M];
            let mut sums = [[V::all(simd, 0.0); N]; M];
            for m in 0..M {
                windows[m] = &band[run_offset + within..][..span];
                sums[m] =
                    columns.read(simd, &d_weights[(top + m).min(last) * channels..][..channels]);
                within += usize::from(top + m < last);
                if within == run_len {
                    (run, run_offset, within) = (run + 1, patches.run_offset(run + 1), 0);
                }
            }
            for (&start, row) in starts.iter().zip(dense.chunks_exact(channels)) {
                let vectors = columns.read::<V>(simd, row);
                for m in 0..M {
                    accumulate(&mut sums[m], windows[m][start as usize], vectors);
                }
            }
            for m in 0..M {
                columns
                    .write(sums[m], &mut d_weights[(top + m).min(last) * channels..][..channels]);
            }
        }
    }
}

struct Scatter<'a> {
    patches: Patches<'a>,
    dense: &'a [f32],
    transposed: &'a [f32],
    band: &'a mut [f32],
}

impl Tiled for Scatter<'_> {
    #[inline(always)]
    fn run<V: Lanes, const M: usize, const N: usize>(&mut self, simd: V::Simd, first: usize) {
        let Self { patches, dense, transposed, ref mut band } = *self;
        let Patches { starts, run_len, channels, .. } = patches;
        // Runs are padded to whole vectors, so a tile's vectors are neighbours even across runs.
        let padded_run = padded_run(run_len);
        let row_len = patches.runs() * padded_run;
        let columns = Columns::<N>::new::<V>(first, row_len);
        let mut offsets = [0; N];
        for n in 0..N {
            let column = (first + n) * V::WIDTH;
            offsets[n] = patches.run_offset(column / padded_run) + column % padded_run;
        }
        // A tile takes pixels that lie far apart. Neighbours' patches overlap, and a load that
        // straddles a recent store stalls.
        let tiles = starts.len().div_ceil(M);
        for tile in 0..tiles {
            let mut pixels = [&dense[..channels]; M];
            for m in 0..M {
                let pixel = (tile + m * tiles).min(starts.len() - 1);
                pixels[m] = &dense[pixel * channels..][..channels];
            }
            let mut sums = [[V::all(simd, 0.0); N]; M];
            let mut rows = transposed;
            for channel in 0..channels {
                let row;
                (row, rows) = rows.split_at(row_len);
                let vectors = columns.read::<V>(simd, row);
                for m in 0..M {
                    accumulate(&mut sums[m], pixels[m][channel], vectors);
                }
            }
            for m in 0..M {
                if let Some(&start) = starts.get(tile + m * tiles) {
                    for n in 0..N {
                        let at = start as usize + offsets[n];
                        (V::read(simd, band, at) + sums[m][n]).write(band, at);
                    }
                }
            }
        }
    }
}
