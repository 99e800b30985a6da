//! Adding up the clips' gradients in the clips' order, so that the sum does not depend on who
//! computed what, and with few gradients in memory however large the batch is.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::floats::Floats;

/// A batch's mean gradient and loss.
pub(super) struct Sum {
    pub weights: Vec<f32>,
    /// Each site in the batch, and the gradient of its location biases.
    pub sites: Vec<(usize, Vec<f32>)>,
    pub loss: f32,
}

/// One clip's result.
pub(super) struct Slot {
    /// The clip's number in the batch.
    pub nth: usize,
    /// That of the weights, then that of its site.
    pub gradient: Floats,
    pub site: usize,
    pub loss: f32,
}

/// Hands out a batch's clips, and adds each result as soon as all before it are in.
pub(super) struct Queue {
    pub sum: Sum,
    pub time_adding: Duration,
    batch: usize,
    taken: usize,
    added: usize,
    /// Once a thread finds no free slot, none is handed out until all threads have met again.
    is_stalled: bool,
    free: Vec<Slot>,
    early: Vec<Slot>,
}

impl Queue {
    pub fn new(batch: usize, slots: usize, [weights, location]: [usize; 2]) -> Result<Self> {
        let slot = |nth| {
            anyhow::Ok(Slot {
                nth,
                gradient: Floats::zeros(weights + location)?,
                site: 0,
                loss: 0.0,
            })
        };
        Ok(Self {
            sum: Sum { weights: vec![0.0; weights], sites: Vec::new(), loss: 0.0 },
            time_adding: Duration::ZERO,
            batch,
            taken: 0,
            added: 0,
            is_stalled: false,
            free: (0..slots).map(slot).collect::<Result<_>>()?,
            early: Vec::new(),
        })
    }

    pub fn start_batch(&mut self) {
        self.sum.weights.fill(0.0);
        self.sum.sites.clear();
        (self.sum.loss, self.taken, self.added) = (0.0, 0, 0);
    }

    /// While no slot is out: whether clips are left.
    pub fn start_round(&mut self) -> bool {
        self.is_stalled = false;
        self.added < self.batch
    }

    /// The slot for the next clip, unless this round is over.
    pub fn take(&mut self) -> Option<Slot> {
        self.is_stalled |= self.free.is_empty();
        if self.is_stalled || self.taken == self.batch {
            return None;
        }
        self.taken += 1;
        self.free.pop().map(|slot| Slot { nth: self.taken - 1, ..slot })
    }

    pub fn give_back(&mut self, slot: Slot) {
        let began = Instant::now();
        self.early.push(slot);
        while let Some(at) = self.early.iter().position(|slot| slot.nth == self.added) {
            let slot = self.early.swap_remove(at);
            self.sum.add(&slot, 1.0 / self.batch as f32);
            self.free.push(slot);
            self.added += 1;
        }
        self.time_adding += began.elapsed();
    }
}

impl Sum {
    fn add(&mut self, Slot { gradient, site, loss, .. }: &Slot, share: f32) {
        let (weights, location) = gradient.split_at(self.weights.len());
        let known = self.sites.iter().position(|(other, _)| other == site).unwrap_or_else(|| {
            self.sites.push((*site, vec![0.0; location.len()]));
            self.sites.len() - 1
        });
        for (sum, own) in [(&mut self.weights, weights), (&mut self.sites[known].1, location)] {
            vectorised!(for (sum, own) in sum.iter_mut().zip(own) {
                *sum += share * own;
            });
        }
        self.loss += share * loss;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_added_in_order_and_a_stall_ends_the_round() {
        let mut queue = Queue::new(4, 3, [1, 0]).unwrap();
        let finish = |queue: &mut Queue, mut slot: Slot| {
            // Only in this order does the 4 outlast the rounding.
            slot.gradient[0] = [1e9, -1e9, 4.0, 0.0][slot.nth];
            queue.give_back(slot);
        };
        queue.start_batch();
        let slots = Vec::from_iter(std::iter::from_fn(|| queue.take()));
        slots.into_iter().rev().for_each(|slot| finish(&mut queue, slot));
        assert!(queue.take().is_none() && queue.start_round());
        let last = queue.take().unwrap();
        finish(&mut queue, last);
        assert!(queue.take().is_none() && !queue.start_round());
        assert_eq!(queue.sum.weights, [1.0]);
    }
}
