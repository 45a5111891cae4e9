//! Reads a body's members, and holds them to the rules on which go together.

use crate::canonical::Value;
use crate::member::{
    Read, array, malformed, members, named, not, number, object, parsed, require, text,
};
use crate::{
    Adjustment, Attempt, Call, Change, Charge, Code, Delivery, Draft, Kind, Outcome, Price, Rated,
    Stamp, Text,
};

pub(crate) const VERSION: u64 = 1;
const CHAIN_NAME_BYTES_MAX: usize = 128;

pub(crate) fn body<'a>(body: Value<'_, 'a>) -> Read<(Stamp<'a>, Draft<'a>)> {
    members!(body => v, kind, id, chain, seq, prev, key, t0, t1, org, source, session, request,
        tags, digests, synthetic);
    let unsupported = match v.required(number)? {
        VERSION => foreign_money(&kind.required(text)?, body),
        other => Some(format!("format version {other} is not one that this Prism reads")),
    };
    // Every version keeps these members, so a receipt that isn't understood still links.
    let read = || {
        let stamp = Stamp {
            id: id.required(parsed)?,
            chain: chain.required(chain_name)?,
            seq: seq.required(number)?,
            prev: prev.optional(parsed)?,
            key: key.required(fingerprint)?,
        };
        require((stamp.seq == 0) == stamp.prev.is_none(), "`prev` is absent exactly at `seq` 0")?;
        let draft = Draft {
            org: org.required(text)?,
            source: source.required(text)?,
            t0: t0.required(parsed)?,
            t1: t1.required(parsed)?,
            session: session.optional(text)?,
            request: request.optional(text)?,
            tags: tags.optional(|tags| named(tags, text))?.unwrap_or_default(),
            digests: digests.optional(|digests| named(digests, parsed))?.unwrap_or_default(),
            synthetic: synthetic.flag()?,
            kind: match (&unsupported, kind.required(text)?) {
                (Some(why), _) => Kind::Unsupported(why.clone()),
                (_, kind) if kind == "call" => Kind::Call(call(body)?),
                (_, kind) if kind == "adjustment" => Kind::Adjustment(adjustment(body)?),
                (_, kind) if kind == "verdict" => verdict(body, kind)?,
                (_, kind) => Kind::Other { kind },
            },
        };
        require(draft.t0 <= draft.t1, "`t1` is before `t0`")?;
        Ok((stamp, draft))
    };
    read().map_err(|fault| unsupported.map_or(fault, |why| Code::Unsupported.because(why).into()))
}

/// Money on a kind that this reader can't add up must not pass as if it were none.
fn foreign_money(kind: &str, body: Value) -> Option<String> {
    if kind == "call" || kind == "adjustment" {
        return None;
    }
    let is_money = |name: &&Text| matches!(name.as_ref(), "price" | "charged" | "credit" | "debit");
    let name = body.children().map(Value::name).find(is_money)?;
    Some(format!("it has `{name}`, and its kind {kind:?} is not one that this Prism can add up"))
}

fn chain_name<'a>(value: Value<'_, 'a>) -> Read<Text<'a>> {
    let name = text(value)?;
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-');
    let fits = (1..=CHAIN_NAME_BYTES_MAX).contains(&name.len()) && name.bytes().all(allowed);
    if fits { Ok(name) } else { Err(not(value, "1 to 128 letters, digits, dots, _ and -")) }
}

fn fingerprint<'a>(value: Value<'_, 'a>) -> Read<Text<'a>> {
    let key = text(value)?;
    let base64 = |byte: &u8| byte.is_ascii_alphanumeric() | (*byte == b'+') | (*byte == b'/');
    let digest = key.strip_prefix("SHA256:").and_then(|digest| digest.as_bytes().as_array::<43>());
    let fits =
        digest.is_some_and(|digest| digest.iter().fold(true, |all, byte| all & base64(byte)));
    if fits { Ok(key) } else { Err(not(value, "an OpenSSH fingerprint (SHA256:…)")) }
}

fn call<'a>(body: Value<'_, 'a>) -> Read<Call<'a>> {
    members!(body => model, requested, provider, endpoint, delivery, reason, attempts, usage,
        reasoning, estimated, raw_usage, tier, upstream, part, price, margin, charged, unpriced,
        covered);
    let charge = match (price.optional(read_price)?, unpriced.optional(text)?) {
        (Some(_), Some(_)) => return Err(malformed("a call has `price` or `unpriced`, not both")),
        (Some(price), None) => {
            require(provider.is_present(), "a `price` needs a `provider`")?;
            let (margin, charged) = (margin.required(parsed)?, charged.required(parsed)?);
            Some(Charge::Priced { price, margin, charged })
        }
        (None, unpriced) => {
            let alone = margin.is_present() || charged.is_present();
            require(!alone, "`margin` and `charged` need a `price`")?;
            unpriced.map(|unpriced| Charge::Unpriced { unpriced })
        }
    };
    let delivery = delivery.required(read_delivery)?;
    match delivery {
        Delivery::Refused => {
            require(charge.is_none(), "a refused call has no `price` or `unpriced`")
        }
        _ => require(charge.is_some(), "a call that wasn't refused has `price` or `unpriced`"),
    }?;
    let explained = delivery == Delivery::Delivered || reason.is_present();
    require(explained, "a call that wasn't delivered has a `reason`")?;
    Ok(Call {
        model: model.required(text)?,
        requested: requested.optional(text)?,
        provider: provider.optional(text)?,
        endpoint: endpoint.optional(text)?,
        delivery,
        reason: reason.optional(text)?,
        attempts: attempts.required(|attempts| array(attempts, attempt))?,
        usage: usage.optional(|usage| named(usage, number))?,
        reasoning: reasoning.optional(number)?,
        estimated: estimated.flag()?,
        raw_usage: raw_usage.optional(text)?,
        tier: tier.optional(text)?,
        upstream: upstream.optional(text)?,
        part: part.optional(number)?,
        charge,
        covered: covered.flag()?,
    })
}

fn read_delivery(value: Value) -> Read<Delivery> {
    match text(value)?.as_ref() {
        "delivered" => Ok(Delivery::Delivered),
        "partial" => Ok(Delivery::Partial),
        "refused" => Ok(Delivery::Refused),
        "unknown" => Ok(Delivery::Unknown),
        _ => Err(not(value, "delivered, partial, refused or unknown")),
    }
}

fn attempt<'a>(value: Value<'_, 'a>) -> Read<Attempt<'a>> {
    members!(object(value)? => endpoint, outcome, ms, status, reason, provider, model, usage, price);
    let outcome = outcome.required(read_outcome)?;
    if price.is_present() {
        require(outcome != Outcome::Ok, "only a failed attempt has a `price`")?;
        let whole = provider.is_present() && model.is_present() && usage.is_present();
        require(whole, "an attempt with a `price` has `provider`, `model` and `usage`")?;
    }
    Ok(Attempt {
        endpoint: endpoint.required(text)?,
        outcome,
        ms: ms.required(number)?,
        status: status.optional(number)?,
        reason: reason.optional(text)?,
        provider: provider.optional(text)?,
        model: model.optional(text)?,
        usage: usage.optional(|usage| named(usage, number))?,
        price: price.optional(read_price)?,
    })
}

fn read_outcome(value: Value) -> Read<Outcome> {
    match text(value)?.as_ref() {
        "ok" => Ok(Outcome::Ok),
        "error" => Ok(Outcome::Error),
        "timeout" => Ok(Outcome::Timeout),
        "cancelled" => Ok(Outcome::Cancelled),
        _ => Err(not(value, "ok, error, timeout or cancelled")),
    }
}

fn read_price<'a>(value: Value<'_, 'a>) -> Read<Price<'a>> {
    members!(object(value)? => currency, cost, card, rates, stale);
    let rated = match (card.optional(parsed)?, rates.optional(|rates| named(rates, parsed))?) {
        (Some(card), Some(rates)) => Some(Rated { card, rates }),
        (None, None) => None,
        _ => return Err(malformed("a price has both `card` and `rates`, or neither")),
    };
    let (currency, cost) = (currency.required(parsed)?, cost.required(parsed)?);
    Ok(Price { currency, cost, rated, stale: stale.flag()? })
}

fn verdict<'a>(body: Value<'_, 'a>, kind: Text<'a>) -> Read<Kind<'a>> {
    members!(body => judgment, synthetic);
    let judgment = judgment.optional(|it| crate::judgment::read(it, synthetic.flag()?))?;
    Ok(judgment.map_or(Kind::Other { kind }, |judgment| Kind::Verdict { judgment }))
}

fn adjustment<'a>(body: Value<'_, 'a>) -> Read<Adjustment<'a>> {
    members!(body => currency, reason, credit, debit, of);
    let change = match (credit.optional(parsed)?, debit.optional(parsed)?) {
        (Some(credit), None) => Change::Credit(credit),
        (None, Some(debit)) => Change::Debit(debit),
        _ => return Err(malformed("an adjustment has exactly one of `credit` and `debit`")),
    };
    let (currency, reason) = (currency.required(parsed)?, reason.required(text)?);
    Ok(Adjustment { currency, reason, change, of: of.optional(parsed)? })
}
