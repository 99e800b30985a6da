//! Rust and C source. Users' text goes only into string literals, escaped for the language.

use anyhow::{Context, Result};
use askama::Template;
use locdep_core::{Adapter, Design, Spec, Stored};

use super::folder::{self, File};
use super::{Export, Facts};
use crate::footprint::Footprint;

const WORD: usize = size_of::<u32>();
const NUMBERS_A_LINE: usize = 6;

#[derive(Template)]
#[template(path = "export/wiring.rs.txt", escape = "none")]
struct Wiring<'a> {
    design: Design,
    /// A custom network's module.
    source: &'a str,
}

#[derive(Template)]
#[template(path = "export/model.rs.txt", escape = "none")]
struct RustModule<'a> {
    facts: &'a Facts,
    size: Footprint,
    wiring: String,
    is_calibrated: bool,
    floats: String,
}

#[derive(Template)]
#[template(path = "export/locdep_model.h.txt", escape = "none")]
struct CHeader<'a> {
    facts: &'a Facts,
    size: Footprint,
    blob_bytes: usize,
    saved_bytes: usize,
    state_floats: usize,
    /// To stream, and to adapt. No build of the core needs more than this one.
    fast_floats: [usize; 2],
}

pub fn rust_module(export: &Export) -> Result<String> {
    let module = RustModule {
        facts: &export.facts,
        size: Footprint::of(&export.model.network),
        wiring: wiring(export)?,
        is_calibrated: export.site.alarm.is_some(),
        floats: array(&export.floats, |value| format!("{value:?}")),
    };
    Ok(module.render()? + "\n")
}

pub fn rust_crate(export: &Export) -> Result<Vec<File>> {
    let own = [
        ("Cargo.toml", folder::standalone(include_str!("../../templates/export/rust.toml"))),
        ("src/lib.rs", include_str!("../../templates/export/lib.rs.txt").to_owned()),
        ("src/model.rs", rust_module(export)?),
    ];
    Ok(folder::core().chain(own.map(|(path, text)| (path.to_owned(), text))).collect())
}

pub fn c_library(export: &Export) -> Result<Vec<File>> {
    let (network, blob) = (&export.model.network, export.blob()?);
    let header = CHeader {
        facts: &export.facts,
        size: Footprint::of(network),
        blob_bytes: blob.len(),
        saved_bytes: Adapter::saved_len(network),
        state_floats: network.state_len(),
        fast_floats: [Stored::fast_arena_len(network), Stored::fast_adapt_arena_len(network)],
    };
    let words = array(blob.as_chunks().0, |&word| format!("{:#010x}u", u32::from_le_bytes(word)));
    let weights = format!(
        "/* Written by `locdep export`: the model's blob. */\n#include \"locdep_model.h\"\n\n\
         const uint32_t locdep_model[LOCDEP_MODEL_BYTES / {WORD}] = {{\n{words}\n}};\n"
    );
    let own = [
        ("Cargo.toml", folder::standalone(include_str!("../../templates/export/c.toml"))),
        ("src/model.rs", wiring(export)? + "\n"),
        ("include/locdep_model.h", header.render()? + "\n"),
        ("locdep_model.c", weights),
    ];
    let own = own.map(|(path, text)| (path.to_owned(), text));
    Ok(folder::core().chain(folder::ffi()).chain(own).collect())
}

/// Rust that defines `DESIGN` and `NETWORK`.
fn wiring(export: &Export) -> Result<String> {
    let source = match export.design {
        Design::BuiltIn(_) => "",
        Design::Custom(_) => export.wiring_source.context(
            "a custom network's export needs its source; give that to Export::with_wiring",
        )?,
    };
    Ok(Wiring { design: export.design, source }.render()?)
}

/// `Debug` prints plain data as Rust, but for the paths of its types.
fn architecture_source(spec: &Spec) -> String {
    format!("locdep_core::Architecture::{:?}", spec.architecture).replacen('(', "(locdep_core::", 1)
}

/// The lines of an array's body.
fn array<T>(items: &[T], literal: impl Fn(&T) -> String) -> String {
    let line = |items: &[T]| items.iter().map(&literal).collect::<Vec<_>>().join(", ");
    let lines = items.chunks(NUMBERS_A_LINE).map(|items| format!("    {},", line(items)));
    lines.collect::<Vec<_>>().join("\n")
}

/// A C string literal. Octal escapes end after three digits, and `?` could start a trigraph.
fn c_string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !br#""\?"#.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
