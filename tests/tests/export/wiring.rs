//! A user's own network.

use locdep_core::layers::{Conv, Gates};
use locdep_core::{Builder, Error, Loss, Network, Shape};

pub const fn network() -> Result<Network, Error> {
    let mut net = Builder::new(Shape::new(6, 8, 1), Loss::Mse);
    let frame = net.input(None);
    net.advance();
    let hidden = net.conv_lstm(["gates", "hidden", "cell"], frame, 2, Gates::Coupled);
    let raw = net.conv("out", &[hidden], Conv::new(1, 3));
    net.forecast(raw);
    net.finish()
}
