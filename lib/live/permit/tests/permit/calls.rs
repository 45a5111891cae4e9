use prism_permit::Mode::{self, AcceptEdits, FullAuto, Plan};
use prism_permit::Verdict::{Allow, Ask, Deny};
use prism_permit::{Action, Class};

use crate::{bash, permissions};

fn write(paths: &[&str]) -> Action {
    Action {
        paths: paths.iter().map(|path| path.to_string()).collect(),
        ..Action::new("write", Class::Mutating)
    }
}

fn fetch(host: &str) -> Action {
    Action { host: Some(host.into()), ..Action::new("web_fetch", Class::ReadOnly) }
}

#[test]
fn each_mode_has_its_defaults() {
    let actions = [
        Action::new("read", Class::ReadOnly),
        write(&["a"]),
        bash("ls"),
        fetch("a.example"),
        write(&[".git/a"]),
    ];
    for (mode, expected) in [
        (Plan, [Allow, Deny, Deny, Ask, Deny]),
        (Mode::Ask, [Allow, Ask, Ask, Ask, Ask]),
        (AcceptEdits, [Allow, Allow, Ask, Ask, Ask]),
        (FullAuto, [Allow; 5]),
    ] {
        assert_eq!(
            actions.each_ref().map(|it| permissions(mode, &[], &[]).decide(it).verdict),
            expected,
            "{mode}"
        );
    }
}

#[test]
fn an_allow_lifts_neither_a_deny_nor_plan_mode() {
    for (rule, action) in [
        ("write", write(&["a"])),
        ("mutating", write(&["a"])),
        ("ls", bash("ls")),
        ("bash", bash("ls")),
    ] {
        assert_eq!(permissions(Mode::Ask, &[rule], &[]).decide(&action).verdict, Allow);
        assert_eq!(permissions(Plan, &[rule], &[]).decide(&action).verdict, Deny);
        assert_eq!(permissions(FullAuto, &[rule], &[rule]).decide(&action).verdict, Deny);
    }
}

#[test]
fn an_allow_rule_grants_what_it_names_and_no_more() {
    let mcp = |name| Action::new(name, Class::Execute);
    for (rule, action, expected) in [
        ("src/**", write(&["src/a/b.rs"]), Allow),
        ("src/**", write(&["src/link", "secrets/key"]), Ask),
        ("src/**", write(&["SRC/a"]), Ask),
        ("src/*", write(&["src/a/b"]), Ask),
        ("*.md", write(&["docs/a.md"]), Allow),
        ("*.md", write(&["a.md/run.sh"]), Ask),
        ("make", write(&["make"]), Ask),
        ("**", bash("ls"), Ask),
        ("bin/run", bash("bin/run"), Ask),
        ("write", bash("write root"), Ask),
        ("**", write(&["a/.GIT/hooks/x"]), Ask),
        ("mutating", write(&[".prism/settings.toml"]), Ask),
        ("write", write(&[".git"]), Ask),
        ("write", write(&[".gitignore"]), Allow),
        (".git/info/*", write(&[".git/info/exclude"]), Allow),
        ("read-only", fetch("docs.rs"), Ask),
        ("web_fetch", fetch("docs.rs"), Allow),
        ("host:docs.rs", fetch("Docs.rs."), Allow),
        ("host:docs.rs", fetch("a.docs.rs"), Ask),
        ("host:*.docs.rs", fetch("a.docs.rs"), Allow),
        ("host:*.docs.rs", fetch("notdocs.rs"), Ask),
        ("mcp__db__*", mcp("mcp__db__query"), Allow),
        ("mcp__db", mcp("mcp__db__query"), Allow),
        ("mcp__db", mcp("mcp__db2__query"), Ask),
    ] {
        assert_eq!(
            permissions(Mode::Ask, &[rule], &[]).decide(&action).verdict,
            expected,
            "{rule} {action:?}"
        );
    }
}

#[test]
fn a_deny_hides_a_folder_and_all_under_it() {
    let rules = permissions(
        FullAuto,
        &[],
        &[".env", "*.pem", "secrets/", "/home/me/app/db/**", "keys", "read", "a.example"],
    );
    for path in [".env", "a/.ENV", "a/b.pem", "secrets", "a/secrets/b/c", "db", "db/x", "keys/a"] {
        assert!(rules.hides(path), "{path}");
        assert_eq!(rules.decide(&write(&["link", path])).verdict, Deny);
    }
    for path in [".", ".envrc", "a/db/x", "src/read/mod.rs"] {
        assert!(!rules.hides(path), "{path}");
    }
    assert_eq!(rules.decide(&fetch("www.a.example")).verdict, Deny);
}

#[test]
fn a_suggestion_is_narrow_and_settles_the_question() {
    for (action, expected) in [
        (bash("cargo test --all | head -3"), &["cargo test", "command:head"][..]),
        (bash("timeout 9 npm run build"), &["npm run build"]),
        (bash("python3 -m pytest -q"), &["python3 -m pytest"]),
        (bash("python3 tool.py a"), &["python3 tool.py"]),
        (bash("./run.sh"), &["command:./run.sh"]),
        (bash("uv run python a.py"), &[]),
        (bash("python3"), &[]),
        (bash("env"), &[]),
        (bash("ls; rm a"), &[]),
        (bash("sudo ls"), &[]),
        (bash("ls > a"), &[]),
        (bash("eval ls"), &[]),
        (bash("find . -delete"), &[]),
        (write(&["app/[id].tsx"]), &["path:/app/[[]id[]].tsx"]),
        (fetch("docs.rs"), &["host:docs.rs"]),
        (Action::new("mcp__db__query", Class::Execute), &["mcp__db__query"]),
    ] {
        let suggested = permissions(Mode::Ask, &[], &[]).decide(&action).suggested;
        assert_eq!(
            suggested.iter().map(ToString::to_string).collect::<Vec<_>>(),
            expected,
            "{action:?}"
        );
    }
}
