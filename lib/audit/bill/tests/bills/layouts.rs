//! Each layout's sample, against rows worked out from its cells.

use chrono_tz::Tz;

use super::*;

#[test]
fn openai_line_items_give_model_meter_and_tier() {
    let bill = read(sample("openai-costs.csv"));
    assert_eq!(
        bill.rows,
        [
            "openai Usage gpt-5-2025-08-07 input @standard x2000000 2.5 USD",
            "openai Usage gpt-5-2025-08-07 cache_read @standard x500000 0.0625 USD",
            "openai Usage gpt-5.1-2025-11-13 output @batch x300000 1.5 USD",
            "openai Usage gpt-5.4-2026-03-05 input @standard up x0 0 USD",
            "openai Usage * file_search x40 0.1 USD",
        ]
    );
    assert_eq!(bill.summary.rounding.step, Money::step(4));
    assert_eq!(bill.summary.covers.to, "2026-09-16T00:00:00.000Z".parse().ok(), "the idle day");
    assert_eq!(
        read(sample("openai-costs.json")).rows,
        [
            "openai Usage gpt-5-2025-08-07 input @standard x2000000 2.5 USD",
            "openai Usage gpt-5-2025-08-07 output @priority x12345 0.2469 USD",
            "openai Usage * 0.06 USD",
        ]
    );
}

#[test]
fn openai_usage_counts_each_token_once() {
    assert_eq!(
        read(sample("openai-usage.csv")).rows,
        [
            "openai Usage gpt-5-2025-08-07 input @standard x2000000",
            "openai Usage gpt-5-2025-08-07 cache_read @standard x500000",
            "openai Usage gpt-5.1-2025-11-13 output @batch x300000",
        ]
    );
    // 9000 in, of which 3000 were read and 700 written; 800 out.
    let meters = [
        ("input", 4300),
        ("cache_read", 2400),
        ("cache_write", 500),
        ("cache_write_12h", 200),
        ("output", 500),
        ("input_audio", 1000),
        ("cache_read_audio", 600),
        ("output_audio", 300),
    ];
    let rows =
        meters.map(|(meter, count)| format!("openai Usage gpt-realtime {meter} @flex x{count}"));
    assert_eq!(read(sample("openai-usage.json")).rows, rows);
}

#[test]
fn anthropic_reports_cents_and_its_console_dollars() {
    let report = read(sample("anthropic-costs.json"));
    assert_eq!(
        report.rows,
        [
            "anthropic Usage claude-opus-5 cache_write @batch 1.2345 USD",
            "anthropic Usage * web_search 0.3 USD",
            "anthropic Fee * 0.05 USD",
        ]
    );
    assert_eq!(report.summary.layout.omits_tiers, ["priority"]);
    assert_eq!(
        read(sample("anthropic-costs.csv")).rows,
        [
            "anthropic Usage Claude Opus 5 input @standard 1250.75 USD",
            "anthropic Usage Claude Opus 5 cache_write_1h @fast up 4.2 USD",
            "anthropic Usage * web_search 0.3 USD",
        ]
    );
}

#[test]
fn anthropic_usage_is_by_the_day_or_the_hour() {
    assert_eq!(
        read(sample("anthropic-usage.json")).rows,
        [
            "anthropic Usage claude-opus-5 input @priority up x250000",
            "anthropic Usage claude-opus-5 cache_write_1h @priority up x4000",
            "anthropic Usage claude-opus-5 output @priority up x900",
            "anthropic Usage claude-opus-5 web_search @priority up x2",
        ]
    );
    let hourly = read(sample("anthropic-usage.csv"));
    assert_eq!(hourly.rows[1], "anthropic Usage claude-opus-5 cache_read @standard x45000");
    assert_eq!(hourly.spans[1..3], ["09-13T00:00 09-13T01:00", "09-13T14:00 09-13T15:00"]);
    let daily = read(sample("anthropic-usage.csv").replace("14:00", "00:00"));
    assert_eq!(daily.spans[0], "09-13T00:00 09-14T00:00");
}

#[test]
fn no_address_is_passed_on() {
    assert_has(&read(sample("anthropic-costs.csv")).debug, "(address) laptop");
    assert!(!read(sample("openai-costs.csv")).debug.contains('@'));
    let bill = read("date,description,amount\n2026-09-01,claude@20260101 for <a.b@c.org>.,1");
    assert_has(&bill.debug, "claude@20260101 for <(address)>.");
    assert!(!bill.debug.contains("c.org"));
}

#[test]
fn openrouter_has_a_row_for_each_call() {
    let bill = read(sample("openrouter.csv"));
    assert_eq!(bill.rows[0], "openrouter Usage openai/gpt-5-nano-2025-08-07 x10995 0.000718 USD");
    assert_eq!(bill.spans[0], "09-13T09:30 09-13T09:30");
    assert_has(&bill.debug, r#"call: Some("gen-1789291800-aaaa")"#);
    assert!(bill.summary.rounding.truncates);
    assert_has(&bill.summary.notes[0], "Line 3: made with your own key");
}

#[test]
fn focus_has_a_provider_for_each_row() {
    assert_eq!(
        read(sample("focus.csv")).rows,
        [
            "openai Usage gpt-5-2025-08-07 input @standard x2000000 2.5 USD",
            "openai Tax * 0.2 USD",
            r#"google Usage "Gemini 2.5 Flash" input @standard x2000000 0.6 USD"#,
            "OtherService * 7.25 USD",
            r#"Usage "Welcome credit" -1 USD"#,
        ]
    );
}

#[test]
fn aws_marketplace_rows_are_named_by_their_product() {
    assert_eq!(
        read(sample("aws-cur.csv")).rows,
        [
            r#"aws Usage "Claude Haiku 4.5" cache_write_1h @standard x250000 0.5 USD"#,
            r#"aws Usage "Claude Haiku 4.5" output @standard up 1.1 USD"#,
            r#"aws Usage "Nova2.0Lite" cache_read @standard x1200125 0.090009375 USD"#,
            "aws OtherService * 0.0416 USD",
            "aws Tax * 0.01 USD",
        ]
    );
}

#[test]
fn a_legacy_cur_counts_its_discount_once() {
    let day = "2026-09-13T00:00:00Z,2026-09-14T00:00:00Z,AmazonBedrock,USE1-NovaPro-input-tokens";
    let cur = |net| {
        read(format!(
            "lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/ProductCode,lineItem/UsageType,\
         lineItem/LineItemType,lineItem/UnblendedCost,lineItem/NetUnblendedCost\n\
         {day},Usage,10,{net}\n{day},EdpDiscount,-1,\n"
        ))
    };
    assert_eq!([cur("9").total.to_string(), cur("").total.to_string()], ["9", "9"]);
}

#[test]
fn googles_credits_are_rows_of_their_own_and_its_days_are_pacific() {
    let (csv, ndjson) = (read(sample("google.csv")), read(sample("google.ndjson")));
    assert_eq!(
        csv.rows,
        [
            r#"vertex Usage "Gemini 2.5 Flash" output @standard x1000000 2.5 USD"#,
            "vertex Usage * -0.75 USD",
            r#"google Usage "Gemini 2.5 Pro" input @standard x100000 0.125 USD"#,
            "vertex OtherService * 4 USD",
        ]
    );
    assert_eq!((&csv.rows, &csv.identities), (&ndjson.rows, &ndjson.identities));
    assert_eq!(
        (csv.summary.layout.zone, &*csv.spans[0]),
        (Tz::America__Los_Angeles, "09-13T10:00 09-13T11:00")
    );
    let daily = read(
        "Date,Service description,SKU description,Cost ($),Subtotal ($)\n2026-09-13,BigQuery,Analysis,5,4",
    );
    assert_eq!(
        (&*daily.spans[0], &*daily.rows[0]),
        ("09-13T07:00 09-14T07:00", "vertex OtherService * 4 USD")
    );
}

#[test]
fn azure_quantities_are_scaled_and_its_dates_have_the_month_first() {
    let bill = read(sample("azure.csv").replace("/13/", "/02/").replace("/14/", "/03/"));
    assert_eq!(
        bill.rows,
        [
            r#"azure Usage "GPT 4.1" input @standard x1500000 2.7 EUR"#,
            r#"azure Usage "gpt-4o-0513" output @standard up x20125 0.2717 EUR"#,
            "azure OtherService * 2.07 EUR",
        ]
    );
    assert_eq!(
        (&*bill.spans[0], bill.summary.rounding.quantity),
        ("09-02T00:00 09-03T00:00", 100_000)
    );
}

#[test]
fn a_stripe_invoice_sums_to_its_total() {
    let invoice = sample("stripe.json");
    let bill = read(&invoice);
    assert_eq!(
        bill.rows,
        [
            r#"Usage "gpt-5" input x20000000 25 USD"#,
            r#"Usage "API usage September" 15 USD"#,
            "Fee * 10 USD",
            "Usage * -5 USD",
            "Tax * 9 USD",
        ]
    );
    assert_eq!(bill.summary.number.as_deref(), Some("EX-0042"));
    assert_eq!(read(invoice.replace("usd", "jpy")).total.to_string(), "5400");
    assert_eq!(read(invoice.replace("usd", "kwd")).total.to_string(), "5.4");

    let more = invoice.replace("5400", "6400");
    assert_has(&refusal(&more), "total is 64.00, but its lines, discounts and taxes sum to 54.00");
    assert!(read(more.replace("false", "true")).summary.has_more);

    let taxed = r#""il_2", "taxes": [{"amount": 900, "tax_behavior": "inclusive"}],"#;
    let inclusive = read(invoice.replace(r#""il_2","#, taxed).replace("5400", "4500"));
    assert_eq!(inclusive.rows[1], r#"Usage "API usage September" 6 USD"#);
}

#[test]
fn a_plain_table_reads_the_same_from_csv_and_xlsx() {
    let csv = read(sample("plain.csv"));
    assert_eq!(
        csv.rows,
        [
            "Usage gpt-5 input x1000000000 1250 USD",
            "Usage gpt-5 output x150000 1.5 USD",
            "Usage claude-opus-5 cache_read x250000 0.125 USD",
            "Fee * 20 USD",
            "Tax * 254.33 USD",
            "Usage Goodwill credit -5 USD",
        ]
    );
    assert_eq!(read(std::fs::read(format!("{FIXTURES}/plain.xlsx")).unwrap()).debug, csv.debug);
}

#[test]
fn a_plain_quantity_is_used_only_if_its_unit_is_sure() {
    let rows = |header, cells| read(format!("date,{header},amount\n2026-09-01,{cells},5")).rows;
    assert_eq!(rows("model,Tokens (1M)", "m,2.5"), ["Usage m x2500000 5"]);
    assert_eq!(rows("model,qty,unit", "m,2,1K tokens"), ["Usage m x2000 5"]);
    assert_eq!(rows("model,qty,unit", "m,2,requests"), ["Usage m 5"]);
    assert_eq!(rows("model,qty", "m,2.5,5\n2026-09-02,m,2"), ["Usage m 5"; 2]);
    assert_eq!(rows("item,qty", "API usage,1"), [r#"Usage "API usage" 5"#]);
}

#[test]
fn an_end_date_is_the_last_day_or_the_one_after() {
    for end in ["2026-09-30", "2026-10-01", "2026-10-01T00:00:00Z"] {
        assert_eq!(
            read(format!("from,to,amount\n2026-09-01,{end},5")).spans,
            ["09-01T00:00 10-01T00:00"]
        );
    }
    let taxed = read("month,item,amount\n2026-09,gpt-5,5\n,VAT,1");
    assert_eq!(taxed.spans, ["09-01T00:00 10-01T00:00"; 2]);
}

#[test]
fn pages_are_joined_and_an_absent_one_is_noticed() {
    let bucket = |day: u32| {
        format!(
            r#"{{"starting_at":"2026-09-0{day}T00:00:00Z","ending_at":"2026-09-0{}T00:00:00Z","results":[{{"amount":"100"}}]}}"#,
            day + 1
        )
    };
    let page = |day, more| format!(r#"{{"data":[{}],"has_more":{more}}}"#, bucket(day));
    for (file, total, has_more) in [
        (format!("[{},{}]", bucket(1), bucket(3)), "2", false),
        (format!("[{},{}]", page(2, false), page(1, true)), "2", false),
        (format!("{}\n{}", page(1, true), page(2, true)), "2", true),
        (page(1, true) + &page(3, false), "2", true),
        (page(1, false).repeat(2), "1", false),
    ] {
        let bill = read(&file);
        assert_eq!((&*bill.total.to_string(), bill.summary.has_more), (total, has_more), "{file}");
    }
}
