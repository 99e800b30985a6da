//! Structural similarity with scikit-image's defaults: a uniform 7×7 window that stays inside the
//! frame, sample covariances, K1 = 0.01 and K2 = 0.03, and each channel on its own.
//!
//! Beyond scikit-image, a window uses only its seen pixels and weighs as much as it has of them,
//! and shrinks along a side of the frame that is shorter than 7.

use std::array::from_fn;

use itertools::izip;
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

/// Sums over seen pixels of 1, x, y, x² + y² and xy: a row of each.
type Moments = [Vec<f64>; 5];

pub(super) struct Ssim {
    shape: Shape,
    constants: [f64; 2],
    /// `[width][channels]`: sums down the window's rows.
    columns: Moments,
    /// Sums over each window along those rows.
    windows: Moments,
    /// For each of those, the weighted SSIM and the weight of the rows so far.
    totals: [Vec<f64>; 2],
    /// Stands in for the columns that a narrow frame lacks.
    zeros: Vec<f64>,
}

impl Ssim {
    pub fn new(shape: Shape, data_range: f64) -> Self {
        let zeros = vec![0.0; (shape.width + 1 - WINDOW.min(shape.width)) * shape.channels];
        Self {
            shape,
            constants: [0.01, 0.03].map(|k| (k * data_range).powi(2)),
            columns: from_fn(|_| vec![0.0; shape.row_len()]),
            windows: from_fn(|_| zeros.clone()),
            totals: from_fn(|_| zeros.clone()),
            zeros,
        }
    }

    pub fn compare(&mut self, forecast: &[f32], truth: &[f32]) -> Similarity {
        let (rows, len) = (WINDOW.min(self.shape.height), self.shape.row_len());
        let row = |y: usize| [&forecast[y * len..][..len], &truth[y * len..][..len]];
        self.columns.iter_mut().chain(&mut self.totals).for_each(|sums| sums.fill(0.0));
        vectorised!(for y in 0..self.shape.height {
            self.add_row(1.0, row(y));
            if y + 1 >= rows {
                self.sum_windows();
                self.score_windows();
                self.add_row(-1.0, row(y + 1 - rows));
            }
        });
        let [weighted, weight] = self.totals.each_ref().map(|totals| totals.iter().sum());
        Similarity { weighted, weight }
    }

    #[inline(always)]
    fn add_row(&mut self, sign: f64, [forecast, truth]: [&[f32]; 2]) {
        let [ns, xs, ys, squares, xys] = &mut self.columns;
        for (&x, &y, n, sum_x, sum_y, squares, xy) in
            izip!(forecast, truth, ns, xs, ys, squares, xys)
        {
            let (seen, x, y) = (y.is_finite(), f64::from(x), f64::from(y));
            let (one, x, y) = if seen { (1.0, x, y) } else { (0.0, 0.0, 0.0) };
            *n += sign * one;
            *sum_x += sign * x;
            *sum_y += sign * y;
            *squares += sign * (x * x + y * y);
            *xy += sign * (x * y);
        }
    }

    #[inline(always)]
    fn sum_windows(&mut self) {
        let Shape { width, channels, .. } = self.shape;
        for (windows, columns) in self.windows.iter_mut().zip(&self.columns) {
            let tap = |x: usize| if x < width { &columns[x * channels..] } else { &self.zeros[..] };
            for (sum, a, b, c, d, e, f, g) in
                izip!(windows, tap(0), tap(1), tap(2), tap(3), tap(4), tap(5), tap(6))
            {
                *sum = a + b + c + d + e + f + g;
            }
        }
    }

    /// The usual formula, with the means multiplied through by n² and the variances by n(n - 1).
    #[inline(always)]
    fn score_windows(&mut self) {
        let ([ns, xs, ys, squares, xys], [c1, c2]) = (&self.windows, self.constants);
        let [weighted, weights] = &mut self.totals;
        for (weighted, weight, &n, &x, &y, &squares, &xy) in
            izip!(weighted, weights, ns, xs, ys, squares, xys)
        {
            let (c1, c2) = (c1 * n * n, c2 * n * (n - 1.0).max(1.0));
            let (product, powers) = (2.0 * x * y, x * x + y * y);
            let similarity = (product + c1) * (2.0 * n * xy - product + c2)
                / ((powers + c1) * (n * squares - powers + c2));
            *weighted += if n > 0.0 { n * similarity } else { 0.0 };
            *weight += n;
        }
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
