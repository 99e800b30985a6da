//! The discrete Fourier transform of a real tile, a vector of channels at a time.
//!
//! Two rows go through one complex transform, and half of the frequencies across follow from the
//! others. A spectrum is thus [`COLUMNS`] columns of [`SIDE`] complex bins, and is made or consumed
//! a column at a time, while that is in the registers or close to them.

use core::f32::consts::FRAC_1_SQRT_2;
use core::hint::black_box;
use core::ops::Range;

use super::LINE;
use super::lanes::{Cursor, Lanes, unrolled};

/// Pixels a side. Its factors 3 and 8 are coprime, so the transform needs no twiddle factors.
pub(crate) const SIDE: usize = 24;
pub(crate) const COLUMNS: usize = SIDE / 2 + 1;
/// Floats in one channel's spectrum: `[COLUMNS][SIDE][real, imaginary]`.
pub(crate) const SPECTRUM: usize = COLUMNS * 2 * SIDE;
/// Undoes two analyses, which double their results, and the synthesis of their product.
pub(crate) const SCALE: f32 = 1.0 / (4 * SIDE * SIDE) as f32;

pub(super) type Complex<V> = [V; 2];

/// Floats of scratch for a transform: the tile halfway, and two columns.
pub(crate) const WORK: usize = (SPECTRUM + 4 * SIDE) * LINE;

/// [`SIDE`] complex vectors in scratch, which unlike the stack needs no clearing.
pub(super) struct Column<'a, V: Lanes>(V::Simd, &'a mut [f32; 2 * SIDE * LINE]);

impl<V: Lanes> Column<'_, V> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Complex<V> {
        get(self.0, self.1, 2 * index * V::WIDTH)
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Complex<V>) {
        put(self.1, 2 * index * V::WIDTH, value);
    }
}

#[inline(always)]
fn get<V: Lanes>(simd: V::Simd, from: &[f32], at: usize) -> Complex<V> {
    [V::read(simd, from, at), V::read(simd, from, at + V::WIDTH)]
}

#[inline(always)]
fn put<V: Lanes>(to: &mut [f32], at: usize, [real, imaginary]: Complex<V>) {
    real.write(to, at);
    imaginary.write(to, at + V::WIDTH);
}

/// The pixels of a grid that lie in a tile, from its corner on. The rest of the tile is zero.
#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub start: usize,
    pub rows: usize,
    pub columns: usize,
    /// Floats between rows, and between columns.
    pub steps: [usize; 2],
}

#[inline(always)]
fn butterfly<V: Lanes>(a: Complex<V>, b: Complex<V>) -> [Complex<V>; 2] {
    [[a[0] + b[0], a[1] + b[1]], [a[0] - b[0], a[1] - b[1]]]
}

/// `a ∓ i·b`.
#[inline(always)]
fn turned_butterfly<V: Lanes>(a: Complex<V>, b: Complex<V>) -> [Complex<V>; 2] {
    [[a[0] + b[1], a[1] - b[0]], [a[0] - b[1], a[1] + b[0]]]
}

/// `a ± factor·b`.
#[inline(always)]
fn scaled_butterfly<V: Lanes>(a: Complex<V>, b: Complex<V>, factor: [f32; 2]) -> [Complex<V>; 2] {
    let (real, imaginary) = (a[0].constant(factor[0]), a[0].constant(factor[1]));
    let (less_real, less_imaginary) = (a[0].constant(-factor[0]), a[0].constant(-factor[1]));
    [
        [b[0].fma(real, a[0]), b[1].fma(imaginary, a[1])],
        [b[0].fma(less_real, a[0]), b[1].fma(less_imaginary, a[1])],
    ]
}

#[inline(always)]
fn of_three<V: Lanes>([first, second, third]: [Complex<V>; 3]) -> [Complex<V>; 3] {
    const SINE: f32 = 0.866_025_4;
    let [sum, difference] = butterfly(second, third);
    let cosine = first[0].constant(-0.5);
    let middle = [sum[0].fma(cosine, first[0]), sum[1].fma(cosine, first[1])];
    let [one, two] = scaled_butterfly(middle, [difference[1], difference[0]], [SINE, -SINE]);
    [[first[0] + sum[0], first[1] + sum[1]], one, two]
}

#[inline(always)]
fn of_four<V: Lanes>(x: [Complex<V>; 4]) -> [Complex<V>; 4] {
    let (even, odd) = (butterfly(x[0], x[2]), butterfly(x[1], x[3]));
    let ([zero, two], [one, three]) =
        (butterfly(even[0], odd[0]), turned_butterfly(even[1], odd[1]));
    [zero, one, two, three]
}

#[inline(always)]
fn of_eight<V: Lanes>(x: [Complex<V>; 8]) -> [Complex<V>; 8] {
    const ROOT: f32 = FRAC_1_SQRT_2;
    let (even, odd) = (of_four([x[0], x[2], x[4], x[6]]), of_four([x[1], x[3], x[5], x[7]]));
    let ([a, b], [c, d]) = (odd[1], odd[3]);
    let [zero, four] = butterfly(even[0], odd[0]);
    let [one, five] = scaled_butterfly(even[1], [a + b, b - a], [ROOT, ROOT]);
    let [two, six] = turned_butterfly(even[2], odd[2]);
    let [three, seven] = scaled_butterfly(even[3], [d - c, c + d], [ROOT, -ROOT]);
    [zero, one, two, three, four, five, six, seven]
}

/// Good's prime-factor transform of a line. `$read` gives entry `$n`, and `$write` takes the
/// `$value` of entry `$k`. With `$n` negated, it is the inverse times [`SIDE`].
macro_rules! line {
    ($between:expr, |$n:ident| $read:expr, |$k:ident, $value:ident| $write:expr) => {{
        let between: &mut Column<V> = &mut $between;
        let mut values = [[V::all(between.0, 0.0); 2]; 8];
        unrolled!(eighth < 8, {
            unrolled!(third < 3, {
                let $n = (8 * third + 3 * eighth) % SIDE;
                values[third] = $read;
            });
            let values = of_three([values[0], values[1], values[2]]);
            unrolled!(third < 3, between.set(8 * third + eighth, values[third]));
        });
        unrolled!(third < 3, {
            // A line overflows the registers. Left to choose, the compiler spills it several times.
            let stored = Column(between.0, black_box(&mut *between.1));
            unrolled!(eighth < 8, values[eighth] = stored.get(8 * third + eighth));
            let values = of_eight(values);
            unrolled!(eighth < 8, {
                let ($k, $value) = ((16 * third + 9 * eighth) % SIDE, values[eighth]);
                $write;
            });
        });
    }};
}

const fn negated(index: usize) -> usize {
    (SIDE - index) % SIDE
}

/// A tile that is transformed across, but not down.
pub(super) struct Halfway<'a, V: Lanes> {
    /// The tile's first pixel, at this vector's first channel.
    corner: Cursor<V>,
    tile: Tile,
    /// `[pairs of rows][COLUMNS][2 rows][real, imaginary]` vectors.
    rows: &'a mut [f32],
    between: Column<'a, V>,
}

impl<'a, V: Lanes> Halfway<'a, V> {
    const PAIR: usize = COLUMNS * 4 * V::WIDTH;
    /// From a column's first entry to the end of its last.
    const COLUMN: usize = (SIDE / 2 - 1) * Self::PAIR + 4 * V::WIDTH;

    /// Over [`WORK`] floats, which also hold a column for the caller.
    #[inline(always)]
    pub fn new(lane: Cursor<V>, tile: Tile, work: &'a mut [f32]) -> (Self, Column<'a, V>) {
        let [between, spare, rows @ ..] = work[..WORK].as_chunks_mut().0 else { unreachable!() };
        let (rows, between) = (rows.as_flattened_mut(), Column(lane.simd, between));
        (Self { corner: lane.plus(tile.start), tile, rows, between }, Column(lane.simd, spare))
    }

    /// Where a row's entry for `column` lies.
    #[inline(always)]
    const fn place(row: usize, column: usize) -> usize {
        row / 2 * Self::PAIR + (4 * column + 2 * (row % 2)) * V::WIDTH
    }

    /// The floats of a grid from the tile's first pixel in row `y` to its last.
    #[inline(always)]
    fn row(&self, y: usize) -> Range<usize> {
        let Tile { columns, steps: [down, across], .. } = self.tile;
        let start = self.corner.index + y * down;
        start..start + (columns - 1) * across + V::WIDTH
    }

    /// The first half of an analysis.
    #[inline(always)]
    pub fn read(&mut self, grid: &[f32], both: &mut Column<V>) {
        let (simd, across) = (self.corner.simd, self.tile.steps[1] as u32 as usize);
        for y in (0..self.tile.rows).step_by(2) {
            // A last row on its own is paired with itself, and that copy is never used.
            let upper = &grid[self.row(y)];
            let lower = &grid[self.row((y + 1).min(self.tile.rows - 1))][..upper.len()];
            line!(
                self.between,
                |x| match x * across {
                    at if at + V::WIDTH <= upper.len() => {
                        [V::read(simd, upper, at), V::read(simd, lower, at)]
                    }
                    _ => [V::all(simd, 0.0); 2],
                },
                |k, value| both.set(k, value)
            );
            let pair = &mut self.rows[Self::place(y, 0)..][..Self::PAIR];
            unrolled!(
                high < 2,
                unrolled!(low < 8, {
                    let column = 8 * high + low;
                    if column < COLUMNS {
                        let ([a, b], [c, d]) = (both.get(column), both.get(negated(column)));
                        put(pair, Self::place(0, column), [a + c, b - d]);
                        put(pair, Self::place(1, column), [b + d, c - a]);
                    }
                })
            );
        }
    }

    /// The second half of an analysis: one column of twice the spectrum.
    #[inline(always)]
    pub fn analyse(&mut self, column: usize, to: &mut Column<V>) {
        let (simd, rows) = (self.corner.simd, self.tile.rows);
        let from = &self.rows[Self::place(0, column)..][..Self::COLUMN];
        line!(
            self.between,
            |y| if y < rows {
                get::<V>(simd, from, Self::place(y, 0))
            } else {
                [V::all(simd, 0.0); 2]
            },
            |k, value| to.set(k, value)
        );
    }

    /// The first half of a synthesis, from one column's bins.
    #[inline(always)]
    pub fn synthesise(&mut self, column: usize, bin: impl Fn(usize) -> Complex<V>) {
        let rows = self.tile.rows.next_multiple_of(2);
        let to = &mut self.rows[Self::place(0, column)..][..Self::COLUMN];
        line!(self.between, |k| bin(negated(k)), |y, value| if y < rows {
            put(to, Self::place(y, 0), value);
        });
    }

    /// The second half of a synthesis. It writes the tile plus `level`, or `adds` that to the grid.
    #[inline(always)]
    pub fn write(&mut self, level: V, adds: bool, grid: &mut [f32]) {
        let (simd, across) = (self.corner.simd, self.tile.steps[1] as u32 as usize);
        for y in (0..self.tile.rows).step_by(2) {
            let (upper, lower) = (self.row(y), self.row(y + 1));
            let (before, after) = grid.split_at_mut(upper.end);
            let lower = if y + 1 < self.tile.rows {
                lower.start - upper.end..lower.end - upper.end
            } else {
                0..0
            };
            let rows = [&mut before[upper], &mut after[lower]];
            let pair = &self.rows[Self::place(y, 0)..][..Self::PAIR];
            line!(
                self.between,
                |k| {
                    let column = k.min(negated(k));
                    let [a, b] = get::<V>(simd, pair, Self::place(0, column));
                    let [c, d] = get::<V>(simd, pair, Self::place(1, column));
                    match k {
                        // The constant bin adds to every pixel.
                        0 => [a + level, c + level],
                        _ if k == negated(k) => [a, c],
                        _ if k == column => [a + d, c - b],
                        _ => [a - d, c + b],
                    }
                },
                |x, values| unrolled!(
                    row < 2,
                    if let Some(to) = rows[row].get_mut(x * across..x * across + V::WIDTH) {
                        let value = values[row];
                        if adds { value + V::read(simd, to, 0) } else { value }.write(to, 0);
                    }
                )
            );
        }
    }
}
