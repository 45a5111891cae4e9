//! Work on a whole project: links that follow from its entries, and rolling up the old ones.

use std::collections::{BTreeSet, HashMap};

use prism_receipt::Time;
use rusqlite::Connection;
use serde::Serialize;

use crate::link::IS_CURRENT;
use crate::store::{rows, time};
use crate::{Entry, Error, Kind, Store, entry, scope, vectors, words};

/// An inferred link counts for less than one that somebody made.
const INFERRED_STRENGTH: f64 = 0.5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Project {
    pub project: String,
    pub entries: u32,
    pub handoff_versions: u32,
    pub saved_at: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Synthesis<'a> {
    /// Two entries are compared by its vectors if both have them, and otherwise by their words.
    pub model: Option<&'a str>,
    pub similarity_threshold: f64,
    /// The latest so many are compared with each other.
    pub max_entries: u32,
    pub max_neighbors_per_entry: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Compacted {
    pub project: String,
    pub entries: u32,
}

impl Store {
    /// The one that was last saved to comes first.
    pub fn projects(&self) -> Result<Vec<Project>, Error> {
        let sql = "SELECT project, sum(entries), sum(versions), max(at) FROM (
                       SELECT project, count(*) entries, 0 versions, max(at) at FROM entries GROUP BY 1
                       UNION ALL SELECT project, 0, count(*), max(at) FROM handoffs GROUP BY 1
                   ) GROUP BY 1 ORDER BY 4 DESC, 1";
        rows(&self.db, sql, [], |row| {
            let (project, entries, handoff_versions) = (row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(Project { project, entries, handoff_versions, saved_at: time(row, 3)? })
        })
    }

    /// Links each entry to the next of its conversation, and to the next that changed one of its
    /// files. Says how many links are new.
    pub fn backfill_links(&mut self, project: &str) -> Result<usize, Error> {
        self.write(|db| {
            let entries =
                entry::select(db, "WHERE project = ? AND NOT hidden ORDER BY at, n", [project])?;
            let (mut last, mut made) = (HashMap::new(), 0);
            for it in &entries {
                let conversation = Some(&it.note.conversation_id).filter(|id| !id.is_empty());
                let threads = conversation.map(|id| (Kind::TemporalNext, id)).into_iter();
                let files = it.note.files_changed.iter().map(|file| (Kind::RelatedTo, file));
                for (kind, shared) in threads.chain(files) {
                    if let Some(before) = last.insert((kind.name(), shared), it) {
                        made += infer(db, before, it, kind, INFERRED_STRENGTH)?;
                    }
                }
            }
            Ok(made)
        })
    }

    /// Links entries that are alike. Says how many links are new, and how many entries had vectors.
    pub fn synthesize(&mut self, project: &str, how: Synthesis) -> Result<(usize, usize), Error> {
        let rest = format!("WHERE project = ? AND {IS_CURRENT} ORDER BY at DESC, n DESC LIMIT ?");
        let mut entries = Vec::new();
        let mut reader = vectors::Reader::new(&self.db, how.model.unwrap_or_default())?;
        for it in entry::select(&self.db, &rest, (project, how.max_entries))? {
            let terms = BTreeSet::from_iter(words::asked(&it.note.text()));
            entries.push((mean(&reader.of(it.n)?), terms, it));
        }
        drop(reader);
        let mut pairs = Vec::new();
        for (vector, terms, it) in &entries {
            let alike = |(other_vector, other_terms, _): &(Vec<u8>, BTreeSet<String>, Entry)| {
                if !vector.is_empty() && vector.len() == other_vector.len() {
                    return vectors::cosine(vector, other_vector);
                }
                let shared = terms.intersection(other_terms).count() as f64;
                shared / ((terms.len() * other_terms.len()).max(1) as f64).sqrt()
            };
            let others = entries.iter().filter(|other| other.2.n != it.n);
            let mut near = Vec::from_iter(others.map(|other| (alike(other), it, &other.2)));
            near.retain(|it| it.0 >= how.similarity_threshold && it.0 > 0.0);
            near.sort_by(|a, b| b.0.total_cmp(&a.0));
            pairs.extend(near.into_iter().take(how.max_neighbors_per_entry));
        }
        let made = self.write(|db| {
            pairs.iter().map(|(alike, a, b)| infer(db, a, b, Kind::RelatedTo, alike.min(1.0))).sum()
        })?;
        Ok((made, entries.iter().filter(|it| !it.0.is_empty()).count()))
    }

    /// In each project with more than `threshold` entries outside its roll-up, all but the latest
    /// `keep_recent` go into it. They can still be searched: a roll-up is made from them when a
    /// context is read, so it holds no copy that could outlive one.
    pub fn compact(
        &mut self,
        project: Option<&str>,
        threshold: u32,
        keep_recent: u32,
        dry_run: bool,
    ) -> Result<Vec<Compacted>, Error> {
        let project = scope::project_of(project)?;
        let loose = format!("NOT compacted AND {IS_CURRENT}");
        self.write(|db| {
            let sql = format!(
                "SELECT project, count(*) - ?3 FROM entries WHERE (?1 IS NULL OR project = ?1) AND {loose}
                 GROUP BY 1 HAVING count(*) > max(?2, ?3) ORDER BY 1"
            );
            let due = rows(db, &sql, (project, threshold, keep_recent), |row| {
                Ok(Compacted { project: row.get(0)?, entries: row.get(1)? })
            })?;
            let sql = format!(
                "UPDATE entries SET compacted = 1 WHERE n IN
                 (SELECT n FROM entries WHERE project = ? AND {loose} ORDER BY at, n LIMIT ?)"
            );
            for it in due.iter().filter(|_| !dry_run) {
                db.execute(&sql, (&it.project, it.entries))?;
            }
            Ok(due)
        })
    }
}

fn mean(passages: &[Vec<u8>]) -> Vec<u8> {
    let sum = |place| {
        passages
            .iter()
            .filter_map(|it| it.get(place))
            .map(|it: &u8| f32::from(it.cast_signed()))
            .sum()
    };
    vectors::quantised(&Vec::from_iter((0..passages.first().map_or(0, Vec::len)).map(sum)))
}

/// It leaves alone a link of this kind that is there either way round, and entries that are gone.
fn infer(db: &Connection, a: &Entry, b: &Entry, kind: Kind, strength: f64) -> Result<usize, Error> {
    let sql = "INSERT OR IGNORE INTO links SELECT ?1, ?2, ?3, ?4
               WHERE (SELECT count(*) FROM entries WHERE n IN (?1, ?2) AND NOT hidden) = 2
               AND NOT EXISTS (SELECT 1 FROM links WHERE source = ?2 AND target = ?1 AND kind = ?3)";
    Ok(db.execute(sql, (a.n, b.n, kind.name(), strength))?)
}
