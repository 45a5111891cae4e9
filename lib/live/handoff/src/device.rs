//! A device's two keys, and the one fingerprint that stands for both.

#![expect(deprecated, reason = "age before 1.3 opens only X25519 files, not post-quantum ones")]

use std::path::Path;
use std::{fmt, io, str::FromStr};

use age::secrecy::ExposeSecret;
use age::x25519::{Identity, Recipient};
use prism_ledger::{At, create_new, generate_key, read_secret_key, read_text};
use prism_receipt::{Hash, PublicKey, SecretKey};
use serde::{Deserialize, Serialize};

use crate::{Error, VERSION, versioned};

/// A label in a list.
pub const NAME_CHARS_MAX: usize = 64;
/// Ten times the size of either.
pub const KEY_OR_ANNOUNCEMENT_BYTES_MAX: u64 = 8 << 10;

/// 128 bits of a hash of both public keys: too many to find other keys for, and few enough to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint([u8; 16]);

impl Fingerprint {
    /// As it is written: eight groups of four digits.
    pub(crate) const CHARS: usize = 39;
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&Vec::from_iter(self.0.chunks(2).map(const_hex::encode)).join("-"))
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.replace(|c: char| c.is_whitespace() || "-:".contains(c), "");
        const_hex::decode_to_array(digits).map(Fingerprint).map_err(|_| {
            let why = "give a whole fingerprint, of 32 hex digits; a name identifies no device";
            Error::Refused(why.into())
        })
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

/// What a device announces, and what is pinned once it is approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    v: u32,
    pub name: String,
    age: String,
    ed25519: String,
    signature: String,
}

impl Device {
    pub fn open(announcement: &[u8]) -> Result<Self, String> {
        let device: Device = versioned(announcement)?;
        device.recipient()?;
        if device.name.chars().count() > NAME_CHARS_MAX {
            return Err(format!("its name is over {NAME_CHARS_MAX} characters"));
        }
        device.check(&device.statement(), device.signature.as_bytes()).map(|()| device)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let keys = format!("prism-handoff-keys-v1\n{}\n{}", self.ed25519, self.age);
        let hash = Hash::of(keys.as_bytes()).0;
        Fingerprint(std::array::from_fn(|index| hash[index]))
    }

    pub fn recipient(&self) -> Result<Recipient, String> {
        self.age.parse().map_err(|why| format!("its age key is not valid ({why})"))
    }

    pub fn check(&self, message: &[u8], signature_hex: &[u8]) -> Result<(), String> {
        let key = const_hex::decode_to_array(&self.ed25519).ok();
        let key = key.and_then(|bytes| PublicKey::from_bytes(&bytes).ok());
        match key.zip(const_hex::decode_to_array(signature_hex).ok()) {
            Some((key, signature)) if key.verifies(message, &signature) => Ok(()),
            _ => Err("it is not signed by this device".into()),
        }
    }

    fn statement(&self) -> Vec<u8> {
        format!("prism-handoff-device-v1\n{}\n{}", self.fingerprint(), self.name).into()
    }
}

/// They are not the receipts' key, which may be retired or shared with a router.
pub struct Keys {
    pub age: Identity,
    signing: SecretKey,
}

impl Keys {
    pub fn generate(folder: &Path) -> Result<Self, Error> {
        let (age, signing) = (folder.join("age.key"), folder.join("signing"));
        if !age.exists() {
            let secret = Identity::generate().to_string();
            create_new(&age, secret.expose_secret().as_bytes())?;
        }
        if !signing.exists() {
            generate_key(&signing)?;
        }
        Keys::read(folder)
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("age.key");
        let age = read_text(&path, KEY_OR_ANNOUNCEMENT_BYTES_MAX)?.trim().parse();
        let age =
            age.map_err(|why| io::Error::other(format!("not an age key ({why})"))).at(&path)?;
        if std::os::unix::fs::MetadataExt::mode(&path.metadata().at(&path)?) & 0o077 != 0 {
            return Err(prism_ledger::Error::ExposedKey { path }.into());
        }
        Ok(Keys { age, signing: read_secret_key(&folder.join("signing"))? })
    }

    pub fn sign(&self, message: &[u8]) -> String {
        const_hex::encode(self.signing.sign(message))
    }

    pub fn device(&self, name: &str) -> Device {
        let device = Device {
            v: VERSION,
            name: name.into(),
            age: self.age.to_public().to_string(),
            ed25519: const_hex::encode(self.signing.public().to_bytes()),
            signature: String::new(),
        };
        Device { signature: self.sign(&device.statement()), ..device }
    }
}
