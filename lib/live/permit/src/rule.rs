//! A rule's text, and what it means as an allow and as a deny.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::pattern::{Pattern, WILD};
use crate::text::{listed, odd, quote};
use crate::{Action, Class};

/// The longest path that Linux takes.
pub const RULE_BYTES_MAX: usize = 4096;

/// Tools whose namesake among programs is not what anyone means.
const ONLY_TOOLS: &str = "bash read write edit glob view_image web_fetch web_search";
const FOREIGN_TOOLS: &str = "Bash Read Write Edit MultiEdit Glob Grep LS WebFetch WebSearch";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    text: String,
    pub(crate) allows: Meaning,
    pub(crate) denies: Meaning,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Meaning {
    pub class: Option<Class>,
    pub tool: Option<String>,
    pub path: Option<Pattern>,
    /// The path is only a second reading of what looks like a command.
    pub path_is_guess: bool,
    /// Never empty.
    pub command: Option<Vec<String>>,
    pub host: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

impl Meaning {
    pub fn names_tool(&self, tool: &str) -> bool {
        self.tool.as_ref().is_some_and(|name| {
            name.strip_suffix('*').map_or(name == tool, |head| tool.starts_with(head))
        })
    }

    /// Whether it names every call of this tool or class.
    pub fn covers(&self, action: &Action) -> bool {
        self.class == Some(action.class) || self.names_tool(&action.tool)
    }

    pub fn names_host(&self, host: &str, subdomains: bool) -> bool {
        let host = host.trim_end_matches('.').to_lowercase();
        self.host.as_ref().is_some_and(|name| match name.strip_prefix('*') {
            Some(tail) => host.ends_with(tail),
            None => host == *name || subdomains && host.ends_with(&format!(".{name}")),
        })
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let text = text.trim();
        let (allows, denies) =
            read(text).map_err(|why| RuleError(format!("{} is not a rule: {why}", quote(text))))?;
        Ok(Rule { text: text.into(), allows, denies })
    }
}

fn read(text: &str) -> Result<(Meaning, Meaning), String> {
    if text.len() > RULE_BYTES_MAX {
        return Err(format!("it is longer than {RULE_BYTES_MAX} bytes"));
    }
    if text.chars().any(|c| odd(c) || c.is_control()) {
        return Err("it holds a control or invisible character".into());
    }
    let foreign = text.split_once('(').filter(|(name, _)| name.chars().all(char::is_alphabetic));
    let prefixed = text
        .split_once(':')
        .filter(|(kind, rest)| *rest != "*" && kind.chars().all(char::is_alphabetic));
    let mut it = Meaning::default();
    match (foreign, prefixed.map(|(kind, rest)| (kind, rest.trim()))) {
        _ if text.is_empty() => return Err("it is empty".into()),
        (_, Some((_, ""))) => return Err("nothing follows the colon".into()),
        (_, Some(("tool", name))) => it.tool = Some(tool(name)?),
        (_, Some(("path", glob))) => it.path = Some(Pattern::new(glob)?),
        (_, Some(("command", words))) => it.command = Some(command(words)?),
        (_, Some(("host", name))) => it.host = Some(host(name)?),
        (_, Some(_)) => return Err("the prefixes are tool:, path:, command: and host:".into()),
        (Some(("Bash" | "bash", rest)), _) if rest.ends_with(":*)") || rest.ends_with(" *)") => {
            it.command = Some(command(&rest[..rest.len() - 1])?);
        }
        (Some(_), _) => {
            return Err(
                "write a command's first words (git status), path:PATTERN, tool:NAME or host:NAME"
                    .into(),
            );
        }
        _ => match text.parse() {
            Ok(class) => it.class = Some(class),
            Err(_) if text.starts_with("mcp__") || listed(ONLY_TOOLS, text) => {
                it.tool = Some(tool(text)?)
            }
            Err(_) => return bare(text),
        },
    }
    Ok((it.clone(), it))
}

fn bare(text: &str) -> Result<(Meaning, Meaning), String> {
    let none = Meaning::default();
    if listed(FOREIGN_TOOLS, text) {
        return Err("tools are named in lower case, such as bash, read, edit and web_fetch".into());
    }
    if text == "*" {
        return Err(
            "name a class (read-only, mutating, execute), or write ** for every path".into()
        );
    }
    if text.contains(' ')
        || text == "["
        || text.ends_with(":*")
        || !text.contains(['.', '/']) && !text.contains(WILD)
    {
        let allows = Meaning { command: Some(command(text)?), tool: tool(text).ok(), ..none };
        return Ok((
            allows.clone(),
            Meaning { path: Pattern::new(text).ok(), path_is_guess: true, ..allows },
        ));
    }
    if text.starts_with("./") && !text.contains(WILD) && !text.ends_with('/') {
        return Err("it could be a file or a program, so put path: or command: before it".into());
    }
    let allows = Meaning { path: Some(Pattern::new(text)?), ..none };
    let program =
        command(text.trim_end_matches('*')).ok().filter(|words| !words[0].ends_with(['/', '.']));
    Ok((
        allows.clone(),
        Meaning { command: program, host: host(text).ok(), tool: tool(text).ok(), ..allows },
    ))
}

fn tool(name: &str) -> Result<String, String> {
    let head = name.strip_suffix('*').unwrap_or(name);
    if !head.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
        return Err("a tool's name is letters, digits, `_`, `-` and `.`, and may end in `*`".into());
    }
    let whole_server =
        name == head && name.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__"));
    Ok(if whole_server { format!("{name}__*") } else { name.into() })
}

fn host(name: &str) -> Result<String, String> {
    let rest = name.strip_prefix("*.").unwrap_or(name);
    let named = rest.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !named && rest.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>().is_err() {
        return Err("a host is an ASCII name such as docs.rs or *.example.com, with no scheme, port or path".into());
    }
    Ok(name.trim_end_matches('.').to_lowercase())
}

fn command(text: &str) -> Result<Vec<String>, String> {
    let text = text.strip_suffix(":*").or(text.strip_suffix(" *")).unwrap_or(text);
    let unquoted: String = text.split(['\'', '"']).step_by(2).collect();
    if unquoted.contains(['|', '&', ';', '<', '>', '(', ')', '$', '`', '#']) {
        return Err(
            "a rule names one command, with no operator, redirection, comment or expansion".into(),
        );
    }
    if unquoted.contains(['*', '?']) {
        return Err("a command's first words take no wildcard; for a path with a space, put path: before it".into());
    }
    let words = shlex::split(text).ok_or("a quote is not closed")?;
    match words.first() {
        Some(program) if !program.is_empty() && !program.contains('=') => Ok(words),
        _ => Err("it must start with a program's name".into()),
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Rule {}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> String {
        rule.text
    }
}
