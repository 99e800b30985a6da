//! `warp`: a small ladder that forecasts where each patch goes, and shifts it there.

use super::{Joined, Location, Spec, leaky};
use crate::layers::{Activation, Conv, Gates, LocationBias, Pair};
use crate::{Builder, Loss, Shape, Value};

/// The sizes of a `warp` model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Warp {
    /// How often the encoder halves the frame, from 1 to 5.
    pub depth: usize,
    /// Pixels a side that share a shift kernel: a power of two from 2 to 2^depth.
    pub cell: u8,
    /// The largest move in a frame, in pixels.
    pub reach: u8,
    /// Channels at half the frame's resolution.
    pub fine: usize,
    /// Channels between that and the coarsest grid.
    pub middle: usize,
    /// Channels of the coarsest grid and its ConvLSTM.
    pub coarse: usize,
    /// Taps a side in the decoder's transposed convolutions: 2, or 4 to blend neighbouring cells.
    pub up: u8,
    /// Whether the coarsest grid is told the [`Motion`](crate::layers::Motion) of the last two frames.
    pub motion: bool,
}

const DOWN: [&str; 5] = ["down1", "down2", "down3", "down4", "down5"];
const UP: [&str; 4] = ["up1", "up2", "up3", "up4"];

impl Warp {
    /// The sizes that suit a frame.
    pub const fn for_frame(frame: Shape) -> Self {
        // Small frames go to microcontrollers, and gain nothing from block matching.
        const SMALL: Warp = Warp {
            depth: 2,
            cell: 4,
            reach: 3,
            fine: 8,
            middle: 16,
            coarse: 16,
            up: 2,
            motion: false,
        };
        const LARGE: Warp =
            Warp { depth: 3, cell: 8, reach: 5, coarse: 32, up: 4, motion: true, ..SMALL };
        match frame.pixels() {
            0..=100 => Self { depth: 1, cell: 2, reach: 2, ..SMALL },
            101..=1500 => SMALL,
            1501..=30_000 => LARGE,
            _ => Self { depth: 4, cell: 16, reach: 10, ..LARGE },
        }
    }

    /// Channels after `level` halvings.
    const fn width(self, level: usize) -> usize {
        match level {
            _ if level == self.depth => self.coarse,
            1 => self.fine,
            _ => self.middle,
        }
    }

    pub(super) const fn wire(self, net: &mut Builder, spec: &Spec) {
        if !(net.within("the depth", self.depth, 1, DOWN.len())
            && net.within("the cell size at this depth", self.cell as usize, 2, 1 << self.depth)
            && net.within("the decoder's kernel size", self.up as usize, 2, 4)
            && net.require(
                self.cell.is_power_of_two(),
                "cell",
                "the cell size must be a power of two",
            ))
        {
            return;
        }
        if matches!((spec.location, spec.loss), (Location::Map, Loss::Mse)) {
            net.subtract_background();
        }
        let (previous, expected) =
            (net.state("previous", spec.frame), net.state("expected", spec.frame));
        let now = net.input(Some(expected));
        net.when_free(now, expected);
        net.carry(previous, now);
        let seen = net.seen();
        net.advance();

        let motion = if self.motion {
            let odds = net.motion("motion", [now, previous], 1 << self.depth, self.reach);
            Some(net.conv("moves", &[odds], Conv::new(self.coarse, 1)))
        } else {
            None
        };
        // Squashed, the differences cannot feed on themselves after a wild frame.
        let change = net.pair("change", [now, previous], Pair::Difference, Activation::Tanh);
        let error = net.pair("error", [now, expected], Pair::Difference, Activation::Tanh);
        let inputs = Joined::new(&[now, change, error, seen], spec.location.coordinates(net));
        let [features, kernels] = self.ladder(net, spec, 1, (inputs.all(), motion));
        let moved = net.shift("moved", [now, kernels], self.cell, self.reach);
        let raw = self.correct(net, spec, features, [now, moved, expected]);
        let forecast = net.forecast(raw);
        net.carry(expected, forecast);
    }

    /// Wires `level` and the coarser ones. Returns its features, and the shift's logits once a
    /// level has made them.
    const fn ladder(
        self,
        net: &mut Builder,
        spec: &Spec,
        level: usize,
        (inputs, motion): (&[Value], Option<Value>),
    ) -> [Value; 2] {
        let location = match spec.location {
            Location::Map if level == self.depth => LocationBias::PerChannel,
            _ if level == 1 => spec.location.first_bias(),
            _ => LocationBias::None,
        };
        let width = self.width(level);
        let (name, conv) = (DOWN[level - 1], leaky(width, 4).stride(2).location(location));
        let down = match motion {
            Some(motion) if level == self.depth => net.conv_plus(name, inputs, conv, motion),
            _ => net.conv(name, inputs, conv),
        };
        let [features, kernels] = if level == self.depth {
            let hidden = net.conv_lstm(["gates", "hidden", "cell"], down, width, Gates::Coupled);
            [net.conv("merge", &[down, hidden], leaky(width, 3)); 2]
        } else {
            let [coarser, kernels] = self.ladder(net, spec, level + 1, (&[down], motion));
            // The finest grid is too large to keep for a skip, and `look` activates it.
            let (up, skip) = if level == 1 {
                (Conv::new(width, self.up), None)
            } else {
                (leaky(width, self.up), Some(down))
            };
            [
                net.conv_transposed(UP[level - 1], coarser, up.stride(2), net.shape(down), skip),
                kernels,
            ]
        };
        if self.cell as usize != 1 << level {
            return [features, kernels];
        }
        let logits = Conv::new(2 * (2 * self.reach as usize + 1), 1).initial(0.1, 0.0);
        [features, net.conv("kernels", &[features], logits)]
    }

    /// Mends the shifted frame. Untrained, this keeps a sparse frame's shift and copies a dense frame.
    const fn correct(
        self,
        net: &mut Builder,
        spec: &Spec,
        features: Value,
        [now, moved, expected]: [Value; 3],
    ) -> Value {
        let looked = net.conv_plus("look", &[moved], leaky(self.width(1), 4).stride(2), features);
        let frames = if matches!(spec.loss, Loss::Bce) { 1 } else { 3 };
        let gates =
            Conv::new(spec.frame.channels + frames, 4).stride(2).activation(Activation::Tanh);
        let gates = net.conv_transposed("mix", looked, gates.initial(0.0, 0.0), spec.frame, None);
        match spec.loss {
            Loss::Bce => {
                let logits = net.activate("logits", moved, Activation::Logit);
                net.blend("blend", &[gates, logits], 6.0)
            }
            Loss::Mse => net.blend("blend", &[gates, now, moved, expected], 1.0),
        }
    }
}
