//! The graph's two ends: from the sensor's units and unseen pixels, and back.

use locdep_core::Shape;
use locdep_core::layers::Sensor;

use super::graph::{Graph, Wire, planar};
use super::proto::Attribute;

/// The graph's first input.
pub struct Frame<'a> {
    shape: Shape,
    sensor: Sensor<'a>,
    raw: Wire,
    /// Where the frame is finite and not behind the mask.
    is_seen: Wire,
}

/// Frames enter and leave channels last, as everywhere in locdep.
fn interleaved(shape: Shape) -> [usize; 4] {
    [1, shape.height, shape.width, shape.channels]
}

impl<'a> Frame<'a> {
    pub fn new(graph: &mut Graph, shape: Shape, sensor: Sensor<'a>) -> Self {
        graph.layer = "input";
        let frame = graph.input("frame", &interleaved(shape));
        let raw = match shape.channels {
            1 => graph.reshape(frame, &planar(shape)),
            _ => graph.transpose(frame, &[0, 3, 1, 2]),
        };
        // One comparison refuses NaN, infinity and the mask, behind which the limit is zero.
        let limit = match visible(sensor, f32::INFINITY) {
            Some(limits) => graph.grid(shape, &limits),
            None => graph.scalar(f32::INFINITY),
        };
        let magnitude = graph.op("Abs", &[raw]);
        Self { shape, sensor, raw, is_seen: graph.op("Less", &[magnitude, limit]) }
    }

    /// The scaled frame, with unseen values from `fill`, or zero.
    pub fn read(&self, graph: &mut Graph, fill: Option<Wire>) -> Wire {
        let centred = graph.plus(self.raw, -self.sensor.offset);
        let scaled = graph.times(centred, 1.0 / self.sensor.scale);
        let foreground = self.with_background(graph, "Sub", scaled);
        let clamped = graph.clip(foreground, self.sensor.range);
        match fill {
            Some(fill) => graph.op("Where", &[self.is_seen, clamped, fill]),
            None => graph.or_zero(self.is_seen, clamped),
        }
    }

    pub fn seen(&self, graph: &mut Graph) -> Wire {
        let to_float = Attribute::int("to", super::proto::FLOAT as usize);
        graph.op_with("Cast", &[self.is_seen], vec![to_float])
    }

    pub fn occlude(&self, graph: &mut Graph, x: Wire) -> Wire {
        let Some(factors) = visible(self.sensor, 1.0) else { return x };
        let factors = graph.grid(self.shape, &factors);
        graph.op("Mul", &[x, factors])
    }

    /// Makes the scaled `forecast` the graph's next output.
    pub fn write(&self, graph: &mut Graph, forecast: Wire) {
        graph.layer = "output";
        let whole = self.with_background(graph, "Add", forecast);
        let stretched = graph.times(whole, self.sensor.scale);
        let raw = graph.plus(stretched, self.sensor.offset);
        let frame = match self.shape.channels {
            1 => graph.reshape(raw, &interleaved(self.shape)),
            _ => graph.transpose(raw, &[0, 2, 3, 1]),
        };
        graph.output("forecast", &interleaved(self.shape), frame);
    }

    fn with_background(&self, graph: &mut Graph, kind: &'static str, x: Wire) -> Wire {
        if self.sensor.background.is_empty() {
            return x;
        }
        let background = graph.grid(self.shape, self.sensor.background);
        graph.op(kind, &[x, background])
    }
}

/// A frame of `value` with zeros behind the mask, if there is one.
fn visible(sensor: Sensor, value: f32) -> Option<Vec<f32>> {
    let values = sensor.hidden.iter().map(|&hidden| if hidden < 0.5 { value } else { 0.0 });
    Some(values.collect::<Vec<_>>()).filter(|values| values.contains(&0.0))
}
