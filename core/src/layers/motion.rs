//! Block matching as a layer: where each cell of a frame came from.

use super::Padding;
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::filter::Filter;
use crate::kernels::lanes::sweep;
use crate::kernels::pointwise::Runs;
use crate::kernels::softmax::softmax;
use crate::kernels::{Cpu, LINE, vectorised};

/// Measures how each `cell`×`cell` block moved between two frames.
///
/// The inputs are `[now, before]`. Over a cell and its eight neighbours, a move `d` scores
/// `SHARPNESS · Σ now(p)·before(p + d) / (½ Σ (now(p)² + before(p)²) + FLOOR·cell)`, with zeros
/// beyond the border.
/// A softmax turns the scores of all moves within `reach` into odds. The output is `GAIN` times
/// their sums for each row offset, then for each column offset: the order of
/// [`Shift`](super::Shift)'s logits.
///
/// It is a measurement: it has no parameters, and no gradient passes through it. The exact
/// gradient of so sharp a softmax is noisy, and models learn more slowly with it.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    /// The shape of both frames.
    pub frame: Shape,
    /// Pixels a side of a block.
    pub cell: usize,
    /// The largest move.
    pub reach: usize,
}

/// Scratch. A table is `[moves + 1][step]`, for one row of cells: each move's
/// correlation, by column offset and then row offset, then the energy, with a column of zeros on either side.
struct Parts<'a> {
    /// The tables of three consecutive rows of cells.
    ring: &'a mut [f32],
    /// Their sum over each cell's neighbours.
    table: &'a mut [f32],
    /// `[taps][row_step]`: for one column offset, each column's share of each move.
    columns: &'a mut [f32],
    /// The padded rows of `before`.
    staged: &'a mut [f32],
}

impl Motion {
    /// A perfect match scores this much more than no overlap.
    pub const SHARPNESS: f32 = 24.0;
    /// Keeps the odds of an empty cell even.
    pub const FLOOR: f32 = 0.1;
    /// Brings the odds to the size of other features.
    pub const GAIN: f32 = 3.0;

    /// Offsets along one axis.
    pub const fn taps(self) -> usize {
        2 * self.reach + 1
    }

    /// The shape of the output.
    pub const fn output(self) -> Shape {
        self.frame.shrunk(self.cell).with_channels(2 * self.taps())
    }

    /// Multiply-adds in a forward pass.
    pub const fn macs(self) -> u64 {
        self.frame.len() as u64 * (self.moves() + 2) as u64
    }

    /// Floats of scratch for `forward`.
    pub const fn scratch_len(self) -> usize {
        let columns = self.taps() * self.row_step();
        (4 * self.table_len() + columns + self.band(0).shape.len()).next_multiple_of(LINE)
    }

    const fn moves(self) -> usize {
        self.taps() * self.taps()
    }

    /// Floats between the rows of a table.
    const fn step(self) -> usize {
        (self.output().width + 2).next_multiple_of(LINE / 2)
    }

    const fn table_len(self) -> usize {
        (self.moves() + 1) * self.step()
    }

    /// Floats between the rows of [`Parts::columns`]: a cell for each float of a table's row.
    const fn row_step(self) -> usize {
        self.step() * self.cell * self.frame.channels
    }

    const fn band(self, cell_row: usize) -> Band {
        let Shape { height, width, channels } = self.frame;
        let shape = Shape::new(self.cell + 2 * self.reach, width + 2 * self.reach, channels);
        let top = cell_row * self.cell;
        Band { shape, height, width, top, margin: self.reach, padding: Padding::Zero }
    }

    /// From the columns of each cell to its place in some `rows` of a table.
    fn cells(self, rows: usize) -> Runs {
        let len = self.cell * self.frame.channels;
        Runs { count: rows * self.step(), len, from_step: len, to_step: 1 }
    }

    /// With `rows` rows of `now` as its taps, this gives [`Parts::columns`].
    fn filter(self, rows: usize) -> Filter {
        Filter {
            rows: self.taps(),
            len: rows,
            columns: self.frame.row_len(),
            first_tap: 0,
            tap_step: self.frame.row_len() as isize,
            row_step: self.band(0).shape.row_len(),
            step: self.band(0).shape.row_len(),
            output_step: self.row_step(),
        }
    }

    fn split(self, scratch: &mut [f32]) -> Parts<'_> {
        let (ring, rest) = scratch.split_at_mut(3 * self.table_len());
        let (table, rest) = rest.split_at_mut(self.table_len());
        let (columns, rest) = rest.split_at_mut(self.taps() * self.row_step());
        // Beyond the frame they stay zero.
        columns.fill(0.0);
        Parts { ring, table, columns, staged: &mut rest[..self.band(0).shape.len()] }
    }

    fn slot(self, ring: &mut [f32], cell_row: usize) -> &mut [f32] {
        &mut ring[cell_row % 3 * self.table_len()..][..self.table_len()]
    }

    /// Puts the table of one row of cells into the ring.
    fn correlate(self, cpu: Cpu, cell_row: usize, [now, before]: [&[f32]; 2], parts: &mut Parts) {
        self.band(cell_row).fill(cpu, parts.staged, &[before]);
        let len = self.cell * self.frame.row_len();
        let rows = cell_row * len..now.len().min((cell_row + 1) * len);
        let (now, before) = (&now[rows.clone()], &before[rows]);
        let filter = self.filter(now.len() / self.frame.row_len());
        let table = self.slot(parts.ring, cell_row);
        table.fill(0.0);
        // The frame's columns follow one cell of zeros.
        let first = self.cell * self.frame.channels;
        let (correlations, energy) = table.split_at_mut(self.moves() * self.step());
        for (dx, rows) in correlations.chunks_exact_mut(self.taps() * self.step()).enumerate() {
            let staged = &parts.staged[dx * self.frame.channels..];
            filter.apply(cpu, [now, staged], &mut parts.columns[first..]);
            self.cells(self.taps()).total(cpu, parts.columns, rows);
        }
        for frame in [now, before] {
            let squares = Filter { rows: 1, step: filter.columns, ..filter };
            squares.apply(cpu, [frame; 2], &mut parts.columns[first..]);
            self.cells(1).total(cpu, parts.columns, energy);
        }
    }

    /// Sums the ring over each cell's neighbours, into the table.
    fn widen(self, cpu: Cpu, cell_row: usize, parts: &mut Parts) {
        parts.table.fill(0.0);
        let inner = &mut parts.table[1..self.table_len() - 1];
        for row in cell_row.saturating_sub(1)..self.output().height.min(cell_row + 2) {
            let table = self.slot(parts.ring, row);
            let [left, own, right] = [0, 1, 2].map(|column| &table[column..][..inner.len()]);
            vectorised!(cpu, |simd| sweep!(simd, inner.len(), |at| {
                at.add(inner, at.get(left) + at.get(own) + at.get(right));
            }));
        }
    }

    /// Turns the table's correlations into scores.
    fn score(self, cpu: Cpu, table: &mut [f32]) {
        let (scores, energy) = table.split_at_mut(self.moves() * self.step());
        let floor = Self::FLOOR * self.cell as f32;
        energy.iter_mut().for_each(|energy| *energy = 1.0 / (0.5 * *energy + floor));
        scale_rows(cpu, scores, energy);
    }

    /// Measures the motion.
    pub fn forward(self, cpu: Cpu, frames: [&[f32]; 2], output: &mut [f32], scratch: &mut [f32]) {
        let (mut parts, shape) = (self.split(scratch), self.output());
        let (taps, step) = (self.taps(), self.step());
        self.correlate(cpu, 0, frames, &mut parts);
        for (cell_row, output) in output.chunks_exact_mut(shape.row_len()).enumerate() {
            if cell_row + 1 < shape.height {
                self.correlate(cpu, cell_row + 1, frames, &mut parts);
            }
            self.widen(cpu, cell_row, &mut parts);
            self.score(cpu, parts.table);
            let (odds, sums) = parts.table.split_at_mut(self.moves() * step);
            softmax(cpu, odds, step, Self::SHARPNESS);
            for channel in 0..2 * taps {
                let (first, apart) =
                    if channel < taps { (channel, taps) } else { ((channel - taps) * taps, 1) };
                sum_rows(cpu, &odds[first * step..], (taps, apart * step), sums);
                let cells = output[channel..].iter_mut().step_by(2 * taps);
                cells.zip(&sums[1..]).for_each(|(to, sum)| *to = Self::GAIN * sum);
            }
        }
    }
}

/// The sum of `count` rows that are `step` floats apart.
fn sum_rows(cpu: Cpu, rows: &[f32], (count, step): (usize, usize), sums: &mut [f32]) {
    vectorised!(cpu, |simd| sweep!(simd, sums.len(), |at| {
        let mut sum = at.all(0.0);
        for row in 0..count {
            sum += at.plus(row * step).get(rows);
        }
        at.put(sums, sum);
    }));
}

/// Multiplies every row of `rows` by `factors`.
fn scale_rows(cpu: Cpu, rows: &mut [f32], factors: &[f32]) {
    vectorised!(cpu, |simd| sweep!(simd, factors.len(), |at| {
        for row in rows.chunks_exact_mut(factors.len()) {
            at.put(row, at.get(row) * at.get(factors));
        }
    }));
}
