//! Search: words and vectors each propose candidates cheaply, and those are then scored in full.

mod blend;
mod catalogue;
mod dates;
mod keywords;

use std::collections::BTreeSet;

pub use blend::Signals;
pub(crate) use catalogue::Catalogue;
use prism_receipt::Time;
use rusqlite::Connection;
use serde::Serialize;

use self::blend::Scored;
use self::catalogue::Among;
use self::keywords::Keywords;
use crate::error::refuse;
use crate::limits::{QUERY_BYTES_MAX, RESULTS_MAX};
use crate::{Embedding, Entry, Error, Store, entry, link, scope, show, vectors, words};

/// From each of the two. Twice the most results.
const CANDIDATES: usize = 2 * RESULTS_MAX;
/// Of the superseded entries that one result stands for, so many of the best are shown.
const SUPERSEDED_MAX: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// A user's words. No sign in them has a meaning.
    pub text: &'a str,
    pub project: Option<&'a str>,
    /// Entries of this role, and those of none.
    pub role: Option<&'a str>,
    pub limit: usize,
    pub embedding: Option<Embedding<'a>>,
    /// Leave out entries whose vectors are less alike.
    pub similarity_threshold: Option<f64>,
    pub follow_links: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub entry: Entry,
    pub age_days: i64,
    /// Its passage that fits the query best.
    pub excerpt: String,
    #[serde(flatten)]
    pub signals: Signals,
    /// Entries that matched, and whose place this one has taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<Hit>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Found {
    pub results: Vec<Hit>,
    pub searched: usize,
    /// Of those, how many had vectors that were compared with the query's.
    pub embedded: usize,
}

impl<'a> Query<'a> {
    pub fn new(text: &'a str, limit: usize) -> Self {
        let (project, role, embedding, similarity_threshold) = <_>::default();
        Query { text, project, role, limit, embedding, similarity_threshold, follow_links: true }
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.text.trim().is_empty() {
            refuse("the query is empty")
        } else if self.text.len() > QUERY_BYTES_MAX {
            refuse(format!("the query is longer than {QUERY_BYTES_MAX} bytes"))
        } else if !(1..=RESULTS_MAX).contains(&self.limit) {
            refuse(format!("the limit is from 1 to {RESULTS_MAX}, and not {}", self.limit))
        } else {
            Ok(())
        }
    }
}

impl Store {
    /// A superseded entry comes only inside its latest successor, which takes its rank.
    pub fn search(&mut self, query: &Query, now: Time) -> Result<Found, Error> {
        query.check()?;
        let (db, role) = (self.db.transaction()?, scope::role_of(query.role)?);
        self.catalogue.read_on(&db)?;
        let embedding = query.embedding.filter(|it| !it.vector.is_empty());
        let read = |it: Embedding| self.catalogue.read_signs(&db, it.model, it.vector.len());
        let all_fit = embedding.map_or(Ok(true), read)?;
        let role = Some(&*role).filter(|it| !it.is_empty());
        let among = self.catalogue.among(scope::project_of(query.project)?.as_deref(), role);
        let found = search(&db, &among, &Query { embedding, ..*query }, now)?;
        drop(db);
        if let Some(Embedding { model, vector }) = embedding.filter(|_| !all_fit) {
            let sql = "DELETE FROM vectors WHERE model = ? AND dimensions != ?";
            self.db.execute(sql, (model, vector.len() as i64))?;
        }
        Ok(found)
    }
}

/// The numbers of those with the highest scores, and of equals the later.
fn best(mut scored: Vec<(f32, i64)>, count: usize) -> Vec<i64> {
    if scored.len() > count {
        scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    }
    scored.into_iter().take(count).map(|it| it.1).collect()
}

fn search(db: &Connection, among: &Among, query: &Query, now: Time) -> Result<Found, Error> {
    let (terms, periods) = (words::asked(query.text), dates::periods(query.text, now));
    let (keywords, proposed) = Keywords::find(db, among, terms, periods)?;
    let vector = query.embedding.map(|it| (it.model, vectors::quantised(it.vector)));
    let near = vector.as_ref().map(|it| among.agreements(&it.1)).unwrap_or_default();
    let embedded = near.len();
    let candidates = BTreeSet::from_iter(proposed.into_iter().chain(best(near, CANDIDATES)));

    let mut scored = by_keywords(db, among, &keywords, candidates)?;
    if let Some((model, vector)) = &vector {
        let mut reader = vectors::Reader::new(db, model)?;
        for (n, it) in &mut scored {
            let own = reader.of(*n)?.into_iter().filter(|it| it.len() == vector.len());
            let cosines = own.map(|passage| vectors::cosine(vector, &passage)).enumerate();
            (it.passage, it.similarity) = cosines.max_by(|a, b| a.1.total_cmp(&b.1)).unzip();
        }
    }
    blend::fuse(&mut scored, query.similarity_threshold);
    if query.follow_links && query.similarity_threshold.is_none_or(|_| embedded == 0) {
        blend::follow_links(db, among, &mut scored)?;
    }
    blend::favour_recent(among, &mut scored, now);
    let results = results(db, &keywords, &scored, query.limit, now)?;
    Ok(Found { results, searched: keywords.entries, embedded })
}

/// Whole entries and their best stretches count equally.
fn by_keywords(
    db: &Connection,
    among: &Among,
    keywords: &Keywords,
    candidates: BTreeSet<i64>,
) -> Result<Scored, Error> {
    let (mut select, mut scores) =
        (db.prepare("SELECT terms FROM entries WHERE n = ?")?, Vec::new());
    for (n, brief) in candidates.into_iter().filter_map(|n| Some((n, among.get(n)?))) {
        let score = |row: &rusqlite::Row| Ok(keywords.scores(row.get_ref(0)?.as_str()?, brief));
        scores.push((n, select.query_row([n], score)?));
    }
    let most =
        [0, 1].map(|kind| scores.iter().map(|it| it.1[kind]).fold(f64::MIN_POSITIVE, f64::max));
    let scaled = |(n, [whole, stretch]): (i64, [f64; 2])| {
        (
            n,
            Signals {
                keywords: (whole / most[0]).midpoint(stretch / most[1]),
                ..Signals::default()
            },
        )
    };
    Ok(scores.into_iter().map(scaled).collect())
}

fn results(
    db: &Connection,
    keywords: &Keywords,
    scored: &Scored,
    limit: usize,
    now: Time,
) -> Result<Vec<Hit>, Error> {
    let hit = |n, signals: Signals| -> Result<Hit, Error> {
        let entry = entry::by_number(db, n)?;
        let passages = vectors::passages(&entry.note.text()).into_iter().enumerate().rev();
        let fit = |(place, text): (usize, String)| {
            ((keywords.weight_in(&text), signals.passage == Some(place)), text)
        };
        let best =
            passages.map(fit).max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let (excerpt, age_days) = (best.unwrap_or_default().1, show::age_days(entry.saved_at, now));
        Ok(Hit { entry, age_days, excerpt, signals, supersedes: Vec::new() })
    };
    let mut hits: Vec<Hit> = Vec::new();
    for (n, signals) in blend::ranked(scored) {
        let latest = link::latest(db, n)?;
        let place = hits.iter().position(|it| it.entry.n == latest).unwrap_or(hits.len());
        if place == limit {
            break;
        } else if place == hits.len() {
            let own = scored.get(&latest).copied().unwrap_or_default();
            hits.push(hit(latest, Signals { score: signals.score, ..own })?);
        }
        if latest != n && hits[place].supersedes.len() < SUPERSEDED_MAX {
            hits[place].supersedes.push(hit(n, signals)?);
        }
    }
    Ok(hits)
}
