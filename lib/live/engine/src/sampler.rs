//! Chooses a token from logits: penalties, temperature, top-k, min-p and top-p, in that order.

use std::collections::BTreeMap;

use crate::backend::Token;
use crate::wire::Sampling;

/// A token less likely than the best by this factor is never drawn, which spares most of the
/// exponentials. A quarter of a million of them hold under a ten-thousandth of the chance.
const ODDS_MIN: f32 = 1e-10;

pub(crate) struct Sampler {
    settings: Sampling,
    random: fastrand::Rng,
    /// What is taken from these tokens' logits.
    penalties: BTreeMap<Token, f32>,
}

impl Sampler {
    pub fn new(settings: Sampling, suppressed: Vec<Token>) -> Result<Self, String> {
        let seed = settings.seed.map_or_else(getrandom::u64, Ok).map_err(|e| e.to_string())?;
        let penalties = suppressed.into_iter().map(|token| (token, f32::INFINITY)).collect();
        Ok(Self { settings, random: fastrand::Rng::with_seed(seed), penalties })
    }

    pub fn accept(&mut self, token: Token) {
        let Sampling { frequency_penalty, presence_penalty, .. } = self.settings;
        if frequency_penalty != 0.0 || presence_penalty != 0.0 {
            *self.penalties.entry(token).or_insert(presence_penalty) += frequency_penalty;
        }
    }

    /// There is none when no logit is finite.
    pub fn pick(&mut self, logits: &[f32]) -> Option<Token> {
        if self.penalties.is_empty() {
            return self.draw(logits);
        }
        let mut logits = logits.to_vec();
        for (&token, penalty) in &self.penalties {
            logits[token as usize] -= penalty;
        }
        self.draw(&logits)
    }

    fn draw(&mut self, logits: &[f32]) -> Option<Token> {
        let Sampling { temperature, top_k, top_p, min_p, .. } = self.settings;
        let best = Some(highest(logits)).filter(|best| best.is_finite())?;
        let mut tokens = (0..).zip(logits.iter().copied());
        if temperature <= 0.0 {
            return tokens.find(|&(_, logit)| logit == best).map(|(token, _)| token);
        }
        let floor = best + temperature * min_p.unwrap_or(0.0).clamp(ODDS_MIN, 1.0).ln();
        let mut odds: Vec<(Token, f32)> = tokens.filter(|&(_, logit)| logit >= floor).collect();
        if let Some(k) = top_k.map(|k| k as usize).filter(|k| (1..odds.len()).contains(k)) {
            odds.select_nth_unstable_by(k, likelier);
            odds.truncate(k);
        }
        for (_, logit) in &mut odds {
            *logit = ((*logit - best) / temperature).exp();
        }
        if let Some(share) = top_p.filter(|share| *share < 1.0) {
            keep_nucleus(&mut odds, share.max(0.0).into());
        }
        let drawn = reach(&odds, self.random.f64() * total(&odds));
        Some(odds[drawn].0)
    }
}

/// In lanes, so that it compiles to vector instructions.
fn highest(logits: &[f32]) -> f32 {
    let higher = |best: f32, logit: f32| if logit > best { logit } else { best };
    let (rows, rest) = logits.as_chunks::<16>();
    let lanes = rows.iter().fold([f32::NEG_INFINITY; 16], |lanes, row| {
        std::array::from_fn(|lane| higher(lanes[lane], row[lane]))
    });
    lanes.iter().chain(rest).copied().fold(f32::NEG_INFINITY, higher)
}

fn likelier(a: &(Token, f32), b: &(Token, f32)) -> std::cmp::Ordering {
    b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
}

fn total(odds: &[(Token, f32)]) -> f64 {
    odds.iter().map(|&(_, odds)| f64::from(odds)).sum()
}

/// The index at which the running sum reaches `sum`.
fn reach(odds: &[(Token, f32)], mut sum: f64) -> usize {
    let reached = odds.iter().position(|&(_, odds)| {
        sum -= f64::from(odds);
        sum <= 0.0
    });
    reached.unwrap_or(odds.len() - 1)
}

fn keep_nucleus(odds: &mut Vec<(Token, f32)>, share: f64) {
    let total = total(odds);
    // Those below this can't add up to what is left out, so they need no sorting. The best is 1.
    let least = ((1.0 - share) * total / odds.len() as f64).min(1.0);
    odds.retain(|&(_, odds)| f64::from(odds) >= least);
    odds.sort_unstable_by(likelier);
    odds.truncate(reach(odds, share * total) + 1);
}
