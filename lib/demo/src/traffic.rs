//! Invented calls, with the failovers, refusals and unpriced models that real traffic has.

use fastrand::Rng;
use prism_card::{Card, Served};
use prism_meter::Metered;
use prism_receipt::{Attempt, Call, Delivery, Draft, Kind, Outcome, Time, Usage};

/// 2026-09-01T00:00:00Z.
const START_MS: i64 = 1_788_220_800_000;
/// September, less the time that its last call may take.
const SPAN_MS: i64 = 30 * Time::DAY_MS - 60_000;
const CALLS_PER_SESSION: u64 = 12;

struct Model {
    provider: &'static str,
    name: &'static str,
}

const SONNET: Model = Model { provider: "anthropic", name: "claude-sonnet-5" };
const OPUS: Model = Model { provider: "anthropic", name: "claude-opus-5" };
const GPT: Model = Model { provider: "openai", name: "gpt-5.4" };
const NANO: Model = Model { provider: "openai", name: "gpt-5-nano" };
/// The card doesn't have it.
const TUNED: Model = Model { provider: "fireworks", name: "northwind-tuned" };

/// Call `number` of `total`. The odd cases come in turn, so that a short chain has them all.
pub fn draft(card: &Card, number: u64, total: u64, random: &mut Rng) -> Draft<'static> {
    let model = match number % 41 {
        7 => &TUNED,
        _ => [&SONNET, &SONNET, &OPUS, &GPT, &GPT, &NANO][random.u8(..6) as usize],
    };
    let offset = i128::from(SPAN_MS) * i128::from(number) / i128::from(total);
    let t0 = Time::MIN.plus_ms(START_MS - Time::MIN.unix_ms() + offset as i64);
    let at = Served::new(model.provider, model.name, t0);
    let mut call = served(card, &at, model, random);
    match number % 29 {
        2 => call.attempts.insert(0, overloaded(model)),
        5 => call = refused(model, "the budget is spent", Vec::new()),
        11 => call.attempts.insert(0, timed_out(card, &at, model, random)),
        17 if number % 2 == 1 => {
            call = refused(model, "every attempt failed", vec![overloaded(model); 2])
        }
        23 if number % 2 == 1 => {
            (call.delivery, call.reason) = (Delivery::Partial, Some("the client hung up".into()))
        }
        _ => {}
    }
    let t1 = t0.plus_ms(call.attempts.iter().map(|attempt| attempt.ms as i64).sum());
    let session = number / CALLS_PER_SESSION;
    Draft {
        session: Some(format!("ses_{session:04}").into()),
        tags: [("project", ["atlas", "search", "support"][session as usize % 3].into())]
            .into_iter()
            .collect(),
        synthetic: true,
        ..Draft::new("northwind", "router", t0, t1, Kind::Call(call))
    }
}

fn served(card: &Card, at: &Served, model: &Model, random: &mut Rng) -> Call<'static> {
    let (input, cached, output) =
        (random.u64(200..30_000), random.u64(0..120_000), random.u64(20..4_000));
    let usage: Usage =
        [("input", input), ("cache_read", cached), ("output", output)].into_iter().collect();
    let raw_usage = match model.provider {
        "anthropic" => format!(
            r#"{{"input_tokens":{input},"cache_read_input_tokens":{cached},"output_tokens":{output}}}"#
        ),
        _ => format!(
            r#"{{"prompt_tokens":{},"prompt_tokens_details":{{"cached_tokens":{cached}}},"completion_tokens":{output}}}"#,
            input + cached
        ),
    };
    let attempt = Attempt {
        endpoint: endpoint(model).into(),
        ms: 300 + output * 7,
        status: Some(200),
        ..Attempt::default()
    };
    let upstream = Some(format!("req_{:024x}", random.u128(..1 << 96)));
    let metered = Metered { usage, upstream, raw_usage, ..Metered::default() };
    Call { attempts: vec![attempt], ..card.call(at, metered) }
}

fn endpoint(model: &Model) -> String {
    format!("{}/{}", model.provider, model.name)
}

fn overloaded(model: &Model) -> Attempt<'static> {
    let (endpoint, reason) = (endpoint(model).into(), Some("overloaded".into()));
    Attempt {
        endpoint,
        outcome: Outcome::Error,
        ms: 180,
        status: Some(529),
        reason,
        ..Attempt::default()
    }
}

/// The provider read the prompt, and bills for that.
fn timed_out(card: &Card, at: &Served, model: &Model, random: &mut Rng) -> Attempt<'static> {
    let usage: Usage = [("input", random.u64(200..30_000))].into_iter().collect();
    Attempt {
        endpoint: endpoint(model).into(),
        outcome: Outcome::Timeout,
        ms: 30_000,
        status: None,
        reason: Some("no first byte".into()),
        provider: Some(model.provider.into()),
        model: Some(model.name.into()),
        price: card.quote(at, &usage).ok().map(|quote| quote.price),
        usage: Some(usage),
    }
}

fn refused(model: &Model, reason: &'static str, attempts: Vec<Attempt<'static>>) -> Call<'static> {
    let (model, reason) = (model.name.into(), Some(reason.into()));
    Call { model, delivery: Delivery::Refused, reason, attempts, ..Call::default() }
}
