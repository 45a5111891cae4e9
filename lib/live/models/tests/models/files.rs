//! Small models to find, written to the GGUF specification.

use std::fs;
use std::path::{Path, PathBuf};

use prism_models::Library;
use tempfile::TempDir;

pub const CONFIG: &str = r#"{"model": {"type": "phi3", "context_length": 4096, "decoder": {
    "filename": "model.onnx", "head_size": 96, "num_hidden_layers": 32, "num_key_value_heads": 8}}}"#;

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Home(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.0.path().join(below)
    }

    pub fn library(&self) -> Library {
        Library::new(self.path("own"), vec![self.path("extra")])
    }

    pub fn write(&self, below: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(below);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn onnx(&self, below: &str) -> PathBuf {
        self.write(&format!("{below}/genai_config.json"), CONFIG);
        self.write(&format!("{below}/model.onnx"), "graph");
        self.path(below)
    }

    pub fn names(&self) -> Vec<String> {
        self.library().list().models.into_iter().map(|model| model.name).collect()
    }
}

pub fn bytes_below(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|it| it.unwrap().metadata().unwrap());
    files.filter(|it| it.is_file()).map(|it| it.len()).sum()
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

pub fn text(text: &str) -> Vec<u8> {
    [&8_u32.to_le_bytes()[..], &string(text)].concat()
}

pub fn number(number: u32) -> Vec<u8> {
    [4, number].map(u32::to_le_bytes).concat()
}

pub fn numbers(all: &[u32]) -> Vec<u8> {
    let head = [9, 4, all.len() as u32, 0];
    head.iter().chain(all).flat_map(|number| number.to_le_bytes()).collect()
}

/// A llama of one Q8_0 tensor, 64 by 3. A key in `changes` overrides the usual one.
pub fn gguf(changes: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut keys = std::collections::BTreeMap::from([
        ("general.architecture", text("llama")),
        ("llama.context_length", number(8192)),
        ("llama.block_count", number(32)),
        ("llama.embedding_length", number(4096)),
        ("llama.attention.head_count", number(32)),
        ("llama.attention.head_count_kv", number(8)),
        ("tokenizer.chat_template", text(&"x".repeat(300))),
    ]);
    keys.extend(changes.iter().cloned());
    let mut file =
        [&b"GGUF\x03\0\0\0"[..], &[1, keys.len() as u64].map(u64::to_le_bytes).concat()].concat();
    for (key, value) in keys {
        file.extend([string(key), value].concat());
    }
    file.extend(string("token_embd.weight"));
    file.extend([2, 64, 0, 3, 0, 8, 0, 0].map(u32::to_le_bytes).concat());
    file.resize(file.len().next_multiple_of(32) + 6 * 34, 0);
    file
}
