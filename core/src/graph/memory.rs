//! Finding values in one big slice, and borrowing several of them at once.

use core::ops::Range;

use super::{Network, Node, Value};
use crate::kernels::DESKTOP;
use crate::layers::Room;

/// Where a step's values lie.
#[derive(Clone, Copy)]
pub(crate) enum Places {
    /// As planned. `spare` is the start of ample scratch, where the arena has that.
    Arena { spare: Option<usize> },
    /// The values' gradients, as planned.
    Gradients,
    /// Each in a place of its own: the states before and after the step, and the other values.
    /// Scratch comes first. In a free step on a desktop, held states lie among those at `held`.
    Tape {
        old: usize,
        new: usize,
        held: [Option<usize>; DESKTOP as usize],
        step: usize,
        scratch_len: usize,
    },
}

impl Places {
    pub fn of(self, network: &Network, value: Value) -> Range<usize> {
        let grid = &network.grids[value.index()];
        let start = match self {
            Self::Arena { .. } => grid.in_arena as usize,
            Self::Gradients => grid.in_gradients as usize,
            Self::Tape { old, new, held, step, .. } => {
                let [old, new] = match held[..] {
                    [Some(held)] if network.is_held(value) => [held; 2],
                    _ => [old, new],
                };
                let state = network.states().iter().find_map(|state| {
                    (state.old == value).then_some(old).or((state.new == value).then_some(new))
                });
                state.unwrap_or(step) + grid.in_tape as usize
            }
        };
        start..start + grid.shape.len()
    }

    /// Whether what `node` would copy in a free step already lies in its output.
    #[inline(never)]
    pub(super) fn holds(self, network: &Network, node: &Node) -> bool {
        node.otherwise
            .is_some_and(|value| self.of(network, value) == self.of(network, node.output()))
    }

    pub(super) fn scratch(self, network: &Network, node: &Node) -> Range<usize> {
        let (start, len) = match self {
            Self::Arena { spare: Some(start) } => {
                (start, network.node_scratch_len(node, Room::Ample, false))
            }
            Self::Arena { spare: None } => {
                (node.scratch_at as usize, network.node_scratch_len(node, Room::Least, false))
            }
            Self::Gradients => (0, 0),
            Self::Tape { scratch_len, .. } => (0, scratch_len),
        };
        start..start + len
    }

    /// A node's outputs; the second is empty where it has only one.
    pub(super) fn outputs(self, network: &Network, node: &Node) -> [Range<usize>; 2] {
        let second = node.outputs().get(1).map_or(0..0, |&value| self.of(network, value));
        [self.of(network, node.output()), second]
    }
}

/// What is left of a slice after [`carve`]: up to four pieces, each with its start.
pub(super) struct Rest<'a>([(usize, &'a mut [f32]); 4]);

impl Rest<'_> {
    fn locate(&self, range: Range<usize>) -> (usize, Range<usize>) {
        let piece = self.0.iter().rposition(|(start, _)| *start <= range.start).unwrap_or(0);
        let start = self.0[piece].0;
        (piece, range.start - start..range.end - start)
    }

    pub fn get(&self, range: Range<usize>) -> &[f32] {
        let (piece, range) = self.locate(range);
        &self.0[piece].1[range]
    }

    pub fn get_mut(&mut self, range: Range<usize>) -> &mut [f32] {
        let (piece, range) = self.locate(range);
        &mut self.0[piece].1[range]
    }
}

/// Borrows three disjoint ranges of `memory`, and keeps the rest within reach.
pub(super) fn carve(
    mut memory: &mut [f32],
    ranges: [Range<usize>; 3],
) -> ([&mut [f32]; 3], Rest<'_>) {
    let ranges = ranges.map(|range| if range.is_empty() { 0..0 } else { range });
    let mut order = [0, 1, 2];
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        if ranges[order[a]].end > ranges[order[b]].end {
            order.swap(a, b);
        }
    }
    let mut taken: [&mut [f32]; 3] = Default::default();
    let mut rest = Rest(Default::default());
    let mut start = 0;
    for (piece, index) in order.into_iter().enumerate() {
        let (before, after) = memory.split_at_mut(ranges[index].start - start);
        (taken[index], memory) = after.split_at_mut(ranges[index].len());
        rest.0[piece] = (start, before);
        start = ranges[index].end;
    }
    rest.0[3] = (start, memory);
    (taken, rest)
}
