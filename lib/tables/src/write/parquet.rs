//! Parquet, one row group at a time.

use std::io::{self, BufWriter, Write};

use polars::io::parquet::write::BatchedWriter;
use polars::prelude::{
    BooleanChunked, DataFrame, Int64Chunked, Int128Chunked, IntoColumn, IntoSeries,
    NewChunkedArray, ParquetWriter, PolarsError, Series, StringChunkedBuilder, TimeUnit, TimeZone,
};

use crate::{Cell, Column, Kind};

/// A row group is held in memory until it has this many rows, or this much text.
const GROUP_ROWS_MAX: usize = 32 << 10;
const GROUP_TEXT_BYTES_MAX: usize = 16 << 20;
const MONEY_DIGITS: usize = 38;
const MONEY_PLACES: usize = 12;

pub struct Encoder<W: Write> {
    out: BatchedWriter<BufWriter<W>>,
    group: Group,
}

impl<W: Write> Encoder<W> {
    pub fn new(columns: &[Column], out: W) -> io::Result<Self> {
        let empty = Group::new(columns).frame(columns)?;
        let writer = ParquetWriter::new(BufWriter::new(out)).set_parallel(false);
        Ok(Encoder { out: writer.batched(empty.schema()).map_err(io)?, group: Group::new(columns) })
    }

    pub fn row(&mut self, columns: &[Column], cells: &[Cell]) -> io::Result<()> {
        for (values, cell) in self.group.values.iter_mut().zip(cells) {
            self.group.text_bytes += if let Cell::Text(text) = cell { text.len() } else { 0 };
            values.push(cell)?;
        }
        self.group.rows += 1;
        if self.group.rows >= GROUP_ROWS_MAX || self.group.text_bytes >= GROUP_TEXT_BYTES_MAX {
            self.write_group(columns)?;
        }
        Ok(())
    }

    pub fn finish(mut self, columns: &[Column]) -> io::Result<()> {
        self.write_group(columns)?;
        // polars flushes its writer after the footer.
        self.out.finish().map(drop).map_err(io)
    }

    fn write_group(&mut self, columns: &[Column]) -> io::Result<()> {
        let group = std::mem::replace(&mut self.group, Group::new(columns));
        self.out.write_batch(&group.frame(columns)?).map_err(io)
    }
}

struct Group {
    values: Vec<Values>,
    rows: usize,
    text_bytes: usize,
}

impl Group {
    fn new(columns: &[Column]) -> Self {
        Group { values: columns.iter().map(Values::new).collect(), rows: 0, text_bytes: 0 }
    }

    fn frame(self, columns: &[Column]) -> io::Result<DataFrame> {
        let series = self.values.into_iter().zip(columns).map(|(values, it)| values.series(it));
        DataFrame::new(self.rows, series.map(Series::into_column).collect()).map_err(io)
    }
}

enum Values {
    Text(Box<StringChunkedBuilder>),
    Count(Vec<Option<i64>>),
    Money(Vec<Option<i128>>),
    Time(Vec<Option<i64>>),
    Flag(Vec<Option<bool>>),
}

impl Values {
    fn new(column: &Column) -> Self {
        match column.kind {
            Kind::Text => Values::Text(StringChunkedBuilder::new(column.name.into(), 0).into()),
            Kind::Count => Values::Count(Vec::new()),
            Kind::Money => Values::Money(Vec::new()),
            Kind::Time | Kind::Second => Values::Time(Vec::new()),
            Kind::Flag => Values::Flag(Vec::new()),
        }
    }

    /// `cell` is null or of this column's kind.
    fn push(&mut self, cell: &Cell) -> io::Result<()> {
        match (self, cell) {
            (Values::Text(all), Cell::Text(text)) => all.append_value(text),
            (Values::Count(all), &Cell::Count(count)) => {
                let too_large = |_| io::Error::other(format!("{count} is too large for Parquet"));
                all.push(Some(count.try_into().map_err(too_large)?));
            }
            (Values::Money(all), Cell::Money(amount)) => all.push(Some(amount.units())),
            (Values::Time(all), Cell::Time(time)) => all.push(Some(time.unix_ms())),
            (Values::Flag(all), Cell::Flag(flag)) => all.push(Some(*flag)),
            (Values::Text(all), _) => all.append_null(),
            (Values::Count(all) | Values::Time(all), _) => all.push(None),
            (Values::Money(all), _) => all.push(None),
            (Values::Flag(all), _) => all.push(None),
        }
        Ok(())
    }

    fn series(self, column: &Column) -> Series {
        let name = column.name.into();
        match self {
            Values::Text(all) => all.finish().into_series(),
            Values::Count(all) => Int64Chunked::from_slice_options(name, &all).into_series(),
            Values::Money(all) => Int128Chunked::from_slice_options(name, &all)
                .into_decimal_unchecked(MONEY_DIGITS, MONEY_PLACES)
                .into_series(),
            Values::Time(all) => Int64Chunked::from_slice_options(name, &all)
                .into_datetime(TimeUnit::Milliseconds, Some(TimeZone::UTC))
                .into_series(),
            Values::Flag(all) => BooleanChunked::from_slice_options(name, &all).into_series(),
        }
    }
}

fn io(error: PolarsError) -> io::Error {
    io::Error::other(error.to_string())
}
