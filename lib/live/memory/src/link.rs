//! Typed links between the entries of a project.
//!
//! An entry has at most one successor, and never follows itself, so it has one latest.

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use crate::entry::by_id;
use crate::error::refuse;
use crate::{Entry, Error, Store};

/// The condition on a row of `entries` that nothing has taken its place.
pub(crate) const IS_CURRENT: &str = "NOT hidden AND NOT outdated
    AND NOT EXISTS (SELECT 1 FROM links WHERE target = n AND kind = 'supersedes')";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    RelatedTo,
    TemporalNext,
    SpawnedFrom,
    SynthesizedFrom,
    Supersedes,
    DependsOn,
}

impl Kind {
    pub const ALL: [Kind; 6] = [
        Kind::RelatedTo,
        Kind::TemporalNext,
        Kind::SpawnedFrom,
        Kind::SynthesizedFrom,
        Kind::Supersedes,
        Kind::DependsOn,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Kind::RelatedTo => "related_to",
            Kind::TemporalNext => "temporal_next",
            Kind::SpawnedFrom => "spawned_from",
            Kind::SynthesizedFrom => "synthesized_from",
            Kind::Supersedes => "supersedes",
            Kind::DependsOn => "depends_on",
        }
    }
}

/// It reads as a sentence: the source supersedes the target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub source: String,
    pub kind: Kind,
    pub target: String,
    /// From 0 to 1.
    pub strength: f64,
}

impl Store {
    /// Making a link again sets its strength.
    pub fn link(&mut self, link: &Link) -> Result<(), Error> {
        self.write(|db| add_by_ids(db, link).map(drop))
    }
}

pub(crate) fn add_by_ids(db: &Connection, link: &Link) -> Result<bool, Error> {
    add(db, &by_id(db, &link.source)?, &by_id(db, &link.target)?, link.kind, link.strength)
}

/// Whether it changed anything.
pub(crate) fn add(
    db: &Connection,
    source: &Entry,
    target: &Entry,
    kind: Kind,
    strength: f64,
) -> Result<bool, Error> {
    let (from, to) = (&source.id, &target.id);
    if !(0.0..=1.0).contains(&strength) {
        return refuse(format!("a link's strength is from 0 to 1, and not {strength}"));
    } else if source.n == target.n {
        return refuse(format!("{from} can't be linked to itself"));
    } else if source.scope.project != target.scope.project {
        return refuse(format!("{from} and {to} are in different projects"));
    } else if source.hidden || target.hidden {
        return refuse(format!("{} is hidden", if source.hidden { from } else { to }));
    }
    if kind == Kind::Supersedes {
        if successor(db, target.n)?.is_some_and(|it| it != source.n) {
            let latest = crate::entry::by_number(db, latest(db, target.n)?)?.id;
            return refuse(format!("{to} is superseded already; the latest is {latest}"));
        } else if latest(db, source.n)? == target.n {
            return refuse(format!("{to} supersedes {from}, so {from} can't supersede it"));
        }
        db.execute("UPDATE entries SET outdated = 0 WHERE n = ? AND outdated", [target.n])?;
    }
    let sql = "INSERT INTO links VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET strength = ?4 WHERE strength != ?4";
    Ok(db.execute(sql, (source.n, target.n, kind.name(), strength))? > 0)
}

pub(crate) fn successor(db: &Connection, n: i64) -> Result<Option<i64>, Error> {
    let sql = "SELECT source FROM links WHERE target = ? AND kind = 'supersedes'";
    Ok(db.query_row(sql, [n], |row| row.get(0)).optional()?)
}

/// The end of an entry's chain of successors, which may be the entry itself.
pub(crate) fn latest(db: &Connection, n: i64) -> Result<i64, Error> {
    let sql = "WITH RECURSIVE chain (n) AS (
                   SELECT ? UNION SELECT source FROM links, chain WHERE target = n AND kind = 'supersedes'
               ) SELECT n FROM chain
               WHERE NOT EXISTS (SELECT 1 FROM links WHERE target = n AND kind = 'supersedes')";
    Ok(db.query_row(sql, [n], |row| row.get(0))?)
}
