//! Why a response has no meters.

/// No message quotes a prompt, an answer or a provider's prose, so each may go in a receipt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not JSON or an event stream: {0}")]
    Syntax(String),
    #[error("{member} has the wrong type, or stands twice")]
    Shape { member: String },
    #[error("{member} is not a whole number from 0 to 2^53-1")]
    Count { member: String },
    #[error("{member} is not an amount of money from 0 to 10^12")]
    Amount { member: &'static str },
    #[error("the usage is in no known dialect")]
    Dialect,
    #[error("the usage has no {member}")]
    Missing { member: &'static str },
    #[error("{member} is {whole}, but its parts come to {parts}")]
    Exceeds { member: &'static str, whole: u64, parts: u64 },
    #[error("{member} is given as both {one} and {other}")]
    Disagrees { member: &'static str, one: u64, other: u64 },
    #[error("{member} is ambiguous: {why}")]
    Ambiguous { member: &'static str, why: &'static str },
    #[error("{member} adds up to more than 2^53-1")]
    TooLarge { member: String },
    #[error("the response is an error ({code})")]
    Failed { code: String },
    #[error("the response ends before its final usage")]
    Unfinished,
    #[error("the response has no usage")]
    NoUsage,
    #[error("the text holds more than one response")]
    Several,
}
