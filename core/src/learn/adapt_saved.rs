//! What an [`Adapter`] has learned, as bytes. `docs/adaptation.md` specifies them.

use super::adapt::{Adapter, Progress, Stage};
use crate::blob::CRC;
use crate::{Error, Network, Tally};

const MAGIC: u32 = u32::from_le_bytes(*b"LDST");
const VERSION: u32 = 1;
const HEADER_WORDS: usize = 8;
const STAGES: [Stage; 5] =
    [Stage::Background, Stage::Location, Stage::Noise, Stage::Threshold, Stage::Ready];
/// No float that an adapter saves comes near this, and sums of those below it stay finite.
const LARGEST: f32 = 1e30;

/// The header, the highest scores, the site, the noise and the CRC.
pub(super) const fn saved_floats(network: &Network) -> usize {
    HEADER_WORDS + Tally::KEPT + network.site_len() + network.frame().len() + 1
}

fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid { subject: "saved site", rule }) }
}

impl Adapter<'_> {
    /// The length of [`Adapter::save`]'s bytes.
    pub const fn saved_len(network: &Network) -> usize {
        4 * saved_floats(network)
    }

    /// Ties saved bytes to the weights, the scaling and the mask.
    fn fingerprint(&self) -> u32 {
        let (parameters, mut digest) = (self.shipped.parameters(), CRC.digest());
        for value in parameters.weights.iter().chain(parameters.constants) {
            digest.update(&value.to_le_bytes());
        }
        digest.finalize()
    }

    /// All that was learned, at any stage. The bytes lie in the arena, so no buffer is needed.
    pub fn save(&mut self) -> &[u8] {
        let (network, fingerprint) = (self.shipped.network, self.fingerprint());
        let Progress { stage, done, followed, threshold, ref tally } = self.progress;
        let header: [u32; HEADER_WORDS] = [
            MAGIC,
            VERSION,
            fingerprint,
            stage as u32,
            done,
            followed,
            tally.count,
            threshold.to_bits(),
        ];
        let parts = self.layout.split(self.arena);
        let floats = [&tally.highest[..], parts.site, parts.noise].into_iter().flatten();
        let words = header.into_iter().chain(floats.map(|value| value.to_bits()));
        let spare = &mut parts.work[network.state_len()..][..saved_floats(network)];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(spare);
        let (body, crc) = bytes.split_at_mut(bytes.len() - 4);
        body.as_chunks_mut()
            .0
            .iter_mut()
            .zip(words)
            .for_each(|(to, word)| *to = word.to_le_bytes());
        crc.copy_from_slice(&CRC.checksum(body).to_le_bytes());
        bytes
    }

    /// Goes on from saved `bytes`, which need no alignment and may be followed by anything, such as
    /// the rest of a flash page. After an error nothing has changed.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (network, words) = (self.shipped.network, bytes.as_chunks::<4>().0);
        let word = |index: usize| words.get(index).map_or(0, |word| u32::from_le_bytes(*word));
        let float = |index: usize| f32::from_bits(word(index));
        require(word(0) == MAGIC, "these bytes are not one")?;
        require(word(1) == VERSION, "its version is unknown to this build")?;
        require(word(2) == self.fingerprint(), "it belongs to another model")?;
        let crc_at = saved_floats(network) - 1;
        require(words.len() > crc_at, "it is cut short")?;
        require(word(crc_at) == CRC.checksum(&bytes[..4 * crc_at]), "it is damaged: wrong CRC")?;

        let stage = STAGES.get(word(3) as usize).copied();
        let (threshold, noise) = (float(HEADER_WORDS - 1), crc_at - network.frame().len()..crc_at);
        let has_noise = stage >= Some(Stage::Threshold);
        let is_sound = stage.is_some()
            && (HEADER_WORDS - 1..crc_at).all(|at| float(at).abs() < LARGEST)
            && noise.map(float).all(|level| level > 0.0 || (level == 0.0 && !has_noise))
            && (threshold > 0.0 || stage != Some(Stage::Ready));
        require(is_sound, "it holds a number out of range")?;

        let progress = &mut self.progress;
        (progress.stage, progress.threshold) = (stage.unwrap_or(Stage::Background), threshold);
        (progress.done, progress.followed, progress.tally.count) = (word(4), word(5), word(6));
        let parts = self.layout.split(self.arena);
        let floats =
            [&mut progress.tally.highest[..], parts.site, parts.noise].into_iter().flatten();
        floats.zip(HEADER_WORDS..).for_each(|(value, at)| *value = float(at));
        self.restart();
        Ok(())
    }
}
