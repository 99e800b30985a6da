//! Flat loops that several layers share.

use fearless_simd::{f32x4, f32x8};

use super::lanes::{Cursor, Lanes, Span, cover, sweep, unrolled};
use super::{Cpu, SCALAR, vectorised};

/// `to += factor * from`.
#[inline(never)]
pub(crate) fn add_scaled(cpu: Cpu, to: &mut [f32], factor: f32, from: &[f32]) {
    let from = &from[..to.len()];
    vectorised!(cpu, |simd| sweep!(simd, to.len(), |at| {
        at.put(to, at.get(from).fma(at.all(factor), at.get(to)))
    }));
}

/// Fills `to` with copies of `pattern`.
#[inline(never)]
pub(crate) fn repeat(to: &mut [f32], pattern: &[f32]) {
    let mut done = pattern.len().min(to.len());
    to[..done].copy_from_slice(&pattern[..done]);
    while done < to.len() {
        let more = done.min(to.len() - done);
        to.copy_within(..more, done);
        done += more;
    }
}

/// Adds every row of `rows`, `[n][sums.len()]`, to `sums`.
pub(crate) fn add_rows(cpu: Cpu, sums: &mut [f32], rows: &[f32]) {
    // Short rows are summed several abreast, to fill the vectors.
    const ABREAST: usize = if SCALAR { 1 } else { 256 };
    let width = sums.len();
    let mut partial = [0.0; ABREAST];
    let folds = ABREAST / width > 1;
    let target = if folds { &mut partial[..ABREAST / width * width] } else { &mut *sums };
    vectorised!(cpu, |simd| for row in rows.chunks(target.len()) {
        let target = &mut target[..row.len()];
        sweep!(simd, row.len(), |at| at.add(target, at.get(row)));
    });
    if folds {
        for row in partial.chunks_exact(width) {
            sums.iter_mut().zip(row).for_each(|(sum, part)| *sum += part);
        }
    }
}

/// `count` runs of `len` floats, and the floats between runs where they come from and go to.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub count: usize,
    pub len: usize,
    pub from_step: usize,
    pub to_step: usize,
}

impl Runs {
    pub fn reversed(self) -> Self {
        Self { from_step: self.to_step, to_step: self.from_step, ..self }
    }

    #[inline(never)]
    pub fn copy(self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, self.len, |span| for at in span.cursors() {
            for (source, target) in self.starts(at.index) {
                Cursor { index: target, ..at }.put(to, Cursor { index: source, ..at }.get(from));
            }
        }));
    }

    #[inline(never)]
    pub fn add(self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, self.len, |span| for at in span.cursors() {
            let fresh = span.fresh(at);
            for (source, target) in self.starts(at.index) {
                let (source, target) =
                    (Cursor { index: source, ..at }, Cursor { index: target, ..at });
                target.put(to, source.get(from).fma(fresh, target.get(to)));
            }
        }));
    }

    /// Fills each run of `to` with one float of `from`; and so for each of `lines`.
    pub fn spread(self, cpu: Cpu, lines: Self, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| cover!(simd, self.len, least: 4, |span| for at in span.cursors() {
            for (from_line, to_line) in lines.starts(0) {
                for (source, target) in self.starts(0) {
                    at.plus(to_line + target).put(to, at.all(from[from_line + source]));
                }
            }
        }));
    }

    /// Adds each run of `from` to one float of `to`.
    #[inline(never)]
    pub fn total(self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        if !SCALAR && (self.len, self.from_step, self.to_step) == (8, 8, 1) {
            return total_eights(cpu, from, &mut to[..self.count]);
        }
        vectorised!(cpu, |simd| if !SCALAR && self.len.is_multiple_of(8) && self.count >= 8 {
            self.total_abreast::<f32x8<_>, 8>(simd, from, to);
        } else if !SCALAR && self.len.is_multiple_of(4) && self.count >= 4 {
            self.total_abreast::<f32x4<_>, 4>(simd, from, to);
        } else {
            for (source, target) in self.starts(0) {
                to[target] += from[source..][..self.len].iter().sum::<f32>();
            }
        });
    }

    /// Sums a vector's worth of runs at a time, pairwise, which takes far fewer shuffles.
    #[inline(always)]
    fn total_abreast<V: Lanes, const W: usize>(self, simd: V::Simd, from: &[f32], to: &mut [f32]) {
        let span = Span::<V> { simd, len: self.count };
        for at in span.cursors() {
            let mut sums = [at.all(-0.0); W];
            for start in (0..self.len).step_by(W) {
                let first = Cursor { index: at.index * self.from_step + start, ..at };
                unrolled!(
                    run < W,
                    sums[run] = sums[run] + first.plus(run * self.from_step).get(from)
                );
            }
            let total = fold(sums);
            if self.to_step == 1 && at.index.is_multiple_of(W) {
                at.add(to, total);
                continue;
            }
            let mut totals = [0.0; W];
            total.write(&mut totals, 0);
            for run in at.index.next_multiple_of(W)..at.index + W {
                to[run * self.to_step] += totals[run - at.index];
            }
        }
    }

    /// Where float `index` of each run comes from and goes to. Offsets of 32 bits cannot overflow,
    /// which leaves one comparison for each bounds check.
    #[inline(always)]
    fn starts(self, index: usize) -> impl Iterator<Item = (usize, usize)> {
        let start = move |run: usize, step: usize| (index + run * step) as u32 as usize;
        (0..self.count).map(move |run| (start(run, self.from_step), start(run, self.to_step)))
    }
}

/// The sums of each `N` neighbouring lanes of `N` vectors, for `N` of 4 or 8.
#[inline(always)]
fn fold<V: Lanes, const N: usize>(mut vectors: [V; N]) -> V {
    unrolled!(
        round < N.ilog2(),
        unrolled!(
            pair < N / 2,
            if pair < N >> (round + 1) {
                vectors[pair] = vectors[2 * pair].add_neighbours(vectors[2 * pair + 1]);
            }
        )
    );
    vectors[0]
}

/// Adds each eight floats of `from` to one of `to`, in the widest vectors.
fn total_eights(cpu: Cpu, from: &[f32], to: &mut [f32]) {
    vectorised!(cpu, |simd| sweep!(simd, to.len(), |at| {
        let (runs, first) = (&from[8 * at.index..][..8 * at.width()], Cursor { index: 0, ..at });
        let mut vectors = [at.all(0.0); 8];
        unrolled!(n < 8, vectors[n] = first.plus(n * at.width()).get(runs));
        at.add(to, fold(vectors));
    }));
}
