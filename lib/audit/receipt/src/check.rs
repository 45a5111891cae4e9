//! The check of a line on its own: form, hash, signature and arithmetic, in that order.

use crate::line::Reader;
use crate::{Charge, Code, Draft, Fault, Keyring, Kind, Receipt};

/// What one line holds, and the first thing that is wrong with it.
#[derive(Debug)]
pub struct Checked<'a> {
    /// Absent when the line can't be trusted for anything. With any other fault it still links.
    pub receipt: Option<Receipt<'a>>,
    pub fault: Option<Fault>,
}

/// Checks each line. Signatures are checked when there are `keys`, and are faster in a batch.
pub fn check<'a>(
    lines: impl IntoIterator<Item = &'a [u8]>,
    keys: Option<&Keyring>,
) -> Vec<Checked<'a>> {
    let mut reader = Reader::default();
    let read = |line| match reader.read(line) {
        Ok(receipt) => {
            let fault = match &receipt.draft.kind {
                Kind::Unsupported(why) => Some(Code::Unsupported.because(why)),
                _ => arithmetic(&receipt.draft).err(),
            };
            Checked { receipt: Some(receipt), fault }
        }
        Err(fault) => Checked { receipt: None, fault: Some(*fault) },
    };
    let mut checked: Vec<_> = lines.into_iter().map(read).collect();
    if let Some(keys) = keys {
        let receipts = checked.iter().enumerate();
        let receipts = receipts.filter_map(|(at, line)| Some((at, line.receipt.as_ref()?)));
        for (at, fault) in keys.faults(receipts) {
            let first = &mut checked[at].fault;
            if first.as_ref().is_none_or(|first| fault.code < first.code) {
                *first = Some(fault);
            }
        }
    }
    checked
}

pub(crate) fn arithmetic(draft: &Draft) -> Result<(), Fault> {
    let Some(call) = draft.call() else { return Ok(()) };
    let wrong = |why: String| Code::Arithmetic.because(why);
    if let Some(Charge::Priced { price, margin, charged }) = &call.charge {
        price.check(call.usage.as_ref()).map_err(wrong)?;
        let sum = price.cost + *margin;
        if *charged != sum {
            return Err(wrong(format!("{charged} is charged, but cost + margin is {sum}")));
        }
        if price.stale && !margin.is_zero() {
            return Err(wrong(format!("a stale rate carries a margin of {margin}")));
        }
    }
    for (number, attempt) in (1..).zip(&call.attempts) {
        if let Some(price) = &attempt.price {
            let within = |why| wrong(format!("in attempt {number}, {why}"));
            price.check(attempt.usage.as_ref()).map_err(within)?;
        }
    }
    Ok(())
}
