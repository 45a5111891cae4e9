//! One file, from wherever an earlier try stopped.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use ring::digest::Context;
use url::Url;

use super::hub::{broken, header};
use super::tree::Remote;
use super::{Hub, Plan};
use crate::Error;
use crate::digest::feed;

/// A download so far. `hash` is of all that `disk` holds.
struct Part<'a> {
    file: &'a Remote,
    path: &'a Path,
    disk: File,
    bytes: u64,
    hash: Context,
}

impl Hub {
    /// Leaves `file`, checked and on disk, at `path`. `say` is told how much of it is there.
    pub(super) fn download(
        &self,
        plan: &Plan,
        file: &Remote,
        path: &Path,
        say: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        let folder = plan.repository.split('/').chain(["resolve", &plan.commit]);
        let url = self.url(folder.chain(file.path.split('/')));
        loop {
            let mut part = Part::open(file, path, say)?;
            let was_resumed = part.bytes > 0;
            let reached = || fs::metadata(path).map_or(0, |part| part.len());
            self.retry(reached, || self.fetch(&url, &plan.repository, &mut part, say))?;
            if part.bytes == file.bytes && file.matches(part.hash) {
                return part.disk.sync_all().map_err(Error::at(path));
            }
            fs::remove_file(path).map_err(Error::at(path))?;
            // What an earlier pull left may have been damaged, as by a power cut.
            if !was_resumed {
                return Err(Error::Corrupt(file.path.clone()));
            }
        }
    }

    fn fetch(
        &self,
        url: &Url,
        what: &str,
        part: &mut Part,
        say: &mut dyn FnMut(u64),
    ) -> Result<(), Error> {
        if part.bytes >= part.file.bytes {
            return Ok(());
        }
        let mut response = self.get(url, part.bytes, what);
        let carries_on = match &response {
            Ok(response) if response.status() == 206 => header(response, "content-range")
                .is_some_and(|range| range.starts_with(&format!("bytes {}-", part.bytes))),
            Ok(_) | Err(Error::Status { status: 416, .. }) => false,
            Err(_) => true,
        };
        if !carries_on {
            part.restart()?;
            if !response.as_ref().is_ok_and(|whole| whole.status() == 200) {
                response = self.get(url, 0, what);
            }
        }
        // One byte too many shows that the file is wrong, and no more is let onto the disk.
        let left = (part.file.bytes - part.bytes).saturating_add(1);
        let (mut body, mut buffer) =
            (response?.into_body().into_reader().take(left), vec![0; 256 << 10]);
        while let read @ 1.. = body.read(&mut buffer).map_err(|why| broken(url, why))? {
            part.disk.write_all(&buffer[..read]).map_err(Error::at(part.path))?;
            part.hash.update(&buffer[..read]);
            part.bytes += read as u64;
            say(part.bytes.min(part.file.bytes));
        }
        if part.bytes < part.file.bytes {
            return Err(broken(url, ErrorKind::UnexpectedEof.into()));
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    fn open(file: &'a Remote, path: &'a Path, say: &mut dyn FnMut(u64)) -> Result<Self, Error> {
        let disk = File::options().read(true).append(true).create(true).open(path);
        let (disk, mut hash, mut bytes) = (disk.map_err(Error::at(path))?, file.hasher(), 0);
        let fed = |so_far| {
            bytes = so_far;
            say(file.bytes.min(so_far));
        };
        feed(&disk, &mut hash, fed).map_err(Error::at(path))?;
        Ok(Part { file, path, disk, bytes, hash })
    }

    fn restart(&mut self) -> Result<(), Error> {
        (self.bytes, self.hash) = (0, self.file.hasher());
        self.disk.set_len(0).map_err(Error::at(self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Format;

    #[test]
    #[ignore = "needs huggingface.co"]
    fn large_and_small_files_of_the_real_hub_are_resumed_and_checked() {
        let (hub, folder) = (Hub::new(Hub::ENDPOINT, None).unwrap(), tempfile::tempdir().unwrap());
        let source = "https://huggingface.co/Xenova/all-MiniLM-L6-v2".parse().unwrap();
        assert!(matches!(hub.plan(&source), Err(Error::NoModels(_))));
        let super::super::tree::Tree { repository, commit, files } = hub.tree(&source).unwrap();
        let (name, path, format) = (String::new(), String::new(), Format::Onnx);
        let plan = Plan { name, format, repository, commit, bytes: 0, path, files };
        for (name, digits) in [("config.json", 40), ("onnx/model_quantized.onnx", 64)] {
            let file = plan.files.iter().find(|file| file.path == name).unwrap();
            let path = folder.path().join(&file.hex);
            hub.download(&plan, file, &path, &mut |_| ()).unwrap();
            let whole = fs::read(&path).unwrap();
            fs::write(&path, &whole[..whole.len() / 2]).unwrap();
            let mut said = Vec::new();
            hub.download(&plan, file, &path, &mut |bytes| said.push(bytes)).unwrap();
            println!("{name}: {} bytes; resumed: {}", whole.len(), said.is_sorted());
            assert!(fs::read(&path).unwrap() == whole && file.hex.len() == digits);
        }
    }
}
