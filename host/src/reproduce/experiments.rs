//! Which models are trained, how, and what the paper reports for them.

use clap::ValueEnum;
use locdep_core::{Architecture, Location, Network, Pgp, Spec, Vln, Warp};

use super::plan::Plan;
use crate::dataset::Dataset;
use crate::train::{Budget, Recipe};

/// The paper's location modes, in the order of its tables.
pub(super) const MODES: [Location; 4] =
    [Location::None, Location::Ai, Location::Ldc, Location::Ldcai];

/// One of the paper's two experiments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Table {
    /// vln on digits, with Figures 3 and 4
    #[value(name = "1")]
    Digits = 1,
    /// pgp on balls, with Figure 5
    #[value(name = "2")]
    Balls,
}

impl Table {
    pub const ALL: [Self; 2] = [Self::Digits, Self::Balls];

    pub fn number(self) -> u8 {
        self as u8
    }

    pub fn scene(self) -> &'static str {
        match self {
            Self::Digits => "digits",
            Self::Balls => "balls",
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Digits => "Table 1: VLN on Occluded Moving MNIST",
            Self::Balls => "Table 2: Conv-PGP on Occluded Bouncing Ball",
        }
    }

    /// For each of [`MODES`]: the paper's score, and its thousands of parameters.
    pub(super) fn published(self) -> [(f64, u32); 4] {
        match self {
            Self::Digits => [(165.9, 90), (150.7, 91), (154.7, 103), (153.2, 103)],
            Self::Balls => [(266.9, 39), (148.7, 40), (139.4, 56), (143.3, 56)],
        }
    }
}

/// Rows of a table that can be run on their own, in running order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Part {
    /// The paper's model without location
    None,
    /// The paper's model with additional inputs
    Ai,
    /// The paper's model with learned maps
    Ldc,
    /// The paper's model with learned maps and ramps
    Ldcai,
    /// A second seed for none and for the best mode, once those four are done
    Seeds,
    /// A three-level vln or a two-layer pgp, with ldc
    Deeper,
    /// warp, with its map
    Warp,
}

impl Part {
    /// With the `best` location mode, which only [`Part::Seeds`] looks at.
    pub(super) fn runs(self, table: Table, best: Location) -> Vec<Run> {
        let paper = |location| Run::paper(table, location);
        match self {
            Self::None | Self::Ai | Self::Ldc | Self::Ldcai => vec![paper(MODES[self as usize])],
            Self::Seeds => [Location::None, best].map(|mode| Run { seed: 1, ..paper(mode) }).into(),
            Self::Deeper => vec![Run { design: Design::Deeper, ..paper(Location::Ldc) }],
            Self::Warp => vec![Run { design: Design::Warp, ..paper(Location::Map) }],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Design {
    Paper,
    Deeper,
    Warp,
}

/// One model to train and score: a row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub(super) table: Table,
    pub(super) design: Design,
    pub(super) location: Location,
    pub(super) seed: u64,
}

impl Run {
    pub(super) fn paper(table: Table, location: Location) -> Self {
        Self { table, design: Design::Paper, location, seed: 0 }
    }

    /// Such as `vln-ldc-seed1`; also the name of its folder.
    pub fn name(self) -> String {
        let model = match (self.design, self.table) {
            (Design::Paper, Table::Digits) => "vln",
            (Design::Paper, Table::Balls) => "pgp",
            (Design::Deeper, Table::Digits) => "vln-3-levels",
            (Design::Deeper, Table::Balls) => "pgp-2-layers",
            (Design::Warp, _) => "warp",
        };
        let seed = if self.seed > 0 { format!("-seed{}", self.seed) } else { String::new() };
        format!("{model}-{}{seed}", self.location.name())
    }

    pub(super) fn spec(self, dataset: &Dataset) -> Spec {
        let frame = dataset.source().shape();
        let architecture = match (self.design, self.table) {
            (Design::Paper, Table::Digits) => Architecture::Vln(Vln::PAPER),
            (Design::Paper, Table::Balls) => Architecture::Pgp(Pgp::PAPER),
            (Design::Deeper, Table::Digits) => Architecture::Vln(Vln { levels: 3, ..Vln::PAPER }),
            (Design::Deeper, Table::Balls) => Architecture::Pgp(Pgp { layers: 2, ..Pgp::PAPER }),
            (Design::Warp, _) => Architecture::Warp(Warp::for_frame(frame)),
        };
        Spec { architecture, frame, location: self.location, loss: dataset.loss }
    }

    /// That of `train`, except that every clip starts from a reset, as the paper's do.
    pub(super) fn recipe(self, plan: &Plan, network: &Network, dataset: &Dataset) -> Recipe {
        Recipe {
            budget: Budget::Steps(plan.clips.div_ceil(plan.batch as u64)),
            batch: plan.batch,
            seed: self.seed,
            lead_in_every: 0,
            ..Recipe::new(network, dataset)
        }
    }
}
