//! Receipts that this home signed.

use std::ops::ControlFlow::{Break, Continue};

use base64::{Engine, prelude::BASE64_STANDARD};
use prism_ledger::{Error, Home, look_up, scan};
use prism_receipt::{Checked, Keyring, Receipt, ReceiptId, check};

/// The org's receipt with this id, as it stands in its chain.
pub(crate) fn line(home: &Home, org: &str, id: ReceiptId) -> Result<Option<String>, Error> {
    let is_own = |line: &String| {
        let receipt = check([line.as_bytes()], None).pop().and_then(|it| it.receipt);
        receipt.is_some_and(|it| it.draft.org == org)
    };
    Ok(look_up(&home.chains(org)?, id)?.into_iter().map(|it| it.1).find(is_own))
}

/// What is wrong with a line of the org's that names this id and is no longer a receipt.
pub(crate) fn damage(home: &Home, org: &str, id: ReceiptId) -> Result<Option<String>, Error> {
    let (text, mut found) = (id.to_string(), None);
    scan(&home.chains(org)?, Some(id.time()), |line| {
        let checked =
            String::from_utf8_lossy(line).contains(&text).then(|| check([line], None).pop());
        found = checked.flatten().filter(|it| it.receipt.is_none()).and_then(|it| it.fault);
        if found.is_some() { Break(()) } else { Continue(()) }
    })?;
    Ok(found.map(|it| it.message))
}

/// A receipt's line, from JSON or from the header's base64.
pub(crate) fn typed(text: &str) -> Vec<u8> {
    let text = text.trim_start_matches('\u{feff}').trim();
    BASE64_STANDARD.decode(text).unwrap_or_else(|_| text.into())
}

/// A retired key may have leaked since, so it vouches only for what is in the home's chains.
pub(crate) fn keys(home: &Home, is_from_chain: bool) -> Result<Keyring, Error> {
    let keys = home.public_keys()?.into_iter();
    Ok(Keyring::new(keys.filter(|it| is_from_chain || it.retired_at().is_none())))
}

pub(crate) fn verified<'a>(line: &'a [u8], keys: &Keyring) -> Result<Receipt<'a>, String> {
    match check([line], Some(keys)).pop() {
        Some(Checked { receipt: Some(receipt), fault: None }) => Ok(receipt),
        checked => Err(checked.and_then(|it| it.fault).map(|it| it.message).unwrap_or_default()),
    }
}
