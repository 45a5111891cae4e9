mod calls;
mod commands;
#[cfg(unix)]
mod oracle;
mod rules;

use prism_permit::{Action, Class, Mode, Permissions, Rule};

fn permissions(mode: Mode, allow: &[&str], deny: &[&str]) -> Permissions {
    let rules =
        |texts: &[&str]| texts.iter().map(|text| text.parse::<Rule>().expect("a rule")).collect();
    Permissions { mode, allow: rules(allow), deny: rules(deny), root: Some("/home/me/app".into()) }
}

fn bash(command: &str) -> Action {
    Action {
        command: Some(command.into()),
        paths: vec![".".into()],
        ..Action::new("bash", Class::Execute)
    }
}
