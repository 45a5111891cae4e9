//! CSV whose text stays text in a spreadsheet.

use std::io::{self, Write};

use crate::{Cell, Column, Kind};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Encoder<W: Write> {
    out: csv::Writer<W>,
    field: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub fn new(columns: &[Column], out: W) -> io::Result<Self> {
        let mut out = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(out);
        out.write_record(columns.iter().map(|column| column.name))?;
        Ok(Encoder { out, field: Vec::new() })
    }

    pub fn row(&mut self, columns: &[Column], cells: &[Cell]) -> io::Result<()> {
        let Encoder { out, field } = self;
        for (cell, column) in cells.iter().zip(columns) {
            field.clear();
            match cell {
                Cell::Null => Ok(()),
                Cell::Text(text) if is_formula(text) => write!(field, "'{text}"),
                Cell::Text(text) => field.write_all(text.as_bytes()),
                Cell::Count(count) => write!(field, "{count}"),
                Cell::Money(amount) => write!(field, "{amount}"),
                Cell::Time(time) if column.kind == Kind::Second => {
                    write!(field, "{:.19}Z", time.to_string())
                }
                Cell::Time(time) => write!(field, "{time}"),
                Cell::Flag(flag) => write!(field, "{flag}"),
            }?;
            out.write_field(&field)?;
        }
        Ok(out.write_record(None::<&[u8]>)?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A spreadsheet may trim a cell before it looks at how it starts.
fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}
