//! A clip beside its forecast.

use std::time::Duration;

use super::{Palette, Picture};
use crate::frames::{Frames, hide};

/// Slow enough to compare the panels of a short clip.
pub const FRAME_TIME: Duration = Duration::from_millis(300);

/// One clip and its forecast, drawn as four panels: input, forecast, truth and error.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// Frames 0..T.
    pub truth: Frames,
    /// Frames 1..T.
    pub forecast: Frames,
    /// Frames shown. The input of the later ones is drawn as unseen.
    pub context: usize,
    /// `[height][width]`, true where the input is hidden.
    pub mask: Option<Vec<bool>>,
    /// The values drawn as black and as white. Errors saturate at half their difference.
    pub range: [f32; 2],
}

impl Comparison {
    /// A picture for each of frames 1..T, with the panels side by side, each magnified up to `side`.
    pub fn animation(&self, side: usize) -> impl Iterator<Item = Picture> {
        (1..self.truth.len()).map(move |time| Picture::row(&self.panels(time, side)))
    }

    /// One picture with a row for each panel and a column for each frame.
    pub fn filmstrip(&self, side: usize) -> Picture {
        let column = |time| Picture::grid(&self.panels(time, side), 1);
        Picture::row(&(0..self.truth.len()).map(column).collect::<Vec<_>>())
    }

    /// Frame `time` as the model got it.
    pub fn input(&self, time: usize) -> Vec<f32> {
        let mut input = self.truth.frame(time).to_vec();
        if time >= self.context {
            input.fill(f32::NAN);
        }
        self.mask.iter().for_each(|mask| hide(&mut input, self.truth.shape.channels, mask));
        input
    }

    fn panels(&self, time: usize, side: usize) -> [Picture; 4] {
        let (shape, truth, [low, high]) = (self.truth.shape, self.truth.frame(time), self.range);
        let unseen = vec![f32::NAN; shape.len()];
        let input = self.input(time);
        let forecast = time.checked_sub(1).map_or(&unseen[..], |at| self.forecast.frame(at));
        let error: Vec<f32> = forecast.iter().zip(truth).map(|(ours, real)| ours - real).collect();
        let natural = Palette::Natural { low, high };
        let diverging = Palette::Diverging { limit: (high - low) / 2.0 };
        [(&input[..], natural), (forecast, natural), (truth, natural), (&error, diverging)]
            .map(|(frame, palette)| Picture::of(frame, shape, palette).magnified_to(side))
    }
}

#[cfg(test)]
mod tests {
    use locdep_core::Shape;

    use super::*;

    #[test]
    fn each_forecast_stands_beside_the_frame_it_forecasts() {
        let shape = Shape::new(1, 2, 1);
        let comparison = Comparison {
            truth: Frames { shape, values: vec![0.0, 0.1, 0.2, 0.3, 0.4, 0.5] },
            forecast: Frames { shape, values: vec![0.2, 0.3, 1.0, 0.0] },
            context: 2,
            mask: Some(vec![false, true]),
            range: [0.0, 1.0],
        };
        let grey =
            |frame: [f32; 2]| Picture::of(&frame, shape, Palette::Natural { low: 0.0, high: 1.0 });
        let error = |frame: [f32; 2]| Picture::of(&frame, shape, Palette::Diverging { limit: 0.5 });
        let exact = [grey([0.2, f32::NAN]), grey([0.2, 0.3]), grey([0.2, 0.3]), error([0.0; 2])];
        assert_eq!(comparison.panels(1, 1), exact);
        let free = [grey([f32::NAN; 2]), grey([1.0, 0.0]), grey([0.4, 0.5]), error([0.6, -0.5])];
        assert_eq!(comparison.panels(2, 1), free);
    }
}
