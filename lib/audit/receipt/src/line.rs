//! The envelope around a body: reading it, and writing it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;

use crate::canonical::{BODY_DEPTH_MAX, Shape, Tape, Value};
use crate::member::{Read, malformed, members, not, object, parsed, require, text};
use crate::{Code, Draft, Fault, Hash, Receipt, SecretKey, Stamp, read};

/// The canonical body's limit, which keeps a receipt small enough for a header.
pub const BODY_BYTES_MAX: usize = 64 << 10;
/// A line's limit as read: room for the largest body with every character escaped.
pub const LINE_BYTES_MAX: usize = 512 << 10;

/// Reads lines, reusing its buffers.
#[derive(Default)]
pub(crate) struct Reader<'a> {
    tape: Tape<'a>,
    canonical: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn read(&mut self, line: &'a [u8]) -> Read<Receipt<'a>> {
        require(line.len() <= LINE_BYTES_MAX, "the line is longer than 512 KiB")?;
        let line = str::from_utf8(line).map_err(|_| malformed("the line is not UTF-8 text"))?;
        let envelope = self.tape.parse(line, 1 + BODY_DEPTH_MAX).map_err(not_json)?;
        let is_object = matches!(envelope.shape(), Shape::Object { .. });
        members!(envelope => body, hash, sig);
        require(is_object && body.is_present(), "the line is JSON, but not a receipt")?;
        let (body, hash) = (body.required(object)?, hash.required(parsed)?);
        let signature = sig.required(signature)?;
        let unsigned = envelope.children().nth(3).is_some();
        require(!unsigned, "the line has a member outside `body`, which nothing signs")?;

        let found = hash_body(body, &mut self.canonical)?;
        if found != hash {
            let why = "the body was changed after it was written: its hash does not recompute";
            return Err(Code::HashMismatch.because(why).into());
        }
        let (stamp, draft) = read::body(body)?;
        Ok(Receipt { stamp, draft, hash, signature, line })
    }
}

fn hash_body(body: Value, canonical: &mut Vec<u8>) -> Read<Hash> {
    canonical.clear();
    body.write(canonical);
    require(canonical.len() <= BODY_BYTES_MAX, "the body is larger than 64 KiB")?;
    Ok(Hash::of(canonical))
}

#[cold]
fn not_json(error: serde_json::Error) -> Box<Fault> {
    let why = error.to_string().replace(" at line 1 column ", " at column ");
    match error.is_data() {
        true => malformed(format!("outside the format's subset of JSON: {why}")),
        false => malformed(format!("not JSON: {why}")),
    }
}

fn signature(value: Value) -> Read<[u8; 64]> {
    let mut bytes = [0; 64];
    // The decoder insists on the padding and on zero spare bits, so there is one spelling.
    match BASE64_STANDARD.decode_slice(text(value)?.as_bytes(), &mut bytes) {
        Ok(64) => Ok(bytes),
        _ => Err(not(value, "a signature in 88 characters of padded base64")),
    }
}

/// A body with its place in a chain, waiting for its signature.
///
/// The next receipt needs only this one's hash, so a batch can be signed in parallel.
pub struct Unsigned {
    canonical: Vec<u8>,
    hash: Hash,
}

impl Unsigned {
    /// Fails with the finding that a verifier would report, so that none is ever signed.
    pub fn new(stamp: &Stamp, draft: &Draft) -> Result<Self, Fault> {
        #[derive(Serialize)]
        struct Body<'a> {
            v: u64,
            #[serde(flatten)]
            stamp: &'a Stamp<'a>,
            #[serde(flatten)]
            draft: &'a Draft<'a>,
        }
        let seal = || -> Read<Self> {
            let body = Body { v: read::VERSION, stamp, draft };
            let json = serde_json::to_string(&body).map_err(not_json)?;
            let (mut tape, mut canonical) = (Tape::default(), Vec::with_capacity(json.len()));
            let body = tape.parse(&json, BODY_DEPTH_MAX).map_err(not_json)?;
            let hash = hash_body(body, &mut canonical)?;
            crate::check::arithmetic(&read::body(body)?.1)?;
            Ok(Unsigned { canonical, hash })
        };
        seal().map_err(|fault| *fault)
    }

    pub fn hash(&self) -> Hash {
        self.hash
    }

    /// The whole line in canonical form, ending in LF.
    pub fn sign(&self, key: &SecretKey) -> Vec<u8> {
        let signature = BASE64_STANDARD.encode(key.sign(&crate::keyring::message(&self.hash)));
        let (body, hash, sig) = (&self.canonical[..], &self.hash.text(), signature.as_bytes());
        [br#"{"body":"#, body, br#","hash":""#, hash, br#"","sig":""#, sig, b"\"}\n"].concat()
    }
}
