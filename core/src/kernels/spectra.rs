//! Moving tiles and filters into Winograd's basis and out of it.
//!
//! A spectrum is `[N·N planes][items][padded channels]`, so that each plane is a matrix.

use fearless_simd::{Simd, f32x8, f32x16};

use super::lanes::{Lanes, Span, width_of};
use super::transforms::{Basis, transform};
use super::{Cpu, LINE, vectorised};
use crate::Shape;

/// The layout of a spectrum.
#[derive(Clone, Copy)]
pub(crate) struct Spectrum {
    /// Floats between items, and between planes: whole lines.
    pub step: usize,
    pub plane: usize,
}

impl Spectrum {
    pub const fn new(items: usize, channels: usize) -> Self {
        let step = channels.next_multiple_of(LINE);
        // An odd number of lines, or the planes would compete for a few sets of the cache.
        Self { step, plane: (items * step) | LINE }
    }
}

/// Some tiles of a grid. Their pixels are `dilation` apart.
#[derive(Clone, Copy)]
pub(crate) struct Tiles<'a> {
    /// The row and the column of each one's first pixel.
    pub corners: &'a [[u32; 2]],
    pub dilation: usize,
    /// Each pixel faces this many a side in a band, which count as channels of one.
    pub stride: usize,
}

/// Where tap `(y, x)` of a filter's `item` starts.
#[derive(Clone, Copy)]
pub(crate) struct Taps {
    pub items: usize,
    pub channels: usize,
    /// Floats between rows of taps, between taps in a row, and between items.
    pub steps: [usize; 3],
}

/// `cover!` for at least half a line, which spares compiling the narrower vectors.
macro_rules! wide_cover {
    ($simd:ident, $len:expr, |$span:ident| $body:expr) => {
        if width_of($simd) >= LINE && $len >= LINE {
            let $span = Span::<f32x16<_>> { simd: $simd, len: $len };
            $body
        } else {
            let $span = Span::<f32x8<_>> { simd: $simd, len: $len };
            $body
        }
    };
}

impl<const T: usize, const R: usize, const N: usize> Basis<T, R, N> {
    /// For each vector of each tile, where it starts in a band of `shape` and in a plane; and the
    /// vectors between a patch's rows and between its columns. All are counted in vectors of `W`.
    #[inline(always)]
    fn vectors<const W: usize>(
        tiles: Tiles,
        shape: Shape,
    ) -> (impl Iterator<Item = (usize, usize)>, [usize; 2]) {
        let Tiles { corners, dilation, stride } = tiles;
        let (count, row) = (stride * shape.channels / W, shape.row_len() / W);
        let starts = corners.iter().enumerate().flat_map(move |(tile, &[y, x])| {
            (0..stride).flat_map(move |below| {
                let corner = (y as usize * stride + below) * row + x as usize * count;
                (0..count)
                    .map(move |index| (corner + index, (tile * stride + below) * count + index))
            })
        });
        (starts, [dilation * stride * row, dilation * count])
    }

    /// The spectrum of the patches of a band, whose pixels are whole lines or half lines.
    pub fn of_patches(
        cpu: Cpu,
        tiles: Tiles,
        band: (&[f32], Shape),
        layout: Spectrum,
        to: &mut [f32],
    ) {
        vectorised!(cpu, |simd| if Self::has_lines(simd, tiles, band.1) {
            Self::gather::<f32x16<_>, 16>(simd, tiles, band, layout, to);
        } else {
            Self::gather::<f32x8<_>, 8>(simd, tiles, band, layout, to);
        });
    }

    /// The adjoint of [`Basis::of_patches`]; it adds.
    pub fn onto_patches(
        cpu: Cpu,
        tiles: Tiles,
        from: &[f32],
        layout: Spectrum,
        band: (&mut [f32], Shape),
    ) {
        vectorised!(cpu, |simd| if Self::has_lines(simd, tiles, band.1) {
            Self::scatter::<f32x16<_>, 16>(simd, tiles, from, layout, band);
        } else {
            Self::scatter::<f32x8<_>, 8>(simd, tiles, from, layout, band);
        });
    }

    /// Whether the registers and the pixels are whole lines. Those of 3×3 filters always are.
    #[inline(always)]
    fn has_lines<S: Simd>(simd: S, tiles: Tiles, shape: Shape) -> bool {
        width_of(simd) >= LINE && (R == 3 || (tiles.stride * shape.channels).is_multiple_of(LINE))
    }

    #[inline(always)]
    fn gather<V: Lanes, const W: usize>(
        simd: V::Simd,
        tiles: Tiles,
        (band, shape): (&[f32], Shape),
        layout: Spectrum,
        to: &mut [f32],
    ) {
        let (band, to) = (band.as_chunks::<W>().0, to.as_chunks_mut::<W>().0);
        let ((starts, [down, across]), plane) =
            (Self::vectors::<W>(tiles, shape), layout.plane / W);
        for (corner, item) in starts {
            transform!(
                Self::INPUT,
                V::all(simd, 0.0),
                [N, N],
                |y, x| V::read(simd, &band[corner + y * down + x * across], 0),
                |value| value.write(&mut to[(y * N + x) * plane + item], 0)
            );
        }
    }

    #[inline(always)]
    fn scatter<V: Lanes, const W: usize>(
        simd: V::Simd,
        tiles: Tiles,
        from: &[f32],
        layout: Spectrum,
        (band, shape): (&mut [f32], Shape),
    ) {
        let (from, band) = (from.as_chunks::<W>().0, band.as_chunks_mut::<W>().0);
        let ((starts, [down, across]), plane) =
            (Self::vectors::<W>(tiles, shape), layout.plane / W);
        for (corner, item) in starts {
            transform!(
                Self::INPUT_ADJOINT,
                V::all(simd, 0.0),
                [N, N],
                |y, x| V::read(simd, &from[(y * N + x) * plane + item], 0),
                |value| {
                    let to = &mut band[corner + y * down + x * across];
                    (V::read(simd, to, 0) + value).write(to, 0)
                }
            );
        }
    }

    /// Where each of a tile's rows and columns starts in a grid; past its end where it has none.
    #[inline(always)]
    fn places([top, left]: [u32; 2], dilation: usize, shape: Shape) -> [[usize; T]; 2] {
        let starts = |first: u32, count: usize, step: usize| {
            core::array::from_fn(|index| {
                let index = first as usize + index * dilation;
                if index < count { index * step } else { shape.len() }
            })
        };
        [starts(top, shape.height, shape.row_len()), starts(left, shape.width, shape.channels)]
    }

    /// Writes the tiles of `grid` from their spectrum, plus `bias`.
    pub fn to_outputs(
        cpu: Cpu,
        tiles: Tiles,
        (from, layout): (&[f32], Spectrum),
        bias: &[f32],
        (grid, shape): (&mut [f32], Shape),
    ) {
        vectorised!(cpu, |simd| wide_cover!(simd, shape.channels, |span| for (tile, &corner) in
            tiles.corners.iter().enumerate()
        {
            let [rows, columns] = Self::places(corner, tiles.dilation, shape);
            for at in span.cursors() {
                let (bias, item) = (at.get(bias), at.plus(tile * layout.step));
                transform!(
                    Self::OUTPUT,
                    at.all(0.0),
                    [N, T],
                    |y, x| item.plus((y * N + x) * layout.plane).get(from),
                    |value| if rows[y] + columns[x] < grid.len() {
                        at.plus(rows[y] + columns[x]).put(grid, value + bias);
                    }
                );
            }
        }));
    }

    /// The adjoint of [`Basis::to_outputs`].
    pub fn of_outputs(
        cpu: Cpu,
        tiles: Tiles,
        (grid, shape): (&[f32], Shape),
        layout: Spectrum,
        to: &mut [f32],
    ) {
        vectorised!(cpu, |simd| wide_cover!(simd, shape.channels, |span| for (tile, &corner) in
            tiles.corners.iter().enumerate()
        {
            let [rows, columns] = Self::places(corner, tiles.dilation, shape);
            for at in span.cursors() {
                let (zero, item) = (at.all(0.0), at.plus(tile * layout.step));
                transform!(
                    Self::OUTPUT_ADJOINT,
                    zero,
                    [T, N],
                    |y, x| match rows[y] + columns[x] {
                        start if start < grid.len() => at.plus(start).get(grid),
                        _ => zero,
                    },
                    |value| item.plus((y * N + x) * layout.plane).put(to, value)
                );
            }
        }));
    }

    /// The spectrum of a filter.
    pub fn of_filter(cpu: Cpu, (filter, taps): (&[f32], Taps), layout: Spectrum, to: &mut [f32]) {
        let [down, across, step] = taps.steps;
        vectorised!(cpu, |simd| wide_cover!(
            simd,
            taps.channels,
            |span| for item in 0..taps.items {
                for at in span.cursors() {
                    transform!(
                        Self::FILTER,
                        at.all(0.0),
                        [R, N],
                        |y, x| at.plus(y * down + x * across + item * step).get(filter),
                        |value| at
                            .plus((y * N + x) * layout.plane + item * layout.step)
                            .put(to, value)
                    );
                }
            }
        ));
    }

    /// The adjoint of [`Basis::of_filter`]; it adds.
    pub fn onto_filter(
        cpu: Cpu,
        (from, layout): (&[f32], Spectrum),
        (filter, taps): (&mut [f32], Taps),
    ) {
        let [down, across, step] = taps.steps;
        vectorised!(cpu, |simd| wide_cover!(
            simd,
            taps.channels,
            |span| for at in span.cursors() {
                let fresh = span.fresh(at);
                for item in 0..taps.items {
                    transform!(
                        Self::FILTER_ADJOINT,
                        at.all(0.0),
                        [N, R],
                        |y, x| at.plus((y * N + x) * layout.plane + item * layout.step).get(from),
                        |value| at
                            .plus(y * down + x * across + item * step)
                            .add(filter, value * fresh)
                    );
                }
            }
        ));
    }
}
