//! LiteLLM: entries by name, with per-token prices whose keys spell out when they apply.

use std::collections::BTreeMap;

use prism_receipt::Money;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Place, Release, number::shifted};
use crate::history::scaled;
use crate::{Error, Prices, Row, Window, from_json};

pub(super) const SOURCE: &str = "litellm";
/// The start of a key, and its meter. Of two that both fit, the longer is first.
const METERS: [(&str, &str); 13] = [
    ("input_cost_per_token", "input"),
    ("output_cost_per_token", "output"),
    ("cache_read_input_token_cost", "cache_read"),
    ("cache_creation_input_token_cost_above_1hr", "cache_write_1h"),
    ("cache_creation_input_token_cost_above_12hr", "cache_write_12h"),
    ("cache_creation_input_token_cost", "cache_write"),
    ("cache_read_input_audio_token_cost", "cache_read_audio"),
    ("input_cost_per_audio_token", "input_audio"),
    ("input_cost_per_image_token", "input_image"),
    ("input_cost_per_video_token", "input_video"),
    ("output_cost_per_audio_token", "output_audio"),
    ("output_cost_per_image_token", "output_image"),
    ("output_cost_per_video_token", "output_video"),
];
const TIERS: [(&str, &str); 4] = [
    ("_batches", "batch"),
    ("_flex", "flex"),
    ("_priority", "priority"),
    ("_ultrafast", "ultrafast"),
];
const UPLIFTS: [(&str, &str); 3] = [
    ("regional_processing_uplift_multiplier_us", "us"),
    ("regional_processing_uplift_multiplier_eu", "eu"),
    ("regional_endpoint_uplift_multiplier", "regional"),
];

pub(super) struct Entry {
    pub place: Place,
    pub name: String,
    /// With no rows, if it has no price that a card can hold.
    pub prices: Prices,
    /// What a call that names a region costs, as a multiple.
    pub uplifts: Vec<(&'static str, Money)>,
    pub reasons: bool,
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct OffPeak {
    hours_utc: Hours,
    /// From Monday as 1.
    weekdays: Option<Vec<u32>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Hours {
    One(String),
    Several(Vec<String>),
}

fn member<'a, T: Deserialize<'a>>(members: &Members<'a>, name: &str) -> Option<T> {
    serde_json::from_str(members.get(name)?.get()).ok()
}

pub(super) fn read(release: &Release) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    for (key, members) in from_json::<BTreeMap<String, Members>>(release.json)? {
        let wanted = match member(&members, "mode") {
            Some("chat" | "responses" | "embedding") => true,
            // Gemini's image models answer as its others do, and are billed by the token.
            Some("image_generation") => {
                key.contains("gemini-") && members.contains_key("output_cost_per_image_token")
            }
            _ => false,
        };
        let sold =
            member(&members, "litellm_provider").and_then(|provider| sold_as(provider, &key));
        let Some((place, name)) = sold.filter(|_| wanted) else { continue };
        let unreadable = || Error::new(&key, "its prices can't be read");
        let special: Members = member(&members, "provider_specific_entry").unwrap_or_default();
        let factor = |members: &Members, key: &str| shifted(members.get(key)?, 0);
        let mut uplifts: Vec<_> = UPLIFTS
            .iter()
            .filter_map(|(key, region)| Some((*region, factor(&members, key)?)))
            .collect();
        uplifts.extend(factor(&special, "us").map(|factor| ("us", factor)));

        let searches: Members =
            member(&members, "search_context_cost_per_query").unwrap_or_default();
        let mut fees: Vec<_> = searches.values().filter_map(|fee| shifted(fee, 6)).collect();
        fees.dedup();
        // A fee that depends on a setting of the request is not known from the response.
        let fees =
            fees.iter().filter(|_| fees.len() == 1).map(|fee| ("web_search", *fee)).collect();
        let rows =
            rows(&members, place.provider, factor(&special, "fast")).ok_or_else(unreadable)?;
        entries.push(Entry {
            prices: Prices {
                observed: release.date,
                sources: vec![SOURCE.into()],
                rows,
                fees,
                ..<_>::default()
            },
            place,
            name: name.to_owned(),
            uplifts,
            reasons: member(&members, "supports_reasoning") == Some(true),
        });
    }
    Ok(entries)
}

/// Who sells the entry with this key, where, and under what name.
fn sold_as<'k>(seller: &str, key: &'k str) -> Option<(Place, &'k str)> {
    let (route, rest) = key.split_once('/').unwrap_or(("", key));
    let provider = match seller.split('-').next()? {
        "gemini" => "google",
        "vertex_ai" => "vertex",
        "bedrock" | "bedrock_converse" | "bedrock_mantle" => "aws",
        "azure_ai" => "azure",
        "fireworks_ai" if rest.starts_with("accounts/") => "fireworks",
        other => [
            "anthropic",
            "openai",
            "azure",
            "openrouter",
            "deepseek",
            "xai",
            "mistral",
            "groq",
            "moonshot",
            "zai",
        ]
        .into_iter()
        .find(|known| *known == other)?,
    };
    let regional = |region: &str, name| {
        Some((Place { provider, region: Some(region.into()), needs_region: true }, name))
    };
    match (provider, rest.split_once('/')) {
        ("azure", Some(("global" | "global-standard", name))) => {
            Some((Place::of(provider, name), name))
        }
        ("azure", Some((region, name))) => regional(region, name),
        // Regions end in a digit. The other routes are commitments, or other ways in.
        ("aws", Some((region, name))) => {
            let in_region = !name.contains('/')
                && Place::of(provider, name).region.as_deref() == Some("in-region");
            regional(region, name).filter(|_| {
                route == "bedrock" && in_region && region.ends_with(|c: char| c.is_ascii_digit())
            })
        }
        _ => Some((Place::of(provider, rest), rest)),
    }
}

/// A name without the date or version of a snapshot.
pub(super) fn undated(name: &str) -> &str {
    let dated = |shape: &&str| {
        let end = name.len().checked_sub(shape.len()).and_then(|start| name.get(start..));
        end.is_some_and(|end| {
            end.chars().zip(shape.chars()).all(|(c, s)| c == s || (s == '#' && c.is_ascii_digit()))
        })
    };
    let shape = ["-20##-##-##", "-20######", "@20######", "@default", "@latest", "@###"]
        .into_iter()
        .find(dated);
    &name[..name.len() - shape.map_or(0, str::len)]
}

fn rows(members: &Members, provider: &str, fast: Option<Money>) -> Option<Vec<Row>> {
    let mut rows = plain_rows(members, provider)?;
    let standard = rows.first().filter(|row| row.same_calls(&Row::default()));
    let output = standard.and_then(|row| row.rates.get("output")).copied();
    let reasoning =
        members.get("output_cost_per_reasoning_token").and_then(|rate| shifted(rate, 6));
    // Zeros here stand for prices that the source doesn't know, or that aren't by the token.
    let has_a_price = standard.is_some_and(|row| row.rates.iter().any(|(_, rate)| !rate.is_zero()));
    if !has_a_price || (reasoning.is_some() && reasoning != output) {
        return Some(Vec::new());
    }
    if let Some(factor) = fast {
        let quick = |row: &Row| {
            Some(Row {
                tier: Some("fast".into()),
                rates: scaled(&row.rates, factor)?,
                ..row.clone()
            })
        };
        rows.extend(
            rows.iter().filter(|row| row.tier.is_none()).map(quick).collect::<Option<Vec<_>>>()?,
        );
    }
    if let Some(off_peak) = member::<Members>(members, "off_peak_pricing") {
        let spans: Vec<OffPeak> = member(&off_peak, "windows").or_else(|| {
            Some(vec![OffPeak { hours_utc: member(&off_peak, "hours_utc")?, weekdays: None }])
        })?;
        let during = spans.iter().map(windows).collect::<Option<Vec<_>>>()?.concat();
        rows.push(Row { during, ..plain_rows(&off_peak, provider)?.into_iter().next()? });
    }
    Some(rows)
}

/// The rows that the keys spell out, the standard one first.
fn plain_rows(members: &Members, provider: &str) -> Option<Vec<Row>> {
    let mut rows = BTreeMap::<_, prism_receipt::Rates>::new();
    for (key, value) in members {
        let Some((rest, meter)) =
            METERS.iter().find_map(|(start, meter)| Some((key.strip_prefix(start)?, meter)))
        else {
            continue;
        };
        let tier =
            TIERS.iter().find_map(|(end, tier)| Some((rest.strip_suffix(end)?, tier.to_string())));
        let rest = tier.as_ref().map_or(rest, |(rest, _)| rest);
        let thousands = rest
            .strip_prefix("_above_")
            .and_then(|it| it.strip_suffix("k_tokens")?.parse::<u32>().ok());
        if rest.is_empty() || thousands.is_some() {
            // xAI's long rate starts at the threshold, and everyone else's after it.
            let above = thousands
                .map(|it| (u64::from(it) * 1000).saturating_sub((provider == "xai").into()));
            rows.entry((tier.map(|(_, tier)| tier), above))
                .or_default()
                .set(*meter, shifted(value, 6)?);
        }
    }
    // A band with no rate for text changes only the meters that it names.
    let short = rows.clone();
    for ((tier, above), rates) in &mut rows {
        let is_partial = short.get(&(None, *above)).is_some_and(|it| it.get("input").is_none());
        if let Some(base) = short.get(&(tier.clone(), None)).filter(|_| is_partial) {
            for (meter, rate) in base.iter() {
                rates.set(meter.to_owned(), *rates.get(meter).unwrap_or(rate));
            }
        }
    }
    Some(
        rows.into_iter()
            .map(|((tier, above), rates)| Row { tier, above, during: Vec::new(), rates })
            .collect(),
    )
}

fn windows(span: &OffPeak) -> Option<Vec<Window>> {
    let hours = match &span.hours_utc {
        Hours::One(hours) => std::slice::from_ref(hours),
        Hours::Several(hours) => hours,
    };
    let days = span.weekdays.clone().unwrap_or((1..=7).collect());
    days.iter().all(|day| (1..=7).contains(day)).then_some(())?;
    let mut windows = Vec::new();
    for run in days.chunk_by(|day, next| day + 1 == *next) {
        for (start, end) in
            hours.iter().map(|hours| hours.split_once('-')).collect::<Option<Vec<_>>>()?
        {
            windows.extend(Window::wrapping((run[0] - 1, run[run.len() - 1] - 1), start, end)?);
        }
    }
    Some(windows)
}
