//! The memory's tools. Nothing is opened until one is called.

mod arguments;
mod start;

use std::sync::Arc;

use prism_agent::Class::{Mutating, ReadOnly};
use prism_agent::{Block, Class, Context, Output, Spec, Tool, ToolError};
use prism_memory::show::DATA;
use prism_memory::{Change, Link, Note, Scope, Synthesis};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::arguments::*;
use crate::failure::{Failure, Outcome};
use crate::memory::acts::{self, Forget};
use crate::memory::search::{self, Search};
use crate::memory::{Told, embedder, files, scope};

/// Some hosts add these to every call, for their own display.
const LABELS: [&str; 2] = ["toolAction", "toolSummary"];

type Running = futures_util::future::BoxFuture<'static, Outcome<Told>>;

struct Labelled {
    spec: Spec,
    run: Box<dyn Fn(Value) -> serde_json::Result<Running> + Send + Sync>,
}

#[async_trait::async_trait]
impl Tool for Labelled {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    async fn call(&self, mut arguments: Value, _: &Context) -> Result<Output, ToolError> {
        if let Some(members) = arguments.as_object_mut() {
            members.retain(|name, _| !LABELS.contains(&&**name));
        }
        let Told { text, data } = (self.run)(arguments)?.await.map_err(|why| why.to_string())?;
        Ok(Output {
            content: vec![Block::text(text), Block::Data { value: data }],
            is_all_said: true,
            ..Output::default()
        })
    }
}

fn tool<T, Run>(name: &str, class: Class, run: fn(T) -> Run, description: &str) -> Arc<dyn Tool>
where
    T: JsonSchema + DeserializeOwned + 'static,
    Run: Future<Output = Outcome<Told>> + Send + 'static,
{
    let mut spec = Spec::of::<T>(name, class, description);
    for label in LABELS {
        spec.schema["properties"][label] = json!({"type": "string"});
    }
    let run = move |arguments| Ok(Box::pin(run(serde_json::from_value(arguments)?)) as Running);
    Arc::new(Labelled { spec, run: Box::new(run) })
}

#[rustfmt::skip]
pub fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        tool("session_bootstrap", ReadOnly, start::bootstrap,
            "Call first in a conversation: gives this repository's handoff, recent work and skills."),
        tool("session_load_context", ReadOnly, start::load,
            "Gives a project's handoff, its version, recent work and skills, within a budget."),
        tool("session_save_ledger", Mutating, save,
            "Records what was done, decided or learnt, for later sessions to find."),
        tool("session_save_handoff", Mutating, save_handoff,
            "Saves where the work stands. What is omitted stays. Others' changes since expected_version are merged."),
        tool("knowledge_search", ReadOnly, |it: Find| find(it, 10),
            "Searches what earlier sessions recorded, by words, meaning, links and age."),
        tool("session_search_memory", ReadOnly, |it: Find| find(it, 5),
            "Searches what earlier sessions recorded, as knowledge_search does."),
        tool("memory_read", ReadOnly, read,
            "Gives the whole of one entry, and what supersedes it."),
        tool("memory_link", Mutating, link,
            "Links two entries of a project. Use supersedes when the source makes the target out of date."),
        tool("session_synthesize_edges", Mutating, synthesize,
            "Links a project's recent entries that are alike."),
        tool("session_backfill_links", Mutating, backfill,
            "Links a project's entries of one conversation, and those that changed one file."),
        tool("memory_history", ReadOnly, history,
            "Lists the versions of a project's handoff, the latest first."),
        tool("memory_checkout", Mutating, checkout,
            "Saves an earlier version of a handoff again as the latest. No version is lost."),
        tool("session_forget_memory", Mutating, forget,
            "Erases an entry, a handoff or a whole project for good."),
        tool("session_compact_ledger", Mutating, compact,
            "Rolls up old entries in contexts. They can still be searched."),
        tool("session_export_memory", Mutating, |it: Export| files::export(it.output_dir, it.project, it.format.unwrap_or_default()),
            "Writes the memory to a new file in a folder, as JSON or Markdown."),
    ]
}

fn as_data(mut told: Told) -> Told {
    told.data["notice"] = DATA.into();
    Told { text: format!("{DATA}\n{}", told.text), ..told }
}

fn place(project: &Option<String>, role: &Option<String>) -> Outcome<Scope> {
    scope(project.as_deref(), role.as_deref())
}

async fn save(it: Save) -> Outcome<Told> {
    let Save { summary, decisions, todos, files_changed, conversation_id, .. } = it;
    let note = Note { summary, decisions, todos, files_changed, conversation_id };
    let told = acts::save(place(&it.project, &it.role)?, note, it.supersedes).await?;
    embedder::after_a_save();
    Ok(told)
}

async fn save_handoff(it: SaveHandoff) -> Outcome<Told> {
    let change = Change {
        last_summary: it.last_summary,
        key_context: it.key_context,
        active_branch: it.active_branch,
        open_todos: it.open_todos,
        expected_version: it.expected_version,
        disable_merge: it.disable_merge,
        origin: it.conversation_id,
    };
    acts::save_handoff(place(&it.project, &it.role)?, change).await
}

async fn find(it: Find, limit: usize) -> Outcome<Told> {
    let Find { mut query, project, role, similarity_threshold, activation, .. } = it;
    let mut notes = Vec::new();
    if let Some(category) = it.category.filter(|it| !it.trim().is_empty()) {
        query = format!("{query} {category}");
        notes
            .push("Entries have no categories, so the category was searched for as a word.".into());
    }
    if it.context_boost {
        notes.push("context_boost was not applied; name a project to search it alone.".into());
    }
    if activation.keys().any(|it| it != "enabled") {
        notes
            .push("Of activation, only `enabled` was applied: links are followed one step.".into());
    }
    let without_links = activation.get("enabled") == Some(&false.into());
    let (limit, project) = (it.limit.unwrap_or(limit), project.filter(|it| !it.trim().is_empty()));
    let search = Search { query, project, role, limit, similarity_threshold, without_links, notes };
    search.run().await.map(as_data)
}

async fn link(it: MakeLink) -> Outcome<Told> {
    let strength = it.strength.unwrap_or(1.0);
    acts::link(Link { source: it.source_id, kind: it.link_type, target: it.target_id, strength })
        .await
}

async fn synthesize(it: Synthesize) -> Outcome<Told> {
    let usual = acts::SYNTHESIS;
    let how = Synthesis {
        similarity_threshold: it.similarity_threshold.unwrap_or(usual.similarity_threshold),
        max_entries: it.max_entries.unwrap_or(usual.max_entries),
        max_neighbors_per_entry: it
            .max_neighbors_per_entry
            .unwrap_or(usual.max_neighbors_per_entry),
        ..usual
    };
    acts::synthesize(place(&it.project, &None)?, how).await
}

async fn history(it: History) -> Outcome<Told> {
    let limit = it.limit.unwrap_or(acts::HISTORY_LIMIT);
    acts::history(place(&it.project, &it.role)?, limit).await.map(as_data)
}

async fn checkout(it: Checkout) -> Outcome<Told> {
    acts::checkout(place(&it.project, &it.role)?, it.target_version).await
}

async fn forget(it: Erase) -> Outcome<Told> {
    let scope = it.project.is_some().then(|| place(&it.project, &it.role)).transpose()?;
    match (Forget::of(it.memory_id, scope, it.handoff, it.everything)?, it.hard_delete) {
        (Forget::Entry(id), Some(false)) => Forget::Hide(id).run().await,
        (_, Some(false)) => Err(Failure::new("only an entry can be hidden without being erased")),
        (forget, _) => forget.run().await,
    }
}

async fn compact(it: Compact) -> Outcome<Told> {
    let threshold = it.threshold.unwrap_or(acts::COMPACT_THRESHOLD);
    acts::compact(it.project, threshold, it.keep_recent.unwrap_or(acts::KEEP_RECENT), it.dry_run)
        .await
}

async fn read(it: Read) -> Outcome<Told> {
    search::read(it.memory_id).await.map(as_data)
}

async fn backfill(it: Backfill) -> Outcome<Told> {
    acts::backfill(place(&it.project, &None)?).await
}
