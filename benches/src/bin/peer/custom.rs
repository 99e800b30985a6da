//! A network with the layers and settings that no built-in model uses.

use locdep_core::layers::{Activation, Conv, Gates, LocationBias, Padding, Pair, Pooling};
use locdep_core::{Builder, Error, Loss, Network, Shape};

pub fn network(frame: Shape, loss: Loss) -> Result<Network, Error> {
    let mut net = Builder::new(frame, loss);
    let (echo, twin) = (net.state("1 état", frame), net.state("1 état", frame));
    let input = net.input(Some(echo));
    let late = net.pair("late", [input, twin], Pair::Product, Activation::Sigmoid);
    net.after_frames(late, 3);
    let copy = net.activate("copy", late, Activation::Identity);
    net.carry(echo, late);
    net.advance();
    let (visible, alias) = (net.occlude(input), net.activate("alias", copy, Activation::Identity));
    net.carry(twin, alias);

    let pooled = net.pool("mean", visible, Pooling::Mean, Activation::Identity);
    let half = net.shape(pooled);
    // Windows narrower than their stride, in both directions.
    let sparse = Conv::new(5, 2).stride(3).location(LocationBias::PerChannel);
    let sparse = net.conv("sparse", &[pooled], sparse);
    let hidden = net.conv_lstm(["gates", "hidden", "cell"], sparse, 3, Gates::Coupled);
    let spread = Conv::new(4, 2).stride(3).location(LocationBias::MapsAndRamps);
    let spread = net.conv_transposed("spread", hidden, spread, half, None);
    let wide = Conv::new(4, 4).dilation(2).padding(Padding::Zero).activation(Activation::Tanh);
    let wide = net.conv_plus("wide", &[pooled, spread], wide, spread);
    let up = Conv::new(frame.channels, 3).stride(2).dilation(2).activation(Activation::Clamp);
    let up = net.conv_transposed("up", wide, up, frame, Some(late));

    let logits = net.conv("logits", &[up], Conv::new(10, 5).stride(3));
    let moved = net.shift("moved", [up, logits], 3, 2);
    let shares = net.conv("shares", &[moved], Conv::new(frame.channels + 2, 1).initial(0.2, 0.0));
    let raw = net.blend("blend", &[shares, moved, input], 0.5);
    net.forecast(raw);
    net.finish()
}
