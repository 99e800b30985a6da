//! Two ways to multiply by the weights' transpose: making it, and doing without.

use super::lanes::{Lanes, cover, unrolled};
use super::walk::Walk;
use super::{Cpu, SCALAR, vectorised};

/// Turns `from`, `[rows][columns]`, into `[columns][step]`. The padding keeps what it held.
#[inline(never)]
pub(crate) fn transpose(from: &[f32], columns: usize, to: &mut [f32], step: usize) {
    // Four rows at a time make whole vectors to store.
    let done = if SCALAR { 0 } else { from.len() / (4 * columns) * 4 };
    let (fours, rest) = from.split_at(done * columns);
    for (index, four) in fours.chunks_exact(4 * columns).enumerate() {
        let rows = [0, 1, 2, 3].map(|row| &four[row * columns..][..columns]);
        for (column, to) in (0..columns).zip(to.chunks_exact_mut(step)) {
            to[4 * index..][..4].copy_from_slice(&rows.map(|row| row[column]));
        }
    }
    for (index, row) in rest.chunks_exact(columns).enumerate() {
        for (&value, to) in row.iter().zip(to.chunks_exact_mut(step)) {
            to[done + index] = value;
        }
    }
}

/// `band[pixels[i] + patch[j]] += dense[i] · weights[j]`, for rows of `channels` floats.
#[inline(never)]
pub(crate) fn scatter_dots(
    [dense, weights]: [&[f32]; 2],
    channels: usize,
    [pixels, patch]: [Walk; 2],
    band: &mut [f32],
) {
    let (mut starts, mut offsets) = ([0; 32], [0; 32]);
    for (block, dense) in dense.chunks(32 * channels).enumerate() {
        let starts = &mut starts[..dense.len() / channels];
        pixels.list(32 * block, starts);
        for (block, weights) in weights.chunks(32 * channels).enumerate() {
            let offsets = &mut offsets[..weights.len() / channels];
            patch.list(32 * block, offsets);
            for (offsets, weights) in offsets.chunks(4).zip(weights.chunks(4 * channels)) {
                let rows = four_rows(weights, offsets.len(), channels);
                for (starts, dense) in starts.chunks(4).zip(dense.chunks(4 * channels)) {
                    let pixels = four_rows(dense, starts.len(), channels);
                    let mut sums = [[0.0; 4]; 4];
                    for channel in 0..channels {
                        unrolled!(
                            m < 4,
                            unrolled!(n < 4, sums[m][n] += pixels[m][channel] * rows[n][channel])
                        );
                    }
                    unrolled!(
                        m < 4,
                        if let Some(&start) = starts.get(m) {
                            unrolled!(
                                n < 4,
                                if let Some(&offset) = offsets.get(n) {
                                    band[(start + offset) as usize] += sums[m][n];
                                }
                            );
                        }
                    );
                }
            }
        }
    }
}

/// The first four rows of `[count][len]`, the last repeated where they run out.
#[inline(always)]
fn four_rows(matrix: &[f32], count: usize, len: usize) -> [&[f32]; 4] {
    let row = |index: usize| &matrix[index.min(count - 1) * len..][..len];
    [row(0), row(1), row(2), row(3)]
}

/// `output[i] = base + rows[i] · weights`.
pub(crate) fn dots(cpu: Cpu, [rows, weights]: [&[f32]; 2], base: f32, output: &mut [f32]) {
    vectorised!(cpu, |simd| cover!(simd, weights.len(), |span| {
        for (row, output) in rows.chunks_exact(weights.len()).zip(output) {
            let mut sum = span.zero();
            for at in span.cursors() {
                sum = at.get(row).fma(at.get(weights) * span.fresh(at), sum);
            }
            *output = base + sum.total();
        }
    }));
}
