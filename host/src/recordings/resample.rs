//! Cropping and area scaling that leave unseen pixels out.

use locdep_core::Shape;

use super::{Crop, Size};

/// The source pixels under one output pixel, along one axis.
struct Span {
    first: usize,
    /// How much of each lies under it.
    weights: Vec<f64>,
}

fn spans(offset: usize, from: usize, to: usize) -> Vec<Span> {
    let (from, to) = (from as u64, to as u64);
    // A source pixel is `to` units long, and an output pixel `from`.
    let span = |index: u64| {
        let (start, end) = (index * from, (index + 1) * from);
        let overlap = |pixel: u64| (end.min((pixel + 1) * to) - start.max(pixel * to)) as f64;
        let weights = (start / to..end.div_ceil(to)).map(overlap).collect();
        Span { first: offset + (start / to) as usize, weights }
    };
    (0..to).map(span).collect()
}

/// Makes each output value the area-weighted mean of the seen values under it, or NaN.
pub struct Resampler {
    source: Shape,
    rows: Vec<Span>,
    columns: Vec<Span>,
    /// For one output row: weighted sums down each source column, and their weights.
    sums: Vec<f64>,
    seen: Vec<f64>,
}

impl Resampler {
    pub fn new(source: Shape, window: Crop, size: Size) -> Self {
        Self {
            source,
            rows: spans(window.y, window.size.height, size.height),
            columns: spans(window.x, window.size.width, size.width),
            sums: vec![0.0; source.row_len()],
            seen: vec![0.0; source.row_len()],
        }
    }

    pub fn apply(&mut self, frame: &[f32], output: &mut [f32]) {
        let (channels, row_len) = (self.source.channels, self.source.row_len());
        let output_rows = output.chunks_exact_mut(self.columns.len() * channels);
        for (span, output_row) in self.rows.iter().zip(output_rows) {
            self.sums.fill(0.0);
            self.seen.fill(0.0);
            let rows = frame[span.first * row_len..].chunks_exact(row_len);
            for (row, &weight) in rows.zip(&span.weights) {
                add_row(row, weight, &mut self.sums, &mut self.seen);
            }
            for (span, pixel) in self.columns.iter().zip(output_row.chunks_exact_mut(channels)) {
                for (channel, value) in pixel.iter_mut().enumerate() {
                    let (mut sum, mut seen) = (0.0, 0.0);
                    for (step, &weight) in span.weights.iter().enumerate() {
                        let at = (span.first + step) * channels + channel;
                        sum += weight * self.sums[at];
                        seen += weight * self.seen[at];
                    }
                    *value = if seen > 0.0 { (sum / seen) as f32 } else { f32::NAN };
                }
            }
        }
    }
}

fn add_row(row: &[f32], weight: f64, sums: &mut [f64], seen: &mut [f64]) {
    for ((&value, sum), seen) in row.iter().zip(sums).zip(seen) {
        *sum += if value.is_nan() { 0.0 } else { weight * f64::from(value) };
        *seen += if value.is_nan() { 0.0 } else { weight };
    }
}
