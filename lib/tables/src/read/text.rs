//! One decoded value as text.

use std::fmt::Write;
use std::ops::Range;

use chrono::{DateTime, NaiveDate, SecondsFormat};
use polars_arrow::array::{
    Array, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, ListArray, MapArray,
    PrimitiveArray, StructArray, Utf8ViewArray,
};
use polars_arrow::datatypes::{ArrowDataType as Type, TimeUnit};
use polars_arrow::types::NativeType;

use super::guard::Cause;

/// What writers call the entries of a map, which polars may give as a list.
const MAP_ENTRIES: [&str; 2] = ["key_value", "map"];
/// The most that a 128-bit decimal has.
const PLACES_MAX: usize = 38;

/// Appends the value at `at`, which is not null.
pub fn plain(array: &dyn Array, at: usize, out: &mut String) -> Result<(), Cause> {
    match array.dtype() {
        Type::Utf8View => out.push_str(cast::<Utf8ViewArray>(array)?.value(at)),
        // JSON, enums, and the text of writers that don't mark it.
        Type::BinaryView => {
            out.push_str(&String::from_utf8_lossy(cast::<BinaryViewArray>(array)?.value(at)));
        }
        Type::FixedSizeBinary(_) => {
            let bytes = cast::<FixedSizeBinaryArray>(array)?.value(at);
            bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
        }
        Type::Boolean => write!(out, "{}", cast::<BooleanArray>(array)?.value(at))?,
        Type::Int8 => write!(out, "{}", value::<i8>(array, at)?)?,
        Type::Int16 => write!(out, "{}", value::<i16>(array, at)?)?,
        Type::Int32 => write!(out, "{}", value::<i32>(array, at)?)?,
        Type::Int64 => write!(out, "{}", value::<i64>(array, at)?)?,
        Type::UInt8 => write!(out, "{}", value::<u8>(array, at)?)?,
        Type::UInt16 => write!(out, "{}", value::<u16>(array, at)?)?,
        Type::UInt32 => write!(out, "{}", value::<u32>(array, at)?)?,
        Type::UInt64 => write!(out, "{}", value::<u64>(array, at)?)?,
        // The shortest digits that read back as the same float, with no exponent.
        Type::Float32 => write!(out, "{}", value::<f32>(array, at)?)?,
        Type::Float64 => write!(out, "{}", value::<f64>(array, at)?)?,
        &Type::Decimal(_, places @ ..=PLACES_MAX) => decimal(value(array, at)?, places, out)?,
        Type::Date32 => {
            let date = NaiveDate::from_epoch_days(value(array, at)?);
            write!(out, "{}", date.ok_or("a date is out of range")?)?;
        }
        Type::Timestamp(unit, _) => out.push_str(&instant(value(array, at)?, *unit)?),
        Type::Struct(_) | Type::LargeList(_) | Type::Map(..) => json(array, at, out)?,
        other => return Err(format!("its type, {other:?}, is not supported").into()),
    }
    Ok(())
}

fn cast<A: 'static>(array: &dyn Array) -> Result<&A, &'static str> {
    array.as_any().downcast_ref().ok_or("its values are not of its type")
}

fn value<T: NativeType>(array: &dyn Array, at: usize) -> Result<T, &'static str> {
    Ok(cast::<PrimitiveArray<T>>(array)?.value(at))
}

/// Every place is kept, since the places say how a bill was rounded.
fn decimal(units: i128, places: usize, out: &mut String) -> std::fmt::Result {
    let sign = if units < 0 { "-" } else { "" };
    write!(out, "{sign}{:01$}", units.unsigned_abs(), places + 1)?;
    if places > 0 {
        out.insert(out.len() - places, '.');
    }
    Ok(())
}

fn instant(count: i64, unit: TimeUnit) -> Result<String, &'static str> {
    let time = match unit {
        TimeUnit::Second => DateTime::from_timestamp(count, 0),
        TimeUnit::Millisecond => DateTime::from_timestamp_millis(count),
        TimeUnit::Microsecond => DateTime::from_timestamp_micros(count),
        TimeUnit::Nanosecond => Some(DateTime::from_timestamp_nanos(count)),
    };
    Ok(time.ok_or("a time is out of range")?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

fn json(array: &dyn Array, at: usize, out: &mut String) -> Result<(), Cause> {
    let span = |(start, end)| start..end;
    match array.dtype() {
        _ if array.is_null(at) => Ok(out.write_str("null")?),
        Type::Struct(fields) => {
            let members = cast::<StructArray>(array)?.values();
            joined(['{', '}'], 0..fields.len(), out, |member, out| {
                write!(out, "{}:", serde_json::to_string(fields[member].name.as_str())?)?;
                json(members[member].as_ref(), at, out)
            })
        }
        Type::Map(..) => {
            let map = cast::<MapArray>(array)?;
            object(map.field().as_ref(), span(map.offsets().start_end(at)), out)
        }
        Type::LargeList(item) => {
            let list = cast::<ListArray<i64>>(array)?;
            let (items, range) = (list.values().as_ref(), span(list.offsets().start_end(at)));
            let pairs = matches!(item.dtype(), Type::Struct(members) if members.len() == 2);
            match pairs && MAP_ENTRIES.contains(&item.name.as_str()) {
                true => object(items, range, out),
                false => joined(['[', ']'], range, out, |at, out| json(items, at, out)),
            }
        }
        Type::Float32 if !value::<f32>(array, at)?.is_finite() => quoted(array, at, out),
        Type::Float64 if !value::<f64>(array, at)?.is_finite() => quoted(array, at, out),
        Type::Utf8View
        | Type::BinaryView
        | Type::FixedSizeBinary(_)
        | Type::Date32
        | Type::Timestamp(..) => quoted(array, at, out),
        _ => plain(array, at, out),
    }
}

fn object(entries: &dyn Array, range: Range<usize>, out: &mut String) -> Result<(), Cause> {
    let [keys, values] = cast::<StructArray>(entries)?.values() else {
        return Err("a map's entries are not pairs".into());
    };
    joined(['{', '}'], range, out, |at, out| {
        quoted(keys.as_ref(), at, out)?;
        out.push(':');
        json(values.as_ref(), at, out)
    })
}

fn quoted(array: &dyn Array, at: usize, out: &mut String) -> Result<(), Cause> {
    let mut text = String::new();
    plain(array, at, &mut text)?;
    Ok(out.write_str(&serde_json::to_string(&text)?)?)
}

fn joined(
    [open, close]: [char; 2],
    range: Range<usize>,
    out: &mut String,
    item: impl Fn(usize, &mut String) -> Result<(), Cause>,
) -> Result<(), Cause> {
    out.push(open);
    for at in range.clone() {
        out.extend((at > range.start).then_some(','));
        item(at, out)?;
    }
    out.push(close);
    Ok(())
}
