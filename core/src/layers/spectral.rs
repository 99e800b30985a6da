//! Convolutions with large kernels and few channels on the patched side, for desktops: tile by
//! tile, as products of Fourier spectra. 11×11 then costs about a fifth of the direct arithmetic.
//!
//! The dense side's channels fill vectors a line at a time. The patched side has too few, so there
//! a block of tiles fills them.

use core::ops::Range;

use super::scatter::{Targets, drain};
use super::window::{Gather, Window};
use crate::Shape;
use crate::kernels::band::Band;
use crate::kernels::bins::{Source, Uses, WIDE, analyse, synthesise};
use crate::kernels::fourier::{SCALE, SIDE, SPECTRUM, Tile, WORK};
use crate::kernels::lanes::sweep;
use crate::kernels::product::Onto;
use crate::kernels::shuffle::Abreast;
use crate::kernels::{Cpu, DESKTOP, LINE, vectorised};

/// The arithmetic of a tile's transform, and of its product with one patched channel, in what
/// direct multiply-adds take as long.
const TRANSFORM_COST: usize = 6000;
const PRODUCT_COST: usize = 2000;

#[derive(Clone, Copy)]
pub(super) struct Spectral(Window);

/// What one pass over the tiles does. Its parts share the transforms that they have in common.
#[derive(Default)]
pub(super) struct Work<'a> {
    /// The patched side, for `gather` and `d_weights`.
    pub patched: &'a [&'a [f32]],
    /// The dense side, for `targets` and `d_weights`.
    pub dense: &'a [f32],
    pub gather: Option<Gather<'a>>,
    pub d_weights: Option<&'a mut [f32]>,
    /// Where `dense · weightsᵀ` is added.
    pub targets: Option<Targets<'a>>,
}

impl Spectral {
    /// Where it applies, and the tiles are full enough to pay.
    pub const fn new(window: Window) -> Option<Self> {
        let Window { patched, dense, kernel, stride, dilation, .. } = window;
        let is_thin = patched.channels <= LINE / 2 && dense.channels >= LINE;
        if !(DESKTOP && is_thin && stride == 1 && dilation == 1 && kernel < SIDE) {
            return None;
        }
        let cost =
            Self(window).tiles() as u64 * (TRANSFORM_COST + PRODUCT_COST * patched.channels) as u64;
        let direct = dense.pixels() as u64 * (kernel * kernel * patched.channels) as u64;
        if cost < direct { Some(Self(window)) } else { None }
    }

    /// Dense pixels a side of a tile.
    const fn side(&self) -> usize {
        SIDE + 1 - self.0.kernel
    }

    const fn tiles_across(&self) -> usize {
        self.0.dense.width.div_ceil(self.side())
    }

    const fn tiles(&self) -> usize {
        self.0.dense.height.div_ceil(self.side()) * self.tiles_across()
    }

    /// The patches of all tiles. Being thin, they are small beside the dense side.
    const fn band(&self) -> Band {
        let dense = Shape { width: self.tiles_across() * self.side(), ..self.0.dense };
        Window { dense, ..self.0 }.band(0, dense.height.next_multiple_of(self.side()))
    }

    /// The filters of one line of dense channels.
    const fn filters_len(&self) -> usize {
        self.0.patched.channels * WIDE
    }

    /// `[lines][patched channels][SPECTRUM][LINE]`.
    pub const fn prepared_len(&self) -> usize {
        self.0.dense.channels.div_ceil(LINE) * self.filters_len()
    }

    /// The parts of the scratch: [`Lent`], the spectra of a block's patches and of their gradient,
    /// the filters' gradient, and the band and its gradient.
    const fn parts(&self) -> [usize; 8] {
        let (band, spectra) = (self.band().shape, self.filters_len());
        let pixels = SIDE * SIDE * band.channels * LINE;
        [WORK, WIDE, pixels, spectra, spectra, self.prepared_len(), band.len(), band.len()]
    }

    pub const fn scratch_len(&self) -> usize {
        let (parts, mut total, mut index) = (self.parts(), 0_usize, 0);
        while index < parts.len() {
            total = total.saturating_add(parts[index]);
            index += 1;
        }
        total
    }

    /// Each line's first dense channel, and its lanes that no other line has. The last line is
    /// moved back to fit, and its filters are zero in the other lanes; it comes first, so that what
    /// it writes there is overwritten.
    fn lines(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let channels = self.0.dense.channels;
        (0..channels).step_by(LINE).rev().map(move |own| {
            let first = own.min(channels - LINE);
            (first, own - first..LINE)
        })
    }

    /// In the order of the filters: where the taps of each lie in the weights, and its own lanes.
    fn taps(&self) -> impl Iterator<Item = (Tile, Range<usize>)> {
        let Window { patched, dense, kernel, .. } = self.0;
        let across = patched.channels * dense.channels;
        let taps =
            Tile { start: 0, rows: kernel, columns: kernel, steps: [kernel * across, across] };
        self.lines().flat_map(move |(first, lanes)| {
            let starts = (first..across).step_by(dense.channels);
            starts.map(move |start| (Tile { start, ..taps }, lanes.clone()))
        })
    }

    pub fn prepare(&self, cpu: Cpu, weights: &[f32], prepared: &mut [f32]) {
        let work = &mut [0.0; WORK];
        for ((taps, lanes), filter) in self.taps().zip(prepared.chunks_exact_mut(WIDE)) {
            let uses = Uses { spectrum: Some(filter), ..Uses::default() };
            analyse(cpu, (weights, taps, 0..LINE), uses, work);
            scale(cpu, filter, lanes);
        }
    }

    /// The row and the column of a tile's first pixel.
    fn corner(&self, tile: usize) -> [usize; 2] {
        [tile / self.tiles_across(), tile % self.tiles_across()].map(|index| index * self.side())
    }

    /// A tile of the dense side, from channel `first` on.
    fn dense_tile(&self, tile: usize, first: usize) -> Tile {
        let ([y, x], dense) = (self.corner(tile), self.0.dense);
        Tile {
            start: y * dense.row_len() + x * dense.channels + first,
            rows: self.side().min(dense.height - y),
            columns: self.side().min(dense.width - x),
            steps: [dense.row_len(), dense.channels],
        }
    }

    /// Makes the spectra of the patches of up to a line of `tiles`: `[tiles][channels][SPECTRUM]`.
    fn analyse_patches(
        &self,
        cpu: Cpu,
        tiles: Range<usize>,
        (band, spectra): (&[f32], &mut [f32]),
        lent: &mut Lent,
    ) {
        let (block, Lent { work, lanes, pixels }) = (Block::new(self, tiles), lent);
        for (row, pixels) in pixels.chunks_exact_mut(block.row_len() * LINE).enumerate() {
            block.rows().to_lanes(cpu, &band[row * block.band.row_len()..], pixels);
        }
        for channel in 0..block.band.channels {
            let uses = Uses { spectrum: Some(lanes), ..Uses::default() };
            analyse(cpu, (pixels, block.patch(channel), block.lanes()), uses, work);
            block.spectra().to_runs(cpu, lanes, false, &mut spectra[channel * SPECTRUM..]);
        }
    }

    /// The way back, for the first `channels`. It adds to the band, and spoils its other channels.
    fn synthesise_patches(
        &self,
        cpu: Cpu,
        (tiles, channels): (Range<usize>, usize),
        (band, spectra): (&mut [f32], &[f32]),
        lent: &mut Lent,
    ) {
        let (block, Lent { work, lanes, pixels }) = (Block::new(self, tiles), lent);
        for channel in 0..channels {
            block.spectra().to_lanes(cpu, &spectra[channel * SPECTRUM..], lanes);
            let source = (Source::Spectrum(lanes), Some(&[0.0; LINE][..]));
            synthesise(cpu, source, (pixels, block.patch(channel), block.lanes()), work);
        }
        for (row, pixels) in pixels.chunks_exact(block.row_len() * LINE).enumerate() {
            block.rows().to_runs(cpu, pixels, true, &mut band[row * block.band.row_len()..]);
        }
    }

    pub fn run(&self, cpu: Cpu, prepared: &[f32], job: Work, mut scratch: &mut [f32]) {
        let Work { patched, dense, mut gather, d_weights, mut targets } = job;
        let [work, lanes, pixels, patches, d_patches, d_filters, staged, d_staged] =
            self.parts().map(|len| scratch.split_off_mut(..len).unwrap_or_default());
        let (band, lent) = (self.band(), &mut Lent { work, lanes, pixels });
        let reads_patches = gather.is_some() || d_weights.is_some();
        if reads_patches {
            band.fill(cpu, staged, patched);
        }
        if d_weights.is_some() {
            d_filters.fill(0.0);
        }
        // Last inputs that need no gradient, such as coordinates, get none.
        let wanted = targets.as_mut().map_or(0, |(targets, channels)| {
            let last = (0..channels.len()).rfind(|&index| targets.get(index).is_some());
            last.map_or(0, |last| channels[..=last].iter().sum())
        });
        if wanted > 0 {
            d_staged.fill(0.0);
        }

        let thin_len = band.shape.channels * SPECTRUM;
        for first in (0..self.tiles()).step_by(LINE) {
            let block = first..self.tiles().min(first + LINE);
            if reads_patches {
                self.analyse_patches(cpu, block.clone(), (staged, patches), lent);
            }
            let spectra = patches.chunks_exact(thin_len).zip(d_patches.chunks_exact_mut(thin_len));
            for (tile, (thin, d_thin)) in block.clone().zip(spectra) {
                let d_thin = &mut d_thin[..wanted * SPECTRUM];
                d_thin.fill(0.0);
                if let Some(gather) = &mut gather {
                    self.gather(cpu, tile, [thin, prepared], gather, lent.work);
                }
                if wanted == 0 && d_weights.is_none() {
                    continue;
                }
                let filters = prepared.chunks_exact(self.filters_len());
                let filters = filters.zip(d_filters.chunks_exact_mut(self.filters_len()));
                for ((first, own), (filters, d_filters)) in self.lines().zip(filters) {
                    let uses = Uses {
                        spectrum: None,
                        scatter: (wanted > 0).then_some((filters, &mut *d_thin)),
                        outer: d_weights.is_some().then_some((thin, d_filters)),
                    };
                    analyse(cpu, (dense, self.dense_tile(tile, first), own), uses, lent.work);
                }
            }
            if wanted > 0 {
                self.synthesise_patches(cpu, (block, wanted), (d_staged, d_patches), lent);
            }
        }

        if let Some(targets) = targets.filter(|_| wanted > 0) {
            drain(cpu, &band, d_staged, targets);
        }
        if let Some(d_weights) = d_weights {
            for ((taps, own), d_filter) in self.taps().zip(d_filters.chunks_exact_mut(WIDE)) {
                scale(cpu, d_filter, own.clone());
                let source = (Source::Spectrum(d_filter), None);
                synthesise(cpu, source, (d_weights, taps, own), lent.work);
            }
        }
    }

    /// Writes one tile of the dense side, and finishes its rows if it is their last.
    fn gather(
        &self,
        cpu: Cpu,
        tile: usize,
        [thin, prepared]: [&[f32]; 2],
        Gather { onto, dense, finish, .. }: &mut Gather,
        work: &mut [f32],
    ) {
        for ((first, own), filters) in self.lines().zip(prepared.chunks_exact(self.filters_len())) {
            let base = match onto {
                Onto::Zero => Some(&[0.0; LINE][..]),
                Onto::Row(bias) => Some(&bias[first..]),
                Onto::Output => None,
            };
            let source = (Source::Correlation { thin, filters }, base);
            synthesise(cpu, source, (dense, self.dense_tile(tile, first), own), work);
        }
        if (tile + 1).is_multiple_of(self.tiles_across()) {
            let Tile { start, rows, steps: [row_len, _], .. } =
                self.dense_tile(tile + 1 - self.tiles_across(), 0);
            finish(&mut dense[start..][..rows * row_len], start);
        }
    }
}

/// Scratch for the transforms.
struct Lent<'a> {
    work: &'a mut [f32],
    /// One channel's spectra of a [`Block`].
    lanes: &'a mut [f32],
    /// A block's patches, `[SIDE][SIDE][channels][LINE]`.
    pixels: &'a mut [f32],
}

/// Some tiles whose patches are transformed together, one in each lane.
struct Block {
    band: Shape,
    /// Where each patch starts in the band, and its first spectrum among the block's.
    corners: heapless::Vec<usize, LINE>,
    spectra: heapless::Vec<usize, LINE>,
}

impl Block {
    fn new(layer: &Spectral, tiles: Range<usize>) -> Self {
        let band = layer.band().shape;
        let spectra = (0..tiles.len()).map(|nth| nth * band.channels * SPECTRUM).collect();
        let corners = tiles.map(|tile| layer.corner(tile));
        let corners = corners.map(|[y, x]| y * band.row_len() + x * band.channels).collect();
        Self { band, corners, spectra }
    }

    fn lanes(&self) -> Range<usize> {
        0..self.corners.len()
    }

    fn row_len(&self) -> usize {
        SIDE * self.band.channels
    }

    fn rows(&self) -> Abreast<'_> {
        Abreast { starts: &self.corners, len: self.row_len() }
    }

    fn spectra(&self) -> Abreast<'_> {
        Abreast { starts: &self.spectra, len: SPECTRUM }
    }

    /// One channel of [`Lent::pixels`].
    fn patch(&self, channel: usize) -> Tile {
        let steps = [self.row_len() * LINE, self.band.channels * LINE];
        Tile { start: channel * LINE, rows: SIDE, columns: SIDE, steps }
    }
}

/// Multiplies the `own` lanes of a wide spectrum by [`SCALE`], and the others by zero.
fn scale(cpu: Cpu, spectrum: &mut [f32], own: Range<usize>) {
    let mut factors = [0.0; LINE];
    factors[own].fill(SCALE);
    vectorised!(cpu, |simd| for bin in spectrum.chunks_exact_mut(LINE) {
        sweep!(simd, LINE, |at| at.put(bin, at.get(bin) * at.get(&factors)));
    });
}
