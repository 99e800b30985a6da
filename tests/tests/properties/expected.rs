//! Checking one layer: its output against a twin, its gradients against the twin's differences.

use locdep_core::layers::InputGradients;
use locdep_core::{Cpu, Shape};
use locdep_tests::compare::{Slope, assert_close, dot, norm, widen};
use locdep_tests::random::Random;
use locdep_tests::reference::Grid;
use locdep_tests::trial::poisoned;

pub const FORWARD_TOLERANCE: f64 = 2e-5;
const GRADIENT_TOLERANCE: f64 = 5e-5;

/// The gradients of a layer's inputs; `None` where one is not wanted.
pub struct Sums(pub Vec<Option<Vec<f32>>>);

impl InputGradients for Sums {
    fn get(&mut self, index: usize) -> Option<&mut [f32]> {
        self.0[index].as_deref_mut()
    }
}

/// A layer's inputs, and what its twin makes of them.
pub struct Expected {
    pub inputs: Vec<Vec<f32>>,
    pub output: Vec<f64>,
    d_output: Vec<f32>,
    slopes: Vec<Slope>,
    /// What the gradients hold beforehand, since a backward pass must add.
    earlier: Vec<Vec<f32>>,
}

impl Expected {
    pub fn new(inputs: Vec<Vec<f32>>, seed: u64, twin: impl Fn(&[Vec<f64>]) -> Vec<f64>) -> Self {
        let random = &mut Random::new(!seed);
        let wide: Vec<_> = inputs.iter().map(|input| widen(input)).collect();
        let output = twin(&wide);
        let d_output = random.floats(output.len(), 1.0);
        let slopes = (0..wide.len()).map(|index| {
            Slope::measure(&wide[index], random.direction(wide[index].len()), |moved| {
                let mut inputs = wide.clone();
                inputs[index] = moved;
                dot(&twin(&inputs), &widen(&d_output))
            })
        });
        let slopes = slopes.collect();
        let earlier = inputs.iter().map(|input| random.floats(input.len(), 0.1)).collect();
        Self { inputs, output, d_output, slopes, earlier }
    }

    /// For a layer whose inputs are grids, each of values within its bound.
    pub fn of_grids(
        inputs: &[(Shape, f32)],
        seed: u64,
        twin: impl Fn(&[&Grid]) -> Vec<f64>,
    ) -> Self {
        let random = &mut Random::new(seed);
        let values = inputs.iter().map(|(shape, bound)| random.floats(shape.len(), *bound));
        Self::new(values.collect(), seed, |wide| {
            let grids: Vec<_> = inputs.iter().zip(wide).map(|(i, v)| Grid::new(i.0, v)).collect();
            twin(&grids.iter().collect::<Vec<_>>())
        })
    }

    pub fn slices(&self) -> Vec<&[f32]> {
        self.inputs.iter().map(Vec::as_slice).collect()
    }

    pub fn first_two(&self) -> [&[f32]; 2] {
        [&self.inputs[0], &self.inputs[1]]
    }

    #[track_caller]
    pub fn check_forward(&self, forward: impl Fn(Cpu, &mut [f32])) {
        for cpu in Cpu::all() {
            let mut output = poisoned(self.output.len());
            forward(cpu, &mut output);
            assert_close(format_args!("{cpu:?}"), &output, &self.output, FORWARD_TOLERANCE);
        }
    }

    /// Asks for every gradient, and then for each subset whose bits are one of `subsets`.
    #[track_caller]
    pub fn check_backward(&self, subsets: &[u8], backward: impl Fn(Cpu, &mut [f32], &mut Sums)) {
        for (cpu, subset) in
            Cpu::all().flat_map(|c| [!0].iter().chain(subsets).map(move |s| (c, s)))
        {
            let wanted = self.earlier.iter().enumerate();
            let mut sums =
                Sums(wanted.map(|(i, sum)| (subset >> i & 1 == 1).then(|| sum.clone())).collect());
            backward(cpu, &mut self.d_output.clone(), &mut sums);
            for (index, sum) in sums.0.iter().enumerate() {
                let Some(sum) = sum else { continue };
                let added = widen(sum).into_iter().zip(widen(&self.earlier[index]));
                self.slopes[index].assert_matches(
                    format_args!("input {index} of subset {subset:b} on {cpu:?}"),
                    &added.map(|(after, before)| after - before).collect::<Vec<_>>(),
                    GRADIENT_TOLERANCE,
                    1e-5 * norm(&widen(&self.d_output)) + 1e-8 * norm(&self.output),
                );
            }
        }
    }
}
