// The network, in a file of its own and without `std`, because the Rust and C exports compile it
// into firmware.

use locdep_core::layers::{Activation, Conv, Gates, LocationBias};
use locdep_core::{Builder, Error, Loss, Network, Shape};

/// That of the scene `rooms`.
const FRAME: Shape = Shape::new(48, 48, 1);

/// A ConvLSTM at a quarter of the frame's resolution, with a learned bias for each of its cells.
pub const fn network() -> Result<Network, Error> {
    let mut net = Builder::new(FRAME, Loss::Bce);
    let fed_back = net.state("fed_back", FRAME);
    // The last forecast fills in unseen pixels, and stands in when no frame is shown.
    let frame = net.input(Some(fed_back));
    net.when_free(frame, fed_back);
    net.advance();

    let halving = Conv::new(16, 3).stride(2).activation(Activation::LeakyRelu);
    let fine = net.conv("fine", &[frame], halving);
    let coarse = net.conv("coarse", &[fine], halving.location(LocationBias::PerChannel));
    let memory = net.conv_lstm(["gates", "hidden", "cell"], coarse, 16, Gates::Coupled);
    let up = net.conv_transposed("up", memory, halving, net.shape(fine), Some(fine));
    // Most of a frame is black, so the logits start low.
    let output = Conv::new(1, 3).stride(2).initial(0.5, -4.0);
    let logits = net.conv_transposed("output", up, output, FRAME, None);

    let forecast = net.forecast(logits);
    net.carry(fed_back, forecast);
    net.finish()
}
