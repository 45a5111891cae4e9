//! From a call that a program reports to its receipt in the org's chain.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use prism_import::Seen;
use prism_ledger::{At, Error, Ledger, now};
use prism_receipt::{Call, Charge, Delivery, Draft, Time, check};

use crate::{Kind, Result, Setup};

const CUT_OFF: &str = "the turn ended during the call";

pub enum Reported {
    Call(Box<Seen>),
    /// An answer had begun, and its counts never came.
    CutOff {
        provider: String,
        model: String,
        t0: Time,
    },
}

/// For one turn.
pub struct Book {
    kind: Kind,
    setup: Setup,
    ledger: Ledger,
    is_covered: bool,
    /// The length of each of the chain's files before the turn.
    lengths: BTreeMap<PathBuf, u64>,
}

impl Book {
    /// Before the turn, so that nothing is spent that can't be receipted.
    pub fn open(kind: Kind, setup: &Setup, is_covered: Option<bool>) -> Result<Self> {
        let open = || {
            let (Setup { home, org, card, .. }, ledger) = (setup, Ledger::open(&setup.home)?);
            ledger.keep_card(card.digest(), card.text())?;
            let is_covered = is_covered
                .map_or_else(|| prism_import::is_covered(home, org, kind.format()), Ok)?;
            let files = ledger.segments(org)?.into_iter();
            let lengths = files.map(|it| (it.path, it.bytes.unwrap_or(0))).collect();
            Ok(Book { kind, setup: setup.clone(), ledger, is_covered, lengths })
        };
        open().map_err(|why: Error| why.to_string())
    }

    /// The receipt's line, once it is on the disk.
    pub fn write(&self, reported: Reported, session: &str) -> Result<Vec<u8>, Error> {
        let mut draft = self.draft(reported);
        draft.source = format!("agent:{}", self.kind).into();
        draft.session = Some(session.to_owned()).filter(|it| !it.is_empty()).map(Into::into);
        // An import that is running now may have read the call in the program's log.
        let _no_import = self.setup.home.lock("import")?;
        match self.imported(&draft)? {
            Some(line) => Ok(line),
            None => Ok(self.ledger.append(draft)?.line),
        }
    }

    fn draft(&self, reported: Reported) -> Draft<'static> {
        let Setup { org, card, workspace, .. } = &self.setup;
        let mut draft = match reported {
            Reported::Call(seen) => {
                prism_import::draft(self.kind.format(), *seen, org, self.is_covered, card)
            }
            Reported::CutOff { provider, model, t0 } => {
                let call = Call {
                    provider: Some(
                        card.provider_id(&provider).unwrap_or(&provider).to_owned().into(),
                    ),
                    model: model.into(),
                    delivery: Delivery::Partial,
                    charge: Some(Charge::Unpriced { unpriced: "no usage was reported".into() }),
                    covered: self.is_covered,
                    ..Call::default()
                };
                Draft::new(org.clone(), "", t0, now().max(t0), prism_receipt::Kind::Call(call))
            }
        };
        if let prism_receipt::Kind::Call(call) = &mut draft.kind {
            call.reason = (call.delivery == Delivery::Partial).then_some(CUT_OFF.into());
        }
        let project = prism_import::project(&workspace.root().to_string_lossy());
        let others = draft.tags.get("agent").map(|it| ("agent", it.to_string()));
        let tags = project.map(|name| ("project", name)).into_iter().chain(others);
        draft.tags = tags.map(|(name, value)| (name, value.into())).collect();
        draft
    }

    /// The receipt that the same call has got since the turn began.
    fn imported(&self, draft: &Draft) -> Result<Option<Vec<u8>>, Error> {
        let Some((call, id)) = draft.call().and_then(|it| Some((it, it.upstream.as_deref()?)))
        else {
            return Ok(None);
        };
        let is_same = |it: &Call| {
            (&it.provider, it.upstream.as_deref(), it.part) == (&call.provider, Some(id), call.part)
        };
        for file in self.ledger.segments(&self.setup.org)? {
            let from = self.lengths.get(&file.path).copied().unwrap_or(0);
            if file.bytes == Some(from) {
                continue;
            }
            let (_, text) = prism_ledger::open_from(&file.path, from).at(&file.path)?;
            for line in BufReader::new(text).split(b'\n') {
                let line = line.at(&file.path)?;
                let holds = str::from_utf8(&line).is_ok_and(|it| it.contains(id));
                let receipt = holds.then(|| check([&line[..]], None).pop()?.receipt).flatten();
                if receipt.is_some_and(|it| it.draft.call().is_some_and(is_same)) {
                    return Ok(Some(line));
                }
            }
        }
        Ok(None)
    }
}
