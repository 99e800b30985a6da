//! Trains all weights of a small network from static buffers, on a dot that drifts over 8×8 pixels.
#![no_std]
#![no_main]
#![forbid(unsafe_code)]

use board::{ConstStaticCell, Meter, println};
use locdep_core::layers::{Conv, Gates};
use locdep_core::{
    Adam, Builder, Clip, Error, Gradients, Keep, Loss, Model, Network, Parameters, Room, Scoring,
    Shape, Tape, TapeSize, clip_factor, squared_norm,
};

const SIDE: usize = 8;
const FRAMES: usize = 5;
const UPDATES: u32 = 300;
const TAPE: TapeSize = TapeSize { steps: FRAMES - 1, keep: Keep::States, room: Room::Least };

static NETWORK: Network = {
    let mut net = Builder::new(Shape::new(SIDE, SIDE, 1), Loss::Bce);
    let frame = net.input(None);
    net.advance();
    let hidden = net.conv_lstm(["gates", "hidden", "cell"], frame, 4, Gates::Coupled);
    let logits = net.conv("out", &[hidden], Conv::new(1, 3).initial(1.0, -4.0));
    net.forecast(logits);
    match net.finish() {
        Ok(network) => network,
        Err(error) => panic!("{}", error.summary()),
    }
};

struct Memory {
    weights: [f32; NETWORK.weights_len()],
    gradient: [f32; NETWORK.weights_len()],
    moments: [f32; 2 * NETWORK.weights_len()],
    constants: [f32; NETWORK.constants_len()],
    tape: [f32; TAPE.len(&NETWORK)],
    frames: [[[f32; SIDE]; SIDE]; FRAMES],
}

static MEMORY: ConstStaticCell<Memory> = ConstStaticCell::new(Memory {
    weights: [0.0; _],
    gradient: [0.0; _],
    moments: [0.0; _],
    constants: [0.0; _],
    tape: [0.0; _],
    frames: [[[0.0; _]; _]; _],
});

/// Marsaglia's xorshift.
struct Random(u32);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0 as usize % bound
    }
}

/// A dot that moves right or down, so that one frame is too few to forecast it.
fn draw(frames: &mut [[[f32; SIDE]; SIDE]], random: &mut Random) {
    let (lane, start) = (random.below(SIDE), random.below(SIDE + 1 - FRAMES));
    let moves_right = random.below(2) == 0;
    for (frame, along) in frames.iter_mut().zip(start..) {
        let (row, column) = if moves_right { (lane, along) } else { (along, lane) };
        frame.as_flattened_mut().fill(0.0);
        frame[row][column] = 1.0;
    }
}

fn firmware() -> Result<(), Error> {
    let Memory { weights, gradient, moments, constants, tape, frames } = MEMORY.take();
    let (mut random, mut tape, mut meter) = (Random(1), Tape::new(TAPE, tape), Meter::new("clip"));
    NETWORK.initialise(weights, || random.below(2000) as f32 / 1000.0 - 1.0)?;
    // An offset of 0, a scale of 1, and no mask.
    constants[1] = 1.0;
    for update in 1..=UPDATES {
        draw(frames, &mut random);
        let model = Model::new(&NETWORK, Parameters { weights, site: &[], constants })?;
        let frames = frames.as_flattened().as_flattened();
        let clip = Clip { frames, shown: FRAMES - 1, scoring: Scoring::CAUSAL, start: None };
        gradient.fill(0.0);
        let mut gradients = Gradients { weights: Some(gradient), location: None };
        let loss = meter.count(|| tape.backpropagate(&model, &clip, &mut gradients))?;
        if let Some(factor) = clip_factor(squared_norm(gradient), 10.0) {
            Adam::new(0.02).update(update, weights, (gradient, factor), moments)?;
        }
        if update == 1 || update % 100 == 0 {
            println!("loss_{update}: {loss}");
        }
    }
    println!("ram_bytes: {}", size_of::<Memory>());
    Ok(())
}

#[board::entry]
fn main() -> ! {
    board::run(firmware)
}
