//! Reads the recent end of chains, without verifying them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::ControlFlow;

use prism_receipt::{ReceiptId, Time, check};

use crate::bisect::{lower_bound, receipt_at};
use crate::segment::Segment;
use crate::{At, Error, Source, find, open, open_from};

/// Gives `visit` each line that was appended `since` then, once, and perhaps some earlier ones.
pub fn scan(
    sources: &[Source],
    since: Option<Time>,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<(), Error> {
    let id = since.and_then(|since| ReceiptId::next(None, since, 0).ok());
    let mut segments: Vec<_> = sources.iter().map(|source| Segment::at(&source.path)).collect();
    segments.sort_unstable();
    segments.dedup_by(|copy, kept| (&copy.chain, copy.first) == (&kept.chain, kept.first));
    let (mut wanted, mut reached) = (Vec::new(), BTreeSet::new());
    for Segment { chain, path, is_compressed, .. } in segments.into_iter().rev() {
        if reached.contains(&chain) {
            continue;
        }
        let first = open(&path).and_then(|it| receipt_at(&mut BufReader::new(it))).at(&path)?.1;
        let id = id.filter(|id| first.is_some_and(|(first, _)| first < *id));
        let start =
            id.filter(|_| !is_compressed).map(|id| lower_bound(&path, &File::open(&path)?, id));
        wanted.push((start.transpose().at(&path)?.flatten().unwrap_or(0), path));
        reached.extend(id.map(|_| chain));
    }
    for (start, path) in wanted.into_iter().rev() {
        let mut read = || -> io::Result<_> {
            let (mut lines, mut line) =
                (BufReader::with_capacity(256 << 10, open_from(&path, start)?.1), Vec::new());
            while lines.read_until(b'\n', &mut line)? > 0 {
                if visit(line.trim_ascii()).is_break() {
                    return Ok(false);
                }
                line.clear();
            }
            Ok(true)
        };
        if !read().at(&path)? {
            break;
        }
    }
    Ok(())
}

/// As [`find`], but it goes on to read the files that can't be bisected.
pub fn look_up(sources: &[Source], id: ReceiptId) -> Result<Vec<(String, String)>, Error> {
    let (mut found, text) = (find(sources, id)?, id.to_string());
    let is_packed = |it: &&Source| it.bytes.is_some() && Segment::at(&it.path).is_compressed;
    if found.is_empty() {
        let packed = Vec::from_iter(sources.iter().filter(is_packed).cloned());
        scan(&packed, Some(id.time()), |line| {
            let named = str::from_utf8(line).ok().filter(|line| line.contains(&text));
            let receipt = named.and_then(|line| check([line.as_bytes()], None).pop()?.receipt);
            let receipt = receipt.filter(|it| it.stamp.id == id);
            found.extend(receipt.map(|it| (it.stamp.chain.into_owned(), it.line.to_owned())));
            if found.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    Ok(found)
}
