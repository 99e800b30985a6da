//! Help, completions and absurd options.

use crate::harness::Desk;

#[test]
fn every_command_has_an_example_and_is_completed() {
    let desk = Desk::new();
    let (help, script) = (desk.ok("--help").stdout, desk.ok("completions fish").stdout);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|&name| name != "help").collect();
    assert!(names.contains(&"train") && names.contains(&"completions"));
    for name in names {
        let help = desk.ok(&format!("{name} --help")).stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("locdep {name}")), "{help}");
        assert!(script.contains(&format!("-a \"{name}\"")), "{name}");
    }
}

#[test]
fn absurd_training_options_are_refused_by_name() {
    let desk = Desk::new();
    for (options, word) in [
        ("--time 0s", "--time"),
        ("--time nan", "--time"),
        ("--time 100years", "--time"),
        ("--time 1s --steps 1", "--steps"),
        ("--steps 1e99", "--steps"),
        ("--batch 0", "--batch"),
        ("--batch 99999999999", "--batch"),
        ("--threads 0", "--threads"),
        ("--threads 1000000", "--threads"),
        ("--rate nan", "--rate"),
        ("--rate 1e9", "--rate"),
        ("--context 0", "context"),
        ("--horizon 18446744073709551615", "horizon"),
        ("--size 0x0", "--size"),
        ("--size 99999x99999", "--size"),
        ("--crop 4x4+7+7", "--crop"),
        ("--every 0", "--every"),
        ("--every 18446744073709551615", "too short"),
        ("--width 0", "--width"),
        ("--width 18446744073709551615", "--width"),
        ("--depth 99", "depth"),
        ("--cell 3", "cell"),
        ("--reach 255", "reach"),
        ("--levels 2", "--levels"),
        ("--model vln --levels 9", "levels"),
        ("--model pgp --location map", "map"),
        ("--ram 1", "--ram"),
        ("--rooms 3", "--rooms"),
        ("--site a --site b", "--site"),
        ("balls", "alone"),
        ("missing.mp4", "missing.mp4"),
    ] {
        desk.refused(&format!("train hall.npy {options}"), &[word]);
    }
    assert!(!desk.path("runs").exists());
}

#[test]
fn absurd_options_of_other_commands_are_refused_by_name() {
    let desk = Desk::trained();
    let before = desk.list(".");
    for (arguments, word) in [
        ("eval missing.safetensors hall.npy", "missing.safetensors"),
        ("eval model.safetensors ball", "balls, digits"),
        ("eval model.safetensors hall.npy --clips 0", "--clips"),
        ("eval model.safetensors hall.npy --horizon 900", "too short"),
        ("eval model.safetensors hall.npy --size 4x4", "--size"),
        ("predict model.safetensors hall.npy --out a.txt", ".npy, .gif or .png"),
        ("predict model.safetensors hall.npy --context 101 --out a.npy", "--context"),
        ("predict model.safetensors hall.npy --horizon 9999999 --out a.png", "too many"),
        ("generate balls --clips 9999999 --out a.gif", "too many"),
        ("generate balls --frames 5 --out a.npy", "--frames"),
        ("generate rooms --rooms 0 --out a.npy", "--rooms"),
        ("generate rooms --events stop --event-frame 99 --out a.npy", "--event-frame"),
        ("generate digits --mnist run --out a.npy", "idx3"),
        ("inspect balls --size 8x8", "--size"),
        ("inspect model.safetensors hall.npy --activations a.png --frame 100", "--frame"),
        ("bench model.safetensors --batch 0", "--batch"),
        ("bench model.safetensors --time 0", "--time"),
    ] {
        desk.refused(arguments, &[word]);
    }
    assert_eq!(desk.list("."), before);
}
