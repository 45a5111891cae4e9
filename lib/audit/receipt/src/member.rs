//! Typed access to an object's members, with errors that name the member.

use std::str::FromStr;

use crate::canonical::{Shape, Value};
use crate::{Code, Fault, Invalid, Named, Text};

/// Binds each name to that [`Member`] of an object, in one walk over it.
macro_rules! members {
    ($object:expr => $($name:ident),+) => {
        $(let mut $name = $crate::member::Member { name: stringify!($name), value: None };)+
        for child in $object.children() {
            match child.name().as_ref() {
                $(stringify!($name) => $name.value = Some(child),)+
                _ => {}
            }
        }
    };
}
pub(crate) use members;

#[derive(Clone, Copy)]
pub(crate) struct Member<'t, 'a> {
    pub name: &'static str,
    pub value: Option<Value<'t, 'a>>,
}

pub(crate) type Read<T> = Result<T, Box<Fault>>;

#[cold]
pub(crate) fn malformed(message: impl Into<String>) -> Box<Fault> {
    Box::new(Code::Malformed.because(message))
}

/// Fails with `rule`, a sentence about which members go together, unless it `holds`.
pub(crate) fn require(holds: bool, rule: &str) -> Read<()> {
    if holds { Ok(()) } else { Err(malformed(rule)) }
}

impl<'t, 'a> Member<'t, 'a> {
    pub fn is_present(self) -> bool {
        self.value.is_some()
    }

    #[inline]
    pub fn optional<T>(self, read: impl FnOnce(Value<'t, 'a>) -> Read<T>) -> Read<Option<T>> {
        self.value.map(read).transpose()
    }

    #[inline]
    pub fn required<T>(self, read: impl FnOnce(Value<'t, 'a>) -> Read<T>) -> Read<T> {
        self.value.map_or_else(|| Err(malformed(format!("`{}` is missing", self.name))), read)
    }

    pub fn flag(self) -> Read<bool> {
        match self.value.map(|value| (value, value.shape())) {
            None => Ok(false),
            Some((_, Shape::Flag(flag))) => Ok(*flag),
            Some((value, _)) => Err(not(value, "true or false")),
        }
    }
}

#[cold]
pub(crate) fn not(value: Value, expected: &str) -> Box<Fault> {
    match value.name().as_ref() {
        "" => malformed(format!("a value is not {expected}")),
        name => malformed(format!("`{name}` is not {expected}")),
    }
}

#[inline]
pub(crate) fn text<'a>(value: Value<'_, 'a>) -> Read<Text<'a>> {
    match value.shape() {
        Shape::Text(text) => Ok(text.clone()),
        _ => Err(not(value, "text")),
    }
}

#[inline]
pub(crate) fn number(value: Value) -> Read<u64> {
    match value.shape() {
        Shape::Number(number) => Ok(*number),
        _ => Err(not(value, "a number")),
    }
}

#[inline]
pub(crate) fn parsed<T: FromStr<Err = Invalid>>(value: Value) -> Read<T> {
    text(value)?.parse().map_err(|Invalid(expected)| not(value, expected))
}

#[inline]
pub(crate) fn object<'t, 'a>(value: Value<'t, 'a>) -> Read<Value<'t, 'a>> {
    match value.shape() {
        Shape::Object { .. } => Ok(value),
        _ => Err(not(value, "an object")),
    }
}

pub(crate) fn array<'t, 'a, T>(
    value: Value<'t, 'a>,
    read: impl Fn(Value<'t, 'a>) -> Read<T>,
) -> Read<Vec<T>> {
    let Shape::Array { .. } = value.shape() else { return Err(not(value, "an array")) };
    all(value, read)
}

pub(crate) fn named<'t, 'a, T>(
    value: Value<'t, 'a>,
    read: impl Fn(Value<'t, 'a>) -> Read<T>,
) -> Read<Named<'a, T>> {
    all(object(value)?, |child| Ok((child.name().clone(), read(child)?))).map(Named::from_distinct)
}

fn all<'t, 'a, T>(of: Value<'t, 'a>, read: impl Fn(Value<'t, 'a>) -> Read<T>) -> Read<Vec<T>> {
    let mut items = Vec::with_capacity(of.children().count());
    for child in of.children() {
        let within =
            |fault: Box<Fault>| malformed(format!("in `{}`, {}", of.name(), fault.message));
        items.push(read(child).map_err(within)?);
    }
    Ok(items)
}
