//! What a person types or pastes to name a model on the Hub.

use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::Error;

const HOSTS: [&str; 4] = ["huggingface.co", "www.huggingface.co", "hf.co", "www.hf.co"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// `OWNER/REPO`.
    pub(super) repository: String,
    pub(super) revision: String,
    /// Empty for the whole repository.
    pub(super) path: String,
    pub(super) quant: Option<String>,
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text.trim()).ok_or_else(|| Error::Source(text.into()))
    }
}

fn parse(text: &str) -> Option<Source> {
    let bare = ["https://", "http://"].iter().find_map(|scheme| text.strip_prefix(scheme));
    let is_hub = |(host, _): &(&str, &str)| HOSTS.iter().any(|hub| hub.eq_ignore_ascii_case(host));
    let (rest, query, is_link) = match bare.unwrap_or(text).split_once('/').filter(is_hub) {
        Some((_, rest)) => {
            let rest = rest.split('#').next()?;
            let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
            (rest, query, true)
        }
        None if bare.is_some() => return None,
        None => (text, "", false),
    };
    let (rest, revision) = cut(rest, '@');
    let (rest, quant) = cut(rest, ':');
    // `@REVISION:QUANT` is as good as `:QUANT@REVISION`.
    let (revision, later) = cut(revision.unwrap_or("main"), ':');
    let decode = |part: &str| match is_link {
        true => percent_decode_str(part).decode_utf8().ok().map(String::from),
        false => Some(part.to_owned()),
    };
    let parts = rest.trim_end_matches('/').split('/').map(decode).collect::<Option<Vec<_>>>()?;
    let (repository, below) = parts.split_at_checked(2)?;
    let (revision, path) = match below {
        [verb, revision, path @ ..]
            if is_link && ["blob", "resolve", "tree"].contains(&&**verb) =>
        {
            (revision.as_str(), path.join("/"))
        }
        path => (revision, path.join("/")),
    };
    let shown = url::form_urlencoded::parse(query.as_bytes()).find(|it| it.0 == "show_file_info");
    let path = shown.map_or(path, |(_, file)| file.into());
    let quant = quant.or(later).map(String::from);
    let is_name = |name: &String| {
        is_below(name) && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
    };
    let is_sound = repository.iter().all(is_name)
        && !["datasets", "spaces"].contains(&&*repository[0])
        && is_below(revision)
        && (path.is_empty() || is_below(&path))
        && quant.as_deref().is_none_or(is_below);
    is_sound.then(|| Source {
        repository: repository.join("/"),
        revision: revision.into(),
        path,
        quant,
    })
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Whether a path stays below the folder that it is joined to, and is not hidden there.
pub(super) fn is_below(path: &str) -> bool {
    !path.contains(|it: char| it.is_control() || it == '\\')
        && path.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_model_is_read() {
        for (text, revision, path, quant) in [
            (" a/b\n", "main", "", None),
            ("a/b:q8_0", "main", "", Some("q8_0")),
            ("a/b:Q8_0@v1", "v1", "", Some("Q8_0")),
            ("a/b@refs/pr/2:Q8_0", "refs/pr/2", "", Some("Q8_0")),
            ("a/b/cpu/int4/@v1", "v1", "cpu/int4", None),
            ("a/b/tree/x%20y.gguf", "main", "tree/x%20y.gguf", None),
            ("hf.co/a/b:Q8_0", "main", "", Some("Q8_0")),
            ("https://huggingface.co/a/b/#usage", "main", "", None),
            ("https://huggingface.co/a/b/tree/refs%2Fpr%2F2/cpu", "refs/pr/2", "cpu", None),
            ("https://huggingface.co/a/b/blob/v1/x%20y.gguf", "v1", "x y.gguf", None),
            ("https://hf.co/a/b/resolve/main/q/x.gguf?download=true", "main", "q/x.gguf", None),
            ("https://huggingface.co/a/b?show_file_info=x.gguf", "main", "x.gguf", None),
        ] {
            let source: Source = text.parse().unwrap();
            let read = (&*source.repository, &*source.revision, &*source.path);
            assert_eq!((read, source.quant.as_deref()), (("a/b", revision, path), quant), "{text}");
        }
    }

    #[test]
    fn what_names_no_model_on_the_hub_is_refused() {
        let texts = "llama3 a/ /a/b ../b a/.. a/b/../c a/b: a/b@ a/b@.. a\\c/b https://example.com/a/b \
                     hf.co/a/b/blob/main/%2e%2e/x hf.co/a%2Fc/b hf.co/datasets/a/b";
        for text in texts.split(' ').chain([""]) {
            assert!(text.parse::<Source>().is_err(), "{text}");
        }
    }
}
