//! The ledger: what each session did.

use std::collections::HashSet;

use prism_receipt::Time;
use rusqlite::{Connection, OptionalExtension, Params};
use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::limits::{ITEMS_MAX, TEXT_BYTES_MAX};
use crate::scope::name;
use crate::store::{json, parsed, rows, time};
use crate::{Error, Kind, Scope, Store, link, words};

/// The same note again this soon is a client's retry.
const RETRY_WITHIN_MS: i64 = 5 * 60_000;
/// So that a bulk load doesn't compare each note with all before it.
const RETRY_WITHIN_ENTRIES: u32 = 500;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files_changed: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub conversation_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub(crate) n: i64,
    pub id: String,
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(deserialize_with = "crate::archive::any_time")]
    pub saved_at: Time,
    #[serde(flatten)]
    pub note: Note,
    /// Kept, but only for an export or whoever has its id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    /// In a context it is part of the roll-up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compacted: bool,
    /// It was superseded by an entry that has since been forgotten.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Saved {
    pub id: String,
    pub project: String,
    /// It was saved a moment ago, and this is that entry.
    pub duplicate: bool,
    /// A secret was taken out of it.
    pub redacted: bool,
}

impl Note {
    pub fn new(summary: impl Into<String>) -> Self {
        Note { summary: summary.into(), ..Note::default() }
    }

    /// All that can be searched for, a part to a line.
    pub fn text(&self) -> String {
        let lists = self.decisions.iter().chain(&self.todos).chain(&self.files_changed);
        lists.fold(self.summary.clone(), |text, item| text + "\n" + item)
    }

    /// Whether a secret was taken out.
    pub(crate) fn clean(&mut self, redact: fn(&mut String)) -> Result<bool, Error> {
        self.conversation_id = name("conversation's id", &self.conversation_id)?;
        if self.summary.trim().is_empty() {
            return refuse("the summary is empty");
        }
        let lists = [&mut self.decisions, &mut self.todos, &mut self.files_changed];
        cleaned("entry", [&mut self.summary, &mut self.conversation_id], lists, redact)
    }
}

/// Holds texts to the limits, and drops blank and repeated items. Says whether any was redacted.
pub(crate) fn cleaned<const T: usize, const L: usize>(
    what: &str,
    texts: [&mut String; T],
    mut lists: [&mut Vec<String>; L],
    redact: fn(&mut String),
) -> Result<bool, Error> {
    if lists.iter().any(|list| list.len() > ITEMS_MAX) {
        return refuse(format!("a list of the {what} has more than {ITEMS_MAX} items"));
    }
    let all =
        Vec::from_iter(texts.into_iter().chain(lists.iter_mut().flat_map(|it| it.iter_mut())));
    let bytes: usize = all.iter().map(|it| it.len()).sum();
    if bytes > TEXT_BYTES_MAX {
        return refuse(format!("the {what} has {bytes} bytes, and the limit is {TEXT_BYTES_MAX}"));
    }
    let mut is_redacted = false;
    for text in all {
        let given = text.trim().to_owned();
        text.clone_from(&given);
        redact(text);
        is_redacted |= *text != given;
    }
    for list in lists {
        let mut seen = HashSet::new();
        list.retain(|item| !item.is_empty() && seen.insert(item.clone()));
    }
    Ok(is_redacted)
}

impl Store {
    /// When this returns, the entry is on the disk, and so is its link to the one it supersedes.
    pub fn save(
        &mut self,
        scope: &Scope,
        mut note: Note,
        supersedes: Option<&str>,
        now: Time,
    ) -> Result<Saved, Error> {
        let redacted = note.clean(self.redact)?;
        self.write(|db| {
            let old = supersedes.map(|id| by_id(db, id)).transpose()?;
            let sql = format!(
                "SELECT id FROM entries WHERE project = ? AND at BETWEEN ? AND ? AND role = ?
                 AND n > (SELECT max(n) FROM entries) - {RETRY_WITHIN_ENTRIES} AND n > ? AND note = ? AND {}",
                link::IS_CURRENT
            );
            let (to, after) = (now.unix_ms(), old.as_ref().map_or(0, |it| it.n));
            let params =
                (&scope.project, to - RETRY_WITHIN_MS, to, &scope.role, after, json(&note));
            let same: Option<String> = db.query_row(&sql, params, |row| row.get(0)).optional()?;
            let entry = match &same {
                Some(id) => by_id(db, id)?,
                None => {
                    let id =
                        db.query_one("SELECT lower(hex(randomblob(8)))", [], |it| it.get(0))?;
                    let (scope, (n, hidden, compacted, outdated)) = (scope.clone(), <_>::default());
                    insert(
                        db,
                        Entry { n, id, scope, saved_at: now, note, hidden, compacted, outdated },
                    )?
                }
            };
            if let Some(old) = old {
                link::add(db, &entry, &old, Kind::Supersedes, 1.0)?;
            }
            let (id, project) = (entry.id, entry.scope.project);
            Ok(Saved { id, project, duplicate: same.is_some(), redacted })
        })
    }

    /// An entry, and the latest of those that supersede it.
    pub fn entry(&self, id: &str) -> Result<(Entry, Option<Entry>), Error> {
        let db = self.db.unchecked_transaction()?;
        let entry = by_id(&db, id)?;
        let latest = Some(link::latest(&db, entry.n)?).filter(|n| *n != entry.n);
        Ok((entry, latest.map(|n| by_number(&db, n)).transpose()?))
    }
}

pub(crate) fn insert(db: &Connection, entry: Entry) -> Result<Entry, Error> {
    let Entry { id, scope, saved_at, note, hidden, compacted, outdated, .. } = &entry;
    let terms = words::indexed(&note.text());
    let (length, terms) = (terms.len() as i64, terms.join(" "));
    let Scope { project, role } = scope;
    db.execute(
        "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            id,
            project,
            role,
            saved_at.unix_ms(),
            hidden,
            compacted,
            outdated,
            length,
            &terms,
            json(note),
        ),
    )?;
    let n = db.last_insert_rowid();
    db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (n, terms))?;
    Ok(Entry { n, ..entry })
}

pub(crate) fn select(
    db: &Connection,
    rest: &str,
    params: impl Params,
) -> Result<Vec<Entry>, Error> {
    let columns = "n, id, project, role, at, note, hidden, compacted, outdated";
    rows(db, &format!("SELECT {columns} FROM entries {rest}"), params, |row| {
        Ok(Entry {
            n: row.get(0)?,
            id: row.get(1)?,
            scope: Scope { project: row.get(2)?, role: row.get(3)? },
            saved_at: time(row, 4)?,
            note: parsed(row, 5)?,
            hidden: row.get(6)?,
            compacted: row.get(7)?,
            outdated: row.get(8)?,
        })
    })
}

pub(crate) fn by_id(db: &Connection, id: &str) -> Result<Entry, Error> {
    let id = name("id", id)?;
    select(db, "WHERE id = ?", [&id])?.pop().ok_or(Error::NoEntry(id))
}

pub(crate) fn by_number(db: &Connection, n: i64) -> Result<Entry, Error> {
    select(db, "WHERE n = ?", [n])?.pop().ok_or_else(|| Error::NoEntry(n.to_string()))
}
