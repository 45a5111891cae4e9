//! Entries as passages, and passages as the vectors that a model gave for them.

use rusqlite::{Connection, Statement};

use crate::error::refuse;
use crate::{Error, Store, entry};

/// A token is at least a byte, so this fits the 512 of the smallest models whatever the script.
const PASSAGE_BYTES_MAX: usize = 480;

#[derive(Clone, Copy, Debug)]
pub struct Embedding<'a> {
    pub model: &'a str,
    pub vector: &'a [f32],
}

/// An entry that has no vectors from some model.
#[derive(Clone, Debug)]
pub struct Unembedded {
    n: i64,
    pub passages: Vec<String>,
}

impl Embedding<'_> {
    /// As much of a query as any model takes.
    pub fn input(query: &str) -> String {
        query[..query.floor_char_boundary(PASSAGE_BYTES_MAX)].into()
    }
}

impl Store {
    /// The latest first, going on from `after`.
    pub fn unembedded(
        &self,
        model: &str,
        after: Option<&Unembedded>,
        limit: u32,
    ) -> Result<Vec<Unembedded>, Error> {
        let rest = "WHERE n IN (SELECT n FROM entries INDEXED BY entries_in_brief
                    WHERE n < ? AND NOT hidden
                    AND NOT EXISTS (SELECT 1 FROM vectors WHERE entry = n AND model = ?)
                    ORDER BY n DESC LIMIT ?) ORDER BY n DESC";
        let found =
            entry::select(&self.db, rest, (after.map_or(i64::MAX, |it| it.n), model, limit))?;
        Ok(found
            .iter()
            .map(|it| Unembedded { n: it.n, passages: passages(&it.note.text()) })
            .collect())
    }

    /// `vectors` has one for each passage, in order. An entry forgotten meanwhile gets none.
    pub fn keep_vectors(
        &mut self,
        model: &str,
        entries: &[Unembedded],
        vectors: &[Vec<f32>],
    ) -> Result<(), Error> {
        let dimensions = vectors.first().map_or(0, Vec::len);
        let is_sound = |it: &Vec<f32>| it.len() == dimensions && it.iter().all(|it| it.is_finite());
        let passages: usize = entries.iter().map(|it| it.passages.len()).sum();
        if dimensions == 0 || vectors.len() != passages || !vectors.iter().all(is_sound) {
            return refuse(format!("{model} did not give a vector of one size for each passage"));
        }
        let sql = "INSERT OR IGNORE INTO vectors SELECT NULL, n, ?, ?, ? FROM entries WHERE n = ?";
        self.write(|db| {
            let (mut insert, mut vectors) = (db.prepare(sql)?, vectors.iter());
            for entry in entries {
                let own = vectors.by_ref().take(entry.passages.len());
                let bytes = Vec::from_iter(own.flat_map(|it| quantised(it)));
                insert.execute((model, dimensions as i64, bytes, entry.n))?;
            }
            Ok(())
        })
    }
}

/// Cut at lines, else sentences, else words, and each starting about halfway through the last.
pub(crate) fn passages(text: &str) -> Vec<String> {
    let (mut cuts, mut at) = (vec![0], 0);
    while at < text.len() {
        let line = text[at..].split_inclusive('\n').next().unwrap_or_default();
        let end = at + line.len();
        while end - at > PASSAGE_BYTES_MAX {
            let half = &text[at..text.floor_char_boundary(at + PASSAGE_BYTES_MAX / 2)];
            let after = |sign: &str| half.rfind(sign).map(|place| place + sign.len());
            let sentence = [". ", "? ", "! ", "。"].into_iter().filter_map(after).max();
            at += sentence.or_else(|| after(" ")).unwrap_or(half.len());
            cuts.push(at);
        }
        at = end;
        cuts.push(at);
    }
    let (mut passages, mut first, mut covered) = (Vec::new(), 0, 0);
    while covered + 1 < cuts.len() {
        let last = cuts.partition_point(|it| *it <= cuts[first] + PASSAGE_BYTES_MAX) - 1;
        let passage = text[cuts[first]..cuts[last]].trim();
        passages.extend((last > covered && !passage.is_empty()).then(|| passage.to_owned()));
        let middle = cuts.partition_point(|it| *it < cuts[first].midpoint(cuts[last]));
        (first, covered) = (middle.clamp(first + 1, last), last);
    }
    passages
}

/// Signed bytes. Only its direction matters, so the scale isn't kept.
pub(crate) fn quantised(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, it| largest.max(it.abs()));
    vector.iter().map(|it| ((it / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

pub(crate) fn cosine(a: &[u8], b: &[u8]) -> f64 {
    let dot = |a: &[u8], b: &[u8]| {
        let product = |(a, b): (&u8, &u8)| i32::from(a.cast_signed()) * i32::from(b.cast_signed());
        f64::from(a.iter().zip(b).map(product).fold(0, i32::wrapping_add))
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)
}

/// Reads entries' vectors, one entry at a time.
pub(crate) struct Reader<'a>(Statement<'a>, &'a str);

impl<'a> Reader<'a> {
    pub fn new(db: &'a Connection, model: &'a str) -> Result<Self, Error> {
        let sql = "SELECT dimensions, passages FROM vectors WHERE entry = ? AND model = ?";
        Ok(Reader(db.prepare(sql)?, model))
    }

    /// Empty if it has none.
    pub fn of(&mut self, n: i64) -> Result<Vec<Vec<u8>>, Error> {
        let mut rows = self.0.query((n, self.1))?;
        let Some(row) = rows.next()? else { return Ok(Vec::new()) };
        let (dimensions, bytes): (u32, Vec<u8>) = row.try_into()?;
        Ok(bytes.chunks(dimensions.max(1) as usize).map(Vec::from).collect())
    }
}
