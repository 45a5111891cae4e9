//! Why a call got no answer.

use http::StatusCode;
use prism_engine::wire::Refusal;

pub(crate) type Result<T> = std::result::Result<T, Trouble>;

/// Slots free up as answers end.
const BUSY_SECONDS: u32 = 2;
/// Memory frees up only when a model, or another program, is done.
const SHORT_OF_MEMORY_SECONDS: u32 = 30;

#[derive(Clone, Debug)]
pub(crate) struct Trouble {
    pub status: StatusCode,
    /// The error's `code`, and the receipt's `reason`.
    pub code: &'static str,
    pub message: String,
    pub retry_seconds: Option<u32>,
}

impl Trouble {
    pub const PAST_CONTEXT: &str = "context_length_exceeded";

    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Trouble { status, code, message: message.to_string(), retry_seconds: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Trouble::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn too_long(message: String) -> Self {
        Trouble::new(StatusCode::BAD_REQUEST, Self::PAST_CONTEXT, message)
    }

    pub fn not_found(message: impl ToString) -> Self {
        Trouble::new(StatusCode::NOT_FOUND, "model_not_found", message)
    }

    /// It is no 5xx, since the SDKs would load the same damaged file twice more.
    pub fn unusable(model: &str, why: impl std::fmt::Display) -> Self {
        let message = format!("{model} can't be run: {why}");
        Trouble::new(StatusCode::UNPROCESSABLE_ENTITY, "model_unusable", message)
    }

    pub fn died(message: String) -> Self {
        Trouble::new(StatusCode::BAD_GATEWAY, "engine_died", message)
    }

    pub fn failed(message: impl ToString) -> Self {
        Trouble::new(StatusCode::BAD_GATEWAY, "engine_failed", message)
    }

    pub fn busy(message: String) -> Self {
        let trouble = Trouble::new(StatusCode::SERVICE_UNAVAILABLE, "server_busy", message);
        Trouble { retry_seconds: Some(BUSY_SECONDS), ..trouble }
    }

    pub fn short_of_memory(message: String) -> Self {
        let status = StatusCode::SERVICE_UNAVAILABLE;
        let trouble = Trouble::new(status, "insufficient_resources", message);
        Trouble { retry_seconds: Some(SHORT_OF_MEMORY_SECONDS), ..trouble }
    }
}

impl From<Refusal> for Trouble {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::PastContext { prompt, context } => Trouble::too_long(format!(
                "the prompt has {prompt} tokens, and the model's context holds {context} with \
                 the answer; shorten it, or raise `context` under [local]"
            )),
            Refusal::Invalid(why) => Trouble::invalid(why),
            Refusal::Failed(why) => Trouble::failed(format!("the engine failed: {why}")),
        }
    }
}
