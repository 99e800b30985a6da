//! Convolution and transposed convolution.

use super::window::Window;
use super::{Activation, InputGradients, LocationBias, Padding, Room};
use crate::kernels::pointwise::{add_rows, add_scaled, repeat};
use crate::kernels::product::Onto;
use crate::{Cpu, Shape};

/// The settings of a convolution: `activation(conv(inputs) + bias + location + residual)`.
///
/// A stride of `s` gives `⌈size / s⌉` outputs. Of the `span − s` pixels that a window overhangs
/// its own block, the smaller half lies before it.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    /// Output channels.
    pub channels: usize,
    /// Taps a side.
    pub kernel: u8,
    /// Pixels between windows.
    pub stride: u8,
    /// Pixels between taps.
    pub dilation: u8,
    /// What lies beyond the border. A transposed convolution drops what falls there.
    pub padding: Padding,
    /// The location bias.
    pub location: LocationBias,
    /// Applied last.
    pub activation: Activation,
    /// Initial weights keep the variance of the inputs, times this squared.
    pub initial_gain: f32,
    /// The initial bias.
    pub initial_bias: f32,
}

impl Conv {
    /// A linear `kernel`×`kernel` convolution to `channels`, of stride 1, that repeats the edge.
    pub const fn new(channels: usize, kernel: u8) -> Self {
        Self {
            channels,
            kernel,
            stride: 1,
            dilation: 1,
            padding: Padding::Edge,
            location: LocationBias::None,
            activation: Activation::Identity,
            initial_gain: 1.0,
            initial_bias: 0.0,
        }
    }

    /// With this stride.
    pub const fn stride(self, stride: u8) -> Self {
        Self { stride, ..self }
    }

    /// With this dilation.
    pub const fn dilation(self, dilation: u8) -> Self {
        Self { dilation, ..self }
    }

    /// With this padding.
    pub const fn padding(self, padding: Padding) -> Self {
        Self { padding, ..self }
    }

    /// With this location bias.
    pub const fn location(self, location: LocationBias) -> Self {
        Self { location, ..self }
    }

    /// With this activation.
    pub const fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// With this initial gain and bias.
    pub const fn initial(self, initial_gain: f32, initial_bias: f32) -> Self {
        Self { initial_gain, initial_bias, ..self }
    }
}

/// What a convolution reads besides its inputs.
#[derive(Clone, Copy, Debug)]
pub struct ConvWeights<'a> {
    /// The kernel, of [`ConvLayer::kernel_dims`], and then the bias.
    pub weights: &'a [f32],
    /// The result of [`ConvLayer::prepare`], or empty.
    pub prepared: &'a [f32],
    /// The location bias's parameters.
    pub location: &'a [f32],
}

/// A convolution between two grids.
#[derive(Clone, Copy, Debug)]
pub struct ConvLayer {
    /// The settings.
    pub conv: Conv,
    /// Whether this is the adjoint of the convolution from `output` to `input`.
    /// It then has one input.
    pub transposed: bool,
    /// The inputs' grid, with all their channels together.
    pub input: Shape,
    /// The output.
    pub output: Shape,
}

impl ConvLayer {
    /// The most inputs that a convolution joins by channel.
    pub const MAX_INPUTS: usize = 5;

    const fn window(&self) -> Window {
        let (patched, dense, padding) = if self.transposed {
            (self.output, self.input, Padding::Zero)
        } else {
            (self.input, self.output, self.conv.padding)
        };
        let Conv { kernel, stride, dilation, .. } = self.conv;
        let (kernel, stride, dilation) = (kernel as usize, stride as usize, dilation as usize);
        Window { patched, dense, kernel, stride, dilation, padding }
    }

    /// Padding above and to the left of the finer grid.
    pub const fn margin(&self) -> usize {
        self.window().margin()
    }

    /// `[kernel][kernel][inputs][outputs]`; when transposed, `[kernel][kernel][outputs][inputs]`.
    pub const fn kernel_dims(&self) -> [usize; 4] {
        let Window { kernel, patched, dense, .. } = self.window();
        [kernel, kernel, patched.channels, dense.channels]
    }

    /// Floats in the kernel. Saturates.
    pub const fn kernel_len(&self) -> usize {
        let [rows, columns, a, b] = self.kernel_dims();
        (rows * columns).saturating_mul(a).saturating_mul(b)
    }

    /// Floats in the kernel and the bias. Saturates.
    pub const fn weights_len(&self) -> usize {
        self.kernel_len().saturating_add(self.output.channels)
    }

    /// Multiply-adds in a forward pass.
    pub const fn macs(&self) -> u64 {
        self.window().dense.pixels() as u64 * self.kernel_len() as u64
    }

    /// Floats of scratch for either direction.
    pub const fn scratch_len(&self, room: Room) -> usize {
        self.window().scratch_len(room)
    }

    /// Floats that [`ConvLayer::prepare`] writes.
    pub const fn prepared_len(&self) -> usize {
        self.window().prepared_len()
    }

    /// Packs the weights for the vector kernels.
    pub fn prepare(&self, weights: &[f32], prepared: &mut [f32]) {
        self.window().prepare(&weights[..self.kernel_len()], prepared);
    }

    /// Convolves `inputs`, joined by channel.
    pub fn forward(
        &self,
        cpu: Cpu,
        ConvWeights { weights, prepared, location }: ConvWeights,
        (inputs, residual): (&[&[f32]], Option<&[f32]>),
        output: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (kernel, bias) = weights.split_at(self.kernel_len());
        let (window, activation) = (self.window(), self.conv.activation);
        // Where nothing else is added, a block is finished while it is in the cache.
        let by_block = !self.transposed && self.conv.location == LocationBias::None;
        let finish = |output: &mut [f32], start: usize| {
            if let Some(residual) = residual {
                add_scaled(cpu, output, 1.0, &residual[start..]);
            }
            activation.forward(cpu, output);
        };
        if self.transposed {
            repeat(output, bias);
            let target = (&mut [Some(&mut *output)] as _, &[self.output.channels][..]);
            window.scatter(cpu, inputs[0], [kernel, prepared], target, scratch);
        } else {
            window.read(cpu, inputs, scratch, &mut |patches, block| {
                patches.gather(cpu, kernel, Onto::Row(bias), &mut output[block.clone()]);
                if by_block {
                    finish(&mut output[block.clone()], block.start);
                }
            });
        }
        if !by_block {
            self.conv.location.forward(cpu, self.output, location, output);
            finish(output, 0);
        }
    }

    /// Adds to the gradients of the inputs and, where given, of the weights. `d_output` is the
    /// gradient before the activation, which is also that of the residual and the location bias.
    pub fn backward(
        &self,
        cpu: Cpu,
        ConvWeights { weights, prepared, .. }: ConvWeights,
        (inputs, d_output): (&[&[f32]], &[f32]),
        (d_inputs, d_weights): (&mut dyn InputGradients, Option<&mut [f32]>),
        scratch: &mut [f32],
    ) {
        let (window, kernel) = (self.window(), &weights[..self.kernel_len()]);
        let mut d_kernel = d_weights.map(|d_weights| {
            let (d_kernel, d_bias) = d_weights.split_at_mut(kernel.len());
            add_rows(cpu, d_bias, d_output);
            d_kernel
        });
        if self.transposed {
            let mut d_input = d_inputs.get(0);
            return window.read(cpu, &[d_output], scratch, &mut |patches, block| {
                if let Some(d_kernel) = &mut d_kernel {
                    patches.outer(cpu, &inputs[0][block.clone()], d_kernel);
                }
                if let Some(d_input) = &mut d_input {
                    patches.gather(cpu, kernel, Onto::Output, &mut d_input[block]);
                }
            });
        }
        if let Some(d_kernel) = d_kernel {
            window.read(cpu, inputs, scratch, &mut |patches, block| {
                patches.outer(cpu, &d_output[block], d_kernel);
            });
        }
        if (0..inputs.len()).any(|index| d_inputs.get(index).is_some()) {
            let channels: heapless::Vec<usize, { Self::MAX_INPUTS }> =
                inputs.iter().map(|input| input.len() / self.input.pixels()).collect();
            window.scatter(cpu, d_output, [kernel, prepared], (d_inputs, &channels), scratch);
        }
    }
}
