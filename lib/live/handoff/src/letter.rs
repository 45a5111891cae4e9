//! The envelope: an age file of two lines, a letter in JSON and its signature in hex.

use std::collections::BTreeSet;
use std::io::Write;

use prism_receipt::Time;
use serde::{Deserialize, Serialize};

use crate::device::{Device, Keys};
use crate::merge::Tagged;
use crate::{Error, Fingerprint, to_json, versioned};

/// Some hundreds of busy projects. Every push writes it whole.
pub const SEALED_BYTES_MAX: u64 = 8 << 20;
const CONTEXT: &[u8] = b"prism-handoff-letter-v1\n";

/// Revocations travel with the handoffs, so the folder can't deliver one and hold back the other.
#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub v: u32,
    pub from: Fingerprint,
    /// Signed, so that a recipient can't seal it again to a device that it wasn't meant for.
    pub to: BTreeSet<Fingerprint>,
    /// It rises with each letter of its sender.
    pub sequence: u64,
    pub sealed_at: Time,
    pub revoked: BTreeSet<Fingerprint>,
    pub handoffs: Vec<Tagged>,
}

impl Letter {
    pub fn seal(&self, keys: &Keys, readers: &[&Device]) -> Result<Vec<u8>, Error> {
        let json = to_json(self)?;
        let signature = keys.sign(&[CONTEXT, &json].concat());
        let seal = || -> Result<_, Box<dyn std::error::Error>> {
            let readers: Vec<_> =
                readers.iter().map(|it| it.recipient()).collect::<Result<_, _>>()?;
            let sealer = age::Encryptor::with_recipients(readers.iter().map(|it| it as _))?;
            let mut writer = sealer.wrap_output(Vec::new())?;
            writer.write_all(&[&json[..], b"\n", signature.as_bytes(), b"\n"].concat())?;
            Ok(writer.finish()?)
        };
        seal().map_err(|why| Error::Refused(format!("the handoffs could not be sealed: {why}")))
    }

    /// `None` if it was not sealed to these keys.
    pub fn open(
        sealed: &[u8],
        keys: &Keys,
        me: Fingerprint,
        sender: &Device,
    ) -> Result<Option<Self>, String> {
        let plain = match age::decrypt(&keys.age, sealed) {
            Err(age::DecryptError::NoMatchingKeys) => return Ok(None),
            plain => plain.map_err(|_| "it is damaged or only partly synced")?,
        };
        let mut lines = plain.split(|byte| *byte == b'\n');
        let (json, signature) =
            (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        sender.check(&[CONTEXT, json].concat(), signature)?;
        let letter: Letter = versioned(json)?;
        if letter.from != sender.fingerprint() || !letter.to.contains(&me) {
            return Err("it was written by or for another device".into());
        }
        Ok(Some(letter))
    }
}
