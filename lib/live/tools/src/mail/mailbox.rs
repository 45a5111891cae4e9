//! One session's name and inbox.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::folder::{Folder, Held};
use super::{Letter, MailError, Peer, TEXT_BYTES_MAX, UNREAD_MAX};
use crate::text::cut;
use crate::workspace::at;

/// A name is typed, and both are shown in a list.
const NAME_CHARACTERS_MAX: usize = 40;
const ABOUT_BYTES_MAX: usize = 300;
/// Sooner than a person notices, and far sooner than a model answers.
const POLL: Duration = Duration::from_millis(50);

/// Others see the session for as long as this is held. Its unread messages go with it.
#[derive(Debug)]
pub struct Mailbox {
    folder: Folder,
    name: String,
    _presence: Held,
}

impl Mailbox {
    /// The folder is made the user's alone. The name keeps the ASCII letters, digits and `_` of the
    /// wanted one, in lower case, with `-` between them, and gets a number if it is taken.
    pub fn open(folder: impl AsRef<Path>, wanted: &str, about: &str) -> Result<Self, MailError> {
        let folder = Folder::open(folder.as_ref()).map_err(at(folder.as_ref().display()))?;
        let words = wanted.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let mut stem = Vec::from_iter(words.filter(|it| !it.is_empty())).join("-").to_lowercase();
        stem.truncate(NAME_CHARACTERS_MAX);
        let stem = if stem.is_empty() { "session" } else { &stem };

        let turn = folder.turn()?;
        folder.sessions(&turn)?;
        let (mut name, mut number) = (stem.to_string(), 1);
        while folder.0.join(&name).exists() {
            number += 1;
            name = format!("{stem}-{number}");
        }
        fs::create_dir_all(folder.inbox(&name))?;
        let mut file = File::create_new(folder.about(&name))?;
        file.write_all(cut(about, ABOUT_BYTES_MAX).as_bytes())?;
        let presence = Held::new(file)?.ok_or(io::Error::from(io::ErrorKind::ResourceBusy))?;
        Ok(Mailbox { folder, name, _presence: presence })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The other sessions that run now, in order of name.
    pub fn peers(&self) -> Result<Vec<Peer>, MailError> {
        Ok(self.others(&self.folder.turn()?)?)
    }

    pub fn send(&self, to: &str, text: &str) -> Result<(), MailError> {
        if !(1..=TEXT_BYTES_MAX).contains(&text.len()) {
            return Err(MailError::Size(text.len()));
        }
        let turn = self.folder.turn()?;
        // Only a listed name becomes a path.
        if !self.others(&turn)?.iter().any(|peer| peer.name == to) {
            return Err(MailError::NoPeer(to.into()));
        }
        let (unread, inbox) = (self.folder.unread(to)?, self.folder.inbox(to));
        if unread.len() >= UNREAD_MAX {
            return Err(MailError::Full(to.into()));
        }
        let letter = Letter { from: self.name.clone(), text: text.into() };
        let mut staged = tempfile::NamedTempFile::new_in(&inbox)?;
        staged.write_all(&serde_json::to_vec(&letter).map_err(io::Error::from)?)?;
        let number = unread.last().map_or(0, |last| last + 1);
        staged.persist_noclobber(inbox.join(number.to_string())).map_err(io::Error::from)?;
        Ok(())
    }

    /// The unread messages, oldest first. Each is given once.
    pub fn take(&self) -> Result<Vec<Letter>, MailError> {
        Ok(self.take_some(UNREAD_MAX)?)
    }

    /// Like `take`, but waits up to `limit` for a first message. Dropping the future loses none.
    pub async fn wait(&self, limit: Duration) -> Result<Vec<Letter>, MailError> {
        Ok(self.wait_for_some(limit, UNREAD_MAX).await?)
    }

    pub(super) async fn wait_for_some(
        &self,
        limit: Duration,
        most: usize,
    ) -> io::Result<Vec<Letter>> {
        let first = async {
            loop {
                match self.take_some(most)? {
                    letters if letters.is_empty() => sleep(POLL).await,
                    letters => return Ok(letters),
                }
            }
        };
        timeout(limit, first).await.unwrap_or(Ok(Vec::new()))
    }

    fn take_some(&self, most: usize) -> io::Result<Vec<Letter>> {
        let mut letters = Vec::new();
        if self.folder.unread(&self.name)?.is_empty() {
            return Ok(letters);
        }
        let _turn = self.folder.turn()?;
        for number in self.folder.unread(&self.name)?.into_iter().take(most) {
            let path = self.folder.inbox(&self.name).join(number.to_string());
            let bytes = fs::read(&path)?;
            fs::remove_file(path)?;
            // A message appears whole, so anything else here was never one.
            letters.extend(serde_json::from_slice::<Letter>(&bytes));
        }
        Ok(letters)
    }

    fn others(&self, turn: &Held) -> io::Result<Vec<Peer>> {
        let mut peers = self.folder.sessions(turn)?;
        peers.retain(|peer| peer.name != self.name);
        Ok(peers)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // If this fails, the next session to look clears it away.
        _ = self.folder.turn().and_then(|_turn| self.folder.remove(&self.name));
    }
}
