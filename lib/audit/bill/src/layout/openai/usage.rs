//! Token counts, which nest, cut into disjoint meters.

use chrono_tz::Tz;

use crate::layout::{Format, Spec};
use crate::words::tier_named;
use crate::{Error, Model, output::Output, table::Cells};

pub static API: Spec = spec("OpenAI usage (API)");
pub static CSV: Spec = spec("OpenAI usage (dashboard CSV)");

const fn spec(name: &'static str) -> Spec {
    Spec::new(Format::new(name, Some("openai")).in_zone(Tz::UTC).usage_only(), COLUMNS, read)
}

columns! {
    START: Date required ["start_time"],
    END: Date required ["end_time"],
    START_ISO: Date ["start_time_iso"],
    END_ISO: Date ["end_time_iso"],
    INPUT: Count required ["input_tokens"],
    REQUESTS: Count required ["num_model_requests"],
    OUTPUT: Count ["output_tokens"],
    READ: Count ["input_cached_tokens"],
    WRITTEN: Count ["input_cache_write_tokens"],
    WRITTEN_30M: Count ["input_cache_write_30m_tokens"],
    WRITTEN_12H: Count ["input_cache_write_12h_tokens"],
    INPUT_TEXT: Count ["input_text_tokens"],
    INPUT_AUDIO: Count ["input_audio_tokens"],
    INPUT_IMAGE: Count ["input_image_tokens"],
    READ_AUDIO: Count ["input_cached_audio_tokens"],
    READ_IMAGE: Count ["input_cached_image_tokens"],
    OUTPUT_AUDIO: Count ["output_audio_tokens"],
    OUTPUT_IMAGE: Count ["output_image_tokens"],
    MODEL: Label ["model"],
    BATCH: Label ["batch"],
    TIER: Label ["service_tier"],
    PROJECT: Label ["project_id"],
    PROJECT_NAME: Aside ["project_name"],
    KEY: Label ["api_key_id"],
    KEY_NAME: Aside ["api_key_name"],
    USER: Label ["user_id"],
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(super::span(cells, [START, END, START_ISO, END_ISO])?);
    row.description = cells.text(MODEL).into();
    row.model = Model::named(cells.text(MODEL));
    row.tier = match &*cells.text(BATCH).to_lowercase() {
        "true" | "1" | "yes" => Some("batch".into()),
        "false" | "0" | "no" | "" => tier_named(cells.text(TIER)),
        _ => return Err(cells.error(BATCH, "is not true or false")),
    };
    row.scope.project = cells.pair(PROJECT, PROJECT_NAME);
    row.scope.api_key = cells.pair(KEY, KEY_NAME);

    let count = |column| cells.count(column);
    let less = |column, parts: u128| {
        let fault =
            || cells.error(column, &format!("is less than its parts, which sum to {parts}"));
        count(column)?.checked_sub(parts).ok_or_else(fault)
    };
    // Before the totals were split by modality, they counted text alone.
    let nested = u128::from(!cells.text(INPUT_TEXT).is_empty());
    let media = |audio, image| Ok::<_, Error>(nested * (count(audio)? + count(image)?));
    let written = count(WRITTEN)?.max(count(WRITTEN_30M)? + count(WRITTEN_12H)?);
    let meters = [
        ("input", less(INPUT, count(READ)? + written + media(INPUT_AUDIO, INPUT_IMAGE)?)?),
        ("cache_read", less(READ, media(READ_AUDIO, READ_IMAGE)?)?),
        ("cache_write", written - count(WRITTEN_12H)?),
        ("cache_write_12h", count(WRITTEN_12H)?),
        ("output", less(OUTPUT, media(OUTPUT_AUDIO, OUTPUT_IMAGE)?)?),
        ("input_audio", count(INPUT_AUDIO)?),
        ("input_image", count(INPUT_IMAGE)?),
        ("cache_read_audio", count(READ_AUDIO)?),
        ("cache_read_image", count(READ_IMAGE)?),
        ("output_audio", count(OUTPUT_AUDIO)?),
        ("output_image", count(OUTPUT_IMAGE)?),
    ];
    out.push_meters(row, &meters)
}
