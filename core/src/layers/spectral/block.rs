//! Up to a line of tiles that are transformed together, one in each lane.

use core::ops::Range;

use super::Spectral;
use crate::Shape;
use crate::kernels::fourier::Tile;
use crate::kernels::shuffle::Abreast;
use crate::kernels::{Cpu, LINE};

/// Squares of a band. As lanes they are `[side][side][channels][LINE]`.
pub(super) struct Block {
    band: Shape,
    side: usize,
    starts: heapless::Vec<usize, LINE>,
}

impl Block {
    pub fn new(layer: &Spectral, tiles: Range<usize>, band: Shape, side: usize) -> Self {
        let corners = tiles.map(|tile| layer.corner(tile));
        let starts = corners.map(|[y, x]| y * band.row_len() + x * band.channels).collect();
        Self { band, side, starts }
    }

    fn rows(&self) -> Abreast<'_> {
        Abreast { starts: &self.starts, len: self.side * self.band.channels }
    }

    /// Where each row starts in the band, and among the lanes.
    fn row_starts(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.side).map(|row| (row * self.band.row_len(), row * self.rows().len * LINE))
    }

    pub fn read(&self, cpu: Cpu, band: &[f32], lanes: &mut [f32]) {
        for (from, to) in self.row_starts() {
            self.rows().to_lanes(cpu, &band[from..], &mut lanes[to..]);
        }
    }

    /// Overwrites the squares of `band`, or `adds` to them.
    pub fn write(&self, cpu: Cpu, lanes: &[f32], adds: bool, band: &mut [f32]) {
        for (to, from) in self.row_starts() {
            self.rows().to_runs(cpu, &lanes[from..], adds, &mut band[to..]);
        }
    }

    /// One channel of the lanes.
    pub fn tile(&self, channel: usize) -> Tile {
        let steps = [self.rows().len * LINE, self.band.channels * LINE];
        Tile { start: channel * LINE, rows: self.side, columns: self.side, steps }
    }
}
