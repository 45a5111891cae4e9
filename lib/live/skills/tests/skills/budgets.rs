use prism_skills::Depth::{Deep, Quick, Standard};
use prism_skills::{DIGEST_CHARS_MAX, Delivery};

use crate::Rig;

fn brief(yaml: &str, body: &str) -> String {
    let rig = Rig::new();
    rig.skill("ask-first", &format!("protected: true\n{yaml}"), body);
    rig.skill("other", "", "Not protected.");
    let digest = rig.shelves.read().digest(DIGEST_CHARS_MAX);
    digest.split_once("\n- ask-first: ").unwrap().1.into()
}

#[test]
fn a_digest_keeps_each_item_under_its_heading_and_skips_code_and_tables() {
    let body = "# Ask first\nAsk <b>before</b> acting.\n```\ncode\n```\n\n|a|\n|-|\n|b|\n\n\
                ## Do\n- read\n- test\n\nDo NOT\n---\n### Git\n- push\n\n##\nRest.";
    assert_eq!(
        brief("", body),
        "Ask ‹b›before‹/b› acting. · [Do] read · test · [Do NOT / Git] push · [§] Rest. · \
         Sections: Do; Do NOT; Git"
    );
    assert_eq!(brief("", "# Never\n- push"), "[Never] push · Sections: Never");
    assert_eq!(brief("digest: Just <ask>.", body), "Just ‹ask›.");
    let long = brief("", &"word ".repeat(200));
    assert!(long.ends_with("word…") && (340..=360).contains(&long.chars().count()), "{long}");
}

#[test]
fn a_skill_arrives_whole_or_is_named_as_withheld() {
    let rig = Rig::new();
    for (name, chars) in [("a", 9000), ("b", 10), ("c", 10), ("d", 10), ("e", 10)] {
        rig.skill(name, "prompt_triggers: [flaky]", &name.repeat(chars));
    }
    let catalog = rig.shelves.read();
    let delivery = Delivery::of(&catalog.route("flaky", &[]), 8400);
    assert_eq!(serde_json::json!(delivery.skills), serde_json::json!(["b", "c", "d"]));
    assert!(delivery.text.ends_with("\n- a (9000 characters)\n- e (10 characters)"));
    assert!(catalog.context(Deep, Some("flaky")).contains(&"a".repeat(9000)));
    assert_eq!(catalog.context(Deep, None), "");
}

#[test]
fn every_depth_keeps_its_budget_and_room_for_the_task() {
    for rules in [1, 16, 80, 400] {
        let rig = Rig::new();
        for index in 0..rules {
            rig.skill(&format!("rule-{index}"), "protected: true", &"Keep 🦀 safe. ".repeat(60));
            rig.skill(&format!("task-{index}"), "prompt_triggers: [flaky]", &"x".repeat(4000));
        }
        rig.write("user/broken/SKILL.md", "---");
        let catalog = rig.shelves.read();
        for (depth, chars_max) in [(Quick, 2000), (Standard, 8400), (Deep, 16_000)] {
            let text = catalog.context(depth, Some("it is flaky"));
            assert!(text.encode_utf16().count() <= chars_max, "{rules} at {depth:?}");
            assert!(["rule-0", "task-0", "broken"].iter().all(|it| text.contains(it)));
            assert_eq!(text.contains(&"x".repeat(4000)), depth != Quick, "{rules} at {depth:?}");
            assert_eq!(text.contains("Keep 🦀"), depth != Quick && rules <= 16);
        }
    }
}
