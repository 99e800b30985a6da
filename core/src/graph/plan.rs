//! Placing every value in memory.
//!
//! In a stream's arena, values whose lifetimes do not meet share floats, and even a state's slot
//! is lent out between its last read and its next write. Gradients live exactly as long as their
//! values, in reverse, so they are planned alike. On a tape nothing is shared.
//!
//! A transposed convolution holds a coarse grid and a fine one at once, which is often a step's
//! peak. Where that makes the arena smaller, it overwrites its input.

use super::{Network, Value};
use crate::kernels::LINE;
use crate::layers::Room;

/// Floats `at..at + len` from node `first` to node `last`, counting nodes from 1.
#[derive(Clone, Copy)]
struct Block {
    at: u32,
    len: u32,
    first: u8,
    last: u8,
    pinned: bool,
    placed: bool,
}

/// After the last node.
const END: u8 = u8::MAX;

/// Blocks are the values, then each node's scratch, each state's slot at the end, and the output.
const SCRATCH: usize = Network::MAX_VALUES;
const SLOTS: usize = SCRATCH + Network::MAX_NODES;
const OUTPUT: usize = SLOTS + Network::MAX_STATES;
type Blocks = [Block; OUTPUT + 1];

/// Whole cache lines, so that an aligned arena has aligned values.
const fn lines(len: usize) -> usize {
    len.div_ceil(LINE).saturating_mul(LINE)
}

const fn block(len: usize, first: u8, last: u8) -> Block {
    Block { at: 0, len: lines(len) as u32, first, last, pinned: false, placed: false }
}

impl Network {
    /// An upper bound of every length that planning computes. Saturates.
    pub(super) const fn unplanned_len(&self) -> usize {
        let (mut total, mut index) = (self.scratch_len(Room::Ample, true), 0);
        while index < self.value_count {
            total = total.saturating_add(lines(self.grids[index].shape.len()));
            index += 1;
        }
        total
    }

    pub(super) const fn plan(&mut self) {
        self.gradients_len = self.plan_arena(false);
        let mut index = 0;
        while index < self.value_count {
            self.grids[index].in_gradients = self.grids[index].in_arena;
            if !self.is_state(Value(index as u8)) {
                self.grids[index].in_tape = self.step_len as u32;
                self.step_len += lines(self.grids[index].shape.len());
            }
            index += 1;
        }
        self.arena_len = self.plan_arena(true);
        if self.arena_len >= self.gradients_len {
            self.arena_len = self.plan_arena(false);
        }
    }

    /// Places values, scratch and the output in a stream's arena, and returns its length.
    const fn plan_arena(&mut self, in_place: bool) -> usize {
        let mut blocks = self.lifetimes();
        self.pin_states(&mut blocks);
        let mut index = 0;
        while index < self.node_count {
            let node = &self.nodes[index];
            let input = &mut blocks[node.inputs[0].index()];
            self.nodes[index].in_place = in_place
                && matches!(self.conv_layer(node), Some(layer) if layer.can_run_in_place())
                && input.last as usize == index + 1
                && !(node.observes || node.residual.is_some() || self.is_state(node.inputs[0]));
            input.last -= self.nodes[index].in_place as u8;
            index += 1;
        }
        let len = place_best(&mut blocks);
        self.output_at = blocks[OUTPUT].at as usize;
        index = 0;
        while index < self.value_count {
            self.grids[index].in_arena = blocks[index].at;
            index += 1;
        }
        index = 0;
        while index < self.node_count {
            self.nodes[index].scratch_at = blocks[SCRATCH + index].at;
            index += 1;
        }
        len
    }

    const fn is_state(&self, value: Value) -> bool {
        let mut index = 0;
        while index < self.state_count {
            if self.states[index].old.0 == value.0 || self.states[index].new.0 == value.0 {
                return true;
            }
            index += 1;
        }
        false
    }

    const fn lifetimes(&self) -> Blocks {
        let mut blocks = [block(0, 0, 0); OUTPUT + 1];
        let mut index = 0;
        while index < self.value_count {
            blocks[index] = block(self.grids[index].shape.len(), 0, 0);
            index += 1;
        }
        index = 0;
        while index < self.node_count {
            let (node, now) = (&self.nodes[index], index as u8 + 1);
            let mut input = 0;
            while input < node.inputs().len() {
                blocks[node.inputs[input].index()].last = now;
                input += 1;
            }
            if let Some(residual) = node.residual {
                blocks[residual.index()].last = now;
            }
            if let Some(otherwise) = node.otherwise {
                blocks[otherwise.index()].last = now;
            }
            let [first, second] = node.outputs;
            blocks[first.index()] = block(self.shape(first).len(), now, now);
            blocks[second.index()] = block(self.shape(second).len(), now, now);
            blocks[SCRATCH + index] =
                block(self.node_scratch_len(node, Room::Least, false), now, now);
            index += 1;
        }
        blocks[self.forecast[1].index()].last = END;
        blocks[OUTPUT] = block(self.frame.len(), END, END);
        blocks
    }

    /// Lays the states out after one line that holds the count of frames seen.
    const fn pin_states(&mut self, blocks: &mut Blocks) {
        self.state_len = LINE;
        let mut index = 0;
        while index < self.state_count {
            let (old, new) = (self.states[index].old.index(), self.states[index].new.index());
            let at = self.state_len as u32;
            blocks[old] = Block { at, pinned: true, ..blocks[old] };
            blocks[new].last = END;
            // A new value is written into the slot if the old one is dead by then; else the
            // step ends by copying it there.
            let producer = &self.nodes[blocks[new].first as usize - 1];
            let is_held = blocks[new].first == blocks[old].last
                && producer.only_falls_back_on(self.states[index].old);
            self.held |= (is_held as u64) << old | (is_held as u64) << new;
            if blocks[new].first > blocks[old].last || is_held {
                blocks[new] = Block { at, pinned: true, ..blocks[new] };
            } else {
                blocks[SLOTS + index] = Block { first: END, last: END, ..blocks[old] };
            }
            (self.grids[old].in_tape, self.grids[new].in_tape) = (at, at);
            self.state_len += blocks[old].len as usize;
            index += 1;
        }
    }
}

/// Which blocks are placed first. Neither order is always the better one.
#[derive(Clone, Copy)]
enum Order {
    Largest,
    Longest,
}

const fn place_best(blocks: &mut Blocks) -> usize {
    let (largest, longest) = (place(blocks, Order::Largest), place(blocks, Order::Longest));
    if longest < largest { longest } else { place(blocks, Order::Largest) }
}

/// Puts each block that is not pinned at the lowest offset that is free for its lifetime.
const fn place(blocks: &mut Blocks, order: Order) -> usize {
    let mut index = 0;
    while index < blocks.len() {
        blocks[index].placed = blocks[index].pinned;
        index += 1;
    }
    while let Some(next) = first_unplaced(blocks, order) {
        let Block { len, first, last, .. } = blocks[next];
        let (mut at, mut index) = (LINE as u32, 0);
        while index < blocks.len() {
            let other = &blocks[index];
            index += 1;
            let meets = other.placed && other.first <= last && first <= other.last;
            if meets && other.at < at + len && at < other.at + other.len {
                (at, index) = (other.at + other.len, 0);
            }
        }
        blocks[next] = Block { at, placed: true, ..blocks[next] };
    }
    let (mut end, mut index) = (0, 0);
    while index < blocks.len() {
        let Block { at, len, .. } = blocks[index];
        end = if at + len > end { at + len } else { end };
        index += 1;
    }
    end as usize
}

const fn first_unplaced(blocks: &Blocks, order: Order) -> Option<usize> {
    let (mut best, mut most, mut index) = (None, 0, 0);
    while index < blocks.len() {
        let Block { len, first, last, placed, .. } = blocks[index];
        let rank = match order {
            Order::Largest => len as u64,
            Order::Longest => len as u64 * (1 + (last - first) as u64),
        };
        if !placed && rank > most {
            (best, most) = (Some(index), rank);
        }
        index += 1;
    }
    best
}
