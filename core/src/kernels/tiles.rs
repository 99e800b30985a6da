//! Cutting a matrix product into register tiles.

use fearless_simd::{Simd, f32x4, f32x8, f32x16};

use super::SCALAR;
use super::lanes::{Lanes, One, register_width};

/// A product whose columns lie along vectors.
pub(super) trait Tiled {
    /// Computes all rows of column vectors `first..first + N`, `M` rows at a time.
    fn run<V: Lanes, const M: usize, const N: usize>(&mut self, simd: V::Simd, first: usize);
}

/// The widest vector that `columns` floats fill.
#[inline(always)]
pub(super) fn width_within<S: Simd>(simd: S, columns: usize) -> usize {
    if columns < 4 { 1 } else { register_width(simd).min(1 << columns.ilog2()) }
}

/// Covers `vectors` column vectors of `width` floats with the largest tiles that the registers hold.
#[inline(always)]
pub(super) fn cover<S: Simd>(simd: S, work: &mut impl Tiled, width: usize, vectors: usize) {
    if const { SCALAR } || width == 1 {
        let mut first = 0;
        while const { SCALAR } && first + 4 <= vectors {
            outlined::<One<S>, 4, 4>(simd, work, first);
            first += 4;
        }
        for first in first..vectors {
            outlined::<One<S>, { if SCALAR { 4 } else { 8 } }, 1>(simd, work, first);
        }
    } else if const { size_of::<S::f32s>() >= 64 } && width == 16 {
        cover_with::<f32x16<S>>(simd, work, vectors);
    } else if const { size_of::<S::f32s>() >= 32 } && width == 8 {
        cover_with::<f32x8<S>>(simd, work, vectors);
    } else {
        cover_with::<f32x4<S>>(simd, work, vectors);
    }
}

#[inline(always)]
fn cover_with<V: Lanes>(simd: V::Simd, work: &mut impl Tiled, vectors: usize) {
    // AVX-512 has 32 registers; the others are tiled for 16.
    let most = if V::WIDTH == 16 { 4 } else { 3 };
    let mut first = 0;
    while first < vectors {
        let left = vectors - first;
        // The last vector may overlap the one before, so it never gets a tile of its own.
        let count = if left == most + 1 { most - 1 } else { left.min(most) };
        match count {
            1 => outlined::<V, 8, 1>(simd, work, first),
            2 if const { V::WIDTH == 16 } => outlined::<V, 8, 2>(simd, work, first),
            3 if const { V::WIDTH == 16 } => outlined::<V, 8, 3>(simd, work, first),
            _ if const { V::WIDTH == 16 } => outlined::<V, 6, 4>(simd, work, first),
            2 => outlined::<V, 6, 2>(simd, work, first),
            _ => outlined::<V, 4, 3>(simd, work, first),
        }
        first += count;
    }
}

/// Each tile is a function of its own, so that it has every register.
#[inline(never)]
fn outlined<V: Lanes, const M: usize, const N: usize>(
    simd: V::Simd,
    work: &mut impl Tiled,
    first: usize,
) {
    simd.vectorize(
        #[inline(always)]
        || work.run::<V, M, N>(simd, first),
    );
}

/// Where `N` neighbouring vectors lie in a row. A vector that would overhang the row is moved
/// back; it recomputes a few columns, which spares padded copies and masked stores.
#[derive(Clone, Copy)]
pub(super) struct Columns<const N: usize> {
    start: usize,
    last: usize,
}

impl<const N: usize> Columns<N> {
    #[inline(always)]
    pub fn new<V: Lanes>(first: usize, row_len: usize) -> Self {
        let start = first * V::WIDTH;
        let last = start + (N - 1) * V::WIDTH;
        // Asserted here, outside the loops, these bounds remove the checks within them.
        assert!(row_len < 1 << 30 && first < 1 << 24 && V::WIDTH <= row_len);
        assert!(last < row_len);
        Self { start, last: if V::WIDTH == 1 { last } else { last.min(row_len - V::WIDTH) } }
    }

    #[inline(always)]
    fn at<V: Lanes>(self, vector: usize) -> usize {
        if vector == N - 1 { self.last } else { self.start + vector * V::WIDTH }
    }

    #[inline(always)]
    pub fn read<V: Lanes>(self, simd: V::Simd, row: &[f32]) -> [V; N] {
        let mut vectors = [V::all(simd, 0.0); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = V::read(simd, row, self.at::<V>(index));
        }
        vectors
    }

    #[inline(always)]
    pub fn write<V: Lanes>(self, vectors: [V; N], row: &mut [f32]) {
        for (index, vector) in vectors.into_iter().enumerate() {
            vector.write(row, self.at::<V>(index));
        }
    }
}

/// `sums += factor * vectors`: one row of a tile's update.
#[inline(always)]
pub(super) fn accumulate<V: Lanes, const N: usize>(
    sums: &mut [V; N],
    factor: f32,
    vectors: [V; N],
) {
    for index in 0..N {
        sums[index] = vectors[index].fma(vectors[index].constant(factor), sums[index]);
    }
}
