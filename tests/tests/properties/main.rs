//! Properties of the core. Nothing here needs the host, so it also runs on other architectures.

mod layers;
mod models;
