//! One verdict, from its request to its receipt.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use prism_card::Card;
use prism_gateway::{Caller, Gateway, request_id};
use prism_receipt::{Hash, ReceiptId, Time};
use serde::Serialize;
use serde_json::Value;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use crate::citations::{self, Library};
use crate::decide::decide;
use crate::lens::{CONTROL, Question};
use crate::lineage::Lineages;
use crate::record::{self, Record};
use crate::request::{LATENCY_MS, Prepared, latency_rule};
use crate::{ArtifactType, Error, Problem, Reason, Report, Request, Settings, producer};

/// A reasoning model may take a minute over a long file.
const LATENCY_MS_USUAL: u64 = 120_000;

pub struct Judge {
    pub(crate) settings: Settings,
    pub(crate) lineages: Lineages,
    library: Library,
}

#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub report: Report,
    pub receipt_id: ReceiptId,
    pub receipt: Value,
    /// The receipt's `artifact` and `intent` digests are of this text followed by theirs.
    pub salt: String,
    /// Whether the inputs and the answers were kept for a replay.
    pub stored: bool,
}

pub(crate) fn internal(why: impl ToString) -> Error {
    Error::Internal(why.to_string())
}

fn random() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map(|()| const_hex::encode(bytes)).map_err(internal)
}

impl Judge {
    pub fn new(settings: Settings, card: &Card) -> Result<Arc<Self>, Error> {
        if settings.max_latency_ms.is_some_and(|ms| !LATENCY_MS.contains(&ms)) {
            return Err(Error::Settings(latency_rule()));
        }
        let lineages = Lineages::new(&settings, card).map_err(Error::Settings)?;
        let library = Library::new(&settings).map_err(Error::Settings)?;
        Ok(Judge { settings, lineages, library }.into())
    }

    /// It is a task of its own, so that it reaches its receipt even if the caller leaves.
    pub async fn judge(
        self: &Arc<Self>,
        gateway: &Arc<Gateway>,
        caller: Caller,
        request: Request,
    ) -> Result<Judged, Error> {
        let run = self.clone().run(gateway.clone(), caller, request);
        gateway.spawn(run).await.map_err(internal)?
    }

    async fn run(
        self: Arc<Self>,
        gateway: Arc<Gateway>,
        caller: Caller,
        request: Request,
    ) -> Result<Judged, Error> {
        let (t0, prepared) = (prism_ledger::now(), request.prepare());
        let asked = request.max_latency_ms.filter(|_| prepared.is_ok());
        let ms = asked.or(self.settings.max_latency_ms).unwrap_or(LATENCY_MS_USUAL);
        let deadline = Instant::now() + Duration::from_millis(ms);
        let caller = Caller { source: "judge", deadline: Some(deadline), ..caller };
        let (salt, mark, mock) = (random()?, random()?, gateway.setup.is_mock());
        let salted = |text: &String| Hash::of_parts([salt.as_bytes(), text.as_bytes()]);
        let mut digests =
            vec![("artifact", salted(&request.artifact)), ("intent", salted(&request.intent))];
        // The host may have read only the start of it.
        digests.retain(|_| request.artifact.len() <= crate::ARTIFACT_BYTES_MAX);
        let mut record = Record { v: record::VERSION, salt, request, mock, ..Record::default() };
        record.stopped = match &prepared {
            Ok(it) => self.observe(&gateway, &caller, it, &mark, &mut record).await.err(),
            Err(problem) => {
                let artifact_type = record.request.artifact_type;
                record.request = Request { artifact_type, ..Request::default() };
                Some(problem.clone())
            }
        };
        let report = decide(&record, prepared.as_ref());
        sign(&gateway, &caller, t0, digests, record, report).await
    }

    async fn observe(
        self: &Arc<Self>,
        gateway: &Arc<Gateway>,
        caller: &Caller,
        prepared: &Prepared,
        mark: &str,
        record: &mut Record,
    ) -> Result<(), Problem> {
        let (judge, home, org) = (self.clone(), gateway.clone(), caller.org.clone());
        let request = Request { artifact: String::new(), ..record.request.clone() };
        let own =
            spawn_blocking(move || producer::establish(&home, &judge.lineages, &org, &request));
        let own = own.await.unwrap_or_else(|why| Err(why.to_string()));
        let own = record.caller.insert(own.map_err(|why| Reason::InvalidRequest.because(why))?);
        let kind = record.request.artifact_type;
        let seats = self.seats(gateway, caller, &own.family, kind).await?;
        let questions: Vec<_> = if kind == ArtifactType::Citations {
            record.sources =
                self.library.look_up(gateway, caller.deadline, &prepared.citations).await;
            citations::questions(&prepared.citations, &record.sources)
        } else {
            let (intent, artifact) = (&prepared.intent, &prepared.artifact);
            let question =
                |lens| Question { lens, intent: intent.clone(), artifact: artifact.clone() };
            prepared.lenses.iter().map(|lens| (lens.name.into(), question(*lens))).collect()
        };
        let control = Question::control(kind == ArtifactType::Citations).0;
        let mut calls = Vec::new();
        for ((lens, question), seat) in questions.iter().zip(seats.iter().cycle()) {
            calls.push(self.ask(gateway, caller.clone(), seat, (lens.clone(), question), mark));
        }
        for seat in seats.iter().take(questions.len()) {
            calls.push(self.ask(gateway, caller.clone(), seat, (CONTROL.into(), &control), mark));
        }
        record.exchanges = join_all(calls).await;
        Ok(())
    }
}

/// The record and the receipt are synced side by side, since each is a wait for the disk.
async fn sign(
    gateway: &Gateway,
    caller: &Caller,
    t0: Time,
    mut digests: Vec<(&'static str, Hash)>,
    record: Record,
    report: Report,
) -> Result<Judged, Error> {
    let bytes = serde_json::to_vec(&record).map_err(internal)?;
    let digest = Hash::of(&bytes);
    digests.push((record::DIGEST, digest));
    let path = record::path(&gateway.home, &caller.org, digest);
    let kept = spawn_blocking(move || record::keep(&path, &bytes).map(|()| path));
    let signed = gateway.record_verdict(caller, t0, report.judgment(), |draft| {
        (draft.request, draft.synthetic) = (Some(request_id().into()), report.mock);
        digests.into_iter().for_each(|(name, digest)| draft.digests.set(name, digest));
    });
    let (signed, kept) = (signed.await, kept.await.map_err(internal)?);
    let kept = kept.inspect_err(|why| tracing::error!("a verdict can't be replayed: {why}"));
    let Some(signed) = signed else {
        // No id would name it, so no one could delete it.
        let _ = kept.map(std::fs::remove_file);
        return Err(Error::Unrecorded);
    };
    let receipt = serde_json::from_slice(&signed.line).map_err(internal)?;
    Ok(Judged { report, receipt_id: signed.id, receipt, salt: record.salt, stored: kept.is_ok() })
}
