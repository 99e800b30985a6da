//! Products of Fourier spectra, bin by bin, between a line of wide channels and a few thin ones.
//!
//! Wide spectra are `[SPECTRUM][LINE]`, with vectors along the channels. Thin ones are
//! `[channels][SPECTRUM]`, and are broadcast. Filters are `[thin channels][SPECTRUM][LINE]`.

use core::ops::Range;

use super::fourier::{COLUMNS, Column, Complex, Halfway, SIDE, SPECTRUM, Tile};
use super::lanes::{Cursor, Lanes, cover, unrolled};
use super::{Cpu, LINE, vectorised};

/// Floats in a wide spectrum.
pub(crate) const WIDE: usize = SPECTRUM * LINE;

type ThinColumn = [[f32; 2]; SIDE];
type WideColumn = [[[f32; LINE]; 2]; SIDE];

/// What becomes of a tile's spectrum.
#[derive(Default)]
pub(crate) struct Uses<'a> {
    /// It is written here.
    pub spectrum: Option<&'a mut [f32]>,
    /// Given filters and thin spectra: the tile, convolved and summed over its lanes, adds to those.
    pub scatter: Option<(&'a [f32], &'a mut [f32])>,
    /// Given thin spectra and filters: the correlation of each with the tile adds to those.
    pub outer: Option<(&'a [f32], &'a mut [f32])>,
}

/// Where a tile's spectrum comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Spectrum(&'a [f32]),
    /// The sum of the correlations of thin spectra with their filters.
    Correlation {
        thin: &'a [f32],
        filters: &'a [f32],
    },
}

/// Transforms `tile`, and uses it. Vectors that hold none of `lanes` are left out.
pub(crate) fn analyse(
    cpu: Cpu,
    (grid, tile, lanes): (&[f32], Tile, Range<usize>),
    Uses { mut spectrum, mut scatter, mut outer }: Uses,
    work: &mut [f32],
) {
    vectorised!(cpu, |simd| cover!(simd, LINE, |span| for at in span.cursors() {
        if !at.meets(&lanes) {
            continue;
        }
        let (mut halfway, mut bins) = Halfway::new(at, tile, work);
        halfway.read(grid, &mut bins);
        for column in 0..COLUMNS {
            halfway.analyse(column, &mut bins);
            for to in wide_mut(spectrum.as_deref_mut().unwrap_or_default(), column) {
                for (bin, to) in to.iter_mut().enumerate() {
                    put(at, to, bins.get(bin));
                }
            }
            if let Some((filters, thin)) = &mut scatter {
                let thin = thin.as_chunks_mut::<{ 2 * SIDE }>().0[column..].iter_mut();
                for (filter, to) in wide(filters, column).zip(thin.step_by(COLUMNS)) {
                    add_totals(at, &bins, filter, to);
                }
            }
            if let Some((patches, filters)) = &mut outer {
                for (patch, filter) in thin(patches, column).zip(wide_mut(filters, column)) {
                    for (bin, (patch, to)) in patch.iter().zip(filter).enumerate() {
                        let sum = add_correlation(get(at, to), all(at, patch), bins.get(bin));
                        put(at, to, sum);
                    }
                }
            }
        }
    }));
}

/// Writes `tile` from its spectrum: added to a line of `base`, or else to the grid. Vectors that
/// hold none of `lanes` are left out.
pub(crate) fn synthesise(
    cpu: Cpu,
    (source, base): (Source, Option<&[f32]>),
    (grid, tile, lanes): (&mut [f32], Tile, Range<usize>),
    work: &mut [f32],
) {
    vectorised!(cpu, |simd| cover!(simd, LINE, |span| for at in span.cursors() {
        if !at.meets(&lanes) {
            continue;
        }
        let (mut halfway, mut bins) = Halfway::new(at, tile, work);
        for column in 0..COLUMNS {
            match source {
                Source::Spectrum(spectrum) => {
                    for from in wide(spectrum, column) {
                        for (bin, from) in from.iter().enumerate() {
                            bins.set(bin, get(at, from));
                        }
                    }
                }
                Source::Correlation { thin: patches, filters } => {
                    let mut pairs = thin(patches, column).zip(wide(filters, column));
                    if patches.len() == SPECTRUM
                        && let Some((patch, filter)) = pairs.next()
                    {
                        halfway.synthesise(
                            column,
                            #[inline(always)]
                            |bin| correlation(all(at, &patch[bin]), get(at, &filter[bin])),
                        );
                        continue;
                    }
                    for (nth, (patch, filter)) in pairs.enumerate() {
                        for (bin, (patch, filter)) in patch.iter().zip(filter).enumerate() {
                            let sum = if nth == 0 { [span.zero(); 2] } else { bins.get(bin) };
                            bins.set(bin, add_correlation(sum, all(at, patch), get(at, filter)));
                        }
                    }
                }
            }
            halfway.synthesise(
                column,
                #[inline(always)]
                |bin| bins.get(bin),
            );
        }
        halfway.write(if let Some(base) = base { Some(at.get(base)) } else { None }, grid);
    }));
}

/// That column of each spectrum.
#[inline(always)]
fn thin(spectra: &[f32], column: usize) -> impl Iterator<Item = &ThinColumn> {
    spectra.as_chunks().0.as_chunks().0.as_chunks::<COLUMNS>().0.iter().map(move |all| &all[column])
}

#[inline(always)]
fn wide(spectra: &[f32], column: usize) -> impl Iterator<Item = &WideColumn> {
    let columns = spectra.as_chunks().0.as_chunks().0.as_chunks().0;
    columns.as_chunks::<COLUMNS>().0.iter().map(move |all| &all[column])
}

#[inline(always)]
fn wide_mut(spectra: &mut [f32], column: usize) -> impl Iterator<Item = &mut WideColumn> {
    let columns = spectra.as_chunks_mut().0.as_chunks_mut().0.as_chunks_mut().0;
    columns.as_chunks_mut::<COLUMNS>().0.iter_mut().map(move |all| &mut all[column])
}

#[inline(always)]
fn get<V: Lanes>(at: Cursor<V>, [real, imaginary]: &[[f32; LINE]; 2]) -> Complex<V> {
    [at.get(real), at.get(imaginary)]
}

#[inline(always)]
fn put<V: Lanes>(at: Cursor<V>, to: &mut [[f32; LINE]; 2], value: Complex<V>) {
    unrolled!(part < 2, at.put(&mut to[part], value[part]));
}

#[inline(always)]
fn all<V: Lanes>(at: Cursor<V>, &[real, imaginary]: &[f32; 2]) -> Complex<V> {
    [at.all(real), at.all(imaginary)]
}

/// `x · conj(y)`.
#[inline(always)]
fn correlation<V: Lanes>(x: Complex<V>, y: Complex<V>) -> Complex<V> {
    [x[0].fma(y[0], x[1] * y[1]), x[0].less_product(y[1], x[1] * y[0])]
}

/// `sum + x · conj(y)`.
#[inline(always)]
fn add_correlation<V: Lanes>(sum: Complex<V>, x: Complex<V>, y: Complex<V>) -> Complex<V> {
    [x[0].fma(y[0], x[1].fma(y[1], sum[0])), x[1].fma(y[0], x[0].less_product(y[1], sum[1]))]
}

/// Adds the products of `bins` and `filter`, each summed over its lanes, to `to`.
#[inline(always)]
fn add_totals<V: Lanes>(
    at: Cursor<V>,
    bins: &Column<V>,
    filter: &WideColumn,
    to: &mut [f32; 2 * SIDE],
) {
    let count = (V::WIDTH / 2).max(1);
    for first in (0..SIDE).step_by(count) {
        // Each round halves the vectors, until every bin's parts are down to one lane each.
        let mut sums = [at.all(0.0); LINE / 2];
        unrolled!(bin < (V::WIDTH / 2), {
            let (x, y) = (bins.get(first + bin), get(at, &filter[first + bin]));
            let real = x[1].less_product(y[1], x[0] * y[0]);
            sums[bin] = real.add_neighbours(x[0].fma(y[1], x[1] * y[0]));
        });
        unrolled!(
            _round < (V::WIDTH.ilog2().saturating_sub(1)),
            unrolled!(pair < 4, sums[pair] = sums[2 * pair].add_neighbours(sums[2 * pair + 1]))
        );
        Cursor { index: 2 * first, ..at }.add(to, sums[0]);
    }
}
