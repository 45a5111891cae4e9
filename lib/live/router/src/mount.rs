//! Routes that the host adds, under the router's own keys and limits.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method};
use prism_gateway::{Caller, Gateway, Refusal};
use serde_json::Value;

pub trait Mount: Send + Sync {
    /// `path` has no `/v1`.
    fn takes(&self, method: &Method, path: &str) -> bool;

    /// With JSON, unless it says otherwise.
    fn answer(&self, asked: Asked) -> BoxFuture<'_, Result<http::Response<Bytes>, Refusal>>;

    /// Its own way to say what the router refused. By default it has none.
    fn refused(&self, refusal: Refusal) -> Result<http::Response<Bytes>, Refusal> {
        Err(refusal)
    }

    /// Its members of the OpenAPI description's `paths`.
    fn paths(&self) -> Value;
}

pub struct Asked {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    /// It may see and do what concerns every org, as it may read the metrics.
    pub is_operator: bool,
    pub method: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub(crate) fn described(own: &str, mounts: &[Arc<dyn Mount>]) -> String {
    let mut description: Value = serde_json::from_str(own).unwrap_or_default();
    for mount in mounts {
        let paths = mount.paths().as_object().cloned().unwrap_or_default();
        paths.into_iter().for_each(|(path, item)| description["paths"][path] = item);
    }
    format!("{description:#}\n")
}
