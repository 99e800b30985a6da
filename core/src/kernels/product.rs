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

/// Floats of depth at a time where they are contiguous and the loop's own work would show.
const RUN: usize = 4;

/// Rows in a tile of one vector, where they are neighbours and so need only one pointer.
const ADJACENT: usize = 16;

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
        let parts = self.depth.len().div_ceil(DEPTH);
        let part = self.depth.len().div_ceil(parts).next_multiple_of(RUN);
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
                        rows_are_adjacent: self.rows.has_runs_of(ADJACENT),
                        depth,
                        depth_has_runs: self.depth.has_runs_of(RUN),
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
    rows_are_adjacent: bool,
    depth: &'a [u32],
    depth_has_runs: bool,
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
        let rows = 0..self.targets.len();
        if const { SCALAR } {
            for first in 0..self.columns / 4 {
                self.tiles::<One<S>, 4, 4, 1>(simd, 4 * first, rows.clone());
            }
        }
        if const { SCALAR } || self.columns < 4 {
            for first in self.columns / 4 * 4..self.columns {
                self.tiles::<One<S>, { if SCALAR { 4 } else { 8 } }, 1, 1>(
                    simd,
                    first,
                    rows.clone(),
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
        let most = if const { has_32_registers::<V>() } { 4 } else { 3 };
        let (mut first, vectors) = (0, self.columns.div_ceil(V::WIDTH));
        while first < vectors {
            // Equal shares, so that a last vector that overlaps another is in the same tile.
            let count = (vectors - first) / (vectors - first).div_ceil(most);
            match count {
                1 if const { has_32_registers::<V>() } && self.rows_are_adjacent => {
                    self.adjacent_tiles::<V>(simd)
                }
                1 if self.depth_has_runs => {
                    self.tiles::<V, 8, 1, RUN>(simd, first, 0..self.targets.len())
                }
                1 => self.tiles::<V, 8, 1, 1>(simd, first, 0..self.targets.len()),
                2 if const { has_32_registers::<V>() } => self.strip::<V, 8, 2>(simd, first),
                3 if const { has_32_registers::<V>() } => self.strip::<V, 8, 3>(simd, first),
                _ if const { has_32_registers::<V>() } => self.strip::<V, 6, 4>(simd, first),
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
            self.tiles::<V, M, N, 1>(simd, first, 0..tall);
        }
        if tall < count {
            self.tiles::<V, SHORT, N, 1>(simd, first, tall..count);
        }
    }

    /// Tiles of `M` rows and `N` vectors, which take `K` contiguous floats of depth at a time.
    /// Each shape is a function of its own, so that it has every register.
    #[inline(never)]
    fn tiles<V: Lanes, const M: usize, const N: usize, const K: usize>(
        &mut self,
        simd: V::Simd,
        first: usize,
        rows: core::ops::Range<usize>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                let Self { left, depth, right, right_step, columns, .. } = *self;
                let place = Columns::<N>::new::<V>(first, columns, right_step);
                let (base, adds) = self.base::<V, N>(simd, place);
                let output = &mut *self.output;
                let runs = depth.as_chunks::<K>().0;
                // The last offset at which a run starts.
                let last = runs[runs.len() - 1][0] as usize;
                assert!(last < 1 << 30);
                let steps = runs.iter().zip(right.chunks_exact(K * right_step));
                let starts = self.rows[rows.start..].as_chunks::<M>().0;
                for (starts, targets) in starts.iter().zip(self.targets[rows].chunks(M)) {
                    let mut windows = [&left[..last + K]; M];
                    unrolled!(
                        m < M,
                        windows[m] = &left[starts[m] as usize..starts[m] as usize + last + K]
                    );
                    let mut sums = [base; M];
                    for (run, lines) in steps.clone() {
                        let at = run[0] as usize;
                        assert!(at <= last);
                        unrolled!(k < K, {
                            let vectors =
                                place.read::<V>(simd, &lines[k * right_step..][..right_step]);
                            unrolled!(m < M, {
                                let factor = V::all(simd, windows[m][at + k]);
                                unrolled!(n < N, sums[m][n] = vectors[n].fma(factor, sums[m][n]));
                            });
                        });
                    }
                    unrolled!(
                        m < M,
                        if let Some(&target) = targets.get(m) {
                            place.store(
                                simd,
                                sums[m],
                                adds,
                                &mut output[target as usize..target as usize + columns],
                            );
                        }
                    );
                }
            },
        );
    }

    /// Tiles of [`ADJACENT`] rows, where one vector holds all the columns.
    #[inline(never)]
    fn adjacent_tiles<V: Lanes>(&mut self, simd: V::Simd) {
        simd.vectorize(
            #[inline(always)]
            || {
                let Self { left, depth, right, right_step, columns, .. } = *self;
                let place = Columns::<1>::new::<V>(0, columns, right_step);
                let (base, adds) = self.base::<V, 1>(simd, place);
                let output = &mut *self.output;
                let steps = depth.iter().zip(right.chunks_exact(right_step));
                let starts = self.rows.as_chunks::<ADJACENT>().0;
                for (starts, targets) in starts.iter().zip(self.targets.as_chunks::<ADJACENT>().0) {
                    let window = &left[starts[0] as usize..];
                    let mut sums = [[base; ADJACENT / 2]; 2];
                    for (&at, line) in steps.clone() {
                        let factors = window[at as usize..at as usize + ADJACENT]
                            .as_chunks::<{ ADJACENT / 2 }>()
                            .0;
                        let [vector] = place.read::<V>(simd, line);
                        unrolled!(
                            half < 2,
                            unrolled!(m < ADJACENT / 2, {
                                sums[half][m][0] =
                                    vector.fma(V::all(simd, factors[half][m]), sums[half][m][0]);
                            })
                        );
                    }
                    unrolled!(
                        half < 2,
                        unrolled!(m < ADJACENT / 2, {
                            let target = targets[half * ADJACENT / 2 + m] as usize;
                            place.store(
                                simd,
                                sums[half][m],
                                adds,
                                &mut output[target..target + columns],
                            );
                        })
                    );
                }
            },
        );
    }

    /// What the sums start from, and whether they are then added to the output.
    #[inline(always)]
    fn base<V: Lanes, const N: usize>(&self, simd: V::Simd, place: Columns<N>) -> ([V; N], bool) {
        match self.onto {
            Onto::Row(row) => (place.read::<V>(simd, row), false),
            Onto::Zero => ([V::all(simd, 0.0); N], false),
            Onto::Output => ([V::all(simd, 0.0); N], true),
        }
    }
}

/// AVX-512 and NEON have; the others are tiled for 16.
const fn has_32_registers<V: Lanes>() -> bool {
    V::WIDTH == 16 || cfg!(target_arch = "aarch64")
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
        assert!(step < 1 << 24 && first < 1 << 24 && V::WIDTH <= columns && columns <= step);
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

    #[inline(always)]
    fn store<V: Lanes>(self, simd: V::Simd, mut sums: [V; N], adds: bool, row: &mut [f32]) {
        if adds {
            let earlier = self.read::<V>(simd, row);
            unrolled!(n < N, sums[n] = sums[n] + earlier[n]);
        }
        unrolled!(n < N, sums[n].write(row, self.at::<V>(n)));
    }
}
