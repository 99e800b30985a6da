//! One pass over a layer's tiles, in any direction.

use core::ops::Range;

use super::block::Block;
use super::{Spectral, filters};
use crate::kernels::bins::{Source, Uses, WIDE, analyse, synthesise};
use crate::kernels::fourier::{SIDE, SPECTRUM};
use crate::kernels::pointwise::Runs;
use crate::kernels::product::Onto;
use crate::kernels::shuffle::Abreast;
use crate::kernels::{Cpu, LINE};
use crate::layers::scatter::{Targets, drain};
use crate::layers::window::Gather;

/// What a pass does. Its parts share the transforms that they have in common.
#[derive(Default)]
pub(in crate::layers) struct Work<'a> {
    /// The patched side, for `gather` and `d_weights`.
    pub patched: &'a [&'a [f32]],
    /// The dense side, for `targets` and `d_weights`.
    pub dense: &'a [f32],
    pub gather: Option<Gather<'a>>,
    pub d_weights: Option<&'a mut [f32]>,
    /// Where `dense · weightsᵀ` is added.
    pub targets: Option<Targets<'a>>,
}

/// The patched side, or its gradient, in each of its forms.
struct Patches<'a> {
    band: &'a mut [f32],
    /// A block's spectra as `[channels][SPECTRUM][tiles]`, and as `[tiles][channels][SPECTRUM]`.
    wide: &'a mut [f32],
    thin: &'a mut [f32],
}

struct Pass<'a> {
    layer: Spectral,
    cpu: Cpu,
    filters: &'a [f32],
    /// Empty where it is not wanted.
    d_filters: &'a mut [f32],
    patches: Patches<'a>,
    /// Only its first channels are computed, `wanted` of them.
    d_patches: Patches<'a>,
    wanted: usize,
    /// The tail's band as it is read, and as it is written.
    tails: [&'a mut [f32]; 2],
    /// A [`Block`]'s lanes.
    pixels: &'a mut [f32],
    work: &'a mut [f32],
}

impl Spectral {
    /// The lengths of the slices in a [`Pass`]; whole lines come first, and stay aligned.
    const fn parts(&self) -> [usize; 11] {
        let (band, tail, spectra) = (self.band().shape, self.tail_band(), self.thin_len() * LINE);
        let channels = if tail.channels > band.channels { tail.channels } else { band.channels };
        let (pixels, band, tail) = (SIDE * SIDE * channels * LINE, band.len(), tail.len());
        let (work, d_filters) = (filters::SCRATCH, self.filters_len());
        [work, pixels, spectra, spectra, spectra, spectra, d_filters, band, band, tail, tail]
    }

    pub const fn scratch_len(&self) -> usize {
        let (parts, mut total, mut index) = (self.parts(), 0_usize, 0);
        while index < parts.len() {
            total = total.saturating_add(parts[index]);
            index += 1;
        }
        total
    }

    pub fn run(&self, cpu: Cpu, filters: &[f32], job: Work, mut scratch: &mut [f32]) {
        let Work { patched, dense, mut gather, d_weights, mut targets } = job;
        let [work, pixels, wide, thin, d_wide, d_thin, d_filters, band, d_band, read, written] =
            self.parts().map(|len| scratch.split_off_mut(..len).unwrap_or_default());
        // Last inputs that need no gradient, such as coordinates, get none.
        let wanted = targets.as_mut().map_or(0, |(targets, channels)| {
            let last = (0..channels.len()).rfind(|&index| targets.get(index).is_some());
            last.map_or(0, |last| channels[..=last].iter().sum())
        });
        let mut pass = Pass {
            layer: *self,
            cpu,
            filters,
            d_filters: if d_weights.is_some() { d_filters } else { &mut [] },
            patches: Patches { band, wide, thin },
            d_patches: Patches { band: d_band, wide: d_wide, thin: d_thin },
            wanted,
            tails: [read, written],
            pixels,
            work,
        };
        let reads_patches = gather.is_some() || d_weights.is_some();
        let reads_dense = wanted > 0 || d_weights.is_some();
        pass.d_filters.fill(0.0);
        if reads_patches {
            self.band().fill(cpu, pass.patches.band, patched);
        }
        if wanted > 0 {
            pass.d_patches.band.fill(0.0);
        }
        if reads_dense && self.tail_band().pixels() > self.0.dense.pixels() {
            pass.tails[0].fill(0.0);
        }
        for first in (0..self.tiles()).step_by(LINE) {
            let tiles = first..self.tiles().min(first + LINE);
            if reads_patches {
                pass.analyse_patches(tiles.clone());
            }
            if let Some(gather) = &mut gather {
                pass.gather(tiles.clone(), gather);
            }
            if reads_dense {
                pass.analyse_lines(tiles.clone(), dense);
                pass.analyse_tail(tiles.clone());
            }
            if wanted > 0 {
                pass.synthesise_patches(tiles);
            }
        }
        if let Some(targets) = targets.filter(|_| wanted > 0) {
            drain(cpu, &self.band(), pass.d_patches.band, targets);
        }
        if let Some(d_weights) = d_weights {
            self.add_to_weights(cpu, [pass.d_filters, d_weights, pass.work]);
        }
    }

    /// The filters of `count` dense channels from `first` on.
    fn filters(&self, first: usize, count: usize) -> Range<usize> {
        first * self.thin_len()..(first + count) * self.thin_len()
    }

    /// For each row of pixels in `tile`: the move from its tail to the band, and where that is.
    fn tail_rows(&self, tile: usize) -> impl Iterator<Item = (Runs, usize, usize)> {
        let (dense, band, top) = (self.0.dense, self.tail_band(), self.corner(tile)[0]);
        let (count, len) = (dense.width, self.tail());
        let runs = Runs { count, len, from_step: dense.channels, to_step: band.channels };
        let rows = if len > 0 { self.dense_tile(tile, 0).rows } else { 0 };
        (top..top + rows)
            .map(move |y| (runs, y * dense.row_len() + self.wide(), y * band.row_len()))
    }
}

impl Pass<'_> {
    fn analyse_patches(&mut self, tiles: Range<usize>) {
        let Self { layer, cpu, ref mut patches, .. } = *self;
        let (count, starts) = (tiles.len(), layer.thin_starts());
        let block = Block::new(&layer, tiles, layer.band().shape, SIDE);
        block.read(cpu, patches.band, self.pixels);
        for (channel, wide) in patches.wide.chunks_exact_mut(WIDE).enumerate() {
            let uses = Uses { spectrum: Some(wide), ..Uses::default() };
            analyse(cpu, (self.pixels, block.tile(channel), count), uses, self.work);
            let thin = &mut patches.thin[channel * SPECTRUM..];
            Abreast { starts: &starts[..count], len: SPECTRUM }.to_runs(cpu, wide, false, thin);
        }
    }

    /// Adds the block's gradient to the band, and spoils the channels that are not wanted.
    fn synthesise_patches(&mut self, tiles: Range<usize>) {
        let (Self { layer, cpu, .. }, count) = (&*self, tiles.len());
        let (cpu, block) = (*cpu, Block::new(layer, tiles, layer.band().shape, SIDE));
        for (channel, wide) in self.d_patches.wide.chunks_exact(WIDE).take(self.wanted).enumerate()
        {
            let source = (Source::Spectrum(wide), Some(&[0.0; LINE][..]));
            synthesise(cpu, source, (self.pixels, block.tile(channel), count), self.work);
        }
        block.write(cpu, self.pixels, true, self.d_patches.band);
    }

    /// Writes the dense side, and finishes each row of tiles while it is in the cache.
    fn gather(&mut self, tiles: Range<usize>, Gather { onto, dense, finish, .. }: &mut Gather) {
        let Self { layer, cpu, filters, ref patches, tails: [_, ref mut tail], .. } = *self;
        let bias = |channel: usize| if let Onto::Row(bias) = *onto { bias[channel] } else { 0.0 };
        let adds = matches!(onto, Onto::Output);
        if layer.tail() > 0 {
            let block = Block::new(&layer, tiles.clone(), layer.tail_band(), layer.side());
            for (nth, channel) in (layer.wide()..layer.0.dense.channels).enumerate() {
                let product = Source::Product(&filters[layer.filters(channel, 1)], patches.wide);
                let to = (&mut *self.pixels, block.tile(nth), tiles.len());
                synthesise(cpu, (product, Some(&[bias(channel); LINE])), to, self.work);
            }
            block.write(cpu, self.pixels, false, tail);
        }
        for (tile, thin) in tiles.zip(patches.thin.chunks_exact(layer.thin_len())) {
            for first in (0..layer.wide()).step_by(LINE) {
                let base: [f32; LINE] = core::array::from_fn(|lane| bias(first + lane));
                let product = Source::Product(thin, &filters[layer.filters(first, LINE)]);
                let to = (&mut **dense, layer.dense_tile(tile, first), LINE);
                synthesise(cpu, (product, (!adds).then_some(&base)), to, self.work);
            }
            if !(tile + 1).is_multiple_of(layer.tiles_across()) {
                continue;
            }
            for (runs, to, from) in layer.tail_rows(tile) {
                let (runs, from, to) = (runs.reversed(), &tail[from..], &mut dense[to..]);
                if adds { runs.add(cpu, from, to) } else { runs.copy(cpu, from, to) }
            }
            let rows = layer.dense_tile(tile + 1 - layer.tiles_across(), 0);
            finish(&mut dense[rows.start..][..rows.rows * rows.steps[0]], rows.start);
        }
    }

    /// Starts the gradient of the block's patches, and adds to that of the filters.
    fn analyse_lines(&mut self, tiles: Range<usize>, dense: &[f32]) {
        let Self { layer, cpu, filters, wanted, ref patches, ref mut d_patches, .. } = *self;
        for (nth, tile) in tiles.clone().enumerate() {
            if tile.is_multiple_of(layer.tiles_across()) {
                for (runs, from, to) in layer.tail_rows(tile) {
                    runs.copy(cpu, &dense[from..], &mut self.tails[0][to..]);
                }
            }
            let thin = &patches.thin[nth * layer.thin_len()..][..layer.thin_len()];
            let d_thin = &mut d_patches.thin[nth * layer.thin_len()..][..wanted * SPECTRUM];
            d_thin.fill(0.0);
            for first in (0..layer.wide()).step_by(LINE) {
                let own = layer.filters(first, LINE);
                let uses = Uses {
                    spectrum: None,
                    totals: (&filters[own.clone()], d_thin),
                    products: (thin, self.d_filters.get_mut(own).unwrap_or_default()),
                };
                analyse(cpu, (dense, layer.dense_tile(tile, first), LINE), uses, self.work);
            }
        }
        let thin = Abreast { starts: &layer.thin_starts()[..tiles.len()], len: SPECTRUM };
        for (channel, wide) in d_patches.wide.chunks_exact_mut(WIDE).take(wanted).enumerate() {
            thin.to_lanes(cpu, &d_patches.thin[channel * SPECTRUM..], wide);
        }
    }

    /// Adds the tail's share to both. Filters and patches have swapped their parts.
    fn analyse_tail(&mut self, tiles: Range<usize>) {
        let (layer, cpu, count) = (self.layer, self.cpu, tiles.len());
        if layer.tail() == 0 {
            return;
        }
        let block = Block::new(&layer, tiles, layer.tail_band(), layer.side());
        block.read(cpu, self.tails[0], self.pixels);
        for (nth, channel) in (layer.wide()..layer.0.dense.channels).enumerate() {
            let own = layer.filters(channel, 1);
            let uses = Uses {
                spectrum: None,
                totals: (
                    self.patches.wide,
                    self.d_filters.get_mut(own.clone()).unwrap_or_default(),
                ),
                products: (&self.filters[own], &mut self.d_patches.wide[..self.wanted * WIDE]),
            };
            analyse(cpu, (self.pixels, block.tile(nth), count), uses, self.work);
        }
    }
}
