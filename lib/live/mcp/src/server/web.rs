//! Streamable HTTP. It keeps no sessions, so a client that has gone costs nothing.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONNECTION, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::{MESSAGE_BYTES_MAX, ServeError, Server};

const PATH: &str = "/mcp";
const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// Each has one call in flight. It is under macOS's usual limit of 256 open files.
const CONNECTIONS_MAX: usize = 128;
/// A connection that says nothing gives up its place.
const HEADERS_WITHIN: Duration = Duration::from_secs(30);
/// Time for a save to finish, and less than a supervisor waits before it kills.
const DRAIN_WITHIN: Duration = Duration::from_secs(5);
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// Who may call.
pub struct Access {
    /// The bearer token. Only loopback can go without.
    pub token: Option<String>,
    /// What a `Host` header may name, beside loopback and the address itself.
    pub hosts: Vec<String>,
}

/// A server that has its port.
pub struct Listening {
    listener: TcpListener,
    address: SocketAddr,
    front: Arc<Front>,
}

struct Front {
    service: StreamableHttpService<Arc<Server>, NeverSessionManager>,
    token: Option<String>,
}

impl Server {
    pub async fn listen(
        self,
        address: SocketAddr,
        access: Access,
    ) -> Result<Listening, ServeError> {
        let failed = |why: String| ServeError::Listen(address, why);
        if access.token.is_none() && !address.ip().is_loopback() {
            return Err(failed("an address off loopback always needs the token".into()));
        }
        let listener = TcpListener::bind(address).await.map_err(|why| failed(why.to_string()))?;
        let address = listener.local_addr().map_err(|why| failed(why.to_string()))?;
        let hosts = LOOPBACK_NAMES.map(String::from).into_iter().chain(access.hosts);
        // No page is served from these, so every page in a browser is refused.
        let origins = LOOPBACK_NAMES.map(|name| format!("http://{name}:{}", address.port()));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(hosts.chain([address.ip().to_string()]))
            .with_allowed_origins(origins)
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MESSAGE_BYTES_MAX);
        let server = Arc::new(self);
        let service =
            StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config);
        Ok(Listening { listener, address, front: Arc::new(Front { service, token: access.token }) })
    }
}

impl Listening {
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    /// After `stop`, calls in flight get a few seconds to finish.
    pub async fn serve(self, stop: impl Future) {
        let connections = GracefulShutdown::new();
        tokio::select! {
            () = self.accept(&connections) => {}
            _ = stop => {}
        }
        let _ = timeout(DRAIN_WITHIN, connections.shutdown()).await;
    }

    async fn accept(self, connections: &GracefulShutdown) {
        let (room, mut http) = (Arc::new(Semaphore::new(CONNECTIONS_MAX)), http1::Builder::new());
        http.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN);
        while let Ok(place) = room.clone().acquire_owned().await {
            let Ok((socket, _)) = self.listener.accept().await else {
                sleep(ACCEPT_AGAIN_AFTER).await;
                continue;
            };
            let (front, _) = (self.front.clone(), socket.set_nodelay(true));
            let service = service_fn(move |request| {
                let front = front.clone();
                async move { Ok::<_, Infallible>(front.answer(request).await) }
            });
            let connection =
                connections.watch(http.serve_connection(TokioIo::new(socket), service));
            tokio::spawn(async move { (connection.await.is_ok(), place).0 });
        }
    }
}

type Answer = Response<BoxBody<Bytes, Infallible>>;

impl Front {
    async fn answer(&self, request: Request<Incoming>) -> Answer {
        if request.uri().path().trim_end_matches('/') != PATH {
            return refusal(StatusCode::NOT_FOUND, format!("MCP is served at {PATH}\n"));
        } else if !self.admits(request.headers().get(AUTHORIZATION)) {
            let why = "send this server's token as `Authorization: Bearer TOKEN`\n";
            let mut refusal = refusal(StatusCode::UNAUTHORIZED, why.into());
            refusal.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return refusal;
        }
        self.service.handle(request).await
    }

    fn admits(&self, header: Option<&HeaderValue>) -> bool {
        let given = header.and_then(|it| it.to_str().ok()?.split_once(' '));
        // The time taken to compare digests says nothing about the token.
        self.token.as_ref().is_none_or(|token| {
            given.is_some_and(|(scheme, given)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && Sha256::digest(given.trim()) == Sha256::digest(token)
            })
        })
    }
}

fn refusal(status: StatusCode, why: String) -> Answer {
    let mut answer = Response::new(why.boxed());
    *answer.status_mut() = status;
    answer.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    answer
}
