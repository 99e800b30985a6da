//! From the dense side of a window onto its patches: a transposed convolution, and the gradient of
//! a convolution's inputs. No zeros are multiplied, whatever the stride.

use super::InputGradients;
use super::window::{Window, split};
use crate::kernels::band::Band;
use crate::kernels::pointwise::{Runs, repeat};
use crate::kernels::product::{Batch, Onto, Product};
use crate::kernels::transposed::scatter_dots;
use crate::kernels::walk::Walk;
use crate::kernels::{Cpu, LINE, SCALAR};

/// The gradients of a convolution's inputs, and the channels of each.
pub(super) type Targets<'a> = (&'a mut dyn InputGradients, &'a [usize]);

impl Window {
    /// Patched rows that are complete, and that are begun, once `rows` dense rows were scattered.
    const fn progress(&self, rows: usize) -> [usize; 2] {
        let complete = (rows * self.stride).saturating_sub(self.margin());
        [complete, rows * self.stride + self.span().saturating_sub(self.stride) - self.margin()]
    }

    /// Whether [`Window::spread`] can find the dense side at the end of its output: each dense row
    /// is read before the output reaches it.
    pub const fn can_spread_in_place(&self) -> bool {
        let (patched, dense) = (self.patched, self.dense);
        let mut fits = !self.is_unpadded() && dense.len() <= patched.len();
        let mut done = 1;
        while fits && done < dense.height {
            let unread = (dense.height - done) * dense.row_len();
            fits = self.progress(done)[1] * patched.row_len() + unread <= patched.len();
            done += 1;
        }
        fits
    }

    /// `output = bias + dense · weightsᵀ`, and then `finish` with some rows of it and their start.
    /// Without `dense`, that is the end of `output`.
    pub fn spread(
        &self,
        cpu: Cpu,
        (dense, weights, bias): (Option<&[f32]>, [&[f32]; 2], &[f32]),
        [output, scratch]: [&mut [f32]; 2],
        finish: &dyn Fn(&mut [f32], usize),
    ) {
        let (row_len, mut before) = (self.patched.row_len(), [0, 0]);
        for (band, floats) in self.bands(scratch.len()) {
            let [complete, begun] = match self.progress(floats.end / self.dense.row_len()) {
                _ if floats.end == self.dense.len() => [output.len(); 2],
                rows => rows.map(|rows| output.len().min(rows * row_len)),
            };
            let (staged, strips) = split(scratch, &band);
            if let Some(dense) = dense.filter(|_| self.is_unpadded()) {
                repeat(&mut output[before[1]..begun], bias);
                let target = &mut output[band.top * row_len..];
                self.scatter_band(cpu, &band, (&dense[floats], weights), [target, strips]);
            } else {
                let dense = dense.unwrap_or_else(|| &output[output.len() - self.dense.len()..]);
                staged.fill(0.0);
                self.scatter_band(cpu, &band, (&dense[floats], weights), [staged, strips]);
                repeat(&mut output[before[1]..begun], bias);
                band.drain(cpu, staged, 0, output);
            }
            finish(&mut output[before[0]..complete], before[0]);
            before = [complete, begun];
        }
    }

    /// Adds `dense · weightsᵀ` to the patches of `targets`, which have `channels` each.
    pub fn scatter(
        &self,
        cpu: Cpu,
        dense: &[f32],
        weights: [&[f32]; 2],
        (targets, channels): Targets,
        scratch: &mut [f32],
    ) {
        let in_place = channels.len() == 1 && self.is_unpadded();
        for (band, rows) in self.bands(scratch.len()) {
            let (staged, strips) = split(scratch, &band);
            if in_place && let Some(target) = targets.get(0) {
                let target = &mut target[band.top * self.patched.row_len()..];
                self.scatter_band(cpu, &band, (&dense[rows], weights), [target, strips]);
                continue;
            }
            staged.fill(0.0);
            self.scatter_band(cpu, &band, (&dense[rows], weights), [staged, strips]);
            drain(cpu, &band, staged, (targets, channels));
        }
    }

    fn scatter_band(
        &self,
        cpu: Cpu,
        band: &Band,
        (dense, [weights, prepared]): (&[f32], [&[f32]; 2]),
        [staged, strips]: [&mut [f32]; 2],
    ) {
        let ([pixels, patch], channels) = (self.walks(band), self.dense.channels);
        let (run_len, strip_len) = (self.run_len(), self.strip_len(band));
        let strips =
            strips.get_mut(..if self.has_strips() { self.dense.width * strip_len } else { 0 });
        let Some(strips) = strips.filter(|_| !SCALAR && !prepared.is_empty()) else {
            return scatter_dots([dense, weights], channels, [pixels, patch], staged);
        };
        let columns = self.parts().1;
        let mut product = Product {
            left: dense,
            rows: Walk::line(pixels.len(), channels),
            depth: Walk::line(channels, 1),
            right: prepared,
            right_step: columns.next_multiple_of(LINE),
            columns,
            targets: pixels,
            onto: Onto::Output,
        };
        if self.has_strips() {
            strips.fill(0.0);
            product.targets.steps = [0, self.stride * run_len, strip_len];
            product.write(cpu, strips);
            let runs = Runs {
                count: band.shape.height,
                len: run_len,
                from_step: run_len,
                to_step: band.shape.row_len(),
            };
            for (x, strip) in strips.chunks_exact(strip_len).enumerate() {
                runs.add(cpu, strip, &mut staged[x * pixels.steps[2]..]);
            }
            return;
        }
        let part = channels * product.right_step;
        let down = Batch {
            count: self.kernel,
            left: 0,
            right: self.runs_across() * part,
            output: patch.steps[0],
        };
        for x in 0..self.runs_across() {
            product.right = &prepared[x * part..];
            product.write_batch(cpu, down, &mut staged[x * patch.steps[1]..]);
        }
    }
}

/// Adds the gradient of a band to `targets`, which have `channels` each.
pub(super) fn drain(cpu: Cpu, band: &Band, staged: &mut [f32], (targets, channels): Targets) {
    band.fold_sides(cpu, staged);
    let mut first = 0;
    for (index, own) in channels.iter().enumerate() {
        if let Some(target) = targets.get(index) {
            band.drain(cpu, staged, first, target);
        }
        first += own;
    }
}
