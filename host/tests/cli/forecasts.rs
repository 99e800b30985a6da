//! `eval`, `predict`, `inspect MODEL` and `bench`.

use crate::archive::Archive;
use crate::harness::{CLIPS, Desk, FRAMES, PIXELS, SIDE, dots, number, walk};

#[test]
fn eval_scores_only_what_the_model_has_not_learned_from() {
    let desk = Desk::trained();
    let known = desk.json("eval model.safetensors hall.npy");
    assert_eq!(known["clips"], FRAMES / 5 - 3);
    assert!(["mse", "mae", "psnr", "ssim"].iter().all(|key| number(&known, key) > 0.0));
    assert!(known.get("bce").is_none() && known["beats_baselines"] == true);
    let names = [0, 1, 2].map(|nth| &known["baselines"][nth]["name"]);
    assert_eq!(names, ["copy-last", "background", "running average"]);

    desk.write_array("new.npy", &[30, SIDE, SIDE], &walk(30, 5));
    let new = desk.json("eval model.safetensors new.npy --horizon 4");
    assert_eq!(new["clips"], 30 - 5);
    assert_eq!(new["by_frame"][4]["horizon"], 4);
    let text = desk.ok("eval model.safetensors hall.npy").noting("last fifth").stdout;
    assert!(text.contains("mean over seen pixels") && text.contains("beats every baseline"));
}

#[test]
fn eval_scores_what_predict_writes() {
    let desk = Desk::new();
    desk.ok("train clips.npy --model pgp --width 2 --steps 2 --out .");
    let (clips, frames) = (20, CLIPS[1]);
    let truth = &dots()[..clips * frames * PIXELS];
    desk.write_array("new.npy", &[clips, frames, SIDE, SIDE], truth);
    desk.ok("predict model.safetensors new.npy --context 3 --horizon 3 --all --out all.npy");
    let targets = truth.chunks(frames * PIXELS).flat_map(|clip| &clip[PIXELS..]);
    let nats = desk.array("all.npy").1.into_iter().zip(targets).map(|(forecast, &target)| {
        -f64::from(if target == 1.0 { forecast } else { 1.0 - forecast }).ln()
    });
    let bce = nats.sum::<f64>() / (clips * (frames - 1)) as f64;
    let scores = desk.json("eval model.safetensors new.npy");
    assert!((number(&scores, "bce") / bce - 1.0).abs() < 1e-4, "{bce}: {scores}");
    assert!(number(&scores, "bce_paper") > 0.0);
}

#[test]
fn a_forecast_depends_only_on_the_frames_shown() {
    let desk = Desk::trained();
    let mut values = walk(20 * 5, 3);
    desk.write_array("a.npy", &[20, 5, SIDE, SIDE], &values);
    values.chunks_mut(5 * PIXELS).for_each(|clip| clip[3 * PIXELS..].fill(22.0));
    desk.write_array("b.npy", &[20, 5, SIDE, SIDE], &values);
    let predict = |rest: &str| {
        let lengths = "--axes NTHW --context 3 --horizon 4";
        desk.ok(&format!("predict model.safetensors {rest} {lengths} --out out.npy"));
        desk.array("out.npy")
    };
    let ((shape, free), (all_shape, all)) = (predict("a.npy"), predict("a.npy --all"));
    assert_eq!([shape, all_shape], [[20, 4, 8, 8], [20, 6, 8, 8]]);
    assert!(all.chunks(6 * PIXELS).map(|clip| &clip[2 * PIXELS..]).eq(free.chunks(4 * PIXELS)));
    assert!(free.iter().all(|degrees| (15.0..30.0).contains(degrees)));
    assert_eq!(predict("b.npy --all --threads 3").1, all);
    assert_eq!(predict("a.npy --all --threads 1").1, all);
}

#[test]
fn a_long_recording_is_shown_to_its_end() {
    let desk = Desk::trained();
    desk.ok("predict model.safetensors hall.npy --horizon 1 --all --out out.npy");
    let (shape, values) = desk.array("out.npy");
    assert_eq!(shape, [1, FRAMES as u64, 8, 8]);
    let last = &values[(FRAMES - 1) * PIXELS..];
    let warmest = (0..PIXELS).max_by(|&a, &b| last[a].total_cmp(&last[b]));
    assert_eq!(warmest, Some(3 * SIDE + FRAMES % SIDE));
}

#[test]
fn forecasts_and_activations_are_drawn() {
    let desk = Desk::trained();
    for (command, name) in [
        ("predict model.safetensors hall.npy --out", "out.gif"),
        ("predict model.safetensors hall.npy --out", "out.png"),
        ("inspect model.safetensors hall.npy --activations", "layers.png"),
    ] {
        desk.ok(&format!("{command} {name}"));
        let picture = image::open(desk.path(name)).unwrap().into_luma8();
        assert!(picture.iter().any(|&grey| grey < 80) && picture.iter().any(|&grey| grey > 230));
    }
}

#[test]
fn data_that_does_not_fit_is_refused_with_both_shapes() {
    let desk = Desk::trained();
    desk.write_array("wide.npy", &[50, SIDE, 2 * SIDE], &walk(FRAMES, 3));
    for (data, shape) in [("wide.npy", "16x8"), ("balls", "84x84")] {
        desk.refused(&format!("eval model.safetensors {data}"), &[data, shape, "8x8"]);
        desk.refused(&format!("predict model.safetensors {data} --out a.npy"), &[shape, "8x8"]);
    }
}

#[test]
fn inspect_counts_what_the_file_holds() {
    let desk = Desk::trained();
    let found = desk.json("inspect model.safetensors");
    let header = Archive::open(&desk.read("model.safetensors")).header;
    let is_trained =
        |name: &str| !["input.", "alarm", "background"].iter().any(|w| name.contains(w));
    let tensors = header.as_object().unwrap().iter().filter(|(name, _)| is_trained(name));
    let shapes = tensors.filter_map(|(_, tensor)| tensor["shape"].as_array());
    let floats = shapes.map(|shape| shape.iter().flat_map(|dim| dim.as_f64()).product::<f64>());
    let parameters = floats.sum::<f64>();
    assert_eq!(number(&found, "parameters"), parameters);
    assert!(number(&found, "flash_bytes") >= 4.0 * parameters);
    assert!(number(&found, "adapt_ram_bytes") > number(&found, "ram_bytes"));
    let macs = found["layers"].as_array().unwrap().iter().map(|layer| number(layer, "macs"));
    assert_eq!(number(&found, "macs_per_frame"), macs.sum::<f64>());
    assert!(desk.ok("inspect model.safetensors").stdout.contains(&parameters.to_string()));
}

#[test]
fn bench_times_streaming_and_training() {
    let speed = Desk::trained().json("bench model.safetensors --time 50ms --threads 3");
    assert!(number(&speed, "step_microseconds") > 0.0);
    assert!(number(&speed, "train_clips_per_second") > 0.0);
    assert_eq!(speed["threads"], 3);
}
