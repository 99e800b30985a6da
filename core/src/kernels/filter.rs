//! One-dimensional filters in which every column has taps of its own.

use super::lanes::{Lanes, Span, cover, unrolled};
use super::{Cpu, SCALAR, vectorised};

/// Taps between which loaded vectors stay in registers.
const GROUP: usize = 4;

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
        let mut top = 0;
        // Several rows at once hide the latency of the sums.
        vectorised!(
            cpu,
            |simd| cover!(simd, self.columns, least: 4, |span| while top < self.rows {
                top += if SCALAR || matches!(self.rows - top, 0..=4 | 7 | 8) {
                    self.abreast::<_, 4>(span, top, [taps, source], output)
                } else {
                    self.abreast::<_, 6>(span, top, [taps, source], output)
                };
            })
        );
    }

    /// The adjoint of [`Filter::apply`] in its source, to which it adds.
    pub fn spread(self, cpu: Cpu, [taps, output]: [&[f32]; 2], source: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, self.columns, |span| for at in span.cursors() {
            for i in 0..self.rows {
                let value = at.plus(i * self.output_step).get(output) * span.fresh(at);
                let (mut tap, mut to) = (at.plus(self.first_tap), at.plus(i * self.row_step));
                for _ in 0..self.len {
                    to.put(source, tap.get(taps).fma(value, to.get(source)));
                    (tap, to) = (tap.plus(self.tap_step as usize), to.plus(self.step));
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

    /// Writes `N` rows from `top` on, and returns `N`. Where there are fewer, the last repeats.
    #[inline(always)]
    fn abreast<V: Lanes, const N: usize>(
        self,
        span: Span<V>,
        top: usize,
        [taps, source]: [&[f32]; 2],
        output: &mut [f32],
    ) -> usize {
        // A block that would overhang the rows is moved back.
        let top = top.min(self.rows.saturating_sub(N));
        let reach = (self.len - 1) * self.step + self.columns;
        let (mut windows, mut targets) = ([&source[..reach]; N], [0; N]);
        unrolled!(n < N, {
            let row = (top + n).min(self.rows - 1);
            (windows[n], targets[n]) =
                (&source[row * self.row_step..][..reach], row * self.output_step);
        });
        // Where rows are as far apart as taps, neighbouring sums read the same vectors.
        let slides = !SCALAR && self.row_step == self.step && N <= self.rows;
        let groups = if slides { self.len / GROUP } else { 0 };
        for at in span.cursors() {
            let (mut tap, mut from) = (at.plus(self.first_tap), at.plus(0));
            let mut sums = [at.all(0.0); N];
            for _ in 0..groups {
                let mut values = [at.all(0.0); N];
                unrolled!(n < N - 1, values[n + 1] = from.get(windows[n]));
                unrolled!(_j < GROUP, {
                    unrolled!(n < N - 1, values[n] = values[n + 1]);
                    values[N - 1] = from.get(windows[N - 1]);
                    let factor = tap.get(taps);
                    unrolled!(n < N, sums[n] = values[n].fma(factor, sums[n]));
                    (tap, from) = (tap.plus(self.tap_step as usize), from.plus(self.step));
                });
            }
            for _ in groups * GROUP..self.len {
                let factor = tap.get(taps);
                unrolled!(n < N, sums[n] = from.get(windows[n]).fma(factor, sums[n]));
                (tap, from) = (tap.plus(self.tap_step as usize), from.plus(self.step));
            }
            unrolled!(n < N, at.plus(targets[n]).put(output, sums[n]));
        }
        N
    }
}
