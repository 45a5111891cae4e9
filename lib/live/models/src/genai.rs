//! The folders that onnxruntime-genai runs.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::plain;
use crate::library::{ENTRIES_MAX, walk};
use crate::stamp::Stamps;
use crate::{Error, Facts, Kind};

pub(crate) const CONFIG: &str = "genai_config.json";
/// Real ones are a few kilobytes.
const CONFIG_BYTES_MAX: u64 = 1 << 20;
/// A key and a value of 32 bits, each held twice by an engine with several slots. The file doesn't
/// say when a GPU's graph has 16.
const KV_BYTES: u64 = 2 * 4 * 2;

#[derive(Deserialize)]
struct Config {
    model: Model,
}

#[derive(Deserialize)]
struct Model {
    r#type: String,
    context_length: Option<u32>,
    decoder: Decoder,
}

#[derive(Deserialize)]
struct Decoder {
    filename: Option<PathBuf>,
    head_size: Option<u64>,
    num_hidden_layers: Option<u64>,
    num_key_value_heads: Option<u64>,
}

pub(crate) fn is_model(folder: &Path) -> bool {
    folder.join(CONFIG).symlink_metadata().is_ok()
}

/// The tokenizer and the template decide an answer as the weights do, so every file counts.
pub(crate) fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for (index, entry) in walk(folder).enumerate() {
        let entry = entry.map_err(|why| Error::at(folder)(why.into()))?;
        if index == ENTRIES_MAX {
            let why = format!("it holds more than {ENTRIES_MAX} files");
            return Err(Error::at(folder)(io::Error::other(why)));
        }
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

pub(crate) fn facts(folder: &Path, files: &Stamps) -> Result<Facts, String> {
    let stamp = |path: &Path| files.iter().find(|(file, _)| file == path).map(|(_, stamp)| stamp);
    let path = folder.join(CONFIG);
    let failed = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
    if stamp(&path).is_none_or(|stamp| stamp.bytes > CONFIG_BYTES_MAX) {
        return Err(failed(&format!("it is not a file of at most {CONFIG_BYTES_MAX} bytes")));
    }
    let Model { r#type, context_length, decoder } = read(&path).map_err(|why| failed(&why))?.model;
    // Weights outside the folder would be outside its digest.
    if let Some(file) = decoder.filename.filter(|file| stamp(&folder.join(file)).is_none()) {
        return Err(failed(&format!("it names {file:?}, which is not in the folder")));
    }
    let factors =
        [decoder.num_hidden_layers, decoder.num_key_value_heads, decoder.head_size, Some(KV_BYTES)];
    Ok(Facts {
        architecture: plain(&r#type),
        kind: Kind::Chat,
        parameters: None,
        quantisation: None,
        context_tokens: context_length.filter(|tokens| *tokens > 0),
        kv_bytes_per_token: factors.into_iter().try_fold(1_u64, |all, one| all.checked_mul(one?)),
    })
}

fn read(path: &Path) -> io::Result<Config> {
    let (mut text, file) = (String::new(), File::open(path)?.take(CONFIG_BYTES_MAX));
    encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut text)?;
    Ok(serde_json::from_str(&text)?)
}
