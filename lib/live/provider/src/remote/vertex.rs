//! Google's Vertex AI: Messages through rawPredict, and Chat through its OpenAI-compatible endpoint.

mod account;
mod tokens;

use http::header::AUTHORIZATION;
use http::{StatusCode, Uri};

use self::account::Account;
use self::tokens::Tokens;
use super::address::{Address, GLOBAL, Place};
use super::client::{Call, Client};
use super::cloud::{self, Members};
use super::key::Key;
use super::redact::Secrets;
use super::settings::{Variable, first_set, word};
use super::{NO_SUCH_KEY, SettingsError};
use crate::{Fault, Protocol, Request, Response};

const CLAUDE: &str = "/publishers/anthropic/models/";

pub(super) struct Vertex {
    /// Down to the project and the location.
    address: Address,
    chat: Uri,
    count: Uri,
    probe: Uri,
    keys: Vec<Key>,
    /// Only if there is no key.
    tokens: Option<Tokens>,
}

pub(super) fn place(
    written: Option<Address>,
    region: Option<String>,
    variable: Variable,
) -> Result<Place, SettingsError> {
    let region =
        region.or_else(|| first_set(variable, &["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]));
    let region = word("region", region.as_deref().unwrap_or(GLOBAL), "-")?;
    let host = match region.as_str() {
        GLOBAL => "aiplatform".into(),
        "us" | "eu" => format!("aiplatform.{region}.rep"),
        _ => format!("{region}-aiplatform"),
    };
    let usual = || Address::parse(&format!("https://{host}.googleapis.com"));
    let address = written.map_or_else(usual, Ok)?;
    if address.path.as_ref().is_some_and(|path| path.contains("/projects/")) {
        return Err(SettingsError::new(
            "the url names a project",
            "end it at /v1, and set `project` and `region`",
        ));
    }
    Ok(Place { address, region: Some(region) })
}

/// The card has one price for all the locations that aren't global.
pub(super) fn priced_as(region: &str) -> &'static str {
    if region == GLOBAL { GLOBAL } else { "regional" }
}

impl Vertex {
    pub fn new(
        place: &Place,
        project: Option<String>,
        keys: Vec<Key>,
        secrets: Secrets,
        variable: Variable,
    ) -> Result<Self, SettingsError> {
        let account = keys.is_empty().then(|| Account::read(variable)).transpose()?;
        let project = project
            .or_else(|| {
                first_set(variable, &["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"])
            })
            .or_else(|| account.as_ref()?.project.clone())
            .ok_or_else(|| {
                SettingsError::new("Vertex has no project", "set `project` or GOOGLE_CLOUD_PROJECT")
            })?;
        let project = word("project", &project, "-.:")?;
        let mut address = place.address.clone();
        let (base, region) =
            (address.path.as_deref().unwrap_or("/v1"), place.region.as_deref().unwrap_or(GLOBAL));
        address.path = Some(format!("{base}/projects/{project}/locations/{region}"));
        Ok(Vertex {
            chat: address.fixed("/endpoints/openapi/chat/completions")?,
            count: address.fixed(&format!("{CLAUDE}count-tokens:rawPredict"))?,
            probe: address.fixed("/cachedContents?pageSize=1")?,
            address,
            keys,
            tokens: account.map(|account| Tokens::new(account, secrets, variable)).transpose()?,
        })
    }

    pub async fn send(&self, client: &Client, request: Request) -> Result<Response, Fault> {
        let Request { protocol, model, stream, credential, headers, body, .. } = request;
        let uri = match protocol {
            Protocol::Chat => self.chat.clone(),
            Protocol::CountTokens => self.count.clone(),
            Protocol::Messages => {
                let action = if stream { ":streamRawPredict" } else { ":rawPredict" };
                cloud::model_uri(&self.address, CLAUDE, &model, action)?
            }
            _ => return Err(Fault::NotSent("Vertex does not have this protocol")),
        };
        let mut call = client.post(uri, headers, body);
        let mut members = Members::of(call.body())?;
        if protocol.is_anthropic() {
            members.set_version(call.headers(), "vertex-2023-10-16");
        }
        match protocol {
            Protocol::Messages => members.remove("model"),
            // This endpoint wants a publisher, which the card's names for Google's own models lack.
            Protocol::Chat if !model.contains('/') => {
                members.set("model", format!("google/{model}"))
            }
            _ => {}
        }
        *call.body_mut() = members.bytes();
        let key = self.authorize(&mut call, credential).await?;
        let response = client.send(call).await?;
        if let (StatusCode::UNAUTHORIZED, Some(tokens)) = (response.status, &self.tokens) {
            tokens.forget(&key).await;
        }
        Ok(key.secrets.mask_response(match response.status.is_success() {
            true => response,
            false => cloud::error_in(protocol, response).await,
        }))
    }

    pub async fn probe(&self, client: &Client, credential: usize) -> Result<Call, Fault> {
        let mut call = client.get(self.probe.clone());
        self.authorize(&mut call, credential).await?;
        Ok(call)
    }

    async fn authorize(&self, call: &mut Call, credential: usize) -> Result<Key, Fault> {
        let key = match &self.tokens {
            Some(tokens) => tokens.current().await?,
            None => self.keys.get(credential).ok_or(NO_SUCH_KEY)?.clone(),
        };
        call.headers_mut().insert(AUTHORIZATION, key.bearer.clone());
        Ok(key)
    }
}
