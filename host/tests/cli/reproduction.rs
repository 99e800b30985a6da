//! `reproduce`. The paper's models are large, so these tests train few of them, on few clips.

use crate::harness::{Desk, number};

#[test]
fn parts_add_up_to_one_page_and_are_not_run_twice() {
    let desk = Desk::new();
    let reproduce = "reproduce --quick --out out";
    let sizes = "--clips 1 --batch 1 --test-clips 2";
    let said = desk.ok(&format!("{reproduce} {sizes} --only ldc"));
    assert!(said.stderr.starts_with("Models to train: 1. Total time: about"), "{said:?}");
    desk.refused(&format!("{reproduce} --only warp"), &["--clips 1 --batch 1 --test-clips 2"]);

    let said = desk.ok("reproduce --table 2 --only ldc,warp --out out").noting("to train: 1.");
    let scores = desk.json("eval out/table2/pgp-ldc/model.safetensors balls --clips 2");
    let [bce, error] = ["bce_paper", "bce_paper_standard_error"].map(|key| number(&scores, key));
    for text in [said.stdout, desk.text("out/results.md"), desk.text("out/index.html")] {
        for part in [&format!("{bce:.1} ± {error:.1}"), "139.4", "42861", "warp-map"] {
            assert!(text.contains(part), "no {part} in {text}");
        }
    }
    // Ten frames of the input, one model and the truth.
    assert_eq!(image::image_dimensions(desk.path("out/figure5.png")).unwrap(), (858, 256));
}

#[test]
fn a_folder_of_other_files_and_a_premature_second_seed_are_refused() {
    let desk = Desk::new();
    desk.refused("reproduce --quick --out .", &["holds other files"]);
    desk.refused("reproduce --quick --only seeds", &["--only none,ai,ldc,ldcai"]);
    assert_eq!(desk.list("."), ["clips.npy", "hall.npy"]);
}
