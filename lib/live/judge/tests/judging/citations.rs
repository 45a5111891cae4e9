use std::sync::{Arc, Mutex};

use prism_judge::{ArtifactType, Request};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::rig::*;

const FEED: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">
  <title>arXiv Query</title><opensearch:totalResults>1</opensearch:totalResults>
  <entry><id>http://arxiv.org/abs/2401.00001v2</id><title>Pruning
    &amp; Small Models</title>
    <summary>Pruning a model of 7 billion weights cuts its latency by 31.2%.</summary></entry>
</feed>"#;
const ERROR: &str = r#"<feed xmlns="http://www.w3.org/2005/Atom"><totalResults>1</totalResults>
  <entry><id>http://arxiv.org/api/errors#incorrect_id_format</id><title>Error</title></entry></feed>"#;
const WORK: &str = r#"{"status": "ok", "message-type": "work", "message": {"title": ["On <i>Tides</i>"],
  "abstract": "<jats:p>The tides follow the moon closely.</jats:p>"}}"#;

/// The status and the body for a path.
type Registry = fn(&str) -> (u16, &'static str);

fn registry(path: &str) -> (u16, &'static str) {
    match path {
        "/works/10.1000%2Ftides" => (200, WORK),
        "/works/10.5281%2Fzenodo.1/agency" => {
            (200, r#"{"message": {"agency": {"id": "datacite"}}}"#)
        }
        _ if path.starts_with("/api/query?") => (200, FEED),
        _ => (404, "Resource not found."),
    }
}

/// The configuration that names it, and the requests that it gets.
async fn serve(answer: Registry) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, seen) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let kept = seen.clone();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(socket.read_u8().await.unwrap().into());
            }
            let (status, body) = answer(head.split(' ').nth(1).unwrap());
            kept.lock().unwrap().push(head);
            let response = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
            socket.write_all(response.as_bytes()).await.unwrap();
        }
    });
    (
        format!("{TWO}arxiv_url = '{url}'\ncrossref_url = '{url}/'\nmailto = 'me@example.org'\n"),
        seen,
    )
}

fn cited(citations: Value) -> Request {
    Request { artifact_type: ArtifactType::Citations, ..request(&citations.to_string()) }
}

#[tokio::test]
async fn each_citation_is_settled_by_the_first_check_that_it_fails() {
    let (config, seen) = serve(registry).await;
    let reader = |it: &Asked| match () {
        () if it.user.contains("slows") => fail(it, "cuts its latency", "major", "It is faster."),
        () if it.user.contains("memory") => with(pass(it), json!({"outcome": "uncertain"})),
        () => pass(it),
    };
    let (paper, title) = ("arXiv:2401.00001", "Pruning and small models");
    let cases = [
        (paper, title, "Latency falls 31%.", "KEEP"),
        ("2401.00002", title, "Latency falls.", "DROP"),
        (paper, "Attention for Tall Trees", "Latency falls.", "FIX METADATA"),
        (paper, title, "Latency falls 45 percent.", "FIX TO MATCH SOURCE"),
        (paper, title, "It has 7 million weights.", "FIX TO MATCH SOURCE"),
        (paper, title, "Pruning slows it.", "FIX TO MATCH SOURCE"),
        (paper, title, "Pruning saves memory.", "RETRIEVE FULL TEXT"),
        ("doi:10.1000/a?b#c/..x", "", "Tides follow the moon.", "DROP"),
        ("https://doi.org/10.1000/tides", "On tides", "Tides follow the moon.", "KEEP"),
        ("10.1000/tides", "On tides", "90% of tides follow it.", "RETRIEVE FULL TEXT"),
        ("10.5281/zenodo.1", "", "There is data.", "RETRIEVE MANUALLY"),
        ("my notes", "", "It is so.", "RETRIEVE MANUALLY"),
    ];
    let citations = cases.map(|it| json!({"identifier": it.0, "title": it.1, "claim": it.2}));
    let judged = Rig::new(&config, able(reader)).judge(cited(json!(citations))).await;
    let actions = Vec::from_iter(judged.report.citation_results.iter().map(|it| it.action));
    assert_eq!((&*word(&judged), actions), ("refuse", cases.map(|it| it.3).to_vec()));
    let seen = seen.lock().unwrap().concat();
    assert_eq!(seen.matches("GET /api/query").count(), 1);
    assert!(seen.contains("?id_list=2401.00001%2C2401.00002&max_results=2 "), "{seen}");
    assert!(seen.contains("GET /works/10.1000%2Fa%3Fb%23c%2F..x "), "{seen}");
    assert!(seen.contains("(mailto:me@example.org)"));
}

#[tokio::test]
async fn only_a_reader_that_caught_the_control_accepts() {
    let config = serve(registry).await.0 + "groundedness_model = 'grok-4.3'";
    let request = cited(json!([{"identifier": "2401.00001", "claim": "Latency falls."}]));
    let rig = Rig::new(&config, able(pass));
    assert_eq!(rig.word(request.clone()).await, "accept");
    assert!(rig.asked().iter().all(|it| it.model == "grok-4.3"));
    assert_eq!(Rig::new(&config, pass).word(request).await, "escalate");
}

#[tokio::test]
async fn a_registry_that_gives_no_clear_answer_escalates() {
    let both = json!([{"identifier": "2401.00001", "claim": "x"}, {"identifier": "10.1000/x", "claim": "x"}]);
    let answers: [Registry; 5] = [
        |_| (429, ""),
        |_| (404, "<html>No such page</html>"),
        |_| (200, "<html>Sign in</html>"),
        |_| (200, ERROR),
        |_| (200, &FEED[..300]),
    ];
    for answer in answers {
        let judged = Rig::new(&serve(answer).await.0, able(pass)).judge(cited(both.clone())).await;
        assert_eq!(word(&judged), "escalate");
        assert!(judged.report.citation_results.iter().all(|it| it.action == "RETRIEVE MANUALLY"));
    }
}

#[tokio::test]
async fn what_is_not_a_list_of_claims_is_refused() {
    let rig = Rig::new(&serve(registry).await.0, able(pass));
    let many = json!(vec![json!({"claim": "x"}); 51]);
    for bad in [
        json!([]),
        json!({}),
        json!([{"claim": " "}]),
        json!([{"claim": "x", "identifier": 1}]),
        many,
    ] {
        assert_eq!(rig.word(cited(bad)).await, "INVALID_ARTIFACT");
    }
}
