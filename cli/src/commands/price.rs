use std::path::PathBuf;

use prism_card::Served;
use prism_ledger::read_text;
use prism_receipt::{Call, Hash, Time};
use prism_report::terminal;
use prism_usage::Term;

use crate::cards::CardArgs;
use crate::failure::{Exit, Failure, Outcome};
use crate::output::Output;
use crate::{period, state};

/// Room for a response with images in it.
const RESPONSE_BYTES_MAX: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A saved response (JSON or an event stream), a bare usage block, or - for standard input
    response: PathBuf,
    /// Who bills for it: anthropic, openai, google, aws, openrouter, local, …
    #[arg(long, value_name = "ID")]
    provider: String,
    /// When the call started [default: now]
    #[arg(long, value_name = "TIME", value_parser = period::span)]
    at: Option<period::Span>,
    /// The model, if the response names none or names it otherwise
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The region that served it, if the response doesn't say
    #[arg(long)]
    region: Option<String>,
    /// The tier that served it, in place of the standard one or none: batch, flex, priority
    #[arg(long)]
    tier: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    card: CardArgs,
}

#[derive(serde::Serialize)]
struct Answer<'a> {
    card: Hash,
    at: Time,
    calls: &'a [Priced],
}

#[derive(serde::Serialize)]
struct Priced {
    #[serde(flatten)]
    call: Call<'static>,
    meters: Vec<Term>,
    notes: Vec<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (card, at) =
            (self.card.load()?, self.at.map_or_else(state::now, |span| Ok(span.start))?);
        let provider = card.provider_id(&self.provider).unwrap_or(&self.provider);
        let text = read_text(&self.response, RESPONSE_BYTES_MAX)?;
        let mut metered = prism_meter::read_response(provider, &text)
            .or_else(|why| prism_meter::read_usage(provider, &text).map_err(|_| why))
            .map_err(|why| Failure::new(format!("{}: {why}", self.response.display())))?;
        let main = metered.first().and_then(|call| call.model.clone());
        for call in &mut metered {
            // An advisor keeps its own model.
            if self.model.is_some() && (call.model.is_none() || call.model == main) {
                call.model.clone_from(&self.model);
            }
            call.tier = call.tier.take().or_else(|| prism_meter::tier(self.tier.as_ref()?));
        }
        if metered.iter().any(|call| call.model.is_none()) {
            return Err(Failure::new("the response names no model").hint("pass it with --model"));
        }
        let served = Served { region: self.region.as_deref(), ..Served::new(provider, "", at) };
        let priced = |metered| {
            let call = card.call(&served, metered);
            Priced { meters: Term::all(&call), notes: card.caveats(&call, at), call }
        };
        let calls: &Vec<_> = &metered.into_iter().map(priced).collect();
        let shown: Vec<_> =
            calls.iter().map(|it| (&it.call, &it.meters[..], &it.notes[..])).collect();
        self.output
            .print(&Answer { card: card.digest(), at, calls }, || terminal::price(&shown))?;
        let known = calls.iter().all(|it| it.call.price().is_some());
        Ok(if known { Exit::Holds } else { Exit::Inconclusive })
    }
}
