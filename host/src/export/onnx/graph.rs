//! Building an ONNX graph: names, constants and the operators that many layers use.

use locdep_core::Shape;

use super::proto::{self, Attribute, ValueInfo, signed};

/// A tensor in a [`Graph`].
#[derive(Clone, Copy, PartialEq)]
pub struct Wire(usize);

/// Inside the graph a grid is `[1][channels][height][width]`, as ONNX's convolutions need it.
pub fn planar(shape: Shape) -> [usize; 4] {
    [1, shape.channels, shape.height, shape.width]
}

struct Operation {
    name: String,
    kind: &'static str,
    inputs: Vec<Wire>,
    outputs: Vec<Wire>,
    attributes: Vec<Attribute>,
}

#[derive(Default)]
pub struct Graph {
    /// The layer that is being added, which starts the names of its tensors.
    pub layer: &'static str,
    names: Vec<String>,
    operations: Vec<Operation>,
    constants: Vec<(Wire, proto::Tensor)>,
    inputs: Vec<ValueInfo>,
    outputs: Vec<(Wire, ValueInfo)>,
}

/// ONNX wants names that are C identifiers, and users name their own layers.
fn identifier(name: &str) -> String {
    let prefix = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "x" };
    prefix.to_owned() + &name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Graph {
    fn wire(&mut self) -> Wire {
        self.names.push(format!("{}_{}", identifier(self.layer), self.names.len()));
        Wire(self.names.len() - 1)
    }

    pub fn input(&mut self, name: &str, dims: &[usize]) -> Wire {
        let wire = self.wire();
        self.names[wire.0] = identifier(name);
        self.inputs.push(ValueInfo::floats(&self.names[wire.0], dims));
        wire
    }

    pub fn output(&mut self, name: &str, dims: &[usize], wire: Wire) {
        // An output has one name and must be an operator's result.
        let is_free = self.operations.iter().any(|operation| operation.outputs.contains(&wire))
            && self.outputs.iter().all(|(taken, _)| *taken != wire);
        let wire = if is_free { wire } else { self.op("Identity", &[wire]) };
        self.names[wire.0] = identifier(name);
        self.outputs.push((wire, ValueInfo::floats(&self.names[wire.0], dims)));
    }

    /// Equal constants, such as tied weights, are stored once.
    fn constant(&mut self, dims: &[usize], data_type: i32, raw_data: Vec<u8>) -> Wire {
        let dims = signed(dims);
        let equal = self.constants.iter().find(|(_, known)| {
            known.dims == dims && known.data_type == data_type && known.raw_data == raw_data
        });
        if let Some(&(wire, _)) = equal {
            return wire;
        }
        let wire = self.wire();
        let name = self.names[wire.0].clone();
        self.constants.push((wire, proto::Tensor { dims, data_type, name, raw_data }));
        wire
    }

    pub fn floats(&mut self, dims: &[usize], values: impl IntoIterator<Item = f32>) -> Wire {
        self.constant(dims, proto::FLOAT, values.into_iter().flat_map(f32::to_le_bytes).collect())
    }

    pub fn scalar(&mut self, value: f32) -> Wire {
        self.floats(&[], [value])
    }

    pub fn ints(&mut self, values: &[usize]) -> Wire {
        let bytes = signed(values).into_iter().flat_map(i64::to_le_bytes).collect();
        self.constant(&[values.len()], proto::INT64, bytes)
    }

    /// A constant grid, from values in the core's order.
    pub fn grid(&mut self, shape: Shape, values: &[f32]) -> Wire {
        let planes = (0..shape.channels).flat_map(|c| values[c..].iter().step_by(shape.channels));
        self.floats(&planar(shape), planes.copied())
    }

    fn push(
        &mut self,
        kind: &'static str,
        inputs: &[Wire],
        attributes: Vec<Attribute>,
        count: usize,
    ) -> Vec<Wire> {
        let outputs: Vec<Wire> = (0..count).map(|_| self.wire()).collect();
        let name = format!("{}_{kind}", self.names[outputs[0].0]);
        let inputs = inputs.to_vec();
        self.operations.push(Operation {
            name,
            kind,
            inputs,
            outputs: outputs.clone(),
            attributes,
        });
        outputs
    }

    pub fn op_with(
        &mut self,
        kind: &'static str,
        inputs: &[Wire],
        attributes: Vec<Attribute>,
    ) -> Wire {
        self.push(kind, inputs, attributes, 1)[0]
    }

    pub fn op(&mut self, kind: &'static str, inputs: &[Wire]) -> Wire {
        self.op_with(kind, inputs, Vec::new())
    }

    /// `x · factor`, with no operator where that changes nothing.
    pub fn times(&mut self, x: Wire, factor: f32) -> Wire {
        if factor == 1.0 { x } else { self.with_scalar("Mul", x, factor) }
    }

    /// `x + term`, likewise.
    pub fn plus(&mut self, x: Wire, term: f32) -> Wire {
        if term == 0.0 { x } else { self.with_scalar("Add", x, term) }
    }

    pub fn with_scalar(&mut self, kind: &'static str, x: Wire, value: f32) -> Wire {
        let value = self.scalar(value);
        self.op(kind, &[x, value])
    }

    /// `condition ? x : 0`.
    pub fn or_zero(&mut self, condition: Wire, x: Wire) -> Wire {
        let zero = self.scalar(0.0);
        self.op("Where", &[condition, x, zero])
    }

    pub fn clip(&mut self, x: Wire, (least, most): (f32, f32)) -> Wire {
        let inputs = [x, self.scalar(least), self.scalar(most)];
        self.op("Clip", &inputs)
    }

    pub fn reshape(&mut self, x: Wire, dims: &[usize]) -> Wire {
        let dims = self.ints(dims);
        self.op("Reshape", &[x, dims])
    }

    pub fn transpose(&mut self, x: Wire, order: &[usize]) -> Wire {
        self.op_with("Transpose", &[x], vec![Attribute::ints("perm", order)])
    }

    pub fn gather(&mut self, x: Wire, axis: usize, indices: impl Iterator<Item = usize>) -> Wire {
        let indices = self.ints(&indices.collect::<Vec<_>>());
        self.op_with("Gather", &[x, indices], vec![Attribute::int("axis", axis)])
    }

    pub fn split(&mut self, x: Wire, axis: usize, sizes: &[usize]) -> Vec<Wire> {
        let inputs = [x, self.ints(sizes)];
        self.push("Split", &inputs, vec![Attribute::int("axis", axis)], sizes.len())
    }

    /// The part of the grid `x` that has `shape` and starts `margin` rows and columns in.
    pub fn crop(&mut self, x: Wire, margin: usize, shape: Shape) -> Wire {
        let ends = [margin + shape.height, margin + shape.width];
        let inputs = [x, self.ints(&[margin; 2]), self.ints(&ends), self.ints(&[2, 3])];
        self.op("Slice", &inputs)
    }

    pub fn finish(self) -> proto::Graph {
        let names = |wires: &[Wire]| wires.iter().map(|wire| self.names[wire.0].clone()).collect();
        let node = self.operations.into_iter().map(|operation| proto::Node {
            input: names(&operation.inputs),
            output: names(&operation.outputs),
            name: operation.name,
            op_type: operation.kind.into(),
            attribute: operation.attributes,
        });
        proto::Graph {
            node: node.collect(),
            name: "step".into(),
            initializer: self.constants.into_iter().map(|(_, tensor)| tensor).collect(),
            input: self.inputs,
            output: self.outputs.into_iter().map(|(_, info)| info).collect(),
        }
    }
}
