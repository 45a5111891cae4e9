use serde_json::{Value, json};

use crate::bench::Bench;

async fn found(bench: &Bench, tool: &str, arguments: Value) -> String {
    Vec::from_iter(bench.ok(tool, arguments).await.lines().skip(1)).join(" ")
}

#[tokio::test]
async fn ignore_files_apply_from_the_root_down() {
    let bench = Bench::new();
    bench.put("../.gitignore", "*");
    bench.put(".gitignore", "\u{feff}*.log\r\n/target/\r\n");
    bench.put(".git/info/exclude", "mine\nx");
    bench.put("src/.gitignore", "!kept.log\n/made");
    for path in ["a.log", "mine", ".hidden", "target/a", "src/kept.log", "src/b.log", "src/made"] {
        bench.put(path, "x");
    }
    bench.put("src/target/made", "x");
    bench.put("binary", "x\0");
    let grep = async |arguments| found(&bench, "grep", arguments).await.replace(":1:x", "");
    assert_eq!(grep(json!({"pattern": "^x"})).await, ".hidden src/kept.log src/target/made");
    assert_eq!(grep(json!({"pattern": "^x", "path": "src"})).await, "src/kept.log src/target/made");
    assert_eq!(grep(json!({"pattern": "^x", "path": "target"})).await, "target/a");
    assert_eq!(grep(json!({"pattern": "X", "path": "a.log", "ignore_case": true})).await, "a.log");
    let all = json!({"pattern": "x", "glob": "*.log", "no_ignore": true});
    assert_eq!(grep(all).await, "a.log src/b.log src/kept.log");
}

#[tokio::test]
async fn the_first_matches_are_always_the_same() {
    let bench = Bench::new();
    for n in 0..300 {
        bench.put(&format!("{:02}/{}", n / 10, n % 10), "hit\nmiss\nhit\n");
    }
    let first = (0..45).map(|n| format!("\n{:02}/{}:{}:hit", n / 20, n / 2 % 10, n % 2 * 2 + 1));
    let expected =
        format!("The first 45 matches; narrow the search for more{}", String::from_iter(first));
    for _ in 0..20 {
        assert_eq!(bench.ok("grep", json!({"pattern": "hit", "max_matches": 45})).await, expected);
    }
    let all = bench.ok("grep", json!({"pattern": "hit", "max_matches": 600})).await;
    assert!(all.starts_with("600 matches\n"));
}

#[tokio::test]
async fn a_glob_is_of_a_name_or_of_a_path() {
    let bench = Bench::new();
    for path in ["a.rs", "src/b.rs", "src/c.ts", "src/x/d.rs"] {
        bench.put(path, "");
    }
    for (pattern, path, expected) in [
        ("*.rs", ".", "a.rs src/b.rs src/x/d.rs"),
        ("./*.rs", ".", "a.rs"),
        ("src/*.{rs,ts}", ".", "src/b.rs src/c.ts"),
        ("x/*", "src", "src/x/d.rs"),
        ("!*.rs", ".", "src/c.ts"),
        (&format!("{}/src/**/*.rs", bench.root.display()), ".", "src/b.rs src/x/d.rs"),
    ] {
        assert_eq!(
            found(&bench, "glob", json!({"pattern": pattern, "path": path})).await,
            expected
        );
    }
    bench.fails("glob", json!({"pattern": "../*"}), "leads out").await;
    bench.fails("grep", json!({"pattern": "("}), "unclosed group").await;
    bench.fails("grep", json!({"pattern": "a", "path": "none"}), "none: No such file").await;
}

#[tokio::test]
async fn a_listing_marks_kinds_and_keeps_each_name_on_a_line() {
    let bench = Bench::new();
    for path in [".dot", "b\nc", "d/e"] {
        bench.put(path, "");
    }
    bench.link("a", "d");
    assert_eq!(bench.ok("ls", json!({})).await, ".: 3 entries\na@\nb\\nc\nd/");
    assert!(bench.ok("ls", json!({"all": true})).await.contains(".dot"));
    assert_eq!(bench.ok("ls", json!({"path": "a"})).await, "a: 1 entry\ne");
}

#[tokio::test]
async fn what_a_rule_denies_is_not_shown() {
    let mut bench = Bench::new();
    bench.put("d/key", "x");
    bench.put("d/open", "x");
    bench.link("link", "d");
    bench.deny(&["d/key"]);
    for path in ["d", "link"] {
        assert_eq!(
            found(&bench, "grep", json!({"pattern": "x", "path": path})).await,
            "d/open:1:x"
        );
        assert_eq!(found(&bench, "glob", json!({"pattern": "*", "path": path})).await, "d/open");
        assert_eq!(found(&bench, "ls", json!({"path": path})).await, "open");
    }
}

#[tokio::test]
async fn a_cancelled_search_gives_no_partial_answer() {
    let bench = Bench::new();
    bench.put("a", "x");
    bench.context.cancel().cancel();
    bench.fails("grep", json!({"pattern": "x"}), "cancelled").await;
}
