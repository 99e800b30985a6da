//! The border between the sensor's units and a network's: scaling, background and unseen pixels.

use crate::kernels::lanes::{Cursor, Lanes, sweep};
use crate::kernels::math::if_finite;
use crate::kernels::{Cpu, vectorised};

/// A network sees `(frame − offset) / scale − background`, clamped to `range`.
///
/// Unseen values are replaced by selection, never by multiplication, so that NaN cannot spread.
#[derive(Clone, Copy, Debug)]
pub struct Sensor<'a> {
    /// The sensor value that becomes zero.
    pub offset: f32,
    /// The sensor interval that becomes one.
    pub scale: f32,
    /// The least and the greatest scaled value.
    pub range: (f32, f32),
    /// For each value of a frame, 1 behind a fixed occluder and otherwise 0.
    pub hidden: &'a [f32],
    /// The scaled empty scene, or an empty slice.
    pub background: &'a [f32],
}

impl Sensor<'_> {
    /// With slices whose length the compiler knows, which spares the loops their bounds checks.
    #[inline(always)]
    fn cut(&self, len: usize) -> Self {
        let background = self.background.get(..len).unwrap_or_default();
        Self { hidden: &self.hidden[..len], background, ..*self }
    }

    #[inline(always)]
    fn background<V: Lanes>(&self, at: Cursor<V>) -> V {
        if self.background.is_empty() { at.all(0.0) } else { at.get(self.background) }
    }

    /// The values of `frame` at `at` as a network sees them; meaningless where they are not finite.
    #[inline(always)]
    pub(crate) fn scaled<V: Lanes>(&self, at: Cursor<V>, frame: &[f32]) -> V {
        let scaled = (at.get(frame) - self.offset) * (1.0 / self.scale) - self.background(at);
        scaled.at_least(self.range.0).at_most(self.range.1)
    }

    #[inline(always)]
    fn if_seen<V: Lanes>(&self, at: Cursor<V>, frame: &[f32], then: V, otherwise: V) -> V {
        let shown = if_finite(at.get(frame), then, otherwise);
        at.get(self.hidden).if_below(at.all(0.5), shown, otherwise)
    }

    /// Scales `frame`, and takes its unseen values from `fill`, or makes them zero.
    pub fn read(&self, cpu: Cpu, frame: &[f32], fill: Option<&[f32]>, output: &mut [f32]) {
        vectorised!(cpu, |simd| {
            let len = output.len();
            let (this, frame, fill) = (self.cut(len), &frame[..len], fill.map(|fill| &fill[..len]));
            sweep!(simd, len, |at| {
                let fill = if let Some(fill) = fill { at.get(fill) } else { at.all(0.0) };
                at.put(output, this.if_seen(at, frame, this.scaled(at, frame), fill));
            });
        });
    }

    /// Adds to the gradient of [`Sensor::read`]'s `fill`.
    pub fn read_backward(&self, cpu: Cpu, frame: &[f32], d_output: &[f32], d_fill: &mut [f32]) {
        vectorised!(cpu, |simd| sweep!(simd, d_fill.len(), |at| {
            at.add(d_fill, self.if_seen(at, frame, at.all(0.0), at.get(d_output)));
        }));
    }

    /// Writes 1 where `frame` is seen and 0 elsewhere.
    pub fn seen(&self, cpu: Cpu, frame: &[f32], output: &mut [f32]) {
        vectorised!(cpu, |simd| {
            let (this, frame) = (self.cut(output.len()), &frame[..output.len()]);
            sweep!(simd, frame.len(), |at| at
                .put(output, this.if_seen(at, frame, at.all(1.0), at.all(0.0))));
        });
    }

    /// Adds the values of `from` that no fixed occluder hides to `to`. It is its own adjoint.
    pub fn add_visible(&self, cpu: Cpu, from: &[f32], to: &mut [f32]) {
        vectorised!(cpu, |simd| sweep!(simd, to.len(), |at| {
            at.add(to, at.get(self.hidden).if_below(at.all(0.5), at.get(from), at.all(0.0)));
        }));
    }

    /// Turns a network's `values` back into the sensor's units.
    pub fn write(&self, cpu: Cpu, values: &[f32], frame: &mut [f32]) {
        vectorised!(cpu, |simd| sweep!(simd, frame.len(), |at| {
            at.put(frame, (at.get(values) + self.background(at)) * self.scale + self.offset);
        }));
    }
}
