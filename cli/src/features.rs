//! Which build this is, and the commands that only other builds have.

use crate::failure::Failure;

struct Feature {
    name: &'static str,
    built_in: bool,
    /// The smallest named build that has it.
    build: &'static str,
    commands: &'static [&'static str],
}

const FEATURES: &[Feature] = &[
    Feature {
        name: "update",
        built_in: cfg!(feature = "update"),
        build: "live",
        commands: &["update", "upgrade"],
    },
    Feature {
        name: "router",
        built_in: cfg!(feature = "router"),
        build: "live",
        commands: &["serve", "client", "status", "doctor"],
    },
    Feature {
        name: "agent",
        built_in: cfg!(feature = "agent"),
        build: "live",
        commands: &["chat", "tools", "init", "mcp", "acp", "connect", "-p"],
    },
    Feature {
        name: "memory",
        built_in: cfg!(feature = "memory"),
        build: "live",
        commands: &["memory", "skills", "floor-digest", "handoff"],
    },
    Feature {
        name: "judge",
        built_in: cfg!(feature = "judge"),
        build: "live",
        commands: &["judge", "replay"],
    },
    Feature {
        name: "runtime",
        built_in: cfg!(feature = "local"),
        build: "full",
        commands: &["run", "pull", "benchmark", "models --local"],
    },
];

fn built_in() -> Vec<&'static str> {
    FEATURES.iter().filter(|feature| feature.built_in).map(|feature| feature.name).collect()
}

fn absent() -> impl Iterator<Item = &'static Feature> {
    FEATURES.iter().filter(|feature| !feature.built_in)
}

pub fn build() -> &'static str {
    match () {
        () if cfg!(feature = "full") => "full",
        () if cfg!(feature = "live") => "live",
        () if built_in().is_empty() => "auditor",
        () => "custom",
    }
}

/// The feature that brings `command`, unless every build has it.
pub fn needed_by(command: &str) -> Option<&'static str> {
    FEATURES.iter().find(|feature| feature.commands.contains(&command)).map(|feature| feature.name)
}

/// What `--version` prints after the name.
pub fn version() -> String {
    let features = if built_in().is_empty() { "none".into() } else { built_in().join(", ") };
    let release =
        crate::stamp::build().ok().flatten().map(|it| format!("; {it}")).unwrap_or_default();
    format!("{} ({} build; features: {features}{release})", env!("CARGO_PKG_VERSION"), build())
}

/// Hidden commands that take any arguments, so that [`refusal`] answers instead of the parser.
pub fn stand_ins() -> impl Iterator<Item = clap::Command> {
    absent().flat_map(|feature| {
        feature.commands.iter().filter(|name| !name.contains(['-', ' '])).map(|name| {
            let rest = clap::Arg::new("arguments").num_args(0..).allow_hyphen_values(true);
            let command = clap::Command::new(name).hide(true).disable_help_flag(true);
            command.about(feature.lacks(name)).arg(rest.hide(true))
        })
    })
}

/// Why the words after `prism` can't run, if they are the agent's and it isn't built in.
pub fn refusal_of_flags(words: &[String]) -> Option<Failure> {
    let flag = words.first()?.split('=').next()?;
    ["-p", "--prompt", "--mode", "--provider", "--model", "--resume"]
        .contains(&flag)
        .then(|| refusal("-p"))?
}

/// Why `command` can't run, if it belongs to a feature that isn't built in.
pub fn refusal(command: &str) -> Option<Failure> {
    let feature = absent().find(|feature| feature.commands.contains(&command))?;
    let build = feature.build;
    let hint = format!("install the {build} build, or build Prism with `--features {build}`");
    Some(Failure::new(feature.lacks(command)).hint(hint))
}

impl Feature {
    fn lacks(&self, command: &str) -> String {
        format!(
            "`prism {command}` is in the {} build, and this is the {} build",
            self.build,
            build()
        )
    }
}
