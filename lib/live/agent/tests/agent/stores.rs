use std::path::Path;
use std::sync::Arc;

use prism_agent::*;
use serde_json::json;

use crate::{echo, lines, waiting};

/// Every store passes the same tests. `$open` opens it again, as a later process would.
macro_rules! suite {
    ($($name:ident: $open:expr;)+) => {$(
        mod $name {
            use super::*;

            suite!(@ $open => a_session_comes_back_whole, a_kill_in_a_tool_call_loses_nothing_that_was_finished,
                two_writers_never_interleave, sessions_are_listed_with_their_titles);
        }
    )+};
    (@ $open:expr => $($test:ident),+) => {$(
        #[tokio::test]
        async fn $test() {
            let (folder, memory) = (tempfile::tempdir().unwrap(), Memory::default());
            let open: fn(&Path, &Memory) -> Arc<dyn Store> = $open;
            super::$test(&|| open(folder.path(), &memory)).await;
        }
    )+};
}

suite! {
    memory: |_, memory| Arc::new(memory.clone());
    jsonl: |folder, _| Arc::new(Jsonl::new(folder.join("sessions")));
    sqlite: |folder, _| Arc::new(Sqlite::new(&folder.join("sessions.db")).unwrap());
}

type Open<'a> = &'a dyn Fn() -> Arc<dyn Store>;

fn agent(store: Arc<dyn Store>, model: Scripted) -> Agent {
    Agent::builder(model, "m")
        .tool(echo("echo", Class::ReadOnly))
        .store(store)
        .place("here")
        .build()
        .unwrap()
}

async fn a_session_comes_back_whole(open: Open<'_>) {
    let model = Scripted::new().calls("echo", json!({"text": "é\n\u{0}"})).says("1").says("2");
    let session = agent(open(), model).session();
    session.choose(Choice { model: "other".into(), ..session.choice() }).unwrap();
    session.run("a").await.unwrap();
    let leaf = session.leaf().unwrap();
    session.run("b").await.unwrap();
    session.checkout(leaf).unwrap();
    let (id, entries, messages) = (session.id().to_owned(), session.entries(), session.messages());
    assert_eq!(open().read(&id).unwrap(), entries);
    drop(session);
    let again = agent(open(), Scripted::new()).resume(&id).unwrap();
    assert_eq!(
        (again.entries(), again.messages(), &*again.choice().model),
        (entries, messages, "other")
    );
    for id in ["ses_none", "../x", ""] {
        assert!(matches!(again.agent().resume(id), Err(Error::NoSession(_))), "{id}");
    }
}

async fn a_kill_in_a_tool_call_loses_nothing_that_was_finished(open: Open<'_>) {
    let store = open();
    // The runtime goes with the run still in it, so none of the run's own ending happens.
    let dies = move || {
        let (wait, started, _go) = waiting();
        let agent = Agent::builder(Scripted::new().calls("wait", json!({"text": ""})), "m")
            .tool(wait)
            .store(store);
        let session = agent.build().unwrap().session();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _run =
            runtime.block_on(async { (session.start("a").unwrap(), started.notified().await) });
        drop(runtime);
        session.id().to_owned()
    };
    let (id, model) = (std::thread::spawn(dies).join().unwrap(), Scripted::new().says("ok"));
    agent(open(), model.clone()).resume(&id).unwrap().run("b").await.unwrap();
    let sent = lines(&model.requests()[0].messages);
    assert!(
        sent[0] == "a" && sent[2].contains("may or may not have taken effect") && sent[3] == "b"
    );
}

async fn two_writers_never_interleave(open: Open<'_>) {
    let first = agent(open(), Scripted::new().says("1").says("2")).session();
    first.run("a").await.unwrap();
    let second = agent(open(), Scripted::new().says("x")).resume(first.id());
    first.run("b").await.unwrap();
    let error = match second {
        Ok(second) => second.run("c").await.unwrap().error.unwrap(),
        Err(error) => error.to_string(),
    };
    assert!(error.ends_with("is open in another program"), "{error}");
    assert_eq!(open().read(first.id()).unwrap(), first.entries());
}

async fn sessions_are_listed_with_their_titles(open: Open<'_>) {
    let agent = agent(open(), Scripted::new().says("1"));
    let (_unused, session) = (agent.session(), agent.session());
    assert!(open().list().unwrap().is_empty());
    session.run("Fix the bill\nIt is wrong.").await.unwrap();
    let [listed] = &open().list().unwrap()[..] else { panic!() };
    assert_eq!(
        (&*listed.id, &*listed.title, listed.place.as_deref()),
        (session.id(), "Fix the bill", Some("here"))
    );
}

const FROZEN: &str = include_str!("session-v1.jsonl");

fn resume(bytes: &[u8]) -> (tempfile::TempDir, Result<Session, Error>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.jsonl"), bytes).unwrap();
    let session =
        agent(Arc::new(Jsonl::new(folder.path())), Scripted::new().says("ok")).resume("s");
    (folder, session)
}

#[test]
fn the_first_format_still_opens_however_an_editor_saved_it() {
    for text in [
        FROZEN.into(),
        format!("\u{feff}{}\r\n", FROZEN.replace('\n', "\r\n")),
        FROZEN.trim_end().to_owned(),
    ] {
        let session = resume(text.as_bytes()).1.unwrap();
        let written = session
            .entries()
            .iter()
            .map(|it| serde_json::to_string(it).unwrap() + "\n")
            .collect::<String>();
        assert_eq!(written, FROZEN);
        assert_eq!(
            lines(&session.messages())[1..],
            ["thinking Hm.", r#"call ls {"path":"."}"#, "result é.txt"]
        );
    }
}

#[tokio::test]
async fn a_file_cut_at_any_byte_of_its_last_lines_opens_and_can_be_added_to() {
    for length in (FROZEN.len() - 420..FROZEN.len()).step_by(3) {
        let (folder, session) = resume(&FROZEN.as_bytes()[..length]);
        let session = session.unwrap();
        assert!(
            session.entries().len()
                >= FROZEN.as_bytes()[..length].iter().filter(|it| **it == b'\n').count()
        );
        assert_eq!(session.run("go").await.unwrap().status, Status::Completed);
        assert_eq!(Jsonl::new(folder.path()).read("s").unwrap(), session.entries());
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_by_line_and_left_alone() {
    let cases = [
        (
            FROZEN.replace(r#""id":2,"#, r#""id":7,"#),
            "s.jsonl:3: entry 7 stands where entry 2 should",
        ),
        (FROZEN.replacen("\n{", "\n<{", 1), "s.jsonl:2: not an entry"),
        (FROZEN.replace(r#""v":1"#, r#""v":2"#), "s.jsonl:1: it is in version 2 of the format"),
    ];
    for (text, cause) in cases {
        let (folder, session) = resume(text.as_bytes());
        assert!(session.err().unwrap().to_string().contains(cause), "{cause}");
        assert_eq!(std::fs::read_to_string(folder.path().join("s.jsonl")).unwrap(), text);
    }
}
