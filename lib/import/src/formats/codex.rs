//! Codex's rollouts.

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Reader {}

impl crate::LineReader for Reader {
    fn line(&mut self, _line: &[u8], _calls: &mut Vec<crate::Seen>) -> Result<(), String> {
        Err("not read".into())
    }
}
