//! One-dimensional filters in which every column has taps of its own.

use super::lanes::{Cursor, Lanes, cover, unrolled};
use super::{Cpu, SCALAR, vectorised};

/// `output[i·output_step + x] = Σⱼ taps[first_tap + j·tap_step + x] · source[i·row_step + j·step + x]`
/// for `rows` values of `i`, `len` of `j` and `columns` of `x`.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub rows: usize,
    pub len: usize,
    pub columns: usize,
    pub first_tap: usize,
    pub tap_step: isize,
    pub row_step: usize,
    pub step: usize,
    pub output_step: usize,
}

impl Filter {
    #[inline(never)]
    pub fn apply(&self, cpu: Cpu, [taps, source]: [&[f32]; 2], output: &mut [f32]) {
        let (this, mut top) = (*self, 0);
        // Several rows at once hide the latency of the sums.
        vectorised!(cpu, |simd| cover!(simd, this.columns, |span| while top < this.rows {
            if SCALAR || matches!(this.rows - top, 0..=4 | 7 | 8) {
                for at in span.cursors() {
                    this.abreast::<_, 4>(at, top, [taps, source], output);
                }
                top += 4;
            } else {
                for at in span.cursors() {
                    this.abreast::<_, 6>(at, top, [taps, source], output);
                }
                top += 6;
            }
        }));
    }

    /// The adjoint of [`Filter::apply`] in its source, to which it adds.
    pub fn spread(self, cpu: Cpu, [taps, output]: [&[f32]; 2], source: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, self.columns, |span| for at in span.cursors() {
            for i in 0..self.rows {
                let value = at.plus(i * self.output_step).get(output) * span.fresh(at);
                let (mut tap, mut to) = (at.plus(self.first_tap), at.plus(i * self.row_step));
                for _ in 0..self.len {
                    to.put(source, tap.get(taps).fma(value, to.get(source)));
                    tap.index = tap.index.wrapping_add_signed(self.tap_step);
                    to = to.plus(self.step);
                }
            }
        }));
    }

    /// The filter that turns the gradient of the output, as its taps, into that of the taps, in
    /// rows `output_step` apart.
    pub fn of_taps(self, output_step: usize) -> Self {
        Self {
            rows: self.len,
            len: self.rows,
            first_tap: 0,
            tap_step: self.output_step as isize,
            row_step: self.step,
            step: self.row_step,
            output_step,
            ..self
        }
    }

    /// `N` rows from `top` on; where they run out, the last repeats.
    #[inline(always)]
    fn abreast<V: Lanes, const N: usize>(
        self,
        at: Cursor<V>,
        top: usize,
        [taps, source]: [&[f32]; 2],
        output: &mut [f32],
    ) {
        let (span, last) = ((self.len - 1) * self.step + V::WIDTH, self.rows - 1);
        let mut windows = [&source[..span]; N];
        unrolled!(
            n < N,
            windows[n] = &source[(top + n).min(last) * self.row_step + at.index..][..span]
        );
        let mut sums = [at.all(0.0); N];
        // Offsets of 32 bits cannot overflow, which leaves one comparison for each bounds check.
        let (mut tap, mut offset) = ((self.first_tap + at.index) as u32, 0_u32);
        for _ in 0..self.len {
            let factor = V::read(at.simd, taps, tap as usize);
            unrolled!(
                n < N,
                sums[n] = V::read(at.simd, windows[n], offset as usize).fma(factor, sums[n])
            );
            tap = tap.wrapping_add(self.tap_step as u32);
            offset = offset.wrapping_add(self.step as u32);
        }
        unrolled!(n < N, at.plus((top + n).min(last) * self.output_step).put(output, sums[n]));
    }
}
