//! Which sources a flat plan pays for. It is the user's word, so it is kept, and is no cache.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use prism_ledger::{At, Error, Home, read_text, replace};

use crate::Format;

const FILE_BYTES_MAX: u64 = 1 << 20;

/// Whether the user has said that a flat plan pays for this format's calls in the org's chain.
pub fn is_covered(home: &Home, org: &str, format: Format) -> Result<bool, Error> {
    Ok(settle(home, org, &[], None)?.contains(&format))
}

/// The covered formats of one chain, after setting `formats` to `covered` if that is given.
pub(crate) fn settle(
    home: &Home,
    chain: &str,
    formats: &[Format],
    covered: Option<bool>,
) -> Result<BTreeSet<Format>, Error> {
    let path = home.file("covered.json");
    let mut all = BTreeMap::<String, BTreeSet<Format>>::new();
    if path.exists() {
        all = serde_json::from_str(&read_text(&path, FILE_BYTES_MAX)?)
            .map_err(io::Error::from)
            .at(&path)?;
    }
    let plans = all.entry(chain.into()).or_default();
    let Some(covered) = covered else { return Ok(plans.clone()) };
    plans.retain(|format| !formats.contains(format));
    plans.extend(formats.iter().filter(|_| covered));
    let plans = plans.clone();
    replace(&path, |file| writeln!(file, "{}", serde_json::to_string_pretty(&all)?))?;
    Ok(plans)
}
