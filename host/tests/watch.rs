//! `locdep watch` and `locdep adapt`, run as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;

use locdep::clips::Split;
use locdep::model::TrainedModel;
use rand::RngExt;
use serde_json::Value;
use tempfile::TempDir;

const SIDE: usize = 8;
const ROOMS_MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/models/rooms.safetensors");

/// A thermal array in °C, under which something warm circles. `hot` frames have a hot pixel.
fn frames(seed: u64, count: usize, ambient: f32, hot: &[usize]) -> Vec<Vec<f32>> {
    let mut rng = Split::Test.rng(seed);
    let frame = |time: usize| {
        let (sin, cos) = (time as f32 * 0.3).sin_cos();
        let value = |at: usize| {
            let [x, y] = [at % SIDE, at / SIDE].map(|line| line as f32);
            let distance = (x - 3.0 - 1.5 * cos).hypot(y - 3.0 - 1.5 * sin);
            let spot = if at == 6 * SIDE + 7 && hot.contains(&time) { 6.0 } else { 0.0 };
            let value = ambient + 2.0 * (-distance * distance / 3.0).exp() + spot;
            // Sixty-fourths are the same in text and in binary.
            ((value + rng.random_range(-0.1..0.1)) * 64.0).round() / 64.0
        };
        (0..SIDE * SIDE).map(value).collect()
    };
    (0..count).map(frame).collect()
}

fn rows(frames: &[Vec<f32>]) -> String {
    let row = |frame: &Vec<f32>| Vec::from_iter(frame.iter().map(|value| format!("{value:.6}")));
    frames.iter().map(|frame| row(frame).join(",") + "\n").collect()
}

/// A folder to work in, with `model.safetensors` and `night.csv`, whose frame 40 is hot.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        static MODEL: OnceLock<Vec<u8>> = OnceLock::new();
        let desk = Self(TempDir::new().unwrap());
        let model = MODEL.get_or_init(|| {
            desk.write("hall.csv", rows(&frames(0, 3000, 22.0, &[])));
            desk.run("train hall.csv --steps 150 --batch 4 --out run");
            fs::read(desk.path("run/model.safetensors")).unwrap()
        });
        desk.write("model.safetensors", model);
        desk.write("night.csv", rows(&frames(1, 100, 22.0, &[40])));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn start(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_locdep"));
        command.args(line.split(' ')).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Its stdout and stderr.
    #[track_caller]
    fn run(&self, line: &str) -> [String; 2] {
        let Output { status, stdout, stderr } = self.start(line).wait_with_output().unwrap();
        let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {}", texts[1]);
        texts
    }

    #[track_caller]
    fn json(&self, line: &str) -> Vec<Value> {
        let [stdout, _] = self.run(&format!("{line} --json"));
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, words: &str) {
        let output = self.start(line).wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && stderr.contains(words), "{line}: {stderr}");
    }
}

fn alarms(lines: &[Value]) -> Vec<u64> {
    let alarms = lines.iter().filter(|line| line["alarm"] == true);
    alarms.map(|line| line["frame"].as_u64().unwrap()).collect()
}

#[test]
fn a_hot_spot_is_one_event_at_its_frame_and_place() {
    let desk = Desk::new();
    let lines = desk.json("watch model.safetensors night.csv");
    assert!(lines.iter().map(|line| line["frame"].as_u64().unwrap()).eq(0..100));
    assert!(lines[..5].iter().all(|line| line["status"] == "warming-up"));
    let found = alarms(&lines);
    assert!(found[0] == 40 && found.iter().all(|frame| *frame < 46), "{found:?}");
    assert!(lines[40]["x"].as_u64() >= Some(6) && lines[40]["y"].as_u64() >= Some(5));

    let [stdout, stderr] = desk.run("watch model.safetensors night.csv");
    assert!(stdout.lines().nth(40).unwrap().ends_with("alarm"));
    assert_eq!(stderr.matches("Event in").count(), 1, "{stderr}");
    assert!(stderr.contains("frames 40 to"));
    let at =
        |factor| desk.json(&format!("watch model.safetensors night.csv --sensitivity {factor}"));
    assert_eq!([0.01, 100.0].map(|factor| alarms(&at(factor)).len()), [0, 95]);
}

#[test]
fn faults_in_the_training_data_do_not_deafen_the_alarm() {
    type Spoil = fn(usize, &mut [f32]);
    let faulty_pixel: Spoil = |time, frame| frame[9] += f32::from(time % 23 == 11) * 300.0;
    // All in the stretch that the threshold is measured on.
    let glitches: Spoil = |time, frame| {
        if (1050..1200).contains(&time) && time % 15 == 0 {
            frame.fill(4095.0);
        }
    };
    let desk = Desk(TempDir::new().unwrap());
    for (spoil, hides) in [(faulty_pixel, true), (glitches, false)] {
        for (name, mut frames) in
            [("hall.csv", frames(0, 1500, 22.0, &[])), ("night.csv", frames(1, 100, 22.0, &[40]))]
        {
            frames.iter_mut().enumerate().for_each(|(time, frame)| spoil(time, frame));
            desk.write(name, rows(&frames));
        }
        let [_, notes] = desk.run("train hall.csv --steps 150 --batch 4 --out run --overwrite");
        assert_eq!(
            notes.contains("1 faulty pixel(s) that jump far out of range, the first at x 1, y 1"),
            hides
        );
        let found = alarms(&desk.json("watch run/model.safetensors night.csv"));
        assert!(
            found.contains(&40) && found.iter().all(|frame| (40..46).contains(frame)),
            "{found:?}"
        );
    }
}

#[test]
fn each_live_frame_is_answered_before_the_next_is_sent() {
    let (desk, frames) = (Desk::new(), frames(1, 100, 22.0, &[40]));
    let of_file = desk.json("watch model.safetensors night.csv");
    let text = |frame: &Vec<f32>| rows(std::slice::from_ref(frame)).into_bytes();
    let raw = |frame: &Vec<f32>| frame.iter().flat_map(|value| value.to_le_bytes()).collect();
    type Encode = fn(&Vec<f32>) -> Vec<u8>;
    let encodings: [(_, Encode); 2] = [("", text), (" --raw f32le --source-size 8x8", raw)];
    for (options, encode) in encodings {
        let mut child = desk.start(&format!("watch model.safetensors - --json{options}"));
        let mut stdin = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for (frame, expected) in frames.iter().zip(&of_file) {
            stdin.write_all(&encode(frame)).unwrap();
            let line: Value = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
            for key in ["frame", "surprise", "alarm", "x", "y"] {
                assert_eq!(line[key], expected[key], "{key}{options}");
            }
        }
        drop(stdin);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let desk = Desk::new();
    let mut child = desk.start("watch model.safetensors -");
    drop(child.stdout.take());
    // The input stays open, so only the closed output can end the command.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(rows(&frames(1, 3, 22.0, &[])).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn labels_give_the_auc_and_the_false_events() {
    let desk = Desk::new();
    desk.write("night.csv", rows(&frames(1, 105, 22.0, &[40, 80])));
    desk.write("labels.csv", "recording,first,last\nnight,40,40\n0,60,60\n");
    let found = desk.json("watch model.safetensors night.csv --labels labels.csv").pop().unwrap();
    let counts = ["labelled_events", "caught_events", "false_events", "normal_frames"];
    assert_eq!(counts.map(|key| found[key].as_u64().unwrap()), [2, 1, 1, 98]);
    assert_eq!(found["false_events_per_10000_frames"], 1e4 / 98.0);

    desk.write("labels.csv", "night.csv,40,40\nnight.csv,80,80\n");
    let [stdout, _] = desk.run("watch model.safetensors night.csv --labels labels.csv");
    assert!(stdout.contains("ROC-AUC 1.000; frame differencing 0."), "{stdout}");
}

#[test]
fn mistakes_are_refused_by_name() {
    let desk = Desk::new();
    desk.write("late.csv", "night,100,101\n");
    desk.write("other.csv", "day,1,2\n");
    desk.write("short.csv", rows(&frames(2, 30, 22.0, &[])));
    let model = fs::read(desk.path("model.safetensors")).unwrap();
    for (line, words) in [
        ("watch model.safetensors night.csv --sensitivity 0", "--sensitivity"),
        ("watch model.safetensors night.csv --site attic", "attic"),
        ("watch model.safetensors night.csv --labels late.csv", "starts at frame 100"),
        ("watch model.safetensors night.csv --labels other.csv", "no recording \"day\""),
        ("watch model.safetensors rooms", "48"),
        ("watch model.safetensors -", "stdin"),
        ("adapt model.safetensors night.csv --out model.safetensors", "model.safetensors"),
        ("adapt model.safetensors short.csv --out new.safetensors", "too short"),
        ("adapt model.safetensors night.csv --clips 5 --out new.safetensors", "--clips"),
        ("adapt model.safetensors rooms --rooms 3 --out new.safetensors", "--layout"),
    ] {
        desk.assert_refused(line, words);
    }
    assert_eq!(fs::read(desk.path("model.safetensors")).unwrap(), model);
    assert!(!desk.path("new.safetensors").exists());
}

#[test]
fn adapting_learns_a_warmer_site_and_keeps_the_shared_weights() {
    let desk = Desk::new();
    desk.write("attic.csv", rows(&frames(2, 1500, 31.0, &[])));
    desk.write("night.csv", rows(&frames(3, 100, 31.0, &[40])));
    let [_, stderr] = desk.run("adapt model.safetensors attic.csv --out attic.safetensors");
    assert!(stderr.contains("The model has one site"));
    let [old, new] = ["model.safetensors", "attic.safetensors"];
    let [before, after] = [old, new].map(|name| TrainedModel::load(&desk.path(name)).unwrap());
    assert!(before.weights == after.weights && after.sites.len() == 1);
    assert_eq!(after.sites[0].name, "attic");
    let mse = |model| desk.json(&format!("eval {model} night.csv"))[0]["mse"].as_f64().unwrap();
    assert!(mse(new) < mse(old));
    let found = alarms(&desk.json("watch attic.safetensors night.csv"));
    assert!(found.contains(&40) && found.len() < 8, "{found:?}");
    assert!(desk.run("eval attic.safetensors attic.csv")[1].contains("last fifth"));
}

#[test]
fn an_adapted_model_reads_frames_as_its_new_site_was_read() {
    let desk = Desk::new();
    desk.write("attic.csv", rows(&frames(2, 600, 22.0, &[])));
    desk.run("adapt model.safetensors attic.csv --every 2 --out attic.safetensors");
    assert_eq!(desk.json("watch attic.safetensors night.csv")[1]["frame"], 2);
}

#[test]
fn a_model_without_location_is_told_what_it_can_learn() {
    let desk = Desk::new();
    desk.run("train night.csv --location none --steps 2 --out none");
    let [_, stderr] = desk.run("adapt none/model.safetensors night.csv --out new.safetensors");
    assert!(stderr.contains("no location parameters"));
    assert!(TrainedModel::load(&desk.path("new.safetensors")).unwrap().sites[0].alarm.is_some());
}

#[test]
fn the_shipped_model_learns_a_new_room_from_a_scene_or_from_clips() {
    let desk = Desk(TempDir::new().unwrap());
    fs::copy(ROOMS_MODEL, desk.path("rooms.safetensors")).unwrap();
    let room = "rooms --layout 3000 --rooms 1";
    let bce = |model: &str| {
        desk.json(&format!("eval {model} {room} --clips 100"))[0]["bce"].as_f64().unwrap()
    };
    desk.run(&format!("generate {room} --clips 120 --out clips.npy"));
    desk.run("adapt rooms.safetensors clips.npy --out a.safetensors");
    desk.run("adapt rooms.safetensors rooms --layout 3000 --clips 200 --out b.safetensors");
    let [before, a, b] = ["rooms.safetensors", "a.safetensors", "b.safetensors"].map(bce);
    assert!(a.max(b) < 0.85 * before, "{before} {a} {b}");
    assert_eq!(desk.json(&format!("watch b.safetensors {room} --clips 2")).len(), 20);
}

#[test]
fn bytes_that_start_black_score_as_brightness_does() {
    let desk = Desk(TempDir::new().unwrap());
    fs::copy(ROOMS_MODEL, desk.path("rooms.safetensors")).unwrap();
    let is_lit = |at: usize| at >= 2 * 48 * 48 && at % 97 < 5;
    let surprises = |name: &str, white: f32| -> Vec<Value> {
        let values = Vec::from_iter((0..8 * 48 * 48).map(|at| white * f32::from(is_lit(at))));
        desk.write(name, rows(&Vec::from_iter(values.chunks(48 * 48).map(<[f32]>::to_vec))));
        let lines = desk.json(&format!("watch rooms.safetensors {name} --size 48x48"));
        lines.iter().map(|line| line["surprise"].clone()).collect()
    };
    let bytes = surprises("bytes.csv", 255.0);
    assert!(bytes[7].as_f64().unwrap() > 1.0);
    assert_eq!(bytes, surprises("brightness.csv", 1.0));
}

#[test]
fn a_room_that_is_warmer_or_warms_raises_no_alarm_but_a_hot_spot_does() {
    let desk = Desk::new();
    let mut warming = frames(2, 3000, 22.0, &[2900]);
    for (time, frame) in warming.iter_mut().enumerate() {
        frame.iter_mut().for_each(|value| *value += time as f32 * 0.003);
    }
    for (frames, hot) in [(warming, 2900), (frames(3, 300, 32.0, &[200]), 200)] {
        desk.write("warm.csv", rows(&frames));
        let lines = desk.json("watch model.safetensors warm.csv");
        let alarms = lines[..hot].iter().filter(|line| line["alarm"] == true).count();
        assert!(alarms <= hot / 50 && lines[hot]["alarm"] == true, "{alarms} of {hot}");
    }
}

#[test]
fn adapt_replaces_no_file_unasked() {
    let desk = Desk::new();
    desk.write("other.safetensors", "kept");
    let child = desk.start("adapt model.safetensors night.csv --out other.safetensors");
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(stderr.contains("--overwrite"), "{stderr}");
    assert_eq!(fs::read(desk.path("other.safetensors")).unwrap(), b"kept");
}
