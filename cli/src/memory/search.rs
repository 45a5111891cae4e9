//! Finding entries, and showing them.

use std::time::Duration;

use prism_memory::limits::{NAME_BYTES_MAX, TEXT_BYTES_MAX};
use prism_memory::show::{age_days, clipped, dated, quoted};
use prism_memory::{Embedding, Entry, Found, Hit, Note, Query};
use prism_receipt::Time;
use prism_report::figures::count;
use serde_json::json;

use super::{Told, embedder, with};
use crate::failure::Outcome;
use crate::state;

/// A search waits this long for the vectors of a few entries, and not at all for those of many.
const FILLED_WITHIN: Duration = Duration::from_secs(10);
const AWAITED_ENTRIES_MAX: usize = 200;
/// A longer entry is shown by its start and its best passage.
const WHOLE_BYTES_MAX: usize = 1000;
const START_CHARACTERS: usize = 120;
/// Some hosts give a model the structured result, so that has a bound too.
const DATA_BYTES_MAX: usize = 8000;

#[derive(Clone, Default)]
pub struct Search {
    pub query: String,
    pub project: Option<String>,
    pub role: Option<String>,
    pub limit: usize,
    pub similarity_threshold: Option<f64>,
    pub without_links: bool,
    /// What the caller should know about how its arguments were taken.
    pub notes: Vec<String>,
}

impl Search {
    pub async fn run(mut self) -> Outcome<Told> {
        Query::new(&self.query, self.limit).check()?;
        let vector = embedder::of_query(&self.query).await;
        let mut found = self.clone().find(vector.clone().ok()).await?;
        if vector.is_ok() && found.embedded < found.searched {
            let filling = embedder::fill_behind();
            if found.searched - found.embedded <= AWAITED_ENTRIES_MAX {
                let _ = tokio::time::timeout(FILLED_WITHIN, filling).await;
                found = self.clone().find(vector.clone().ok()).await?;
            }
        }
        let Found { mut results, searched, embedded } = found;
        let how = match &vector {
            Ok((model, _)) if embedded == searched => format!("Embeddings were used: {model}."),
            Ok((model, _)) => format!(
                "Embeddings of {model} were used for {embedded} of them; `prism memory embed` makes the rest."
            ),
            Err(why) => format!("Embeddings were not used: {why}."),
        };
        if self.similarity_threshold.is_some() && embedded < searched {
            self.notes
                .push("The similarity threshold is not applied to entries without vectors.".into());
        }
        let (now, mut lines) = (
            state::now()?,
            vec![format!("Found {} among {} entries", results.len(), count(searched))],
        );
        lines.extend([how].into_iter().chain(self.notes.clone()));
        for (place, hit) in results.iter_mut().enumerate() {
            lines.push(format!("\n{}. {}", place + 1, shown(hit, now)));
            for old in &mut hit.supersedes {
                lines.push(format!(
                    "   It supersedes this, which is out of date: {}",
                    shown(old, now)
                ));
            }
        }
        let embeddings = json!({
            "used": embedded > 0,
            "model": vector.as_ref().ok().map(|it| &it.0),
            "entries": embedded,
            "why_not": vector.as_ref().err(),
        });
        let data = json!({"results": results, "searched": searched, "embeddings": embeddings, "notes": self.notes});
        Ok(Told { text: lines.join("\n"), data })
    }

    async fn find(self, vector: Option<(String, Vec<f32>)>) -> Outcome<Found> {
        with(move |store, now| {
            let query = Query {
                project: self.project.as_deref(),
                role: self.role.as_deref(),
                embedding: vector.as_ref().map(|(model, vector)| Embedding { model, vector }),
                similarity_threshold: self.similarity_threshold,
                follow_links: !self.without_links,
                ..Query::new(&self.query, self.limit)
            };
            store.search(&query, now)
        })
        .await
    }
}

pub async fn read(id: String) -> Outcome<Told> {
    let ((entry, latest), now) = with(move |store, now| Ok((store.entry(&id)?, now))).await?;
    let mut text = heading(&entry, now) + &whole(&entry.note);
    let mut data = json!({"entry": entry, "age_days": age_days(entry.saved_at, now)});
    if let Some(latest) = latest {
        text += &format!(
            "\nThat is out of date, and superseded by {}{}",
            heading(&latest, now),
            whole(&latest.note)
        );
        data["superseded_by"] =
            json!({"entry": latest, "age_days": age_days(latest.saved_at, now)});
    }
    Ok(Told { text, data })
}

fn heading(entry: &Entry, now: Time) -> String {
    let named = [
        ("project", &entry.scope.project),
        ("role", &entry.scope.role),
        ("conversation", &entry.note.conversation_id),
    ];
    let named = named.into_iter().filter(|it| !it.1.is_empty());
    let named = String::from_iter(
        named.map(|(what, it)| format!(", {what} {}", quoted(it, NAME_BYTES_MAX))),
    );
    let mark = match entry {
        Entry { outdated: true, .. } => {
            ", OUT OF DATE: superseded by a note that was since forgotten"
        }
        Entry { hidden: true, .. } => ", hidden",
        _ => "",
    };
    format!("{} ({}){named}{mark}", entry.id, dated(entry.saved_at, now))
}

fn whole(note: &Note) -> String {
    let summary = std::slice::from_ref(&note.summary);
    let lists = [
        ("", summary),
        ("Decided: ", &note.decisions),
        ("To do: ", &note.todos),
        ("File: ", &note.files_changed),
    ];
    let line = |label| move |text: &String| format!("\n   {label}{}", quoted(text, TEXT_BYTES_MAX));
    lists.into_iter().flat_map(|(label, texts)| texts.iter().map(line(label))).collect()
}

/// It also shortens a very long entry in place.
fn shown(hit: &mut Hit, now: Time) -> String {
    let (heading, note) = (heading(&hit.entry, now), &mut hit.entry.note);
    let bytes = note.text().len();
    if bytes <= WHOLE_BYTES_MAX {
        return heading + &whole(note);
    }
    let (start, passage) =
        (quoted(&note.summary, START_CHARACTERS), quoted(&hit.excerpt, WHOLE_BYTES_MAX));
    if bytes > DATA_BYTES_MAX {
        let summary = clipped(&note.text(), WHOLE_BYTES_MAX);
        *note = Note { conversation_id: note.conversation_id.clone(), ..Note::new(summary) };
    }
    format!("{heading}\n   {start}\n   Best passage of {} bytes: {passage}", count(bytes))
}
