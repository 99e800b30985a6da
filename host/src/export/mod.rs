//! Writing a trained model in the forms that other programs run.

pub mod onnx;
