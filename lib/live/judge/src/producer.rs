//! The lineage of whatever made the artifact.

use prism_gateway::Gateway;
use prism_receipt::{Delivery, Hash, ReceiptId};
use serde::{Deserialize, Serialize};

use crate::lineage::Lineages;
use crate::{Request, signed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lineage {
    pub family: String,
    /// A receipt of a real call, which Prism itself observed, gave it.
    pub proved: bool,
    pub receipt: Option<Hash>,
}

impl Lineage {
    pub fn basis(&self) -> &'static str {
        if self.proved { "proved" } else { "declared" }
    }
}

/// All that the request says of it must agree. It may read files.
pub(crate) fn establish(
    gateway: &Gateway,
    lineages: &Lineages,
    org: &str,
    request: &Request,
) -> Result<Lineage, String> {
    let declared = |family| Lineage { family, proved: false, receipt: None };
    let receipt = request.caller_receipt.as_ref().map(|it| proved(gateway, lineages, org, it));
    let receipt = receipt.transpose().map_err(|why| format!("the caller's receipt: {why}"))?;
    let family = request.caller_family.as_ref().map(|it| lineages.family(it)).transpose()?;
    let model = request.caller_model.as_ref();
    let of_model = model.and_then(|it| lineages.of(&gateway.setup.card, "", it.trim()));
    let mut claims = receipt.into_iter().chain(family.into_iter().chain(of_model).map(declared));
    let first = claims.next().ok_or(
        "the caller's family is not known: give it, or the receipt of the call that made the artifact",
    )?;
    match claims.find(|it| it.family != first.family) {
        Some(other) => {
            Err(format!("the caller is given as both {} and {}", first.family, other.family))
        }
        None => Ok(first),
    }
}

fn proved(
    gateway: &Gateway,
    lineages: &Lineages,
    org: &str,
    text: &str,
) -> Result<Lineage, String> {
    // The cause names files, which are not a client's business.
    let unread = |why| {
        tracing::error!("{why}");
        "the chain or its keys can't be read"
    };
    let (home, id) = (&gateway.home, ReceiptId::from_typed(text).ok());
    let line = match id {
        Some(id) => signed::line(home, org, id)
            .map_err(unread)?
            .ok_or("this org has none with that id")?
            .into(),
        None => signed::typed(text),
    };
    let receipt = signed::verified(&line, &signed::keys(home, id.is_some()).map_err(unread)?)?;
    let draft = Some(&receipt.draft).filter(|it| it.org == org).ok_or("it is another org's")?;
    let call = draft.call().filter(|it| it.delivery != Delivery::Refused);
    let call = call.ok_or("it is not of a call that a model served")?;
    let family =
        lineages.of(&gateway.setup.card, call.provider.as_deref().unwrap_or(""), &call.model);
    Ok(Lineage {
        family: family.ok_or_else(|| format!("the lineage of {} is unknown", call.model))?,
        proved: !draft.synthetic && !draft.is_imported(),
        receipt: Some(receipt.hash),
    })
}
