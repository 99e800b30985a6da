//! Checking backpropagation against finite differences, with no heap.

use crate::{
    Clip, Error, Gradients, Keep, Model, Network, Op, Parameters, Role, Tape, TapeSize, Tensor,
    squared_norm,
};

/// Long steps cross the kinks of ReLUs and short ones drown in rounding, so the best one counts.
const STEPS: [f32; 5] = [1e-2, 3e-3, 1e-3, 3e-4, 1e-4];

/// With several directions, a wrong gradient is unlikely to agree by chance.
const DIRECTIONS: u32 = 3;

/// In f32, differences cannot resolve a gradient whose norm is a smaller share of the loss.
const RESOLUTION: f32 = 5e-3;

impl Network {
    /// Floats of scratch for [`Tape::check_gradients`].
    pub const fn gradient_check_len(&self) -> usize {
        2 * (self.weights_len() + self.site_len())
    }
}

impl Tape<'_> {
    /// Compares the gradients of `clip` with central differences of its loss along random
    /// directions. Shows `report` each trained tensor with its error, and returns the largest.
    ///
    /// An error is a share of the norm of the tensor's gradient, or of 0.5% of the loss if that is
    /// more. Rounding leaves about 0.01, and a missing gradient gives about 1. Above 0.05, try
    /// another clip: a ReLU at its kink can also cause that. Use a small frame, and parameters
    /// that are not zero, since a zero weight hides the layers before it.
    /// No gradient passes through a [`Motion`](crate::layers::Motion) layer, so its outputs are
    /// held as they were, for which the tape must keep everything.
    /// `scratch` lends [`Network::gradient_check_len`] floats.
    pub fn check_gradients(
        &mut self,
        model: &Model,
        clip: &Clip,
        scratch: &mut [f32],
        mut report: impl FnMut(&Tensor, f32),
    ) -> Result<f32, Error> {
        let (network, parameters) = (model.network, model.parameters());
        Error::check_len("the check's scratch", network.gradient_check_len(), scratch.len())?;
        if network.nodes().iter().any(|node| matches!(node.op, Op::Motion { .. })) {
            let (needed, given) = (TapeSize { keep: Keep::Everything, ..self.size }, self.size);
            Error::check_len(
                "a tape that keeps everything",
                needed.len(network),
                given.len(network),
            )?;
        }
        // Each half holds the weights and then the site.
        let (gradients, moved) = scratch.split_at_mut(scratch.len() / 2);
        let site_at = network.weights_len();
        gradients.fill(0.0);
        let (weights, site) = gradients.split_at_mut(site_at);
        let location = Some(&mut site[..network.location_len()]);
        let loss =
            self.backpropagate(model, clip, &mut Gradients { weights: Some(weights), location })?;
        moved[..site_at].copy_from_slice(parameters.weights);
        moved[site_at..].copy_from_slice(parameters.site);

        let mut worst = 0.0;
        for tensor in network.tensors().filter(|tensor| tensor.role != Role::Background) {
            let (start, all) = if tensor.is_per_site() {
                (site_at, parameters.site)
            } else {
                (0, parameters.weights)
            };
            let (own, values) =
                (start + tensor.range.start..start + tensor.range.end, &all[tensor.range.clone()]);
            let error = disagreement(&gradients[own.clone()], loss, |direction, step| {
                for (index, (to, from)) in moved[own.clone()].iter_mut().zip(values).enumerate() {
                    *to = from + step * sign(direction, index);
                }
                let (weights, site) = moved.split_at(site_at);
                let mut moved = Model::new(network, Parameters { weights, site, ..parameters })?;
                moved.holds_motion = true;
                self.loss(&moved.with_cpu(model.cpu), clip)
            })?;
            moved[own].copy_from_slice(values);
            report(&tensor, error);
            worst = error.max(worst);
        }
        Ok(worst)
    }
}

/// The relative error of `gradient`, or infinity where anything is not finite.
fn disagreement(
    gradient: &[f32],
    loss: f32,
    mut loss_along: impl FnMut(u32, f32) -> Result<f32, Error>,
) -> Result<f32, Error> {
    // The mean square of a vector's products with random signs is its squared norm.
    let (mut squared_error, mut squared_slope) = (0.0, 0.0);
    for direction in 0..DIRECTIONS {
        let claimed: f32 = gradient.iter().enumerate().map(|(i, g)| g * sign(direction, i)).sum();
        let mut nearest = f32::INFINITY;
        for step in STEPS {
            let rise = loss_along(direction, step)? - loss_along(direction, -step)?;
            let measured = rise / (2.0 * step);
            if (measured - claimed).abs() < (nearest - claimed).abs() {
                nearest = measured;
            }
        }
        if nearest.is_infinite() {
            return Ok(f32::INFINITY);
        }
        squared_error += (nearest - claimed) * (nearest - claimed) / DIRECTIONS as f32;
        squared_slope += nearest * nearest / DIRECTIONS as f32;
    }
    let norm = libm::sqrtf(squared_norm(gradient).max(squared_slope));
    Ok(libm::sqrtf(squared_error) / norm.max(RESOLUTION * loss).max(f32::MIN_POSITIVE))
}

/// Element `index` of a direction: 1 or −1, by a multiplicative hash.
fn sign(direction: u32, index: usize) -> f32 {
    const GOLDEN: u32 = 0x9E37_79B9;
    let hash = (index as u32 * DIRECTIONS + direction + 1).wrapping_mul(GOLDEN);
    if (hash ^ hash >> 15).wrapping_mul(GOLDEN) >> 31 == 0 { 1.0 } else { -1.0 }
}
