use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::plain;
use crate::split::Split;
use crate::stamp::{self, Stamps};
use crate::{Error, genai, gguf};

#[derive(Clone, Debug)]
pub struct Model {
    /// Its path below the folder that it was found in, less `.gguf` and any part number.
    pub name: String,
    /// What an engine loads: the first GGUF file, or the ONNX folder.
    pub path: PathBuf,
    pub format: Format,
    /// The size of all its files. `None` if one is missing.
    pub bytes: Option<u64>,
    /// Or why it can't be run.
    pub facts: Result<Facts, String>,
    pub(crate) stamps: Stamps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Gguf,
    Onnx,
}

/// What a model's files say of it. What they don't say is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Facts {
    pub architecture: String,
    pub kind: Kind,
    pub parameters: Option<u64>,
    pub quantisation: Option<String>,
    /// The context that it was trained for.
    pub context_tokens: Option<u32>,
    /// At most: a layer with a sliding window counts as a whole one.
    pub kv_bytes_per_token: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Chat,
    Embedding,
}

impl Model {
    /// The model in a GGUF file of any name, or in an ONNX folder. Never pass a client's text.
    pub fn at(path: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(path).map_err(Error::at(path))?;
        let is_file = fs::metadata(&path).map_err(Error::at(&path))?.is_file();
        let format = match (is_file, genai::is_model(&path)) {
            (true, _) => Format::Gguf,
            (_, true) => Format::Onnx,
            _ => return Err(Error::NotModel(path)),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Model::read(&name, &path, format, None))
    }

    /// `file` is the name or the relative path of `path`. An unchanged `before` saves the reading.
    pub(crate) fn read(file: &str, path: &Path, format: Format, before: Option<&Model>) -> Self {
        let split = Split::of(file).filter(|_| format == Format::Gguf);
        let name = plain(split.map_or(file, |split| split.stem));
        let (path, stamps) = match format {
            Format::Gguf => (gguf::files(path).swap_remove(0), stamps(path, format)),
            Format::Onnx => (path.into(), stamps(path, format)),
        };
        let facts = match (&stamps, before, format) {
            (Err(why), ..) => Err(why.to_string()),
            (Ok(stamps), Some(before), _) if *stamps == before.stamps => before.facts.clone(),
            (Ok(stamps), _, Format::Gguf) => gguf::facts(stamps),
            (Ok(stamps), _, Format::Onnx) => genai::facts(&path, stamps),
        };
        let sizes = stamps.as_ref().ok().map(|all| all.iter().map(|(_, stamp)| stamp.bytes));
        let bytes = sizes.map(|sizes| sizes.fold(0, u64::saturating_add));
        let facts = facts.map_err(|why| plain(&why));
        Model { name, path, format, bytes, facts, stamps: stamps.unwrap_or_default() }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.stamps.iter().map(|(path, _)| path.as_path())
    }
}

/// The model's files as they are now, in the order of their names' bytes.
pub(crate) fn stamps(path: &Path, format: Format) -> Result<Stamps, Error> {
    stamp::all(match format {
        Format::Gguf => gguf::files(path),
        Format::Onnx => genai::files(path)?,
    })
}
