//! `prism verify` of a proof file, and `prism compare`.

use prism_chain::copies::{Compared, Relation};
use prism_chain::{Excerpt, Proof, Status};
use prism_usage::Listing;

use super::page::{Mark, Page};
use super::{listing, proof};
use crate::figures::{count, some};

pub fn excerpt(excerpt: &Excerpt, listing: &Listing, proof: &Proof) -> String {
    let mut page = Page::default();
    if proof.status == Status::Failed {
        page.headline(Mark::Bad, "The proof does not hold");
        proof::findings(&mut page, proof);
        return page.into();
    }
    let (mark, headline, signatures) = match proof.status {
        Status::Verified => (Mark::Good, "The proof holds", "every one verified"),
        _ => (
            Mark::Open,
            "Inconclusive: nothing shows who wrote this proof",
            "not checked; pass the issuer's public key with --keys",
        ),
    };
    page.headline(mark, headline);
    if !listing.calls.is_empty() {
        listing::rows(&mut page, &listing.calls);
    }
    page.gap();
    page.item(mark, "signatures", signatures);
    for part in &excerpt.chains {
        let chain =
            format!("{} at {}", part.checkpoint.chain, some(part.checkpoint.size, "receipt"));
        if !part.receipts.is_empty() {
            page.item(mark, "included", &format!("{} in {chain}", count(part.receipts.len())));
        }
        for size in part.earlier.iter().map(|it| count(it.checkpoint.size)) {
            page.item(mark, "consistent", &format!("{chain} grew from its first {size}"));
        }
    }
    page.item(Mark::Open, "complete", "what else the chain holds needs the whole chain");
    proof::sorts(proof).into_iter().for_each(|(label, text)| page.item(Mark::Note, label, &text));
    page.into()
}

pub fn compare(chains: &[Compared], signed: bool, evidence: Option<&str>) -> String {
    let mut page = Page::default();
    let any = |relation| chains.iter().any(|chain| chain.relation == relation);
    match () {
        () if any(Relation::Fork) => page.headline(Mark::Bad, "The copies fork"),
        () if any(Relation::NoOverlap) => {
            page.headline(Mark::Open, "Inconclusive: some chains have no receipt in both copies")
        }
        () => page.headline(Mark::Good, "The copies agree as far as both go"),
    }
    page.gap();
    for Compared { chain, relation, seq, last_seqs, .. } in chains {
        let more =
            || some(last_seqs[0].unwrap_or(0).abs_diff(last_seqs[1].unwrap_or(0)), "receipt");
        let seq = seq.unwrap_or(0);
        let (mark, label, text) = match relation {
            Relation::Agree => (Mark::Good, "agree", format!("both end at seq {seq}")),
            Relation::FirstExtends => (Mark::Good, "extends", format!("A goes on for {}", more())),
            Relation::SecondExtends => (Mark::Good, "extends", format!("B goes on for {}", more())),
            Relation::Fork => (Mark::Bad, "fork", format!("two receipts claim seq {seq}")),
            Relation::NoOverlap => (Mark::Open, "no overlap", "nothing to compare".into()),
        };
        page.item(mark, label, &format!("{chain}: {text}"));
    }
    if !signed {
        page.item(Mark::Open, "signatures", "not checked, so nothing shows who wrote either copy");
    }
    let check =
        |file| ["verify", "--receipt", file, "--keys", "ISSUER.pub"].map(String::from).into();
    evidence.into_iter().for_each(|file| page.next(&[check(file)]));
    page.into()
}
