use std::fs;
use std::os::unix::fs::PermissionsExt;

use prism_agent::{Block, Change};
use serde_json::{Value, json};

use crate::bench::Bench;

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "a", "old_string": old, "new_string": new})
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let bench = Bench::new();
    let utf16 = Vec::from_iter("\u{feff}é\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in ["é\nb".as_bytes(), "\u{feff}é\r\nb\r\n".as_bytes(), &utf16] {
        bench.put("a", bytes);
        assert_eq!(bench.ok("read", json!({"path": "a"})).await, "a: 2 lines\n1\té\n2\tb");
        assert_eq!(bench.ok("grep", json!({"pattern": "^é$"})).await, "1 match\na:1:é");
        assert_eq!(bench.ok("grep", json!({"pattern": "^$"})).await, "0 matches");
    }
    bench.put("a", b"caf\xe9");
    assert!(bench.ok("read", json!({"path": "a"})).await.contains("not UTF-8"));
    bench.put("a", b"\x7fELF\0");
    bench.fails("read", json!({"path": "a"}), "not text").await;
    bench.put("a", "");
    assert_eq!(bench.ok("read", json!({"path": "a"})).await, "a: 0 lines");
}

#[tokio::test]
async fn following_the_offsets_gives_every_line_once() {
    let bench = Bench::new();
    let lines = Vec::from_iter((1..=3000).map(|n| format!("{n:050}")));
    bench.put("a", lines.join("\n"));
    let (mut offset, mut seen) = (Some(1), Vec::new());
    while offset.is_some() {
        let page = bench.ok("read", json!({"path": "a", "offset": offset})).await;
        assert!(page.len() < 41_000);
        let (summary, rest) = page.split_once('\n').unwrap();
        seen.extend(rest.lines().map(|line| line.split_once('\t').unwrap().1.to_string()));
        offset = summary.split_once("from offset ").map(|it| it.1.parse::<u32>().unwrap());
    }
    assert_eq!(seen, lines);
    bench.fails("read", json!({"path": "a", "offset": 3001}), "it has 3000 lines").await;
}

#[tokio::test]
async fn a_file_too_large_to_change_can_be_read() {
    let bench = Bench::new();
    bench.put("a", "x".repeat(17 << 20) + "\nend\n");
    let page = bench.ok("read", json!({"path": "a"})).await;
    assert!(page.ends_with("x [cut]\n2\tend") && page.len() < 5000);
    assert_eq!(
        bench.ok("read", json!({"path": "a", "offset": 2})).await,
        "a: lines 2-2 of 2\n2\tend"
    );
    bench.fails("edit", edit("end", "e"), "over the limit of 16 MiB").await;
}

#[tokio::test]
async fn an_image_is_known_by_its_bytes() {
    let bench = Bench::new();
    bench.put("a", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    let output = bench.call("view_image", json!({"path": "a"})).await;
    assert!(
        matches!(&output.content[1], Block::Image { source } if source.media_type == "image/png")
    );
    bench.put("b.png", "text");
    bench.fails("view_image", json!({"path": "b.png"}), "not a PNG").await;
}

#[tokio::test]
async fn only_a_file_that_was_seen_as_it_is_can_be_overwritten() {
    let bench = Bench::new();
    let write = || json!({"path": "a", "content": "mine"});
    bench.put("a", "one two");
    bench.fails("write", write(), "you have not read it").await;
    bench.ok("edit", edit("one", "1")).await;
    bench.fails("write", write(), "you have not read it").await;
    bench.ok("read", json!({"path": "./a"})).await;
    bench.put("a", "1 TWO");
    bench.fails("write", write(), "changed since").await;
    assert_eq!(bench.get("a"), "1 TWO");
    bench.ok("read", json!({"path": "a"})).await;
    bench.ok("edit", edit("TWO", "2")).await;
    bench.ok("write", write()).await;
    bench.ok("write", write()).await;
    assert_eq!(bench.get("a"), "mine");
}

#[tokio::test]
async fn a_preview_is_the_change_and_makes_none() {
    let bench = Bench::new();
    let arguments = json!({"path": "x/y/a", "content": "new\n"});
    let change = Change { path: "x/y/a".into(), before: None, after: "new\n".into() };
    assert_eq!(bench.tool("write").preview(&arguments).unwrap().unwrap(), change);
    assert!(!bench.root.join("x").exists());
    assert_eq!(bench.call("write", arguments).await.changes, [change]);
    assert_eq!(bench.get("x/y/a"), "new\n");
    assert_eq!(fs::read_dir(bench.root.join("x/y")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_change_keeps_the_mode_the_mark_the_line_ends_and_the_link() {
    let bench = Bench::new();
    bench.put("real", "\u{feff}one\r\ntwo\r\nthree\r\n");
    bench.link("a", "real");
    fs::set_permissions(bench.root.join("real"), PermissionsExt::from_mode(0o750)).unwrap();
    let output = bench.call("edit", edit("one\ntwo", "1\n\n2")).await;
    assert_eq!(output.changes[0].path.to_str(), Some("real"));
    assert_eq!(bench.get("real"), "\u{feff}1\r\n\r\n2\r\nthree\r\n");
    bench.ok("read", json!({"path": "a"})).await;
    bench.ok("write", json!({"path": "a", "content": "x\ny\n"})).await;
    assert_eq!(bench.get("real"), "\u{feff}x\r\ny\r\n");
    assert!(bench.root.join("a").is_symlink());
    assert_eq!(bench.root.join("real").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[tokio::test]
async fn an_edit_of_mixed_line_ends_touches_only_its_matches() {
    let bench = Bench::new();
    bench.put("a", "k\r\nk\nb\r\nc\nk");
    let all = json!({"path": "a", "old_string": "k", "new_string": "1\n2", "replace_all": true});
    assert_eq!(bench.ok("edit", all).await, "a: 3 replacements");
    assert_eq!(bench.get("a"), "1\r\n2\r\n1\n2\nb\r\nc\n1\n2");
    bench.ok("edit", edit("\nc", "")).await;
    assert_eq!(bench.get("a"), "1\r\n2\r\n1\n2\nb\n1\n2");
}

#[tokio::test]
async fn a_refused_change_says_why_and_changes_nothing() {
    let bench = Bench::new();
    bench.fails("edit", edit("a", "b"), "no such file").await;
    bench.put("a", "x\naaa\nx");
    bench.fails("edit", edit("x", "y"), "first at line 1 and last at line 3").await;
    bench.fails("edit", edit("aa", "y"), "more than once").await;
    bench.fails("edit", edit("z", "y"), "is not in it").await;
    bench.fails("edit", edit("", "y"), "is empty").await;
    fs::set_permissions(bench.root.join("a"), PermissionsExt::from_mode(0o444)).unwrap();
    bench.fails("edit", edit("aaa", "y"), "read-only").await;
    assert_eq!(bench.get("a"), "x\naaa\nx");

    fs::remove_file(bench.root.join("a")).unwrap();
    bench.put("a", b"caf\xe9 x");
    bench.ok("read", json!({"path": "a"})).await;
    bench.fails("edit", edit("x", "y"), "not UTF-8").await;
    bench.fails("write", json!({"path": "a", "content": ""}), "not UTF-8").await;
    assert_eq!(fs::read(bench.root.join("a")).unwrap(), b"caf\xe9 x");
}

#[test]
fn a_host_can_put_back_what_was_there() {
    let bench = Bench::new();
    let workspace = bench.toolbox.workspace();
    assert_eq!(workspace.read("x/a").unwrap(), None);
    workspace.write("x/a", b"\xff").unwrap();
    assert_eq!(workspace.read(bench.root.join("x/a")).unwrap().unwrap(), b"\xff");
    assert_eq!(workspace.relative(bench.root.join("x/../x/./a")).unwrap(), "x/a");
    workspace.remove("x/a").unwrap();
    workspace.remove("x/a").unwrap();
    assert!(!bench.root.join("x/a").exists());
    assert!(workspace.remove("../outside/secret.txt").is_err());
}
