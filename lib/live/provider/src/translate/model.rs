//! What a model's name tells about the members that it accepts.

/// The two numbers of a version such as `5.6`, `4-5` or `4o`. A date is no minor version.
fn version(text: &str) -> Option<(u8, u8)> {
    let (major, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let minor = rest.strip_prefix(['.', '-']).and_then(|rest| {
        rest.split(|c: char| !c.is_ascii_digit()).next().filter(|it| it.len() == 1)?.parse().ok()
    });
    Some((major.parse().ok()?, minor.unwrap_or(0)))
}

/// Reads `claude-3-7-sonnet` and `us.anthropic.claude-sonnet-4-5-20250929-v1:0` alike.
pub fn claude(model: &str) -> Option<(u8, u8)> {
    let (_, name) = model.split_once("claude-")?;
    version(name.trim_start_matches(|c: char| !c.is_ascii_digit()))
}

pub fn gpt(model: &str) -> Option<(u8, u8)> {
    version(model.split_once("gpt-")?.1)
}

/// OpenAI's own models: `gpt-5`, `o3`, but not the open `gpt-oss`.
pub fn is_openai(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model);
    gpt(name).or_else(|| version(name.strip_prefix('o')?)).is_some()
}

/// OpenAI's reasoning models: Chat refuses them tools, or loses their reasoning between calls.
pub fn needs_responses(model: &str) -> bool {
    is_openai(model) && gpt(model).is_none_or(|(major, _)| major >= 5) && !model.contains("-chat")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_each_hosts_names() {
        assert_eq!(claude("claude-3-7-sonnet-20250219"), Some((3, 7)));
        assert_eq!(claude("claude-sonnet-4-20250514"), Some((4, 0)));
        assert_eq!(claude("us.anthropic.claude-sonnet-4-5-20250929-v1:0"), Some((4, 5)));
        assert_eq!(claude("claude-opus-4-1@20250805"), Some((4, 1)));
        assert_eq!(claude("anthropic/claude-opus-4.6"), Some((4, 6)));
        assert_eq!(claude("claude-fable-5"), Some((5, 0)));
        assert_eq!(gpt("openai/gpt-5.6-sol"), Some((5, 6)));
        assert_eq!(gpt("gpt-5-2025-08-07"), Some((5, 0)));
        assert_eq!(gpt("gpt-4o"), Some((4, 0)));
        assert!(is_openai("o3-mini") && is_openai("gpt-6-luna"));
        assert!(!is_openai("openai/gpt-oss-120b") && !is_openai("olmo-2"));
    }
}
