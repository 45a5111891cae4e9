//! The files of a repository at one commit.

use std::fs::File;
use std::path::Path;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::hub::{broken, header};
use super::source::is_below;
use super::{Hub, Source};
use crate::Error;
use crate::digest::feed;
use crate::stamp::Stamp;

/// A page lists 1,000 files, in well under a megabyte.
const PAGE_BYTES_MAX: u64 = 16 << 20;
const PAGES_MAX: usize = 50;

#[derive(Clone, Debug)]
pub(super) struct Remote {
    pub path: String,
    pub bytes: u64,
    /// The SHA-256 of a large file, or git's id of a small one.
    pub hex: String,
}

pub(super) struct Tree {
    pub repository: String,
    pub commit: String,
    pub files: Vec<Remote>,
}

#[derive(Deserialize)]
struct Revision {
    id: Option<String>,
    sha: String,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
    #[serde(default)]
    oid: String,
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    oid: String,
    size: u64,
}

impl Hub {
    pub(super) fn tree(&self, source: &Source) -> Result<Tree, Error> {
        let typed = &source.repository;
        let api = |verb: &str, revision: &str| {
            self.url(["api", "models"].into_iter().chain(typed.split('/')).chain([verb, revision]))
        };
        let (Revision { id, sha }, _) = self.page(&api("revision", &source.revision), typed)?;
        if !is_hex(&sha, 40) {
            return Err(Error::Answer("it names no commit".into()));
        }
        // The Hub's own spelling keeps one repository in one folder.
        let repository = id.filter(|id| id.eq_ignore_ascii_case(typed)).unwrap_or(typed.clone());
        let (mut url, mut files) = (api("tree", &sha), Vec::new());
        url.set_query(Some("recursive=true&expand=false"));
        for _ in 0..PAGES_MAX {
            let (entries, next): (Vec<Entry>, _) = self.page(&url, typed)?;
            for Entry { r#type, path, size, oid, lfs } in entries {
                let (bytes, hex) = lfs.map_or((size, oid), |lfs| (lfs.size, lfs.oid));
                if r#type == "file" && is_below(&path) {
                    files.push(Remote { path, bytes, hex: hex.to_ascii_lowercase() });
                }
            }
            let Some(next) = next else {
                files.sort_by(|a, b| a.path.cmp(&b.path));
                files.dedup_by(|a, b| a.path == b.path);
                return Ok(Tree { repository, commit: sha, files });
            };
            url = next;
        }
        Err(Error::Answer(format!("its list of files has more than {PAGES_MAX} pages")))
    }

    /// Also gives the next page's address.
    fn page<T: DeserializeOwned>(&self, url: &Url, what: &str) -> Result<(T, Option<Url>), Error> {
        let attempt = || {
            let mut response = self.get(url, 0, what)?;
            let mut links = header(&response, "link").unwrap_or_default().split('<');
            let next = links.find_map(|link| {
                let (to, relation) = link.split_once('>')?;
                relation.contains("next").then(|| url.join(to).ok())?
            });
            let body = response.body_mut().with_config().limit(PAGE_BYTES_MAX).read_to_vec();
            let page = serde_json::from_slice(&body.map_err(|why| broken(url, why.into_io()))?);
            Ok((page.map_err(|why| Error::Answer(why.to_string()))?, next))
        };
        self.retry(|| 0, attempt)
    }
}

impl Remote {
    pub fn is_checkable(&self) -> bool {
        is_hex(&self.hex, 64) || is_hex(&self.hex, 40)
    }

    pub fn hasher(&self) -> Context {
        if self.hex.len() == 64 {
            return Context::new(&SHA256);
        }
        let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
        hash.update(format!("blob {}\0", self.bytes).as_bytes());
        hash
    }

    pub fn matches(&self, hash: Context) -> bool {
        const_hex::encode(hash.finish()) == self.hex
    }

    /// Whether the file at `path` is this one. `say` is told how much has been read.
    pub fn is_at(&self, path: &Path, say: impl FnMut(u64)) -> Result<bool, Error> {
        if Stamp::of(path)?.bytes != self.bytes {
            return Ok(false);
        }
        let mut hash = self.hasher();
        File::open(path).and_then(|file| feed(file, &mut hash, say)).map_err(Error::at(path))?;
        Ok(self.matches(hash))
    }
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
