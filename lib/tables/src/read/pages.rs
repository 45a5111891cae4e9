//! The pages of one column in one row group.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;

use polars::polars_utils::mmap::MMapSemaphore;
use polars_buffer::Buffer;
use polars_parquet::parquet::page::CompressedPage;
use polars_parquet::read::{BasicDecompressor, ColumnChunkMetadata, PageReader};

use super::guard::Cause;

/// Writers aim at pages of 1 MiB, and at most 100 MiB.
const PAGE_BYTES_MAX: usize = 256 << 20;

pub fn open(file: &File, chunk: &ColumnChunkMetadata) -> Result<BasicDecompressor, Cause> {
    Ok(BasicDecompressor::new(compressed(file, chunk)?, Vec::new()))
}

/// polars allocates for as many values as a page claims, and a failed allocation can't be caught.
pub fn check(file: &File, chunk: &ColumnChunkMetadata) -> Result<(), Cause> {
    let mut left = Some(usize::try_from(chunk.num_values())?);
    for page in compressed(file, chunk)? {
        if let CompressedPage::Data(page) = page? {
            let fits = page.uncompressed_size() <= PAGE_BYTES_MAX;
            left = left.filter(|_| fits).and_then(|left| left.checked_sub(page.num_values()));
        }
    }
    let dictionary = open(file, chunk)?.read_dict_page()?;
    match left == Some(0) && dictionary.is_none_or(|it| it.num_values / 8 <= it.buffer.len()) {
        true => Ok(()),
        false => Err("a page's header is damaged".into()),
    }
}

fn compressed(file: &File, chunk: &ColumnChunkMetadata) -> Result<PageReader, Cause> {
    // Mapped anew each time, so that what has been read leaves this process's memory.
    let bytes = Buffer::from_owner(MMapSemaphore::new_from_file(file)?);
    let Range { start, end } = chunk.byte_range();
    let cursor = Cursor::new(bytes.sliced(usize::try_from(start)?..usize::try_from(end)?));
    Ok(PageReader::new(cursor, chunk, Vec::new(), PAGE_BYTES_MAX))
}
