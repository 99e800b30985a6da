//! Convolution and transposed convolution.

use super::scalar::Scalar;
use super::spectral::{Spectral, Work};
use super::window::{Gather, Outer, Window};
use super::winograd::Winograd;
use super::{Activation, InputGradients, LocationBias, Padding, Room};
use crate::kernels::pointwise::{add_rows, add_scaled, repeat};
use crate::kernels::product::Onto;
use crate::kernels::{DESKTOP, vector_width};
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

    /// The inputs that reach one output. A transposed convolution spreads its taps over stride²
    /// outputs.
    pub const fn fan_in(&self) -> f32 {
        let spread = if self.transposed { self.conv.stride as f32 } else { 1.0 };
        (self.kernel_len() / self.output.channels) as f32 / (spread * spread)
    }

    /// Multiply-adds in a forward pass.
    pub const fn macs(&self) -> u64 {
        self.window().dense.pixels() as u64 * self.kernel_len() as u64
    }

    const fn winograd(&self) -> Option<Winograd> {
        if self.transposed { None } else { Winograd::new(self.window()) }
    }

    /// Winograd's way and its part of `prepared`, if this layer has been given what that needs.
    fn winograd_with<'a>(
        &self,
        cpu: Cpu,
        prepared: &'a [f32],
        scratch: &[f32],
    ) -> Option<(Winograd, &'a [f32])> {
        let winograd = self
            .winograd()
            .filter(|way| !prepared.is_empty() && way.pays_at(vector_width(cpu)))
            .filter(|way| scratch.len() >= way.scratch_len())?;
        Some((winograd, &prepared[self.window().prepared_len()..]))
    }

    /// The same for Fourier's way. No layer has both.
    fn spectral_with<'a>(
        &self,
        prepared: &'a [f32],
        scratch: &[f32],
    ) -> Option<(Spectral, &'a [f32])> {
        let spectral = Spectral::new(self.window())
            .filter(|way| !prepared.is_empty() && scratch.len() >= way.scratch_len())?;
        Some((spectral, &prepared[self.window().prepared_len()..]))
    }

    /// Floats of scratch and of prepared weights for a fast way, if the layer has one.
    const fn fast_lens(&self) -> [usize; 2] {
        match (self.winograd(), Spectral::new(self.window())) {
            (Some(way), _) => [way.scratch_len(), way.prepared_len()],
            (_, Some(way)) => [way.scratch_len(), way.prepared_len()],
            _ => [0; 2],
        }
    }

    /// Floats of scratch for either direction.
    pub const fn scratch_len(&self, room: Room) -> usize {
        let (direct, [fast, _]) = (self.window().scratch_len(room), self.fast_lens());
        if matches!(room, Room::Ample) && fast > direct { fast } else { direct }
    }

    /// Floats that [`ConvLayer::prepare`] writes.
    pub const fn prepared_len(&self) -> usize {
        self.window().prepared_len().saturating_add(self.fast_lens()[1])
    }

    /// Packs the weights for the vector kernels.
    pub fn prepare(&self, weights: &[f32], prepared: &mut [f32]) {
        let (cpu, window, kernel) = (Cpu::detect(), self.window(), &weights[..self.kernel_len()]);
        let (direct, spectra) = prepared.split_at_mut(window.prepared_len());
        window.prepare(cpu, kernel, direct);
        if let Some(winograd) = self.winograd() {
            winograd.prepare(cpu, [kernel, direct], spectra);
        } else if let Some(spectral) = Spectral::new(window) {
            spectral.prepare(cpu, kernel, spectra);
        }
    }

    /// Whether [`ConvLayer::forward`] can overwrite its input.
    pub const fn can_run_in_place(&self) -> bool {
        self.transposed && self.window().can_spread_in_place()
    }

    /// Convolves `inputs`, joined by channel. Given none, a layer that
    /// [can run in place](ConvLayer::can_run_in_place) finds its input at the end of `output`.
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
        // Each band is finished while it is in the cache.
        let finish = |output: &mut [f32], start: usize| {
            self.conv.location.forward_from(cpu, (self.output, start), location, output);
            if let Some(residual) = residual {
                add_scaled(cpu, output, 1.0, &residual[start..]);
            }
            activation.forward(cpu, output);
        };
        if let Some(scalar) = Scalar::new(cpu, window, self.transposed, scratch.len()) {
            scalar.forward((inputs, weights), [output, scratch], &finish);
        } else if let Some((spectral, prepared)) = self.spectral_with(prepared, scratch) {
            if self.transposed {
                // Its input is larger than its output, so it never runs in place.
                repeat(output, bias);
                let targets = Some((&mut [Some(&mut *output)] as _, &[bias.len()][..]));
                let work = Work { dense: inputs[0], targets, ..Work::default() };
                spectral.run(cpu, prepared, work, scratch);
                return finish(output, 0);
            }
            let gather =
                Gather { weights: kernel, onto: Onto::Row(bias), dense: output, finish: &finish };
            let work = Work { patched: inputs, gather: Some(gather), ..Work::default() };
            spectral.run(cpu, prepared, work, scratch);
        } else if self.transposed {
            let operands = (inputs.first().copied(), [kernel, prepared], bias);
            window.spread(cpu, operands, [output, scratch], &finish);
        } else if let Some((winograd, prepared)) = self.winograd_with(cpu, prepared, scratch) {
            winograd.forward(cpu, (inputs, [prepared, bias]), [output, scratch], &finish);
        } else {
            let gather =
                Gather { weights: kernel, onto: Onto::Row(bias), dense: output, finish: &finish };
            window.read(cpu, (inputs, prepared), (Some(gather), None), scratch);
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
        let d_kernel = d_weights.map(|d_weights| {
            let (d_kernel, d_bias) = d_weights.split_at_mut(kernel.len());
            add_rows(cpu, d_bias, d_output);
            d_kernel
        });
        if self.transposed {
            let onto = if DESKTOP && d_inputs.overwrites(0) { Onto::Zero } else { Onto::Output };
            let gather = d_inputs.get(0).map(|dense| Gather {
                weights: kernel,
                onto,
                dense,
                finish: &|_, _| {},
            });
            let (patched, dense) = (&[d_output], inputs[0]);
            if let Some((spectral, prepared)) = self.spectral_with(prepared, scratch) {
                let work = Work { patched, dense, gather, d_weights: d_kernel, targets: None };
                return spectral.run(cpu, prepared, work, scratch);
            }
            let outer = d_kernel.map(|d_weights| Outer { dense, d_weights });
            return window.read(cpu, (patched, prepared), (gather, outer), scratch);
        }
        let channels: heapless::Vec<usize, { Self::MAX_INPUTS }> =
            inputs.iter().map(|input| input.len() / self.input.pixels()).collect();
        let wanted = (0..inputs.len()).any(|index| d_inputs.get(index).is_some());
        let targets = wanted.then_some((d_inputs as _, &channels[..]));
        if let Some((winograd, prepared)) = self.winograd_with(cpu, prepared, scratch) {
            return winograd.backward(
                cpu,
                (inputs, [prepared, d_output]),
                (targets, d_kernel),
                scratch,
            );
        }
        if let Some((spectral, prepared)) = self.spectral_with(prepared, scratch) {
            let (patched, dense) = (inputs, d_output);
            let work = Work { patched, dense, gather: None, d_weights: d_kernel, targets };
            return spectral.run(cpu, prepared, work, scratch);
        }
        if let Some(d_weights) = d_kernel {
            let outer = Outer { dense: d_output, d_weights };
            window.read(cpu, (inputs, prepared), (None, Some(outer)), scratch);
        }
        if let Some(targets) = targets {
            window.scatter(cpu, d_output, [kernel, prepared], targets, scratch);
        }
    }
}
