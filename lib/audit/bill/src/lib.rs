//! Reads the file that a customer downloads into [`Row`]s.

mod number;
mod row;

pub use number::{Amount, Mark, NumberError, decimal};
pub use row::{Error, Kind, Layout, Mapping, Model, Options, Rounding, Row, Scope, Summary, Table};

/// Recognises a bill (JSON, CSV or xlsx; already decompressed, and UTF-8 if it is text), and gives
/// `sink` each of its rows.
pub fn read(
    _file: impl std::io::Read,
    _options: &Options,
    _sink: &mut dyn FnMut(&Layout, Row),
) -> Result<Summary, Error> {
    Err(Error { line: None, cause: "no layout is known".into(), hint: None })
}

/// The same for a table that something else has parsed, such as a Parquet file.
pub fn read_table(
    _table: &mut dyn Table,
    _options: &Options,
    _sink: &mut dyn FnMut(&Layout, Row),
) -> Result<Summary, Error> {
    Err(Error { line: None, cause: "no layout is known".into(), hint: None })
}
