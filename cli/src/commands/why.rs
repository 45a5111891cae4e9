use std::path::PathBuf;

use prism_chain::{Status, Verified, verify_lone};
use prism_receipt::ReceiptId;
use prism_report::terminal;
use prism_usage::{Pick, Wanted, Why};

use crate::failure::{Exit, Outcome};
use crate::output::{Output, Proved};
use crate::reading::{Audience, FILES_HELP, Reading, Trust};

/// Inputs this small are verified whole, which proves more and takes no time to speak of.
const BISECT_BYTES_MIN: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The receipt's id (rcp_…) or hash
    id: Wanted,
    #[arg(short, long = "file", value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    trust: Trust,
}

#[derive(serde::Serialize)]
struct Answer<'a> {
    found: &'a [Why<'a>],
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut output = Output { ..self.output };
        self.answer(&mut output)
    }

    pub fn answer(self, audience: &mut impl Audience) -> Outcome {
        let reading = self.trust.open(&self.files, self.output.json)?;
        let (proof, pick) = match self.bisect(&reading)? {
            Some(verified) => verified.into_parts(),
            None => reading.fold(|| Pick::new(self.id))?.into_parts(),
        };
        let mut found = pick.explain();
        let call = |id| lone(&reading, &prism_ledger::look_up(&reading.sources, id).ok()?, id);
        found.iter_mut().for_each(|why| why.add_calls(|id| Some(call(id)?.into_parts().1)));
        let (found, proof) = (&found, &proof);
        let render = || terminal::why(self.id, found, proof, &reading.rerun);
        audience.tell(&Proved { report: Answer { found }, proof }, render)?;
        Ok(Exit::unless(proof.status == Status::Failed || found.is_empty()))
    }

    /// A pin, a miss or a finding needs the whole pass, which alone can say where things are.
    fn bisect(&self, reading: &Reading) -> Outcome<Option<Verified<Pick>>> {
        let bytes: u64 = reading.sources.iter().filter_map(|source| source.bytes).sum();
        let pinned = !reading.pins.is_empty();
        let (Wanted::Id(id), false, BISECT_BYTES_MIN..) = (self.id, pinned, bytes) else {
            return Ok(None);
        };
        Ok(lone(reading, &prism_ledger::find(&reading.sources, id)?, id))
    }
}

fn lone(reading: &Reading, lines: &[(String, String)], id: ReceiptId) -> Option<Verified<Pick>> {
    let verified = verify_lone(lines, reading.options(), Pick::new(Wanted::Id(id)));
    Some(verified).filter(|verified| verified.proof().status != Status::Failed)
}
