//! Block matching as a layer: where each cell of a frame came from.

use super::Padding;
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::filter::Filter;
use crate::kernels::lanes::sweep;
use crate::kernels::pointwise::{Runs, add_rows, add_scaled};
use crate::kernels::softmax::softmax;
use crate::kernels::{Cpu, LINE, SCALAR, vectorised};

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
/// correlation, then the energy, with a column of zeros on either side.
struct Parts<'a> {
    /// The tables of three consecutive rows of cells.
    ring: &'a mut [f32],
    /// Their sum over each cell's neighbours.
    table: &'a mut [f32],
    /// `[taps][row_step]`: for one row offset, each column's share of each move.
    columns: &'a mut [f32],
    /// The padded rows of `before`.
    staged: &'a mut [f32],
}

/// Rows of scratch are whole vectors, where there are any.
const fn padded(len: usize) -> usize {
    if SCALAR { len } else { len.next_multiple_of(LINE) }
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
        padded(self.output().width + 2)
    }

    const fn table_len(self) -> usize {
        (self.moves() + 1) * self.step()
    }

    /// Floats between the rows of [`Parts::columns`]: whole cells.
    const fn row_step(self) -> usize {
        padded(self.output().width * self.cell * self.frame.channels)
    }

    const fn band(self, cell_row: usize) -> Band {
        let Shape { height, width, channels } = self.frame;
        let shape = Shape::new(self.cell + 2 * self.reach, width + 2 * self.reach, channels);
        let top = cell_row * self.cell;
        Band { shape, height, width, top, margin: self.reach, padding: Padding::Zero }
    }

    /// From the columns of each cell to its place in a table's row.
    fn cells(self) -> Runs {
        let len = self.cell * self.frame.channels;
        Runs { count: self.output().width, len, from_step: len, to_step: 1 }
    }

    /// With `rows` rows of `now` as its taps, this gives [`Parts::columns`].
    fn filter(self, rows: usize) -> Filter {
        Filter {
            rows: self.taps(),
            len: rows,
            columns: self.frame.row_len(),
            first_tap: 0,
            tap_step: self.frame.row_len() as isize,
            row_step: self.frame.channels,
            step: self.band(0).shape.row_len(),
            output_step: self.row_step(),
        }
    }

    fn split(self, scratch: &mut [f32]) -> Parts<'_> {
        let (ring, rest) = scratch.split_at_mut(3 * self.table_len());
        let (table, rest) = rest.split_at_mut(self.table_len());
        let (columns, rest) = rest.split_at_mut(self.taps() * self.row_step());
        // The last cell may overhang the frame.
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
        let (correlations, energy) = table.split_at_mut(self.moves() * self.step());
        for (dy, rows) in correlations.chunks_exact_mut(self.taps() * self.step()).enumerate() {
            filter.apply(cpu, [now, &parts.staged[dy * filter.step..]], parts.columns);
            let columns = parts.columns.chunks_exact(self.row_step());
            for (columns, row) in columns.zip(rows.chunks_exact_mut(self.step())) {
                self.cells().total(cpu, columns, &mut row[1..]);
            }
        }
        for frame in [now, before] {
            Filter { rows: 1, step: filter.columns, ..filter }.apply(
                cpu,
                [frame; 2],
                parts.columns,
            );
            self.cells().total(cpu, parts.columns, &mut energy[1..]);
        }
    }

    /// Sums the ring over each cell's neighbours, into the table.
    fn widen(self, cpu: Cpu, cell_row: usize, parts: &mut Parts) {
        parts.table.fill(0.0);
        let inner = &mut parts.table[1..self.table_len() - 1];
        for row in cell_row.saturating_sub(1)..self.output().height.min(cell_row + 2) {
            let table = self.slot(parts.ring, row);
            (0..3).for_each(|column| add_scaled(cpu, inner, 1.0, &table[column..]));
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
            let mut write = |channel: usize, sums: &[f32]| {
                let cells = output[channel..].iter_mut().step_by(2 * taps);
                cells.zip(&sums[1..]).for_each(|(to, sum)| *to = Self::GAIN * sum);
            };
            for (dy, rows) in odds.chunks_exact(taps * step).enumerate() {
                sums.fill(0.0);
                rows.chunks_exact(step).for_each(|row| add_scaled(cpu, sums, 1.0, row));
                write(dy, sums);
            }
            let (first, rest) = odds.split_at_mut(taps * step);
            add_rows(cpu, first, rest);
            first.chunks_exact(step).enumerate().for_each(|(dx, sums)| write(taps + dx, sums));
        }
    }
}

/// Multiplies every row of `rows` by `factors`.
fn scale_rows(cpu: Cpu, rows: &mut [f32], factors: &[f32]) {
    vectorised!(cpu, |simd| sweep!(simd, factors.len(), |at| {
        for row in rows.chunks_exact_mut(factors.len()) {
            at.put(row, at.get(row) * at.get(factors));
        }
    }));
}
