//! C2SP signed notes: lines of text, a blank line, and signatures.

use base64::{Engine, prelude::BASE64_STANDARD};
use prism_receipt::{Hash, Invalid, PublicKey, SecretKey};

const DASH: &str = "— ";
const SIGNATURES_MAX: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Each line ends in LF.
    pub text: String,
    /// Each key's name, and its id followed by the signature.
    signatures: Vec<(String, Vec<u8>)>,
}

fn key_id(name: &str, key: &PublicKey) -> [u8; 4] {
    Hash::of_parts([name.as_bytes(), b"\n\x01", &key.to_bytes()]).0.as_chunks().0[0]
}

impl Note {
    pub fn sign(text: String, name: &str, key: &SecretKey) -> Self {
        let signature = [&key_id(name, key.public())[..], &key.sign(text.as_bytes())].concat();
        Note { text, signatures: vec![(name.into(), signature)] }
    }

    /// Reads notes that follow each other. Space around a line is no part of it.
    pub fn parse_all(file: &str) -> Result<Vec<Note>, Invalid> {
        let (mut notes, mut text) = (Vec::<Note>::new(), String::new());
        for line in file.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let Some(signed) = line.strip_prefix(DASH) else {
                text.extend([line, "\n"]);
                continue;
            };
            if !text.is_empty() {
                notes.push(Note { text: std::mem::take(&mut text), signatures: Vec::new() });
            }
            let decoded = signed.split_once(' ').and_then(|(name, base64)| {
                Some((name.to_owned(), BASE64_STANDARD.decode(base64).ok()?))
            });
            let note = notes.last_mut().ok_or(Invalid("a note with text before its signature"))?;
            note.signatures.push(decoded.ok_or(Invalid("whole: it has a damaged signature line"))?);
            if note.signatures.len() > SIGNATURES_MAX {
                return Err(Invalid("a note with at most 100 signatures"));
            }
        }
        match text.is_empty() && !notes.is_empty() {
            true => Ok(notes),
            false => Err(Invalid("a signed note, which ends in a line that starts with —")),
        }
    }

    /// Signatures of other keys, such as witnesses', are passed over.
    pub fn check(&self, keys: &[PublicKey]) -> Result<(), Invalid> {
        let mut answer = Err(Invalid("signed with any of the keys supplied"));
        for (name, signature) in &self.signatures {
            for key in keys {
                let Some(rest) = signature.strip_prefix(&key_id(name, key)) else { continue };
                if !rest.as_array().is_some_and(|it| key.verifies(self.text.as_bytes(), it)) {
                    return Err(Invalid("left as it was signed"));
                }
                answer = Ok(());
            }
        }
        answer
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "{}", self.text)?;
        let line = |(name, bytes): &(_, _)| {
            writeln!(f, "{DASH}{name} {}", BASE64_STANDARD.encode::<&Vec<u8>>(bytes))
        };
        self.signatures.iter().try_for_each(line)
    }
}
