//! A server as the user describes it.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use prism_agent::Class;
use serde::{Deserialize, Serialize};

/// Either `command` or `url` is set, except for [`LOOPBACK`](crate::LOOPBACK). A description that
/// contradicts itself fails that server alone, when it is connected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// A program, not a shell's line.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, Setting>,
    /// From the workspace's root, which is the default.
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub transport: Option<Transport>,
    pub headers: BTreeMap<String, Setting>,
    /// Of all its tools. The default is `execute`, whatever the server says of them.
    pub class: Option<Class>,
    /// For one call.
    pub timeout_seconds: Option<NonZero<u32>>,
    /// To start, and to list its tools.
    pub start_seconds: Option<NonZero<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The HTTP and SSE pair of 2024-11-05.
    Sse,
    #[serde(rename = "built-in", skip_deserializing)]
    BuiltIn,
}

impl std::fmt::Display for Transport {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The value of a header, or of a child's variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "write text in quotes, or a secret as { from = \"VARIABLE\" } with an optional `prefix`"
)]
pub enum Setting {
    Text(String),
    Secret {
        /// The environment variable that holds it.
        from: String,
        /// Such as `Bearer `.
        #[serde(default)]
        prefix: String,
    },
}

impl ServerConfig {
    pub(crate) fn transport(&self) -> Transport {
        let usual = if self.url.is_some() { Transport::Http } else { Transport::Stdio };
        self.transport.unwrap_or(usual)
    }
}
