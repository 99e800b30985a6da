//! The memory that a model takes in firmware, and choosing a model by it.

use anyhow::{Result, bail};
use locdep_core::{Adapter, Aligned, Architecture, Network, Pgp, Room, Spec, Stored, Vln, Warp};
use serde::Serialize;

/// An [`Aligned`] array takes room for a multiple of this many floats.
const ALIGNED_FLOATS: usize = align_of::<Aligned<0>>() / size_of::<f32>();

/// The sizes of an exported model's statics. Code and stack come on top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Footprint {
    /// The arena that streams frames and raises alarms.
    pub ram_bytes: usize,
    /// The weights, one site, the scaling, the mask and the alarm levels.
    pub flash_bytes: usize,
    /// The arena that streams frames, raises alarms and learns its site.
    pub adapt_ram_bytes: usize,
}

impl Footprint {
    pub fn of(network: &Network) -> Self {
        let bytes = |floats| size_of::<f32>() * usize::next_multiple_of(floats, ALIGNED_FLOATS);
        Self {
            ram_bytes: bytes(network.arena_len(Room::Least)),
            flash_bytes: bytes(Stored::len(network)),
            adapt_ram_bytes: bytes(Adapter::arena_len(network, Room::Least)),
        }
    }
}

/// Widths are tried from one eighth of those given up to twice them. Wider models learn too
/// slowly to pay.
const EIGHTHS: std::ops::RangeInclusive<usize> = 1..=16;

/// `spec` with the most channels whose [`Footprint`] is within `ram` and `flash` bytes.
/// With neither limit it is `spec` itself.
pub fn largest_that_fits(spec: Spec, ram: Option<usize>, flash: Option<usize>) -> Result<Spec> {
    if ram.is_none() && flash.is_none() {
        return Ok(spec);
    }
    let fits = |size: Footprint| {
        ram.is_none_or(|ram| size.ram_bytes <= ram)
            && flash.is_none_or(|flash| size.flash_bytes <= flash)
    };
    let mut candidates = EIGHTHS.rev().map(|eighths| widened(spec, eighths));
    match candidates.find(|spec| spec.network().is_ok_and(|network| fits(Footprint::of(&network))))
    {
        Some(spec) => Ok(spec),
        None => {
            let least = Footprint::of(&widened(spec, *EIGHTHS.start()).network()?);
            bail!(
                "no such model of {} frames fits: the smallest needs --ram {}K --flash {}K; \
                 allow that much, or shrink the frames with --size",
                spec.frame,
                least.ram_bytes.div_ceil(1024),
                least.flash_bytes.div_ceil(1024)
            )
        }
    }
}

fn widened(spec: Spec, eighths: usize) -> Spec {
    // The kernels work on four channels at a time.
    let scale = |channels: usize| (channels * eighths / 8 / 4 * 4).max(2);
    let architecture = match spec.architecture {
        Architecture::Warp(warp) => Architecture::Warp(Warp {
            fine: scale(warp.fine),
            middle: scale(warp.middle),
            coarse: scale(warp.coarse),
            ..warp
        }),
        Architecture::Vln(vln) => Architecture::Vln(Vln { width: scale(vln.width), ..vln }),
        Architecture::Pgp(pgp) => Architecture::Pgp(Pgp {
            factors: scale(pgp.factors),
            mappings: scale(pgp.mappings),
            ..pgp
        }),
    };
    Spec { architecture, ..spec }
}

#[cfg(test)]
mod tests {
    use locdep_core::{Location, Loss, Shape};

    use super::*;

    const FRAME: Shape = Shape::new(24, 32, 1);

    fn specs() -> [Spec; 3] {
        [
            Architecture::Warp(Warp::for_frame(FRAME)),
            Architecture::Vln(Vln::PAPER),
            Architecture::Pgp(Pgp::PAPER),
        ]
        .map(|architecture| Spec {
            architecture,
            frame: FRAME,
            location: Location::Ldc,
            loss: Loss::Mse,
        })
    }

    fn footprint(spec: Spec) -> Footprint {
        Footprint::of(&spec.network().unwrap())
    }

    #[test]
    fn the_choice_fits_to_the_byte() {
        for spec in specs() {
            assert_eq!(largest_that_fits(spec, None, None).unwrap(), spec);
            let flash = footprint(spec).flash_bytes;
            let chosen = |flash| footprint(largest_that_fits(spec, None, Some(flash)).unwrap());
            assert_eq!(chosen(flash).flash_bytes, flash);
            assert!(chosen(flash - 1).flash_bytes < flash);
            assert!(chosen(4 * flash).flash_bytes > flash);
        }
    }

    #[test]
    fn the_sizes_in_a_refusal_are_enough() {
        for spec in specs() {
            let message = largest_that_fits(spec, Some(1024), None).unwrap_err().to_string();
            let after = |option| {
                let rest = message.split_once(option).unwrap().1;
                1024 * rest.split_once('K').unwrap().0.parse::<usize>().unwrap()
            };
            let (ram, flash) = (after("--ram "), after("--flash "));
            let chosen = footprint(largest_that_fits(spec, Some(ram), Some(flash)).unwrap());
            assert!(chosen.ram_bytes <= ram && chosen.flash_bytes <= flash);
            largest_that_fits(spec, Some(ram - 1024), Some(flash)).unwrap_err();
        }
    }
}
