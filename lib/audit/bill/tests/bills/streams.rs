//! Large bills are not held, and a parsed table is asked for little.

use std::{cell::Cell, io};

use prism_bill::{Table, limits::LOOKAHEAD_BYTES_MAX};

use super::*;

struct Cur(Vec<usize>);

const CUR: [(&str, &str); 7] = [
    ("line_item_usage_start_date", "2026-09-13T10:00:00Z"),
    ("reservation_start_time", "unused"),
    ("line_item_usage_end_date", "2026-09-13T11:00:00Z"),
    ("line_item_product_code", "4x7example0code"),
    ("line_item_usage_type", "USE1-MP:USE1_input_tokens_batch_global-Units"),
    ("line_item_unblended_cost", "1.234"),
    ("product", r#"[{"key":"product_name","value":"Claude Opus 5 (Amazon Bedrock Edition)"}]"#),
];

impl Table for Cur {
    fn header(&self) -> Vec<String> {
        CUR.iter().map(|(name, _)| name.to_string()).collect()
    }

    fn rows(
        &mut self,
        columns: &[usize],
        row: &mut dyn FnMut(&[&str]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.0 = columns.to_vec();
        row(&columns.iter().map(|at| CUR[*at].1).collect::<Vec<_>>())
    }
}

#[test]
fn a_table_is_asked_only_for_the_columns_that_matter() {
    let (mut table, mut rows) = (Cur(Vec::new()), Vec::new());
    prism_bill::read_table(&mut table, &Options::default(), &mut |_, row| rows.push(show(&row)))
        .unwrap();
    assert_eq!(rows, [r#"aws Usage "Claude Opus 5" input @batch 1.234"#]);
    assert_eq!(table.0, [0, 2, 3, 4, 5, 6]);
}

struct Counted<'a>(&'a [u8], &'a Cell<usize>);

impl io::Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|bytes| self.1.set(self.1.get() + bytes))
    }
}

#[test]
fn rows_come_out_before_the_file_ends() {
    let text = sample("aws-cur.csv");
    let lines: Vec<_> = text.lines().collect();
    let row = format!("{},{}\n", lines[4], "x".repeat(10_000));
    let count = LOOKAHEAD_BYTES_MAX / row.len() + 500;
    let file = format!("{},cost_category\n{}", lines[0], row.repeat(count));
    let (taken, mut at_first, mut rows) = (Cell::new(0), None, 0);
    prism_bill::read(Counted(file.as_bytes(), &taken), &Options::default(), &mut |_, _| {
        at_first.get_or_insert(taken.get());
        rows += 1;
    })
    .unwrap();
    assert!(rows == count && at_first.unwrap() < file.len());
}
