//! Claude Code's transcripts: a line for each block of a message, each with the usage so far.

pub mod side_calls;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use memchr::memmem::Finder;
use prism_meter::Metered;
use prism_receipt::{Hash, Text, Time};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{LineReader, Seen};

/// A longer line with no usage in it is only checked for being whole: most of a log is such lines.
const PARSED_BYTES_MAX: usize = 512;
static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new(br#""usage""#));

pub fn places(env: &dyn Fn(&str) -> Option<PathBuf>, home: &Path) -> Vec<PathBuf> {
    let config = env("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
    let roots = match env("CLAUDE_CONFIG_DIR") {
        Some(one) if one.exists() => vec![one],
        Some(list) => list.to_string_lossy().split(',').map(|root| root.trim().into()).collect(),
        None => vec![home.join(".claude"), config.join("claude")],
    };
    roots.into_iter().map(|root| root.join("projects")).collect()
}

/// The folder under `projects`, unless it spells out a whole path, as Claude Code's own do.
pub fn project_of(path: &Path) -> Option<String> {
    let folder = path
        .ancestors()
        .find(|folder| folder.parent().is_some_and(|it| it.ends_with("projects")))?;
    let name = folder.file_name().filter(|_| folder != path)?.to_str()?;
    (!name.starts_with('-') && !name.contains("--")).then(|| name.into())
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reader {
    /// Of the folder that the session started in. The inner value is absent for a home folder.
    #[serde(skip_serializing_if = "Option::is_none", default, deserialize_with = "present")]
    project: Option<Option<String>>,
    /// For a line that has no time of its own.
    last_time: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(borrow)]
    timestamp: Option<Text<'a>>,
    session_id: Option<String>,
    request_id: Option<Text<'a>>,
    uuid: Option<Text<'a>>,
    cwd: Option<Text<'a>>,
    is_sidechain: Option<bool>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    r#type: Option<serde::de::IgnoredAny>,
    /// Codex's lines have this.
    payload: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    /// `null` while the message is being written.
    #[serde(default, deserialize_with = "present")]
    stop_reason: Option<Option<serde::de::IgnoredAny>>,
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

/// A line whose `message` is only words.
#[derive(Deserialize)]
struct Notice {
    #[serde(rename = "message")]
    _words: String,
}

fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

fn unreadable(why: serde_json::Error) -> &'static str {
    if why.is_data() { "not a record of Claude Code's" } else { "not whole JSON" }
}

impl LineReader for Reader {
    fn line(&mut self, text: &[u8], calls: &mut Vec<Seen>) -> Result<(), String> {
        let is_whole = text.starts_with(b"{") && text.ends_with(b"}");
        if is_whole && text.len() > PARSED_BYTES_MAX && USAGE.find(text).is_none() {
            return Ok(());
        }
        // The strict check is much the quicker.
        let text = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into);
        let line: Line = match serde_json::from_str(&text) {
            Err(_) if serde_json::from_str::<Notice>(&text).is_ok() && is_whole => return Ok(()),
            line => line.map_err(unreadable)?,
        };
        if line.payload.is_some() || (line.r#type.is_none() && line.message.is_none()) {
            return Err("not a record of Claude Code's".into());
        }
        let time = line
            .timestamp
            .map(|text| text.parse().or_else(|_| text.parse::<DateTime<Utc>>().map(Time::from)));
        self.last_time = time.and_then(Result::ok).or(self.last_time);
        if self.project.is_none() {
            self.project = line.cwd.map(|folder| crate::project(&folder));
        }
        let Some(Message { id, model, stop_reason, usage }) = line.message else { return Ok(()) };
        // Claude Code writes its own notices as messages of this model.
        let Some(usage) = usage.filter(|_| model.as_deref() != Some("<synthetic>")) else {
            return Ok(());
        };
        let at = self
            .last_time
            .filter(|_| time.is_none_or(|it| it.is_ok()))
            .ok_or("a call with no readable time")?;
        let id = id
            .or(line.request_id.or(line.uuid).map(String::from))
            .unwrap_or_else(|| Hash::of(text.as_bytes()).to_string());
        let provider = [("msg_bdrk_", "aws"), ("msg_vrtx_", "vertex")]
            .iter()
            .find(|(start, _)| id.starts_with(start));
        let provider = provider.map_or("anthropic", |(_, provider)| provider);

        let (parts, estimated) = meter(provider, usage.get())
            .map_err(|why| format!("its usage can't be read: {why}"))?;
        let project = self.project.clone().flatten().map(|name| ("project", name));
        let tags: Vec<_> = project
            .into_iter()
            .chain((line.is_sidechain == Some(true)).then(|| ("agent", "sub-agent".into())))
            .collect();
        // The lines of one message follow one another, and its time is that of the first.
        let earlier =
            calls.iter().rev().take_while(|call| call.metered.upstream.as_ref() == Some(&id));
        let t0 = earlier.map(|call| call.t0).fold(at, Time::min);
        calls.extend(parts.into_iter().map(|part| Seen {
            provider: provider.into(),
            metered: Metered {
                model: part.model.clone().or(model.clone()),
                upstream: Some(id.clone()),
                ..part
            },
            t0,
            t1: at,
            session: line.session_id.clone(),
            tags: tags.clone(),
            estimated,
            partial: false,
            unfinished: matches!(stop_reason, Some(None)),
        }));
        Ok(())
    }
}

/// The calls in a usage block, and whether the lifetime of its cache writes had to be assumed.
///
/// Claude Code merges a stream's events, which can leave the `iterations` and the lifetimes of one
/// attempt beside the totals of another. The totals are then believed.
fn meter(provider: &str, usage: &str) -> Result<(Vec<Metered>, bool), prism_meter::Error> {
    let why = match prism_meter::read_usage(provider, usage) {
        Ok(parts) => return Ok((parts, false)),
        Err(why) => why,
    };
    let Ok(serde_json::Value::Object(mut block)) = serde_json::from_str(usage) else {
        return Err(why);
    };
    let (iterations, own) =
        (block.remove("iterations").unwrap_or_default(), block.remove("cache_creation"));
    let written = block.get("cache_creation_input_tokens").and_then(|count| count.as_u64());
    let adds_up = |split: &&serde_json::Value| {
        split.as_object().and_then(|it| {
            it.values().try_fold(0_u64, |sum, count| sum.checked_add(count.as_u64()?))
        }) == written
    };
    let splits =
        iterations.as_array().into_iter().flatten().rev().map(|entry| &entry["cache_creation"]);
    let split = own.iter().chain(splits).find(adds_up).cloned();
    let assumed = split.is_none() && written.is_some_and(|count| count > 0);
    block.extend(split.map(|split| ("cache_creation".into(), split)));
    let parts = prism_meter::read_usage(provider, &serde_json::Value::Object(block).to_string());
    parts.map(|parts| (parts, assumed)).map_err(|_| why)
}
