//! The YAML at the top of a `SKILL.md`.

use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

/// The frontmatter, which is empty if there is none, and the body. Lines must end in `\n`.
pub fn split(text: &str) -> Result<(&str, &str), String> {
    let text = text.trim_start();
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    if first.trim_end() != "---" {
        return Ok(("", text));
    }
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok((&rest[..offset], &rest[offset + line.len()..]));
        }
        offset += line.len();
    }
    Err("its frontmatter has no closing `---`".into())
}

/// Other agents accept lines that YAML doesn't, such as `description: Use when: …`, so skills have
/// them. One such line must not cost the other keys.
pub fn fields(yaml: &str, faults: &mut Vec<String>) -> Fields {
    let mut fields = parse(yaml).unwrap_or_else(|_| {
        entries(yaml).into_iter().flat_map(|entry| salvage(entry, faults)).collect()
    });
    // The Agent Skills format keeps keys that it doesn't define here.
    if let Some(Value::Object(more)) = fields.remove("metadata") {
        for (key, value) in more {
            fields.entry(key).or_insert(value);
        }
    }
    // The format's own keys have hyphens, so people write ours that way too.
    fields.into_iter().map(|(key, value)| (key.to_lowercase().replace('-', "_"), value)).collect()
}

fn parse(yaml: &str) -> Result<Fields, serde_saphyr::Error> {
    serde_saphyr::from_str::<Option<Fields>>(yaml).map(Option::unwrap_or_default)
}

/// Each top-level key, with the lines under it.
fn entries(yaml: &str) -> Vec<&str> {
    let (mut entries, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in yaml.split_inclusive('\n') {
        if !line.starts_with([' ', '\t', '-', '#']) && line.contains(':') {
            entries.push(&yaml[std::mem::replace(&mut start, offset)..offset]);
        }
        offset += line.len();
    }
    entries.push(&yaml[start..]);
    entries
}

fn salvage(entry: &str, faults: &mut Vec<String>) -> Fields {
    parse(entry).unwrap_or_else(|why| match entry.split_once(':').unwrap_or_default() {
        (key @ ("description" | "digest"), text) => {
            Fields::from_iter([(key.into(), text.trim().into())])
        }
        (key @ ("prompt_triggers" | "prompt-triggers" | "protected" | "metadata"), _) => {
            let why = why.to_string();
            let why = why.lines().next().unwrap_or_default().trim_start_matches("error: ");
            faults.push(format!("`{key}` is not YAML ({why}); put patterns in 'single quotes'"));
            Fields::new()
        }
        _ => Fields::new(),
    })
}
