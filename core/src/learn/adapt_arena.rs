//! Where an [`Adapter`](super::Adapter) keeps things in its arena.

use super::adapt_saved::saved_floats;
use crate::kernels::LINE;
use crate::{Keep, Network, Room, TapeSize};

/// The most frames that one update learns from.
pub(super) const WINDOW: usize = 10;

const PARTS: usize = 7;

/// The arena, in order.
pub(super) struct Parts<'a> {
    pub site: &'a mut [f32],
    /// Sums of squared errors until the noise is known.
    pub noise: &'a mut [f32],
    pub forecast: &'a mut [f32],
    pub moments: &'a mut [f32],
    pub gradient: &'a mut [f32],
    /// The latest frames, oldest first.
    pub window: &'a mut [f32],
    /// The stream's arena. The saved bytes borrow what follows the state, and a tape borrows all.
    pub work: &'a mut [f32],
}

/// The lengths of the [`Parts`]. Each starts on a cache line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    lens: [usize; PARTS],
    pub tape: TapeSize,
}

const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Layout {
    pub const fn new(network: &Network, room: Room) -> Self {
        let (frame, location) = (network.frame().len(), network.location_len());
        let keep = if matches!(room, Room::Least) { Keep::Nothing } else { Keep::States };
        let tape = TapeSize { steps: WINDOW - 1, keep, room };
        let learns = (location > 0) as usize;
        let saving = network.state_len().saturating_add(saved_floats(network));
        let lens = [
            network.site_len(),
            frame,
            frame,
            2 * location,
            location,
            learns * WINDOW * frame,
            larger(network.arena_len(room), larger(learns * tape.len(network), saving)),
        ];
        Self { lens, tape }
    }

    const fn start(&self, part: usize) -> usize {
        let (mut start, mut index) = (0usize, 0);
        while index < part {
            start = start.saturating_add(self.lens[index].next_multiple_of(LINE));
            index += 1;
        }
        start
    }

    /// Saturates.
    pub const fn len(&self) -> usize {
        self.start(PARTS - 1).saturating_add(self.lens[PARTS - 1])
    }

    pub fn split<'a>(&self, mut arena: &'a mut [f32]) -> Parts<'a> {
        let [site, noise, forecast, moments, gradient, window, work] = self.lens.map(|len| {
            let rest = core::mem::take(&mut arena);
            let (part, rest) = rest.split_at_mut(len.next_multiple_of(LINE).min(rest.len()));
            arena = rest;
            &mut part[..len]
        });
        Parts { site, noise, forecast, moments, gradient, window, work }
    }

    fn part<'a>(&self, index: usize, arena: &'a [f32]) -> &'a [f32] {
        &arena[self.start(index)..][..self.lens[index]]
    }

    pub fn site<'a>(&self, arena: &'a [f32]) -> &'a [f32] {
        self.part(0, arena)
    }

    pub fn noise<'a>(&self, arena: &'a [f32]) -> &'a [f32] {
        self.part(1, arena)
    }

    pub fn forecast<'a>(&self, arena: &'a [f32]) -> &'a [f32] {
        self.part(2, arena)
    }
}
