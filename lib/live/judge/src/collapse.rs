//! Whether the lenses are several signals, or one signal said several times.
//!
//! A lens's remarks are its findings and its account of what it checked. Two remarks are the same
//! if they are at the same place and in nearly the same words. Lenses that find one bug from their
//! own angles share a place and not their words, so they stay distinct.

use std::collections::{BTreeMap, BTreeSet};

use crate::{LensResult, Percent, words};

/// Of the words in either of two remarks, the share in both that makes one a copy.
const SAME_WORDS_PERCENT: usize = 70;
/// Above this share of the same remarks, two lenses count as one.
const REDUNDANT: Percent = Percent(50);

type Remark = (usize, BTreeSet<String>);

/// Each pair's overlap, and how many distinct lenses there are.
pub(crate) fn measure(lenses: &[&LensResult]) -> (BTreeMap<String, Percent>, usize) {
    let remarks = Vec::from_iter(lenses.iter().map(|it| remarks(it)));
    let (mut pairs, mut distinct) = (BTreeMap::new(), 0);
    for (at, lens) in lenses.iter().enumerate() {
        let mut is_new = true;
        for (earlier, theirs) in lenses.iter().zip(&remarks).take(at) {
            let overlap = overlap(&remarks[at], theirs);
            is_new &= overlap <= REDUNDANT;
            pairs.insert(format!("{}:{}", earlier.lens, lens.lens), overlap);
        }
        distinct += usize::from(is_new);
    }
    (pairs, distinct)
}

fn remarks(lens: &LensResult) -> Vec<Remark> {
    let findings = lens.findings.iter().map(|it| (it.line, &it.evidence));
    let checked = lens.checked_line.zip(lens.checked.as_ref());
    findings.chain(checked).map(|(line, text)| (line, words(text))).collect()
}

/// The Jaccard index of the two sets of remarks.
fn overlap(ours: &[Remark], theirs: &[Remark]) -> Percent {
    let is_same = |(line, words): &Remark, (other_line, other_words): &Remark| {
        let (both, either) = (words.intersection(other_words), words.union(other_words));
        line.abs_diff(*other_line) <= 1 && both.count() * 100 >= either.count() * SAME_WORDS_PERCENT
    };
    let copies = |of: &[Remark], among: &[Remark]| {
        of.iter().filter(|it| among.iter().any(|other| is_same(it, other))).count()
    };
    let shared = copies(ours, theirs).min(copies(theirs, ours));
    Percent((shared * 100).checked_div(ours.len() + theirs.len() - shared).unwrap_or(0) as u8)
}
