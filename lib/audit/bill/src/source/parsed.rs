//! A [`Table`] that the caller has parsed.

use crate::output::Job;
use crate::table::{Origin, Plan, Reader, Record, header};
use crate::{Error, Summary, Table};

/// The cells that were asked for, under their places in the whole header.
struct Picked<'a> {
    slots: &'a [usize],
    cells: &'a [&'a str],
}

impl Record for Picked<'_> {
    fn width(&self) -> usize {
        self.slots.len()
    }

    fn cell(&self, at: usize) -> &str {
        self.slots.get(at).and_then(|slot| self.cells.get(*slot)).unwrap_or(&"")
    }
}

pub fn read(table: &mut dyn Table, job: Job) -> Result<Summary, Error> {
    let (names, mapping) = (table.header(), &job.options.mapping);
    let plan = Plan::find(&names, mapping)?.ok_or_else(|| header::unrecognised(&names, mapping))?;
    let needed = plan.needed();
    let slots: Vec<_> =
        (0..names.len()).map(|at| needed.binary_search(&at).unwrap_or(usize::MAX)).collect();
    let (mut reader, mut line) = (Reader::new(plan, Origin::Typed, job), 0);
    table.rows(&needed, &mut |cells| {
        line += 1;
        reader.push(line, &Picked { slots: &slots, cells })
    })?;
    reader.finish()
}
