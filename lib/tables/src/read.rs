//! A Parquet file as a [`Table`].
//!
//! It calls polars' decoder without making a data frame, which would decode every member of a
//! struct to give one, and can't tell a map from a list.

mod guard;
mod pages;
mod source;
mod text;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use polars_arrow::array::Array;
use polars_parquet::read::{
    FileMetadata, Filter, RowGroupMetadata, column_iter_to_arrays, read_metadata,
};
use prism_bill::{Error, Table};

use self::guard::{Cause, guarded};
use self::source::Source;

const MAGIC: [u8; 4] = *b"PAR1";
/// About how much is decoded at once. Each slice walks its row group from the start, so the fewer
/// the better.
const SLICE_BYTES: usize = 64 << 20;
/// What a decoded value takes beside its own bytes: a view or a number, and a list's offset.
const VALUE_BYTES: usize = 24;
/// How many rows are held as text at once.
const TEXT_ROWS_MAX: usize = 1 << 10;

/// Whether `path` is a regular file that starts as Parquet does. A pipe is left unread.
pub fn is_parquet(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == MAGIC
}

pub struct Parquet {
    file: File,
    metadata: FileMetadata,
    sources: Vec<Source>,
}

impl Parquet {
    /// Reads the footer alone.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unopened =
            |why: std::io::Error| Error { line: None, cause: why.to_string(), hint: None };
        let mut file = File::open(path).map_err(unopened)?;
        guarded(|| {
            let metadata = read_metadata(&mut file)?;
            let mut groups = metadata.row_groups.iter().map(RowGroupMetadata::num_rows);
            if groups.try_fold(0, usize::checked_add) != Some(metadata.num_rows) {
                return Err("its counts of rows disagree".into());
            }
            Ok(Parquet { file, sources: Source::all(&metadata), metadata })
        })
    }

    /// For each of `sources`, the arrays that hold these rows of `group`.
    fn slice(
        &self,
        group: &RowGroupMetadata,
        sources: &[&Source],
        rows: Range<usize>,
    ) -> Result<Vec<Vec<Box<dyn Array>>>, Cause> {
        let decode = |source: &&Source| {
            let (mut pages, mut types) = (Vec::new(), Vec::new());
            for chunk in &group.parquet_columns()[source.leaves.clone()] {
                if rows.start == 0 {
                    pages::check(&self.file, chunk)?;
                }
                pages.push(pages::open(&self.file, chunk)?);
                types.push(&chunk.descriptor().descriptor.primitive_type);
            }
            let filter = Some(Filter::new_ranged(rows.start, rows.end));
            let (arrays, _) = column_iter_to_arrays(pages, types, source.field.clone(), filter)?;
            if arrays.iter().map(|array| array.len()).sum::<usize>() != rows.len() {
                return Err(format!("the column {} has the wrong length", source.name).into());
            }
            Ok(arrays)
        };
        sources.iter().map(decode).collect()
    }
}

impl Table for Parquet {
    fn header(&self) -> Vec<String> {
        self.sources.iter().map(|source| source.name.clone()).collect()
    }

    fn rows(
        &mut self,
        columns: &[usize],
        row: &mut dyn FnMut(&[&str]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let absent =
            |at| Error { line: None, cause: format!("there is no column {at}"), hint: None };
        let sources = columns.iter().map(|&at| self.sources.get(at).ok_or_else(|| absent(at)));
        let sources = sources.collect::<Result<Vec<_>, _>>()?;
        for group in &self.metadata.row_groups {
            for rows in pieces(group.num_rows(), slice_rows(group, &sources)) {
                let slice = guarded(|| self.slice(group, &sources, rows.clone()))?;
                for rows in pieces(rows.len(), TEXT_ROWS_MAX) {
                    let spell = |(source, arrays): (&&Source, &Vec<_>)| source.spell(arrays, &rows);
                    let texts: Vec<_> =
                        guarded(|| sources.iter().zip(&slice).map(spell).collect())?;
                    let mut cells = Vec::with_capacity(texts.len());
                    for at in 0..rows.len() {
                        cells.clear();
                        cells.extend(texts.iter().map(|texts| texts.get(at)));
                        row(&cells)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// How many rows of `group` fit in a slice, going by the sizes that the footer gives.
fn slice_rows(group: &RowGroupMetadata, sources: &[&Source]) -> usize {
    let size = |number: i64| usize::try_from(number).unwrap_or(0);
    let chunks = sources.iter().filter_map(|it| group.parquet_columns().get(it.leaves.clone()));
    let bytes = chunks.flatten().fold(0_usize, |sum, chunk| {
        let values = size(chunk.num_values()).saturating_mul(VALUE_BYTES);
        sum.saturating_add(values).saturating_add(size(chunk.uncompressed_size()))
    });
    group.num_rows().div_ceil(bytes / SLICE_BYTES + 1).max(TEXT_ROWS_MAX)
}

fn pieces(length: usize, piece_max: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(piece_max).map(move |start| start..start + piece_max.min(length - start))
}
