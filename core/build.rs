//! Tells the build script of `locdep` where these sources are: its exports carry a copy.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets it");
    println!("cargo::metadata=root={root}");
    // By its full path, so that this runs again when the folder has moved.
    println!("cargo::rerun-if-changed={root}/build.rs");
}
