//! Calls of the tools that a provider runs and charges for.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::count::Count;
use crate::json::{self, Members, Word};
use crate::{Error, tally::Tally};

/// Tools that cost only their tokens, or that the client runs.
const FREE: [&str; 9] = [
    "apply_patch",
    "computer",
    "custom_tool",
    "function",
    "local_shell",
    "mcp",
    "shell",
    "tool_search",
    "web_fetch",
];

/// Adds calls of a tool, named in any provider's way: `web_search_requests`, `x_search_calls`.
pub fn add(tally: &mut Tally, tool: &str, calls: u64) -> Result<(), Error> {
    if calls == 0 {
        return Ok(());
    }
    let name = json::name(tool);
    let bare = ["_requests", "_calls", "_call"].iter().find_map(|end| name.strip_suffix(end));
    match bare.unwrap_or(&name) {
        "web_search" => tally.add("web_search", calls),
        "file_search" => tally.add("file_search", calls),
        tool if FREE.contains(&tool) => Ok(()),
        tool => tally.add(format!("tool_{tool}"), calls),
    }
}

/// Adds a usage block's own counts of calls by tool.
pub fn add_counts(tally: &mut Tally, counts: Option<&Members<Count>>) -> Result<(), Error> {
    let (mut executed, mut named) = (0, 0_u64);
    for (tool, calls) in counts.into_iter().flatten() {
        match &**tool {
            "tool_calls_requested" => {}
            "tool_calls_executed" => executed = calls.or_zero(),
            tool => {
                named = named.saturating_add(calls.or_zero());
                add(tally, tool, calls.or_zero())?;
            }
        }
    }
    // OpenRouter counts the calls that it ran without always saying of what.
    add(tally, "other", executed.saturating_sub(named))
}

/// An item of a Responses `output`.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Item<'a> {
    r#type: Option<Word<'a>>,
    status: Option<Word<'a>>,
    action: Option<&'a RawValue>,
    environment: Option<&'a RawValue>,
}

/// An object of which only the `type` matters.
#[derive(Deserialize)]
struct Typed<'a> {
    #[serde(borrow)]
    r#type: Option<Word<'a>>,
}

fn type_of(member: Option<&RawValue>) -> Result<Option<Word<'_>>, Error> {
    json::object(member).map_or(Ok(None), |text| Ok(json::parse::<Typed>(text)?.r#type))
}

impl Item<'_> {
    /// The tool that this item is a call of, if the call was made.
    fn tool(&self) -> Result<Option<&str>, Error> {
        let unmade = ["failed", "in_progress", "incomplete", "searching"];
        if self.status.as_deref().is_some_and(|status| unmade.contains(&status)) {
            return Ok(None);
        }
        Ok(match self.r#type.as_deref().and_then(|kind| kind.strip_suffix("_call")) {
            // Opening a page and looking in it are steps after a search, and have no fee.
            Some("web_search") => type_of(self.action)?
                .is_none_or(|action| !matches!(&*action, "open_page" | "find" | "find_in_page"))
                .then_some("web_search"),
            Some("shell") => type_of(self.environment)?
                .is_some_and(|place| place.starts_with("container"))
                .then_some("hosted_shell"),
            tool => tool,
        })
    }
}

/// Adds the calls among `items`. A stated number of `searches` outranks a count of them.
pub fn add_items(tally: &mut Tally, items: &[Item], searches: Count) -> Result<(), Error> {
    for item in items {
        match item.tool()? {
            Some("web_search") if searches.get().is_some() => {}
            Some(tool) => add(tally, tool, 1)?,
            None => {}
        }
    }
    tally.add("web_search", searches.or_zero())
}
