//! The tools that reach the web, and the client that they share.

mod address;
mod fetch;
mod search;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use address::{Resolver, is_global};
pub use fetch::Fetch;
use reqwest::{ClientBuilder, Response, redirect};
use rustls::{ClientConfig, RootCertStore};
pub use search::Search;

use crate::Result;

/// Several times the largest ordinary page.
const BODY_BYTES_MAX: usize = 5 << 20;
/// For the whole call: names, redirects, the body and its rendering.
const TIMEOUT: Duration = Duration::from_secs(30);

/// It trusts the system's roots, which the first call loads. It takes no proxy from the
/// environment, and follows no redirect.
pub fn client_builder() -> ClientBuilder {
    static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    });
    // rustls deprecates ring for having no post-quantum key exchange. aws-lc is far heavier.
    #[expect(deprecated)]
    let ciphers = rustls::crypto::ring::default_provider();
    let tls = ClientConfig::builder_with_provider(ciphers.into())
        .with_safe_default_protocol_versions()
        .expect("ring has ciphers for TLS 1.2 and 1.3")
        .with_root_certificates(ROOTS.clone())
        .with_no_client_auth();
    ClientBuilder::new()
        .tls_backend_preconfigured(tls)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("prism/", env!("CARGO_PKG_VERSION")))
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| format!("it did not finish within {TIMEOUT:?}");
    tokio::time::timeout(TIMEOUT, work).await.map_err(late)?
}

/// In the charset that its headers name.
async fn body(mut response: Response) -> Result<String> {
    let mut bounded = http::Response::new(Vec::new());
    *bounded.headers_mut() = response.headers().clone();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        if bounded.body().len() + chunk.len() > BODY_BYTES_MAX {
            return Err(
                format!("the reply is over the limit of {} MiB", BODY_BYTES_MAX >> 20).into()
            );
        }
        bounded.body_mut().extend(&chunk);
    }
    Ok(Response::from(bounded).text().await?)
}

/// The innermost, since reqwest's own says little, and may hold a URL with a password.
fn cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let innermost = std::iter::successors(Some(error), |it| it.source()).last();
    format!("the request failed: {}", innermost.unwrap_or(error))
}
