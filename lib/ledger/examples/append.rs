//! Appends synthetic receipts from several threads, and prints each one's hash once it is synced.
//!
//!     append HOME ORG THREADS COUNT

use std::error::Error;

use prism_ledger::{Home, Ledger, now};
use prism_receipt::{Call, Charge, Currency, Draft, Kind, Money, Price};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [home, org, threads, count] = &arguments[..] else {
        return Err("usage: append HOME ORG THREADS COUNT".into());
    };
    let (threads, count): (usize, usize) = (threads.parse()?, count.parse()?);
    let ledger = Ledger::open(&Home::at(home))?;

    let (cost, margin): (Money, Money) = ("0.0125".parse()?, "0.0025".parse()?);
    let price = Price { currency: Currency::USD, cost, rated: None, stale: false };
    let call = Call {
        model: "example-1".into(),
        provider: Some("example".into()),
        usage: Some([("input", 1200), ("output", 300)].into_iter().collect()),
        charge: Some(Charge::Priced { price, margin, charged: cost + margin }),
        ..Call::default()
    };
    let append = || {
        for _ in 0..count {
            let draft = Draft::new(org.clone(), "router", now(), now(), Kind::Call(call.clone()));
            println!("{}", ledger.append(Draft { synthetic: true, ..draft })?.hash);
        }
        Ok::<(), prism_ledger::Error>(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(append)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })
    .map_err(|error| error.to_string().into())
}
