//! Prompts for later.

use std::time::Duration;

use super::{Chat, Done, first_word, misused, sources};
use crate::failure::{Failure, Outcome};

/// A loop with no count stops by itself.
const LOOPS_USUAL: u32 = 10;
const WAIT_MAX: Duration = Duration::from_secs(31 * 86_400);

pub async fn retry(chat: &mut Chat, words: &str) -> Done {
    let is_pending = chat.schedules.all.iter().any(|it| it.prompt.is_none());
    match words {
        "" => {
            chat.require_idle()?;
            chat.start(chat.session.retry()?);
        }
        "off" => chat.screen.note(if is_pending {
            "The retry is cancelled."
        } else {
            "No retry was waiting."
        }),
        "reset" => {
            let wait = sources::until_reset(chat).await?;
            chat.schedules.all.retain(|it| it.prompt.is_some());
            let added =
                chat.schedules.add(None, wait, Duration::ZERO, Some(1)).map_err(Failure::new)?;
            chat.screen.note(&format!("Scheduled {added}; /retry off cancels it."));
            return Ok(());
        }
        _ => return Err(misused("retry")),
    }
    chat.schedules.all.retain(|it| it.prompt.is_some());
    Ok(())
}

fn time(text: &str) -> Outcome<Duration> {
    let time = humantime::parse_duration(text)
        .ok()
        .filter(|it| (Duration::from_secs(1)..=WAIT_MAX).contains(it));
    time.ok_or_else(|| {
        Failure::new(format!("{text:?} is not a time from 1s to 31d, such as 90s, 10m or 1h30m"))
    })
}

pub async fn selfprompt(chat: &mut Chat, words: &str) -> Done {
    let ((verb, rest), zero) = (first_word(words), Duration::ZERO);
    let (word, after) = first_word(rest);
    let (first, every, left, prompt) = match verb {
        "" | "list" | "inspect" => return list(chat),
        "pause" | "resume" | "cancel" | "run" => {
            return manage(chat, verb, rest).and_then(|()| list(chat));
        }
        "idle" => (zero, zero, Some(1), rest),
        "after" => (time(word)?, zero, Some(1), after),
        "every" => (time(word)?, time(word)?, None, after),
        "loop" => word.parse().map_or((zero, zero, Some(LOOPS_USUAL), rest), |count| {
            (zero, zero, Some(count), after)
        }),
        _ => return Err(misused("selfprompt")),
    };
    if prompt.is_empty() || left == Some(0) {
        return Err(misused("selfprompt"));
    }
    let added =
        chat.schedules.add(Some(prompt.into()), first, every, left).map_err(Failure::new)?;
    chat.screen.note(&format!("Schedule {}, {added}", added.number));
    Ok(())
}

fn manage(chat: &mut Chat, verb: &str, which: &str) -> Done {
    let all = &mut chat.schedules.all;
    let is_meant = |number: u32| which == "all" || which.parse() == Ok(number);
    if !all.iter().any(|it| is_meant(it.number)) {
        return Err(Failure::new(format!(
            "/selfprompt {verb} takes `all` or the number of a schedule"
        )));
    }
    all.retain(|it| verb != "cancel" || !is_meant(it.number));
    for schedule in all.iter_mut().filter(|it| is_meant(it.number)) {
        schedule.is_paused = verb == "pause";
        schedule.due = if verb == "run" { prism_ledger::now() } else { schedule.due };
    }
    Ok(())
}

fn list(chat: &Chat) -> Done {
    chat.schedules.all.is_empty().then(|| chat.screen.note("There are no schedules."));
    chat.schedules
        .all
        .iter()
        .for_each(|it| chat.screen.say(<_>::default(), &format!("{:4}  {it}", it.number)));
    Ok(())
}
