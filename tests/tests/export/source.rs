//! Compiles and runs what `--to rust` and `--to c` write.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use locdep::export::Target;
use locdep::footprint::Footprint;
use locdep_core::{Pgp, Vln};
use locdep_tests::random::PAPER_LOCATIONS;

use super::*;

fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn cargo(project: &Path, arguments: &str) -> Output {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("exports");
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).current_dir(project).env("CARGO_TARGET_DIR", target);
    command.output().unwrap()
}

fn every_model() -> Vec<(TrainedModel, Vec<f32>)> {
    let vln = Architecture::Vln(Vln { levels: 2, width: 4 });
    let pgp = Architecture::Pgp(Pgp { layers: 2, factors: 4, mappings: 3, kernel: 3 });
    let mut models = vec![built_in(SPEC), custom()];
    for architecture in [SPEC.architecture, vln, pgp] {
        let spec = |location| Spec { architecture, location, loss: Loss::Bce, ..SPEC };
        models.extend(PAPER_LOCATIONS.map(|location| built_in(spec(location))));
    }
    models[2].0.sites[0].alarm = None;
    models
}

#[test]
#[ignore = "needs the crates of a new project, and time to compile them"]
fn every_rust_export_builds_in_a_new_project_and_forecasts_as_the_host() {
    let folder = tempfile::tempdir().unwrap();
    succeeded(cargo(folder.path(), "new --vcs none user"));
    let project = &folder.path().join("user");
    let models = every_model();
    export(&models[0].0).write(Target::Rust, &project.join("model")).unwrap();
    succeeded(cargo(project, "add --path model"));
    succeeded(cargo(project, "add --path model/locdep-core"));

    let (mut modules, mut body) = ("use locdep_model as model0;\n".to_owned(), String::new());
    for (index, (model, frames)) in models.iter().enumerate() {
        if index > 0 {
            let path = project.join(format!("src/model{index}.rs"));
            export(model)
                .with_wiring(include_str!("wiring.rs"))
                .write(Target::Rust, &path)
                .unwrap();
            writeln!(modules, "mod model{index};").unwrap();
        }
        let Footprint { ram_bytes, flash_bytes, adapt_ram_bytes } = Footprint::of(&model.network);
        let bits: Vec<u32> = frames.iter().map(|value| value.to_bits()).collect();
        let run = format!(
            "{{ use model{index}::*;
            assert_eq!((SITE, UNITS), ({HOSTILE:?}, {HOSTILE:?}));
            assert_eq!(size_of::<Arena>(), {ram_bytes});
            assert_eq!(size_of::<AdaptArena>(), {adapt_ram_bytes});
            assert_eq!(size_of_val(&FLOATS), {flash_bytes});
            adapter(&mut AdaptArena::ZERO.clone()).unwrap();
            let mut arena = Arena::ZERO;
            let mut stream = stream(&mut arena).unwrap();
            for frame in {bits:?}.map(f32::from_bits).chunks(FRAME_LEN) {{
                stream.step(frame).unwrap();
            }}
            println!(\"{{:?}}\", stream.forecast()); }}\n"
        );
        body += &run;
    }
    let main = project.join("src/main.rs");
    fs::write(&main, format!("#![deny(warnings)]\n{modules}\nfn main() {{\n{body}}}")).unwrap();
    let printed = succeeded(cargo(project, "run"));
    assert_eq!(printed.lines().count(), models.len());
    for (line, (model, frames)) in printed.lines().zip(&models) {
        let forecast: Vec<f32> = serde_json::from_str(line).unwrap();
        let errors = forecast.iter().zip(expected(model, frames)).map(|(a, b)| (a - b).abs());
        assert_eq!(errors.filter(|&error| error < 1e-4).count(), FRAME.len(), "{:?}", model.wiring);
    }

    let too_small = "use locdep_model::*;
        fn main() { stream(&mut locdep_core::Aligned([0.0; ARENA_LEN - 1])).unwrap(); }";
    fs::write(&main, too_small).unwrap();
    let refusal = cargo(project, "build");
    assert!(!refusal.status.success());
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("the arena is too small"));
}

#[test]
#[ignore = "needs gcc and the crates of a new project"]
fn a_custom_networks_c_export_compiles_and_keeps_text_as_text() {
    let (folder, (model, _)) = (tempfile::tempdir().unwrap(), custom());
    let project = folder.path();
    export(&model).with_wiring(include_str!("wiring.rs")).write(Target::C, project).unwrap();
    succeeded(cargo(project, "clippy -- -D warnings"));

    let main = "#include <stdio.h>\n#include \"locdep_model.h\"
        int main(void) { fputs(LOCDEP_SITE, stdout); return LOCDEP_RANGE_MAX != 1e20f; }\n";
    fs::write(project.join("main.c"), main).unwrap();
    let flags = "-std=c99 -Wall -Wextra -Werror -pedantic -Iinclude main.c locdep_model.c -o main";
    succeeded(Command::new("gcc").args(flags.split(' ')).current_dir(project).output().unwrap());
    assert_eq!(succeeded(Command::new(project.join("main")).output().unwrap()), HOSTILE);
}
