//! The Video Ladder Network of the paper's Fig. 2.

use super::{Joined, Spec, leaky};
use crate::layers::{Activation, Conv, Gates, LocationBias, Pooling};
use crate::{Builder, Value};

/// The sizes of a Video Ladder Network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Vln {
    /// From 1 to 3. Each halves the resolution, and has its own ConvLSTM.
    pub levels: usize,
    /// Channels of every feature map.
    pub width: usize,
}

struct Names {
    first: &'static str,
    skip: &'static str,
    second: &'static str,
    pool: &'static str,
    lstm: [&'static str; 3],
    merge: &'static str,
    up: &'static str,
    refine: &'static str,
}

macro_rules! names {
    ($($level:literal),*) => {[$(Names {
        first: concat!("first", $level),
        skip: concat!("skip", $level),
        second: concat!("second", $level),
        pool: concat!("encoder", $level),
        lstm: [concat!("gates", $level), concat!("hidden", $level), concat!("cell", $level)],
        merge: concat!("merge", $level),
        up: concat!("up", $level),
        refine: concat!("refine", $level),
    }),*]};
}
const NAMES: [Names; 3] = names!(1, 2, 3);

impl Vln {
    /// The paper's size.
    pub const PAPER: Self = Self { levels: 1, width: 28 };

    pub(super) const fn wire(self, net: &mut Builder, spec: &Spec) {
        if !net.within("the number of levels", self.levels, 1, NAMES.len()) {
            return;
        }
        let fed_back = net.state("fed_back", spec.frame);
        let frame = net.input(None);
        net.when_free(frame, fed_back);
        net.advance();
        let inputs = Joined::new(&[frame], spec.location.coordinates(net));
        let features = self.level(net, 0, inputs.all(), spec.location.first_bias());
        let raw = net.conv(
            "output",
            &[features],
            Conv::new(spec.frame.channels, 1).initial(0.5, spec.empty_frame()),
        );
        let forecast = net.forecast(raw);
        let occluded = net.occlude(forecast);
        net.carry(fed_back, occluded);
    }

    /// Wires one level and those above it; returns features on the grid of `inputs`.
    const fn level(
        self,
        net: &mut Builder,
        level: usize,
        inputs: &[Value],
        location: LocationBias,
    ) -> Value {
        let (names, width, grid) = (&NAMES[level], self.width, net.shape(inputs[0]));
        let first = net.conv(names.first, inputs, leaky(width, 3).location(location));
        let skip = net.conv(names.skip, inputs, Conv::new(width, 1));
        let second = net.conv_plus(names.second, &[first], Conv::new(width, 3).dilation(2), skip);
        let encoded = net.pool(names.pool, second, Pooling::Max, Activation::Relu);
        let hidden = net.conv_lstm(names.lstm, encoded, width, Gates::Separate);
        let merged = if level + 1 < self.levels {
            let above = self.level(net, level + 1, &[encoded], LocationBias::None);
            net.conv(names.merge, &[encoded, hidden, above], leaky(width, 1))
        } else {
            net.conv(names.merge, &[encoded, hidden], leaky(width, 1))
        };
        let up = net.conv_transposed(names.up, merged, leaky(width, 3).stride(2), grid, None);
        net.conv_plus(names.refine, &[up], leaky(width, 3).initial(0.7, 0.0), up)
    }
}
