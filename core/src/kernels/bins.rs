//! Products of Fourier spectra, bin by bin.
//!
//! *Wide* spectra are `[count][SPECTRUM][LINE]`, and are read as vectors. *Thin* ones are
//! `[count][SPECTRUM]`, and are the same for every lane.

use super::fourier::{COLUMNS, Column, Complex, Halfway, SIDE, SPECTRUM, Tile};
use super::lanes::{Cursor, Lanes, cover, sweep, unrolled};
use super::{Cpu, LINE, vectorised};

/// Floats in a wide spectrum.
pub(crate) const WIDE: usize = SPECTRUM * LINE;

type ThinColumn = [[f32; 2]; SIDE];
type WideColumn = [[[f32; LINE]; 2]; SIDE];

/// What becomes of a tile's spectrum. Each sum that is given gets one term.
#[derive(Default)]
pub(crate) struct Uses<'a> {
    /// It is written here.
    pub spectrum: Option<&'a mut [f32]>,
    /// Wide factors and thin sums: it times a factor's conjugate, summed over the lanes.
    pub totals: (&'a [f32], &'a mut [f32]),
    /// Thin factors and wide sums: it times a factor's conjugate.
    pub products: (&'a [f32], &'a mut [f32]),
}

/// Where a tile's spectrum comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Spectrum(&'a [f32]),
    /// The sum of the products of thin spectra with as many wide ones.
    Product(&'a [f32], &'a [f32]),
}

/// Transforms `tile`, and uses it. Only the vectors that hold its first `lanes` are computed.
pub(crate) fn analyse(
    cpu: Cpu,
    (grid, tile, lanes): (&[f32], Tile, usize),
    Uses { spectrum, totals, products }: Uses,
    work: &mut [f32],
) {
    let spectrum = spectrum.unwrap_or_default();
    vectorised!(cpu, |simd| cover!(simd, LINE, |span| for at in span.cursors() {
        if at.index >= lanes {
            break;
        }
        let (mut halfway, mut bins) = Halfway::new(at, tile, work);
        halfway.read(grid, &mut bins);
        for column in 0..COLUMNS {
            halfway.analyse(column, &mut bins);
            for to in wide_mut(spectrum, column) {
                for (bin, to) in to.iter_mut().enumerate() {
                    put(at, to, bins.get(bin));
                }
            }
            let sums = totals.1.as_chunks_mut().0.as_chunks_mut::<COLUMNS>().0;
            for (factor, sum) in wide(totals.0, column).zip(sums) {
                add_totals(at, &bins, factor, &mut sum[column]);
            }
            for (factor, sum) in thin(products.0, column).zip(wide_mut(products.1, column)) {
                for (bin, (factor, sum)) in factor.iter().zip(sum).enumerate() {
                    let value = add_correlation(get(at, sum), bins.get(bin), all(at, factor));
                    put(at, sum, value);
                }
            }
        }
    }));
}

/// Writes `tile` from its spectrum: added to a line of `base`, or else to the grid. Only the vectors
/// that hold its first `lanes` are computed.
pub(crate) fn synthesise(
    cpu: Cpu,
    (source, base): (Source, Option<&[f32]>),
    (grid, tile, lanes): (&mut [f32], Tile, usize),
    work: &mut [f32],
) {
    vectorised!(cpu, |simd| cover!(simd, LINE, |span| for at in span.cursors() {
        if at.index >= lanes {
            break;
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
                Source::Product(left, right) => {
                    let mut pairs = thin(left, column).zip(wide(right, column));
                    // A single product goes straight into the transform.
                    if left.len() == SPECTRUM
                        && let Some((x, y)) = pairs.next()
                    {
                        halfway.synthesise(
                            column,
                            #[inline(always)]
                            |bin| add_product(none(at), all(at, &x[bin]), get(at, &y[bin])),
                        );
                        continue;
                    }
                    for (nth, (x, y)) in pairs.enumerate() {
                        for (bin, (x, y)) in x.iter().zip(y).enumerate() {
                            let sum = if nth == 0 { none(at) } else { bins.get(bin) };
                            bins.set(bin, add_product(sum, all(at, x), get(at, y)));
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
        halfway.write(at.get(base.unwrap_or(&[0.0; LINE])), base.is_none(), grid);
    }));
}

/// Makes a wide spectrum `factor` times its conjugate.
pub(crate) fn conjugate(cpu: Cpu, spectrum: &mut [f32], factor: f32) {
    vectorised!(cpu, |simd| for bin in spectrum.chunks_exact_mut(2 * LINE) {
        sweep!(simd, 2 * LINE, |at| {
            at.put(bin, at.get(bin) * if at.index < LINE { factor } else { -factor })
        });
    });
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

/// Adding to −0 changes nothing, so the compiler drops the addition.
#[inline(always)]
fn none<V: Lanes>(at: Cursor<V>) -> Complex<V> {
    [at.all(-0.0); 2]
}

/// `sum + x · y`.
#[inline(always)]
fn add_product<V: Lanes>(sum: Complex<V>, x: Complex<V>, y: Complex<V>) -> Complex<V> {
    [x[1].less_product(y[1], x[0].fma(y[0], sum[0])), x[0].fma(y[1], x[1].fma(y[0], sum[1]))]
}

/// `sum + x · conj(y)`.
#[inline(always)]
fn add_correlation<V: Lanes>(sum: Complex<V>, x: Complex<V>, y: Complex<V>) -> Complex<V> {
    [x[0].fma(y[0], x[1].fma(y[1], sum[0])), x[0].less_product(y[1], x[1].fma(y[0], sum[1]))]
}

/// Adds the products of `bins` and the conjugates of `factor`, each summed over its lanes, to `to`.
#[inline(always)]
fn add_totals<V: Lanes>(
    at: Cursor<V>,
    bins: &Column<V>,
    factor: &WideColumn,
    to: &mut [f32; 2 * SIDE],
) {
    let count = (V::WIDTH / 2).max(1);
    for first in (0..SIDE).step_by(count) {
        // Each round halves the vectors, until every bin's parts are down to one lane each.
        let mut sums = [at.all(0.0); LINE / 2];
        unrolled!(bin < (V::WIDTH / 2), {
            let (x, y) = (bins.get(first + bin), get(at, &factor[first + bin]));
            let [real, imaginary] = add_correlation(none(at), x, y);
            sums[bin] = real.add_neighbours(imaginary);
        });
        unrolled!(
            _round < (V::WIDTH.ilog2().saturating_sub(1)),
            unrolled!(pair < 4, sums[pair] = sums[2 * pair].add_neighbours(sums[2 * pair + 1]))
        );
        Cursor { index: 2 * first, ..at }.add(to, sums[0]);
    }
}
