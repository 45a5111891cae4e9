//! BM25, of whole entries and of their best stretch of words.
//!
//! FTS5 only says which entries have a term. Its own ranking would score every entry that has any,
//! and would count the terms of all projects together.

use prism_receipt::Period;
use rusqlite::Connection;

use super::catalogue::{Among, Brief};
use super::{CANDIDATES, best};
use crate::Error;

/// Robertson's usual values.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// A few sentences. Each stretch starts halfway through the last.
const STRETCH_TERMS: usize = 64;
/// So many of a term's latest entries tell how common it is.
const SAMPLE: usize = 500;
/// Once there are enough candidates, terms too common to be read within this propose no more.
const POSTINGS_MAX: usize = 50_000;
/// Of a longer query the first are taken.
const TERMS_MAX: usize = 64;

pub(crate) struct Keywords {
    /// Each with its weight. A period counts as a term of the entries saved in it.
    terms: Vec<(String, f64)>,
    periods: Vec<(Period, f64)>,
    mean_length: f64,
    pub entries: usize,
}

fn saturated(count: f64, relative_length: f64) -> f64 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
}

impl Keywords {
    /// With the entries that have most of the query's weight.
    pub fn find(
        db: &Connection,
        among: &Among,
        terms: Vec<String>,
        periods: Vec<Period>,
    ) -> Result<(Self, Vec<i64>), Error> {
        let (entries, length) =
            among.all().fold((0, 0), |(n, sum), (_, it)| (n + 1, sum + u64::from(it.length)));
        let mean_length = length.max(1) as f64 / entries.max(1) as f64;
        let weight = |with: f64| (1.0 + (entries as f64 - with + 0.5) / (with + 0.5)).ln();
        let mut select =
            db.prepare("SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC")?;
        let mut postings = |term: &str, limit| -> rusqlite::Result<Vec<i64>> {
            select.query_map([format!("\"{term}\"")], |row| row.get(0))?.take(limit).collect()
        };
        let mut sampled = Vec::new();
        for term in terms.into_iter().take(TERMS_MAX) {
            let sample = postings(&term, SAMPLE)?;
            let spread = sample.get(SAMPLE - 1).map(|oldest| among.end() - *oldest as usize);
            let expected = spread.map_or(sample.len(), |it| SAMPLE * among.end() / it.max(SAMPLE));
            sampled.push((expected, term, sample));
        }
        sampled.sort();

        let (mut sums, mut found, mut read) = (vec![0_f32; among.end()], Vec::new(), 0);
        let mut add = |with: &[i64], found: &mut Vec<i64>| {
            let weight = weight(with.len() as f64);
            for &n in with {
                found.extend((sums[n as usize] == 0.0).then_some(n));
                sums[n as usize] += weight as f32;
            }
            weight
        };
        let mut keywords =
            Keywords { terms: Vec::new(), periods: Vec::new(), mean_length, entries };
        for (expected, term, sample) in sampled {
            if read + expected > POSTINGS_MAX && found.len() >= CANDIDATES {
                let share = expected as f64 / among.end() as f64;
                keywords.terms.push((term, weight(share * entries as f64)));
                continue;
            }
            let mut with =
                if sample.len() < SAMPLE { sample } else { postings(&term, usize::MAX)? };
            read += with.len();
            with.retain(|n| among.get(*n).is_some());
            keywords.terms.push((term, add(&with, &mut found)));
        }
        for period in periods {
            let with = among.all().filter(|it| period.holds(it.1.saved_at)).map(|it| it.0);
            keywords.periods.push((period, add(&Vec::from_iter(with), &mut found)));
        }
        let roughly = |n: i64| {
            let length = among.get(n).map_or(0, |it| it.length);
            (sums[n as usize] * saturated(1.0, f64::from(length) / mean_length) as f32, n)
        };
        Ok((keywords, best(found.into_iter().map(roughly).collect(), CANDIDATES)))
    }

    /// Of the whole, and of its best stretch.
    pub fn scores(&self, terms: &str, brief: Brief) -> [f64; 2] {
        let which = |term| self.terms.iter().position(|it| it.0 == term);
        let hits = terms.split(' ').enumerate().filter_map(|(at, term)| Some((at, which(term)?)));
        let hits = Vec::from_iter(hits);
        let score = |hits: &[(usize, usize)], relative_length| -> f64 {
            let mut counts = [0.0; TERMS_MAX];
            hits.iter().for_each(|(_, term)| counts[*term] += 1.0);
            self.terms.iter().zip(counts).map(|(it, n)| it.1 * saturated(n, relative_length)).sum()
        };
        let stretch = |start| {
            let from = |at| hits.partition_point(|hit| hit.0 < at);
            score(&hits[from(start)..from(start + STRETCH_TERMS)], 1.0)
        };
        let starts = (0..brief.length as usize).step_by(STRETCH_TERMS / 2);
        let whole = score(&hits, f64::from(brief.length) / self.mean_length);
        let dates = self.periods.iter().filter(|it| it.0.holds(brief.saved_at));
        let dates: f64 = dates.map(|it| it.1).sum();
        [whole + dates, starts.map(stretch).fold(0.0, f64::max) + dates]
    }

    /// The weight of the terms that a text has.
    pub fn weight_in(&self, text: &str) -> f64 {
        let own = crate::words::indexed(text);
        self.terms.iter().filter(|it| own.contains(&it.0)).map(|it| it.1).sum()
    }
}
