//! Reads the folder: who is there, what they sent, and whom they have revoked.

use std::collections::{BTreeMap, BTreeSet};

use prism_receipt::Time;
use serde::Serialize;

use crate::device::{Device, KEY_OR_ANNOUNCEMENT_BYTES_MAX};
use crate::folder::{ANNOUNCEMENT, Folder, LETTER};
use crate::letter::{Letter, SEALED_BYTES_MAX};
use crate::{Error, Fingerprint, Link};

/// So that no device can swell the others' letters past their limit.
const REVOKED_MAX: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    This,
    Approved,
    Unknown,
    Revoked,
}

#[derive(Debug, Serialize)]
pub struct Known {
    pub fingerprint: Fingerprint,
    /// What it calls itself, which proves nothing.
    pub name: Option<String>,
    pub standing: Standing,
    /// When it sealed its letter, by its own clock, if there is one for this device.
    pub sealed_at: Option<Time>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub device: Fingerprint,
    pub why: String,
}

pub struct Survey {
    pub devices: Vec<Known>,
    /// Letters of approved devices that were refused.
    pub refused: Vec<Problem>,
    /// Announcements that are not valid.
    pub ignored: Vec<Problem>,
    pub(crate) announced: BTreeMap<Fingerprint, Device>,
    pub(crate) letters: Vec<Letter>,
    pub(crate) folder: Folder,
}

impl Link {
    /// It also adopts the revocations of approved devices, and notes how far each has got.
    pub fn survey(&mut self) -> Result<Survey, Error> {
        let folder = Folder::open(&self.synced)?;
        let (mut announced, mut ignored) = (BTreeMap::new(), Vec::new());
        for device in BTreeSet::from_iter(folder.claimed()) {
            match announcement(&folder, device) {
                Ok(found) => announced.extend(found.map(|it| (device, it))),
                Err(why) => ignored.push(Problem { device, why }),
            }
        }
        let (mut letters, mut refused) = (Vec::new(), Vec::new());
        for (&device, pinned) in &self.state.approved {
            match self.letter(&folder, pinned) {
                Ok(letter) => letters.extend(letter),
                Err(why) => refused.push(Problem { device, why }),
            }
        }
        self.adopt(&letters)?;
        letters.retain(|it| self.state.approved.contains_key(&it.from));
        refused.retain(|it| self.state.approved.contains_key(&it.device));
        let devices = self.known(&announced, &letters);
        Ok(Survey { devices, refused, ignored, announced, letters, folder })
    }

    /// The newest valid copy, unless an even newer one has been seen.
    fn letter(&self, folder: &Folder, sender: &Device) -> Result<Option<Letter>, String> {
        let (from, me) = (sender.fingerprint(), self.fingerprint());
        let copies = folder.copies(from, LETTER, SEALED_BYTES_MAX);
        let copies = copies.map(|bytes| Letter::open(&bytes?, &self.keys, me, sender));
        let newest = best(copies.filter_map(Result::transpose), |it| it.sequence)?;
        match (newest, self.state.sequences.get(&from)) {
            (Some(letter), Some(&seen)) if letter.sequence < seen => Err(format!(
                "it was sealed at {}, and a later one has been seen: it is a replay, or a stale copy",
                letter.sealed_at
            )),
            (newest, _) => Ok(newest),
        }
    }

    /// All the letters were opened first, so if two devices revoke each other, both are out. A
    /// thief can then cut a device off, but can't stay in by being quick.
    fn adopt(&mut self, letters: &[Letter]) -> Result<(), Error> {
        let (me, state, mut is_changed) = (self.fingerprint(), &mut self.state, false);
        for letter in letters {
            is_changed |=
                state.sequences.insert(letter.from, letter.sequence) != Some(letter.sequence);
            for &device in letter.revoked.iter().filter(|it| **it != me) {
                if state.approved.remove(&device).is_some() || state.revoked.len() < REVOKED_MAX {
                    is_changed |= state.revoked.insert(device);
                }
            }
        }
        if is_changed { self.save() } else { Ok(()) }
    }

    fn known(&self, announced: &BTreeMap<Fingerprint, Device>, letters: &[Letter]) -> Vec<Known> {
        let (me, approved, revoked) =
            (self.fingerprint(), &self.state.approved, &self.state.revoked);
        let known = |&fingerprint: &Fingerprint| {
            let (standing, device) = match approved.get(&fingerprint) {
                _ if fingerprint == me => (Standing::This, Some(&self.me)),
                Some(pinned) => (Standing::Approved, Some(pinned)),
                None if revoked.contains(&fingerprint) => {
                    (Standing::Revoked, announced.get(&fingerprint))
                }
                None => (Standing::Unknown, announced.get(&fingerprint)),
            };
            let sealed_at = letters.iter().find(|it| it.from == fingerprint).map(|it| it.sealed_at);
            Known { fingerprint, name: device.map(|it| it.name.clone()), standing, sealed_at }
        };
        let all = announced.keys().chain(approved.keys()).chain(revoked).chain([&me]);
        let mut all = Vec::from_iter(BTreeSet::from_iter(all).into_iter().map(known));
        all.sort_by_key(|it| it.standing);
        all
    }
}

fn announcement(folder: &Folder, claimed: Fingerprint) -> Result<Option<Device>, String> {
    let open = |bytes: Result<Vec<u8>, String>| {
        let device = Some(Device::open(&bytes?)?).filter(|it| it.fingerprint() == claimed);
        device.ok_or_else(|| "its keys have another fingerprint".into())
    };
    best(folder.copies(claimed, ANNOUNCEMENT, KEY_OR_ANNOUNCEMENT_BYTES_MAX).map(open), |_| 0)
}

/// The first of the highest rank. A bad copy matters only if there is no good one.
fn best<T>(
    copies: impl Iterator<Item = Result<T, String>>,
    rank: impl Fn(&T) -> u64,
) -> Result<Option<T>, String> {
    copies.min_by_key(|it| std::cmp::Reverse(it.as_ref().ok().map(&rank))).transpose()
}
