//! SOAP (Vyas et al., 2024): Adam in the eigenbasis of a tensor's gradient statistics.
//!
//! A kernel is taken as a tensor of two or three axes, each with a basis of its own. With no axes
//! this is plain Adam.

use anyhow::Result;
use locdep_core::Adam;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis as Along};

/// Longer axes keep the standard basis.
const MAX_AXIS: usize = 512;
/// Steps between samples of the statistics.
const SAMPLE_EVERY: u32 = 2;
/// The share of the statistics that outlasts a sample.
const STATISTICS_KEPT: f32 = 0.98;
/// The most steps between refreshes of the bases.
const REFRESH_EVERY: u32 = 32;

pub(super) struct Soap {
    axes: Vec<usize>,
    /// Adam's two moments in the rotated space; then for each axis `[n][n]` of statistics and
    /// `[n][n]` of basis, a vector a row.
    pub state: Vec<f32>,
    buffers: [Vec<f32>; 3],
}

fn matrix(values: &[f32], rows: usize) -> Result<ArrayView2<'_, f32>> {
    Ok(ArrayView2::from_shape((rows, values.len() / rows), values)?)
}

fn matrix_mut(values: &mut [f32], rows: usize) -> Result<ArrayViewMut2<'_, f32>> {
    Ok(ArrayViewMut2::from_shape((rows, values.len() / rows), values)?)
}

/// What [`turn`] does with each axis.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Into,
    /// Also adds the tensor to the statistics.
    IntoSampling,
    Back,
}

impl Soap {
    pub fn new(len: usize, axes: &[usize]) -> Self {
        let axes = if axes.iter().all(|&n| n <= MAX_AXIS) { axes.to_vec() } else { Vec::new() };
        let mut state = vec![0.0; 2 * len];
        for &n in &axes {
            state.resize(state.len() + n * n, 0.0);
            state.extend(Array2::<f32>::eye(n));
        }
        Self { axes, state, buffers: std::array::from_fn(|_| vec![0.0; len]) }
    }

    pub fn update(
        &mut self,
        adam: &Adam,
        step: u32,
        weights: &mut [f32],
        (gradient, factor): (&[f32], f32),
    ) -> Result<()> {
        let Self { axes, state, buffers: [rotated, change, spare] } = self;
        let (moments, bases) = state.split_at_mut(2 * weights.len());
        rotated.iter_mut().zip(gradient).for_each(|(to, from)| *to = factor * from);
        let sampling = step < 100 || step.is_multiple_of(SAMPLE_EVERY);
        turn(
            axes,
            bases,
            if sampling { Turn::IntoSampling } else { Turn::Into },
            [rotated, spare],
        )?;
        change.fill(0.0);
        adam.update(step, change, (rotated, 1.0), moments)?;
        turn(axes, bases, Turn::Back, [change, spare])?;
        weights.iter_mut().zip(&*change).for_each(|(weight, change)| *weight += change);

        // Bases move fast at first. The momentum is carried over into the new ones.
        if !axes.is_empty() && step.is_multiple_of((step / 8).clamp(1, REFRESH_EVERY)) {
            let momentum = &mut moments[..weights.len()];
            change.copy_from_slice(momentum);
            turn(axes, bases, Turn::Back, [change, spare])?;
            let mut rest = &mut *bases;
            for &n in axes.iter() {
                let (statistics, basis);
                (statistics, rest) = rest.split_at_mut(n * n);
                (basis, rest) = rest.split_at_mut(n * n);
                refresh(matrix(statistics, n)?, matrix_mut(basis, n)?);
            }
            turn(axes, bases, Turn::Into, [change, spare])?;
            momentum.copy_from_slice(change);
        }
        Ok(())
    }
}

/// Changes the basis of every axis of `tensor`. Each product moves the first axis to the end, so
/// they finish in their own order; and turning one axis leaves the others' statistics as they are.
fn turn(
    axes: &[usize],
    mut bases: &mut [f32],
    how: Turn,
    [tensor, spare]: [&mut Vec<f32>; 2],
) -> Result<()> {
    for &n in axes {
        let (statistics, basis);
        (statistics, bases) = bases.split_at_mut(n * n);
        (basis, bases) = bases.split_at_mut(n * n);
        let (unfolded, basis) = (matrix(tensor, n)?, matrix(basis, n)?);
        if how == Turn::IntoSampling {
            general_mat_mul(
                1.0 - STATISTICS_KEPT,
                &unfolded,
                &unfolded.t(),
                STATISTICS_KEPT,
                &mut matrix_mut(statistics, n)?,
            );
        }
        let basis = if how == Turn::Back { basis } else { basis.reversed_axes() };
        general_mat_mul(1.0, &unfolded.t(), &basis, 0.0, &mut matrix_mut(spare, tensor.len() / n)?);
        std::mem::swap(tensor, spare);
    }
    Ok(())
}

/// One round of orthogonal iteration, which brings the rows of `basis` closer to the eigenvectors.
fn refresh(statistics: ArrayView2<f32>, mut basis: ArrayViewMut2<f32>) {
    let trace = statistics.diag().sum();
    if !trace.is_normal() {
        return;
    }
    // The shift keeps directions in which no gradient has been seen.
    let mut rows = (basis.dot(&statistics) / trace + &basis * 1e-6).mapv(f64::from);
    for index in 0..rows.nrows() {
        let (done, mut rest) = rows.view_mut().split_at(Along(0), index);
        let mut row = rest.row_mut(0);
        for earlier in done.rows() {
            let overlap = earlier.dot(&row);
            row.scaled_add(-overlap, &earlier);
        }
        let norm = row.dot(&row).sqrt();
        if !norm.is_normal() {
            return;
        }
        row /= norm;
    }
    // Tiny entries would go denormal in the products.
    basis.zip_mut_with(&rows, |to, &from| *to = if from.abs() < 1e-12 { 0.0 } else { from as f32 });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The loss left after 2,000 steps on a narrow valley that lies askew to the axes.
    fn valley(axes: &[usize]) -> f32 {
        let mixing = Array2::from_shape_fn((6, 6), |(i, j)| {
            1.0 / (1 + i + j) as f32 + if i == j { 0.02 } else { 0.0 }
        });
        let target = Array2::from_shape_fn((6, 4), |(i, j)| ((i * 4 + j) as f32).sin());
        let (mut soap, mut weights) = (Soap::new(24, axes), vec![0.0; 24]);
        let error = |weights: &[f32]| &matrix(weights, 6).unwrap() - &target;
        for step in 1..=2000 {
            let gradient: Vec<f32> =
                mixing.dot(&mixing.dot(&error(&weights))).into_iter().collect();
            let adam = Adam::new(0.05 * (1.0 - step as f32 / 2001.0));
            soap.update(&adam, step, &mut weights, (&gradient, 1.0)).unwrap();
        }
        mixing.dot(&error(&weights)).mapv(|value| value * value).sum()
    }

    #[test]
    fn rotating_beats_plain_adam_in_a_skewed_valley() {
        let (soap, adam) = (valley(&[6, 4]), valley(&[]));
        assert!(soap < adam / 10.0, "{soap} against {adam}");
    }
}
