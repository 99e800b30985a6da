//! A disc whose centre bounces off invisible walls and an invisible round pillar.
//!
//! Points are `[y, x]` in pixels from the top left corner; pixel `i` spans `i..i + 1`.

use locdep_core::Shape;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Protocol, paint_round, random_velocity};
use crate::clips::Split;
use crate::frames::Frames;

pub(super) const ROOMS: Protocol =
    Protocol { name: "rooms", side: SIDE, frames: 10, context: 3, bars: None };

const SIDE: usize = 48;
const DISC_RADIUS: f64 = 3.5;
/// Pixels a frame.
pub(super) const SPEED: f64 = 2.5;
/// Bounds the work of a frame in the wedge where a pillar meets a wall.
const MAX_BOUNCES: usize = 64;

/// The layout of one room.
#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    pub seed: u64,
    /// `[[top, bottom], [left, right]]`.
    pub walls: [[f64; 2]; 2],
    pub pillar_centre: [f64; 2],
    pub pillar_radius: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Disc {
    pub centre: [f64; 2],
    pub velocity: [f64; 2],
    /// Ignores the pillar until it has come out on the other side.
    pub passing_through: bool,
}

impl Disc {
    /// Draws on a black frame.
    pub fn draw(&self, frame: &mut [f32]) {
        let rim = DISC_RADIUS + 0.5;
        paint_round(frame, SIDE, 0..SIDE, (self.centre, rim), |squared| {
            (rim as f32 - squared.sqrt()).clamp(0.0, 1.0)
        });
    }
}

impl Room {
    /// The shape of every room's frames.
    pub const SHAPE: Shape = Shape::new(SIDE, SIDE, 1);

    /// The room that a layout seed fixes.
    pub fn new(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut inset = || rng.random_range(3.0..10.0);
        Self {
            seed,
            walls: std::array::from_fn(|_| [inset(), SIDE as f64 - inset()]),
            pillar_centre: std::array::from_fn(|_| rng.random_range(17.0..31.0)),
            pillar_radius: rng.random_range(6.0..9.0),
        }
    }

    /// The name of its site.
    pub fn name(&self) -> String {
        format!("room-{}", self.seed)
    }

    /// One frame: 1 in the walls and the pillar, 0 where the disc's centre can be.
    pub fn picture(&self) -> Frames {
        let solid = |at: usize| {
            let pixel = [at / SIDE, at % SIDE].map(|line| line as f64 + 0.5);
            (0.5 - self.clearance(pixel)).clamp(0.0, 1.0) as f32
        };
        Frames { shape: Self::SHAPE, values: (0..SIDE * SIDE).map(solid).collect() }
    }

    /// Sequence `index` of `split`, of any length and with no event.
    pub fn recording(&self, split: Split, index: u64, frames: usize) -> Frames {
        let mut values = vec![0.0; frames * Self::SHAPE.len()];
        self.draw(&mut split.rng(index), &mut values);
        Frames { shape: Self::SHAPE, values }
    }

    /// The same sequence without end, in constant memory: each call writes the next frame.
    pub fn stream(&self, split: Split, index: u64) -> impl FnMut(&mut [f32]) {
        let mut disc = self.launch(&mut split.rng(index));
        move |frame| {
            frame.fill(0.0);
            disc.draw(frame);
            self.advance(&mut disc);
        }
    }

    /// Draws on a black clip.
    pub(super) fn draw(&self, rng: &mut impl Rng, clip: &mut [f32]) {
        self.draw_from(self.launch(rng), clip);
    }

    pub(super) fn draw_from(&self, mut disc: Disc, clip: &mut [f32]) {
        for frame in clip.chunks_exact_mut(SIDE * SIDE) {
            disc.draw(frame);
            self.advance(&mut disc);
        }
    }

    /// A disc anywhere on the floor, heading anywhere.
    pub(super) fn launch(&self, rng: &mut impl Rng) -> Disc {
        loop {
            let centre = self.walls.map(|[low, high]| rng.random_range(low..high));
            if self.clearance(centre) > 0.0 && !self.is_sealed_off(centre) {
                let velocity = random_velocity(rng, SPEED);
                return Disc { centre, velocity, passing_through: false };
            }
        }
    }

    /// Moves a disc on by one frame, with exact mirror bounces. If it hit the pillar, returns the
    /// cosine of the angle of incidence: 1 is head on.
    pub(super) fn advance(&self, disc: &mut Disc) -> Option<f64> {
        let (mut time_left, mut incidence) = (1.0, None);
        for _ in 0..MAX_BOUNCES {
            let to_walls = [0, 1].map(|axis| self.time_to_wall(disc, axis));
            let to_pillar = self.time_to_pillar(disc);
            let time = to_walls[0].min(to_walls[1]).min(to_pillar).min(time_left);
            disc.centre = plus(disc.centre, time, disc.velocity);
            time_left -= time;
            if time == to_pillar {
                let normal = self.offset_from_pillar(disc.centre);
                let along = dot(disc.velocity, normal) / dot(normal, normal);
                disc.velocity = plus(disc.velocity, -2.0 * along, normal);
                incidence = incidence.or(Some(-along * self.pillar_radius / SPEED));
            } else if let Some(axis) = to_walls.iter().position(|&to_wall| time == to_wall) {
                disc.velocity[axis] = -disc.velocity[axis];
            } else {
                break;
            }
        }
        disc.passing_through &= self.distance_to_pillar(disc.centre) < 0.0;
        incidence
    }

    /// The distance to the nearest wall or to the pillar; negative inside them.
    pub(super) fn clearance(&self, point: [f64; 2]) -> f64 {
        let to_walls =
            self.walls.iter().zip(point).map(|([low, high], at)| (at - low).min(high - at));
        to_walls.fold(self.distance_to_pillar(point), f64::min)
    }

    /// A pillar that cuts two walls closes off the corner between them.
    fn is_sealed_off(&self, point: [f64; 2]) -> bool {
        (0..2).all(|axis| {
            let centre = self.pillar_centre[axis];
            let wall = self.walls[axis][usize::from(point[axis] > centre)];
            (wall - centre).abs() < self.pillar_radius
        })
    }

    fn offset_from_pillar(&self, point: [f64; 2]) -> [f64; 2] {
        plus(point, -1.0, self.pillar_centre)
    }

    fn distance_to_pillar(&self, point: [f64; 2]) -> f64 {
        let offset = self.offset_from_pillar(point);
        dot(offset, offset).sqrt() - self.pillar_radius
    }

    fn time_to_wall(&self, disc: &Disc, axis: usize) -> f64 {
        let speed = disc.velocity[axis];
        let gap = self.walls[axis][usize::from(speed > 0.0)] - disc.centre[axis];
        if speed == 0.0 { f64::INFINITY } else { (gap / speed).max(0.0) }
    }

    /// The smaller root of |offset + time · velocity| = radius.
    fn time_to_pillar(&self, disc: &Disc) -> f64 {
        let offset = self.offset_from_pillar(disc.centre);
        let (a, b) = (dot(disc.velocity, disc.velocity), dot(offset, disc.velocity));
        let discriminant = b * b - a * (dot(offset, offset) - self.pillar_radius.powi(2));
        if disc.passing_through || b >= 0.0 || discriminant <= 0.0 {
            return f64::INFINITY;
        }
        ((-b - discriminant.sqrt()) / a).max(0.0)
    }
}

fn dot(a: [f64; 2], b: [f64; 2]) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn plus(a: [f64; 2], scale: f64, b: [f64; 2]) -> [f64; 2] {
    [a[0] + scale * b[0], a[1] + scale * b[1]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_disc_keeps_its_speed_and_stays_on_the_floor() {
        for room in (0..200).map(Room::new) {
            let mut disc = room.launch(&mut Split::Test.rng(room.seed));
            let mut pillar_hits = 0;
            for _ in 0..2000 {
                pillar_hits += usize::from(room.advance(&mut disc).is_some());
                assert!(room.clearance(disc.centre) > -1e-9, "{room:?}");
                assert!((dot(disc.velocity, disc.velocity).sqrt() - SPEED).abs() < 1e-9);
            }
            assert!((10..600).contains(&pillar_hits), "{pillar_hits} in {room:?}");
        }
    }

    #[test]
    fn the_pillar_is_a_mirror() {
        let walls = [[3.0, 45.0]; 2];
        let room = Room { seed: 0, walls, pillar_centre: [24.0; 2], pillar_radius: 8.0 };
        // One pixel before a hit at 45°, which turns "right" into "up".
        let hit = 24.0 - 8.0 * 0.5_f64.sqrt();
        let mut disc =
            Disc { centre: [hit, hit - 1.0], velocity: [0.0, SPEED], passing_through: false };
        assert!((room.advance(&mut disc).unwrap() - 0.5_f64.sqrt()).abs() < 1e-9);
        let miss = plus(disc.centre, -1.0, [hit - 1.5, hit]);
        assert!(dot(miss, miss) < 1e-12);
        let picture = room.picture().values;
        assert_eq!([1, 10, 24, 46].map(|x| picture[24 * SIDE + x]), [1.0, 0.0, 1.0, 1.0]);
    }

    #[test]
    fn a_stream_is_the_recording() {
        let room = Room::new(3);
        let (mut next, mut frame) = (room.stream(Split::Test, 5), [f32::NAN; SIDE * SIDE]);
        for recorded in room.recording(Split::Test, 5, 40).iter() {
            next(&mut frame);
            assert_eq!(frame, recorded);
        }
    }
}
