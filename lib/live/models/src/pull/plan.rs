//! Which of a repository's files make the model that was asked for.

use std::collections::BTreeMap;
use std::path::Path;

use super::tree::{Remote, Tree};
use super::{Hub, Source};
use crate::genai::CONFIG;
use crate::library::DEPTH_MAX;
use crate::split::Split;
use crate::{Error, Format};

/// The usual trade of size against quality.
const QUANT: &str = "Q4_K_M";
/// Weights for other engines, which some ONNX folders also hold.
const FOREIGN: [&str; 2] = [".gguf", ".safetensors"];

/// One model's files at one commit.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What the library will call it.
    pub name: String,
    pub format: Format,
    pub(super) repository: String,
    pub(super) commit: String,
    pub(super) bytes: u64,
    /// Its first file or its folder, below the library.
    pub(super) path: String,
    pub(super) files: Vec<Remote>,
}

/// A model in a repository. `stem` is its path less `.gguf` and any part number.
struct Choice<'a> {
    stem: &'a str,
    path: String,
    format: Format,
}

impl Plan {
    pub fn commit(&self) -> &str {
        &self.commit
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

impl Hub {
    /// Asks the Hub what `source` is now. Nothing is written.
    pub fn plan(&self, source: &Source) -> Result<Plan, Error> {
        let tree = self.tree(source)?;
        let all = choices(&tree);
        let choice = choose(&all, source, &tree.repository)?;
        let files = files(&tree, choice, &all)?;
        let (name, path) =
            (join(&tree.repository, choice.stem), join(&tree.repository, &choice.path));
        for file in &files {
            // The Hub shows stars for a hash until a gated repository's terms are accepted.
            if file.hex.starts_with('*') {
                return Err(Error::Gated(tree.repository));
            } else if !file.is_checkable() {
                return Err(Error::Answer(format!("it lists no hash for {}", file.path)));
            } else if join(&tree.repository, &file.path).split('/').count() > DEPTH_MAX {
                return Err(Error::Answer(format!("{} lies too deep to be listed", file.path)));
            }
        }
        let bytes = files.iter().try_fold(0_u64, |all, file| all.checked_add(file.bytes));
        let bytes = bytes.ok_or_else(|| Error::Answer("its sizes are impossible".into()))?;
        let Tree { repository, commit, .. } = &tree;
        let (repository, commit) = (repository.clone(), commit.clone());
        Ok(Plan { name, format: choice.format, repository, commit, bytes, path, files })
    }
}

fn choices(tree: &Tree) -> Vec<Choice<'_>> {
    let choices = tree.files.iter().filter_map(|file| match file.path.rsplit_once('/') {
        Some((stem, CONFIG)) => Some((stem.into(), (stem, Format::Onnx))),
        None if file.path == CONFIG => Some((String::new(), ("", Format::Onnx))),
        _ => {
            Split::of(&file.path).and_then(|it| Some((it.files().next()?, (it.stem, Format::Gguf))))
        }
    });
    let by_path: BTreeMap<String, _> = choices.collect();
    by_path.into_iter().map(|(path, (stem, format))| Choice { stem, path, format }).collect()
}

fn choose<'a>(
    all: &'a [Choice],
    source: &Source,
    repository: &str,
) -> Result<&'a Choice<'a>, Error> {
    let Source { path, quant, .. } = source;
    let spell = |choice: &Choice| match &*choice.path {
        "" => join(repository, CONFIG),
        path => join(repository, path),
    };
    let first = Split::of(path).and_then(|split| split.files().next());
    let is_named = |choice: &&Choice| match choice.format {
        Format::Gguf => Some(&choice.path) == first.as_ref() || choice.stem == path,
        Format::Onnx => {
            join(choice.stem, CONFIG) == *path || choice.stem == path && !path.is_empty()
        }
    };
    let mut found: Vec<_> = all.iter().filter(is_named).collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|choice| Path::new(&choice.path).starts_with(path)));
    }
    let wanted = quant.as_deref().unwrap_or(QUANT);
    if quant.is_some() || found.iter().any(|choice| has_word(choice.stem, wanted)) {
        found.retain(|choice| has_word(choice.stem, wanted));
    }
    match found[..] {
        [choice] => Ok(choice),
        [] if all.is_empty() => Err(Error::NoModels(repository.into())),
        [] => Err(Error::NoMatch {
            repository: repository.into(),
            asked: join(path, quant.as_deref().unwrap_or_default()),
            known: all.iter().map(spell).collect(),
        }),
        _ => Err(Error::Choose(found.into_iter().map(spell).collect())),
    }
}

/// `F16` is not in `BF16`, nor `Q4_K` in `Q4_K_M`.
fn has_word(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    text.match_indices(&word.to_lowercase()).any(|(at, word)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(|it: char| it.is_alphanumeric() || it == '_')
    })
}

fn files(tree: &Tree, choice: &Choice, all: &[Choice]) -> Result<Vec<Remote>, Error> {
    if let (Format::Gguf, Some(split)) = (choice.format, Split::of(&choice.path)) {
        let part = |path: String| match tree.files.binary_search_by(|file| file.path.cmp(&path)) {
            Ok(index) => Ok(tree.files[index].clone()),
            Err(_) => Err(Error::Answer(format!("the repository lacks the part {path}"))),
        };
        return split.files().map(part).collect();
    }
    let is_in = |path: &str, folder: &Choice| Path::new(path).starts_with(&folder.path);
    let inner: Vec<_> =
        all.iter().filter(|it| it.path != choice.path && is_in(&it.path, choice)).collect();
    let is_part = |file: &&Remote| {
        is_in(&file.path, choice)
            && !inner.iter().any(|other| is_in(&file.path, other))
            && !FOREIGN.iter().any(|ending| file.path.ends_with(ending))
    };
    Ok(tree.files.iter().filter(is_part).cloned().collect())
}

fn join(folder: &str, below: &str) -> String {
    format!("{folder}/{below}").trim_matches('/').into()
}
