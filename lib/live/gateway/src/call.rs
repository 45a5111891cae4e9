//! One call, from its request to its receipt.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use prism_ledger::{Appended, now};
use prism_meter::Metered;
use prism_provider::{Asked, MODEL_BYTES_MAX, Protocol};
use prism_receipt::{Attempt, Call, Charge, Delivery, Draft, Kind, Named, ReceiptId, Text, Time};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::attempt::{Answer, Climbed};
use crate::books::IfLate;
use crate::config::Floor;
use crate::hold::Hold;
use crate::routes::Rung;
use crate::terms::Terms;
use crate::witnessed::Witnessed;
use crate::{Content, Gateway, Refusal, Reply, draft};

/// The name of the client whose key was used.
pub(crate) const CLIENT_TAG: &str = "client";
/// What a call with no price counted for, against a budget.
pub(crate) const COUNTED_TAG: &str = "budgeted";
/// The sort of device on which a local model ran.
pub(crate) const DEVICE_TAG: &str = "ran_on";
/// Budgets and audits rest on these, so only the gateway sets them.
pub const RESERVED_TAGS: [&str; 3] = [CLIENT_TAG, COUNTED_TAG, DEVICE_TAG];
/// A client's headers that are part of a protocol. No other reaches a provider.
const FORWARDED: [&str; 3] = ["anthropic-version", "anthropic-beta", "openai-beta"];
/// A provider's usage block is left out past this size, so that the receipt fits a header.
const RAW_USAGE_BYTES_MAX: usize = 2048;

#[derive(Clone, Debug)]
pub struct Caller {
    pub org: String,
    /// Who observed it, as receipts say: `router`, `agent` or `judge`.
    pub source: &'static str,
    pub client: Option<String>,
    pub session: Option<String>,
    pub tags: Named<'static, Text<'static>>,
    /// It holds beside the org's own.
    pub floor: Floor,
    /// It gets the call's receipts, also once the caller has left. That caller waits for them, so
    /// a stream that it leaves is cut off at once.
    pub watcher: Option<mpsc::UnboundedSender<Vec<Appended>>>,
    /// An answer that has not begun by then is given up, and its receipt says so.
    pub deadline: Option<Instant>,
}

impl Caller {
    pub fn new(org: impl Into<String>, source: &'static str) -> Self {
        let (client, session, tags, floor, watcher, deadline) = Default::default();
        Caller { org: org.into(), source, client, session, tags, floor, watcher, deadline }
    }
}

/// It holds its time, so its receipts can be found without an index.
pub fn request_id() -> String {
    let id = ReceiptId::next(None, now(), fastrand::u128(..)).map(|id| id.to_string());
    id.unwrap_or_default().replacen("rcp_", "req_", 1)
}

pub(crate) struct Run {
    pub gateway: Arc<Gateway>,
    pub terms: Arc<Terms>,
    pub caller: Caller,
    pub protocol: Protocol,
    pub request: String,
    pub headers: HeaderMap,
    pub t0: Time,
    pub started: Instant,
    pub attempts: Vec<Attempt<'static>>,
    /// What it holds of its budgets, if it has any.
    pub hold: Option<Hold>,
    pub is_synthetic: bool,
    /// Of the attempt that served, or else of the last that may have been billed.
    pub witnessed: Witnessed,
    /// Absent once the reply has begun.
    pub reply: Option<oneshot::Sender<Reply>>,
}

impl Run {
    pub fn new(
        gateway: Arc<Gateway>,
        terms: Arc<Terms>,
        mut caller: Caller,
        protocol: Protocol,
        request: String,
        headers: &HeaderMap,
        reply: oneshot::Sender<Reply>,
    ) -> Self {
        caller.client.iter().for_each(|name| caller.tags.set(CLIENT_TAG, name.clone().into()));
        let mut forwarded = HeaderMap::new();
        for (name, value) in headers.iter().filter(|(name, _)| FORWARDED.contains(&name.as_str())) {
            forwarded.append(name, value.clone());
        }
        Run {
            is_synthetic: gateway.setup.is_mock(),
            gateway,
            terms,
            caller,
            protocol,
            request,
            headers: forwarded,
            t0: now(),
            started: Instant::now(),
            attempts: Vec::new(),
            hold: None,
            witnessed: Witnessed::default(),
            reply: Some(reply),
        }
    }

    pub async fn run(mut self, body: Result<Bytes, Refusal>) {
        let invalid = |why| Refusal::new(StatusCode::BAD_REQUEST, "invalid_request", why);
        let asked = match body.and_then(|body| Asked::read(self.protocol, body).map_err(invalid)) {
            Ok(asked) => asked,
            Err(refusal) => return self.refuse("unknown", refusal, None).await,
        };
        let (gateway, terms) = (self.gateway.clone(), self.terms.clone());
        gateway.routes.look_for(&asked.model, terms.card()).await;
        let floors = [&terms.floor, &self.caller.floor];
        let ladder = gateway.overload().map_or_else(
            || gateway.routes.ladder(&asked.model, self.protocol, terms.card(), floors),
            Err,
        );
        let ladder = match ladder.and_then(|ladder| self.within_budget(ladder, &asked)) {
            Ok(ladder) => ladder,
            Err(refusal) => return self.refuse(&asked.model, refusal, None).await,
        };
        match self.climb(&ladder, &asked).await {
            Climbed::Served(rung, headers, Answer::Whole { body, metered }) => {
                self.deliver(rung, &asked, headers, body, metered).await
            }
            Climbed::Served(rung, headers, Answer::Stream(relay)) => {
                Box::pin(self.relay(rung, &asked, headers, *relay)).await
            }
            Climbed::Failed(refusal, in_doubt) => {
                self.refuse(&asked.model, refusal, in_doubt).await
            }
        }
    }

    fn within_budget<'a>(
        &mut self,
        mut ladder: Vec<Rung<'a>>,
        asked: &Asked,
    ) -> Result<Vec<Rung<'a>>, Refusal> {
        let client = self.caller.client.as_deref();
        if self.protocol != Protocol::CountTokens && self.terms.budgets.apply_to(client) {
            self.hold = Some(Hold::take(&self.terms, client, &mut ladder, asked, self.t0)?);
        }
        Ok(ladder)
    }

    pub fn has_left(&self) -> bool {
        self.reply.as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    pub fn send(&mut self, status: StatusCode, headers: HeaderMap, content: Content) {
        let reply = Reply { request: self.request.clone(), status, headers, content };
        if let Some(sender) = self.reply.take() {
            let _ = sender.send(reply);
        }
    }

    /// A provider that had the request and never answered may bill for it, so that is no refusal.
    async fn refuse(mut self, model: &str, refusal: Refusal, in_doubt: Option<&Rung<'_>>) {
        let (reason, rest) = (Some(refusal.code.into()), Call::default());
        let call = match in_doubt {
            Some(rung) => {
                let metered = self.witnessed.metered(rung.provider);
                let calls = self.priced(rung, metered.ok_or("its usage was never seen".into()));
                let call = calls.into_iter().next().unwrap_or(rest);
                Call { delivery: Delivery::Partial, reason, ..call }
            }
            None => {
                Call { model: model.to_owned().into(), delivery: Delivery::Refused, reason, ..rest }
            }
        };
        self.gateway.metrics.refused(refusal.code);
        let receipts = self.record(model, vec![call], in_doubt, |_| {}).await.unwrap_or_default();
        let (status, headers, body) = refusal.into_parts(self.protocol);
        self.send(status, headers, Content::Whole { body, receipts });
    }

    async fn deliver(
        mut self,
        rung: &Rung<'_>,
        asked: &Asked,
        headers: HeaderMap,
        body: Bytes,
        metered: Result<Vec<Metered>, String>,
    ) {
        let mut calls = self.priced(rung, metered);
        let has_left = self.has_left();
        let if_late: IfLate = if has_left { |_| {} } else { draft::withhold };
        for call in calls.iter_mut().filter(|_| has_left) {
            (call.delivery, call.reason) = (Delivery::Partial, Some("client_left".into()));
        }
        match self.record(&asked.model, calls, Some(rung), if_late).await {
            Some(receipts) => self.send(StatusCode::OK, headers, Content::Whole { body, receipts }),
            None => {
                let (status, headers, body) = Refusal::unrecorded().into_parts(self.protocol);
                self.send(status, headers, Content::Whole { body, receipts: Vec::new() });
            }
        }
    }

    /// The error is why the usage isn't known.
    pub fn priced(&self, rung: &Rung, metered: Result<Vec<Metered>, String>) -> Vec<Call<'static>> {
        let served = self.terms.served(rung, self.t0);
        let call = |mut it: Metered| {
            it.model.take_if(|model| {
                model.len() > MODEL_BYTES_MAX || (rung.by_requested_id && it.part == 0)
            });
            it.upstream.take_if(|id| id.len() > MODEL_BYTES_MAX);
            let mut call = self.terms.card().call(&served, it);
            call.raw_usage.take_if(|raw| raw.len() > RAW_USAGE_BYTES_MAX);
            call
        };
        metered.map_or_else(
            |why| vec![unpriced(rung, why)],
            |parts| parts.into_iter().map(call).collect(),
        )
    }

    /// Signs the receipts, and turns what the call held of its budgets into what it spent.
    pub async fn record(
        &mut self,
        asked: &str,
        calls: Vec<Call<'static>>,
        rung: Option<&Rung<'_>>,
        if_late: IfLate,
    ) -> Option<Vec<Appended>> {
        let (t1, currency) = (now().max(self.t0), self.terms.card().document().currency);
        let (last, mut drafts) = (self.attempts.last().cloned(), Vec::with_capacity(calls.len()));
        for (part, mut call) in calls.into_iter().enumerate() {
            call.requested = (call.model != asked).then(|| asked.to_owned().into());
            // The ladder stands once, so that no absorbed cost is counted twice.
            call.attempts = if part == 0 {
                std::mem::take(&mut self.attempts)
            } else {
                Vec::from_iter(last.clone())
            };
            let mut tags = self.caller.tags.clone();
            let is_priced = call.price().is_some_and(|it| it.currency == currency);
            if let Some((hold, rung)) = self.hold.as_ref().zip(rung).filter(|_| !is_priced) {
                let amount =
                    hold.counts_for(&self.terms, rung, call.usage.as_ref(), self.started.elapsed());
                tags.set(COUNTED_TAG, amount.to_string().into());
            }
            let kind = match self.protocol {
                Protocol::CountTokens => Kind::Other { kind: "token_count".into() },
                _ => {
                    self.gateway.metrics.ended(&call, self.started.elapsed());
                    Kind::Call(call)
                }
            };
            let draft = Draft::new(self.caller.org.clone(), self.caller.source, self.t0, t1, kind);
            let (request, session) =
                (Some(self.request.clone().into()), self.caller.session.clone().map(Text::from));
            let draft = drafts.push_mut(Draft {
                request,
                session,
                tags,
                synthetic: self.is_synthetic,
                ..draft
            });
            rung.iter().for_each(|_| self.witnessed.add_to(draft));
            self.hold.iter().for_each(|_| self.terms.budgets.count(draft, currency));
        }
        let client = self.caller.client.as_deref();
        self.hold.take().inspect(|hold| self.terms.budgets.release(client, hold.amount));
        let receipts = self.gateway.books.record(drafts, if_late).await;
        if let Some(watcher) = self.caller.watcher.take() {
            let _ = watcher.send(receipts.clone().unwrap_or_default());
        }
        receipts
    }
}

fn unpriced(rung: &Rung, why: String) -> Call<'static> {
    Call {
        model: rung.model.to_owned().into(),
        provider: Some(rung.provider.to_owned().into()),
        endpoint: rung.endpoint.map(|it| it.id.clone().into()),
        charge: Some(Charge::Unpriced { unpriced: why.into() }),
        ..Call::default()
    }
}
