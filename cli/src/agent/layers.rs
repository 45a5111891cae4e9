//! Which layer set each setting, and saving one to the user's own file.

use std::io::Write;

use toml::{Table, Value};
use toml_edit::{DocumentMut, Item};

use super::settings::{self, Settings};
use crate::failure::{Failure, Outcome};

/// What holds where no layer says. `model` comes from the route.
const DEFAULTS: &str = r#"
provider = "by the model"
endpoint = "none"
upstream = "none"
model = "the provider's usual one"
reasoning = "auto"
org = "local"
mode = "ask"
allow = []
deny = []
max_spend = "none"
max_seconds = "none"
subagents = true
confine = true
writable = []
pass_variables = []
searxng = "none"
private_hosts = []
theme = "auto"
display = { tools = "compact", thinking = true, performance = true }
"#;

pub struct Row {
    pub name: String,
    pub value: Value,
    pub layer: String,
}

impl Settings {
    /// A list has a row for each layer that adds to it.
    pub fn in_force(&self) -> Vec<Row> {
        let mut defaults: Table = DEFAULTS.parse().unwrap_or_default();
        defaults.insert("max_turns".into(), prism_agent::Limits::default().turns.into());
        let (mut rows, defaults) = (Vec::<Row>::new(), ("default".to_owned(), defaults));
        for (layer, table) in [&defaults].into_iter().chain(&self.layers) {
            if settings::ROUTES.iter().any(|name| table.contains_key(*name)) {
                rows.retain(|row| !settings::ROUTES.contains(&&*row.name));
            }
            for (name, value) in table {
                let members = value
                    .as_table()
                    .map(|table| table.iter().map(|(key, value)| (format!("{name}.{key}"), value)));
                for (name, value) in
                    members.map_or_else(|| vec![(name.clone(), value)], Vec::from_iter)
                {
                    rows.retain(|row| {
                        row.name != name
                            || row.value.as_array().is_some_and(|list| !list.is_empty())
                    });
                    rows.push(Row { name, value: value.clone(), layer: layer.clone() });
                }
            }
        }
        rows
    }

    /// Sets it in the user's file, whose comments and order stay, and in these settings. `None` removes it.
    pub fn save(&mut self, path: &[&str], value: Option<toml_edit::Value>) -> Outcome<()> {
        let (file, _turn) = (settings::user_file()?, crate::state::home()?.lock("settings.toml")?);
        let text = settings::read(&file)?.map(|it| it.0).unwrap_or_default();
        let mut document: DocumentMut = text.parse().map_err(Failure::new)?;
        let (name, tables) =
            path.split_last().ok_or_else(|| Failure::new("no setting is named"))?;
        let table = tables
            .iter()
            .fold(document.as_item_mut(), |item, name| item[name].or_insert(toml_edit::table()));
        match value {
            Some(value) => table[name] = Item::Value(value),
            None => drop(table.as_table_like_mut().and_then(|table| table.remove(name))),
        }
        // Through a link, as in a folder of dotfiles.
        let (text, file) = (document.to_string(), file.canonicalize().unwrap_or(file));
        let mode = file.metadata().map(|it| it.permissions()).ok();
        prism_ledger::replace(&file, |file| {
            mode.into_iter().try_for_each(|mode| file.set_permissions(mode))?;
            file.write_all(text.as_bytes())
        })?;
        let own = self.layers.iter_mut().find(|it| it.0 == settings::OWN_LAYER);
        own.into_iter()
            .try_for_each(|it| text.parse().map(|table| it.1 = table))
            .map_err(Failure::new)?;
        let Settings { windows, display, theme, .. } = Settings::merged(&self.layers)?;
        (self.windows, self.display, self.theme) = (windows, display, theme);
        Ok(())
    }
}
