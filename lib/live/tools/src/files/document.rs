//! Changes a file's text, and keeps its byte-order mark and its line ends.

use crate::Result;
use crate::workspace::within_limit;

const BOM: &str = "\u{feff}";

pub struct Document<'a> {
    bom: &'a str,
    text: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let all = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or(
            "it is not UTF-8 text, and this would corrupt it; convert it first, as iconv can",
        )?;
        let (bom, text) = all.split_at(if all.starts_with(BOM) { BOM.len() } else { 0 });
        Ok(Document { bom, text })
    }

    /// With other text, whose lines end as most of these do.
    pub fn rewritten(&self, text: &str) -> String {
        let text = if self.bom.is_empty() { text } else { text.trim_start_matches(BOM) };
        if self.text.matches("\r\n").count() * 2 > self.text.matches('\n').count() {
            return format!("{}{}", self.bom, lf(text).replace('\n', "\r\n"));
        }
        format!("{}{text}", self.bom)
    }

    /// And how many were replaced. LF and CRLF match each other. No byte outside a match changes.
    pub fn edited(&self, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
        let (text, old, new) = (lf(self.text), lf(old), lf(new));
        let starts = matches(&text, &old, &new, all)?;
        within_limit(starts.len().saturating_mul(new.len()))?;
        // Where in `text` each line feed is that lost its carriage return.
        let returns = self.text.match_indices("\r\n").enumerate().map(|(lost, it)| it.0 - lost);
        let returns = Vec::from_iter(returns);
        let original = |index: usize| index + returns.partition_point(|it| *it < index);
        let feeds = Vec::from_iter(text.match_indices('\n').map(|it| it.0));
        let new_crlf = new.replace('\n', "\r\n");
        let (mut edited, mut copied) = (String::from(self.bom), 0);
        for &start in &starts {
            // New lines end as the line does that the match starts in.
            let feed = feeds.get(feeds.partition_point(|it| *it < start)).or(feeds.last());
            let crlf = feed.is_some_and(|feed| returns.binary_search(feed).is_ok());
            edited += &self.text[copied..original(start)];
            edited += if crlf { &new_crlf } else { &new };
            copied = original(start + old.len());
        }
        Ok((edited + &self.text[copied..], starts.len()))
    }
}

fn lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn matches(text: &str, old: &str, new: &str, all: bool) -> Result<Vec<usize>> {
    if old.is_empty() {
        return Err("old_string is empty; to make a file, write it whole".into());
    }
    if old == new {
        return Err("old_string and new_string are the same".into());
    }
    let starts = Vec::from_iter(text.match_indices(old).map(|it| it.0));
    let first = *starts.first().ok_or(
        "old_string is not in it; read it again, and copy the text exactly, with its indentation \
         and without the line numbers",
    )?;
    // From the end, since two matches may overlap.
    if !all && let Some(last) = text.rfind(old).filter(|last| *last != first) {
        let [first, last] = [first, last].map(|at| text[..at].matches('\n').count() + 1);
        return Err(format!(
            "old_string is in it more than once, first at line {first} and last at line {last}; \
             add the lines around the one that you mean, or set replace_all"
        )
        .into());
    }
    Ok(starts)
}
