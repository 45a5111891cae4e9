//! opencode's server on loopback, behind a password that only this process has.

use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use tokio::process::Command;

use super::settings::variables;
use crate::process::{self, LINE_BYTES_MAX, Process, in_time, quoted};
use crate::{Kind, Result, Setup, random_hex};

const KIND: Kind = Kind::Opencode;
const USER: &str = "opencode";
/// The server reads no input, so a watcher ends it when the pipe closes, however Prism dies.
const LAUNCHER: &str = r#"exec 3<&0 </dev/null
(read -r line <&3; kill -s TERM 0) >/dev/null 2>&1 &
exec "$0" serve --hostname=127.0.0.1 --port=0 --mdns=false 3<&-"#;

pub struct Server {
    pub process: Process,
    pub api: Api,
    events: Option<Response>,
    unread: Vec<u8>,
    /// How much of `unread` is known to hold no line end.
    searched: usize,
}

pub struct Api {
    client: Client,
    url: Url,
    password: String,
}

fn failed(why: reqwest::Error) -> String {
    format!("opencode's server: {}", why.without_url())
}

impl Server {
    pub async fn start(setup: &Setup) -> Result<Self> {
        let (mut command, password) =
            (process::in_workspace(Command::new("/bin/sh"), setup), random_hex()?);
        command.args(["-c", LAUNCHER]).arg(process::find(KIND, setup)?);
        command.env("OPENCODE_SERVER_USERNAME", USER).env("OPENCODE_SERVER_PASSWORD", &password);
        // It would leave out every plugin, and so Prism's.
        command.envs(variables(setup)?).env_remove("OPENCODE_PURE");
        let mut process = Process::start(KIND, command)?;
        let listening = async {
            loop {
                let line = process.line().await?;
                let line = String::from_utf8_lossy(&line);
                let port = line.split_once("listening on http://127.0.0.1:").map(|it| it.1.trim());
                if let Some(port) = port.and_then(|it| it.parse::<u16>().ok()) {
                    return Url::parse(&format!("http://127.0.0.1:{port}"))
                        .map_err(|it| it.to_string());
                }
            }
        };
        let url = in_time(KIND, listening).await?;
        let api =
            Api { client: prism_tools::client_builder().build().map_err(failed)?, url, password };
        Ok(Server { process, api, events: None, unread: Vec::new(), searched: 0 })
    }

    /// From now on. What an earlier turn left unread is dropped.
    pub async fn listen(&mut self) -> Result<()> {
        let response = self.api.send(self.api.client.get(self.api.at("/event"))).await?;
        (self.events, self.unread, self.searched) = (Some(response), Vec::new(), 0);
        // It greets a listener once events reach it.
        in_time(KIND, self.next()).await.map(drop)
    }

    pub async fn next(&mut self) -> Result<Value> {
        loop {
            while let Some(end) = self.unread[self.searched..].iter().position(|it| *it == b'\n') {
                let line =
                    Vec::from_iter(self.unread.drain(..=std::mem::take(&mut self.searched) + end));
                if let Some(data) = line.strip_prefix(b"data:") {
                    return process::parse(KIND, data);
                }
            }
            self.searched = self.unread.len();
            if self.searched >= LINE_BYTES_MAX {
                return Err(process::too_long(KIND));
            }
            let events = self.events.as_mut().ok_or("opencode sends no events")?;
            tokio::select! {
                biased;
                chunk = events.chunk() => match chunk {
                    Ok(Some(bytes)) => self.unread.extend(bytes),
                    _ => return Err(self.process.ended().await),
                },
                // Its plugins may print, and must not fill the pipe.
                line = self.process.line() => drop(line?),
            }
        }
    }
}

impl Api {
    fn at(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(path);
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.basic_auth(USER, Some(&self.password));
        in_time(KIND, async { request.send().await.map_err(failed) }).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        body(self.send(self.client.get(self.at(path))).await?).await
    }

    pub async fn post(&self, path: &str, members: Value) -> Result<Value> {
        body(self.send(self.client.post(self.at(path)).json(&members)).await?).await
    }

    /// A question is gone once one beside it has been refused.
    pub async fn post_unless_gone(&self, path: &str, members: Value) -> Result<()> {
        let response = self.send(self.client.post(self.at(path)).json(&members)).await?;
        if response.status() == StatusCode::NOT_FOUND {
            Ok(())
        } else {
            body(response).await.map(drop)
        }
    }
}

async fn body(response: Response) -> Result<Value> {
    let status = response.status();
    let text = in_time(KIND, async { response.text().await.map_err(failed) }).await?;
    if !status.is_success() {
        return Err(format!("opencode answered {status}: {}", quoted(&text)));
    }
    Ok(serde_json::from_str(&text).unwrap_or_default())
}
