//! A file's columns, with its structs flattened.

use std::ops::Range;

use polars_arrow::array::{Array, StructArray};
use polars_arrow::datatypes::{ArrowDataType, Field, TimeUnit};
use polars_parquet::read::schema::{SchemaInferenceOptions, parquet_to_arrow_schema_with_options};
use polars_parquet::read::{FileMetadata, n_columns};

use super::guard::Cause;
use super::text;

/// Where one column of the table comes from.
pub struct Source {
    /// Its path, as `service.description`.
    pub name: String,
    /// The top-level field, with each struct on the path cut down to one member.
    pub field: Field,
    /// Its places among the file's physical columns.
    pub leaves: Range<usize>,
}

impl Source {
    /// Parquet's own types decide, and not the Arrow schema that some writers add.
    pub fn all(metadata: &FileMetadata) -> Vec<Source> {
        // In nanoseconds, the year 9999 would overflow.
        let options =
            Some(SchemaInferenceOptions { int96_coerce_to_timeunit: TimeUnit::Microsecond });
        // One at a time, since a schema would merge two fields of one name.
        let convert =
            |field| parquet_to_arrow_schema_with_options(std::slice::from_ref(field), &options);
        let fields =
            metadata.schema().fields().iter().flat_map(|field| convert(field).into_iter_values());
        let mut end = 0;
        let place = |(name, field): (String, Field)| {
            let start = end;
            end += n_columns(field.dtype());
            Source { name, field, leaves: start..end }
        };
        fields.flat_map(|field| flatten(&field)).map(place).collect()
    }

    /// The text of these `rows` of `arrays`, taken end to end.
    pub fn spell(&self, arrays: &[Box<dyn Array>], rows: &Range<usize>) -> Result<Texts, Cause> {
        let (mut texts, mut first) = (Texts { text: String::new(), bounds: vec![0] }, 0);
        for array in arrays {
            for at in rows.start.max(first)..rows.end.min(first + array.len()) {
                if let Some(member) = member(array.as_ref(), at - first) {
                    text::plain(member, at - first, &mut texts.text)
                        .map_err(|why| format!("the column {}: {why}", self.name))?;
                }
                texts.bounds.push(texts.text.len());
            }
            first += array.len();
        }
        Ok(texts)
    }
}

fn flatten(field: &Field) -> Vec<(String, Field)> {
    let ArrowDataType::Struct(members) = field.dtype() else {
        return vec![(field.name.to_string(), field.clone())];
    };
    let wrap = |(path, member)| {
        let only = ArrowDataType::Struct(vec![member]);
        (format!("{}.{path}", field.name), Field::new(field.name.clone(), only, field.is_nullable))
    };
    members.iter().flat_map(flatten).map(wrap).collect()
}

/// The array at the end of the path, unless something on the way is null in this row.
fn member(array: &dyn Array, at: usize) -> Option<&dyn Array> {
    match array.as_any().downcast_ref::<StructArray>() {
        _ if array.is_null(at) => None,
        Some(outer) => member(outer.values().first()?.as_ref(), at),
        None => Some(array),
    }
}

/// Some rows of one column.
pub struct Texts {
    text: String,
    bounds: Vec<usize>,
}

impl Texts {
    pub fn get(&self, at: usize) -> &str {
        &self.text[self.bounds[at]..self.bounds[at + 1]]
    }
}
