//! A GGUF model's tokens.

use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr::{Control, Unknown, UserDefined};
use llama_cpp_2::vocab::LlamaVocab;

use crate::backend::{Token, Vocabulary};

pub(super) fn read(vocab: &LlamaVocab) -> Vocabulary {
    Vocabulary {
        pieces: vocab.tokens().map(|token| vocab.token_to_piece(token, true, None)).collect(),
        ends: vocab.tokens().filter(|&token| vocab.is_eog(token)).map(ours).collect(),
        start: Some(vocab.bos()).filter(|start| vocab.should_add_bos() && start.0 >= 0).map(ours),
    }
}

/// Empty for a token that the model lacks.
pub(super) fn spelling(vocab: &LlamaVocab, token: LlamaToken) -> String {
    let piece = (token.0 >= 0).then(|| vocab.token_to_piece(token, true, None));
    String::from_utf8_lossy(&piece.unwrap_or_default()).into()
}

/// Tags such as `<tool_call>` count as user-defined, but so do some models' runs of white space.
pub(super) fn controls(vocab: &LlamaVocab) -> Vec<String> {
    let special = |token: &_| vocab.attr(*token).intersects(Control | Unknown | UserDefined);
    let spellings = vocab.tokens().filter(special).map(|token| spelling(vocab, token));
    spellings.filter(|spelling| !spelling.trim().is_empty()).collect()
}

pub(super) fn tokenize(vocab: &LlamaVocab, text: &str, continues: bool) -> Vec<Token> {
    let tokenize = |text: &str| vocab.tokenize(text.as_bytes(), false, true);
    let line = tokenize("\n");
    // SentencePiece puts a space before a text. A line break takes it, and both are dropped.
    let rest = (continues && line.len() > 1)
        .then(|| tokenize(&format!("\n{text}")).strip_prefix(&line[..]).map(<[_]>::to_vec));
    rest.flatten().unwrap_or_else(|| tokenize(text)).into_iter().map(ours).collect()
}

pub(super) fn ours(token: LlamaToken) -> Token {
    token.0.cast_unsigned()
}
