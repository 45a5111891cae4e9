//! How the chat looks, and the settings behind it.

use std::io::Write;

use toml::Value;

use super::{Chat, Done, first_word, misused};
use crate::agent::layers::Row;
use crate::agent::settings::ROUTES;
use crate::chat::theme::{THEMES, Theme, UNPAINT, paint};
use crate::failure::Failure;

pub async fn settings(chat: &mut Chat, wanted: &str) -> Done {
    let (settings, choice, permissions) =
        (&chat.host.settings, chat.session.choice(), chat.host.agent.gate().permissions());
    let mut rows = settings.in_force();
    let usual = rows.iter_mut().find(|row| row.name == "model" && row.layer == "default");
    usual
        .into_iter()
        .zip(&chat.host.route.usual_model)
        .for_each(|(row, model)| row.value = model.as_str().into());
    let own = [
        ("model", Some(choice.model)),
        ("reasoning", choice.reasoning.or(Some("auto".into()))),
        ("mode", Some(permissions.mode.to_string())),
        ("theme", Some(chat.screen.theme().name.into())),
    ];
    for (name, value) in
        own.into_iter().filter_map(|(name, value)| Some((name, Value::from(value?))))
    {
        let row = rows.iter_mut().find(|row| row.name == name && row.value != value);
        row.into_iter()
            .for_each(|row| (row.value, row.layer) = (value.clone(), "this session".into()));
    }
    let source = Some(("provider", choice.provider.clone()))
        .filter(|it| chat.parked.is_some() && settings.provider.as_ref() != Some(&it.1));
    if let Some((name, value)) = source.or(chat.endpoint.clone().map(|url| ("endpoint", url))) {
        rows.retain(|row| !ROUTES.contains(&&*row.name));
        rows.push(Row { name: name.into(), value: value.into(), layer: "this session".into() });
    }
    for rule in &permissions.allow[settings.allow.len()..] {
        rows.retain(|row| row.name != "allow" || row.layer != "default");
        rows.push(Row {
            name: "allow".into(),
            value: rule.to_string().into(),
            layer: "this session".into(),
        });
    }
    rows.retain(|row| row.name.starts_with(wanted));
    rows.sort_by(|a, b| a.name.cmp(&b.name));
    if rows.is_empty() {
        return Err(Failure::new(format!("there is no setting {wanted}")));
    }
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    rows.iter().for_each(|row| {
        chat.screen
            .say(<_>::default(), &format!("  {:width$}  {}  ({})", row.name, row.value, row.layer))
    });
    settings.files().iter().for_each(|file| chat.screen.note(&format!("read: {}", file.display())));
    settings.untrusted_warning().iter().for_each(|it| chat.screen.warn(it));
    Ok(())
}

pub async fn display(chat: &mut Chat, words: &str) -> Done {
    let value = match first_word(words) {
        ("" | "tools" | "thinking" | "performance", "") => None,
        ("tools", "on") => Some("compact".into()),
        ("tools", how @ ("off" | "compact" | "full")) => Some(how.into()),
        ("thinking" | "performance", how @ ("on" | "off")) => Some((how == "on").into()),
        _ => return Err(misused("display")),
    };
    if value.is_some() {
        chat.host.settings.save(&["display", first_word(words).0], value)?;
        chat.show.display = chat.host.settings.display;
    }
    let (display, on) = (chat.show.display, |is_on| if is_on { "on" } else { "off" });
    let tools = prism_report::figures::word(display.tools);
    chat.screen.note(&format!(
        "tools {tools} · thinking {} · performance {}",
        on(display.thinking),
        on(display.performance)
    ));
    Ok(())
}

pub async fn theme(chat: &mut Chat, words: &str) -> Done {
    let current = chat.screen.theme();
    match first_word(words) {
        ("" | "preview", "") => THEMES.iter().for_each(|it| preview(chat, it)),
        ("preview", name) => preview(chat, &Theme::named(name).map_err(Failure::new)?),
        ("save", "") => {
            chat.host.settings.save(&["theme"], Some(current.name.into()))?;
            chat.screen.note(&format!("Saved: {}.", current.name));
        }
        ("terminal", "off") => paint_terminal(chat, None),
        ("terminal", "" | "on") if current.terminal.is_some() && chat.screen.is_terminal => {
            paint_terminal(chat, Some(&current));
            chat.screen.note(
                "The terminal has these colours until you leave, or until /theme terminal off.",
            );
        }
        ("terminal", _) => {
            return Err(Failure::new("that needs a terminal, and the theme dark or light"));
        }
        (name, "") => {
            let theme = Theme::named(name).map_err(Failure::new)?;
            chat.screen.change(|state| state.theme = Some(theme));
            chat.has_painted.then(|| paint_terminal(chat, Some(&theme)));
            chat.screen.note(&format!("{name}, for this session; /theme save keeps it."));
        }
        _ => return Err(misused("theme")),
    }
    Ok(())
}

fn paint_terminal(chat: &mut Chat, theme: Option<&Theme>) {
    if std::mem::replace(&mut chat.has_painted, theme.is_some()) || theme.is_some() {
        let _ =
            write!(std::io::stdout(), "{}", theme.map_or(UNPAINT.into(), Theme::paint_terminal))
                .and_then(|()| std::io::stdout().flush());
    }
}

fn preview(chat: &Chat, theme: &Theme) {
    let samples = [
        (theme.accent, "→ tool"),
        (theme.code, "code"),
        (theme.good, "+added"),
        (theme.bad, "-removed"),
        (theme.caution, "? caution"),
    ];
    let mark = if *theme == chat.screen.theme() { '›' } else { ' ' };
    chat.screen.styled(&format!(
        "{mark} {:6} {}",
        theme.name,
        samples.map(|(style, text)| paint(style, text)).join("  ")
    ));
}

pub async fn clear(chat: &mut Chat, _: &str) -> Done {
    chat.with_terminal(|| {
        write!(std::io::stdout(), "\x1b[2J\x1b[H").and_then(|()| std::io::stdout().flush())
    })
    .await;
    Ok(())
}
