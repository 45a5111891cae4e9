//! The transport of 2024-11-05: answers come on one event stream, whose first event says where to post.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use futures_util::StreamExt;
use reqwest::{Client, Url};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::StreamableHttpClient;

use super::session::{MESSAGE_BYTES_MAX, cause_of};
use super::web::Web;

pub(super) struct Sse {
    client: Client,
    endpoint: Url,
    events: BoxedSseResponse,
    /// Why the stream broke, which a transport has no other way to say.
    broke: Arc<OnceLock<String>>,
}

impl Sse {
    pub async fn open(web: &Web, broke: Arc<OnceLock<String>>) -> Result<Self, String> {
        let (client, url) = (web.client.clone(), web.url.as_str().into());
        let headers = HashMap::new();
        let opening = client.get_stream_with_max_sse_event_size(
            url,
            None,
            None,
            None,
            headers,
            MESSAGE_BYTES_MAX,
        );
        let mut events = opening.await.map_err(|why| cause_of(&why))?;
        let endpoint = loop {
            let event = events.next().await.ok_or("its stream ended with no `endpoint` event")?;
            let event = event.map_err(|why| cause_of(&why))?;
            if event.event.as_deref() == Some("endpoint") {
                break web.url.join(event.data.unwrap_or_default().trim());
            }
        };
        match endpoint.ok().filter(|it| it.origin() == web.url.origin()) {
            Some(endpoint) => Ok(Sse { client, endpoint, events, broke }),
            None => Err("its `endpoint` event names another origin, so nothing was sent".into()),
        }
    }
}

impl Transport<RoleClient> for Sse {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request = self.client.post(self.endpoint.clone()).json(&message);
        async move {
            let sent = request.send().await.map_err(|why| io::Error::other(cause_of(&why)));
            match sent?.status() {
                status if status.is_success() => Ok(()),
                status => Err(io::Error::other(format!("HTTP {status}"))),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?;
            let event = event.map_err(|why| self.broke.set(cause_of(&why))).ok()?;
            let data = event.data.filter(|_| event.event.is_none_or(|name| name == "message"));
            if let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
