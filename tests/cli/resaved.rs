//! Copies that were saved again give the same verdict.

use std::io::Write;

use serde_json::{Value, json};

use crate::forge::*;
use crate::sandbox::Sandbox;

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_resaved_form_verifies_against_the_same_head() {
    let lines = calls(3, json!({"tags": {"project": "Büro 検索 😀/\n"}}));
    let text = lines.concat();
    let reordered = |line: &String| {
        let line: Value = serde_json::from_str(line).unwrap();
        let members = line["body"].as_object().unwrap().iter().rev();
        let body: Vec<_> = members.map(|(name, value)| format!("{name:?} :\t{value}")).collect();
        format!(
            "  {{\"sig\": {}, \"body\": {{{}}}, \"hash\": {}}} \n",
            line["sig"],
            body.join(", "),
            line["hash"]
        )
    };
    let escaped = text.replace('ü', "\\u00FC").replace('😀', "\\ud83d\\ude00").replace('/', "\\/");
    let copies = [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}\n{}", text.replace('\n', "\n \t\n")).into_bytes(),
        text.trim_end().into(),
        lines.iter().map(reordered).collect::<String>().into_bytes(),
        escaped.replace("\"body", "\"\\u0062ody").into_bytes(),
        utf16(&text),
        utf16(&text).chunks(2).flat_map(|pair| [pair[1], pair[0]]).collect(),
        [gzip(lines[0].as_bytes()), gzip(lines[1..].concat().as_bytes())].concat(),
        zstd::encode_all(&utf16(&text)[..], 1).unwrap(),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("keys.pub", utf16(&format!("{}\r\n", public_key(1).to_openssh())));
    for copy in copies {
        let command = format!("verify - --keys keys.pub --head {} --json", head(&lines));
        sandbox.pipe(&command, copy).gives(0, json!({"receipts": 3, "signatures": "verified"}));
    }
}
