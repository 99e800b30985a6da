//! Each layer as its formula.

use locdep_core::layers::{
    Activation, Conv, Gates, LocationBias, LstmCell, Motion, Padding, Pair, Pooling, Shift,
};
use locdep_core::{Loss, Shape};

use super::{Grid, pixels};

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub fn activate(activation: Activation, input: &Grid) -> Grid {
    let [leak, margin, limit] =
        [Activation::LEAK, Activation::MARGIN, Activation::LIMIT].map(f64::from);
    input.map(|_, x| match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::LeakyRelu => x.max(leak * x),
        Activation::Sigmoid => sigmoid(x),
        Activation::Tanh => x.tanh(),
        Activation::Logit => {
            let p = margin + x.clamp(0.0, 1.0) * (1.0 - 2.0 * margin);
            (p / (1.0 - p)).ln()
        }
        Activation::Clamp => x.clamp(-limit, limit),
    })
}

/// Where `tap` of the window at `coarse` falls on a side of `len` fine pixels, if anywhere.
fn tapped(conv: Conv, padding: Padding, coarse: usize, tap: usize, len: usize) -> Option<usize> {
    let [kernel, stride, dilation] = [conv.kernel, conv.stride, conv.dilation].map(i64::from);
    let overhang = ((kernel - 1) * dilation + 1 - stride).max(0);
    let place = coarse as i64 * stride + tap as i64 * dilation - overhang / 2;
    let nearest = place.clamp(0, len as i64 - 1);
    (padding == Padding::Edge || nearest == place).then_some(nearest as usize)
}

/// A convolution, or its transpose, onto `shape` with its bias. `weights` are kernel, then bias.
pub fn convolve(conv: Conv, transposed: bool, input: &Grid, shape: Shape, weights: &[f64]) -> Grid {
    let (kernel, bias) = weights.split_at(weights.len() - shape.channels);
    let (fine, coarse, padding) = if transposed {
        (shape, input.shape, Padding::Zero)
    } else {
        (input.shape, shape, conv.padding)
    };
    let side = usize::from(conv.kernel);
    let mut output = Grid::from_fn(shape, |_, _, c| bias[c]);
    for (y, x) in pixels(coarse) {
        for (tap, matrix) in kernel.chunks(fine.channels * coarse.channels).enumerate() {
            let row = tapped(conv, padding, y, tap / side, fine.height);
            let column = tapped(conv, padding, x, tap % side, fine.width);
            let (Some(row), Some(column)) = (row, column) else { continue };
            let (from, to) = if transposed {
                (input.pixel(y, x), output.pixel_mut(row, column))
            } else {
                (input.pixel(row, column), output.pixel_mut(y, x))
            };
            for (channel, weights) in matrix.chunks(coarse.channels).enumerate() {
                if transposed {
                    to[channel] += weights.iter().zip(from).map(|(w, x)| w * x).sum::<f64>();
                } else {
                    to.iter_mut().zip(weights).for_each(|(to, w)| *to += w * from[channel]);
                }
            }
        }
    }
    output
}

fn ramp(index: usize, len: usize) -> f64 {
    if len == 1 { 0.0 } else { index as f64 / (len - 1) as f64 }
}

pub fn add_location(bias: LocationBias, input: &Grid, maps: &[f64]) -> Grid {
    let Shape { height, width, channels } = input.shape;
    Grid::from_fn(input.shape, |y, x, c| {
        let both = || maps[y * width + x] + maps[(height + y) * width + x];
        input.pixel(y, x)[c]
            + match bias {
                LocationBias::None => 0.0,
                LocationBias::Maps => both(),
                LocationBias::MapsAndRamps => both() + ramp(x, width) + ramp(y, height),
                LocationBias::PerChannel => maps[(y * width + x) * channels + c],
            }
    })
}

pub fn coordinates(hidden: &Grid) -> Grid {
    let Shape { height, width, .. } = hidden.shape;
    Grid::from_fn(hidden.shape.with_channels(3), |y, x, c| {
        [ramp(x, width), ramp(y, height), hidden.pixel(y, x)[0]][c]
    })
}

/// The values of the 2×2 block that becomes output `(y, x, c)`.
pub(super) fn block(input: &Grid, y: usize, x: usize, c: usize) -> Vec<f64> {
    let columns = 2 * x..input.shape.width.min(2 * x + 2);
    (2 * y..input.shape.height.min(2 * y + 2))
        .flat_map(|y| columns.clone().map(move |x| input.pixel(y, x)[c]))
        .collect()
}

pub fn pool(pooling: Pooling, input: &Grid) -> Grid {
    Grid::from_fn(input.shape.shrunk(2), |y, x, c| {
        let block = block(input, y, x, c);
        match pooling {
            Pooling::Max => block.iter().copied().fold(f64::MIN, f64::max),
            Pooling::Mean => block.iter().sum::<f64>() / block.len() as f64,
        }
    })
}

pub fn pair(pair: Pair, a: &Grid, b: &Grid) -> Grid {
    a.map(|i, a| match pair {
        Pair::Product => a * b.values[i],
        Pair::Difference => a - b.values[i],
    })
}

/// `[hidden, cell]`.
pub fn lstm(kind: Gates, gates: &Grid, old: &Grid) -> [Grid; 2] {
    let gate = |index, y, x, c| gates.pixel(y, x)[index * old.shape.channels + c];
    let cell = Grid::from_fn(old.shape, |y, x, c| {
        let forget = sigmoid(gate(0, y, x, c) + f64::from(LstmCell::FORGET_BIAS));
        let input = match kind {
            Gates::Separate => sigmoid(gate(3, y, x, c)),
            Gates::Coupled => 1.0 - forget,
        };
        forget * old.pixel(y, x)[c] + input * f64::tanh(gate(2, y, x, c))
    });
    let hidden =
        Grid::from_fn(old.shape, |y, x, c| sigmoid(gate(1, y, x, c)) * cell.pixel(y, x)[c].tanh());
    [hidden, cell]
}

pub fn shift(cell: usize, reach: usize, frame: &Grid, logits: &Grid) -> Grid {
    let taps = 2 * reach + 1;
    let odds = logits.map(|_, logit| (logit * f64::from(Shift::SHARPNESS)).exp());
    let moved = |at: usize, tap: usize, len: usize| (at + tap).saturating_sub(reach).min(len - 1);
    Grid::from_fn(frame.shape, |y, x, c| {
        let (rows, columns) = odds.pixel(y / cell, x / cell).split_at(taps);
        let (mut sum, mut total) = (0.0, 0.0);
        for (i, j) in pixels(Shape::new(taps, taps, 1)) {
            let from = frame.pixel(moved(y, i, frame.shape.height), moved(x, j, frame.shape.width));
            sum += rows[i] * columns[j] * from[c];
            total += rows[i] * columns[j];
        }
        sum / total
    })
}

pub fn motion(cell: usize, reach: usize, now: &Grid, before: &Grid) -> Grid {
    let (taps, frame) = (2 * reach + 1, now.shape);
    let (cells, moves) = (frame.shrunk(cell), Shape::new(taps, taps, 1));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut values = Vec::new();
    for (row, column) in pixels(cells) {
        let (mut energy, mut scores) =
            (f64::from(Motion::FLOOR) * cell as f64, vec![0.0; taps * taps]);
        let around = |at: usize, len: usize| at.saturating_sub(1) * cell..len.min((at + 2) * cell);
        for (y, x) in
            around(row, frame.height).flat_map(|y| around(column, frame.width).map(move |x| (y, x)))
        {
            energy +=
                [now, before].map(|g| dot(g.pixel(y, x), g.pixel(y, x)) / 2.0).iter().sum::<f64>();
            for (i, j) in pixels(moves) {
                let (v, u) = ((y + i).wrapping_sub(reach), (x + j).wrapping_sub(reach));
                if v < frame.height && u < frame.width {
                    scores[i * taps + j] += dot(now.pixel(y, x), before.pixel(v, u));
                }
            }
        }
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let odds = |score: &f64| (f64::from(Motion::SHARPNESS) * (score - best) / energy).exp();
        let (total, mut sums) = (scores.iter().map(odds).sum::<f64>(), vec![0.0; 2 * taps]);
        for ((i, j), score) in pixels(moves).zip(&scores) {
            sums[i] += odds(score) / total;
            sums[taps + j] += odds(score) / total;
        }
        values.extend(sums.iter().map(|sum| sum * f64::from(Motion::GAIN)));
    }
    Grid::new(cells.with_channels(2 * taps), &values)
}

/// `inputs` are the gates, the base and the other frames.
pub fn blend(gain: f32, inputs: &[&Grid]) -> Grid {
    Grid::from_fn(inputs[1].shape, |y, x, c| {
        let (corrections, gates) = inputs[0].pixel(y, x).split_at(inputs[1].shape.channels);
        let base = inputs[1].pixel(y, x)[c];
        let others = inputs[2..].iter().zip(&gates[1..]);
        base * (1.0 - gates[0])
            + f64::from(gain) * corrections[c]
            + others.map(|(other, gate)| gate * (other.pixel(y, x)[c] - base)).sum::<f64>()
    })
}

/// The loss of `raw` against a scaled `target`, whose NaNs do not count.
pub fn loss(loss: Loss, raw: &[f64], target: &[f64]) -> f64 {
    let seen = raw.iter().zip(target).filter(|(_, truth)| !truth.is_nan());
    seen.map(|(&raw, truth)| match loss {
        Loss::Bce => -truth * sigmoid(raw).ln() - (1.0 - truth) * sigmoid(-raw).ln(),
        Loss::Mse => (raw - truth).powi(2),
    })
    .sum()
}
