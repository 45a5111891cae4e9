//! An ONNX folder's tokens and chat template, from its tokenizer's files.

use std::path::Path;

use llguidance::toktrie::TokTrie;
use serde_json::Value;

use super::folder::{Folder, parse, text};
use crate::backend::{Token, Vocabulary, count};
use crate::wire::Loaded;

/// Of `Loaded`, it fills the template and the spellings.
pub(super) fn read(path: &Path, folder: &Folder) -> Result<(Vocabulary, Loaded), String> {
    let json = |name| parse::<Value>(name, &text(path, name)?.ok_or(format!("it has no {name}"))?);
    let (tokenizer, settings) = (json("tokenizer.json")?, json("tokenizer_config.json")?);
    let mut pieces = llguidance::token_bytes_from_tokenizer_json(&tokenizer)
        .map_err(|why| format!("tokenizer.json: {why}"))?;
    pieces.truncate(folder.vocab_size);
    for piece in &mut pieces {
        if let [TokTrie::SPECIAL_TOKEN_MARKER, _, ..] = piece[..] {
            piece.remove(0);
        }
    }
    let token = |spelling: &str| {
        let found = pieces.iter().rposition(|piece| piece == spelling.as_bytes());
        found.filter(|_| !spelling.is_empty()).map(count)
    };
    let (start_token, end_token) =
        (spelling(&settings["bos_token"]), spelling(&settings["eos_token"]));
    let listed = items(&folder.eos_token_id).iter().filter_map(Value::as_u64);
    let listed = listed.filter(|end| *end < pieces.len() as u64).map(|end| end as Token);
    let mut ends: Vec<Token> = listed.chain(token(end_token)).collect();
    ends.sort_unstable();
    ends.dedup();
    let start = match settings["add_bos_token"].as_bool() {
        Some(adds) => adds.then_some(start_token),
        None => first_special(&tokenizer["post_processor"]),
    };
    // Some models' runs of white space are added tokens too.
    let added = items(&tokenizer["added_tokens"]).iter().map(spelling);
    let loaded = Loaded {
        chat_template: text(path, "chat_template.jinja")?.or_else(|| template(&settings)),
        start_token: start_token.into(),
        end_token: end_token.into(),
        control_tokens: added.filter(|it| !it.trim().is_empty()).map(String::from).collect(),
        ..Loaded::default()
    };
    let start = start.and_then(token);
    Ok((Vocabulary { pieces, ends, start }, loaded))
}

fn items(one_or_more: &Value) -> &[Value] {
    one_or_more.as_array().map_or(std::slice::from_ref(one_or_more), Vec::as_slice)
}

fn spelling(token: &Value) -> &str {
    token.as_str().or(token["content"].as_str()).unwrap_or_default()
}

/// The token that the tokenizer would put before a text.
fn first_special(processor: &Value) -> Option<&str> {
    let mut steps = items(processor.get("processors").unwrap_or(processor)).iter();
    steps.find_map(|step| step["single"][0]["SpecialToken"]["id"].as_str())
}

fn template(settings: &Value) -> Option<String> {
    let templates = &settings["chat_template"];
    let default = items(templates).iter().find(|named| named["name"] == "default");
    default.map_or(templates, |named| &named["template"]).as_str().map(String::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_sentencepiece_folder_gives_its_bytes_its_start_and_every_end() {
        let path = tempfile::tempdir().unwrap();
        let write =
            |name, json: Value| std::fs::write(path.path().join(name), json.to_string()).unwrap();
        let added = (0..).zip(["<s>", "</s>", "<|end|>", "  "]);
        let added: Vec<_> =
            added.map(|(id, it)| json!({ "id": id, "content": it, "special": id < 3 })).collect();
        let space = json!({ "type": "Replace", "pattern": { "String": "▁" }, "content": " " });
        let tokenizer = json!({
            "added_tokens": added,
            "decoder": { "type": "Sequence", "decoders": [space, { "type": "ByteFallback" }] },
            "post_processor": { "processors": [{}, { "single": [{ "SpecialToken": { "id": "<s>" } }] }] },
            "model": { "vocab": { "▁a": 4, "<0xFF>": 5, "unused": 6 } },
        });
        write("tokenizer.json", tokenizer);
        let templates =
            json!([{ "name": "rag", "template": "R" }, { "name": "default", "template": "D" }]);
        write(
            "tokenizer_config.json",
            json!({ "eos_token": { "content": "</s>" }, "chat_template": templates }),
        );
        let model = json!({ "type": "llama", "context_length": 9, "vocab_size": 6, "eos_token_id": [2, 77], "decoder": {} });
        let (vocabulary, loaded) =
            read(path.path(), &serde_json::from_value(model).unwrap()).unwrap();
        assert_eq!(vocabulary.pieces, [&b"<s>"[..], b"</s>", b"<|end|>", b"  ", b" a", b"\xff"]);
        assert_eq!((vocabulary.start, vocabulary.ends), (Some(0), vec![1, 2]));
        assert_eq!(loaded.control_tokens, ["<s>", "</s>", "<|end|>"]);
        assert_eq!(loaded.chat_template.unwrap(), "D");
    }
}
