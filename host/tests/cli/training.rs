//! `train`: what it writes, where, and from which data.

use serde_json::json;

use crate::archive::Archive;
use crate::harness::{Desk, FRAMES, PIXELS, SIDE, Said, TRAIN, number, walk};

#[test]
fn the_default_scene_trains_for_a_time_into_a_new_folder() {
    let desk = Desk::new();
    desk.write("runs/balls-7/notes.txt", "mine");
    let said = desk.ok("train --time 0.2 --test-clips 4").noting("summed over a frame");
    assert!(said.stdout.contains("balls-8") && said.stdout.contains("mean frame"), "{said:?}");
    let page = desk.text("runs/balls-8/report.html");
    for part in ["Loss", "Score by frame", "copy-last", "data:image/gif", "Location maps", "RAM"] {
        assert!(page.contains(part), "the report lacks {part}");
    }
    assert!(!page.contains("<script") && !page.contains("src=\"http"));
    let scores = desk.json("eval runs/balls-8/model.safetensors balls --clips 4");
    let bce = locdep::eval::significant(number(&scores, "bce"));
    assert!(said.stdout.contains(&bce) && page.contains(&bce));
}

#[test]
fn the_bytes_depend_on_the_seed_and_not_on_the_threads() {
    let desk = Desk::new();
    for choice in ["hall.npy", "clips.npy --model vln --width 4", "clips.npy --model pgp --width 2"]
    {
        let [one, three, reseeded] = ["--threads 1", "--threads 3", "--seed 1"].map(|option| {
            desk.ok(&format!("train {choice} --steps 3 --batch 11 {option} --out run --overwrite"));
            desk.read("run/model.safetensors")
        });
        assert!(one == three && one != reseeded, "{choice}");
    }
}

#[test]
fn a_run_is_replaced_only_when_asked() {
    let desk = Desk::trained();
    let before = desk.snapshot("run");
    desk.refused("train clips.npy --steps 1 --out run", &["run already holds", "--overwrite"]);
    assert!(desk.snapshot("run") == before);
    desk.write("kept/model.safetensors", "mine");
    desk.refused("train clips.npy --steps 1 --out kept --resume", &["kept", "no checkpoint"]);
    assert_eq!(desk.text("kept/model.safetensors"), "mine");
    desk.ok("train clips.npy --steps 1 --out run --overwrite");
    assert_eq!(desk.json("inspect run/model.safetensors")["sites"], json!(["clips"]));
}

#[test]
fn a_resume_with_other_data_or_settings_names_the_difference() {
    let desk = Desk::trained();
    let mut values = walk(FRAMES, 3);
    values[99 * PIXELS] += 0.01;
    desk.write_array("edited/hall.npy", &[FRAMES, SIDE, SIDE], &values);
    desk.write_array("night.npy", &[40, SIDE, SIDE], &walk(40, 4));
    let before = desk.snapshot("run");
    for (old, new, difference) in [
        ("hall.npy", "hall.npy --test night.npy", "one run has --test"),
        ("hall.npy", "edited/hall.npy", "other frames"),
        ("hall.npy", "hall.npy --seed 5", "seed was 0, and now it is 5"),
        ("hall.npy", "hall.npy --rate 0.0123", "now it is 0.0123;"),
        ("hall.npy", "hall.npy --model vln", "was warp, and now it is vln"),
        ("hall.npy", "hall.npy --location none", "location"),
        ("--steps 60", "--steps 70", "steps was 60, and now it is 70"),
        ("--steps 60", "--time 5s", "was steps, and now it is time"),
        ("--batch 2", "--batch 3", "batch was 2"),
        ("--horizon 2", "--horizon 3", "horizon was 2"),
    ] {
        desk.refused(&format!("{} --out run --resume", TRAIN.replace(old, new)), &[difference]);
    }
    assert!(desk.snapshot("run") == before);
    desk.ok(&format!("{TRAIN} --out run --resume --threads 3")).noting("from step 60");
    assert!(desk.read("run/model.safetensors") == desk.read("model.safetensors"));
}

#[test]
fn each_recording_is_a_site_unless_they_share_a_name() {
    let desk = Desk::new();
    desk.write_array("door.npy", &[FRAMES, SIDE, SIDE], &walk(FRAMES, 6));
    desk.ok("train hall.npy door.npy --site home --steps 1 --out one");
    assert_eq!(desk.json("inspect one/model.safetensors")["sites"], json!(["home"]));
    desk.ok("train hall.npy door.npy --steps 20 --out .");
    assert_eq!(desk.json("inspect model.safetensors")["sites"], json!(["hall", "door"]));
    let [own, other] = ["door", "hall"].map(|site| {
        number(&desk.json(&format!("eval model.safetensors door.npy --site {site}")), "mse")
    });
    assert_ne!(own, other);
    assert_eq!(number(&desk.json("eval model.safetensors door.npy"), "mse"), own);
    desk.ok("eval model.safetensors clips.npy").noting("average of the model's 2 sites");
    desk.refused("eval model.safetensors door.npy --site attic", &["attic", "\"hall\", \"door\""]);
    desk.refused("train hall.npy ./hall.npy --steps 1", &["the same frames"]);
}

#[test]
fn a_named_test_recording_is_scored_whole() {
    let desk = Desk::new();
    desk.write_array("later.npy", &[30, SIDE, SIDE], &walk(30, 4));
    assert!(desk.ok("train hall.npy --test later.npy --steps 1").stdout.contains("Clips: 21."));
}

#[test]
fn a_file_name_stays_text() {
    let desk = Desk::new();
    let name = if cfg!(windows) { "&lt;b&gt;.npy" } else { "<img src=x>&lt;\u{1b}[2J.npy" };
    desk.write(name, desk.read("hall.npy"));
    let said = Said::of(desk.command("train --steps 1 --out run").arg(name)).ok();
    let page = desk.text("run/report.html");
    assert!(page.contains("&#38;lt;") && !page.contains("<img src=x"));
    let layers = desk.ok("inspect run/model.safetensors").stdout;
    assert!(![said.stdout, said.stderr, layers].concat().contains('\u{1b}'));
}

/// Resumes from early in a run, with huge values in these `tensors` of its checkpoint.
fn resume_gone_wild(desk: &Desk, tensors: &[&str]) -> Said {
    let mut checkpoint = Archive::open(&desk.read("checkpoint.safetensors"));
    tensors.iter().for_each(|tensor| checkpoint.fill(tensor, 1e30));
    let progress = &mut checkpoint.envelope["description"]["progress"];
    (progress["steps"], progress["fraction"]) = (6.into(), 0.1.into());
    desk.write("wild/checkpoint.safetensors", checkpoint.sealed());
    desk.run(&format!("{TRAIN} --out wild --resume"))
}

#[test]
fn training_recovers_from_a_loss_that_is_not_finite() {
    let desk = Desk::trained();
    let said = resume_gone_wild(&desk, &["parameters"]).ok();
    said.noting("going back to the last good state").noting("Skipped");
    assert_eq!(desk.json("eval wild/model.safetensors hall.npy")["beats_baselines"], true);
}

#[test]
fn training_stops_with_the_cause_if_the_loss_stays_so() {
    let desk = Desk::trained();
    resume_gone_wild(&desk, &["parameters", "kept"]).refused(&["not finite", "--rate"]);
    assert!(!desk.path("wild/model.safetensors").exists());
}

#[test]
fn wild_values_in_a_recording_do_not_reach_the_model() {
    let desk = Desk::new();
    let mut values = walk(FRAMES, 3);
    [30, 50].into_iter().for_each(|frame| values[frame * PIXELS] = 1e30);
    desk.write_array("hall.npy", &[FRAMES, SIDE, SIDE], &values);
    desk.ok(&format!("{TRAIN} --out ."));
    assert!(number(&desk.json("eval model.safetensors hall.npy"), "mse") < 1.0);
}

#[test]
fn a_recording_that_was_learned_whole_is_not_called_held_out() {
    let desk = Desk::new();
    desk.write_array("night.npy", &[40, SIDE, SIDE], &walk(40, 4));
    desk.ok("train hall.npy --test night.npy --steps 2 --out run");
    desk.ok("eval run/model.safetensors hall.npy").noting("its score is not held out");
}

#[test]
fn a_folder_may_have_the_name_of_the_scene() {
    let desk = Desk::new();
    let train = "train rooms --rooms 1 --steps 1 --batch 1 --test-clips 1 --out rooms --resume";
    desk.ok(train);
    desk.ok(train).noting("Going on from step 1");
    for _ in 0..2 {
        desk.ok("predict rooms/model.safetensors rooms --rooms 1 --clips 1 --out rooms/a.npy");
    }
}

#[test]
fn recordings_of_two_depths_are_refused() {
    let desk = Desk::new();
    let frame = |header: &str, pixel: &[u8]| [header.as_bytes(), pixel, pixel].concat();
    let levels = || 0..100_u8;
    let shallow = levels().flat_map(|level| frame("P5 2 1 255\n", &[level]));
    let deep = levels().flat_map(|level| frame("P5 2 1 65535\n", &[level, 0]));
    desk.write("a.pgm", Vec::from_iter(shallow));
    desk.write("b.pgm", Vec::from_iter(deep));
    desk.refused("train a.pgm b.pgm --steps 1", &["a.pgm", "b.pgm", "16-bit"]);
}
