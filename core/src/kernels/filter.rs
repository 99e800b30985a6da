//! A one-dimensional filter over a small block, in its three directions.

use fearless_simd::Simd;

use super::lanes::{Lanes, sweep};

/// Relates `narrow[y][x]` to `wide[y][x + t·tap_step]` for `rows`×`len` places and each tap `t`.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub rows: usize,
    pub len: usize,
    /// Floats between rows of each block.
    pub narrow_step: usize,
    pub wide_step: usize,
    pub tap_step: usize,
}

impl Filter {
    /// `narrow = Σ taps[t] · wide[t]`.
    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, taps: &[f32], wide: &[f32], narrow: &mut [f32]) {
        sweep!(simd, self.len, |at| for top in (0..self.rows).step_by(4) {
            // Four rows at once hide the latency of the sums; a short block repeats its last row.
            let rows = [0, 1, 2, 3].map(|row| (top + row).min(self.rows - 1));
            let mut sums = [at.all(0.0); 4];
            for (t, &tap) in taps.iter().enumerate() {
                for (sum, y) in sums.iter_mut().zip(rows) {
                    let value = at.plus(y * self.wide_step + t * self.tap_step).get(wide);
                    *sum = value.fma(at.all(tap), *sum);
                }
            }
            for (sum, y) in sums.into_iter().zip(rows) {
                at.plus(y * self.narrow_step).put(narrow, sum);
            }
        });
    }

    /// `wide[t] += taps[t] · narrow`.
    #[inline(always)]
    pub fn spread<S: Simd>(self, simd: S, taps: &[f32], narrow: &[f32], wide: &mut [f32]) {
        sweep!(simd, self.len, |at| for (t, &tap) in taps.iter().enumerate() {
            for y in 0..self.rows {
                let to = at.plus(y * self.wide_step + t * self.tap_step);
                let value = at.plus(y * self.narrow_step).get(narrow);
                to.put(wide, value.fma(at.all(tap), to.get(wide)));
            }
        });
    }

    /// `d_taps[t] += narrow · wide[t]`.
    #[inline(always)]
    pub fn correlate<S: Simd>(self, simd: S, narrow: &[f32], wide: &[f32], d_taps: &mut [f32]) {
        sweep!(simd, self.len, |at| for (t, d_tap) in d_taps.iter_mut().enumerate() {
            let mut sum = at.all(0.0);
            for y in 0..self.rows {
                let value = at.plus(y * self.wide_step + t * self.tap_step).get(wide);
                sum = value.fma(at.plus(y * self.narrow_step).get(narrow), sum);
            }
            *d_tap += sum.total();
        });
    }
}
