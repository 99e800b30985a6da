//! Things that cannot happen in a room, planted to test an alarm.

use std::f64::consts::PI;

use rand::{Rng, RngExt};

use super::rooms::{Disc, Room, SPEED};
use crate::clips::Split;
use crate::frames::Frames;

/// What the disc does wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Event {
    /// Passes through the pillar
    Pillar,
    /// Turns by 60° or more in open space
    Turn,
    /// Stops in open space
    Stop,
    /// Vanishes in open space
    Vanish,
}

impl Event {
    pub const ALL: [Self; 4] = [Self::Pillar, Self::Turn, Self::Stop, Self::Vanish];

    /// Whether the disc's next move suits the event.
    fn can_befall(self, room: &Room, mut disc: Disc) -> bool {
        match self {
            // A disc that only grazes the pillar would not pass through it.
            Self::Pillar => room.advance(&mut disc).is_some_and(|cosine| cosine >= 0.5),
            Self::Turn | Self::Stop | Self::Vanish => room.clearance(disc.centre) > SPEED,
        }
    }

    /// What is left of the disc.
    fn befall(self, disc: Disc, rng: &mut impl Rng) -> Option<Disc> {
        match self {
            Self::Pillar => Some(Disc { passing_through: true, ..disc }),
            Self::Turn => {
                let (sin, cos) = rng.random_range(PI / 3.0..5.0 * PI / 3.0).sin_cos();
                let [y, x] = disc.velocity;
                Some(Disc { velocity: [y * cos + x * sin, x * cos - y * sin], ..disc })
            }
            Self::Stop => Some(Disc { velocity: [0.0; 2], ..disc }),
            Self::Vanish => None,
        }
    }
}

impl Room {
    /// A sequence of `frames` frames with one event. Frame `first`, counted from 0, is the first
    /// that it affects. [`Room::recording`] gives the normal sequences to compare with.
    ///
    /// # Panics
    /// Unless `first` is in `1..frames`.
    pub fn planted(
        &self,
        event: Event,
        split: Split,
        index: u64,
        first: usize,
        frames: usize,
    ) -> Frames {
        assert!(
            (1..frames).contains(&first),
            "an event needs a frame before it and one to show it"
        );
        let rng = &mut split.rng(index);
        let (start, last_normal) = self.approach(event, first, rng);
        let mut values = vec![0.0; frames * Self::SHAPE.len()];
        let (before, after) = values.split_at_mut(first * Self::SHAPE.len());
        self.draw_from(start, before);
        if let Some(mut disc) = event.befall(last_normal, rng) {
            self.advance(&mut disc);
            self.draw_from(disc, after);
        }
        Frames { shape: Self::SHAPE, values }
    }

    /// A disc at frames 0 and `first - 1` of a normal path that leads up to the event.
    fn approach(&self, event: Event, first: usize, rng: &mut impl Rng) -> (Disc, Disc) {
        loop {
            let start = self.launch(rng);
            let mut disc = start;
            for _ in 1..first {
                self.advance(&mut disc);
            }
            if event.can_befall(self, disc) {
                return (start, disc);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn centre_of_mass(frame: &[f32]) -> [f64; 2] {
        let side = Room::SHAPE.width;
        let mean = |line: &dyn Fn(usize) -> usize| {
            let moment: f32 = frame.iter().enumerate().map(|(at, v)| line(at) as f32 * v).sum();
            f64::from(moment / frame.iter().sum::<f32>()) + 0.5
        };
        [mean(&|at| at / side), mean(&|at| at % side)]
    }

    #[test]
    fn each_event_happens_at_its_label() {
        const FIRST: usize = 8;
        for (index, event) in (0..200).zip(Event::ALL.into_iter().cycle()) {
            let room = Room::new(index / 4);
            let planted = room.planted(event, Split::Test, index, FIRST, 12);
            let (start, disc) = room.approach(event, FIRST, &mut Split::Test.rng(index));
            let mut normal = vec![0.0; planted.values.len()];
            room.draw_from(start, &mut normal);
            let mut pairs = planted.iter().zip(normal.chunks(Room::SHAPE.len()));
            assert_eq!(pairs.position(|(a, b)| a != b), Some(FIRST), "{event:?} {index}");

            let centre = |frame| centre_of_mass(planted.frame(frame));
            match event {
                Event::Pillar => assert!(room.clearance(centre(FIRST + 1)) < 0.0),
                Event::Turn => {
                    let step = [0, 1].map(|axis| centre(FIRST)[axis] - disc.centre[axis]);
                    let along = step[0] * disc.velocity[0] + step[1] * disc.velocity[1];
                    assert!(along / (SPEED * SPEED) < 0.55);
                    assert!((step[0].hypot(step[1]) - SPEED).abs() < 0.15);
                }
                Event::Stop => assert_eq!(planted.frame(11), planted.frame(FIRST - 1)),
                Event::Vanish => assert!(planted.span(FIRST..12).iter().all(|&v| v == 0.0)),
            }
        }
    }
}
