//! The crate from outside, in one binary.
#![expect(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod corpus;
mod dialects;
mod faults;
mod refusals;
mod streams;

use prism_meter::{Metered, read_response, read_usage};

/// A call's meters, as `input=1 output=2`.
fn meters(call: &Metered) -> String {
    let meters: Vec<_> = call.usage.iter().map(|(name, count)| format!("{name}={count}")).collect();
    meters.join(" ")
}

fn only(calls: Vec<Metered>) -> Metered {
    let [call] = calls.try_into().unwrap();
    call
}

fn block(text: &str) -> Metered {
    only(read_usage("any", text).unwrap())
}

fn response(text: &str) -> Metered {
    only(read_response("any", text).unwrap())
}

fn sse(events: &[&str]) -> String {
    events.iter().map(|event| format!("data: {}\n\n", event.replace('\n', ""))).collect()
}
