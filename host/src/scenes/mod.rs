//! Generated scenes with values in 0..1: endless clips that need no recording.

mod balls;
mod digits;
mod download;
mod events;
mod mnist;
mod rooms;
#[cfg(test)]
mod tests;

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use locdep_core::Shape;
use rand::{Rng, RngExt};

use crate::clips::{ClipSource, Split};
use crate::frames::Frames;
pub use events::Event;
use mnist::Mnist;
pub use rooms::Room;

const DEFAULT_ROOMS: u64 = 32;
const MAX_ROOMS: u64 = 4096;

/// Settings of the scenes. Each scene ignores those of the others.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SceneOptions {
    /// Folder with MNIST's IDX files, gzipped or not [default: download them once]
    #[arg(long, value_name = "DIR", env = "LOCDEP_MNIST", help_heading = "Scenes")]
    pub mnist: Option<PathBuf>,

    /// Layout seed of the first room of `rooms`
    #[arg(long, value_name = "SEED", default_value_t = 0, help_heading = "Scenes")]
    pub layout: u64,

    /// How many rooms `rooms` has, with consecutive layout seeds
    #[arg(long, value_name = "N", default_value_t = DEFAULT_ROOMS, help_heading = "Scenes")]
    pub rooms: u64,
}

impl Default for SceneOptions {
    fn default() -> Self {
        Self { mnist: None, layout: 0, rooms: DEFAULT_ROOMS }
    }
}

impl SceneOptions {
    fn open_mnist(&self) -> Result<Mnist> {
        match &self.mnist {
            Some(folder) => Mnist::read(folder),
            None => Mnist::read(&download::cached_mnist()?),
        }
    }

    fn lay_out_rooms(&self) -> Result<Vec<Room>> {
        let Self { layout, rooms, .. } = *self;
        ensure!((1..=MAX_ROOMS).contains(&rooms), "--rooms is {rooms}; give 1 to {MAX_ROOMS}");
        let last = layout.checked_add(rooms - 1).with_context(|| {
            format!("--layout {layout} leaves no seeds for {rooms} rooms; give a smaller one")
        })?;
        Ok((layout..=last).map(Room::new).collect())
    }
}

/// What is fixed about a scene. Frames are square and grey.
struct Protocol {
    name: &'static str,
    side: usize,
    frames: usize,
    context: usize,
    bars: Option<Bars>,
}

/// Occluding bars, the same along both axes.
struct Bars {
    first: usize,
    width: usize,
    period: usize,
    count: usize,
}

impl Bars {
    fn cover(&self, line: usize) -> bool {
        line.checked_sub(self.first)
            .is_some_and(|at| at / self.period < self.count && at % self.period < self.width)
    }
}

enum Content {
    Balls,
    Digits(Mnist),
    MovingMnist(Mnist),
    Rooms(Vec<Room>),
}

/// One of the built-in scenes, ready to draw clips.
pub struct Scene {
    protocol: &'static Protocol,
    content: Content,
}

impl Scene {
    /// The names that [`Scene::named`] knows.
    pub const NAMES: [&str; 4] =
        [balls::BALLS.name, digits::DIGITS.name, digits::MOVING_MNIST.name, rooms::ROOMS.name];

    /// What the values of every scene measure.
    pub const UNITS: &str = "brightness from 0 to 1";

    /// Opens a scene, or returns `None` if no scene has that name.
    pub fn named(name: &str, options: &SceneOptions) -> Result<Option<Self>> {
        let (protocol, content) = match name {
            "balls" => (&balls::BALLS, Content::Balls),
            "digits" => (&digits::DIGITS, Content::Digits(options.open_mnist()?)),
            "moving-mnist" => (&digits::MOVING_MNIST, Content::MovingMnist(options.open_mnist()?)),
            "rooms" => (&rooms::ROOMS, Content::Rooms(options.lay_out_rooms()?)),
            _ => return Ok(None),
        };
        Ok(Some(Self { protocol, content }))
    }

    pub fn name(&self) -> &'static str {
        self.protocol.name
    }

    /// Frames shown before the model forecasts on its own.
    pub fn context(&self) -> usize {
        self.protocol.context
    }

    /// `[height][width]`, true where a bar hides the pixel; `None` for a scene without bars.
    pub fn mask(&self) -> Option<Vec<bool>> {
        let (bars, side) = (self.protocol.bars.as_ref()?, self.protocol.side);
        Some((0..side * side).map(|at| bars.cover(at / side) || bars.cover(at % side)).collect())
    }

    /// The layout of each site of `rooms`; empty for the other scenes.
    pub fn rooms(&self) -> &[Room] {
        match &self.content {
            Content::Rooms(rooms) => rooms,
            _ => &[],
        }
    }

    /// A new clip, unoccluded, and the number of its site.
    pub fn clip(&self, split: Split, index: u64) -> (Frames, usize) {
        let mut values = vec![0.0; self.frames() * self.shape().len()];
        let site = self.fill(split, index, &mut values);
        (Frames { shape: self.shape(), values }, site)
    }

    /// A name for each site number that `fill` returns.
    pub fn site_names(&self) -> Vec<String> {
        match self.rooms() {
            [] => vec![self.name().to_owned()],
            rooms => rooms.iter().map(Room::name).collect(),
        }
    }
}

impl ClipSource for Scene {
    fn shape(&self) -> Shape {
        Shape::new(self.protocol.side, self.protocol.side, 1)
    }

    fn frames(&self) -> usize {
        self.protocol.frames
    }

    fn count(&self, _: Split) -> Option<usize> {
        None
    }

    fn fill(&self, split: Split, index: u64, clip: &mut [f32]) -> usize {
        let rng = &mut split.rng(index);
        let site = (index % self.rooms().len().max(1) as u64) as usize;
        clip.fill(0.0);
        match &self.content {
            Content::Balls => balls::draw(rng, clip),
            Content::Digits(mnist) => digits::draw_one(mnist.digits(split), rng, clip),
            Content::MovingMnist(mnist) => digits::draw_two(mnist.digits(split), rng, clip),
            Content::Rooms(rooms) => rooms[site].draw(rng, clip),
        }
        site
    }

    fn fill_with_lead_in(&self, split: Split, index: u64, frames: &mut [f32]) -> (usize, usize) {
        (self.fill(split, index, frames), frames.len() / self.shape().len() - self.frames())
    }
}

/// A vector of the given length in a uniformly random direction.
fn random_velocity(rng: &mut impl Rng, speed: f64) -> [f64; 2] {
    let (sin, cos) = rng.random_range(0.0..TAU).sin_cos();
    [speed * sin, speed * cos]
}

/// Paints `brightness(squared distance from centre)` on the pixels within `reach` of `centre` along
/// both axes, and inside `bounds`. Pixel `i` spans `i..i + 1`; the frame is `side` pixels wide.
fn paint_round(
    frame: &mut [f32],
    side: usize,
    bounds: Range<usize>,
    (centre, reach): ([f64; 2], f64),
    brightness: impl Fn(f32) -> f32,
) {
    let [rows, columns] = centre.map(|centre| {
        ((centre - reach) as usize).max(bounds.start)
            ..((centre + reach) as usize + 1).min(bounds.end)
    });
    for y in rows {
        let dy = (y as f64 + 0.5 - centre[0]) as f32;
        for x in columns.clone() {
            let dx = (x as f64 + 0.5 - centre[1]) as f32;
            frame[y * side + x] = brightness(dy * dy + dx * dx);
        }
    }
}
