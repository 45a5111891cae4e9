//! A model's facts, from the headers of its GGUF files.

mod header;
mod types;

use std::path::{Path, PathBuf};

use header::{Header, Value};

use crate::error::plain;
use crate::split::Split;
use crate::stamp::Stamps;
use crate::{Facts, Kind};

/// The engine keeps keys and values in 16 bits.
const KV_BYTES: u64 = 2;

/// Every file of the model that `path` is a part of. There is at least one.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    match path.file_name().and_then(|name| Split::of(name.to_str()?)) {
        Some(split) => split.files().map(|name| path.with_file_name(name)).collect(),
        None => vec![path.into()],
    }
}

pub(crate) fn facts(files: &Stamps) -> Result<Facts, String> {
    let mut headers = files.iter().map(|(path, stamp)| {
        Header::read(path, stamp.bytes).map_err(|why| format!("{}: {why}", path.display()))
    });
    let mut header = headers.next().ok_or("it has no files")??;
    for part in headers {
        for (kind, parameters) in part?.parameters {
            header.count(kind, parameters);
        }
    }
    let failed = |why: &str| Err(format!("{}: {why}", files[0].0.display()));
    // The engine finds the other parts by name, and the digest must cover what it loads.
    if header.number("split.count").is_some_and(|parts| parts.max(1) != files.len() as u64) {
        return failed("it is one part of a split model, but is not named as its parts are");
    }
    let Some(architecture) = header.text("general.architecture") else {
        return failed("it names no architecture");
    };
    match header.text("general.type") {
        None | Some("model") if architecture != "clip" => {}
        other => return failed(&format!("its type is {}, not model", other.unwrap_or("clip"))),
    }
    let number = |key: &str| header.number(&format!("{architecture}.{key}"));
    let is_encoder = number("attention.causal") == Some(0);
    let pools = number("pooling_type").is_some_and(|pooling| pooling > 0);
    let commonest = header.parameters.iter().max_by_key(|(_, count)| **count);
    let quantisation = (header.number("general.file_type").and_then(types::file))
        .or_else(|| Some(types::tensor(*commonest?.0)?.0));
    Ok(Facts {
        architecture: plain(architecture),
        kind: if is_encoder || pools { Kind::Embedding } else { Kind::Chat },
        parameters: header.parameters.values().try_fold(0_u64, |all, one| all.checked_add(*one)),
        quantisation: quantisation.map(Into::into),
        context_tokens: number("context_length").and_then(|n| n.try_into().ok()).filter(|n| *n > 0),
        kv_bytes_per_token: if is_encoder { Some(0) } else { kv_bytes(&header, architecture) },
    })
}

fn kv_bytes(header: &Header, architecture: &str) -> Option<u64> {
    let value = |key: &str| header.values.get(&format!("{architecture}.{key}"));
    let number = |key: &str| header.number(&format!("{architecture}.{key}"));
    let heads = match value("attention.head_count_kv").or(value("attention.head_count"))? {
        Value::Number(each) => each.checked_mul(number("block_count")?)?,
        Value::Sum(all) => *all,
        Value::Text(_) => return None,
    };
    let width = |key: &str| {
        number(key)
            .or_else(|| number("embedding_length")?.checked_div(number("attention.head_count")?))
    };
    let both = width("attention.key_length")?.checked_add(width("attention.value_length")?)?;
    heads.checked_mul(both)?.checked_mul(KV_BYTES)
}
