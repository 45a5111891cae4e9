//! `web_search`, through SearXNG's JSON API.

use prism_agent::{Class, Output};
use reqwest::{StatusCode, Url};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{body, cause, client_builder, in_time};
use crate::Result;
use crate::call::{Call, Job};
use crate::text::{count, cut, fitting, one_line};

const RESULTS_DEFAULT: usize = 8;
/// About one page of SearXNG's.
const RESULTS_MAX: usize = 20;
/// Of a title or a snippet.
const SNIPPET_BYTES_MAX: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[schemars(length(min = 1))]
    query: String,
    /// How many results. The default is 8.
    #[schemars(range(min = 1, max = RESULTS_MAX))]
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Reply {
    results: Vec<Hit>,
    #[serde(default)]
    unresponsive_engines: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Call for Search {
    const NAME: &str = "web_search";
    const CLASS: Class = Class::ReadOnly;
    const DESCRIPTION: &str = "Search the web, through the operator's SearXNG\n\
        Gives titles, URLs and snippets; read a result with web_fetch. The query goes to public \
        search engines, so put nothing private in it.";

    async fn run(self, job: Job) -> Result<Output> {
        let instance = job.kit.settings.searxng.as_deref().ok_or(
            "no search is set up: the user's settings name no SearXNG instance, and Prism uses no \
             other service",
        )?;
        let reply = in_time(self.ask(instance)).await.map_err(|why| format!("SearXNG: {why}"))?;
        let limit = self.limit.unwrap_or(RESULTS_DEFAULT).min(RESULTS_MAX);
        let hits = reply.results.into_iter().filter(|hit| hit.url.is_some()).take(limit);
        let (lines, shown) = fitting(hits.enumerate().map(|(index, hit)| {
            let [title, snippet] = [hit.title, hit.content]
                .map(|text| one_line(&cut(&text.unwrap_or_default(), SNIPPET_BYTES_MAX)));
            let url = one_line(&hit.url.unwrap_or_default());
            format!("{}. {title}\n   {url}\n   {snippet}", index + 1).trim_end().into()
        }));
        let mut summary = count(shown, "result", "results");
        if let silent @ 1.. = reply.unresponsive_engines.len() {
            summary += &format!("; {} did not answer", count(silent, "engine", "engines"));
        }
        Ok((summary + &lines).into())
    }
}

impl Search {
    async fn ask(&self, instance: &str) -> Result<Reply> {
        let url = Url::parse(instance).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
        let mut url = url.ok_or("its address in the user's settings is not an http(s) URL")?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/search");
        url.set_path(&format!("{base}/search"));
        let query = [("q", self.query.as_str()), ("format", "json")];
        let response =
            client_builder().build()?.get(url).query(&query).send().await.map_err(cause)?;
        match response.status() {
            StatusCode::OK => serde_json::from_str(&body(response).await?)
                .map_err(|why| format!("the reply is not its JSON: {why}").into()),
            StatusCode::FORBIDDEN => Err("it answered 403, as it does when JSON is disabled; its \
                operator can add `json` to `search.formats` in settings.yml"
                .into()),
            status => Err(format!("it answered {status}").into()),
        }
    }
}
