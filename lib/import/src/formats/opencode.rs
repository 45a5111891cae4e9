//! opencode's messages: rows of `opencode.db`, or in older versions JSON files under `storage/`.
//!
//! An assistant's message has a `step-finish` part for each model call, and itself holds only the
//! counts of the last. No response id is kept, and a fork copies messages under new ids, so a call
//! is known by what a copy keeps: its message's time and its counts.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use prism_meter::Metered;
use prism_receipt::Time;
use rusqlite::{Connection, OpenFlags, Row};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Found, Seen, project};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// A `step-finish` part is some 250 bytes. Larger parts hold the conversation, and aren't loaded.
const STEP_BYTES_MAX: u32 = 4096;
/// Bounds the walk to a root session, should damage have made a loop.
const DEPTH_MAX: usize = 64;

/// The folder where opencode keeps its data, on every system. It may not exist.
pub fn places(env: &dyn Fn(&str) -> Option<PathBuf>, home: &Path) -> Vec<PathBuf> {
    let data = env("XDG_DATA_HOME").filter(|data| !data.as_os_str().is_empty());
    vec![data.unwrap_or_else(|| home.join(".local/share")).join("opencode")]
}

/// Whether a file is a database or a message, by its path.
///
/// A database grows in the `-wal` file beside it: its own size and time don't show a change.
pub fn is_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let in_messages = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("message"));
    (name.starts_with("opencode") && name.ends_with(".db"))
        || (in_messages && name.starts_with("msg_") && name.ends_with(".json"))
}

/// The error says why the whole file is not of this format.
///
/// In a database, a skipped record's line is its `rowid` in the table that the reason names.
pub fn read(path: &Path) -> Result<Found, String> {
    if path.extension().is_some_and(|extension| extension == "json") {
        return read_file(path);
    }
    let read = |name: &Path, flags| {
        read_database(Connection::open_with_flags(name, OpenFlags::SQLITE_OPEN_READ_ONLY | flags)?)
    };
    let found = read(path, OpenFlags::empty()).or_else(|error| {
        use rusqlite::ErrorCode::{CannotOpen, ReadOnly};
        let mut wal = path.as_os_str().to_owned();
        wal.push("-wal");
        // In a read-only folder SQLite can't make its lock file. With no `-wal`, nothing writes.
        match error.sqlite_error_code() {
            Some(CannotOpen | ReadOnly) if !Path::new(&wal).exists() => {
                let bytes = path.as_os_str().as_encoded_bytes().iter();
                let name: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
                read(format!("file:{name}?immutable=1").as_ref(), OpenFlags::SQLITE_OPEN_URI)
            }
            _ => Err(error),
        }
    });
    found.map_err(|error| format!("not readable as opencode's database: {}", cause(&error)))
}

/// SQLite's own message may quote the file.
fn cause(error: &rusqlite::Error) -> &'static str {
    use rusqlite::ErrorCode::*;
    match error.sqlite_error_code() {
        Some(NotADatabase) => "it is not SQLite",
        Some(DatabaseCorrupt) => "it is damaged",
        Some(DatabaseBusy | DatabaseLocked) => "it is locked",
        Some(CannotOpen | ReadOnly | PermissionDenied | SystemIoFailure) => "it can't be opened",
        _ => "its tables are not the known ones",
    }
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(rename = "sessionID")]
    session: Option<String>,
    #[serde(rename = "providerID")]
    provider: Option<String>,
    #[serde(rename = "modelID")]
    model: Option<String>,
    path: Option<Folders>,
    time: Times,
    tokens: Option<Tokens>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Folders {
    cwd: String,
}

#[derive(Deserialize)]
struct Times {
    created: i64,
    completed: Option<i64>,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    tokens: Option<Tokens>,
}

#[derive(Deserialize)]
struct Session {
    #[serde(rename = "parentID")]
    parent: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Tokens {
    total: Option<u64>,
    input: u64,
    output: u64,
    #[serde(default)]
    reasoning: u64,
    cache: Cache,
}

#[derive(Clone, Copy, Deserialize)]
struct Cache {
    read: u64,
    write: u64,
}

fn read_database(mut database: Connection) -> rusqlite::Result<Found> {
    database.busy_timeout(BUSY_TIMEOUT)?;
    // One transaction sees one state of every table, and doesn't hold up a writer.
    let database = database.transaction()?;
    let parents: HashMap<String, String> = database
        .prepare("SELECT id, parent_id FROM session WHERE parent_id IS NOT NULL")?
        .query_map([], |row| Ok((text(row, 0), text(row, 1))))?
        .collect::<Result<_, _>>()?;
    let mut parts = database.prepare(
        "SELECT rowid, data FROM part WHERE message_id = ?1 AND octet_length(data) <= ?2
         AND instr(data, 'step-finish') ORDER BY id",
    )?;
    let mut messages =
        database.prepare("SELECT rowid, id, session_id, data FROM message ORDER BY rowid")?;
    let (mut found, mut rows) = (Found::default(), messages.query([])?);
    while let Some(row) = rows.next()? {
        let calls = match assistant(text(row, 3).as_bytes()) {
            Ok(None) => continue,
            Ok(Some(message)) => {
                let mut steps = Vec::new();
                let mut parts = parts.query((text(row, 1), STEP_BYTES_MAX))?;
                while let Some(part) = parts.next()? {
                    let at = (rowid(part)?, "table part");
                    add_step(text(part, 1).as_bytes(), &mut steps, at, &mut found);
                }
                let message = Message { session: Some(text(row, 2)), ..message };
                calls(&message, steps, |id| parents.get(id).cloned())
            }
            Err(why) => Err(why),
        };
        match calls {
            Ok(calls) => found.calls.extend(calls),
            Err(why) => found.skipped.push((rowid(row)?, format!("table message: {why}"))),
        }
    }
    // The original comes before a fork's copy, so a call stays in the session that made it.
    let mut known = HashSet::new();
    found.calls.retain(|call| known.insert((call.provider.clone(), call.metered.upstream.clone())));

    // opencode has a table for a newer form of message, and may come to write only that.
    if database.table_exists(None, "session_message")? {
        let mut newer = database.prepare(
            "SELECT rowid FROM session_message WHERE type = 'assistant'
             AND session_id NOT IN (SELECT session_id FROM message)",
        )?;
        for line in newer.query_map([], rowid)? {
            found.skipped.push((line?, "table session_message: an unknown form of message".into()));
        }
    }
    Ok(found)
}

fn rowid(row: &Row) -> rusqlite::Result<u64> {
    row.get(0).map(i64::unsigned_abs)
}

/// Empty if the column holds no text, which then fails as that one record.
fn text(row: &Row, column: usize) -> String {
    let bytes = row.get_ref(column).ok().and_then(|value| value.as_bytes().ok());
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

/// Reads `message/SESSION/MESSAGE.json`, with `part/MESSAGE/*.json` and `session/*/SESSION.json`.
fn read_file(path: &Path) -> Result<Found, String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let storage = path.ancestors().nth(3).unwrap_or(Path::new(""));
    let parent = |id: &str| {
        let name = format!("{id}.json");
        let projects = entries(&storage.join("session"));
        let bytes = projects.iter().find_map(|project| fs::read(project.join(&name)).ok())?;
        parse::<Session>(&bytes).ok()?.parent
    };
    let mut found = Found::default();
    let calls = assistant(&bytes).and_then(|message| {
        let Some(message) = message else { return Ok(Vec::new()) };
        let mut steps = Vec::new();
        for part in entries(&storage.join("part").join(path.file_stem().unwrap_or_default())) {
            let is_small = part.metadata().is_ok_and(|it| it.len() <= STEP_BYTES_MAX.into());
            if is_small && part.extension().is_some_and(|extension| extension == "json") {
                let bytes = fs::read(part).unwrap_or_default();
                add_step(&bytes, &mut steps, (1, "a part of the message"), &mut found);
            }
        }
        calls(&message, steps, parent)
    });
    match calls {
        Ok(calls) => found.calls = calls,
        Err(why) => found.skipped.push((1, why)),
    }
    Ok(found)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // A parser's message may quote the record.
    serde_json::from_slice(bytes).map_err(|error| match error.classify() {
        serde_json::error::Category::Eof => "the record is cut short".into(),
        serde_json::error::Category::Data => "the record has an unknown shape".into(),
        _ => "not JSON".into(),
    })
}

fn assistant(bytes: &[u8]) -> Result<Option<Message>, String> {
    let message: Message = parse(bytes)?;
    match &*message.role {
        "assistant" => Ok(Some(message)),
        "user" => Ok(None),
        _ => Err("a message has an unknown role".into()),
    }
}

fn add_step(part: &[u8], steps: &mut Vec<Tokens>, at: (u64, &str), found: &mut Found) {
    let step = parse::<Part>(part).and_then(|part| match &*part.kind {
        "step-finish" => part.tokens.map(Some).ok_or("a step has no counts".into()),
        _ => Ok(None),
    });
    match step {
        Ok(step) => steps.extend(step),
        Err(why) => found.skipped.push((at.0, format!("{}: {why}", at.1))),
    }
}

/// The calls of an assistant's message, from the `tokens` of its `step-finish` parts so far.
pub fn calls_of(message: &Value, steps: &[Value]) -> Result<Vec<Seen>, String> {
    let unknown = |_| "the message has an unknown shape";
    let steps = steps.iter().map(Tokens::deserialize).collect::<Result<_, _>>().map_err(unknown)?;
    calls(&Message::deserialize(message).map_err(unknown)?, steps, |_| None)
}

fn calls(
    message: &Message,
    mut steps: Vec<Tokens>,
    parent: impl Fn(&str) -> Option<String>,
) -> Result<Vec<Seen>, String> {
    if steps.is_empty() {
        steps.push(message.tokens.ok_or("a message has no counts")?);
    }
    let provider = message.provider.as_ref().ok_or("a message names no provider")?;
    let Times { created, completed } = message.time;
    let time = |ms| Time::from_unix_ms(ms).ok_or("a message has no valid time");
    let (t0, t1) = (time(created)?, time(completed.unwrap_or(created).max(created))?);
    let lineage = std::iter::successors(message.session.clone(), |id| parent(id));
    let session = lineage.take(DEPTH_MAX).last();
    let project = message.path.as_ref().and_then(|folders| project(&folders.cwd));
    let agent = (session != message.session).then(|| ("agent", "sub-agent".to_owned()));
    let tags: Vec<_> = project.map(|name| ("project", name)).into_iter().chain(agent).collect();

    let (mut calls, mut ids) = (Vec::new(), Vec::new());
    for tokens in steps {
        let Tokens { input, output, reasoning, cache: Cache { read, write }, .. } = tokens;
        // The counts are zeros until the provider sends them, and stay so if it never does.
        if [input, output, reasoning, read, write] == [0; 5] {
            continue;
        }
        // Only steps with equal counts are numbered, so that losing a part renames no other.
        let id = format!("opencode:{created}:{input}:{read}:{write}:{output}");
        let repeats = ids.iter().filter(|other| **other == id).count();
        let upstream = Some(if repeats == 0 { id.clone() } else { format!("{id}:{repeats}") });
        ids.push(id);
        calls.push(Seen {
            provider: provider.clone(),
            metered: Metered { upstream, model: message.model.clone(), ..meter(provider, tokens)? },
            t0,
            t1,
            session: session.clone(),
            tags: tags.clone(),
            estimated: false,
            // A step has counts only once its response is whole, whatever befell the message.
            partial: false,
            unfinished: completed.is_none() && message.error.is_none(),
        });
    }
    Ok(calls)
}

/// Today the five counts are disjoint. Older versions left reasoning inside `output` where the
/// provider did, and `total` shows which it is.
fn meter(provider: &str, tokens: Tokens) -> Result<Metered, String> {
    let Tokens { total, input, output, reasoning, cache: Cache { read, write } } = tokens;
    let prompt = input.saturating_add(read).saturating_add(write);
    let shown = prompt.saturating_add(output);
    let reasoning_apart =
        reasoning > output || total.map_or(provider.starts_with("google"), |total| total > shown);
    let block = json!({
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": write},
        "output_tokens": output.saturating_add(if reasoning_apart { reasoning } else { 0 }),
        "output_tokens_details": {"reasoning_tokens": reasoning},
    });
    let calls =
        prism_meter::read_usage(provider, &block.to_string()).map_err(|it| it.to_string())?;
    let metered = calls.into_iter().next().unwrap_or_default();
    // opencode writes 0 where the provider doesn't say, and doesn't keep the provider's block.
    let reasoning = (reasoning > 0).then_some(reasoning);
    Ok(Metered { reasoning, raw_usage: String::new(), ..metered })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/opencode");
    const DATABASE_METERS: [[u64; 4]; 4] =
        [[100, 500, 30, 20], [200, 0, 0, 25], [300, 700, 0, 55], [400, 0, 0, 50]];

    const METERS: [&str; 4] = ["input", "cache_read", "cache_write", "output"];

    fn meters(call: &Seen) -> [u64; 4] {
        let count = |meter| call.metered.usage.iter().find(|(name, _)| *name == meter);
        METERS.map(|meter| count(meter).map_or(0, |(_, count)| *count))
    }

    fn all_meters(found: &Found) -> Vec<[u64; 4]> {
        found.calls.iter().map(meters).collect()
    }

    /// The writer stays open, as opencode's does, so its rows are still in the `-wal` file.
    fn database() -> (tempfile::TempDir, PathBuf, Connection) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("opencode.db");
        let writer = Connection::open(&path).unwrap();
        let rows = fs::read_to_string(Path::new(FIXTURES).join("opencode.sql")).unwrap();
        writer.execute_batch(&rows).unwrap();
        (folder, path, writer)
    }

    #[test]
    fn each_call_counts_once_in_the_root_session_that_made_it() {
        let (_folder, path, _writer) = database();
        let found = read(&path).unwrap();
        assert_eq!(found.skipped, []);
        assert_eq!(all_meters(&found), DATABASE_METERS);
        let facts = found.calls.iter().map(|call| {
            (&*call.provider, call.session.as_deref().unwrap(), call.tags.len(), call.unfinished)
        });
        let expected = [
            ("anthropic", "ses_root", 1, false),
            ("anthropic", "ses_root", 2, false),
            ("openai", "ses_root", 1, false),
            ("anthropic", "ses_fork", 1, true),
        ];
        assert_eq!(facts.collect::<Vec<_>>(), expected);
        assert_eq!(
            found.calls[1].tags,
            [("project", "orchard".into()), ("agent", "sub-agent".into())]
        );
        assert_eq!(found.calls[2].metered.reasoning, Some(15));
        assert_eq!(found.calls[2].t1.to_string(), "2026-09-01T12:00:03.900Z");
    }

    #[test]
    fn a_call_keeps_its_id_when_it_finishes_or_only_a_forks_copy_is_left() {
        let (_folder, path, writer) = database();
        let ids = || -> HashSet<_> {
            read(&path).unwrap().calls.into_iter().map(|call| call.metered.upstream).collect()
        };
        let before = ids();
        let changes = "DELETE FROM message WHERE id = 'msg_2'; DELETE FROM part WHERE id = 'prt_4';
            UPDATE message SET data = json_set(data, '$.time.completed', 1788264009000)";
        writer.execute_batch(changes).unwrap();
        assert_eq!(ids(), before);
    }

    #[test]
    fn a_write_in_progress_is_neither_seen_nor_waited_for() {
        let (_folder, path, writer) = database();
        writer.execute_batch("BEGIN IMMEDIATE; DELETE FROM message").unwrap();
        assert_eq!(all_meters(&read(&path).unwrap()), DATABASE_METERS);
        writer.execute_batch("COMMIT").unwrap();
    }

    #[test]
    fn a_bad_row_is_located_in_none_of_its_words_and_the_rest_is_read() {
        let (_folder, path, writer) = database();
        let rows = r#"
            INSERT INTO message VALUES ('a', 's', 'secret'), ('b', 's', x'ff'),
                ('c', 's', '{"role":"secret","time":{"created":1}}'),
                ('d', 's', '{"role":"assistant","time":"secret"}');
            UPDATE part SET data = '{"type":"step-finish","secret' WHERE id = 'prt_2';
            INSERT INTO session_message VALUES ('e', 'newer', 'assistant');"#;
        writer.execute_batch(rows).unwrap();
        let found = read(&path).unwrap();
        let lines: Vec<_> = found.skipped.iter().map(|(line, _)| *line).collect();
        assert_eq!(lines, [1, 9, 10, 11, 12, 1]);
        assert_eq!(found.skipped[0].1, "table part: the record is cut short");
        assert!(!format!("{found:?}").contains("secret"));
        assert_eq!(all_meters(&found), DATABASE_METERS);
    }

    #[test]
    fn another_file_is_refused_and_a_missing_one_is_not_made() {
        let (folder, path, writer) = database();
        writer.execute_batch("DROP TABLE message").unwrap();
        assert!(read(&path).unwrap_err().ends_with("its tables are not the known ones"));
        let other = folder.path().join("other.db");
        assert!(read(&other).unwrap_err().ends_with("it can't be opened"));
        assert!(!other.exists());
        fs::write(&other, "text ".repeat(100)).unwrap();
        assert!(read(&other).unwrap_err().ends_with("it is not SQLite"));
    }

    #[test]
    fn an_older_message_has_a_call_for_each_step_with_reasoning_inside_output() {
        let found =
            read(&Path::new(FIXTURES).join("storage/message/ses_child/msg_1.json")).unwrap();
        assert_eq!(found.skipped, []);
        assert_eq!(all_meters(&found), [[100, 500, 0, 60], [150, 600, 0, 30]]);
        assert_eq!(found.calls[0].session.as_deref(), Some("ses_root"));
        assert_eq!(found.calls[0].tags[1], ("agent", "sub-agent".to_owned()));
    }

    #[test]
    fn only_databases_and_messages_are_read_under_the_data_folder() {
        let moved = |name: &str| (name == "XDG_DATA_HOME").then(|| "data".into());
        assert_eq!(places(&moved, "h".as_ref()), [Path::new("data/opencode")]);
        assert_eq!(places(&|_| None, "h".as_ref()), [Path::new("h/.local/share/opencode")]);
        for name in ["opencode.db", "opencode-beta.db", "storage/message/ses_1/msg_1.json"] {
            assert!(is_log(name.as_ref()), "{name}");
        }
        for name in ["opencode.db-wal", "auth.json", "storage/part/msg_1/prt_1.json"] {
            assert!(!is_log(name.as_ref()), "{name}");
        }
    }
}
