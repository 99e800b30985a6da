//! Flat loops that several layers share.

use super::lanes::{Lanes, sweep};
use super::{Cpu, SCALAR, vectorised};

/// `to += factor * from`.
pub(crate) fn add_scaled(cpu: Cpu, to: &mut [f32], factor: f32, from: &[f32]) {
    let from = &from[..to.len()];
    vectorised!(cpu, |simd| sweep!(simd, to.len(), |at| {
        at.put(to, at.get(from).fma(at.all(factor), at.get(to)))
    }));
}

/// Fills `to` with copies of `pattern`.
pub(crate) fn repeat(to: &mut [f32], pattern: &[f32]) {
    to[..pattern.len()].copy_from_slice(pattern);
    let mut done = pattern.len();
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

    pub fn copy(self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| sweep!(simd, self.len, |at| for run in 0..self.count {
            at.plus(run * self.to_step).put(to, at.plus(run * self.from_step).get(from));
        }));
    }

    pub fn add(self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| sweep!(simd, self.len, |at| for run in 0..self.count {
            at.plus(run * self.to_step).add(to, at.plus(run * self.from_step).get(from));
        }));
    }
}
