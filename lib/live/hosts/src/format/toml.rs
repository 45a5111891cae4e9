use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Table};

use super::misshapen;
use crate::change::Step;
use crate::{Error, Result};

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|why: toml_edit::TomlError| {
        let before = &text.as_bytes()[..why.span().map_or(0, |span| span.start)];
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        Error(format!("it is not valid TOML: {} on line {line}", why.message()))
    })
}

pub(super) fn read(text: &str) -> Result<Value> {
    toml_edit::de::from_document(parse(text)?).map_err(|why| Error(why.message().into()))
}

pub(super) fn set(text: &str, path: &[Step], value: Option<&Value>) -> Result<String> {
    let mut document = parse(text)?;
    let comments = set_in(document.as_item_mut(), path, value).ok_or_else(|| misshapen(path))?;
    Ok(document.to_string() + &comments)
}

/// Gives the comments above a table that it removed. They are the user's, and often about what
/// came before it.
fn set_in(item: &mut Item, path: &[Step], value: Option<&Value>) -> Option<String> {
    let (Step::Key(key), rest) = path.split_first()? else { return None };
    let (is_inline, table) = (item.is_inline_table(), item.as_table_like_mut()?);
    if !rest.is_empty() {
        let mut new = Table::new();
        new.set_implicit(true);
        let new = if is_inline { new.into_inline_table().into() } else { Item::Table(new) };
        return set_in(table.entry(key).or_insert(new), rest, value);
    }
    let Some(value) = value else {
        let removed = table.remove(key);
        let above = removed.as_ref().and_then(|it| it.as_table()?.decor().prefix()?.as_str());
        return Some(above.filter(|it| it.contains('#')).unwrap_or_default().into());
    };
    match (value.serialize(ValueSerializer::new()).ok()?, table.get_mut(key)) {
        (mut new, Some(Item::Value(old))) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (toml_edit::Value::InlineTable(new), _) if !is_inline => {
            table.insert(key, Item::Table(new.into_table()));
        }
        (new, _) => drop(table.insert(key, new.into())),
    }
    Some(String::new())
}
