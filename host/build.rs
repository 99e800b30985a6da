//! Lists the core's sources, which exports write out for a user who has no copy of them.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("DEP_LOCDEP_CORE_ROOT")?);
    let mut entries = Vec::new();
    for name in ["Cargo.toml", "build.rs", "src", "ffi"] {
        println!("cargo::rerun-if-changed={}", root.join(name).display());
        list(&root, name, &mut entries)?;
    }
    entries.sort();
    let out = Path::new(&env::var("OUT_DIR")?).join("core_files.rs");
    Ok(fs::write(out, format!("&[{}]", entries.join(", ")))?)
}

fn list(root: &Path, name: &str, entries: &mut Vec<String>) -> io::Result<()> {
    let path = root.join(name);
    if path.is_file() {
        entries.push(format!("({name:?}, include_str!({:?}))", path.display().to_string()));
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let child = entry?.file_name().display().to_string();
        // Editors and file managers leave hidden files.
        if !child.starts_with('.') {
            list(root, &format!("{name}/{child}"), entries)?;
        }
    }
    Ok(())
}
