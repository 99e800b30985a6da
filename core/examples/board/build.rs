//! The two Arm boards' clocks differ, and stable Rust has no `cfg` that tells them apart.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(mps3)");
    if std::env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv8m")) {
        println!("cargo::rustc-cfg=mps3");
    }
    println!("cargo::rerun-if-changed=memory");
}
