//! Where training and scoring get their clips.

use locdep_core::Shape;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// Which part of the data a clip comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// Endless, and different for each seed.
    Train { seed: u64 },
    /// For choosing between models.
    Validation,
    /// For reporting only.
    Test,
}

impl Split {
    /// The random stream of one clip. The split is part of the key, so no training seed reaches
    /// the other two, and no clip depends on which thread makes it.
    pub fn rng(self, clip: u64) -> ChaCha8Rng {
        let (kind, seed) = match self {
            Self::Train { seed } => (0, seed),
            Self::Validation => (1, 0),
            Self::Test => (2, 0),
        };
        let mut key = [kind; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(clip);
        rng
    }
}

/// Clips of equal length, addressed by number.
pub trait ClipSource: Sync {
    /// The shape of a frame.
    fn shape(&self) -> Shape;

    /// Frames in a clip.
    fn frames(&self) -> usize;

    /// How many clips `split` has, or `None` when it is endless.
    fn count(&self, split: Split) -> Option<usize>;

    /// Overwrites `clip`, `[frames][height][width][channels]`, and returns the number of its site.
    /// Pixels behind a scene's bars keep their true values: the model's mask hides them from its
    /// input, and they are scored. NaN is neither shown nor scored.
    fn fill(&self, split: Split, index: u64, clip: &mut [f32]) -> usize;

    /// [`ClipSource::fill`] for a longer buffer, which ends with a clip. Also returns how many of
    /// the frames before the clip were written. Training streams those first, to learn from a
    /// state that has run a while.
    fn fill_with_lead_in(&self, split: Split, index: u64, frames: &mut [f32]) -> (usize, usize) {
        let start = frames.len() - self.frames() * self.shape().len();
        (self.fill(split, index, &mut frames[start..]), 0)
    }
}
