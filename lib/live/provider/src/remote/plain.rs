//! An upstream that takes a protocol's own path and body, with a key in a header.

use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, Uri};

use super::address::Address;
use super::client::{Call, Client};
use super::key::Key;
use super::preset::Kind;
use super::redact::Secrets;
use super::{NO_SUCH_KEY, Preset, SettingsError, azure};
use crate::{Fault, Protocol, Request, Response};

const ANTHROPIC_KEY: HeaderName = HeaderName::from_static("x-api-key");
pub(super) const ANTHROPIC_VERSION: HeaderName = HeaderName::from_static("anthropic-version");
/// For a client that names none.
pub(super) const FIRST_VERSION: &str = "2023-06-01";

pub(super) struct Plain {
    /// In the order of `Protocol::ALL`.
    uris: Vec<Uri>,
    probe: Uri,
    key_header: Option<HeaderName>,
    keys: Vec<Key>,
    keyless: Arc<Secrets>,
}

impl Plain {
    pub fn new(
        preset: &Preset,
        address: &Address,
        keys: Vec<Key>,
        secrets: Secrets,
    ) -> Result<Self, SettingsError> {
        let uri = |protocol: &Protocol| {
            let api = if preset.kind == Kind::Azure { azure::api(*protocol) } else { "" };
            address.fixed(&format!("{api}{}", protocol.path()))
        };
        Ok(Plain {
            uris: Protocol::ALL.iter().map(uri).collect::<Result<_, _>>()?,
            probe: address.fixed(preset.probe.as_deref().unwrap_or("/models"))?,
            key_header: preset.key_header.as_ref().and_then(|name| name.parse().ok()),
            keys,
            keyless: secrets.into(),
        })
    }

    pub async fn send(&self, client: &Client, request: Request) -> Result<Response, Fault> {
        let uri = self.uris[request.protocol as usize].clone();
        let mut call = client.post(uri, request.headers, request.body);
        let secrets =
            self.authorize(&mut call, request.credential, request.protocol.is_anthropic())?;
        Ok(secrets.mask_response(client.send(call).await?))
    }

    pub fn probe(&self, client: &Client, credential: usize) -> Result<Call, Fault> {
        self.keyed(client.get(self.probe.clone()), credential)
    }

    pub fn keyed(&self, mut call: Call, credential: usize) -> Result<Call, Fault> {
        self.authorize(&mut call, credential, self.key_header == Some(ANTHROPIC_KEY))?;
        Ok(call)
    }

    fn authorize(
        &self,
        call: &mut Call,
        credential: usize,
        anthropic: bool,
    ) -> Result<&Arc<Secrets>, Fault> {
        let headers = call.headers_mut();
        if anthropic {
            headers.entry(ANTHROPIC_VERSION).or_insert(HeaderValue::from_static(FIRST_VERSION));
        }
        if self.keys.is_empty() {
            return Ok(&self.keyless);
        }
        let key = self.keys.get(credential).ok_or(NO_SUCH_KEY)?;
        match &self.key_header {
            Some(name) => headers.insert(name, key.bare.clone()),
            None => headers.insert(AUTHORIZATION, key.bearer.clone()),
        };
        // Servers that copy Messages differ on which of the two headers they read.
        if anthropic {
            headers.insert(ANTHROPIC_KEY, key.bare.clone());
        }
        Ok(&key.secrets)
    }
}
