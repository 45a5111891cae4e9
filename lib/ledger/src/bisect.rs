//! Finds a receipt by its id without reading the chain: ids increase along it.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use prism_receipt::{LINE_BYTES_MAX, ReceiptId, check};

use crate::{At, Error, Source, lock};

/// The line of the receipt with this id.
///
/// `None` proves nothing: only a plain, undamaged file of one chain can be bisected.
pub fn find(source: &Source, id: ReceiptId) -> Result<Option<String>, Error> {
    let search = || {
        let file = File::open(&source.path)?;
        // The line wanted starts at or after `low`, which starts a line, and before `high`.
        let (mut low, mut high) = (0, lock::settled_length(&source.path, &file)?);
        let mut file = BufReader::new(file);
        while low < high {
            let middle = low + (high - low) / 2;
            let mut start = file.seek(SeekFrom::Start(middle.saturating_sub(1)))?;
            if middle > 0 {
                start += line(&mut file)?.len() as u64;
            }
            if start >= high {
                high = middle;
                continue;
            }
            let text = line(&mut file)?;
            let Some(found) = check([text.trim_ascii()], None).pop().and_then(|line| line.receipt)
            else {
                return Ok(None);
            };
            match found.stamp.id.cmp(&id) {
                Ordering::Equal => return Ok(Some(found.line.to_owned())),
                Ordering::Less => low = start + text.len() as u64,
                Ordering::Greater => high = middle,
            }
        }
        Ok(None)
    };
    if source.bytes.is_some() { search().at(&source.path) } else { Ok(None) }
}

fn line(file: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    file.take(LINE_BYTES_MAX as u64 + 2).read_until(b'\n', &mut line)?;
    Ok(line)
}
