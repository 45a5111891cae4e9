//! A second writer that shares no code with Prism's, and will sign anything.

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer, SigningKey};
use prism_receipt::{PublicKey, SecretKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub fn public_key(seed: u8) -> PublicKey {
    SecretKey::from_seed(&[seed; 32]).public().clone()
}

/// `base` with `patch` laid over it, where `null` removes a member.
pub fn patched(mut base: Value, patch: &Value) -> Value {
    let (Some(members), Some(changes)) = (base.as_object_mut(), patch.as_object()) else {
        return patch.clone();
    };
    for (name, change) in changes {
        let old = members.remove(name).unwrap_or_default();
        if !change.is_null() {
            members.insert(name.clone(), patched(old, change));
        }
    }
    base
}

/// A call that cost 3 and was charged 3.5, with `patch` laid over it.
pub fn call(patch: Value) -> Value {
    let call = json!({
        "kind": "call", "model": "m", "provider": "p", "endpoint": "p/m", "delivery": "delivered",
        "attempts": [{"endpoint": "p/m", "outcome": "ok", "ms": 5}],
        "usage": {"input": 1_000_000, "output": 100_000}, "margin": "0.5", "charged": "3.5",
        "price": {"currency": "USD", "cost": "3", "card": digest(b"card"), "rates": {"input": "2", "output": "10"}},
    });
    patched(call, &patch)
}

pub fn unpriced(patch: Value) -> Value {
    patched(
        call(json!({"price": null, "margin": null, "charged": null, "unpriced": "no rate"})),
        &patch,
    )
}

pub fn refused(patch: Value) -> Value {
    let refusal = json!({"unpriced": null, "usage": null, "provider": null, "endpoint": null,
        "delivery": "refused", "reason": "budget", "attempts": []});
    patched(unpriced(refusal), &patch)
}

pub fn adjustment(patch: Value) -> Value {
    patched(json!({"kind": "adjustment", "currency": "USD", "reason": "outage"}), &patch)
}

/// A ladder whose first attempt, at the provider `q`, cost 0.25.
pub fn absorbed() -> Value {
    let price = json!({"currency": "USD", "cost": "0.25", "card": digest(b"card"), "rates": {"input": "1"}});
    json!([
        {"endpoint": "q/m", "outcome": "timeout", "ms": 9, "provider": "q", "model": "m",
         "usage": {"input": 250_000}, "price": price},
        {"endpoint": "p/m", "outcome": "ok", "ms": 5},
    ])
}

/// The members for a call that starts and ends at these times, given to the second.
pub fn during(t0: &str, t1: &str) -> Value {
    json!({"t0": format!("{t0}.000Z"), "t1": format!("{t1}.000Z")})
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", const_hex::encode(Sha256::digest(bytes)))
}

pub fn id(seq: usize) -> String {
    format!("rcp_01M1D47Z7A{seq:016}")
}

pub fn line(mut body: Value, seed: u8) -> String {
    body.sort_all_objects();
    let hash = digest(body.to_string().as_bytes());
    let signature =
        SigningKey::from_bytes(&[seed; 32]).sign(format!("prism-receipt-v1:{hash}").as_bytes());
    json!({"body": body, "hash": hash, "sig": BASE64_STANDARD.encode(signature.to_bytes())})
        .to_string()
        + "\n"
}

pub fn hash(line: &str) -> String {
    serde_json::from_str::<Value>(line).unwrap()["hash"].as_str().unwrap().to_owned()
}

pub fn head(lines: &[String]) -> String {
    hash(lines.last().unwrap())
}

/// Links and signs `bodies`, which may override the members that every body has.
pub fn chain(bodies: impl IntoIterator<Item = Value>) -> Vec<String> {
    let (mut lines, key) = (Vec::<String>::new(), public_key(1));
    for (seq, body) in bodies.into_iter().enumerate() {
        let mut common = json!({
            "v": 1, "id": id(seq), "chain": "main", "seq": seq, "key": key.fingerprint(), "org": "acme",
            "source": "router", "t0": "2026-09-10T12:00:00.000Z", "t1": "2026-09-10T12:00:01.000Z",
        });
        lines.last().inspect(|last| common["prev"] = hash(last).into());
        lines.push(line(patched(common, &body), 1));
    }
    lines
}

/// `length` plain calls, each with `patch`.
pub fn calls(length: usize, patch: Value) -> Vec<String> {
    chain(vec![call(patch); length])
}

pub fn plain(length: usize) -> Vec<String> {
    calls(length, json!({}))
}
