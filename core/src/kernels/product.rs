//! The matrix product behind every direction of every convolution.
//!
//! The left matrix is never copied out: its element `(i, k)` lies at `rows[i] + depth[k]`. With
//! pixels as rows and a patch as depth that is a convolution; with the two swapped, its weights'
//! gradient.

use fearless_simd::{Simd, f32x4, f32x8, f32x16};

use super::lanes::{Lanes, One, register_width, unrolled};
use super::walk::Walk;
use super::{Cpu, SCALAR, vectorised};

/// Offsets listed at a time, on the stack. `ROWS` is a multiple of every tile's height.
const ROWS: usize = if SCALAR { 32 } else { 240 };
const DEPTH: usize = if SCALAR { 96 } else { 288 };

/// The height of the tile that takes a few last rows.
const SHORT: usize = 4;

/// What a product is added to.
#[derive(Clone, Copy)]
pub(crate) enum Onto<'a> {
    Zero,
    /// This row, for every row.
    Row(&'a [f32]),
    /// What the output holds. Its rows may overlap.
    Output,
}

/// `output[targets[i] + j] = onto + Σₖ left[rows[i] + depth[k]] · right[k · right_step + j]`.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub left: &'a [f32],
    pub rows: Walk,
    /// Its offsets must ascend.
    pub depth: Walk,
    /// Whole rows of `right_step` floats.
    pub right: &'a [f32],
    pub right_step: usize,
    pub columns: usize,
    pub targets: Walk,
    pub onto: Onto<'a>,
}

/// Several products of one shape, and the floats between their operands.
#[derive(Clone, Copy)]
pub(crate) struct Batch {
    pub count: usize,
    pub left: usize,
    pub right: usize,
    pub output: usize,
}

impl Product<'_> {
    pub fn write(&self, cpu: Cpu, output: &mut [f32]) {
        self.write_batch(cpu, Batch { count: 1, left: 0, right: 0, output: 0 }, output);
    }

    pub fn write_batch(&self, cpu: Cpu, batch: Batch, output: &mut [f32]) {
        let (mut rows, mut targets, mut depth) = ([0; ROWS], [0; ROWS], [0; DEPTH]);
        // Equal parts, so that the last is not a short one.
        let part = self.depth.len().div_ceil(self.depth.len().div_ceil(DEPTH));
        for done in (0..self.depth.len()).step_by(part) {
            let depth = &mut depth[..part.min(self.depth.len() - done)];
            self.depth.list(done, depth);
            for top in (0..self.rows.len()).step_by(ROWS) {
                let count = ROWS.min(self.rows.len() - top);
                if done == 0 || self.rows.len() > ROWS {
                    self.rows.list(top, &mut rows[..count]);
                    self.targets.list(top, &mut targets[..count]);
                    // A tile that overhangs the rows repeats the last, and does not store it.
                    let last = rows[count - 1];
                    rows[count..ROWS.min(count + 8)].fill(last);
                }
                for index in 0..batch.count {
                    let mut block = Block {
                        left: &self.left[index * batch.left..],
                        rows: &rows,
                        depth,
                        right: &self.right[index * batch.right + done * self.right_step..]
                            [..depth.len() * self.right_step],
                        right_step: self.right_step,
                        columns: self.columns,
                        targets: &targets[..count],
                        onto: if done == 0 { self.onto } else { Onto::Output },
                        output: &mut output[index * batch.output..],
                    };
                    vectorised!(cpu, |simd| block.cover(simd));
                }
            }
        }
    }
}

/// The part of a product whose offsets are listed.
struct Block<'a> {
    left: &'a [f32],
    rows: &'a [u32],
    depth: &'a [u32],
    right: &'a [f32],
    right_step: usize,
    columns: usize,
    targets: &'a [u32],
    onto: Onto<'a>,
    output: &'a mut [f32],
}

impl Block<'_> {
    /// Covers the columns with the widest vectors that they fill.
    #[inline(always)]
    fn cover<S: Simd>(&mut self, simd: S) {
        if const { SCALAR } || self.columns < 4 {
            let mut first = 0;
            while const { SCALAR } && first + 4 <= self.columns {
                self.tiles::<One<S>, 4, 4>(simd, first, 0..self.targets.len());
                first += 4;
            }
            for first in first..self.columns {
                self.tiles::<One<S>, { if SCALAR { 4 } else { 8 } }, 1>(
                    simd,
                    first,
                    0..self.targets.len(),
                );
            }
        } else if const { register_width::<S>() >= 16 } && self.columns >= 16 {
            self.cover_with::<f32x16<S>>(simd);
        } else if const { register_width::<S>() >= 8 } && self.columns >= 8 {
            self.cover_with::<f32x8<S>>(simd);
        } else {
            self.cover_with::<f32x4<S>>(simd);
        }
    }

    /// Cuts the columns into the largest tiles that the registers hold.
    #[inline(always)]
    fn cover_with<V: Lanes>(&mut self, simd: V::Simd) {
        // AVX-512 has 32 registers; the others are tiled for 16.
        let most = if V::WIDTH == 16 { 4 } else { 3 };
        let (mut first, vectors) = (0, self.columns.div_ceil(V::WIDTH));
        while first < vectors {
            // Equal shares, so that a last vector that overlaps another is in the same tile.
            let count = (vectors - first) / (vectors - first).div_ceil(most);
            match count {
                1 => self.tiles::<V, 8, 1>(simd, first, 0..self.targets.len()),
                2 if const { V::WIDTH == 16 } => self.strip::<V, 8, 2>(simd, first),
                3 if const { V::WIDTH == 16 } => self.strip::<V, 8, 3>(simd, first),
                _ if const { V::WIDTH == 16 } => self.strip::<V, 6, 4>(simd, first),
                _ if const { V::WIDTH == register_width::<V::Simd>() } && count == 3 => {
                    self.strip::<V, 4, 3>(simd, first);
                }
                _ => self.strip::<V, 6, 2>(simd, first),
            }
            first += count;
        }
    }

    /// All rows of `N` vectors of columns.
    #[inline(always)]
    fn strip<V: Lanes, const M: usize, const N: usize>(&mut self, simd: V::Simd, first: usize) {
        let count = self.targets.len();
        let tall = if count % M > SHORT { count } else { count - count % M };
        if tall > 0 {
            self.tiles::<V, M, N>(simd, first, 0..tall);
        }
        if tall < count {
            self.tiles::<V, SHORT, N>(simd, first, tall..count);
        }
    }

    /// A function of its own for each shape of tile, so that it has every register.
    #[inline(never)]
    fn tiles<V: Lanes, const M: usize, const N: usize>(
        &mut self,
        simd: V::Simd,
        first: usize,
        rows: core::ops::Range<usize>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                let Self { left, depth, right, right_step, columns, onto, .. } = *self;
                let output = &mut *self.output;
                let place = Columns::<N>::new::<V>(first, columns, right_step);
                let span = depth[depth.len() - 1] as usize + 1;
                let starts = self.rows[rows.start..].as_chunks::<M>().0;
                for (starts, targets) in starts.iter().zip(self.targets[rows].chunks(M)) {
                    let mut windows = [&left[..span]; M];
                    unrolled!(
                        m < M,
                        windows[m] = &left[starts[m] as usize..starts[m] as usize + span]
                    );
                    let mut sums = [[V::all(simd, 0.0); N]; M];
                    for (&at, row) in depth.iter().zip(right.chunks_exact(right_step)) {
                        let vectors = place.read::<V>(simd, row);
                        unrolled!(m < M, {
                            let factor = V::all(simd, windows[m][at as usize]);
                            unrolled!(n < N, sums[m][n] = vectors[n].fma(factor, sums[m][n]));
                        });
                    }
                    unrolled!(
                        m < M,
                        if let Some(&target) = targets.get(m) {
                            let row = &mut output[target as usize..target as usize + columns];
                            let base = match onto {
                                Onto::Zero => [V::all(simd, -0.0); N],
                                Onto::Row(base) => place.read::<V>(simd, &base[..columns]),
                                Onto::Output => place.read::<V>(simd, row),
                            };
                            unrolled!(n < N, (base[n] + sums[m][n]).write(row, place.at::<V>(n)));
                        }
                    );
                }
            },
        );
    }
}

/// Where `N` neighbouring vectors lie in a row. A vector that would overhang the row is moved
/// back; it recomputes a few columns, which spares padded copies and masked stores.
#[derive(Clone, Copy)]
struct Columns<const N: usize> {
    start: usize,
    last: usize,
}

impl<const N: usize> Columns<N> {
    #[inline(always)]
    fn new<V: Lanes>(first: usize, columns: usize, step: usize) -> Self {
        // Asserted here, outside the loops, these bounds remove the checks within them.
        assert!(step < 1 << 30 && first < 1 << 24 && V::WIDTH <= columns && columns <= step);
        let start = first * V::WIDTH;
        let last = start + (N - 1) * V::WIDTH;
        let last = if V::WIDTH == 1 { last } else { last.min(columns - V::WIDTH) };
        let this = Self { start, last };
        unrolled!(
            n < N,
            assert!(this.at::<V>(n) + V::WIDTH <= columns && this.at::<V>(n) + V::WIDTH <= step)
        );
        this
    }

    #[inline(always)]
    fn at<V: Lanes>(self, vector: usize) -> usize {
        if vector == N - 1 { self.last } else { self.start + vector * V::WIDTH }
    }

    #[inline(always)]
    fn read<V: Lanes>(self, simd: V::Simd, row: &[f32]) -> [V; N] {
        let mut vectors = [V::all(simd, 0.0); N];
        unrolled!(n < N, vectors[n] = V::read(simd, row, self.at::<V>(n)));
        vectors
    }
}
