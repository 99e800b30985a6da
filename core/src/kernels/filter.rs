//! A one-dimensional filter down one vector of columns, each lane with taps of its own.

use super::lanes::{Lanes, unrolled};

/// Rows at once, which hide the latency of the sums.
const ABREAST: usize = 4;

/// Relates `narrow[y·narrow_step]` to `wide[y·wide_step + t·tap_step]` for each of `rows` rows
/// and each tap `t`. Taps are `[taps][lanes]`.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    pub rows: usize,
    pub narrow_step: usize,
    pub wide_step: usize,
    pub tap_step: usize,
}

impl Filter {
    /// What each of `N` rows from `top` reads through `taps` taps; the last row repeats.
    #[inline(always)]
    fn windows<V: Lanes>(self, top: usize, taps: usize, wide: &[f32]) -> [&[f32]; ABREAST] {
        let span = (taps - 1) * self.tap_step + V::WIDTH;
        let mut windows = [&wide[..span]; ABREAST];
        unrolled!(
            row < ABREAST,
            windows[row] = &wide[(top + row).min(self.rows - 1) * self.wide_step..][..span]
        );
        windows
    }

    /// `narrow = Σ taps[t] · wide[t]`.
    #[inline(always)]
    pub fn apply<V: Lanes>(self, simd: V::Simd, taps: &[f32], wide: &[f32], narrow: &mut [f32]) {
        for top in (0..self.rows).step_by(ABREAST) {
            let windows = self.windows::<V>(top, taps.len() / V::WIDTH, wide);
            let mut sums = [V::all(simd, 0.0); ABREAST];
            for (t, tap) in taps.chunks_exact(V::WIDTH).enumerate() {
                let (tap, at) = (V::read(simd, tap, 0), t * self.tap_step);
                unrolled!(
                    row < ABREAST,
                    sums[row] = V::read(simd, windows[row], at).fma(tap, sums[row])
                );
            }
            unrolled!(
                row < ABREAST,
                if top + row < self.rows {
                    sums[row].write(narrow, (top + row) * self.narrow_step);
                }
            );
        }
    }

    /// `wide[t] += taps[t] · narrow`.
    #[inline(always)]
    pub fn spread<V: Lanes>(self, simd: V::Simd, taps: &[f32], narrow: &[f32], wide: &mut [f32]) {
        for (t, tap) in taps.chunks_exact(V::WIDTH).enumerate() {
            let tap = V::read(simd, tap, 0);
            for y in 0..self.rows {
                let to = y * self.wide_step + t * self.tap_step;
                let value = V::read(simd, narrow, y * self.narrow_step);
                value.fma(tap, V::read(simd, wide, to)).write(wide, to);
            }
        }
    }

    /// `d_taps[t] += narrow · wide[t]`, lane by lane.
    #[inline(always)]
    pub fn correlate<V: Lanes>(
        self,
        simd: V::Simd,
        narrow: &[f32],
        wide: &[f32],
        d_taps: &mut [f32],
    ) {
        for top in (0..self.rows).step_by(ABREAST) {
            let windows = self.windows::<V>(top, d_taps.len() / V::WIDTH, wide);
            let mut values = [V::all(simd, 0.0); ABREAST];
            unrolled!(
                row < ABREAST,
                if top + row < self.rows {
                    values[row] = V::read(simd, narrow, (top + row) * self.narrow_step);
                }
            );
            for (t, d_tap) in d_taps.chunks_exact_mut(V::WIDTH).enumerate() {
                let (mut sum, at) = (V::read(simd, d_tap, 0), t * self.tap_step);
                unrolled!(
                    row < ABREAST,
                    sum = V::read(simd, windows[row], at).fma(values[row], sum)
                );
                sum.write(d_tap, 0);
            }
        }
    }
}
