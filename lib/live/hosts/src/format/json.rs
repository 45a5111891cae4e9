use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::misshapen;
use crate::change::{Step, nested};
use crate::{Error, Result};

fn parse(text: &str, allow_trailing_commas: bool) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options).map_err(|why| Error(format!("it is not valid JSON: {why}")))
}

pub(super) fn read(text: &str, has_trailing_commas: bool) -> Result<Value> {
    let value = parse(text, has_trailing_commas)?.value();
    let object = value.map_or(Some(json!({})), |it| it.to_serde_value()).filter(Value::is_object);
    object.ok_or_else(|| Error("it is not a JSON object".into()))
}

pub(super) fn set(text: &str, path: &[Step], value: Option<&Value>) -> Result<String> {
    let root = parse(text, true)?;
    let object = root.object_value_or_set().into();
    set_in(object, path, value).ok_or_else(|| misshapen(path))?;
    Ok(root.to_string())
}

fn set_in(node: CstNode, path: &[Step], value: Option<&Value>) -> Option<()> {
    let (step, rest) = path.split_first()?;
    let whole = value.map(|value| input(&nested(rest, value)));
    if let Step::Key(key) = step {
        let object = node.as_object()?;
        match (object.get(key), whole) {
            (Some(member), _) if !rest.is_empty() => return set_in(member.value()?, rest, value),
            (Some(member), Some(whole)) => member.set_value(whole),
            (Some(member), None) => member.remove(),
            (None, Some(whole)) => drop(object.append(key, whole)),
            (None, None) => {}
        }
        return Some(());
    }
    let list = node.as_array()?;
    let is_it = |item: &CstNode| item.to_serde_value().is_some_and(|it| step.selects(&it));
    match (list.elements().into_iter().find(is_it), whole) {
        (Some(item), _) if !rest.is_empty() => return set_in(item, rest, value),
        (Some(item), Some(whole)) => drop(item.as_object()?.replace_with(whole)),
        (Some(item), None) => item.remove(),
        (None, Some(whole)) => drop(list.append(whole)),
        (None, None) => {}
    }
    Some(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => (*it).into(),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => it.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, it)| (key.clone(), input(it))).collect(),
        ),
    }
}
