//! Every name resolves to loopback, and every URL has the port of the test's own server.

use std::sync::{Arc, Mutex};

use prism_tools::{Settings, is_global};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::bench::{Bench, settings};

struct Server {
    port: u16,
    targets: Arc<Mutex<Vec<String>>>,
}

fn reply(target: &str, port: u16) -> (String, Vec<u8>) {
    let ok = |kind: &str, body: &[u8]| (format!("200 OK\r\ncontent-type: {kind}"), body.to_vec());
    let moved = |to: &str| (format!("302 Found\r\nlocation: {to}"), vec![]);
    let results = json!({
        "results": [{"url": "https://a.test/", "title": "A\nB", "content": "about"}, {"url": "u"}],
        "unresponsive_engines": [["slow", "timeout"]],
    });
    match target.split('?').next().unwrap() {
        "/page" => ok("text/html; charset=ISO-8859-1", b"<script>x()</script><h1>Caf\xe9 &amp; co"),
        "/deep" => ok("text/html", ("<span>".repeat(30_000) + "end").as_bytes()),
        "/long" => ok("text/plain", "€".repeat(20_000).as_bytes()),
        "/huge" => ok("text/plain", &vec![b'x'; 6 << 20]),
        "/pdf" => ok("application/pdf", b"%PDF"),
        "/here" => moved("/page"),
        "/loop" => moved("/loop"),
        "/file" => moved("file:///none"),
        "/searx/search" => ok("application/json", results.to_string().as_bytes()),
        "/closed/search" => ("403 Forbidden".into(), vec![]),
        path => match path.strip_prefix("/to/") {
            Some(host) => moved(&format!("http://{host}:{port}/page")),
            None => ("404 Not Found".into(), "gone".into()),
        },
    }
}

impl Server {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server =
            Server { port: listener.local_addr().unwrap().port(), targets: <_>::default() };
        let (port, targets) = (server.port, server.targets.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                let target = head.split(' ').nth(1).unwrap();
                targets.lock().unwrap().push(target.into());
                let (status, body) = reply(target, port);
                let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n");
                _ = stream.write_all(&[head.into_bytes(), body].concat()).await;
            }
        });
        server
    }

    fn url(&self, host: &str, path: &str) -> Value {
        json!({"url": format!("http://{host}:{}{path}", self.port)})
    }

    fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

fn allowing(hosts: &[&str]) -> Bench {
    Bench::with(Settings {
        private_hosts: hosts.iter().map(|&it| it.into()).collect(),
        ..settings()
    })
}

#[test]
fn only_ordinary_public_addresses_are_global() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.0 100.127.255.255 127.9.9.9 169.254.1.1 172.16.0.0 \
        172.31.255.255 192.0.0.8 192.0.2.1 192.168.0.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 \
        240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:11.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 \
        100::1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1 fc00::1 fd00::1 fe80::1 fec0::1 ff02::1";
    let public = "11.0.0.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 \
        223.255.255.255 2001:200::1 2600::1";
    for (addresses, global) in [(special, false), (public, true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_global(address.parse().unwrap()), global, "{address}");
        }
    }
}

#[tokio::test]
async fn a_private_address_is_refused_however_it_is_written() {
    let (server, bench) = (Server::start().await, allowing(&["site.test", "inner.test:0"]));
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "inner.test"] {
        bench.fails("web_fetch", server.url(host, "/page"), "not a public address").await;
        let redirect = server.url("site.test", &format!("/to/{host}"));
        bench.fails("web_fetch", redirect, "not a public address").await;
    }
    assert!(!server.targets().contains(&"/page".into()));
}

#[tokio::test]
async fn a_page_comes_as_text_from_the_address_that_was_checked() {
    let server = Server::start().await;
    let bench = allowing(&[&format!("Site.test:{}", server.port), "other.test"]);
    let text = bench.ok("web_fetch", server.url("site.test", "/here")).await;
    let url = format!("http://site.test:{}/page", server.port);
    assert_eq!(text, format!("{url}: HTTP 200 OK, text/html\n# Café & co"));
    assert!(bench.ok("web_fetch", server.url("site.test", "/to/other.test")).await.ends_with("co"));
    let action = bench.tool("web_fetch").action(&server.url("SITE.test.", "/")).unwrap();
    assert_eq!(action.host.unwrap(), "site.test");
}

#[tokio::test]
async fn a_fetch_is_bounded_and_says_why_it_failed() {
    let (server, bench) = (Server::start().await, allowing(&["site.test"]));
    for (path, why) in [
        ("/huge", "over the limit of 5 MiB"),
        ("/pdf", "is application/pdf, not text"),
        ("/loop", "more than 5 times"),
        ("/file", "only http and https"),
        ("/none", "HTTP 404 Not Found"),
    ] {
        bench.fails("web_fetch", server.url("site.test", path), why).await;
    }
    bench.fails("web_fetch", server.url("me:word@site.test", "/page"), "password").await;
    let long = bench.ok("web_fetch", server.url("site.test", "/long")).await;
    assert!(long.contains("the first 40000 of 60000 bytes") && long.ends_with("€ [cut]"));
    assert!(bench.ok("web_fetch", server.url("site.test", "/deep")).await.ends_with("end"));
}

#[tokio::test]
async fn a_search_goes_only_to_the_operators_instance() {
    let server = Server::start().await;
    let at = |path| {
        let searxng = Some(format!("http://127.0.0.1:{}{path}", server.port));
        Bench::with(Settings { searxng, ..settings() })
    };
    let query = json!({"query": "a&format=b #c", "limit": 1});
    let text = at("/searx/").ok("web_search", query.clone()).await;
    assert_eq!(text, "1 result; 1 engine did not answer\n1. A\\nB\n   https://a.test/\n   about");
    assert_eq!(server.targets(), ["/searx/search?q=a%26format%3Db+%23c&format=json"]);
    at("/closed").fails("web_search", query.clone(), "search.formats").await;
    Bench::new().fails("web_search", query, "no search is set up").await;
}

#[tokio::test]
async fn a_redirect_is_not_followed_to_a_host_that_is_denied_or_must_be_asked_about() {
    let (server, mut bench) = (Server::start().await, allowing(&["site.test", "other.test"]));
    bench.deny(&["host:other.test"]);
    let text = bench.ok("web_fetch", server.url("site.test", "/to/other.test")).await;
    assert!(text.ends_with(&format!("fetch http://other.test:{}/page", server.port)));
    bench.deny(&[]);
    bench.context.gate().set_mode(prism_agent::Mode::Ask);
    assert_eq!(bench.ok("web_fetch", server.url("site.test", "/to/other.test")).await, text);
    assert_eq!(server.targets(), ["/to/other.test"; 2]);
}
