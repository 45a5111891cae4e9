use prism_tools::Settings;
use serde_json::{Value, json};

use crate::bench::{Bench, ends, pid, runs, settings, until};

/// Its child ignores SIGTERM.
pub const STUBBORN: &str = "sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 60' & wait";

fn run(command: &str) -> Value {
    json!({"command": command})
}

#[tokio::test]
async fn a_command_gives_its_status_and_its_output_in_order() {
    let bench = Bench::new();
    let failed = bench.fails("bash", run("echo a; echo b >&2; echo c; exit 3"), "").await;
    assert_eq!(failed, "exit 3\na\nb\nc");
    bench.fails("bash", run("kill -9 $$"), "killed by signal 9").await;
    bench.put("d/a", "here");
    let arguments = json!({"command": "cat - a; wait", "cwd": "./d"});
    let action = bench.tool("bash").action(&arguments).unwrap();
    assert_eq!((action.command.unwrap(), action.paths), ("cat - a; wait".into(), vec!["d".into()]));
    assert_eq!(bench.ok("bash", arguments).await, "exit 0\nhere");
    bench.fails("bash", json!({"command": "true", "cwd": "none"}), "none: No such file").await;
}

#[tokio::test]
async fn a_command_gets_only_the_environment_given_and_no_terminal() {
    let bench = Bench::new();
    let names = bench.ok("bash", run("env | cut -d= -f1 | grep -v '^_$' | sort")).await;
    assert_eq!(names, "exit 0\nPATH\nPWD\nSHLVL\nTMPDIR");
    bench.fails("bash", run(": < /dev/tty"), "/dev/tty").await;
    let leads = bench.ok("bash", run("case $(ps -o stat= -p $$) in *s*) echo leads; esac")).await;
    assert_eq!(leads, "exit 0\nleads");
}

#[tokio::test]
async fn long_output_keeps_its_start_and_its_end() {
    let text = Bench::new().ok("bash", run("seq 200000")).await;
    assert!(text.starts_with("exit 0\n1\n2\n") && text.ends_with("\n199999\n200000"));
    // seq prints 1,288,895 bytes.
    assert!(text.len() < 31_000 && text.contains("[1258895 bytes left out]"));
}

#[tokio::test]
async fn the_deadline_stops_everything_and_lets_it_tidy_up() {
    let bench = Bench::new();
    let command = format!("trap 'echo tidied' EXIT; echo begun; {STUBBORN}");
    let text = bench.fails("bash", json!({"command": command, "timeout_ms": 2000}), "").await;
    assert_eq!(text, "stopped at its deadline of 2s\nbegun\ntidied");
    ends(&pid(bench.root.join("pid")).await).await;
    bench.fails("bash", json!({"command": "yes", "timeout_ms": 100}), "deadline").await;
}

#[tokio::test]
async fn an_abort_stops_everything() {
    let bench = Bench::new();
    let child = tokio::select! {
        _ = bench.call("bash", run(STUBBORN)) => panic!("it ended by itself"),
        child = pid(bench.root.join("pid")) => child,
    };
    ends(&child).await;
}

#[tokio::test]
async fn what_a_shell_leaves_running_is_stopped() {
    let bench = Bench::new();
    assert!(bench.ok("bash", run("sleep 60 & echo $! > pid")).await.contains("use bg_start"));
    ends(&pid(bench.root.join("pid")).await).await;
    bench.ok("bash", run("nohup sleep 60 > log 2>&1 & echo $! > pid")).await;
    ends(&pid(bench.root.join("pid")).await).await;
    if cfg!(target_os = "linux") {
        bench.ok("bash", run("set -m; sleep 60 & echo $! > pid")).await;
        ends(&pid(bench.root.join("pid")).await).await;
    }
}

#[tokio::test]
async fn a_command_writes_outside_only_if_the_sandbox_says_that_it_can() {
    let bench = Bench::new();
    let ordinary = "set -e; mkdir a b; echo 1 > a/x; mv a/x b; echo 2 > $TMPDIR/y; mv $TMPDIR/y b; \
                    echo 3 > /dev/null; cat b/x b/y ../outside/secret.txt > /dev/stdout";
    assert_eq!(bench.ok("bash", run(ordinary)).await, "exit 0\n1\n2\nclassified");
    let write = || run("echo x > ../outside/secret.txt");
    let sandbox = bench.toolbox.sandbox();
    if sandbox.confined {
        assert_eq!(sandbox.writable[0], bench.root);
        bench.fails("bash", write(), "`writable`").await;
        bench.fails("bash", run("rm ../outside/secret.txt"), "Permission denied").await;
        bench.fails("bash", run("ln ../outside/secret.txt hard"), "exit 1").await;
        assert_eq!(bench.get("../outside/secret.txt"), "classified\n");
        // Prism itself is not confined.
        bench.put("../outside/own", "");
    } else {
        assert!(sandbox.commands.contains("no Landlock"));
        bench.ok("bash", write()).await;
    }
    let wider = Bench::with(Settings { writable: vec!["../outside".into()], ..settings() });
    wider.ok("bash", write()).await;
    let free = Bench::with(Settings { confine: false, ..settings() });
    free.ok("bash", write()).await;
    assert!(!free.toolbox.sandbox().confined && free.toolbox.sandbox().commands.contains("off"));
}

#[tokio::test]
async fn a_background_command_gives_each_output_once() {
    let bench = Bench::new();
    bench.ok("bg_start", run(&format!("echo one; {STUBBORN}"))).await;
    let (id, child) = (json!({"id": "bg1"}), pid(bench.root.join("pid")).await);
    until(async || bench.ok("bg_output", id.clone()).await == "bg1: running\none").await;
    assert_eq!(bench.ok("bg_output", id.clone()).await, "bg1: running");
    assert!(bench.ok("bg_output", json!({})).await.contains("\nbg1: running\techo one"));
    assert!(runs(&child));
    assert_eq!(bench.ok("bg_stop", id).await, "bg1: stopped");
    ends(&child).await;
    bench.fails("bg_stop", json!({"id": "bg9"}), "no background command").await;

    bench.ok("bg_start", json!({"command": "sleep 60", "max_seconds": 1})).await;
    until(async || bench.ok("bg_output", json!({"id": "bg2"})).await.contains("deadline")).await;
}

#[tokio::test]
async fn background_commands_are_few_and_end_with_the_toolbox() {
    let bench = Bench::new();
    for _ in 0..8 {
        bench.ok("bg_start", run("sleep 60")).await;
    }
    bench.fails("bg_start", run("true"), "the limit").await;
    bench.toolbox.stop();
    until(async || !bench.ok("bg_output", json!({})).await.contains("running")).await;
    bench.ok("bg_start", run(STUBBORN)).await;
    let (child, _held) = (pid(bench.root.join("pid")).await, bench.toolbox.tools());
    drop(bench.toolbox);
    ends(&child).await;
}
