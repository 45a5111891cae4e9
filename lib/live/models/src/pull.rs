//! Fetching a model from Hugging Face: plan, download beside the library, check, move in.

mod download;
mod hub;
mod plan;
mod source;
mod staging;
mod tree;

use std::fs;
use std::path::{Path, PathBuf};

pub use hub::Hub;
pub use plan::Plan;
pub use source::Source;
pub(crate) use staging::Staging;

use crate::{Error, Format, Library, Model, genai};

/// A pull leaves this much of the disk free, since receipts are written there too.
const SPARE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub file: &'a str,
    /// Of all the model's files. It falls back when a file has to start again.
    pub done_bytes: u64,
    pub total_bytes: u64,
}

#[derive(Debug)]
pub struct Pulled {
    pub model: Model,
    /// Every file was here, and was checked.
    pub was_here: bool,
}

impl Library {
    /// Carries on from an earlier pull of the same files. It never replaces a file.
    pub fn pull(
        &self,
        hub: &Hub,
        plan: &Plan,
        mut progress: impl FnMut(Progress),
    ) -> Result<Pulled, Error> {
        let staging = Staging::lock(&self.own, &plan.name)?;
        let folder = self.own.join(&plan.repository);
        let path = self.own.join(&plan.path);
        self.check_place(&path, plan.format)?;
        let (mut done_bytes, total_bytes, mut wanted) = (0, plan.bytes, Vec::new());
        let mut say = |file: &str, done_bytes| progress(Progress { file, done_bytes, total_bytes });
        for file in &plan.files {
            let to = folder.join(&file.path);
            if to.symlink_metadata().is_err() {
                wanted.push((file, staging.path(file), to));
            } else if file.is_at(&to, |bytes| say(&file.path, done_bytes + bytes))? {
                done_bytes += file.bytes;
            } else {
                return Err(Error::Differs(to));
            }
        }
        let parts: Vec<PathBuf> = wanted.iter().map(|(_, part, _)| part.clone()).collect();
        staging.keep_only(&parts)?;
        let staged = parts.iter().filter_map(|part| fs::metadata(part).ok()).map(|part| part.len());
        self.check_space((total_bytes - done_bytes).saturating_sub(staged.sum()))?;
        for (file, part, _) in &wanted {
            hub.download(plan, file, part, &mut |bytes| say(&file.path, done_bytes + bytes))?;
            done_bytes += file.bytes;
        }
        // A folder is a model once it has its config, so that goes last.
        wanted.sort_by_key(|(.., to)| to.ends_with(genai::CONFIG));
        for (_, part, to) in &wanted {
            let made = to.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::rename(part, to)).map_err(Error::at(to))?;
        }
        staging.keep_only(&[])?;
        let model = Model::read(&plan.path, &path, plan.format, None);
        Ok(Pulled { model, was_here: wanted.is_empty() })
    }

    /// An ONNX folder is one model with all that is in it, so no model may lie inside another.
    fn check_place(&self, path: &Path, format: Format) -> Result<(), Error> {
        let overlaps = |other: &Model| {
            let is_around = other.format == Format::Onnx && path.starts_with(&other.path);
            let is_inside = format == Format::Onnx && other.path.starts_with(path);
            other.path != path && (is_around || is_inside)
        };
        self.list()
            .models
            .into_iter()
            .find(overlaps)
            .map_or(Ok(()), |it| Err(Error::Differs(it.path)))
    }

    fn check_space(&self, bytes: u64) -> Result<(), Error> {
        let needs = bytes.saturating_add(SPARE_BYTES);
        // Some network file systems give no size, which is not to be full.
        let disk = rustix::fs::statvfs(&self.own).ok().filter(|disk| disk.f_blocks > 0);
        match disk.map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize)) {
            Some(free) if bytes > 0 && free < needs => {
                Err(Error::NoSpace { folder: self.own.clone(), needs, free })
            }
            _ => Ok(()),
        }
    }
}
