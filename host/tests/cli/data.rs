//! `generate`, `inspect DATA`, and recordings that are hard or impossible to learn from.

use crate::harness::{CLIPS, Desk, FRAMES, PIXELS, SIDE, number, walk};

#[test]
fn generate_writes_clips_that_depend_only_on_the_seed() {
    let desk = Desk::new();
    desk.ok("generate balls --clips 3 --out plain.npy");
    desk.ok("generate balls --clips 2 --occluded --out barred.npy");
    desk.ok("generate balls --clips 3 --seed 1 --out other.npy");
    let [(shape, plain), (_, barred), (_, other)] =
        ["plain.npy", "barred.npy", "other.npy"].map(|name| desk.array(name));
    assert_eq!(shape, [3, 10, 84, 84]);
    assert!(plain.iter().all(|value| (0.0..=1.0).contains(value)) && plain != other);
    let is_bar = |line: usize| (9..75).contains(&line) && line % 9 < 3;
    for (at, (barred, plain)) in barred.iter().zip(&plain).enumerate() {
        let is_hidden = is_bar(at % 84) || is_bar(at / 84 % 84);
        assert!(if is_hidden { barred.is_nan() } else { barred == plain }, "{at}");
    }
    desk.ok("generate balls --clips 1 --out balls.gif");
    image::load_from_memory(&desk.read("balls.gif")).unwrap();
}

#[test]
fn generate_writes_long_recordings_and_labelled_events() {
    let desk = Desk::new();
    desk.ok("generate rooms --layout 40 --frames 25 --out room.npy");
    assert_eq!(desk.array("room.npy").0, [25, 48, 48]);
    desk.ok("generate rooms --clips 2 --events vanish --event-frame 20 --out a.npy --labels a.csv");
    assert_eq!(desk.text("a.csv"), "recording,first,last\n0,20,29\n1,20,29\n");
    let (_, values) = desk.array("a.npy");
    for (nth, frame) in values.chunks(48 * 48).enumerate() {
        assert_eq!(frame.contains(&1.0), nth % 30 < 20, "{nth}");
    }
}

#[test]
fn inspect_describes_recordings_clips_and_scenes() {
    let desk = Desk::new();
    let mut values: Vec<f32> = (0..30 * 6 * 8).map(|at| at as f32).collect();
    (values[0], values[7]) = (f32::NAN, f32::INFINITY);
    desk.write_array("ramp.npy", &[30, 6, 8], &values);
    let found = desk.json("inspect ramp.npy");
    let keys = ["frames", "height", "width", "channels", "min", "max", "unseen"];
    assert_eq!(keys.map(|key| number(&found, key)), [30.0, 6.0, 8.0, 1.0, 1.0, 1439.0, 2.0]);
    assert_eq!(desk.json("inspect clips.npy")["sequences"], CLIPS[0]);
    assert_eq!(desk.json("inspect balls")["unseen"], 10 * (84 * 84 - 60 * 60));
    assert!(desk.ok("inspect ramp.npy").stdout.contains("1.000 to 1439"));
}

#[test]
fn a_log_gives_the_forecasts_of_the_same_array() {
    let desk = Desk::trained();
    let cells = |frame: &[f32]| frame.iter().map(|cell| format!(";{cell}")).collect::<String>();
    let rows = walk(FRAMES, 3).chunks(PIXELS).map(cells).collect::<Vec<_>>();
    let rows = rows.iter().enumerate().map(|(at, row)| format!("12:{:02}:00{row}\r\n", at % 60));
    desk.write("hall.csv", format!("Hall\r\n{}", rows.collect::<String>().replace('.', ",")));
    desk.ok("predict model.safetensors hall.csv --out log.npy");
    desk.ok("predict model.safetensors hall.npy --out array.npy");
    assert_eq!(desk.array("log.npy"), desk.array("array.npy"));
}

#[test]
fn recordings_with_nothing_to_learn_are_refused_by_name() {
    let desk = Desk::new();
    let (len, good) = (FRAMES * PIXELS, walk(FRAMES, 3));
    let blanked = |frames: std::ops::Range<usize>| {
        let mut values = good.clone();
        values[frames.start * PIXELS..frames.end * PIXELS].fill(f32::NAN);
        values
    };
    for (values, cause) in [
        (vec![7.0; len], "every seen pixel"),
        (vec![f32::NAN; len], "no seen pixel"),
        (vec![f32::INFINITY; len], "no seen pixel"),
        (blanked(0..80), "no seen pixel"),
        (blanked(80..100), "no seen pixel"),
        (walk(30, 3), "are needed"),
        (walk(1, 3), "too short"),
        ((0..len).map(|at| [3e38, -3e38, 0.0][at % 3]).collect(), "beyond float32"),
    ] {
        desk.write_array("odd.npy", &[values.len() / PIXELS, SIDE, SIDE], &values);
        desk.refused("train odd.npy --axes THW --steps 2", &["odd", cause]);
    }
    assert!(!desk.path("runs").exists());
}

#[test]
fn as_many_frames_as_were_asked_for_are_enough() {
    let desk = Desk::new();
    desk.write_array("short.npy", &[30, SIDE, SIDE], &walk(30, 3));
    let message = desk.run("train short.npy --steps 1").stderr;
    let needed = message.split(" are needed").next().unwrap().rsplit(' ').next().unwrap();
    let needed: usize = needed.parse().unwrap();
    desk.write_array("short.npy", &[needed, SIDE, SIDE], &walk(needed, 3));
    desk.ok("train short.npy --steps 1");
}

#[test]
fn infinities_count_as_unseen() {
    let desk = Desk::new();
    for (name, hole) in [("nan", f32::NAN), ("inf", f32::NEG_INFINITY)] {
        let mut values = walk(FRAMES, 3);
        values.iter_mut().step_by(37).for_each(|value| *value = hole);
        values[40 * PIXELS..][..PIXELS].fill(hole);
        desk.write_array("holes.npy", &[FRAMES, SIDE, SIDE], &values);
        desk.ok(&format!("train holes.npy --steps 5 --out {name}"));
    }
    assert!(desk.read("nan/model.safetensors") == desk.read("inf/model.safetensors"));
}

#[test]
fn a_glitch_does_not_become_the_range_of_the_data() {
    let (desk, mut values) = (Desk::new(), walk(FRAMES, 3));
    values[30 * PIXELS] = 300.0;
    desk.write_array("glitch.npy", &[FRAMES, SIDE, SIDE], &values);
    desk.ok("train glitch.npy --steps 2 --context 2 --horizon 2 --out run");
    let range = desk.json("eval run/model.safetensors glitch.npy")["data_range"].as_f64().unwrap();
    assert!((5.0..5.1).contains(&range), "{range}");
}
