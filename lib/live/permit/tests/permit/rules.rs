use prism_permit::{Class, Mode, Rule, Verdict};

use crate::{bash, permissions};

#[test]
fn names_are_the_same_in_text_and_in_json() {
    for mode in Mode::ALL {
        assert_eq!(mode.to_string().parse::<Mode>().unwrap(), mode);
        assert_eq!(serde_json::to_value(mode).unwrap(), mode.name());
    }
    assert_eq!(
        Class::ALL.map(|class| serde_json::to_value(class).unwrap()),
        Class::ALL.map(Class::name)
    );
    assert_eq!(
        Verdict::ALL.map(|it| serde_json::to_value(it).unwrap()),
        Verdict::ALL.map(Verdict::name)
    );
    let error = "yolo".parse::<Mode>().unwrap_err().to_string();
    assert_eq!(error, "`yolo` is not a mode: use one of plan, ask, accept-edits, full-auto");
}

#[test]
fn a_rule_is_stored_as_its_text_and_checked_when_read() {
    let rule: Rule = serde_json::from_str(r#"" git status ""#).unwrap();
    assert_eq!(serde_json::to_string(&rule).unwrap(), r#""git status""#);
    assert!(
        serde_json::from_str::<Rule>(r#""a | b""#).unwrap_err().to_string().contains("one command")
    );
}

#[test]
fn a_rule_that_would_mislead_is_refused_with_the_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("path:", "nothing follows"),
        ("cmd:rm", "prefixes"),
        ("https://docs.rs", "prefixes"),
        ("host:docs.rs/x", "no scheme"),
        ("Bash(git status)", "first words"),
        ("Read(./.env)", "path:PATTERN"),
        ("WebFetch(domain:docs.rs)", "host:NAME"),
        ("Bash", "lower case"),
        ("*", "name a class"),
        ("git * main", "wildcard"),
        ("ls && rm", "one command"),
        ("A=1 make", "program's name"),
        ("echo 'a", "not closed"),
        ("./gradlew", "file or a program"),
        ("../x", "`..`"),
        ("!src/**", "negated"),
        ("src/[a", "unclosed"),
        ("rm\u{1b}[0m", "control"),
        (&"a".repeat(5000), "longer"),
    ] {
        let error = text.parse::<Rule>().expect_err(text).to_string();
        assert!(error.contains(cause) && !error.contains('\u{1b}'), "{error}");
    }
}

#[test]
fn the_forms_of_other_agents_mean_a_commands_first_words() {
    for rule in [
        "Bash(git status:*)",
        "Bash(git status *)",
        "git status *",
        "git status:*",
        "command:git status",
    ] {
        let permissions = permissions(Mode::Ask, &[rule], &[]);
        let verdicts = ["git status", "git status -s", "git push"]
            .map(|it| permissions.decide(&bash(it)).verdict);
        assert_eq!(verdicts, [Verdict::Allow, Verdict::Allow, Verdict::Ask], "{rule}");
    }
}
