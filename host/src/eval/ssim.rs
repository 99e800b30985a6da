//! Structural similarity with scikit-image's defaults: a uniform 7×7 window that stays inside the
//! frame, sample covariances, K1 = 0.01 and K2 = 0.03, and each channel on its own.
//!
//! Beyond scikit-image, a window uses only its seen pixels and weighs as much as it has of them,
//! and shrinks along a side of the frame that is shorter than 7.

use locdep_core::Shape;

const WINDOW: usize = 7;

/// A weighted sum of windows' SSIM.
#[derive(Clone, Copy, Default)]
pub(super) struct Similarity {
    pub weighted: f64,
    pub weight: f64,
}

impl Similarity {
    pub fn mean(self) -> f64 {
        self.weighted / self.weight
    }
}

/// Sums over seen pixels of 1, x, y, x² + y² and xy.
type Moments = [f64; 5];

#[inline(always)]
fn moments(forecast: f32, truth: f32) -> Moments {
    let (x, y) = (f64::from(forecast), f64::from(truth));
    if truth.is_finite() { [1.0, x, y, x * x + y * y, x * y] } else { [0.0; 5] }
}

#[inline(always)]
fn accumulate([n, x, y, squares, xy]: &mut Moments, sign: f64, other: Moments) {
    *n += sign * other[0];
    *x += sign * other[1];
    *y += sign * other[2];
    *squares += sign * other[3];
    *xy += sign * other[4];
}

pub(super) struct Ssim {
    shape: Shape,
    c1: f64,
    c2: f64,
    /// `[width][channels]`: sums down the window's rows.
    columns: Vec<Moments>,
}

impl Ssim {
    pub fn new(shape: Shape, data_range: f64) -> Self {
        let [c1, c2] = [0.01, 0.03].map(|k| (k * data_range).powi(2));
        Self { shape, c1, c2, columns: vec![[0.0; 5]; shape.row_len()] }
    }

    pub fn compare(&mut self, forecast: &[f32], truth: &[f32]) -> Similarity {
        let (rows, row_len) = (WINDOW.min(self.shape.height), self.shape.row_len());
        let add_row = |columns: &mut [Moments], sign: f64, y: usize| {
            let pairs = forecast[y * row_len..].iter().zip(&truth[y * row_len..]);
            for (column, (&forecast, &truth)) in columns.iter_mut().zip(pairs) {
                accumulate(column, sign, moments(forecast, truth));
            }
        };
        let mut total = Similarity::default();
        self.columns.fill([0.0; 5]);
        for y in 0..self.shape.height {
            add_row(&mut self.columns, 1.0, y);
            if y + 1 >= rows {
                (0..self.shape.channels).for_each(|channel| self.slide(channel, &mut total));
                add_row(&mut self.columns, -1.0, y + 1 - rows);
            }
        }
        total
    }

    /// Adds each window along the rows now in `columns`.
    fn slide(&self, channel: usize, total: &mut Similarity) {
        let Shape { width, channels, .. } = self.shape;
        let span = WINDOW.min(width);
        let mut window = [0.0; 5];
        for x in 0..width {
            accumulate(&mut window, 1.0, self.columns[x * channels + channel]);
            if x + 1 >= span {
                if window[0] > 0.0 {
                    total.weighted += window[0] * self.of_window(window);
                    total.weight += window[0];
                }
                accumulate(&mut window, -1.0, self.columns[(x + 1 - span) * channels + channel]);
            }
        }
    }

    /// The usual formula, with the means multiplied through by n² and the variances by n(n - 1).
    #[inline(always)]
    fn of_window(&self, [n, x, y, squares, xy]: Moments) -> f64 {
        let (c1, c2) = (self.c1 * n * n, self.c2 * n * (n - 1.0).max(1.0));
        let (product, powers) = (2.0 * x * y, x * x + y * y);
        (product + c1) * (2.0 * n * xy - product + c2)
            / ((powers + c1) * (n * squares - powers + c2))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rand::RngExt;

    use super::*;
    use crate::clips::Split;

    fn ssim(shape: Shape, range: f64, forecast: &[f32], truth: &[f32]) -> f64 {
        Ssim::new(shape, range).compare(forecast, truth).mean()
    }

    /// Two noisy copies of one pattern, within `offset..offset + range`.
    fn pair(shape: Shape, offset: f32, range: f32) -> [Vec<f32>; 2] {
        [0, 1].map(|copy| {
            let mut rng = Split::Test.rng(copy);
            let mut value = |at: usize| 0.3 + 0.3 * (at as f32).sin() + 0.4 * rng.random::<f32>();
            (0..shape.len()).map(|at| offset + range * value(at)).collect()
        })
    }

    #[test]
    fn a_frame_smaller_than_the_window_is_one_window() {
        // Means 0.5 and 0.25, sample variances 0.5 and 0.125, covariance 0.25.
        let expected = (0.25 + 1e-4) * (0.5 + 9e-4) / ((0.3125 + 1e-4) * (0.625 + 9e-4));
        assert!(
            (ssim(Shape::new(1, 2, 1), 1.0, &[0.0, 1.0], &[0.0, 0.5]) - expected).abs() < 1e-12
        );
        assert_eq!(ssim(Shape::new(1, 1, 1), 1.0, &[0.5], &[0.5]), 1.0);
    }

    #[test]
    fn unseen_pixels_do_not_count() {
        let shape = Shape::new(7, 7, 1);
        let [mut forecast, mut truth] = pair(shape, 0.0, 1.0);
        let cropped = ssim(Shape::new(4, 7, 1), 1.0, &forecast[..28], &truth[..28]);
        truth[28..].fill(f32::NAN);
        forecast[28..].fill(1e9);
        assert!((ssim(shape, 1.0, &forecast, &truth) - cropped).abs() < 1e-12);
    }

    #[test]
    #[ignore = "needs python3 with scikit-image"]
    fn agrees_with_scikit_image() {
        const SCRIPT: &str = "
import json, sys, numpy
from skimage.metrics import structural_similarity
with open(sys.argv[1]) as file:
    shape, span, pair = json.load(file)
x, y = numpy.array(pair, numpy.float32).astype(float).reshape(2, *shape)
print(structural_similarity(x, y, data_range=span, channel_axis=2))";
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("case.json");
        for (sides, offset, range) in
            [([64, 64, 1], 0.0, 1.0), ([7, 31, 3], 0.0, 255.0), ([24, 9, 2], 2900.0, 40.0)]
        {
            let shape = Shape::new(sides[0], sides[1], sides[2]);
            let pair = pair(shape, offset, range);
            std::fs::write(&file, serde_json::json!([sides, range, pair]).to_string()).unwrap();
            let output = Command::new("python3").args(["-c", SCRIPT]).arg(&file).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let theirs: f64 = serde_json::from_slice(&output.stdout).unwrap();
            let ours = ssim(shape, range.into(), &pair[0], &pair[1]);
            assert!((ours - theirs).abs() < 1e-9, "{ours} is not {theirs}");
        }
    }
}
