//! Runs the parser within a budget. Some malformed text takes it quadratic time, and there is no clock here.

use tree_sitter::{Parser, Tree};

/// The parser is fed this much at a time, so that its re-reading can be counted.
const CHUNK_BYTES: usize = 256;
/// Enough to read the longest command sixteen times over.
const CHUNKS_MAX: usize = 16 * super::COMMAND_BYTES_MAX / CHUNK_BYTES;
/// The parser keeps a reading open for each pipe and substitution, without reading anything again.
const FORKS_MAX: usize = 1024;

/// Nothing, if the text is too tangled.
pub fn parse(source: &str) -> Option<Tree> {
    if ["|", "`", "$(", "<(", ">("].iter().map(|it| source.matches(it).count()).sum::<usize>()
        > FORKS_MAX
    {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Its C code is not safe on other characters, and to bash they are all letters. Offsets stay the same.
    let ascii: Vec<_> =
        source.bytes().map(|byte| if byte.is_ascii() { byte } else { b'Z' }).collect();
    let mut chunks = 0;
    let mut read = |at: usize, _| {
        let rest = ascii.get(at..).filter(|_| chunks <= CHUNKS_MAX).unwrap_or_default();
        chunks += usize::from(!rest.is_empty());
        &rest[..rest.len().min(CHUNK_BYTES)]
    };
    let tree = parser.parse_with_options(&mut read, None, None);
    tree.filter(|_| chunks <= CHUNKS_MAX)
}
