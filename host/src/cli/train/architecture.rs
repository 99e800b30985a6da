//! The options that choose a model and its sizes.

use anyhow::{Result, bail};
use clap::ValueEnum;
use locdep_core::{Architecture, Location, Loss, Pgp, Shape, Spec, Vln, Warp};

use crate::cli::values::count_up_to;

/// Far beyond what trains on a CPU.
const MAX_WIDTH: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Kind {
    /// Forecasts where each patch goes, and shifts it there
    Warp,
    /// The paper's Video Ladder Network
    Vln,
    /// The paper's convolutional Predictive Gating Pyramid
    Pgp,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LocationMode {
    /// Plain convolutions
    None,
    /// An x ramp, a y ramp and the mask as further inputs
    Ai,
    /// Two learned maps, added to the first convolution
    Ldc,
    /// ldc, with the ramps added to the maps
    Ldcai,
    /// warp only: a bias for each channel and coarse cell, and a background
    Map,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Model", about = None, long_about = None)]
pub struct ModelOptions {
    /// Which model to train
    #[arg(long, default_value = "warp")]
    model: Kind,
    /// How the model knows where it is [default: map for warp, else ldc]
    #[arg(long, value_name = "MODE")]
    location: Option<LocationMode>,
    /// Channels of warp's coarsest grid, of vln's layers, or of pgp's factors
    #[arg(long, value_name = "N", value_parser = count_up_to(MAX_WIDTH))]
    width: Option<usize>,
    /// warp: how often the encoder halves the frame, 1 to 5 [default: suits the frame]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// warp: pixels a side that move together, a power of two up to 2^depth [default: 2^depth]
    #[arg(long, value_name = "PIXELS")]
    cell: Option<u8>,
    /// warp: the largest move in a frame [default: suits the frame]
    #[arg(long, value_name = "PIXELS")]
    reach: Option<u8>,
    /// warp: whether to measure motion by block matching [default: above 1500 pixels]
    #[arg(long, value_name = "BOOL")]
    motion: Option<bool>,
    /// vln: levels of the ladder, 1 to 3 [default: 1]
    #[arg(long, value_name = "N")]
    levels: Option<usize>,
    /// pgp: layers of the pyramid, 1 or 2 [default: 1]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
}

impl ModelOptions {
    pub fn spec(&self, frame: Shape, loss: Loss) -> Result<Spec> {
        let Self { model, width, depth, cell, reach, motion, levels, layers, .. } = *self;
        let particular = [
            ("--depth", depth.is_some(), Kind::Warp),
            ("--cell", cell.is_some(), Kind::Warp),
            ("--reach", reach.is_some(), Kind::Warp),
            ("--motion", motion.is_some(), Kind::Warp),
            ("--levels", levels.is_some(), Kind::Vln),
            ("--layers", layers.is_some(), Kind::Pgp),
        ];
        if let Some((option, _, owner)) =
            particular.iter().find(|&&(_, given, owner)| given && owner != model)
        {
            bail!(
                "{option} belongs to --model {}; leave it out, or choose that model",
                format!("{owner:?}").to_lowercase()
            );
        }
        let architecture = match model {
            Kind::Warp => {
                let suited = Warp::for_frame(frame);
                let by_cell = cell
                    .map_or(suited.depth, |cell| suited.depth.max(cell.max(1).ilog2() as usize));
                let depth = depth.unwrap_or(by_cell);
                Architecture::Warp(Warp {
                    depth,
                    cell: cell.unwrap_or(if depth == suited.depth {
                        suited.cell
                    } else {
                        1 << depth.min(7)
                    }),
                    reach: reach.unwrap_or(suited.reach),
                    coarse: width.unwrap_or(suited.coarse),
                    motion: motion.unwrap_or(suited.motion),
                    ..suited
                })
            }
            Kind::Vln => Architecture::Vln(Vln {
                levels: levels.unwrap_or(Vln::PAPER.levels),
                width: width.unwrap_or(Vln::PAPER.width),
            }),
            Kind::Pgp => Architecture::Pgp(Pgp {
                layers: layers.unwrap_or(Pgp::PAPER.layers),
                factors: width.unwrap_or(Pgp::PAPER.factors),
                ..Pgp::PAPER
            }),
        };
        let location = match self.location {
            Some(LocationMode::None) => Location::None,
            Some(LocationMode::Ai) => Location::Ai,
            Some(LocationMode::Ldcai) => Location::Ldcai,
            Some(LocationMode::Map) => Location::Map,
            None if model == Kind::Warp => Location::Map,
            Some(LocationMode::Ldc) | None => Location::Ldc,
        };
        Ok(Spec { architecture, frame, location, loss })
    }

    /// Whether mirrored copies of a recording would contradict what the shared weights learn.
    pub fn learns_place_in_weights(&self) -> bool {
        matches!(self.location, Some(LocationMode::Ai))
    }
}
