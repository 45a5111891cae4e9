//! One score from words, meaning, links and age.

use std::collections::BTreeMap;

use prism_receipt::Time;
use rusqlite::Connection;
use serde::Serialize;

use super::catalogue::Among;
use crate::Error;

/// Meaning's share of a convex combination, each score scaled from its least possible value to the
/// largest found (Bruch, Gai and Ingber's TM2C2).
const MEANING_SHARE: f64 = 0.8;
/// Unrelated texts are often this alike, so with no word in common it is no match.
const SIMILARITY_MIN: f64 = 0.25;
/// So many of the best lend this share of their score, along at most so many links each.
const LENDERS: usize = 10;
const LENT_SHARE: f64 = 0.15;
const LINKS_MAX: usize = 20;
/// Enough to settle a near tie, and no more.
const RECENCY_SHARE: f64 = 0.02;
const HALF_LIFE_DAYS: f64 = 30.0;

/// What a result's score is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Signals {
    /// From 0 to 1, against the best of this search.
    pub keywords: f64,
    /// The cosine of its nearest passage. Absent if there was no vector.
    pub similarity: Option<f64>,
    /// What a link to a better result lent it.
    pub links: f64,
    pub recency: f64,
    /// It orders the results of one search, and means nothing outside it.
    pub score: f64,
    #[serde(skip)]
    pub(crate) passage: Option<usize>,
}

pub(crate) type Scored = BTreeMap<i64, Signals>;

/// Drops what doesn't match, and scores the rest from 0 to 1.
pub(crate) fn fuse(scored: &mut Scored, threshold: Option<f64>) {
    let similarities = || scored.values().filter_map(|it| it.similarity);
    let (least, most) = (similarities().fold(1.0, f64::min), similarities().fold(0.0, f64::max));
    scored.retain(|_, it| match (threshold, it.similarity) {
        (Some(threshold), Some(similarity)) => similarity >= threshold,
        _ => it.keywords > 0.0 || it.similarity >= Some(SIMILARITY_MIN),
    });
    for it in scored.values_mut() {
        // Until it has vectors, an entry is taken to be as near in meaning as it is in words.
        let guess = least.min(most) + (most - least).max(0.0) * it.keywords;
        let meaning = it.similarity.unwrap_or(guess).max(0.0) / (1.0 + most);
        it.score = (1.0 - MEANING_SHARE) * it.keywords + MEANING_SHARE * meaning;
    }
    let best = scored.values().map(|it| it.score).fold(f64::MIN_POSITIVE, f64::max);
    scored.values_mut().for_each(|it| it.score /= best);
}

pub(crate) fn follow_links(
    db: &Connection,
    among: &Among,
    scored: &mut Scored,
) -> Result<(), Error> {
    let mut select = db.prepare(&format!(
        "SELECT target, strength FROM links WHERE source = ?1 AND kind != 'supersedes' UNION ALL
         SELECT source, strength FROM links WHERE target = ?1 AND kind != 'supersedes'
         ORDER BY 2 DESC, 1 DESC LIMIT {LINKS_MAX}"
    ))?;
    for (n, lender) in ranked(scored).into_iter().take(LENDERS) {
        for link in select.query_map([n], |row| <(i64, f64)>::try_from(row))? {
            let (other, strength) = link?;
            if strength > 0.0 && among.get(other).is_some() {
                // A share of the gap, so that a link never lifts an entry over its lender.
                let it = scored.entry(other).or_default();
                it.links = it.links.max(LENT_SHARE * strength * (lender.score - it.score));
            }
        }
    }
    scored.values_mut().for_each(|it| it.score += it.links);
    Ok(())
}

pub(crate) fn favour_recent(among: &Among, scored: &mut Scored, now: Time) {
    for (n, it) in scored {
        let age_ms = among.get(*n).map_or(0, |it| now.unix_ms() - it.saved_at.unix_ms()).max(0);
        it.recency = (-(age_ms as f64 / Time::DAY_MS as f64) / HALF_LIFE_DAYS).exp2();
        it.score *= 1.0 - RECENCY_SHARE * (1.0 - it.recency);
    }
}

/// The best first, and of equals the later.
pub(crate) fn ranked(scored: &Scored) -> Vec<(i64, Signals)> {
    let mut ranked = Vec::from_iter(scored.iter().rev().map(|(n, it)| (*n, *it)));
    ranked.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    ranked
}
