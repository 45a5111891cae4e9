//! The hash that a receipt names a model by.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ring::digest::{Context, SHA256, digest};

use crate::stamp::{Stamp, Stamps};
use crate::{Error, Format, Library, Model, model};

/// File times move in ticks, of up to 10 ms on Linux's own file systems. A write in the same tick as
/// the last would leave the stamp as it was, so a file is hashed only once that tick is over.
const TICK: Duration = Duration::from_millis(20);
/// The tick where times are whole seconds. FAT's is the longest.
const COARSE_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Digest {
    /// 64 hex digits. For one GGUF file it is what `sha256sum FILE` prints. For a split model it is
    /// `sha256sum NAME-*-of-*.gguf | sha256sum`, in their folder. In an ONNX folder it is
    ///
    /// ```text
    /// find -L * -type f ! -path '*/.*' | LC_ALL=C sort | tr '\n' '\0' | xargs -0 sha256sum | sha256sum
    /// ```
    pub sha256: String,
    path: PathBuf,
    format: Format,
    stamps: Stamps,
}

impl Digest {
    /// Whether the model's files are still the ones that were hashed. It reads none of them.
    pub fn is_current(&self) -> bool {
        model::stamps(&self.path, self.format).is_ok_and(|now| now == self.stamps)
    }
}

impl Library {
    /// Reads each file that has changed since it was last hashed. Ask before an engine loads the
    /// model, and ask [`Digest::is_current`] after.
    pub fn digest(&self, model: &Model) -> Result<Digest, Error> {
        let (path, format) = (model.path.clone(), model.format);
        let stamps = model::stamps(&path, format)?;
        let sha256 = match (format, &stamps[..]) {
            (Format::Gguf, [(file, stamp)]) => self.sha256(file, stamp)?,
            _ => {
                let folder = if format == Format::Gguf { path.parent() } else { Some(&*path) };
                let mut lines = Context::new(&SHA256);
                for (file, stamp) in &stamps {
                    let name = folder.and_then(|it| file.strip_prefix(it).ok()).unwrap_or(file);
                    lines.update(&line(&self.sha256(file, stamp)?, name));
                }
                const_hex::encode(lines.finish())
            }
        };
        let digest = Digest { sha256, path, format, stamps };
        if digest.is_current() { Ok(digest) } else { Err(Error::Changed(digest.path)) }
    }

    fn sha256(&self, file: &Path, stamp: &Stamp) -> Result<String, Error> {
        let note = fs::read(self.note(file)).unwrap_or_default();
        match serde_json::from_slice::<(Stamp, String)>(&note) {
            Ok((then, hex)) if then == *stamp && const_hex::check_raw(&hex) && hex.len() == 64 => {
                return Ok(hex);
            }
            _ => settle(stamp),
        }
        let mut hash = Context::new(&SHA256);
        File::open(file).and_then(|it| feed(it, &mut hash, |_| ())).map_err(Error::at(file))?;
        if Stamp::of(file)? != *stamp {
            return Err(Error::Changed(file.into()));
        }
        let hex = const_hex::encode(hash.finish());
        // On a full or read-only disk the only loss is time.
        let _ = self.remember(file, stamp, &hex);
        Ok(hex)
    }

    fn remember(&self, file: &Path, stamp: &Stamp, hex: &str) -> io::Result<()> {
        fs::create_dir_all(self.own.join(".digests"))?;
        let note = tempfile::NamedTempFile::new_in(self.own.join(".digests"))?;
        serde_json::to_writer(&note, &(stamp, hex))?;
        Ok(note.persist(self.note(file)).map(drop)?)
    }

    pub(crate) fn note(&self, file: &Path) -> PathBuf {
        let name = const_hex::encode(digest(&SHA256, file.as_os_str().as_encoded_bytes()));
        self.own.join(".digests").join(name)
    }
}

fn settle(stamp: &Stamp) {
    let (seconds, nanos) = stamp.changed;
    let changed = Duration::new(seconds.try_into().unwrap_or(0), nanos as u32);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let tick = if nanos == 0 { COARSE_TICK } else { TICK };
    std::thread::sleep(tick.saturating_sub(now.saturating_sub(changed)));
}

/// Hashes all of `from`, and says how much it has read as it goes.
pub(crate) fn feed(
    mut from: impl Read,
    hash: &mut Context,
    mut fed: impl FnMut(u64),
) -> io::Result<()> {
    let (mut buffer, mut bytes) = (vec![0; 1 << 20], 0);
    while let read @ 1.. = from.read(&mut buffer)? {
        hash.update(&buffer[..read]);
        bytes += read as u64;
        fed(bytes);
    }
    Ok(())
}

/// As `sha256sum` writes it, so that no name can pass for two lines.
fn line(hex: &str, name: &Path) -> Vec<u8> {
    let name = name.as_os_str().as_encoded_bytes();
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => br"\\",
        b'\n' => br"\n",
        b'\r' => br"\r",
        other => std::slice::from_ref(other),
    });
    let escaped: Vec<u8> = escaped.copied().collect();
    let mark = if escaped == name { "" } else { "\\" };
    [format!("{mark}{hex}  ").as_bytes(), &escaped, b"\n"].concat()
}
