//! Which of the environment's variables are secrets. No command gets them, and no model sees them.

use std::ffi::OsString;

use prism_gateway::Config;

/// A secret's name has one of these words, or a word that ends in one of the next.
const WORDS: [&str; 4] = ["KEY", "KEYS", "PAT", "CREDENTIALS"];
const ENDINGS: [&str; 5] = ["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];

pub struct Variables {
    pub for_commands: Vec<(OsString, OsString)>,
    pub secrets: Vec<String>,
}

impl Variables {
    /// Commands get those in `passed` all the same.
    pub fn read(config: &Config, passed: &[String]) -> Self {
        let is_secret = |name: &str| {
            let says_so =
                |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|it| word.ends_with(it));
            // Git's are the names of its settings, and it fails without them.
            (name.to_uppercase().split('_').any(says_so) && !name.starts_with("GIT_CONFIG_KEY_"))
                || name.ends_with("_PWD")
                || config
                    .upstreams
                    .values()
                    .any(|upstream| upstream.keys.iter().any(|it| it == name))
        };
        let (mut for_commands, mut secrets) = (Vec::new(), Vec::new());
        for (name, value) in std::env::vars_os() {
            let secret = name.to_str().filter(|name| is_secret(name));
            if let Some(value) = secret.and(value.to_str()) {
                let keys =
                    value.split(',').chain([value]).map(|it| it.trim().trim_matches(['"', '\'']));
                // A password such as `postgres` is also a word in the project's own files, and a path is no key.
                let is_distinct = |it: &&str| {
                    !std::path::Path::new(it).exists()
                        && !it.bytes().all(|it| it.is_ascii_lowercase())
                };
                secrets.extend(keys.filter(is_distinct).map(String::from));
            }
            if secret.is_none_or(|name| passed.iter().any(|it| it == name)) {
                for_commands.push((name, value));
            }
        }
        Variables { for_commands, secrets }
    }
}
