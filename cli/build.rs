//! Tells the binary its own target, by which it picks its update, and where its source is.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=PRISM_TARGET={}", std::env::var("TARGET").expect("cargo sets it"));
    // A release sets it, so that no path of the machine that built it is in the binary.
    println!("cargo::rerun-if-env-changed=PRISM_SOURCE");
    let checkout = || std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it") + "/..";
    println!("cargo::rustc-env=PRISM_SOURCE={}", std::env::var("PRISM_SOURCE").unwrap_or_else(|_| checkout()));
}
