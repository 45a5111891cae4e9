//! `@path` and `@clipboard` in a prompt.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use prism_agent::{Block, IMAGE_BYTES_MAX, NotAnImage, Permissions};
use prism_report::figures::some;
use prism_tools::Workspace;

/// About 64,000 tokens.
const TEXT_BYTES_MAX: u64 = 256 << 10;
const ENTRIES_MAX: usize = 500;
const ATTACHMENTS_MAX: usize = 20;

/// Each is a program that prints the clipboard's image, and its arguments.
const CLIPBOARDS: [&[&str]; 3] = [
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["osascript", "-e", "the clipboard as «class PNGf»"],
];

#[derive(Default)]
pub struct Attached {
    pub blocks: Vec<Block>,
    /// For the user.
    pub notes: Vec<String>,
}

/// The words that start with `@`, without it. A name with spaces is in double quotes.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices('@').filter(|(at, _)| {
        text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(')
    });
    starts.filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => Some(quoted.split_once('"')?.0),
        None => text[at + 1..].split(char::is_whitespace).next().filter(|it| !it.is_empty()),
    })
}

pub fn attach(
    text: &str,
    workspace: &Workspace,
    permissions: &Permissions,
) -> Result<Attached, String> {
    let (mut attached, mut seen) = (Attached::default(), Vec::new());
    let is_private = |path: &Path| {
        let is_dotted = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".");
        path.strip_prefix(workspace.root()).ok().is_none_or(|it| it.iter().any(is_dotted))
    };
    for word in mentions(text) {
        let bare = word.trim_end_matches(['.', ',', ';', ':', '?', '!', ')']);
        let real = |name| {
            Some((
                name,
                workspace
                    .root()
                    .join(crate::state::untilded(Path::new(name)))
                    .canonicalize()
                    .ok()?,
            ))
        };
        let (name, (block, what)) = match real(word)
            .or_else(|| real(bare).filter(|_| !bare.is_empty()))
        {
            _ if bare == "clipboard" => (bare, (clipboard()?, "an image".into())),
            Some((_, path)) if seen.contains(&path) => continue,
            // Several lines are likely a paste, whose writer must not choose what is read.
            Some((name, path)) if text.contains('\n') && is_private(&path) => {
                attached.notes.push(format!("only a prompt of one line attaches @{name}"));
                continue;
            }
            Some((name, path)) => {
                let is_hidden = |path: &Path| {
                    permissions
                        .hides(&workspace.relative(path).unwrap_or(path.to_string_lossy().into()))
                };
                if is_hidden(&path) || is_hidden(name.as_ref()) {
                    return Err(format!("@{name}: a deny rule hides it"));
                }
                (
                    name,
                    read(name, seen.push_mut(path), is_hidden)
                        .map_err(|why| format!("@{name}: {why}"))?,
                )
            }
            None => {
                let is_like_a_path = bare.contains(['/', '.']) && !text.contains('\n');
                attached.notes.extend(
                    is_like_a_path
                        .then(|| format!("there is no file {bare}, so it is sent as text")),
                );
                continue;
            }
        };
        attached.notes.push(format!("attached {name}: {what}"));
        attached.blocks.push(block);
        if attached.blocks.len() > ATTACHMENTS_MAX {
            return Err(format!("a prompt takes at most {ATTACHMENTS_MAX} attachments"));
        }
    }
    Ok(attached)
}

fn read(
    name: &str,
    path: &Path,
    is_hidden: impl Fn(&Path) -> bool,
) -> Result<(Block, String), Box<dyn std::error::Error>> {
    if path.is_dir() {
        let entries =
            path.read_dir()?.filter_map(|it| Some(it.ok()?.path())).filter(|it| !is_hidden(it));
        let line = |it: std::path::PathBuf| {
            format!(
                "{}{}",
                it.file_name().unwrap_or_default().display(),
                if it.is_dir() { "/" } else { "" }
            )
        };
        let mut lines = Vec::from_iter(entries.map(line));
        lines.sort();
        let (count, shown) =
            (format!("a folder of {}", lines.len()), &lines[..lines.len().min(ENTRIES_MAX)]);
        return Ok((
            Block::text(format!("The user attached {name}, {count}:\n{}", shown.join("\n"))),
            count,
        ));
    } else if !path.is_file() {
        return Err("it is neither a file nor a folder".into());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(IMAGE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes)?;
    match Block::image(&bytes) {
        Err(NotAnImage::Kind) => {}
        image => return Ok((image?, "an image".into())),
    }
    let text = prism_ledger::text_within(
        prism_ledger::decoded(std::io::Cursor::new(bytes))?,
        TEXT_BYTES_MAX,
    )?;
    if text.contains('\0') || text.starts_with("%PDF-") {
        return Err("it is neither text nor a PNG, JPEG, GIF or WebP image".into());
    }
    let lines = some(text.lines().count() as u64, "line");
    Ok((Block::text(format!("The user attached {name}:\n\n{text}")), lines))
}

fn clipboard() -> Result<Block, String> {
    let image = |words: &[&str]| {
        let printed =
            Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output().ok()?.stdout;
        let hex = str::from_utf8(&printed)
            .ok()
            .and_then(|it| it.trim().strip_prefix("«data PNGf")?.strip_suffix('»'));
        let bytes = hex.and_then(|hex| const_hex::decode(hex).ok()).unwrap_or(printed);
        Some(Block::image(&bytes)).filter(|it| *it != Err(NotAnImage::Kind))
    };
    let found = CLIPBOARDS.into_iter().find_map(image);
    let found = found.ok_or(
        "@clipboard: there is no image on it; on Linux, reading it needs wl-paste or xclip",
    )?;
    found.map_err(|why| format!("@clipboard: {why}"))
}
