//! SHA-256 digests, spelt `sha256:` and 64 lower-case hex digits.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::Invalid;

const PREFIX: &str = "sha256:";
pub(crate) const HASH_TEXT_BYTES: usize = PREFIX.len() + 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Hash(Sha256::digest(bytes).into())
    }

    /// The hash of the parts, one after another.
    pub fn of_parts<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Hash(parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize().into())
    }

    pub fn of_reader(mut reader: impl std::io::Read) -> std::io::Result<Self> {
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 128 << 10]);
        while let read @ 1.. = reader.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
        }
        Ok(Hash(hasher.finalize().into()))
    }

    /// Reads a hash as a person pastes it: in either case, with or without `sha256:`.
    pub fn from_typed(text: &str) -> Result<Self, Invalid> {
        let text = text.trim().trim_matches(['"', '\'']).to_ascii_lowercase();
        format!("{PREFIX}{}", text.strip_prefix(PREFIX).unwrap_or(&text))
            .parse()
            .map_err(|_| Invalid("a whole hash (sha256: and 64 hex digits)"))
    }

    pub(crate) fn text(&self) -> [u8; HASH_TEXT_BYTES] {
        let mut text = [0; HASH_TEXT_BYTES];
        let (prefix, digits) = text.split_at_mut(PREFIX.len());
        prefix.copy_from_slice(PREFIX.as_bytes());
        digits.copy_from_slice(const_hex::Buffer::<32>::new().format(&self.0).as_bytes());
        text
    }
}

impl FromStr for Hash {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        // Among hex digits, only the upper-case ones have this bit clear.
        let lower = |digits: &&[u8; 64]| digits.iter().fold(0x20, |bit, digit| bit & digit) != 0;
        text.strip_prefix(PREFIX)
            .and_then(|digits| digits.as_bytes().as_array())
            .filter(lower)
            .and_then(|digits| const_hex::decode_to_array(digits).ok())
            .map(Hash)
            .ok_or(Invalid("sha256: and 64 lower-case hex digits"))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(str::from_utf8(&self.text()).map_err(|_| fmt::Error)?)
    }
}

crate::serde_as_text!(Hash);

#[cfg(test)]
mod tests {
    use super::*;

    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn the_format_takes_one_spelling_and_a_person_may_use_others() {
        assert_eq!(Hash::of(b"abc").to_string(), format!("sha256:{ABC}"));
        for typed in [ABC.into(), format!("sha256:{}", ABC.to_uppercase()), format!(" {ABC}\r")] {
            assert!(typed.parse::<Hash>().is_err());
            assert_eq!(Hash::from_typed(&typed), Ok(Hash::of(b"abc")));
        }
        assert!(format!("sha256:0x{}", &ABC[2..]).parse::<Hash>().is_err());
        assert!(Hash::from_typed(&ABC[..63]).is_err());
    }
}
