//! A gateway in a scratch home, with the scripted engine as `local` and the mock as `cloud`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use prism_chain::{Options, Status, verify};
use prism_gateway::{Caller, Config, Content, Gateway, Reply, Setup};
use prism_ledger::{Home, sources};
use prism_provider::{Mock, Protocol};
use prism_receipt::Keyring;
use prism_runtime::{Host, Local, Memory};
use serde_json::{Value, json};

pub const PLAIN: &str = "{% for m in messages %}<|turn|>{{ m.role }} {{ m.content }}<|end|> {% endfor %}\
    {% if add_generation_prompt %}<|turn|>assistant {% endif %}";
pub const MIB: u64 = 1 << 20;

pub struct Rig {
    pub folder: tempfile::TempDir,
    pub gateway: Arc<Gateway>,
    pub local: Arc<Local>,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// For a stream, the list of its events.
    pub body: Value,
    pub receipt: Value,
}

/// A header and no weights. A token takes 64 KiB, and it was trained for 32,768.
pub fn gguf(name: &str) -> Vec<u8> {
    let text = |it: &str| [&(it.len() as u64).to_le_bytes(), it.as_bytes()].concat();
    let mut file =
        [&b"GGUF"[..], &3_u32.to_le_bytes(), &0_u64.to_le_bytes(), &6_u64.to_le_bytes()].concat();
    for (key, value) in [("general.architecture", "llama"), ("general.name", name)] {
        file.extend([text(key), 8_u32.to_le_bytes().into(), text(value)].concat());
    }
    let numbers = [
        ("context_length", 32_768_u32),
        ("block_count", 16),
        ("embedding_length", 1024),
        ("attention.head_count", 8),
    ];
    for (key, value) in numbers {
        file.extend(
            [text(&format!("llama.{key}")), 4_u32.to_le_bytes().into(), value.to_le_bytes().into()]
                .concat(),
        );
    }
    file.resize(file.len().next_multiple_of(32), 0);
    file
}

pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn chat(more: Value) -> Value {
    with(
        json!({"model": "tiny", "messages": [{"role": "user", "content": "a secret prompt"}]}),
        more,
    )
}

impl Rig {
    /// It has the model `tiny`.
    pub fn new(config: &str) -> Self {
        Rig::hosted(config, |_| {})
    }

    pub fn hosted(config: &str, change: impl FnOnce(&mut Host)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let engine = std::env::current_exe().unwrap().with_file_name("../examples/scripted_engine");
        let mut host = Host::new(folder.path().join("models"), engine, Vec::new());
        host.memory = || Some(Memory { total_bytes: 1 << 40, available_bytes: 1 << 40 });
        host.gpu_memory = || None;
        change(&mut host);
        let local = Arc::new(Local::new(Config::table(config, "local").unwrap(), host).unwrap());
        let setup = Setup::new(Config::parse(config).unwrap());
        let setup =
            setup.with_upstream("local", local.clone()).with_upstream("cloud", Arc::new(Mock));
        let gateway = Gateway::open(setup, &Home::at(folder.path())).unwrap();
        let rig = Rig { folder, gateway, local };
        rig.add("tiny");
        rig
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("models").join(name)
    }

    pub fn add(&self, model: &str) {
        let path = self.file(&format!("{model}.gguf"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, gguf(model)).unwrap();
        self.script(model, json!({}));
    }

    pub fn script(&self, model: &str, more: Value) {
        let script = with(json!({"template": PLAIN, "say": ["Hello", " there"]}), more);
        fs::write(self.file(&format!("{model}.json")), script.to_string()).unwrap();
    }

    /// The lines of this sort that the model's engines got.
    pub fn orders(&self, model: &str, sort: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.file(&format!("{model}.log"))).unwrap_or_default();
        log.lines()
            .filter_map(|line| line.parse::<Value>().ok())
            .filter(|it| it.get(sort).is_some())
            .collect()
    }

    pub fn job(&self) -> Value {
        self.orders("tiny", "Generate").pop().unwrap()["Generate"][1].take()
    }

    pub fn prompt(&self) -> String {
        self.job()["prompt"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
    }

    pub fn send(
        &self,
        org: &str,
        protocol: Protocol,
        body: Value,
    ) -> impl Future<Output = Reply> + use<> {
        let (gateway, caller) = (self.gateway.clone(), Caller::new(org, "router"));
        async move { gateway.call(caller, protocol, &<_>::default(), Ok(body.to_string().into())).await }
    }

    pub fn start(&self, more: Value) -> tokio::task::JoinHandle<Reply> {
        tokio::spawn(self.send("acme", Protocol::Chat, chat(more)))
    }

    pub async fn ask(&self, more: Value) -> Answer {
        self.read(self.send("acme", Protocol::Chat, chat(more)).await).await
    }

    pub async fn read(&self, Reply { request, status, headers, content }: Reply) -> Answer {
        let body = match content {
            Content::Whole { body, .. } => serde_json::from_slice(&body).unwrap(),
            Content::Stream(mut chunks) => {
                let mut text = String::new();
                while let Some(Ok(chunk)) = chunks.recv().await {
                    text += str::from_utf8(&chunk).unwrap();
                }
                let data = text.lines().filter_map(|it| it.strip_prefix("data: "));
                data.map(|it| it.parse().unwrap_or(json!(it))).collect()
            }
        };
        let receipt = self.receipts().into_iter().find(|it| it["request"] == request).unwrap();
        Answer { status: status.as_u16(), headers, body, receipt }
    }

    /// Every receipt's body, once the chains have been verified.
    pub fn receipts(&self) -> Vec<Value> {
        let home = Home::at(self.folder.path());
        let (files, keys) =
            (sources(&[home.receipts()]).unwrap(), Keyring::new(home.public_keys().unwrap()));
        let text: String = files.iter().map(|it| fs::read_to_string(&it.path).unwrap()).collect();
        let inputs = files.into_iter().map(|it| it.into_input(Arc::new(drop))).collect();
        let verified =
            verify(inputs, Options { keys: Some(&keys), ..Options::default() }, || ()).unwrap();
        assert!(text.is_empty() || verified.proof().status == Status::Verified);
        assert!(!text.contains("secret"), "{text}");
        text.lines().map(|line| line.parse::<Value>().unwrap()["body"].take()).collect()
    }

    pub async fn is_running(&self, jobs: usize) {
        until(|| self.local.status().iter().map(|it| it.running).sum::<usize>() == jobs).await;
    }
}

pub async fn until(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
}

impl Answer {
    pub fn message(&self) -> &Value {
        assert_eq!(self.status, 200, "{}", self.body);
        &self.body["choices"][0]["message"]
    }

    /// All that a stream's deltas have in this member.
    pub fn joined(&self, member: &str) -> String {
        let events = self.body.as_array().unwrap().iter();
        events.filter_map(|it| it["choices"][0]["delta"][member].as_str()).collect()
    }

    #[track_caller]
    pub fn is_error(&self, status: u16, code: &str, words: &str) {
        let error = &self.body["error"];
        assert_eq!((self.status, &error["code"]), (status, &json!(code)), "{}", self.body);
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
        assert_eq!(self.receipt["reason"], code);
    }
}

/// `found` has all that `expected` does, where `null` stands for an absent member.
#[track_caller]
pub fn has(found: &Value, expected: Value) {
    fn holds(found: &Value, expected: &Value) -> bool {
        match (found, expected) {
            (_, Value::Object(members)) => members.iter().all(|(name, it)| holds(&found[name], it)),
            (Value::Array(all), Value::Array(items)) => {
                all.len() == items.len() && all.iter().zip(items).all(|(a, b)| holds(a, b))
            }
            _ => found == expected,
        }
    }
    assert!(holds(found, &expected), "expected {expected}\nin {found}");
}
