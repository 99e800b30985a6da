//! Each tensor's share of the learning rate.

use locdep_core::{Architecture, Network, Node, Role, Spec, Tensor};

use crate::model::Wiring;

/// How the learning rate is shared out among the tensors.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    Even,
    /// Each kernel moves in proportion to its initial size. In the paper's models the kernels have
    /// from 1 to 4,356 inputs, and no one rate suits them all.
    ByFanIn,
}

impl Pace {
    /// A kernel of this many inputs gets the plain rate.
    const PLAIN_FAN_IN: f32 = 484.0;
    const BIAS: f32 = 4.0;
    /// That of location maps, and the most for a kernel.
    const FASTEST: f32 = 6.0;

    pub fn of(wiring: &Wiring) -> Self {
        match wiring {
            Wiring::BuiltIn(Spec {
                architecture: Architecture::Vln(_) | Architecture::Pgp(_),
                ..
            }) => Self::ByFanIn,
            _ => Self::Even,
        }
    }

    /// The factor on the rate of one of `network`'s tensors.
    pub fn factor(self, network: &Network, tensor: &Tensor) -> f32 {
        let owns = |node: &&Node| node.name == tensor.layer;
        let layer = network.nodes().iter().filter(owns).find_map(|node| network.conv_layer(node));
        match (self, tensor.role, layer) {
            (Self::Even, ..) => 1.0,
            (_, Role::Weight, Some(layer)) => {
                (Self::PLAIN_FAN_IN / layer.fan_in()).sqrt().min(Self::FASTEST)
            }
            (_, Role::Bias, _) => Self::BIAS,
            _ => Self::FASTEST,
        }
    }
}

#[cfg(test)]
mod tests {
    use locdep_core::{Location, Loss, Pgp, Shape, Warp};

    use super::*;

    #[test]
    fn only_the_papers_models_go_by_fan_in() {
        let frame = Shape::new(16, 16, 1);
        let factors = |architecture| {
            let spec = Spec { architecture, frame, location: Location::Ldc, loss: Loss::Bce };
            let (network, pace) = (spec.network().unwrap(), Pace::of(&Wiring::BuiltIn(spec)));
            Vec::from_iter(network.tensors().map(|tensor| pace.factor(&network, &tensor)))
        };
        assert!(factors(Architecture::Warp(Warp::for_frame(frame))).iter().all(|&of| of == 1.0));
        let pgp = factors(Architecture::Pgp(Pgp::PAPER));
        // The kernel, bias and maps of `u`, and the kernel of `v_out`.
        assert_eq!([pgp[0], pgp[1], pgp[2], pgp[pgp.len() - 2]], [2.0, 4.0, 6.0, 1.0 / 3.0]);
    }
}
