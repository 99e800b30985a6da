//! Moving tiles and filters into Winograd's basis and out of it.
//!
//! A spectrum is `[N·N planes][items][padded channels]`, so that each plane is a matrix.

use fearless_simd::{Simd, f32x16};

use super::lanes::{Lanes, sweep};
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
}

/// Where tap `(y, x)` of a filter's `item` starts.
#[derive(Clone, Copy)]
pub(crate) struct Taps {
    pub items: usize,
    pub channels: usize,
    /// Floats between rows of taps, between taps in a row, and between items.
    pub steps: [usize; 3],
}

#[inline(always)]
fn line<S: Simd>(simd: S, lines: &[[f32; LINE]], index: usize) -> f32x16<S> {
    f32x16::read(simd, &lines[index], 0)
}

/// Lines that cover `channels`; the last is moved back if it would overhang.
fn covering(channels: usize) -> impl Iterator<Item = usize> {
    (0..channels.div_ceil(LINE)).map(move |line| (line * LINE).min(channels - LINE))
}

impl<const T: usize, const N: usize> Basis<T, N> {
    /// For each line of each tile: where it starts in a band of `shape`, and in a plane.
    #[inline(always)]
    fn lines(tiles: Tiles, shape: Shape) -> impl Iterator<Item = (usize, usize)> {
        let count = shape.channels / LINE;
        tiles.corners.iter().enumerate().flat_map(move |(tile, &[y, x])| {
            let corner = (y as usize * shape.width + x as usize) * count;
            (0..count).map(move |line| (corner + line, tile * count + line))
        })
    }

    /// The spectrum of the patches of a band, whose pixels are whole lines.
    pub fn of_patches(
        cpu: Cpu,
        tiles: Tiles,
        (band, shape): (&[f32], Shape),
        layout: Spectrum,
        to: &mut [f32],
    ) {
        let (band, to) = (band.as_chunks().0, to.as_chunks_mut::<LINE>().0);
        let (across, plane) = (tiles.dilation * shape.channels / LINE, layout.plane / LINE);
        vectorised!(cpu, |simd| for (corner, item) in Self::lines(tiles, shape) {
            transform!(
                Self::INPUT,
                f32x16::all(simd, 0.0),
                [N, N],
                |y, x| line(simd, band, corner + (y * shape.width + x) * across),
                |value| value.write(&mut to[(y * N + x) * plane + item], 0)
            );
        });
    }

    /// The adjoint of [`Basis::of_patches`]; it adds.
    pub fn onto_patches(
        cpu: Cpu,
        tiles: Tiles,
        from: &[f32],
        layout: Spectrum,
        (band, shape): (&mut [f32], Shape),
    ) {
        let (from, band) = (from.as_chunks().0, band.as_chunks_mut::<LINE>().0);
        let (across, plane) = (tiles.dilation * shape.channels / LINE, layout.plane / LINE);
        vectorised!(cpu, |simd| for (corner, item) in Self::lines(tiles, shape) {
            transform!(
                Self::INPUT_ADJOINT,
                f32x16::all(simd, 0.0),
                [N, N],
                |y, x| line(simd, from, (y * N + x) * plane + item),
                |value| {
                    let at = corner + (y * shape.width + x) * across;
                    (line(simd, band, at) + value).write(&mut band[at], 0)
                }
            );
        });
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
        vectorised!(cpu, |simd| for (tile, &corner) in tiles.corners.iter().enumerate() {
            let [rows, columns] = Self::places(corner, tiles.dilation, shape);
            for first in covering(shape.channels) {
                let (bias, item) = (f32x16::read(simd, bias, first), tile * layout.step + first);
                transform!(
                    Self::OUTPUT,
                    f32x16::all(simd, 0.0),
                    [N, T],
                    |y, x| f32x16::read(simd, from, (y * N + x) * layout.plane + item),
                    |value| if rows[y] + columns[x] < grid.len() {
                        (value + bias).write(grid, rows[y] + columns[x] + first);
                    }
                );
            }
        });
    }

    /// The adjoint of [`Basis::to_outputs`].
    pub fn of_outputs(
        cpu: Cpu,
        tiles: Tiles,
        (grid, shape): (&[f32], Shape),
        layout: Spectrum,
        to: &mut [f32],
    ) {
        vectorised!(cpu, |simd| for (tile, &corner) in tiles.corners.iter().enumerate() {
            let [rows, columns] = Self::places(corner, tiles.dilation, shape);
            for first in covering(shape.channels) {
                let (zero, item) = (f32x16::all(simd, 0.0), tile * layout.step + first);
                transform!(
                    Self::OUTPUT_ADJOINT,
                    zero,
                    [T, N],
                    |y, x| match rows[y] + columns[x] {
                        at if at < grid.len() => f32x16::read(simd, grid, at + first),
                        _ => zero,
                    },
                    |value| value.write(to, (y * N + x) * layout.plane + item)
                );
            }
        });
    }

    /// The spectrum of a filter of at least a line of channels.
    pub fn of_filter(cpu: Cpu, (filter, taps): (&[f32], Taps), layout: Spectrum, to: &mut [f32]) {
        let [down, across, step] = taps.steps;
        vectorised!(cpu, |simd| for item in 0..taps.items {
            for first in covering(taps.channels) {
                transform!(
                    Self::FILTER,
                    f32x16::all(simd, 0.0),
                    [3, N],
                    |y, x| f32x16::read(simd, filter, y * down + x * across + item * step + first),
                    |value| value
                        .write(to, (y * N + x) * layout.plane + item * layout.step + first)
                );
            }
        });
    }

    /// The adjoint of [`Basis::of_filter`]; it adds.
    pub fn onto_filter(
        cpu: Cpu,
        (from, layout): (&[f32], Spectrum),
        (filter, taps): (&mut [f32], Taps),
    ) {
        let [down, across, step] = taps.steps;
        vectorised!(cpu, |simd| for item in 0..taps.items {
            sweep!(simd, taps.channels, |at| {
                transform!(
                    Self::FILTER_ADJOINT,
                    at.all(0.0),
                    [N, 3],
                    |y, x| at.plus((y * N + x) * layout.plane + item * layout.step).get(from),
                    |value| at.plus(y * down + x * across + item * step).add(filter, value)
                );
            });
        });
    }
}
