//! From the command line to a request for each host.

use clap::builder::PossibleValuesParser;
use prism_hosts::Part::{self, Agent, Hooks, Rules, Server, Subagents};
use prism_hosts::{HOSTS, Host, Machine, Request};

use crate::configuration::ConfigArgs;
use crate::failure::{Failure, Outcome};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The programs [default: each that is installed]. `mcp` is the MCP server alone, and `acp`
    /// Zed's agent alone
    #[arg(value_name = "HOST", value_parser = hosts_and(["mcp", "acp"]))]
    hosts: Vec<String>,
    /// Make the change; without this it is only shown
    #[arg(long)]
    pub(super) write: bool,
    /// Only show the change, as is the default
    #[arg(long, conflicts_with = "write")]
    dry_run: bool,
    /// Each host that is installed, beside any that are named
    #[arg(long)]
    all: bool,
    /// Point Prism's entries at this binary, and add none
    #[arg(long, conflicts_with_all = ["hooks", "subagents"])]
    refresh: bool,
    /// Take back what Prism changed; with --hooks or --subagents, only that
    #[arg(long, conflicts_with_all = ["refresh", "test", "model", "export_rules", "export_mcp"])]
    pub(super) undo: bool,
    /// Add hooks that route skills on each prompt, and restore protected rules after compaction
    #[arg(long)]
    hooks: bool,
    /// Turn the host's own sub-agents off, or in Claude Code give them a cheaper model
    #[arg(long)]
    subagents: bool,
    /// Start the command that the host would, and shake hands with it
    #[arg(long)]
    pub(super) test: bool,
    /// With `mcp`, the host. `claude` is Claude Desktop, and `cursor` this folder's .cursor/mcp.json
    #[arg(long, value_name = "HOST", value_parser = hosts_and(["claude", "all"]))]
    target: Vec<String>,
    /// Add Prism's instructions to this folder's rules, for Cursor or Cline
    #[arg(long)]
    export_rules: bool,
    /// Put Cursor's entry in this folder's .cursor/mcp.json, instead of your own
    #[arg(long)]
    export_mcp: bool,
    /// The model of Zed's agent, and the one in Cursor's and Cline's provider settings
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) model: Option<String>,
    #[command(flatten)]
    pub(super) config: ConfigArgs,
    #[command(flatten)]
    pub(super) output: Output,
}

fn hosts_and(more: [&'static str; 2]) -> PossibleValuesParser {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.id).chain(more))
}

fn has(words: &[String], word: &str) -> bool {
    words.iter().any(|it| it == word)
}

impl Args {
    pub(super) fn names(&self, host: &Host) -> bool {
        has(&self.hosts, host.id) && !self.refresh
    }

    pub(super) fn choices(&self, machine: &Machine) -> Outcome<Vec<(&'static Host, Request)>> {
        if self.hooks && !self.undo && !cfg!(feature = "memory") {
            return Err(
                Failure::new("the hooks need the feature `memory`").hint("use the live build")
            );
        } else if !self.target.is_empty() && !has(&self.hosts, "mcp") {
            return Err(Failure::new("--target goes with `prism connect mcp`")
                .hint("or name the host alone, as in `prism connect cursor`"));
        }
        let requests = HOSTS.iter().filter_map(|host| Some((host, self.request(host, machine)?)));
        Ok(requests.collect())
    }

    /// `None` if the host is not asked for.
    fn request(&self, host: &Host, machine: &Machine) -> Option<Request> {
        // What was written for a host that has since gone can still be undone.
        let is_found = self.undo || host.is_installed(machine);
        let is_whole =
            has(&self.hosts, host.id) || (is_found && (self.all || self.hosts.is_empty()));
        let is_target = has(&self.target, host.id)
            || (host.id == "claude-desktop" && has(&self.target, "claude"))
            || (is_found && (self.target.is_empty() || has(&self.target, "all")));
        let has_agent = host.takes(Agent, &Request::default(), machine);
        let (server, agent) =
            (has(&self.hosts, "mcp") && is_target, has(&self.hosts, "acp") && has_agent);
        if !(is_whole || server || agent) {
            return None;
        }
        let those =
            |parts: &[(Part, bool)]| Vec::from_iter(parts.iter().filter(|it| it.1).map(|it| it.0));
        let remembers = is_whole && cfg!(feature = "memory");
        let rules = remembers || self.export_rules;
        let usual =
            those(&[(Server, is_whole || server), (Agent, is_whole || agent), (Rules, rules)]);
        let opted = those(&[(Hooks, self.hooks), (Subagents, self.subagents)]);
        let hooks = those(&[(Hooks, remembers)]);
        let (parts, refreshed) = match (self.undo, self.refresh) {
            (true, _) if !opted.is_empty() => (opted, Vec::new()),
            (true, _) if is_whole => (vec![Server, Agent, Rules, Hooks, Subagents], Vec::new()),
            (false, true) => (Vec::new(), [usual, hooks].concat()),
            _ => ([usual, opted].concat(), hooks),
        };
        let project_servers = self.export_mcp || has(&self.target, host.id);
        Some(Request { parts, refreshed, project_servers, project_rules: self.export_rules })
    }
}
