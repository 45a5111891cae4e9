use std::sync::{Arc, Mutex};

use prism_runtime::{Host, Local, Settings};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::rig::{Rig, has};

async fn listen() -> (TcpListener, Rig) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let rig = Rig::new(&format!("[local]\nollama = 'http://{}'", listener.local_addr().unwrap()));
    (listener, rig)
}

/// It keeps the name of each model that it is asked to run.
async fn daemon(listener: TcpListener, ran: Arc<Mutex<Vec<Value>>>) {
    loop {
        let (mut stream, mut head) =
            (BufReader::new(listener.accept().await.unwrap().0), String::new());
        while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await.unwrap() > 0 {}
        let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body).await.unwrap();
        let answer = match head.split(' ').nth(1) {
            Some("/api/tags") => json!({"models": [
                {"name": "smol:latest", "digest": "1"},
                {"name": "big:120b-cloud", "digest": "2"},
                {"name": "renamed:latest", "digest": "3", "remote_host": "https://ollama.com:443"},
            ]}),
            Some("/api/show") => {
                json!({"modelfile": format!("# FROM smol\n\nFROM /m/blobs/sha256-{}\nTEMPLATE x", "ab".repeat(32))})
            }
            _ => {
                let model = serde_json::from_slice::<Value>(&body).unwrap()["model"].take();
                ran.lock().unwrap().push(model.clone());
                json!({"model": model, "choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}})
            }
        };
        let response = format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{answer}");
        stream.write_all(response.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
async fn ollamas_own_models_are_forwarded_and_its_clouds_are_not() {
    let ((listener, rig), ran) = (listen().await, Arc::default());
    let daemon = tokio::spawn(daemon(listener, Arc::clone(&ran)));
    let listed = rig.local.ollama_models().await.unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it.name)), ["smol:latest"]);
    for model in ["ollama:smol:latest", "ollama/smol", "local/smol", "smol"] {
        has(
            &rig.ask(json!({"model": model})).await.receipt,
            json!({
                "provider": "local", "model": "smol:latest", "usage": {"input": 3, "output": 4}, "tags": null,
                "digests": {"weights": format!("sha256:{}", "ab".repeat(32))},
            }),
        );
    }
    for model in ["ollama:big:120b-cloud", "ollama:renamed"] {
        rig.ask(json!({"model": model})).await.is_error(400, "model_not_local", "another machine");
    }
    rig.ask(json!({"model": "ollama:none"})).await.is_error(
        404,
        "model_not_found",
        "no model none",
    );
    assert_eq!(*ran.lock().unwrap(), ["smol:latest"; 4]);
    assert!(
        rig.gateway
            .offered("acme")
            .await
            .unwrap()
            .iter()
            .any(|it| it.model == "ollama:smol:latest")
    );

    daemon.abort();
    let _ = daemon.await;
    rig.ask(json!({"model": "smol"})).await.is_error(
        502,
        "backend_unavailable",
        "Ollama's daemon at",
    );
    assert_eq!(rig.ask(json!({})).await.status, 200);
}

#[tokio::test]
async fn a_daemon_that_never_answers_keeps_no_other_model_from_serving() {
    let (_silent, rig) = listen().await;
    for model in ["gpt-5.4", "tiny", "other"] {
        assert_eq!(rig.ask(json!({"model": model})).await.status, 200);
    }
}

#[test]
fn a_daemon_on_another_machine_is_not_local() {
    let settings =
        Settings { ollama: Some("http://gpu.example:11434".into()), ..Settings::default() };
    let made = Local::new(settings, Host::new("m".into(), "p".into(), Vec::new()));
    assert!(made.is_err_and(|why| why.contains("not on this machine")));
}
