//! Properties of the core. Nothing here needs the host, so it also runs on other architectures.

mod adapting;
mod allocation;
mod convolution;
mod expected;
mod layers;
mod learning;
mod models;
mod refusals;
mod sizes;
mod streaming;
mod watching;
mod wiring;
