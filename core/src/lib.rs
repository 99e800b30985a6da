//! Learns what a fixed sensor will see next, with no heap, no `std` and no `unsafe`.
//!
//! The same code trains on a desktop and runs on a microcontroller. All memory is the caller's, in
//! `f32` slices whose lengths are known beforehand, at compile time if you like. The `locdep`
//! crate adds files, data and threads, and exports trained models for this one.
//!
//! # Streaming
//!
//! A [`Spec`] describes a built-in model and wires its [`Network`]. A [`Model`] joins that to its
//! [`Parameters`], and a [`Stream`] runs it: a frame in, the next frame's forecast out. Frames are
//! `[height][width][channels]` in the sensor's own units, and NaN means unseen.
//!
//! ```
//! use locdep_core::{
//!     Architecture, Location, Loss, Model, Network, Parameters, Room, Shape, Spec, Stream, Warp,
//! };
//!
//! const FRAME: Shape = Shape::new(8, 8, 1);
//! const SPEC: Spec = Spec {
//!     architecture: Architecture::Warp(Warp::for_frame(FRAME)),
//!     frame: FRAME,
//!     location: Location::Map,
//!     loss: Loss::Mse,
//! };
//! // Wired by the compiler: an unsuitable model fails the build.
//! static NETWORK: Network = match SPEC.network() {
//!     Ok(network) => network,
//!     Err(error) => panic!("{}", error.summary()),
//! };
//!
//! // Trained parameters come from `locdep export`. With zeros, `warp` repeats what it last saw.
//! let (weights, site) = ([0.0; NETWORK.weights_len()], [0.0; NETWORK.site_len()]);
//! let mut constants = [0.0; NETWORK.constants_len()];
//! constants[..2].copy_from_slice(&[20.0, 4.0]); // 20 °C becomes 0, and 24 °C becomes 1
//! let parameters = Parameters { weights: &weights, site: &site, constants: &constants };
//!
//! let mut arena = [0.0; NETWORK.arena_len(Room::Least)];
//! let mut stream = Stream::new(Model::new(&NETWORK, parameters)?, &mut arena)?;
//! stream.step(&[21.0; FRAME.len()])?;
//! let mut frame = [22.0; FRAME.len()];
//! frame[0] = f32::NAN;
//! assert_eq!(stream.step(&frame)?[..2], [21.0, 22.0]);
//!
//! // Forecast five frames without disturbing the stream.
//! stream.look_ahead(&mut [0.0; 5 * FRAME.len()], &mut [0.0; NETWORK.state_len()])?;
//! assert_eq!(stream.frames_seen(), 2);
//! # Ok::<(), locdep_core::Error>(())
//! ```
//!
//! # A network of your own
//!
//! A [`Builder`] wires [`layers`] into one step. Nodes before [`Builder::advance`] observe a frame;
//! those after it forecast. Wire it once: the backward pass, the memory plan and the names of the
//! parameters all follow. This network learns where a dot goes, on a [`Tape`] with [`Adam`].
//!
//! ```
//! use locdep_core::layers::{Activation, Conv, Gates, LocationBias};
//! use locdep_core::*;
//!
//! const FRAME: Shape = Shape::new(4, 6, 1);
//!
//! const fn wire() -> Result<Network, Error> {
//!     let mut net = Builder::new(FRAME, Loss::Bce);
//!     let fed_back = net.state("fed_back", FRAME);
//!     let frame = net.input(Some(fed_back)); // The last forecast fills in unseen pixels,
//!     net.when_free(frame, fed_back); // and stands in when no frame is shown.
//!     net.advance();
//!     let encoder = Conv::new(8, 3).location(LocationBias::Maps).activation(Activation::Tanh);
//!     let features = net.conv("encoder", &[frame], encoder);
//!     let memory = net.conv_lstm(["gates", "hidden", "cell"], features, 4, Gates::Coupled);
//!     let logits = net.conv("decoder", &[features, memory], Conv::new(1, 3));
//!     let forecast = net.forecast(logits);
//!     net.carry(fed_back, forecast);
//!     net.finish() // Any mistake above is reported here.
//! }
//!
//! let network = wire()?;
//! let mut weights = vec![0.0; network.weights_len()];
//! let mut noise = (0..).map(|n| (n as f32 * 12.99).sin());
//! network.initialise(&mut weights, || noise.next().unwrap())?;
//! let site = vec![0.0; network.site_len()];
//! let mut constants = vec![0.0; network.constants_len()];
//! constants[1] = 1.0;
//!
//! // A dot moves right for four frames. Two are shown, and the network then runs free.
//! let mut frames = [0.0; 4 * FRAME.len()];
//! (0..4).for_each(|t| frames[t * FRAME.len() + FRAME.width + t] = 1.0);
//! let clip = Clip { frames: &frames, shown: 2, scoring: Scoring::CAUSAL, start: None };
//! let size = TapeSize { steps: 3, keep: Keep::Everything, room: Room::Ample };
//! let mut memory = vec![0.0; size.len(&network)];
//! let mut tape = Tape::new(size, &mut memory);
//!
//! let (mut moments, mut losses) = (vec![0.0; 2 * weights.len()], vec![]);
//! for step in 1..=100 {
//!     let parameters = Parameters { weights: &weights, site: &site, constants: &constants };
//!     let mut gradient = vec![0.0; weights.len()];
//!     let mut wanted = Gradients { weights: Some(&mut gradient), location: None };
//!     losses.push(tape.backpropagate(&Model::new(&network, parameters)?, &clip, &mut wanted)?);
//!     if let Some(factor) = clip_factor(squared_norm(&gradient), 10.0) {
//!         Adam::new(0.02).update(step, &mut weights, (&gradient, factor), &mut moments)?;
//!     }
//! }
//! assert!(losses[99] < 0.01 * losses[0]);
//! # Ok::<(), Error>(())
//! ```
//!
//! # Checking its gradients
//!
//! [`Tape::check_gradients`] compares backpropagation with finite differences, tensor by tensor.
//! It needs no heap either, so it also runs on the target.
//!
//! ```
//! use locdep_core::layers::{Activation, Conv, LocationBias};
//! use locdep_core::*;
//!
//! let mut net = Builder::new(Shape::new(5, 4, 1), Loss::Mse);
//! let frame = net.input(None);
//! net.advance();
//! let features = net.conv("encoder", &[frame], Conv::new(3, 3).activation(Activation::Tanh));
//! let raw = net.conv("decoder", &[features], Conv::new(1, 1).location(LocationBias::Maps));
//! net.forecast(raw);
//! let network = net.finish()?;
//!
//! let noise = |len| Vec::from_iter((0..len).map(|n| (n as f32 * 12.99).sin() / 2.0));
//! let (weights, site) = (noise(network.weights_len()), noise(network.site_len()));
//! let mut constants = vec![0.0; network.constants_len()];
//! constants[1] = 1.0;
//! let parameters = Parameters { weights: &weights, site: &site, constants: &constants };
//! let frames = noise(3 * network.frame().len());
//! let clip = Clip { frames: &frames, shown: 2, scoring: Scoring::CAUSAL, start: None };
//!
//! let size = TapeSize { steps: 2, keep: Keep::States, room: Room::Least };
//! let worst = Tape::new(size, &mut vec![0.0; size.len(&network)]).check_gradients(
//!     &Model::new(&network, parameters)?,
//!     &clip,
//!     &mut vec![0.0; network.gradient_check_len()],
//!     |tensor, error| println!("{tensor}: {error:.4}"),
//! )?;
//! assert!(worst < 0.01);
//! # Ok::<(), Error>(())
//! ```
//!
//! # The layers of the crate
//!
//! Each uses only those above it, and you may stop at any public one.
//!
//! | Layer | Items | Job |
//! | --- | --- | --- |
//! | Kernels | [`Cpu`] | Vector loops, written once and compiled for each instruction set |
//! | [`layers`] | [`Conv`](layers::Conv), [`Shift`](layers::Shift), ... | Geometry, with a forward and a hand-written backward over slices |
//! | Graph | [`Builder`], [`Network`], [`Model`], [`Stream`] | A step as a list of nodes, the plan of its memory, and running it |
//! | Models | [`Spec`], [`Warp`], [`Vln`], [`Pgp`] | Wiring only |
//! | Learning | [`Tape`], [`Loss`], [`Adam`] | Backpropagation through time, also through forecasts that are fed back |
//!
//! From the graph down, a wrong size is an [`Error`] that says what was needed and what was given.
//!
//! # Features
//!
//! - `std` detects the processor's vector instructions at run time, and adds the kernels that trade
//!   memory for speed. Without it the crate uses what the build may assume.
//! - `serde` serialises a [`Spec`].
#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]

mod blob;
mod check;
mod error;
mod graph;
mod kernels;
pub mod layers;
mod learn;
mod models;
mod shape;
mod stored;
mod watch;

pub use blob::{Blob, BlobError, Design};
pub use error::Error;
pub use graph::{
    Builder, GatedAutoencoder, Gradients, Model, Network, Node, Op, Parameters, Role, State,
    Stream, Tensor, Value,
};
pub use kernels::Cpu;
pub use layers::Room;
pub use learn::{Adam, Clip, Keep, Loss, Scoring, Tape, TapeSize, clip_factor, squared_norm};
pub use learn::{Adapter, Schedule, Stage};
pub use models::{Architecture, Location, Pgp, Spec, Vln, Warp};
pub use shape::Shape;
pub use stored::{Aligned, Stored};
pub use watch::{
    Alarm, AlarmEvent, Levels, NoiseMeter, Reading, Residual, Status, Surprise, Tally, Watcher,
};
