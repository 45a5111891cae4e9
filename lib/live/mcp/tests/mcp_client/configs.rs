use prism_mcp::ServerConfig;

use crate::rig::{Rig, has};

#[test]
fn a_mistake_in_a_table_names_what_is_allowed() {
    for (table, words) in [
        ("comand = 'x'", "expected one of `command`, `args`"),
        ("transport = 'built-in'", "`stdio`, `http`, `sse`"),
        ("class = 'safe'", "`read-only`"),
        ("timeout_seconds = 0", "nonzero"),
        ("env.PORT = 80", "write text in quotes"),
        ("env.A = { from = 'B', prefx = 'C' }", "optional `prefix`"),
    ] {
        has(&toml::from_str::<ServerConfig>(table).unwrap_err().to_string(), words);
    }
}

#[tokio::test]
async fn a_table_that_makes_no_sense_fails_its_server_before_anything_starts() {
    let (rig, url) = (Rig::new(), "url = 'http://127.0.0.1:0/'");
    for (settings, words) in [
        ("[s]", "needs a `command` or a `url`"),
        (&format!("[s]\ncommand = 'true'\n{url}"), "both"),
        ("[s]\ncommand = 'true'\nheaders.A = 'b'", "`headers` go with `url`"),
        ("[s]\ncommand = 'true'\ntransport = 'sse'", "needs a `url`"),
        ("[s]\ncommand = 'true'\ncwd = 'nowhere'", "there is no folder"),
        ("[s]\ncommand = 'true'\nenv.A = { from = 'UNSET' }", "UNSET, which is not set"),
        ("[s]\ncommand = 'true'\nenv.A = { from = 'hunter2' }", "names no environment variable"),
        ("[s]\ncommand = 'true'\nenv.A = '${B}'", "is not expanded"),
        ("[s]\ncommand = 'true'\nenv.GITHUB_TOKEN = 'hunter2'", "doesn't belong"),
        (&format!("[s]\n{url}\nheaders.x-api-key = 'hunter2'"), "doesn't belong"),
        (&format!("[s]\n{url}\nheaders.A = \"b\\nhunter2\""), "HTTP forbids"),
        (&format!("[s]\n{url}\nargs = ['a']"), "go with `command`"),
        ("[s]\nurl = 'localhost:0'", "in full"),
        ("[s]\nurl = 'http://me:hunter2@127.0.0.1:0'", "user name or a password"),
        ("[loopback]\ncommand = 'true'", "built-in mock"),
        ("[a__b]\ncommand = 'true'", "name a server"),
        ("[a_]\ncommand = 'true'", "name a server"),
        ("['a b']\ncommand = 'true'", "name a server"),
    ] {
        let cause = rig.cause(settings).await;
        has(&cause, words);
        assert!(!cause.contains("hunter2"), "{cause}");
    }
}
