//! Invented calls, with the failovers, refusals and unpriced models that real traffic has.

use fastrand::Rng;
use prism_receipt::{
    Attempt, Call, Charge, Currency, Delivery, Draft, Hash, Kind, Money, Outcome, Price, Rated,
    Rates, Time, Usage, cost,
};

/// 2026-09-01T00:00:00Z.
const START_MS: i64 = 1_788_220_800_000;
/// September, less the time that its last call may take.
const SPAN_MS: i64 = 30 * Time::DAY_MS - 60_000;
const CALLS_PER_SESSION: u64 = 12;

struct Model {
    provider: &'static str,
    name: &'static str,
    /// Thousandths of a dollar per million tokens: input, cache reads, output.
    rates: Option<[i128; 3]>,
}

const SONNET: Model =
    Model { provider: "anthropic", name: "claude-sonnet-5", rates: Some([2_000, 200, 10_000]) };
const OPUS: Model =
    Model { provider: "anthropic", name: "claude-opus-5", rates: Some([5_000, 500, 25_000]) };
const GPT: Model = Model { provider: "openai", name: "gpt-5.4", rates: Some([2_500, 250, 15_000]) };
const NANO: Model = Model { provider: "openai", name: "gpt-5-nano", rates: Some([50, 5, 400]) };
const TUNED: Model = Model { provider: "fireworks", name: "northwind-tuned", rates: None };

/// Call `number` of `total`. The odd cases come in turn, so that a short chain has them all.
pub fn draft(number: u64, total: u64, random: &mut Rng) -> Draft<'static> {
    let model = match number % 41 {
        7 => &TUNED,
        _ => [&SONNET, &SONNET, &OPUS, &GPT, &GPT, &NANO][random.u8(..6) as usize],
    };
    let mut call = served(model, random);
    match number % 29 {
        2 => call.attempts.insert(0, overloaded(model)),
        5 => call = refused(model, "the budget is spent", Vec::new()),
        11 => call.attempts.insert(0, timed_out(model, random)),
        17 if number % 2 == 1 => {
            call = refused(model, "every attempt failed", vec![overloaded(model); 2])
        }
        23 if number % 2 == 1 => {
            (call.delivery, call.reason) = (Delivery::Partial, Some("the client hung up".into()))
        }
        _ => {}
    }
    let offset = i128::from(SPAN_MS) * i128::from(number) / i128::from(total);
    let t0 = Time::MIN.plus_ms(START_MS - Time::MIN.unix_ms() + offset as i64);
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

fn served(model: &Model, random: &mut Rng) -> Call<'static> {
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
    let priced = |price: Price<'static>| {
        let margin = price.cost.times_ratio(15, 100)?;
        Some(Charge::Priced { charged: price.cost + margin, price, margin })
    };
    let unpriced = Charge::Unpriced { unpriced: "the rate card has no such model".into() };
    let attempt = Attempt {
        endpoint: endpoint(model).into(),
        ms: 300 + output * 7,
        status: Some(200),
        ..Attempt::default()
    };
    Call {
        model: model.name.into(),
        provider: Some(model.provider.into()),
        endpoint: model.rates.map(|_| endpoint(model).into()),
        attempts: vec![attempt],
        upstream: Some(format!("req_{:024x}", random.u128(..1 << 96)).into()),
        raw_usage: Some(raw_usage.into()),
        charge: Some(price(model, &usage).and_then(priced).unwrap_or(unpriced)),
        usage: Some(usage),
        ..Call::default()
    }
}

fn price(model: &Model, usage: &Usage) -> Option<Price<'static>> {
    let rate = |(meter, thousandths)| Some((meter, Money::step(3).times_ratio(thousandths, 1)?));
    let meters = ["input", "cache_read", "output"].into_iter().zip(model.rates?);
    let rates: Rates =
        meters.filter(|(meter, _)| usage.get(meter).is_some()).map(rate).collect::<Option<_>>()?;
    let cost = cost(usage, &rates).ok()?;
    let rated = Some(Rated { card: Hash::of(b"prism demo card"), rates });
    Some(Price { currency: Currency::USD, cost, rated, stale: false })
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
fn timed_out(model: &Model, random: &mut Rng) -> Attempt<'static> {
    let usage: Usage = [("input", random.u64(200..30_000))].into_iter().collect();
    Attempt {
        endpoint: endpoint(model).into(),
        outcome: Outcome::Timeout,
        ms: 30_000,
        status: None,
        reason: Some("no first byte".into()),
        provider: Some(model.provider.into()),
        model: Some(model.name.into()),
        price: price(model, &usage),
        usage: Some(usage),
    }
}

fn refused(model: &Model, reason: &'static str, attempts: Vec<Attempt<'static>>) -> Call<'static> {
    let (model, reason) = (model.name.into(), Some(reason.into()));
    Call { model, delivery: Delivery::Refused, reason, attempts, ..Call::default() }
}
