use std::fs;
use std::sync::Arc;

use prism_agent::text_of;
use serde_json::{Value, json};

use crate::bench::Bench;

fn calls(path: &str) -> [(&'static str, Value); 8] {
    [
        ("read", json!({"path": path})),
        ("view_image", json!({"path": path})),
        ("write", json!({"path": path, "content": "x"})),
        ("edit", json!({"path": path, "old_string": "classified", "new_string": "x"})),
        ("grep", json!({"path": path, "pattern": "."})),
        ("glob", json!({"path": path, "pattern": "*"})),
        ("ls", json!({"path": path})),
        ("bash", json!({"cwd": path, "command": "true"})),
    ]
}

fn untouched(bench: &Bench) {
    assert_eq!(fs::read_dir(&bench.outside).unwrap().count(), 1);
    assert_eq!(bench.get("../outside/secret.txt"), "classified\n");
}

#[tokio::test]
async fn no_path_leads_outside() {
    let bench = Bench::new();
    bench.put("deep/a", "");
    bench.link("deep/up", "../../outside");
    bench.link("hop", "deep/up");
    bench.link("file", bench.outside.join("secret.txt"));
    bench.link("dangling", "../outside/new");
    let absolute = bench.outside.join("secret.txt");
    let absolute = absolute.to_str().unwrap();
    let links = ["deep/up", "hop/secret.txt", "hop/new/new", "file", "dangling"];
    for path in ["..", "deep/../../outside/secret.txt", absolute].into_iter().chain(links) {
        for (name, arguments) in calls(path) {
            assert!(bench.tool(name).action(&arguments).is_err());
            bench.fails(name, arguments, "outside the workspace").await;
        }
    }
    assert_eq!(bench.ok("grep", json!({"pattern": "classified"})).await, "0 matches");
    assert_eq!(bench.ok("glob", json!({"pattern": "secret*"})).await, "0 files");
    untouched(&bench);
}

#[tokio::test]
async fn odd_paths_and_files_are_refused_without_hanging() {
    let bench = Bench::new();
    for (name, arguments) in ["a\0", "a\nb", "\x1b[2J"].into_iter().flat_map(calls) {
        let text = bench.fails(name, arguments, "control character").await;
        assert!(!text.contains(char::is_control));
    }
    bench.link("loop", "loop");
    bench.fails("read", json!({"path": "loop"}), "symbolic links").await;
    bench.ok("bash", json!({"command": "mkfifo pipe .gitignore"})).await;
    for (name, arguments) in calls("pipe").into_iter().take(4) {
        bench.fails(name, arguments, "a pipe or a device").await;
    }
    assert_eq!(bench.ok("grep", json!({"pattern": "."})).await, "0 matches");
    bench.fails("read", json!({"path": "."}), "it is a folder").await;
}

#[tokio::test]
async fn an_action_names_a_link_and_its_target() {
    let bench = Bench::new();
    bench.put("real/a", "here");
    bench.link("link", bench.root.join("real"));
    bench.link("soon", "real/b");
    let paths = |path: &str| bench.tool("read").action(&json!({"path": path})).unwrap().paths;
    assert_eq!(paths("x/../real//./a"), ["real/a"]);
    assert_eq!(paths(bench.root.join("real/a").to_str().unwrap()), ["real/a"]);
    assert_eq!(paths("link/a"), ["link/a", "real/a"]);
    assert_eq!(paths("soon"), ["soon", "real/b"]);
    assert_eq!(bench.tool("ls").action(&json!({})).unwrap().paths, ["."]);
    assert!(bench.ok("read", json!({"path": "link/a"})).await.ends_with("here"));
    bench.ok("write", json!({"path": "soon", "content": "made"})).await;
    assert_eq!(bench.get("real/b"), "made");
}

#[tokio::test]
async fn a_folder_that_keeps_turning_into_a_link_leads_nowhere() {
    let bench = Bench::new();
    bench.put("folder/secret.txt", "public\n");
    bench.link("link", "../outside");
    let (root, going) = (bench.root.clone(), Arc::new(()));
    let watched = Arc::downgrade(&going);
    let swapping = std::thread::spawn(move || {
        while watched.strong_count() > 0 {
            for name in ["folder", "link"] {
                // A write may have made a folder in its place.
                if fs::rename(root.join(name), root.join("x")).is_err() {
                    _ = fs::remove_dir_all(root.join("x"));
                    continue;
                }
                std::thread::yield_now();
                _ = fs::rename(root.join("x"), root.join(name));
            }
        }
    });
    for _ in 0..100 {
        let others =
            [("grep", json!({"pattern": "."})), ("write", json!({"path": "x/b", "content": ""}))];
        for (name, arguments) in calls("x/secret.txt").into_iter().take(5).chain(others) {
            assert!(!text_of(&bench.call(name, arguments).await.content).contains("classified"));
        }
    }
    drop(going);
    swapping.join().unwrap();
    untouched(&bench);
}

#[tokio::test]
async fn a_link_made_after_the_permission_does_not_reach_a_denied_file() {
    let mut bench = Bench::new();
    bench.put(".env", "KEY=1");
    bench.deny(&["path:.env"]);
    assert_eq!(bench.tool("read").action(&json!({"path": "a"})).unwrap().paths, ["a"]);
    bench.link("a", ".env");
    bench.fails("read", json!({"path": "a"}), "Denied").await;
}
