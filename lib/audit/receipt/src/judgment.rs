//! What the judge's `verdict` receipt says, and the rules that anyone can hold it to.

use serde::Serialize;

use crate::canonical::Value;
use crate::member::{Read, array, members, not, number, object, parsed, require, text};
use crate::{Hash, ReceiptId, Text};

/// Fewer lenses than this give no verdict on code or on a tool call.
pub const LENSES_MIN: usize = 3;

/// It names models and receipts, and never holds what was judged or what a lens said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Judgment<'a> {
    /// `accept`, `revise`, `refuse` or `escalate`; or `none`, with a `reason`.
    pub verdict: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text<'a>>,
    pub artifact_type: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Producer<'a>>,
    /// In percent, as is `overlap`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<u64>,
    /// How many pieces of reasoning were removed.
    pub stripped: u64,
    pub lenses: Vec<Look<'a>>,
}

/// The lineage of the model that made the artifact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Producer<'a> {
    pub family: Text<'a>,
    /// `proved` or `declared`.
    pub basis: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Hash>,
}

/// One question put to one model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Look<'a> {
    pub lens: Text<'a>,
    pub model: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<Text<'a>>,
    /// `pass`, `fail`, `uncertain` or `error`; for a control, `caught` or `missed`.
    pub outcome: Text<'a>,
    pub calls: Vec<Cited>,
}

/// A call's receipt. The id finds it, and the hash binds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Cited {
    pub id: ReceiptId,
    pub hash: Hash,
}

impl Judgment<'_> {
    pub fn calls(&self) -> impl Iterator<Item = Cited> {
        self.lenses.iter().flat_map(|look| look.calls.iter().copied())
    }
}

pub(crate) fn read<'a>(value: Value<'_, 'a>, is_synthetic: bool) -> Read<Judgment<'a>> {
    members!(object(value)? => verdict, reason, artifact_type, caller, confidence, overlap,
        stripped, lenses);
    let it = Judgment {
        verdict: verdict
            .required(|it| one_of(it, &["accept", "revise", "refuse", "escalate", "none"]))?,
        reason: reason.optional(text)?,
        artifact_type: artifact_type.required(text)?,
        caller: caller.optional(producer)?,
        confidence: confidence.optional(percent)?,
        overlap: overlap.optional(percent)?,
        stripped: stripped.required(number)?,
        lenses: lenses.required(|lenses| array(lenses, look))?,
    };
    let is_given = it.verdict != "none";
    require(is_given != it.reason.is_some(), "`reason` stands exactly when there is no verdict")?;
    require(!is_given || it.caller.is_some(), "a verdict names the caller's family")?;
    let own = it.caller.as_ref().map(|caller| &caller.family);
    let is_independent = |look: &Look| look.family.is_some() && look.family.as_ref() != own;
    let mut counted = it.lenses.iter().filter(|look| !matches!(&*look.outcome, "error" | "missed"));
    require(
        counted.all(|look| is_independent(look) && !look.calls.is_empty()),
        "a lens that counts has a call, and a family other than the caller's",
    )?;
    if it.verdict == "accept" {
        let passes = it.lenses.iter().filter(|look| look.outcome == "pass").count();
        let needed = if it.artifact_type == "citations" { 1 } else { LENSES_MIN };
        let is_clean = it.lenses.iter().all(|look| matches!(&*look.outcome, "pass" | "caught"));
        require(is_clean && passes >= needed, "an accept needs enough lenses, and all to pass")?;
        require(!is_synthetic, "a mock's verdict is never an accept")?;
    }
    Ok(it)
}

fn producer<'a>(value: Value<'_, 'a>) -> Read<Producer<'a>> {
    members!(object(value)? => family, basis, receipt);
    let basis = basis.required(|it| one_of(it, &["proved", "declared"]))?;
    require(basis != "proved" || receipt.is_present(), "a proved family names its `receipt`")?;
    Ok(Producer { family: family.required(text)?, basis, receipt: receipt.optional(parsed)? })
}

fn look<'a>(value: Value<'_, 'a>) -> Read<Look<'a>> {
    members!(object(value)? => lens, model, family, outcome, calls);
    let outcomes = ["pass", "fail", "uncertain", "error", "caught", "missed"];
    Ok(Look {
        lens: lens.required(text)?,
        model: model.required(text)?,
        family: family.optional(text)?,
        outcome: outcome.required(|it| one_of(it, &outcomes))?,
        calls: calls.required(|calls| array(calls, cited))?,
    })
}

fn cited(value: Value) -> Read<Cited> {
    members!(object(value)? => id, hash);
    Ok(Cited { id: id.required(parsed)?, hash: hash.required(parsed)? })
}

fn one_of<'a>(value: Value<'_, 'a>, words: &[&str]) -> Read<Text<'a>> {
    let word = Some(text(value)?).filter(|word| words.contains(&&**word));
    word.ok_or_else(|| not(value, &format!("one of {}", words.join(", "))))
}

fn percent(value: Value) -> Read<u64> {
    Some(number(value)?).filter(|it| *it <= 100).ok_or_else(|| not(value, "0 to 100"))
}
