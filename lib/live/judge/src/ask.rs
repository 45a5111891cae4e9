//! One question to one model, through the gateway.

use std::sync::Arc;

use prism_gateway::{Caller, Content, DEADLINE, Gateway};
use prism_provider::Protocol;
use prism_receipt::{Cited, Delivery, check};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::lens::Question;
use crate::panel::Seat;
use crate::record::Exchange;
use crate::{Judge, Reason, brief};

/// Room for a reasoning model to think and then answer.
const ANSWER_TOKENS: u32 = 8192;
/// Several times what those tokens can spell. It bounds what is parsed and stored.
const ANSWER_BYTES_MAX: usize = 128 << 10;

impl Judge {
    pub(crate) async fn ask(
        &self,
        gateway: &Arc<Gateway>,
        mut caller: Caller,
        seat: &Seat,
        (lens, question): (String, &Question),
        mark: &str,
    ) -> Exchange {
        let messages = [("system", question.system()), ("user", question.user(mark))];
        let messages = messages.map(|(role, content)| json!({"role": role, "content": content}));
        let tokens = self.settings.answer_tokens.map_or(ANSWER_TOKENS, u32::from);
        let body = json!({"model": seat.name, "messages": messages, seat.limit_member: tokens});
        caller.tags.set("lens", lens.clone().into());
        let (started, body) = (Instant::now(), Ok(body.to_string().into()));
        let reply = gateway.call(caller, Protocol::Chat, &<_>::default(), body).await;
        let (body, receipts) = match reply.content {
            Content::Whole { body, receipts } => (body, receipts),
            Content::Stream(_) => Default::default(),
        };
        let checked = check(receipts.iter().map(|it| it.line.trim_ascii()), None);
        let drafts =
            Vec::from_iter(checked.iter().filter_map(|it| Some(&it.receipt.as_ref()?.draft)));
        let calls = Vec::from_iter(drafts.iter().filter_map(|it| it.call()));
        let families = Vec::from_iter(calls.iter().map(|it| {
            self.lineages.of(&gateway.setup.card, it.provider.as_deref().unwrap_or(""), &it.model)
        }));
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let choice = &body["choices"][0];
        let text = choice["message"]["content"].as_str().unwrap_or_default();
        let unavailable = |why: &str| Some(Reason::VerifierUnavailable.because(brief(why, 300)));
        let said = body["error"]["message"].as_str().unwrap_or("the call failed");
        let fault = match calls.iter().find_map(|it| it.reason.as_deref()) {
            Some(DEADLINE) => Some(Reason::BudgetExceeded.because("the time allowed ran out")),
            Some("budget_spent" | "budget_held") => Some(Reason::BudgetExceeded.because(said)),
            _ if !reply.status.is_success() || calls.is_empty() => unavailable(said),
            _ if calls.iter().any(|it| it.delivery != Delivery::Delivered) => unavailable(said),
            _ if choice["finish_reason"] != "stop" => unavailable("its answer was cut off"),
            _ if text.len() > ANSWER_BYTES_MAX => unavailable("its answer is far too long"),
            _ => None,
        };
        Exchange {
            lens,
            asked: seat.name.clone(),
            model: calls.first().map_or(seat.name.clone(), |it| it.model.to_string()),
            // A response may be the work of several models.
            family: families
                .first()
                .filter(|first| families.iter().all(|it| it == *first))
                .cloned()
                .flatten(),
            receipts: receipts.iter().map(|it| Cited { id: it.id, hash: it.hash }).collect(),
            synthetic: drafts.iter().any(|it| it.synthetic),
            latency_ms: started.elapsed().as_millis() as u64,
            text: text[..text.floor_char_boundary(ANSWER_BYTES_MAX)].into(),
            fault,
        }
    }
}
