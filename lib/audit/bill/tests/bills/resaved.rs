//! What a spreadsheet does to a bill changes none of its rows.

use prism_bill::Mark;

use super::*;

type Grid = Vec<Vec<String>>;

const SAMPLES: [&str; 10] = [
    "openai-costs",
    "openai-usage",
    "anthropic-costs",
    "anthropic-usage",
    "openrouter",
    "focus",
    "aws-cur",
    "google",
    "azure",
    "plain",
];

fn save(grid: &Grid, separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    grid.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn each(grid: &Grid, change: impl Fn(&str) -> Option<String>) -> Grid {
    let cell = |cell: &String| change(cell).unwrap_or(cell.clone());
    grid.iter().map(|row| row.iter().map(cell).collect()).collect()
}

#[test]
fn every_layout_survives_every_way_of_saving_it() {
    for name in SAMPLES {
        let text = sample(&format!("{name}.csv"));
        let records = csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(text.as_bytes())
            .into_records();
        let grid: Grid =
            records.map(|row| row.unwrap().iter().map(String::from).collect()).collect();
        let (header, body) = text.split_once('\n').unwrap();
        let commas = each(&grid, |cell| cell.parse::<f64>().ok().map(|_| cell.replace('.', ",")));
        let dotted = each(&commas, |cell| {
            let rest = cell.strip_prefix("2026-")?.replace('T', " ").replace(" U C", "");
            Some(format!("{}.{}.2026{}", &rest[3..5], &rest[..2], rest[5..].trim_end_matches('Z')))
        });
        let reversed = grid.iter().map(|row| row.iter().rev().cloned().collect()).collect();
        let original = read(&text);
        for saved in [
            save(&grid, b'\t'),
            format!("\u{feff}sep=;\r\n{}", save(&dotted, b';').replace('\n', "\r\n")),
            save(&commas, b','),
            save(&reversed, b',').replace('\n', "\r"),
            save(&each(&grid, |cell| cell.is_empty().then(|| "NULL".into())), b','),
            format!(
                "Costs, September\n\n{}\n,,,\n{body}{header}\nExported by Ana\n",
                header.to_uppercase().replace('_', " ")
            ),
        ] {
            let bill = read(&saved);
            assert_eq!((&bill.rows, &bill.spans), (&original.rows, &original.spans), "{saved}");
            assert_eq!(bill.identities, original.identities, "{saved}");
            assert_eq!(bill.summary.rounding, original.summary.rounding, "{saved}");
        }
    }
}

#[test]
fn identity_follows_labels_and_not_figures() {
    let ids = read("date,model,team,unit price,amount\n2026-09-01,m,a,1,1\n2026-09-01,m,a,2,2\n2026-09-01,m,b,1,1").identities;
    assert!(ids[0] == ids[1] && ids[0] != ids[2]);
}

#[test]
fn a_later_row_settles_the_mark_and_the_order() {
    let bill = read("date;amount\n02/09/2026;1.234\n13/09/2026;0,50 €");
    assert_eq!(bill.rows, ["Usage * 1234", "Usage * 0.5 EUR"]);
    assert_eq!(bill.spans[0], "09-02T00:00 09-03T00:00");
}

#[test]
fn what_nothing_settles_is_refused_until_an_option_does() {
    let file = "date;amount\n02/09/2026;1.234";
    assert_eq!(
        refusal(file),
        r#"2: "1.234" in the column "amount" could be 1.234 or 1234; pass --decimal point or --decimal comma"#
    );
    assert_has(
        &refusal(file.replace("1.234", "1")),
        "could be 2026-09-02 or 2026-02-09; pass --dates day-first or --dates month-first",
    );
    let options =
        Options { decimal: Some(Mark::Comma), day_first: Some(false), ..Options::default() };
    let bill = read_with(file, &options).unwrap();
    assert_eq!((&*bill.rows[0], &*bill.spans[0]), ("Usage * 1234", "02-09T00:00 02-10T00:00"));
}

#[test]
fn a_quantity_in_millions_does_not_make_an_amount_thousands() {
    assert_has(
        &refusal("date;model;quantity;amount\n2026-09-01;m;1.234;3.702"),
        "could be 3.702 or 3702",
    );
    assert_eq!(read("date;model;quantity;amount\n2026-09-01;m;1.234;3").rows, ["Usage m x1234 3"]);
}

#[test]
fn separators_in_a_vendors_counts_are_for_thousands() {
    for count in ["120.000", "\"120,000\""] {
        assert_has(
            &read(sample("anthropic-usage.csv").replace("120000", count)).rows[0],
            "x120000",
        );
    }
}

#[test]
fn rounded_unix_times_give_way_to_the_iso_ones() {
    let text = sample("openai-costs.csv");
    assert_eq!(read(text.replace("1789257600", "1.79E+09")).spans, read(text).spans);
}

#[test]
fn a_totals_row_is_checked_and_is_no_charge() {
    let rows = "date,model,amount\n2026-09-01,m,1.25\n2026-09-02,m,2.50\n";
    for total in ["Total,,3.75", ",,3.75", "2026-09-30,TOTAL,$3.75", ",Grand total:,3.75"] {
        let bill = read(format!("{rows}{total}"));
        assert_eq!(bill.rows.len(), 2);
        assert_eq!(
            bill.summary.notes,
            ["Line 4: a total of 3.75, not a charge; the rows sum to 3.75."]
        );
    }
    assert_has(
        &refusal(format!("{rows}Total,,9")),
        "4: this row has a total of 9, but the rows sum to 3.75",
    );
    assert_eq!(
        read(format!("{rows}Subtotal,,3.75\n,Tax,1\nTotal,,4.75")).total.to_string(),
        "4.75"
    );
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    let bill =
        read("Title\r\n\r\ndate,item,amount\r\n\r\n2026-09-01,\"a\r\nb\",1\r\n2026-09-01,c,1");
    assert_eq!(bill.lines, [5, 7]);
}
