//! Outputs that cannot be written, or must not be.

use crate::harness::{Desk, Said, TRAIN};

#[test]
fn an_unwritable_output_is_found_before_training() {
    let desk = Desk::new();
    desk.write("odd/report.html/inside", "");
    for (out, named) in [("clips.npy/run", "clips.npy"), ("odd --overwrite", "report.html")] {
        let said = desk.run(&format!("train hall.npy --time 1h --out {out}")).refused(&[named]);
        assert!(!said.stderr.contains("Training"));
    }
    desk.refused("generate balls --out missing/clips.npy", &["missing", "create it first"]);
}

#[test]
fn no_command_overwrites_its_input() {
    let desk = Desk::trained();
    desk.ok("predict model.safetensors hall.npy --out mask.png");
    desk.write("model.png", desk.read("model.safetensors"));
    desk.write("report.html", desk.read("hall.npy"));
    desk.write("run/hall.npy", desk.read("hall.npy"));
    let before = [".", "run"].map(|folder| desk.snapshot(folder));
    for command in [
        "predict model.safetensors hall.npy --out hall.npy",
        "predict model.safetensors hall.npy --out run/../hall.npy",
        "predict model.safetensors run --out run/hall.npy",
        "predict model.png hall.npy --out model.png",
        "predict model.safetensors hall.npy --mask mask.png --out mask.png",
        "inspect model.safetensors mask.png --activations mask.png",
        "export model.safetensors --to blob --out model.safetensors",
        "adapt model.safetensors hall.npy --out hall.npy",
        "train report.html --out . --overwrite",
        "train hall.npy --test report.html --out . --overwrite",
    ] {
        desk.refused(command, &["would overwrite the input"]);
    }
    assert!([".", "run"].map(|folder| desk.snapshot(folder)) == before);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let desk = Desk::trained();
    let closed = || std::io::pipe().unwrap().1;
    for arguments in [
        "--help",
        "completions bash",
        "inspect model.safetensors",
        "inspect hall.npy --json",
        "eval model.safetensors hall.npy",
        "watch model.safetensors hall.npy",
    ] {
        let said = Said::of(desk.command(arguments).stdout(closed())).ok();
        assert!(!said.stderr.contains("error"), "{said:?}");
    }
    Said::of(desk.command(&format!("{TRAIN} --out deaf")).stdout(closed()).stderr(closed())).ok();
    assert!(desk.read("deaf/model.safetensors") == desk.read("model.safetensors"));
}

/// A limit on the size of files makes writes fail part of the way, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_earlier_files_stay_whole() {
    let desk = Desk::trained();
    ["run/out.npy", "run/out.gif", "run/out.png"].iter().for_each(|name| desk.write(name, "old"));
    let before = desk.snapshot("run");
    for (arguments, named) in [
        ("train clips.npy --steps 5 --out run --overwrite", "checkpoint.safetensors"),
        (&format!("{TRAIN} --out run --resume"), "checkpoint.safetensors"),
        ("predict model.safetensors hall.npy --all --out run/out.npy", "out.npy"),
        ("predict model.safetensors hall.npy --out run/out.gif", "out.gif"),
        ("generate balls --out run/out.npy", "out.npy"),
        ("generate balls --out run/out.png", "out.png"),
        ("completions bash > script", "stdout"),
    ] {
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$LOCDEP\" {arguments}");
        Said::of(&mut desk.shell(&script)).refused(&["cannot write", named]);
        assert!(desk.snapshot("run") == before, "{arguments}");
    }
}
