//! The changes of basis in Winograd's convolution, which finds a tile of `T`×`T` outputs of an
//! `R`×`R` filter from `N`×`N` products, where `N = T + R − 1`:
//! `outputs = OUTPUT ∘ (FILTER ∘ filter ⊙ INPUT ∘ inputs)`, with `M ∘ x = M x Mᵀ`.

use super::lanes::{Lanes, unrolled};

/// `[outputs][inputs]`.
pub(crate) type Matrix<const O: usize, const I: usize> = [[f32; I]; O];

/// The matrices of Toom–Cook multiplication at `N − 1` points and at infinity.
pub(crate) struct Basis<const T: usize, const R: usize, const N: usize>;

impl<const T: usize, const R: usize, const N: usize> Basis<T, R, N> {
    /// With these points, tiles of 4 round several times less than with the customary ±1 and ±2.
    const POINTS: &[f64] = match N {
        4 => &[0.0, 1.0, -1.0],
        5 => &[0.0, 1.0, -1.0, 2.0],
        _ => &[0.0, 0.625, -0.625, 1.5, -1.5],
    };

    pub const INPUT: Matrix<N, N> = {
        let (mut matrix, mut row) = ([[0.0; N]; N], 0);
        while row < N {
            matrix[row] = Self::vanishing_except(row);
            row += 1;
        }
        matrix
    };
    pub const FILTER: Matrix<N, R> = Self::powers(true);
    pub const OUTPUT: Matrix<T, N> = transposed(Self::OUTPUT_ADJOINT);
    pub const INPUT_ADJOINT: Matrix<N, N> = transposed(Self::INPUT);
    pub const FILTER_ADJOINT: Matrix<R, N> = transposed(Self::FILTER);
    pub const OUTPUT_ADJOINT: Matrix<N, T> = Self::powers(false);

    /// The coefficients, lowest first, of the product of `x − point` over all points but one.
    const fn vanishing_except(except: usize) -> [f32; N] {
        let (mut product, mut index) = ([0.0; N], 0);
        product[0] = 1.0;
        while index < N - 1 {
            let mut power = if index == except { 0 } else { N };
            while power > 0 {
                power -= 1;
                let raised = if power == 0 { 0.0 } else { product[power - 1] };
                product[power] = raised - Self::POINTS[index] as f32 * product[power];
            }
            index += 1;
        }
        product
    }

    /// Each point's powers, if `interpolating` over the product of its distances from the others.
    const fn powers<const K: usize>(interpolating: bool) -> Matrix<N, K> {
        let (mut matrix, mut row) = ([[0.0; K]; N], 0);
        while row < N - 1 {
            let (mut value, mut index) = (1.0, 0);
            while interpolating && index < N - 1 {
                value /= if index == row { 1.0 } else { Self::POINTS[row] - Self::POINTS[index] };
                index += 1;
            }
            index = 0;
            while index < K {
                matrix[row][index] = value as f32;
                value *= Self::POINTS[row];
                index += 1;
            }
            row += 1;
        }
        matrix[N - 1][K - 1] = 1.0;
        matrix
    }
}

const fn transposed<const O: usize, const I: usize>(matrix: Matrix<O, I>) -> Matrix<I, O> {
    let (mut result, mut index) = ([[0.0; O]; I], 0);
    while index < O * I {
        result[index % I][index / I] = matrix[index / I][index % I];
        index += 1;
    }
    result
}

/// `row · vector`. The row is a constant, so its zeros and ones cost nothing.
#[inline(always)]
fn dot<V: Lanes, const I: usize>(row: [f32; I], vector: [V; I]) -> V {
    // Adding to −0 changes nothing, so the compiler drops the first addition.
    let mut sum = vector[0].constant(-0.0);
    unrolled!(
        i < I,
        if row[i] == 1.0 {
            sum = sum + vector[i];
        }
    );
    unrolled!(
        i < I,
        if row[i] == -1.0 {
            sum = sum - vector[i];
        } else if row[i] != 0.0 && row[i] != 1.0 {
            sum = vector[i].fma(sum.constant(row[i]), sum);
        }
    );
    sum
}

/// `matrix · vector`.
#[inline(always)]
pub(crate) fn apply<V: Lanes, const O: usize, const I: usize>(
    matrix: Matrix<O, I>,
    vector: [V; I],
) -> [V; O] {
    let mut result = [vector[0]; O];
    unrolled!(o < O, result[o] = dot(matrix[o], vector));
    result
}

/// Computes `matrix ∘ x` a vector of channels at a time. `$read` gives `x[y][x]`, and `$write`
/// takes each `$value` of the result.
macro_rules! transform {
    ($matrix:expr, $zero:expr, [$inputs:tt, $outputs:tt], |$y:ident, $x:ident| $read:expr, |$value:ident| $write:expr) => {{
        let mut between = [[$zero; $inputs]; $outputs];
        for $y in 0..$inputs {
            let mut row = [$zero; $inputs];
            $crate::kernels::lanes::unrolled!($x < $inputs, row[$x] = $read);
            let row = $crate::kernels::transforms::apply($matrix, row);
            $crate::kernels::lanes::unrolled!(x < $outputs, between[x][$y] = row[x]);
        }
        for ($x, &column) in between.iter().enumerate() {
            let column = $crate::kernels::transforms::apply($matrix, column);
            $crate::kernels::lanes::unrolled!($y < $outputs, {
                let $value = column[$y];
                $write;
            });
        }
    }};
}
pub(crate) use transform;
