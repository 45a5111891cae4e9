//! Each upstream against a server on loopback. No real provider is called.

#![allow(clippy::unwrap_used)]

mod azure;
mod bedrock;
mod billing;
mod mock;
mod plain;
mod server;
mod settings;
mod vertex;

use futures_util::TryStreamExt;
use prism_provider::{Http, Protocol, Request, Response, Settings, SettingsError};
use serde_json::Value;

fn named(provider: &str) -> Settings {
    Settings { provider: Some(provider.into()), ..Settings::default() }
}

fn at(provider: &str, url: &str) -> Settings {
    Settings { url: Some(url.into()), ..named(provider) }
}

fn in_region(region: &str, settings: Settings) -> Settings {
    Settings { region: Some(region.into()), ..settings }
}

fn build(settings: Settings, variables: &[(&str, &str)]) -> Result<Http, SettingsError> {
    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    Http::new(settings, &variable)
}

fn request(protocol: Protocol, body: Value) -> Request {
    Request {
        protocol,
        model: body["model"].as_str().unwrap_or("m").into(),
        stream: body["stream"] == true,
        credential: 0,
        context: <_>::default(),
        headers: Default::default(),
        body: body.to_string().into(),
    }
}

async fn text(response: Response) -> String {
    String::from_utf8(response.body.try_collect::<Vec<_>>().await.unwrap().concat()).unwrap()
}

async fn json(response: Response) -> Value {
    serde_json::from_str(&text(response).await).unwrap()
}
