//! The judge's part of `prism serve`.

mod body;
mod described;
mod idempotency;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Method, Response, StatusCode};
use prism_gateway::Refusal;
use prism_receipt::ReceiptId;
use prism_router::{Asked, Mount};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use self::idempotency::Keys;
use crate::judge::internal;
use crate::{Error, Judge, Judged, Problem, Reason, signed};

type Answer = (StatusCode, Bytes);

pub struct Routes {
    judge: Arc<Judge>,
    keys: Arc<Keys>,
}

impl Mount for Routes {
    fn takes(&self, method: &Method, path: &str) -> bool {
        match *method {
            Method::POST => matches!(path, "/verify" | "/verify-receipt"),
            Method::GET | Method::DELETE => path.starts_with("/replay/"),
            _ => false,
        }
    }

    fn answer(&self, asked: Asked) -> BoxFuture<'_, Result<Response<Bytes>, Refusal>> {
        Box::pin(async move {
            let deleted =
                asked.path.strip_prefix("/replay/").filter(|_| asked.method == Method::DELETE);
            if let Some(Ok(id)) = deleted.map(ReceiptId::from_typed) {
                self.keys.forget(&asked.caller.org, &id.to_string());
            }
            let answer = if asked.path == "/verify" {
                self.verify(asked).await
            } else {
                spawn_blocking(move || read(&asked))
                    .await
                    .unwrap_or_else(|why| Err(internal(why).into()))
            };
            answer.map(respond).or_else(|refusal| self.refused(refusal))
        })
    }

    fn refused(&self, refusal: Refusal) -> Result<Response<Bytes>, Refusal> {
        let wait = refusal.retry_after.map(|it| (RETRY_AFTER, it.as_secs().max(1).into()));
        let mut response = respond(refused(refusal));
        response.headers_mut().extend(wait);
        Ok(response)
    }

    fn paths(&self) -> Value {
        described::paths()
    }
}

impl Routes {
    pub fn new(judge: Arc<Judge>) -> Self {
        Routes { judge, keys: Arc::default() }
    }

    async fn verify(&self, asked: Asked) -> Result<Answer, Refusal> {
        let request = body::request(&asked.body)?;
        let claim = match self.keys.claim(&asked)? {
            idempotency::Claimed::Answered(answer) => return Ok(answer),
            idempotency::Claimed::New(claim) => claim,
        };
        let (judge, gateway) = (self.judge.clone(), asked.gateway.clone());
        // A client that left and tries again gets the verdict that it paid for.
        let work = asked.gateway.spawn(async move {
            let answer = told(&judge.judge(&gateway, asked.caller, request).await?);
            claim.into_iter().for_each(|claim| claim.settle(&answer));
            Ok::<_, Error>(answer)
        });
        Ok(work.await.map_err(internal)??)
    }
}

fn read(Asked { gateway, caller, method, path, body, .. }: &Asked) -> Result<Answer, Refusal> {
    let (home, org) = (&gateway.home, &caller.org);
    let answer = match path.strip_prefix("/replay/").map(ReceiptId::from_typed) {
        Some(Err(_)) => {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "that is not a receipt's id",
            ));
        }
        Some(Ok(id)) if method == Method::DELETE => {
            json!({"receipt_id": id, "forgotten": crate::forget(home, org, id)?})
        }
        Some(Ok(id)) => json!(crate::replay(home, org, id)?),
        None => {
            let (line, keys) =
                (body::receipt(body), signed::keys(home, false).map_err(Error::from)?);
            match signed::verified(&line, &keys) {
                Ok(it) => {
                    json!({"signature_valid": true, "receipt_id": it.stamp.id, "hash": it.hash})
                }
                Err(why) => json!({"signature_valid": false, "detail": why}),
            }
        }
    };
    Ok((StatusCode::OK, answer.to_string().into()))
}

fn told(judged: &Judged) -> Answer {
    let Some(error @ Problem { reason, detail }) = &judged.report.error else {
        return (StatusCode::OK, json!(judged).to_string().into());
    };
    let status = match reason {
        _ if *error == Problem::too_large() => StatusCode::PAYLOAD_TOO_LARGE,
        Reason::VerifierUnavailable | Reason::BudgetExceeded => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    problem(status, &reason.to_string(), detail, json!(judged))
}

fn refused(Refusal { status, code, message, retry_after, .. }: Refusal) -> Answer {
    let retryable = retry_after.is_some() || status.is_server_error();
    problem(status, &code.to_uppercase(), &message, json!({"retryable": retryable}))
}

/// As RFC 9457 has it.
fn problem(status: StatusCode, reason: &str, detail: &str, mut body: Value) -> Answer {
    (body["type"], body["title"]) = ("about:blank".into(), status.canonical_reason().into());
    (body["status"], body["reason"]) = (status.as_u16().into(), reason.into());
    body["detail"] = detail.into();
    (status, body.to_string().into())
}

fn respond((status, body): Answer) -> Response<Bytes> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    if !status.is_success() {
        let kind = HeaderValue::from_static("application/problem+json");
        response.headers_mut().insert(CONTENT_TYPE, kind);
    }
    response
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(_) => {
                Refusal::new(StatusCode::NOT_FOUND, "not_found", error.to_string())
            }
            Error::Unrecorded => Refusal::unrecorded(),
            // The cause may name files, so it goes only to the log.
            _ => {
                tracing::error!("{error}");
                let message = "the judge failed; the router's log has the cause";
                Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
            }
        }
    }
}
