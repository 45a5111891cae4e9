//! The calls in a CSV, which a spreadsheet may have saved again. Unlike a bill, a log is read on
//! past a damaged row.

use prism_bill::limits::{HEADER_ROWS_MAX, LOOKAHEAD_BYTES_MAX};
use prism_bill::sheet::{self, Evidence, Origin, Records, Role, Spelling, clean, key};

use super::row::{Column, Row, fault};
use super::{File, RECORD_BYTES_MAX};
use crate::{Found, Seen};

/// Gives nothing for a row that is rightly not a call.
pub type ReadRow = fn(&Row) -> Result<Option<Seen>, String>;

struct Header {
    line: u64,
    separator: u8,
    keys: Vec<String>,
    /// Where each column is.
    at: Vec<Option<usize>>,
}

pub fn read(file: File, format: &str, columns: &[Column], call: ReadRow) -> Result<Found, String> {
    let header =
        Header::find(&file.head, columns).map_err(|why| format!("it is not {format}: {why}"))?;
    let origin = if header.separator == b',' { Origin::Commas } else { Origin::Delimited };
    let mut records = Records::within(file.whole(), header.separator, RECORD_BYTES_MAX);
    let (mut found, mut evidence) = (Found::default(), Evidence::default());
    let (mut spelling, mut more, mut last) = (None::<Spelling>, true, 0);
    while more {
        // The first batch of rows shows how the file spells its numbers and dates.
        let (mut held, mut held_bytes) = (Vec::new(), 0);
        while more && held_bytes < LOOKAHEAD_BYTES_MAX {
            match records.next() {
                Ok(Some((line, record))) => {
                    last = line;
                    match header.cells(line, record, columns) {
                        Ok(Some(cells)) => {
                            held_bytes += cells.iter().map(|cell| cell.len() + 32).sum::<usize>();
                            held.push((line, cells));
                        }
                        Ok(None) => {}
                        Err(why) => found.skipped.push((line, why)),
                    }
                }
                Ok(None) => more = false,
                Err(why) => {
                    let line = why.line.unwrap_or(last + 1);
                    found.skipped.push((line, format!("{why}, so the rest was not read")));
                    more = false;
                }
            }
        }
        let spelling = match &spelling {
            Some(spelling) => spelling,
            None => {
                held.iter().for_each(|(_, cells)| weigh(&mut evidence, columns, cells));
                spelling.insert(sheet::settle(&evidence, origin).map_err(|why| why.cause)?)
            }
        };
        for (line, cells) in &held {
            let row = Row { columns, cells, mark: spelling.mark, day_first: spelling.day_first };
            match call(&row) {
                Ok(call) => found.calls.extend(call),
                Err(why) => found.skipped.push((*line, why)),
            }
        }
    }
    super::finish(found, true, format)
}

fn weigh(evidence: &mut Evidence, columns: &[Column], cells: &[String]) {
    for (column, cell) in columns.iter().zip(cells) {
        match column.role {
            Role::Amount | Role::Count => evidence.number(cell, column.role),
            Role::Date => evidence.date(cell, column.role),
            _ => {}
        }
    }
}

impl Header {
    fn find(head: &[u8], columns: &[Column]) -> Result<Header, String> {
        let required = || columns.iter().filter(|column| column.required);
        let mut fewest: Vec<_> = required().map(|column| column.names[0]).collect();
        for separator in *b",;\t|" {
            let mut records = Records::new(head, separator);
            for _ in 0..HEADER_ROWS_MAX {
                let Ok(Some((line, record))) = records.next() else { break };
                let lacking = required().filter(|it| !record.iter().any(|name| it.is(name)));
                let lacking: Vec<_> = lacking.map(|column| column.names[0]).collect();
                if lacking.is_empty() {
                    let keys: Vec<_> = record.iter().map(key).collect();
                    let at = columns.iter().map(|it| place(it, &keys)).collect::<Result<_, _>>()?;
                    return Ok(Header { line, separator, keys, at });
                }
                if lacking.len() < fewest.len() {
                    fewest = lacking;
                }
            }
        }
        Err(format!("it has no column {}", fewest.join(" or ")))
    }

    /// A cell for each column, or nothing for a title, an empty row, a total or the header again.
    fn cells(
        &self,
        line: u64,
        record: &csv::StringRecord,
        columns: &[Column],
    ) -> Result<Option<Vec<String>>, String> {
        let cell = |at: &Option<usize>| at.and_then(|at| record.get(at)).map_or("", clean);
        let cells = || columns.iter().zip(self.at.iter().map(cell));
        let dated = cells().any(|(column, cell)| {
            column.role == Role::Date && cell.starts_with(|c: char| c.is_ascii_digit())
        });
        let width = self.keys.iter().rposition(|key| !key.is_empty()).map_or(0, |at| at + 1);
        if line <= self.line {
            let is_row = dated && record.iter().filter(|it| !it.is_empty()).count() * 2 > width;
            return if is_row { Err("the row is above the header".into()) } else { Ok(None) };
        }
        if !dated {
            let mut texts =
                record.iter().map(clean).filter(|it| it.contains(char::is_alphanumeric));
            let Some(first) = texts.next() else { return Ok(None) };
            let is_footer =
                first.starts_with('#') || first.ends_with(" rows)") || first == "(1 row)";
            let is_header = self.keys.iter().zip(record).all(|(name, cell)| *name == key(cell));
            if is_footer || is_header || sheet::is_total(first) {
                return Ok(None);
            }
        }
        let spills = record.iter().skip(self.keys.len()).any(|cell| !cell.trim().is_empty());
        if spills || record.len() < width {
            let (cells, expected) = (record.len(), self.keys.len());
            let lines = match record.as_slice().matches('\n').count() {
                0 => String::new(),
                ends => format!(" on {} lines", ends + 1),
            };
            return Err(format!("the row has {cells} cells{lines}, and the header has {expected}"));
        }
        Ok(Some(cells().map(|(_, cell)| cell.to_owned()).collect()))
    }
}

/// The place of the first of a column's names that the header has.
fn place(column: &Column, keys: &[String]) -> Result<Option<usize>, String> {
    let name = column.names.iter().map(|name| key(name)).find(|name| keys.contains(name));
    let mut places = (0..keys.len()).filter(|at| Some(&keys[*at]) == name.as_ref());
    match (places.next(), places.next()) {
        (_, Some(_)) => Err(fault(column, "stands twice in the header")),
        (first, None) => Ok(first),
    }
}
