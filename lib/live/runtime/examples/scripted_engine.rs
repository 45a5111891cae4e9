//! An engine for the tests, which runs no model. A chunk of text is a token, and so is a word of
//! the prompt.
//!
//! It reads its [`Script`] from the model's path with the extension `json`, at each order, and adds
//! each line that it gets to the one with `log`.

use std::collections::HashMap;
use std::error::Error;
use std::fs::{self, File};
use std::io::Write;

use prism_engine::wire::{Device, Job, Load, Loaded, Order, Refusal, Said, Stop};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Script {
    template: Option<String>,
    unloadable: Option<String>,
    fell_back: Option<String>,
    embeds: bool,
    say: Vec<String>,
    /// In the place of `say`, for a job with a grammar.
    held: Option<Vec<String>>,
    /// It never ends a job by itself.
    stalls: bool,
}

fn say(said: Said) {
    println!("{}", serde_json::json!(said));
}

fn done(id: u64, stop: Stop, output: u32) {
    say(Said::Done { id, stop, output, prompt_us: 700, decode_us: 900 });
}

fn words(texts: &[String]) -> u32 {
    texts.concat().split_whitespace().count() as u32
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut lines = std::io::stdin().lines();
    let first = lines.next().ok_or("there is no first line")??;
    let load: Load = serde_json::from_str(&first)?;
    let mut log =
        File::options().create(true).append(true).open(load.path.with_extension("log"))?;
    let variables = HashMap::<_, _>::from_iter(std::env::vars());
    let start = serde_json::json!({"Load": load, "variables": variables});
    log.write_all(format!("{start}\n").as_bytes())?;
    let script = || -> Result<Script, Box<dyn Error>> {
        Ok(serde_json::from_slice(&fs::read(load.path.with_extension("json"))?)?)
    };
    let Script { template, unloadable, fell_back, embeds, .. } = script()?;
    if let Some(why) = unloadable {
        say(Said::Unloadable(why));
        return Ok(());
    }
    println!("a library's banner");
    eprintln!("scripted: \x1b[1mready");
    say(Said::Loaded(Loaded {
        device: Device::Cpu,
        device_name: "Scripted".into(),
        fell_back,
        context_tokens: load.context_tokens,
        slots: load.slots,
        threads: 1,
        chat_template: template,
        start_token: "<s>".into(),
        end_token: "<|end|>".into(),
        control_tokens: ["<s>", "<|turn|>", "<|end|>"].map(String::from).into(),
        generates: !embeds,
        embeds,
    }));
    let (mut stalled, mut seen) = (HashMap::new(), Vec::new());
    for line in lines {
        let line = line?;
        log.write_all(format!("{line}\n").as_bytes())?;
        match serde_json::from_str(&line)? {
            Order::Embed(id, texts) => {
                let prompt = texts.chunks(1).map(words).sum();
                say(Said::Embedded { id, vectors: vec![vec![0.6, -0.8]; texts.len()], prompt });
            }
            // A batch was under way, and adds a token.
            Order::Cancel(id) => {
                stalled.remove(&id).into_iter().for_each(|it| done(id, Stop::Cancelled, it + 1))
            }
            Order::Generate(id, job) => {
                let (prompt, context) = (words(&job.prompt), load.context_tokens);
                if prompt >= context {
                    say(Said::Refused { id, why: Refusal::PastContext { prompt, context } });
                    continue;
                }
                let key = (job.scope.clone(), job.prompt.clone());
                say(Said::Started {
                    id,
                    prompt,
                    cached: if seen.contains(&key) { prompt - 1 } else { 0 },
                });
                seen.push(key);
                stalled.extend(generate(id, &job, script()?).map(|output| (id, output)));
            }
        }
    }
    Ok(())
}

/// Returns its tokens if it stalls.
fn generate(id: u64, job: &Job, script: Script) -> Option<u32> {
    let (mut output, mut stop) = (0, Stop::End);
    for text in script.held.filter(|_| job.grammar.is_some()).unwrap_or(script.say) {
        if Some(output) == job.tokens_max {
            stop = Stop::Length;
            break;
        }
        output += 1;
        if job.stops.contains(&text) {
            stop = Stop::Text(text);
            break;
        }
        say(Said::Text { id, text, output });
    }
    if !script.stalls {
        done(id, stop, output);
    }
    script.stalls.then_some(output)
}
