//! Prints the nanoseconds that one bare `verify_strict` takes: the benchmark's yardstick.

use std::{hint::black_box, time::Instant};

use ed25519_dalek::{Signer, SigningKey};

const SIGNATURES: u32 = 2_000;

fn main() {
    let secret = SigningKey::from_bytes(&[1; 32]);
    let key = secret.verifying_key();
    let messages = (0..SIGNATURES).map(|number| format!("prism-receipt-v1:sha256:{number:064x}"));
    let signed: Vec<_> = messages.map(|text| (secret.sign(text.as_bytes()), text)).collect();
    let round = |_| {
        let start = Instant::now();
        for (signature, text) in &signed {
            assert!(black_box(&key).verify_strict(text.as_bytes(), signature).is_ok());
        }
        (start.elapsed() / SIGNATURES).as_nanos()
    };
    let mut rounds: Vec<_> = (0..15).map(round).collect();
    rounds.sort_unstable();
    println!("{}", rounds[rounds.len() / 2]);
}
