//! Exports that are folders. Each carries the core's sources, so it builds with no checkout.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Facts;
use crate::output::{is_vacant, write_atomically};

/// Paths in `locdep-core`, and their texts.
const CORE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/core_files.rs"));
/// Holds the [`Facts`], and marks a folder whose files may be replaced.
const MARK: &str = "locdep-export.json";

/// A path in the folder, with `/` between its parts, and the file's text.
pub type File = (String, String);

/// The core as a package that needs no workspace.
pub fn core() -> impl Iterator<Item = File> {
    CORE.iter().filter(|(path, _)| !path.starts_with("ffi/")).map(|&(path, text)| {
        let text = if path == "Cargo.toml" { standalone(text) } else { text.to_owned() };
        (format!("locdep-core/{path}"), text)
    })
}

/// The files of the C interface that are the same for every model.
pub fn ffi() -> impl Iterator<Item = File> {
    CORE.iter().filter_map(|&(path, text)| Some((path.strip_prefix("ffi/")?.into(), text.into())))
}

/// Spells out what a manifest inherits from this workspace.
pub fn standalone(manifest: &str) -> String {
    let inherited = [
        ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
        ("version", env!("CARGO_PKG_VERSION")),
        ("edition", "2024"),
        ("license", env!("CARGO_PKG_LICENSE")),
    ];
    inherited.iter().fold(manifest.to_owned(), |text, (key, value)| {
        text.replace(&format!("{key}.workspace = true"), &format!("{key} = {value:?}"))
    })
}

/// Writes `files` into a folder that is new, empty or an earlier export.
pub fn write(folder: &Path, facts: &Facts, files: Vec<File>) -> Result<()> {
    create(folder)?;
    ensure!(
        folder.join(MARK).is_file() || is_vacant(folder),
        "{} holds other files, which an export could overwrite; name a new folder",
        folder.display()
    );
    let mark = (MARK.to_owned(), serde_json::to_string_pretty(facts)? + "\n");
    for (name, text) in [mark].into_iter().chain(files) {
        let path = folder.join(name);
        // A file that keeps its date is not compiled again.
        if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            continue;
        }
        create(path.parent().unwrap_or(folder))?;
        write_atomically(&path, |file| Ok(file.write_all(text.as_bytes())?))?;
    }
    Ok(())
}

fn create(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))
}
