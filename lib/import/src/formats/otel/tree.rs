//! Which spans are calls. A parent often repeats its children's counts and is written after them,
//! so nothing is settled before the end of the file.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::span::{Claim, Id, Kind, Span};
use crate::Found;
use crate::formats::export::counts::Counts;

/// Spans above any one span. More are taken for a loop, and the span stands alone.
const DEPTH_MAX: usize = 1024;

#[derive(Default)]
pub struct Tree {
    /// Every span's parent, and its place among the claims.
    spans: HashMap<Id, (Option<Id>, Option<usize>)>,
    claims: Vec<(u64, Id, Claim)>,
}

/// What lies under a span.
#[derive(Clone, Copy, Default)]
struct Below {
    /// Calls, whether or not their counts could be read.
    requests: u64,
    input: u64,
    output: u64,
    /// One of them is the call that this span states.
    same: bool,
}

impl Tree {
    /// An exporter that retries writes a span again.
    pub fn add(&mut self, line: u64, Span { id, parent, claim }: Span) {
        let (_, place) = self.spans.entry(id).or_insert((parent, None));
        if let (None, Some(claim)) = (&place, claim) {
            *place = Some(self.claims.len());
            self.claims.push((line, id, claim));
        }
    }

    /// The claims above a span, nearest first.
    fn above(&self, id: Id) -> Vec<usize> {
        let first = self.spans.get(&id);
        let chain = std::iter::successors(first, |(parent, _)| self.spans.get(parent.as_ref()?));
        let chain: Vec<_> = chain.skip(1).take(DEPTH_MAX).collect();
        let ends = chain.len() < DEPTH_MAX;
        chain.into_iter().filter(|_| ends).filter_map(|(_, place)| *place).collect()
    }

    pub fn settle(self, found: &mut Found) {
        let mut order: Vec<_> = (0..self.claims.len()).collect();
        order.sort_by_cached_key(|at| Reverse(self.above(self.claims[*at].1).len()));
        let mut below = vec![Below::default(); self.claims.len()];
        let mut calls = Vec::new();
        for at in order {
            let (line, id, claim) = &self.claims[at];
            if repeats(claim, below[at]) {
                continue;
            }
            let places = self.above(*id);
            let above = || places.iter().map(|at| &self.claims[*at].2);
            match &claim.call {
                Some(Ok((_, seen))) => {
                    let lineage = || std::iter::once(claim).chain(above());
                    let mut seen = (**seen).clone();
                    seen.session = lineage().find_map(|it| it.session.clone());
                    seen.tags.extend(lineage().find_map(|it| Some(("agent", it.agent.clone()?))));
                    calls.push((at, seen));
                }
                Some(Err(why)) => found.skipped.push((*line, why.clone())),
                None if claim.failed || (claim.kind != Kind::Request && !claim.foreign) => continue,
                // A second instrumentation of the same request has the counts.
                None if above().any(|it| it.kind != Kind::Wrapper && it.call.is_some()) => continue,
                None => found.skipped.push((*line, "the call has no gen_ai.usage counts".into())),
            }
            for (place, parent) in places.iter().zip(above()) {
                below[*place].add(claim, parent);
            }
        }
        calls.sort_by_key(|(at, _)| *at);
        found.calls.extend(calls.into_iter().map(|(_, seen)| seen));
    }
}

fn counts(claim: &Claim) -> Option<Counts> {
    Some(claim.call.as_ref()?.as_ref().ok()?.0)
}

/// Two instrumentations may differ on whether input holds the cache.
fn agree(one: Counts, other: Counts) -> bool {
    let inputs = |it: Counts| [it.input, it.input.saturating_sub(it.read + it.written)];
    one.output == other.output && inputs(one).iter().any(|input| inputs(other).contains(input))
}

impl Below {
    fn add(&mut self, child: &Claim, parent: &Claim) {
        let own = counts(child).unwrap_or_default();
        self.requests += 1;
        self.input = self.input.saturating_add(own.input);
        self.output = self.output.saturating_add(own.output);
        self.same |= (child.response.is_some() && child.response == parent.response)
            || counts(parent).is_some_and(|parent| agree(own, parent));
    }
}

/// Whether a span only sums up what is under it. A request that has other counts than its children
/// is a call too: its tools made theirs.
fn repeats(claim: &Claim, below: Below) -> bool {
    let sum = Counts { input: below.input, output: below.output, ..Counts::default() };
    let differs = !below.same && counts(claim).is_some_and(|own| !agree(own, sum));
    let is_damaged = matches!(claim.call, Some(Err(_))) && !below.same;
    below.requests > 0 && !(claim.kind == Kind::Request && (differs || is_damaged))
}
