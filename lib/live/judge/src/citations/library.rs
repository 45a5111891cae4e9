//! Asks arXiv and Crossref, at the pace that they ask for.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::{OptionFuture, join, join_all};
use prism_gateway::Gateway;
use regex::Regex;
use reqwest::{Client, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep_until};

use super::Citation;
use super::identifier::{self, Identifier};
use crate::{Settings, brief, pattern};

const ARXIV: (&str, Duration) = ("https://export.arxiv.org", Duration::from_secs(3));
/// Its public pool takes five requests a second, one at a time.
const CROSSREF: (&str, Duration) = ("https://api.crossref.org", Duration::from_millis(200));
const ANSWER_WITHIN: Duration = Duration::from_secs(20);
/// A record lists its references and its authors, of whom there may be thousands.
const BODY_BYTES_MAX: usize = 8 << 20;
const TITLE_CHARS_MAX: usize = 500;
/// Several times arXiv's own limit on an abstract.
const SUMMARY_CHARS_MAX: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Found {
        title: String,
        summary: String,
    },
    /// The registry itself said so.
    Absent {
        at: String,
    },
    Unknown {
        why: String,
    },
}

pub(crate) struct Library {
    arxiv: Desk,
    crossref: Desk,
    agent: String,
    client: OnceCell<Client>,
}

struct Desk {
    name: &'static str,
    base: Url,
    gap: Duration,
    /// When the next request may go. It is held for the whole of each.
    turn: Mutex<Instant>,
}

/// What ends the wait for a registry.
type Until<'a> = (&'a Gateway, Option<Instant>);

impl Desk {
    fn new(
        name: &'static str,
        set: &Option<String>,
        usual: (&str, Duration),
    ) -> Result<Self, String> {
        let base = Url::parse(set.as_deref().unwrap_or(usual.0)).ok();
        let base = base.filter(|it| matches!(it.scheme(), "http" | "https"));
        let base = base.ok_or(format!("the address for {name} is not an http or https URL"))?;
        Ok(Desk { name, base, gap: usual.1, turn: Instant::now().into() })
    }

    /// Each segment is escaped, slashes and all.
    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        let _ = url.path_segments_mut().map(|mut path| _ = path.pop_if_empty().extend(segments));
        url
    }
}

impl Library {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let mailto = settings.mailto.as_ref().map(|it| format!(" (mailto:{it})"));
        let agent = format!("prism/{}{}", env!("CARGO_PKG_VERSION"), mailto.unwrap_or_default());
        http::HeaderValue::try_from(&agent).map_err(|_| "mailto is not an address")?;
        Ok(Library {
            arxiv: Desk::new("arXiv", &settings.arxiv_url, ARXIV)?,
            crossref: Desk::new("Crossref", &settings.crossref_url, CROSSREF)?,
            agent,
            client: OnceCell::new(),
        })
    }

    /// A source for each citation.
    pub async fn look_up(
        &self,
        gateway: &Gateway,
        deadline: Option<Instant>,
        citations: &[Citation],
    ) -> Vec<Source> {
        let ids = citations.iter().map(|it| identifier::read(it.identifier.as_ref()?));
        let (ids, until) = (Vec::from_iter(ids), (gateway, deadline));
        let (mut papers, mut works) = (Vec::new(), Vec::new());
        for id in ids.iter().flatten() {
            match id {
                Identifier::Arxiv(id) => papers.push(id.as_str()),
                Identifier::Doi(doi) => works.push(self.work(until, doi)),
            }
        }
        papers.sort_unstable();
        papers.dedup();
        let (feed, works) = join(self.feed(until, &papers), join_all(works)).await;
        let mut works = works.into_iter();
        let mut source = |id: &Option<Identifier>| match id {
            Some(Identifier::Arxiv(id)) => {
                feed.as_ref().map_err(String::clone).map(|feed| paper(feed, id))
            }
            Some(Identifier::Doi(_)) => works.next().unwrap_or(Err(String::new())),
            None => Err("its identifier is neither an arXiv id nor a DOI".into()),
        };
        ids.iter().map(|id| source(id).unwrap_or_else(|why| Source::Unknown { why })).collect()
    }

    async fn feed(&self, until: Until<'_>, ids: &[&str]) -> Result<Vec<(String, Source)>, String> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut url = self.arxiv.url(&["api", "query"]);
        let query = [("id_list", ids.join(",")), ("max_results", ids.len().to_string())];
        url.query_pairs_mut().extend_pairs(query);
        match self.get(until, &self.arxiv, url).await? {
            (StatusCode::OK, body) => {
                entries(&body).ok_or("arXiv's answer is not a list of papers".into())
            }
            (status, _) => Err(format!("arXiv answered {status}")),
        }
    }

    async fn work(&self, until: Until<'_>, doi: &str) -> Result<Source, String> {
        let desk = &self.crossref;
        // Any proxy may answer 404. Only Crossref's own words mean that there is no such work.
        let is_absent = |(status, body): &(StatusCode, String)| {
            *status == StatusCode::NOT_FOUND && body.trim().starts_with("Resource not found")
        };
        let answer = self.get(until, desk, desk.url(&["works", doi])).await?;
        if answer.0 == StatusCode::OK {
            return record(&answer.1).ok_or("Crossref's answer is not a work".into());
        } else if !is_absent(&answer) {
            return Err(format!("Crossref answered {}", answer.0));
        }
        match self.get(until, desk, desk.url(&["works", doi, "agency"])).await? {
            answer if is_absent(&answer) => Ok(Source::Absent { at: desk.name.into() }),
            (StatusCode::OK, _) => {
                Err("the DOI is registered, but Crossref has no record of it".into())
            }
            (status, _) => Err(format!("Crossref answered {status}")),
        }
    }

    async fn get(
        &self,
        (gateway, deadline): Until<'_>,
        desk: &Desk,
        url: Url,
    ) -> Result<(StatusCode, String), String> {
        if gateway.setup.is_mock() {
            return Err(format!("{} is not asked under a mock", desk.name));
        }
        let fetch = async {
            let builder = || prism_tools::client_builder().user_agent(&self.agent);
            let client = self.client.get_or_try_init(|| async { builder().build() }).await.ok()?;
            let mut turn = desk.turn.lock().await;
            sleep_until(*turn).await;
            *turn = Instant::now() + desk.gap;
            let mut response = client.get(url).timeout(ANSWER_WITHIN).send().await.ok()?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.ok()? {
                body.extend(chunk);
                if body.len() > BODY_BYTES_MAX {
                    return None;
                }
            }
            Some((response.status(), String::from_utf8_lossy(&body).into_owned()))
        };
        let answer = tokio::select! {
            answer = fetch => answer,
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => None,
            () = gateway.stopped() => None,
        };
        answer.ok_or_else(|| format!("{} gave no whole answer in the time allowed", desk.name))
    }
}

fn found(title: &str, summary: &str) -> Source {
    Source::Found {
        title: brief(title, TITLE_CHARS_MAX),
        summary: brief(summary, SUMMARY_CHARS_MAX),
    }
}

/// Each paper of an Atom feed, by its id with its version. `None` for an error, or half a feed.
fn entries(feed: &str) -> Option<Vec<(String, Source)>> {
    let document = roxmltree::Document::parse(feed).ok()?;
    let feed = Some(document.root_element()).filter(|it| it.has_tag_name("feed"))?;
    let text = |of: roxmltree::Node, name: &str| {
        of.children().find(|it| it.has_tag_name(name))?.text().map(|it| it.trim().to_owned())
    };
    let entries = Vec::from_iter(feed.children().filter(|it| it.has_tag_name("entry")));
    let total: usize = text(feed, "totalResults")?.parse().ok()?;
    // An id that has no paper may get an entry with no title.
    let titled = entries.iter().filter_map(|it| Some((*it, text(*it, "title")?)));
    let paper = |(entry, title): (roxmltree::Node, String)| {
        let id = text(entry, "id")?.split_once("/abs/")?.1.to_lowercase();
        Some((id, found(&title, &text(entry, "summary").unwrap_or_default())))
    };
    (total <= entries.len()).then(|| titled.map(paper).collect())?
}

fn paper(feed: &[(String, Source)], id: &str) -> Source {
    let is_it =
        |it: &str| it.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with('v'));
    let entry = feed.iter().rfind(|it| is_it(&it.0));
    entry.map_or(Source::Absent { at: "arXiv".into() }, |it| it.1.clone())
}

/// Its abstract is JATS, and its title may have markup too.
fn record(body: &str) -> Option<Source> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern("</?[A-Za-z][^<>]*>"));
    let body: Value = serde_json::from_str(body).ok()?;
    let work = Some(&body["message"]).filter(|_| body["message-type"] == "work")?;
    let plain = |it: &Value| {
        let text = MARKUP.replace_all(it.as_str().unwrap_or_default(), " ");
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    };
    let title = plain(&work["title"][0]) + " " + &plain(&work["subtitle"][0]);
    Some(found(&title, &plain(&work["abstract"])))
}
