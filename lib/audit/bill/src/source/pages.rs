//! The envelope that OpenAI's and Anthropic's reports share: pages of buckets of results.

use std::collections::BTreeSet;

use chrono_tz::Tz;
use prism_receipt::Time;

use super::json::Object;
use super::objects::{Objects, unrecognised};
use crate::date::Stamp;
use crate::layout::{anthropic, openai};
use crate::output::{Job, hash};
use crate::{Error, Summary};

struct Bucket<'a> {
    span: (Time, Time),
    own: Object<'a>,
    results: Vec<Object<'a>>,
}

impl<'a> Bucket<'a> {
    fn new(own: Object<'a>) -> Result<Self, Error> {
        let edges = if own.has("starting_at") {
            ["starting_at", "ending_at"]
        } else {
            ["start_time", "end_time"]
        };
        // OpenAI's reference has had both spellings.
        let Some(list) = ["results", "result"].into_iter().find(|name| own.has(name)) else {
            return Err(if own.has("starting_at") {
                anthropic::analytics()
            } else {
                unrecognised(&own)
            });
        };
        let [start, end] = edges.map(|name| {
            let stamp = Stamp::parse(&own.text(name), true).map(|stamp| stamp.start(Tz::UTC));
            stamp.ok_or_else(|| {
                Error::new(format!(
                    "a bucket has {:?} for {name}, which is not a time",
                    own.text(name)
                ))
            })
        });
        Ok(Bucket { span: (start?, end?), results: own.list(list)?, own })
    }

    fn digest(&self) -> u64 {
        let members = self.results.iter().flat_map(|result| &result.0);
        hash((self.span, members.map(|(name, value)| (name, value.get())).collect::<Vec<_>>()))
    }
}

pub fn read(objects: Vec<Object>, job: Job) -> Result<Summary, Error> {
    let (mut buckets, mut pages, mut last_says_more) = (Vec::new(), Vec::new(), false);
    let is_openai_page = objects.iter().any(|object| object.text("object") == "page");
    for object in objects {
        if !object.has("data") {
            buckets.push(Bucket::new(object)?);
            continue;
        }
        let page =
            object.list("data")?.into_iter().map(Bucket::new).collect::<Result<Vec<_>, _>>()?;
        let says_more = object.text("has_more").eq_ignore_ascii_case("true");
        match page.iter().map(|it| it.span.0).min().zip(page.iter().map(|it| it.span.1).max()) {
            Some((start, end)) => pages.push((start, end, says_more)),
            None => last_says_more |= says_more,
        }
        buckets.extend(page);
    }
    let first = buckets.iter().find_map(|bucket| bucket.results.first());
    let is_anthropic = buckets.first().map_or(!is_openai_page, |it| it.own.has("starting_at"));
    if buckets.is_empty() && !is_openai_page {
        return Err(Error::new("it is a page with no buckets, which doesn't say whose bill it is"));
    }
    let report = if is_anthropic { anthropic::report } else { openai::report };
    let spec = report(first)?;

    let (mut rows, mut seen) = (Objects::new(spec, job), BTreeSet::new());
    if first.is_none() {
        rows.reader.out.note("It has no results, so it was taken for a cost report of idle days.");
    }
    for bucket in &buckets {
        rows.reader.out.cover(bucket.span);
        // Saving a page twice must not look like being billed twice.
        if !seen.insert(bucket.digest()) {
            continue;
        }
        for result in &bucket.results {
            if bucket.own.has("starting_at") != is_anthropic
                || !std::ptr::eq(report(Some(result))?, spec)
            {
                return Err(Error::new("it holds pages of different reports")
                    .hint("pass each report as a file of its own"));
            }
            rows.push(&[&bucket.own, result])?;
        }
    }
    if seen.len() < buckets.len() {
        let repeats = buckets.len() - seen.len();
        rows.reader
            .out
            .note(format!("Buckets that repeat earlier ones were read once: {repeats}."));
    }
    Ok(Summary { has_more: last_says_more || lacks_a_page(pages), ..rows.reader.finish()? })
}

/// Pages have a bucket for idle days too, so a gap between two is a page that is absent.
fn lacks_a_page(mut pages: Vec<(Time, Time, bool)>) -> bool {
    pages.sort();
    let (mut reached, mut says_more) = (None, false);
    for (start, end, more) in pages {
        if reached.is_some_and(|reached| reached < start) {
            return true;
        }
        if reached < Some(end) {
            (reached, says_more) = (Some(end), more);
        }
    }
    says_more
}
