use crate::Rig;

#[test]
fn frontmatter_reads_as_people_write_it() {
    for yaml in [
        "description: 'Use when: it fails'\nprotected: true\nprompt_triggers: ['\\bflaky']",
        "description: Use when: it fails\nprotected: yes\nprompt-triggers:\n- \\bflaky",
        "description: >\n  Use when:\n  it fails\nprotected: \"True\"\nprompt_triggers: \"\\bflaky\"",
        "# mine\nargument-hint: [a] [b]\ndescription: Use when: it\n  fails\nmetadata:\n  protected: true\n  prompt_triggers:\n    - \\bflaky",
    ] {
        let text = format!("---\n{yaml}\n---\nRun it again.\n");
        let windows = format!("\u{feff}\n{text}").replace('\n', "\r\n");
        let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.into_bytes(), windows.into_bytes(), utf16] {
            let rig = Rig::new();
            rig.write("user/retry/SKILL.md", bytes);
            let catalog = rig.shelves.read();
            assert!(catalog.problems().is_empty(), "{yaml}: {:?}", catalog.problems());
            let it = catalog.active().next().unwrap();
            assert_eq!((&*it.description, it.protected), ("Use when: it fails", true), "{yaml}");
            assert_eq!((&*it.prompt_triggers[0], &*it.body), (r"\bflaky", "Run it again."));
        }
    }
}

#[test]
fn each_bad_skill_is_named_and_the_rest_still_route() {
    let rig = Rig::new();
    rig.skill("good", "prompt_triggers: [flaky]", "Run it again.");
    rig.skill("half", "prompt_triggers: ['(', {a: b}, '.*', flaky]", "Half of it works.");
    rig.skill("escape", "prompt_triggers: [\"\\d+\"]", "Its YAML is wrong.");
    rig.write("home/skills/good/SKILL.md", "---\nprompt_triggers: [flaky]");
    rig.write("team/huge/SKILL.md", "x".repeat(65 << 10));
    rig.write("team/README.md", "Not a skill.");
    rig.write("team/leak/key", "a private key");
    std::os::unix::fs::symlink("key", rig.path("team/leak/SKILL.md")).unwrap();

    assert_eq!(rig.routed("this is flaky"), ["good", "half"]);
    let problems = Vec::from_iter(rig.shelves.read().problems().into_iter().map(|it| it.name));
    assert_eq!(problems, ["good", "huge", "leak", "escape", "half", "half", "half"]);
}

#[test]
fn a_team_folder_that_is_not_mounted_is_reported_and_not_made() {
    let rig = Rig::new();
    std::fs::remove_dir(rig.path("team")).unwrap();
    assert_eq!(rig.shelves.read().unread[0].name, "the team folder");
    assert!(rig.shelves.save(prism_skills::Scope::Team, &crate::name("a"), "text").is_err());
    assert!(!rig.path("team").exists());
}
