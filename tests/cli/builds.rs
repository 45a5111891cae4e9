//! What a build says about itself, and about the commands that it lacks.

use crate::sandbox::Sandbox;

#[test]
#[cfg(not(feature = "update"))]
fn a_command_of_another_build_names_that_build_whatever_its_arguments() {
    let sandbox = Sandbox::new();
    for words in [
        "update",
        "upgrade --if-idle",
        "update auto off",
        "update --help",
        "-p Hi",
        "--provider=mock",
        "tools",
    ] {
        sandbox.run(words).refuses("is in the live build");
    }
    assert!(!sandbox.run("--help").stdout.contains("upgrade"));
    sandbox.run("updaet").refuses("unrecognized subcommand");
}

#[test]
fn the_version_names_the_build_and_its_features() {
    let ran = Sandbox::new().run("--version");
    ran.says(0, concat!("prism ", env!("CARGO_PKG_VERSION")));
    assert_eq!(ran.stdout.contains("update"), cfg!(feature = "update"));
    assert_eq!(ran.stdout.contains("auditor build"), !cfg!(feature = "update"));
}
