//! Signals and kills.

use std::process::Child;
use std::time::{Duration, Instant};

use locdep::model::TrainedModel;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::{Desk, Said, TRAIN};

const RUN_FILES: [&str; 4] =
    [".lock", "checkpoint.safetensors", "model.safetensors", "report.html"];

/// Waits until `is_ready`, or until `child` has ended.
fn wait_until(child: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn has_draft(desk: &Desk, folder: &str) -> bool {
    desk.list(folder).iter().any(|name| name.starts_with(".locdep"))
}

#[test]
fn fifty_kills_change_no_byte() {
    let (desk, mut rng) = (Desk::new(), ChaCha8Rng::seed_from_u64(0));
    let start = Instant::now();
    desk.ok(&format!("{TRAIN} --out whole"));
    let (time, expected) = (start.elapsed(), desk.read("whole/model.safetensors"));
    let (mut kills, mut runs, mut resumed) = (0, 0, 0);
    loop {
        let out = format!("run{runs}");
        let mut child = desk.command(&format!("{TRAIN} --out {out} --resume")).spawn().unwrap();
        if kills < 50 {
            let moment = Instant::now() + time.mul_f32(rng.random::<f32>().powi(3));
            // Every third kill waits for a file to be half written.
            let is_ready = || Instant::now() > moment && (kills % 3 > 0 || has_draft(&desk, &out));
            wait_until(&mut child, is_ready);
            child.kill().unwrap();
        }
        let said = Said::from(child.wait_with_output().unwrap());
        assert!(!said.stderr.contains("error"), "{said:?}");
        resumed += u32::from(said.stderr.contains("Going on from step"));
        let model = desk.path(&out).join("model.safetensors");
        assert!(!model.exists() || TrainedModel::load(&model).is_ok());
        if said.code != Some(0) && kills < 50 {
            kills += 1;
            continue;
        }
        said.ok();
        assert!(std::fs::read(model).unwrap() == expected, "after {kills} kills");
        assert_eq!(desk.list(&out), RUN_FILES);
        if kills == 50 {
            break;
        }
        runs += 1;
    }
    assert!(resumed > 0);
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let desk = Desk::new();
    let train = "train clips.npy --time 60s --threads 1 --out run --overwrite";
    let mut first = desk.command(train).spawn().unwrap();
    wait_until(&mut first, || desk.path("run/checkpoint.safetensors").exists());
    let second = desk.run(train);
    first.kill().unwrap();
    first.wait().unwrap();
    second.refused(&["another run is writing to run"]);
}

#[cfg(unix)]
fn signal(desk: &Desk, name: &str, child: &Child) {
    Said::of(&mut desk.shell(&format!("kill -{name} {}", child.id()))).ok();
}

#[cfg(unix)]
#[test]
fn a_signal_saves_the_run_and_says_how_to_go_on() {
    let desk = Desk::new();
    let train = "train clips.npy --steps 600 --batch 2";
    desk.ok(&format!("{train} --out whole"));
    let checkpoint = || std::fs::read(desk.path("run/checkpoint.safetensors")).ok();
    for (name, resume) in [("INT", ""), ("TERM", "--resume")] {
        let (before, arguments) = (checkpoint(), format!("{train} --out run --overwrite {resume}"));
        let mut child = desk.command(&arguments).spawn().unwrap();
        wait_until(&mut child, || checkpoint() != before);
        signal(&desk, name, &child);
        let said = Said::from(child.wait_with_output().unwrap()).noting("with --resume");
        assert_eq!(said.code, Some(130));
        desk.ok("inspect run/model.safetensors");
    }
    desk.ok(&format!("{train} --out run --resume")).noting("Going on from step");
    assert!(desk.read("run/model.safetensors") == desk.read("whole/model.safetensors"));
}

#[cfg(unix)]
#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let desk = Desk::new();
    let script = "trap '' HUP; exec \"$LOCDEP\" train clips.npy --time 0.5 --out run";
    let mut child = desk.shell(script).spawn().unwrap();
    wait_until(&mut child, || desk.path("run/checkpoint.safetensors").exists());
    signal(&desk, "HUP", &child);
    Said::from(child.wait_with_output().unwrap()).ok();
}

#[cfg(unix)]
#[test]
fn an_interrupted_output_leaves_the_old_file_and_nothing_else() {
    let desk = Desk::new();
    desk.write("out/clips.npy", "old");
    let mut child =
        desk.command("generate balls --clips 5000 --out out/clips.npy").spawn().unwrap();
    let size = |name: &String| desk.path("out").join(name).metadata().map_or(0, |file| file.len());
    wait_until(&mut child, || desk.list("out").iter().any(|name| size(name) > 1000));
    signal(&desk, "INT", &child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(desk.snapshot("out"), [("clips.npy".to_owned(), Some(b"old".to_vec()))]);
}
