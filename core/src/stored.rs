//! Memory for firmware: aligned arrays, and a model's floats as exports lay them out.

use crate::kernels::{LINE, SCALAR};
use crate::{Adapter, Error, Levels, Model, Network, Parameters, Room, Schedule, Stream, Watcher};

/// `N` floats, aligned for the vector units of small processors. In a `static`, zeros take no
/// flash, and other values take no RAM.
#[derive(Clone, Debug)]
#[repr(C, align(16))]
pub struct Aligned<const N: usize>(pub [f32; N]);

impl<const N: usize> Aligned<N> {
    /// An empty arena.
    pub const ZERO: Self = Self([0.0; N]);
}

/// A model at one site, over the floats of an export. They lie in this order: the weights, the
/// site, the constants, a frame of noise levels, the alarm threshold, and the warm-up.
#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    /// The network and its parameters.
    pub model: Model<'a>,
    /// `None`, and zeros in the floats, if the site was never calibrated.
    pub levels: Option<Levels<'a>>,
    /// Frames after a reset that are not scored.
    pub warm_up: u32,
}

impl<'a> Stored<'a> {
    /// The floats in an export of `network`.
    pub const fn len(network: &Network) -> usize {
        let parameters = network.weights_len() + network.site_len() + network.constants_len();
        parameters + network.frame().len() + 2
    }

    /// The floats of an arena in which [`Stored::stream`] and [`Stored::watcher`] run at full
    /// speed on a processor with a vector unit. It also holds the weights, packed for that unit.
    pub const fn fast_arena_len(network: &Network) -> usize {
        network.arena_len(Room::Ample) + Self::packing_len(network)
    }

    /// The same for [`Stored::adapter`].
    pub const fn fast_adapt_arena_len(network: &Network) -> usize {
        Adapter::arena_len(network, Room::Ample) + Self::packing_len(network)
    }

    /// The packed weights, and a line to align them by.
    const fn packing_len(network: &Network) -> usize {
        network.prepared_len().next_multiple_of(LINE) + LINE
    }

    /// Packs the weights into the start of a fast arena. Returns them, and the rest of it.
    fn pack(&self, arena: &'a mut [f32]) -> Result<(&'a [f32], &'a mut [f32]), Error> {
        let (network, skipped) =
            (self.model.network, arena.as_ptr().addr().wrapping_neg() / 4 % LINE);
        let (prepared, rest) = arena[skipped..].split_at_mut(Self::packing_len(network) - LINE);
        let prepared = &mut prepared[..network.prepared_len()];
        network.prepare(self.model.parameters().weights, prepared)?;
        Ok((prepared, rest))
    }

    /// Finds the parts of `floats`.
    pub fn new(network: &'a Network, floats: &'a [f32]) -> Result<Self, Error> {
        Error::check_len("the stored model", Self::len(network), floats.len())?;
        let (weights, rest) = floats.split_at(network.weights_len());
        let (site, rest) = rest.split_at(network.site_len());
        let (constants, rest) = rest.split_at(network.constants_len());
        let (noise, rest) = rest.split_at(network.frame().len());
        Ok(Self {
            model: Model::new(network, Parameters { weights, site, constants })?,
            levels: (rest[0] > 0.0).then_some(Levels { noise, threshold: rest[0] }),
            warm_up: rest[1] as u32,
        })
    }

    /// The floats that [`Stored::new`] takes.
    pub fn floats(&self) -> impl Iterator<Item = f32> {
        let Parameters { weights, site, constants } = self.model.parameters();
        let Levels { noise, threshold } =
            self.levels.unwrap_or(Levels { noise: &[], threshold: 0.0 });
        let noise = noise.iter().chain(core::iter::repeat(&0.0));
        let parameters = [weights, site, constants].into_iter().flatten();
        let grids = parameters.chain(noise.take(self.model.network.frame().len()));
        grids.copied().chain([threshold, self.warm_up as f32])
    }

    /// Forecasts, in [`Network::arena_len`] floats, or faster in [`Stored::fast_arena_len`].
    pub fn stream(self, arena: &'a mut [f32]) -> Result<Stream<'a>, Error> {
        if SCALAR || arena.len() < Self::fast_arena_len(self.model.network) {
            return Stream::new(self.model, arena);
        }
        let (prepared, arena) = self.pack(arena)?;
        Stream::new(self.model.with_prepared(prepared)?, arena)
    }

    /// Forecasts and raises alarms at the stored site, in as many floats.
    pub fn watcher(self, arena: &'a mut [f32]) -> Result<Watcher<'a>, Error> {
        let levels = self.levels.ok_or(Error::Invalid {
            subject: "alarm levels",
            rule: "the site has none; learn them with `locdep adapt` or an Adapter",
        })?;
        Watcher::new(self.stream(arena)?, levels, self.warm_up)
    }

    /// Learns a new site and then raises alarms, in [`Adapter::arena_len`] floats, or faster in
    /// [`Stored::fast_adapt_arena_len`].
    pub fn adapter(self, arena: &'a mut [f32]) -> Result<Adapter<'a>, Error> {
        let schedule = Schedule::new(self.warm_up);
        if SCALAR || arena.len() < Self::fast_adapt_arena_len(self.model.network) {
            return Adapter::new(self.model, schedule, arena);
        }
        let (prepared, arena) = self.pack(arena)?;
        Adapter::new(self.model, schedule, arena)?.with_prepared(prepared)
    }
}
