//! The weights as filters, and the filters' gradient as that of the weights.
//!
//! A filter is the conjugate spectrum of one pair of channels' taps, so that multiplying by it
//! correlates. Filters are `[lines][patched channels][SPECTRUM][LINE]`, and then for the tail
//! `[channels][patched channels][SPECTRUM]`.

use super::{MOST_KERNEL, Spectral};
use crate::kernels::bins::{Source, Uses, WIDE, analyse, conjugate, synthesise};
use crate::kernels::fourier::{SCALE, SPECTRUM, Tile, WORK};
use crate::kernels::pointwise::Runs;
use crate::kernels::shuffle::Abreast;
use crate::kernels::{Cpu, LINE};

/// Floats of scratch for either way: a transform's, a wide spectrum, and a line of channels' taps.
pub(super) const SCRATCH: usize = WORK + WIDE + MOST_KERNEL * MOST_KERNEL * LINE;

/// The filters between one patched channel and up to a line of dense ones.
struct Line {
    /// Where they start in the weights, and among the filters.
    taps: usize,
    filters: usize,
    /// From the weights to `[kernel][kernel][LINE]`.
    packing: Runs,
}

impl Spectral {
    pub(super) const fn filters_len(&self) -> usize {
        self.0.dense.channels * self.thin_len()
    }

    /// The filters, and the scratch for making them, which is too much for a small stack.
    pub const fn prepared_len(&self) -> usize {
        self.filters_len() + SCRATCH
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        let (thin, dense) = (self.0.patched.channels, self.0.dense.channels);
        (0..dense).step_by(LINE).flat_map(move |first| {
            let (count, len) = (self.0.kernel.pow(2), LINE.min(dense - first));
            (0..thin).map(move |channel| Line {
                taps: channel * dense + first,
                filters: first * self.thin_len()
                    + channel * if len < LINE { SPECTRUM } else { WIDE },
                packing: Runs { count, len, from_step: thin * dense, to_step: LINE },
            })
        })
    }

    fn packed_taps(&self) -> Tile {
        let kernel = self.0.kernel;
        Tile { start: 0, rows: kernel, columns: kernel, steps: [kernel * LINE, LINE] }
    }

    /// Where each of a line of thin spectra starts.
    pub(super) fn thin_starts(&self) -> [usize; LINE] {
        core::array::from_fn(|lane| lane * self.thin_len())
    }

    pub fn prepare(&self, cpu: Cpu, weights: &[f32], prepared: &mut [f32]) {
        let (prepared, scratch) = prepared.split_at_mut(self.filters_len());
        // Lanes that no channel fills are computed all the same.
        scratch[..SCRATCH].fill(0.0);
        let ([work, wide, packed], starts) = (split(scratch), self.thin_starts());
        for Line { taps, filters, packing } in self.lines() {
            packing.copy(cpu, &weights[taps..], packed);
            let uses = Uses { spectrum: Some(wide), ..Uses::default() };
            analyse(cpu, (packed, self.packed_taps(), packing.len), uses, work);
            conjugate(cpu, wide, SCALE);
            if packing.len == LINE {
                prepared[filters..][..WIDE].copy_from_slice(wide);
            } else {
                let tail = Abreast { starts: &starts[..packing.len], len: SPECTRUM };
                tail.to_runs(cpu, wide, false, &mut prepared[filters..]);
            }
        }
    }

    /// The adjoint of [`Spectral::prepare`]. It adds to `d_weights`, and spoils `d_filters`.
    pub(super) fn add_to_weights(
        &self,
        cpu: Cpu,
        [d_filters, d_weights, scratch]: [&mut [f32]; 3],
    ) {
        let ([work, wide, packed], starts) = (split(scratch), self.thin_starts());
        for Line { taps, filters, packing } in self.lines() {
            let wide = if packing.len == LINE {
                &mut d_filters[filters..][..WIDE]
            } else {
                let tail = Abreast { starts: &starts[..packing.len], len: SPECTRUM };
                tail.to_lanes(cpu, &d_filters[filters..], wide);
                &mut *wide
            };
            conjugate(cpu, wide, SCALE);
            let source = (Source::Spectrum(wide), Some(&[0.0; LINE][..]));
            synthesise(cpu, source, (packed, self.packed_taps(), packing.len), work);
            packing.reversed().add(cpu, packed, &mut d_weights[taps..]);
        }
    }
}

fn split(scratch: &mut [f32]) -> [&mut [f32]; 3] {
    let (work, rest) = scratch.split_at_mut(WORK);
    let (wide, packed) = rest.split_at_mut(WIDE);
    [work, wide, packed]
}
