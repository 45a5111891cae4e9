//! Which upstreams may serve a model, in the order to try them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use prism_card::{Card, Endpoint, Served};
use prism_provider::{Protocol, Reach, Upstream, presets};
use prism_receipt::Time;

use crate::config::{self, Floor};
use crate::health::Health;
use crate::{Error, Refusal, Setup};

/// A mock stands in for the first of these that has the model.
const MAKERS: [&str; 3] = ["anthropic", "openai", "google"];
const MOCK: &str = "mock";

pub(crate) struct Routes {
    pub targets: Vec<Target>,
    pub named: BTreeMap<String, Vec<(usize, String)>>,
}

pub(crate) struct Target {
    pub name: String,
    pub upstream: Arc<dyn Upstream>,
    pub health: Health,
    pub answer_within: Duration,
    written: config::Upstream,
    /// Models whose names start so are its own, on the card or not.
    prefixes: &'static [String],
}

pub(crate) struct Rung<'a> {
    pub target: &'a Target,
    pub model: &'a str,
    /// The protocol in which the upstream is asked.
    pub protocol: Protocol,
    pub provider: &'a str,
    pub region: Option<&'a str>,
    pub endpoint: Option<&'a Endpoint>,
    pub is_mock: bool,
    /// It runs on this machine.
    pub is_here: bool,
    reach: Reach,
    pub by_requested_id: bool,
    pub finishes_streams: bool,
}

/// A name that a client can ask for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offered {
    pub model: String,
    pub provider: String,
    /// The card's endpoints on its ladder.
    pub endpoints: Vec<String>,
}

/// One credential of one upstream.
#[derive(Clone, Debug)]
pub struct Account {
    pub upstream: String,
    pub credential: usize,
    pub cooling: Option<Duration>,
}

impl Routes {
    pub fn new(Setup { config, upstreams, .. }: &Setup) -> Result<Self, Error> {
        let target = |(name, upstream): (&String, &Arc<dyn Upstream>)| {
            let written = config.upstreams.get(name).cloned().unwrap_or_default();
            let preset = presets().iter().find(|it| Some(&*it.id) == upstream.billing("").provider);
            // A CPU may take as long over a whole answer as over a stream.
            let config::Limits { answer_seconds, stream_seconds, .. } = config.limits;
            let slow = upstream.shelf().map(|_| answer_seconds.max(stream_seconds));
            let seconds = written.answer_seconds.or(slow).unwrap_or(answer_seconds);
            Target {
                name: name.clone(),
                upstream: upstream.clone(),
                health: Health::default(),
                answer_within: Duration::from_secs(seconds.get().into()),
                prefixes: preset.map_or(&[], |it| &it.model_prefixes),
                written,
            }
        };
        let mut routes =
            Routes { targets: upstreams.iter().map(target).collect(), named: <_>::default() };
        for (name, rungs) in &config.models {
            if rungs.is_empty() {
                return Err(Error::Config(format!("model {name}: its ladder is empty")));
            }
            let rung = |text: &String| {
                let found = routes.prefixed(text).map(|(at, model)| (at, model.to_owned()));
                let form = format!("UPSTREAM/MODEL with one of the upstreams: {}", routes.names());
                found.ok_or_else(|| Error::Config(format!("model {name}: {text:?} is not {form}")))
            };
            let rungs = rungs.iter().map(rung).collect::<Result<_, _>>()?;
            routes.named.insert(name.clone(), rungs);
        }
        Ok(routes)
    }

    fn names(&self) -> String {
        Vec::from_iter(self.targets.iter().map(|it| &*it.name)).join(", ")
    }

    fn prefixed<'a>(&self, name: &'a str) -> Option<(usize, &'a str)> {
        let (upstream, model) = name.split_once('/').filter(|(_, model)| !model.is_empty())?;
        Some((self.targets.iter().position(|it| it.name == upstream)?, model))
    }

    /// A prompt goes only to an upstream that is known to have the model, or to the only one
    /// that can't say. A shelf comes before a prefix, since a model's own name may be `openai/…`.
    pub fn candidates<'a>(&'a self, model: &'a str, card: &'a Card) -> Vec<Rung<'a>> {
        if let Some(rungs) = self.named.get(model) {
            return rungs.iter().map(|(at, model)| self.targets[*at].rung(model, card)).collect();
        } else if let Some((target, _)) = self.shelves().find(|(_, it)| it.has(model)) {
            return vec![target.rung(model, card)];
        } else if let Some((at, model)) = self.prefixed(model) {
            return vec![self.targets[at].rung(model, card)];
        } else if let Some((target, _)) = self.shelves().find(|(_, it)| it.is_meant(model)) {
            return vec![target.rung(model, card)];
        }
        let others = self.targets.iter().filter(|it| it.upstream.shelf().is_none());
        let mut rungs: Vec<_> = others.map(|it| it.rung(model, card)).collect();
        // A name that a provider surely lacks may be that of a local model that is out of reach.
        let is_choosy = |it: &Rung| it.reach == Reach::Direct && !it.target.prefixes.is_empty();
        if rungs.len() > 1 || (self.shelves().next().is_some() && rungs.iter().any(is_choosy)) {
            let is_own =
                |it: &Rung| it.target.prefixes.iter().any(|start| model.starts_with(start));
            let is_listed = |it: &Rung| {
                it.endpoint
                    .is_some_and(|it| it.names().any(|name| name.eq_ignore_ascii_case(model)))
            };
            rungs.retain(|it| is_own(it) || is_listed(it));
            rungs.sort_by_key(|it| !is_own(it));
        }
        rungs
    }

    pub fn ladder<'a>(
        &'a self,
        model: &'a str,
        protocol: Protocol,
        card: &'a Card,
        floors: [&Floor; 2],
    ) -> Result<Vec<Rung<'a>>, Refusal> {
        let mut rungs = self.candidates(model, card);
        if rungs.is_empty() {
            let message = format!(
                "no upstream is known to have {model}; ask for UPSTREAM/{model}, where UPSTREAM is one of: {}{}",
                self.names(),
                self.shelved()
            );
            return Err(Refusal::new(StatusCode::NOT_FOUND, "model_not_found", message));
        }
        rungs.retain_mut(|rung| {
            let mut spoken = [protocol].into_iter().chain(protocol.counterpart());
            spoken
                .find(|it| rung.target.upstream.speaks(*it, rung.model))
                .map(|it| rung.protocol = it)
                .is_some()
        });
        if rungs.is_empty() {
            let message = format!("no upstream of {model} serves /v1{}", protocol.path());
            return Err(Refusal::new(StatusCode::NOT_FOUND, "protocol_not_served", message));
        }
        rungs.retain(|rung| floors.iter().all(|floor| rung.meets(floor)));
        if rungs.is_empty() {
            let message = format!(
                "no upstream of {model} is known to meet the floor on jurisdiction and retention"
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, "below_floor", message));
        }
        Ok(rungs)
    }

    /// Each name under `[models]`, with a rung of it that has no price.
    pub fn unpriced(&self, card: &Card, now: Time) -> Vec<(String, String)> {
        let rungs = self
            .named
            .keys()
            .flat_map(|name| self.candidates(name, card).into_iter().map(move |it| (name, it)));
        rungs
            .filter(|(_, it)| it.lacks_price(now))
            .map(|(name, it)| (name.clone(), format!("{}/{}", it.target.name, it.model)))
            .collect()
    }

    pub fn lacks_price(&self, model: &str, card: &Card, now: Time) -> bool {
        self.candidates(model, card).iter().any(|it| it.lacks_price(now))
    }

    pub fn accounts(&self, model: &str, session: &str, card: &Card) -> Vec<Account> {
        let of = |Rung { target, model, .. }: &Rung| {
            let order = target.health.order(target.upstream.credentials(), Some(session));
            let cooling = |credential| target.health.cooling(model, credential);
            Vec::from_iter(order.map(|credential| Account {
                upstream: target.name.clone(),
                credential,
                cooling: cooling(credential),
            }))
        };
        self.candidates(model, card).iter().flat_map(of).collect()
    }

    pub fn offered(&self, card: &Card, floor: &Floor) -> Vec<Offered> {
        let billers: BTreeSet<_> =
            self.targets
                .iter()
                .flat_map(|it| {
                    it.upstream.billing("").provider.map_or(MAKERS.to_vec(), |provider| {
                        Vec::from_iter(card.provider_id(provider))
                    })
                })
                .collect();
        let listed = card
            .document()
            .endpoints
            .iter()
            .filter(|it| billers.contains(&*it.provider) && it.model != "*");
        let shelved = Vec::from_iter(self.shelves().flat_map(|(_, it)| it.names()));
        let names: BTreeSet<_> =
            listed.map(|it| &it.model).chain(self.named.keys()).chain(&shelved).collect();
        let offered = |model: &String| {
            let mut rungs = self.candidates(model, card);
            rungs.retain(|rung| rung.meets(floor));
            let endpoints = rungs.iter().filter_map(|it| Some(it.endpoint?.id.clone())).collect();
            Some(Offered {
                model: model.clone(),
                provider: rungs.first()?.provider.into(),
                endpoints,
            })
        };
        names.into_iter().filter_map(offered).collect()
    }
}

impl Target {
    fn rung<'a>(&'a self, model: &'a str, card: &'a Card) -> Rung<'a> {
        let billing = self.upstream.billing(model);
        let maker = || MAKERS.into_iter().find(|it| card.named(it, model).next().is_some());
        let provider = billing.provider.or_else(maker).unwrap_or(MOCK);
        let served = Served { region: billing.region, ..Served::new(provider, model, Time::MIN) };
        Rung {
            target: self,
            model,
            protocol: Protocol::Chat,
            provider: card.provider_id(provider).unwrap_or(provider),
            region: billing.region,
            endpoint: card.find(&served).ok(),
            is_mock: billing.is_mock,
            is_here: self.upstream.shelf().is_some(),
            reach: billing.reach,
            by_requested_id: billing.by_requested_id,
            finishes_streams: self.written.finish_streams.unwrap_or(billing.finishes_anyway),
        }
    }
}

impl Rung<'_> {
    /// The card's id for it, or one of the same form.
    pub fn id(&self) -> String {
        self.endpoint
            .map_or_else(|| format!("{}/{}", self.provider, self.model), |it| it.id.clone())
    }

    fn lacks_price(&self, now: Time) -> bool {
        self.endpoint.is_none_or(|it| it.prices_at(now).is_none())
    }

    /// Tells its breaker how a call went.
    pub fn ended(&self, org: &str, is_well: bool) {
        let (Target { name, health, .. }, model) = (self.target, self.model);
        if is_well {
            health.answered([org, model]);
        } else if health.failed([org, model]) {
            tracing::warn!("{name} keeps failing for {model}, so its breaker is open for {org:?}");
        }
    }

    fn meets(&self, floor: &Floor) -> bool {
        let config::Upstream { jurisdiction, retention, .. } = &self.target.written;
        let (jurisdiction, retention, card) = match self.reach {
            Reach::Direct => (jurisdiction.as_deref(), *retention, self.endpoint),
            Reach::Indirect => (jurisdiction.as_deref(), *retention, None),
            Reach::ByName => (None, *retention, self.endpoint),
            Reach::Forwarded => (None, None, self.endpoint),
        };
        let jurisdiction = jurisdiction.or_else(|| card?.jurisdiction.as_deref());
        floor.admits(jurisdiction, retention.or(card.map(|it| it.retention)).unwrap_or_default())
    }
}
