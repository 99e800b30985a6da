//! The example of a network of one's own.

#[path = "../../examples/custom_network.rs"]
#[expect(dead_code, reason = "its `main` trains for longer")]
mod example;

use crate::harness::Desk;

#[test]
fn a_custom_network_learns_and_is_saved_and_exported() {
    let desk = Desk::new();
    let evaluation = example::run(&desk.path("custom"), 100, 32).unwrap();
    // So short a run learns only the next frame better than the mean frame does.
    let [ours, mean_frame] = [&evaluation.model, &evaluation.baselines[1].scores];
    assert!(ours.by_frame[1].bce < mean_frame.by_frame[1].bce, "{evaluation}");
    assert!(desk.text("custom/report.html").contains("hourglass"));
    assert!(desk.text("custom/rust/src/model.rs").contains("net.conv_lstm("));
    desk.refused("eval custom/model.safetensors rooms", &["hourglass", "load_custom"]);
}
