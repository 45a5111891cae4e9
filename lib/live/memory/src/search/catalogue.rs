//! The little that a search must know of every entry, kept in memory and read on as the store grows.

use std::collections::BTreeMap;

use prism_receipt::Time;
use rusqlite::Connection;

use crate::store::time;
use crate::{Error, Scope};

#[derive(Clone, Copy)]
pub(crate) struct Brief {
    scope: u32,
    /// In terms.
    pub length: u32,
    pub saved_at: Time,
}

#[derive(Default)]
pub(crate) struct Catalogue {
    removals: i64,
    /// By an entry's number.
    briefs: Vec<Option<Brief>>,
    scopes: BTreeMap<Scope, u32>,
    signs: Signs,
}

/// A bit for each dimension of each passage. Vectors that point alike differ in few.
#[derive(Default)]
struct Signs {
    model: String,
    dimensions: usize,
    last: i64,
    /// An entry's number, and how many words of `bits` are its.
    entries: Vec<(i64, usize)>,
    bits: Vec<u64>,
}

/// The entries that one search is among.
pub(crate) struct Among<'a> {
    catalogue: &'a Catalogue,
    scopes: Vec<bool>,
}

fn signs(vector: &[u8]) -> impl Iterator<Item = u64> {
    vector.chunks(64).map(|it| it.iter().fold(0, |bits, byte| bits << 1 | u64::from(byte >> 7)))
}

impl Catalogue {
    pub fn read_on(&mut self, db: &Connection) -> Result<(), Error> {
        let removals = db.query_one("SELECT made FROM removals", [], |row| row.get(0))?;
        if removals != self.removals {
            *self = Catalogue { removals, ..Catalogue::default() };
        }
        let sql = "SELECT n, project, role, at, length FROM entries INDEXED BY entries_in_brief
                   WHERE n >= ? AND NOT hidden ORDER BY n";
        let mut select = db.prepare(sql)?;
        let mut rows = select.query([self.briefs.len() as i64])?;
        while let Some(row) = rows.next()? {
            let (scope, next) =
                (Scope { project: row.get(1)?, role: row.get(2)? }, self.scopes.len());
            let scope = *self.scopes.entry(scope).or_insert(next as u32);
            self.briefs.resize(row.get::<_, u32>(0)? as usize, None);
            self.briefs.push(Some(Brief { scope, saved_at: time(row, 3)?, length: row.get(4)? }));
        }
        Ok(())
    }

    /// Says whether all had this many dimensions. Those that don't are of another model of that name.
    pub fn read_signs(
        &mut self,
        db: &Connection,
        model: &str,
        dimensions: usize,
    ) -> Result<bool, Error> {
        if (&*self.signs.model, self.signs.dimensions) != (model, dimensions) {
            self.signs = Signs { model: model.into(), dimensions, ..Signs::default() };
        }
        let sql = "SELECT k, entry, dimensions, passages FROM vectors WHERE k > ? AND +model = ? ORDER BY k";
        let (mut select, mut all_fit) = (db.prepare(sql)?, true);
        let (mut rows, kept) = (select.query((self.signs.last, model))?, &mut self.signs);
        while let Some(row) = rows.next()? {
            let (before, bytes) = (kept.bits.len(), row.get::<_, Vec<u8>>(3)?);
            kept.last = row.get(0)?;
            if row.get::<_, i64>(2)? == dimensions as i64 {
                kept.bits.extend(bytes.chunks_exact(dimensions).flat_map(signs));
                kept.entries.push((row.get(1)?, kept.bits.len() - before));
            } else {
                all_fit = false;
            }
        }
        Ok(all_fit)
    }

    pub fn among(&self, project: Option<&str>, role: Option<&str>) -> Among<'_> {
        let mut scopes = vec![false; self.scopes.len()];
        for (scope, place) in &self.scopes {
            scopes[*place as usize] = project.is_none_or(|it| it == scope.project)
                && role.is_none_or(|it| scope.role.is_empty() || it == scope.role);
        }
        Among { catalogue: self, scopes }
    }
}

impl Among<'_> {
    pub fn get(&self, n: i64) -> Option<Brief> {
        self.catalogue.briefs.get(n as usize)?.filter(|it| self.scopes[it.scope as usize])
    }

    /// No entry's number is as large.
    pub fn end(&self) -> usize {
        self.catalogue.briefs.len()
    }

    pub fn all(&self) -> impl Iterator<Item = (i64, Brief)> {
        (0..self.end() as i64).filter_map(|n| Some((n, self.get(n)?)))
    }

    /// Each that has vectors, with the most bits in which one of its passages agrees with `vector`.
    pub fn agreements(&self, vector: &[u8]) -> Vec<(f32, i64)> {
        let (wanted, Signs { entries, bits, .. }) =
            (Vec::from_iter(signs(vector)), &self.catalogue.signs);
        let agreed = |passage: &[u64]| -> u32 {
            passage.iter().zip(&wanted).map(|(a, b)| (a ^ b).count_zeros()).sum()
        };
        let (mut found, mut rest) = (Vec::with_capacity(entries.len()), &bits[..]);
        for &(n, words) in entries {
            let own = rest.split_off(..words).filter(|_| self.get(n).is_some());
            let most = own.and_then(|own| own.chunks(wanted.len()).map(agreed).max());
            found.extend(most.map(|most| (most as f32, n)));
        }
        found
    }
}
