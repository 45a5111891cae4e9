//! Amazon Bedrock: Messages through InvokeModel, and OpenAI's protocols as they are.

mod events;
mod signer;

use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use http::header::AUTHORIZATION;
use serde_json::{Value, json};

use self::signer::Signer;
use super::address::{Address, Place};
use super::client::{Call, Client};
use super::cloud::{self, Members};
use super::key::Key;
use super::redact::Secrets;
use super::settings::{Variable, first_set, word};
use super::{NO_SUCH_KEY, SettingsError};
use crate::{Fault, Protocol, Request, Response};

/// A model's id that starts with one of these names where it runs, and is priced by that.
const PROFILES: [&str; 9] = ["global", "us", "eu", "apac", "au", "jp", "in", "ca", "us-gov"];

pub(super) struct Bedrock {
    address: Address,
    chat: Uri,
    responses: Uri,
    probe: Uri,
    keys: Vec<Key>,
    /// Only if there is no key.
    signer: Option<Signer>,
}

pub(super) fn place(
    written: Option<Address>,
    region: Option<String>,
    variable: Variable,
) -> Result<Place, SettingsError> {
    let in_host = written.as_ref().and_then(|address| {
        let mut labels =
            address.host.split('.').skip_while(|it| !it.starts_with("bedrock-runtime"));
        labels.nth(1).filter(|it| it.ends_with(|c: char| c.is_ascii_digit())).map(String::from)
    });
    if region.is_some() && in_host.is_some() && region != in_host {
        return Err(SettingsError::new("the url is in another region", "remove `region` or `url`"));
    }
    let region =
        region.or(in_host).or_else(|| first_set(variable, &["AWS_REGION", "AWS_DEFAULT_REGION"]));
    let region = region
        .ok_or_else(|| SettingsError::new("Bedrock has no region", "set `region` or AWS_REGION"))?;
    let region = word("region", &region, "-")?;
    let usual = || Address::parse(&format!("https://bedrock-runtime.{region}.amazonaws.com"));
    let mut address = written.map_or_else(usual, Ok)?;
    address.cut_at(&["/openai/", "/model/"]);
    Ok(Place { address, region: Some(region) })
}

pub(super) fn is_profile(model: &str) -> bool {
    model.split_once('.').is_some_and(|(start, _)| PROFILES.contains(&start))
}

impl Bedrock {
    pub fn new(
        place: &Place,
        keys: Vec<Key>,
        secrets: Secrets,
        variable: Variable,
    ) -> Result<Self, SettingsError> {
        let Place { address, region } = place;
        let signer = || Signer::new(region.clone().unwrap_or_default(), secrets, variable);
        Ok(Bedrock {
            chat: address.fixed("/openai/v1/chat/completions")?,
            responses: address.fixed("/openai/v1/responses")?,
            // The one list that the runtime's host has.
            probe: address.fixed("/async-invoke?maxResults=1")?,
            address: address.clone(),
            signer: keys.is_empty().then(signer).transpose()?,
            keys,
        })
    }

    pub async fn send(&self, client: &Client, request: Request) -> Result<Response, Fault> {
        let Request { protocol, model, stream, credential, headers, body, .. } = request;
        let uri = match protocol {
            Protocol::Chat => self.chat.clone(),
            Protocol::Responses => self.responses.clone(),
            Protocol::Embeddings => {
                return Err(Fault::NotSent("Bedrock has no embeddings in this protocol"));
            }
            Protocol::Messages | Protocol::CountTokens => {
                let action = match protocol {
                    Protocol::CountTokens => "/count-tokens",
                    _ if stream => "/invoke-with-response-stream",
                    _ => "/invoke",
                };
                cloud::model_uri(&self.address, "/model/", &model, action)?
            }
        };
        let mut call = client.post(uri, headers, body);
        if protocol.is_anthropic() {
            as_invocation(&mut call, protocol)?;
        }
        let secrets = self.authorize(&mut call, credential)?;
        let mut response = client.send(call).await?;
        Ok(secrets.mask_response(match protocol {
            _ if !response.status.is_success() => cloud::error_in(protocol, response).await,
            Protocol::CountTokens => {
                let count = cloud::small_json(&mut response.body).await?["inputTokens"].as_u64();
                let count = count.ok_or(Fault::Broken("the upstream's response has no count"))?;
                cloud::with_json(response, json!({"input_tokens": count}).to_string())
            }
            Protocol::Messages if stream => events::as_sse(response),
            _ => response,
        }))
    }

    pub fn probe(&self, client: &Client, credential: usize) -> Result<Call, Fault> {
        let mut call = client.get(self.probe.clone());
        self.authorize(&mut call, credential)?;
        Ok(call)
    }

    fn authorize(&self, call: &mut Call, credential: usize) -> Result<&Arc<Secrets>, Fault> {
        if let Some(signer) = &self.signer {
            signer
                .sign(call, SystemTime::now())
                .ok_or(Fault::NotSent("the request could not be signed"))?;
            return Ok(&signer.secrets);
        }
        let key = self.keys.get(credential).ok_or(NO_SUCH_KEY)?;
        call.headers_mut().insert(AUTHORIZATION, key.bearer.clone());
        Ok(&key.secrets)
    }
}

fn as_invocation(call: &mut Call, protocol: Protocol) -> Result<(), Fault> {
    let mut members = Members::of(call.body())?;
    members.remove("model");
    members.remove("stream");
    members.set_version(call.headers(), "bedrock-2023-05-31");
    let mut betas: Vec<String> = members.get("anthropic_beta").unwrap_or_default();
    let lists = call.headers().get_all("anthropic-beta").iter().filter_map(|it| it.to_str().ok());
    for beta in lists.flat_map(|list| list.split(',')).map(str::trim) {
        if !beta.is_empty() && !betas.iter().any(|it| it == beta) {
            betas.push(beta.into());
        }
    }
    if call.headers_mut().remove("anthropic-beta").is_some() && !betas.is_empty() {
        members.set("anthropic_beta", betas);
    }
    *call.body_mut() = match protocol {
        Protocol::CountTokens => {
            // It counts only what it could run, which needs room for more than the thinking.
            let thinking =
                members.get::<Value>("thinking").and_then(|it| it["budget_tokens"].as_u64());
            members.set("max_tokens", thinking.unwrap_or(0).saturating_add(1024));
            let body = BASE64_STANDARD.encode(members.bytes());
            json!({"input": {"invokeModel": {"body": body}}}).to_string().into()
        }
        _ => members.bytes(),
    };
    Ok(())
}
