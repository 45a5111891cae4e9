//! FOCUS 1.0 to 1.4, from any issuer.

use prism_meter::METERS;
use prism_receipt::Money;

use super::cloud::{self, Category, Service};
use super::{Format, Spec, aws, openai};
use crate::unit::Unit;
use crate::words::{Words, mentions};
use crate::{Error, Kind, Model, Row, output::Output, table::Cells};

pub static TABLE: Spec = Spec {
    also_telling: |name| name.trim().to_ascii_lowercase().starts_with("x_"),
    ..Spec::new(Format::new("FOCUS", None).in_parts(), COLUMNS, read)
};

columns! {
    AMOUNT: Amount required ["BilledCost"],
    START: Date required ["ChargePeriodStart"],
    END: Date required ["ChargePeriodEnd"],
    MONTH_START: Month ["BillingPeriodStart"],
    MONTH_END: Month ["BillingPeriodEnd"],
    CURRENCY: Label ["BillingCurrency"],
    CATEGORY: Label ["ChargeCategory"],
    CLASS: Label ["ChargeClass"],
    DESCRIPTION: Label ["ChargeDescription"],
    ISSUER: Label ["InvoiceIssuerName", "InvoiceIssuer"],
    PROVIDER: Label ["ProviderName", "ServiceProviderName", "Provider"],
    SERVICE: Label ["ServiceName"],
    CONSUMED: Number ["ConsumedQuantity"],
    CONSUMED_UNIT: Aside ["ConsumedUnit"],
    PRICED: Number ["PricingQuantity"],
    PRICED_UNIT: Aside ["PricingUnit"],
    SKU: Label ["SkuId"],
    SKU_PRICE: Label ["SkuPriceId"],
    SKU_METER: Label ["SkuMeter"],
    USAGE_TYPE: Label ["x_UsageType"],
    METER_NAME: Label ["x_SkuMeterName"],
    ACCOUNT: Label ["BillingAccountId"],
    SUB_ACCOUNT: Label ["SubAccountId"],
    SUB_ACCOUNT_NAME: Label ["SubAccountName"],
    RESOURCE: Label ["ResourceId"],
    RESOURCE_NAME: Label ["ResourceName"],
    REGION: Label ["RegionId"],
    ZONE: Label ["AvailabilityZone"],
    PRICING: Label ["PricingCategory"],
    COMMITMENT: Label ["CommitmentDiscountId"],
    TAGS: Label ["Tags"],
    RECEIPT: Label ["x_ReceiptId"],
    MODEL: Label ["x_Model"],
    METER: Label ["x_Meter"],
    TIER: Label ["x_Tier"],
    COVERED: Label ["x_Covered"],
    SYNTHETIC: Label ["x_Synthetic"],
}

#[derive(Clone, Copy, PartialEq)]
enum Company {
    /// With its id, if Prism has one.
    Cloud(Option<&'static str>),
    Lab(&'static str),
    Unknown,
}

/// Only a legal form or a place may follow the name: "OpenAI Resellers Ltd" is someone else.
fn company(name: &str) -> Company {
    const ENDINGS: [&str; 26] = [
        "inc",
        "llc",
        "l",
        "c",
        "ltd",
        "limited",
        "pbc",
        "corp",
        "corporation",
        "co",
        "opco",
        "sas",
        "sarl",
        "gmbh",
        "pte",
        "pty",
        "ai",
        "cloud",
        "platform",
        "infrastructure",
        "azure",
        "america",
        "emea",
        "ireland",
        "operations",
        "marketplace",
    ];
    let name = name.to_ascii_lowercase();
    if name.starts_with("amazon web services") {
        return Company::Cloud(Some("aws"));
    }
    let mut words = name.split([' ', '\u{a0}', ',', '.']).filter(|word| !word.is_empty());
    match words.next().filter(|_| words.all(|word| ENDINGS.contains(&word))) {
        Some("aws") => Company::Cloud(Some("aws")),
        Some("google" | "gcp") => Company::Cloud(Some("vertex")),
        Some("microsoft" | "azure") => Company::Cloud(Some("azure")),
        Some("oracle" | "oci" | "alibaba" | "tencent" | "huawei" | "ibm" | "ovhcloud") => {
            Company::Cloud(None)
        }
        Some("openai") => Company::Lab("openai"),
        Some("anthropic") => Company::Lab("anthropic"),
        Some("openrouter") => Company::Lab("openrouter"),
        Some("deepseek") => Company::Lab("deepseek"),
        Some("xai") => Company::Lab("xai"),
        Some("x") if name.starts_with("x.ai") => Company::Lab("xai"),
        Some("mistral") => Company::Lab("mistral"),
        Some("groq") => Company::Lab("groq"),
        Some("fireworks") => Company::Lab("fireworks"),
        Some("moonshot") => Company::Lab("moonshot"),
        Some("zai" | "zhipu") => Company::Lab("zai"),
        Some("z") if name.starts_with("z.ai") => Company::Lab("zai"),
        _ => Company::Unknown,
    }
}

/// Whose own bill the row is on, and whether it is a cloud's.
fn seller(cells: &Cells) -> (Option<&'static str>, bool) {
    let issuer = company(cells.text(cells.first([ISSUER, PROVIDER])));
    let provider =
        if let Company::Cloud(_) = issuer { issuer } else { company(cells.text(PROVIDER)) };
    match (issuer, provider) {
        (Company::Unknown, provider) => (None, matches!(provider, Company::Cloud(_))),
        (_, Company::Cloud(Some("vertex"))) => {
            (Some(cloud::google_provider(cells.text(SERVICE))), true)
        }
        // A marketplace may name the model's maker as the issuer.
        (Company::Cloud(id), _) | (_, Company::Cloud(id)) => (id, true),
        (Company::Lab(id), _) => (Some(id), false),
    }
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let mut row = cells.row(cells.between(START, END, cells.zone)?);
    cells.charge(&mut row, AMOUNT, Some(CURRENCY))?;
    let category = match &*cells.text(CATEGORY).to_ascii_lowercase() {
        "usage" | "" => Category::Usage,
        "purchase" => Category::Purchase,
        "tax" => Category::Tax,
        "credit" | "refund" => Category::Credit,
        "adjustment" => Category::Adjustment,
        _ => return Err(cells.error(CATEGORY, "is not Usage, Purchase, Tax, Credit or Adjustment")),
    };
    if cells.text(RECEIPT).starts_with("rcp_") {
        return exported(cells, category, row, out);
    }
    let (service, text) =
        (cells.text(SERVICE), cells.text(cells.first([DESCRIPTION, SKU_METER, SERVICE])));
    let is_cloud;
    (row.provider, is_cloud) = seller(cells);
    row.description = text.into();
    row.kind = if is_cloud { Service::named(service) } else { Service::Models }.kind(
        category,
        text,
        cells.names,
    );
    if (row.kind, category) == (Kind::Usage, Category::Adjustment) {
        row.kind = Kind::of_adjustment(row.amount);
    }
    row.scope.workspace = cells.pair(SUB_ACCOUNT, SUB_ACCOUNT_NAME);
    if matches!(row.provider, Some("vertex" | "google" | "openai")) {
        // A project is what these call a sub-account.
        row.scope.project = row.scope.workspace.clone();
    }
    if row.kind != Kind::Usage {
        return out.push(row);
    }
    let usage_type = cells.text(cells.first([USAGE_TYPE, SKU_METER]));
    match row.provider {
        Some("openai") => openai::line_item(text, cells.names, &mut row),
        Some("aws") if !usage_type.is_empty() => {
            aws::describe(usage_type, service, cells.names, &mut row)
        }
        _ if is_cloud => {
            cloud::describe(
                cells.text(cells.first([METER_NAME, DESCRIPTION, SKU_METER])),
                cells.names,
                &mut row,
            );
            cloud::name_by_service(service, cells.names, &mut row);
        }
        _ => Words::of(text, cells.names).fill(&mut row),
    }
    row.meter = row.meter.or_else(|| Words::of(cells.text(SKU_METER), cells.names).meter);
    if mentions(cells.text(CLASS), &["correction"]) {
        out.remark(cells.line, "a correction to a period that was invoiced before");
    }
    for (quantity, unit) in [(CONSUMED, CONSUMED_UNIT), (PRICED, PRICED_UNIT)] {
        if row.quantity.is_none() && category == Category::Usage {
            row.quantity =
                out.quantity(cells.number(quantity)?, Unit::parse(cells.text(unit)), row.meter);
        }
    }
    out.push(row)
}

/// A row that `prism export` wrote. It has what was charged, so it is never a provider's own bill.
fn exported<'a>(
    cells: &Cells<'a>,
    category: Category,
    mut row: Row<'a>,
    out: &mut Output,
) -> Result<(), Error> {
    let is_set = |column| cells.text(column).eq_ignore_ascii_case("true");
    if is_set(COVERED) && row.amount == Some(Money::ZERO) {
        out.cover((row.start, row.end));
        out.remark(cells.line, "a plan covered the call, so it is not a charge");
        return Ok(());
    }
    row.description = unguarded(cells.text(DESCRIPTION)).into();
    row.kind = match category {
        _ if is_set(SYNTHETIC) && !out.job.options.synthetic => {
            out.remark(cells.line, "a mock served it, so it is totalled apart without --synthetic");
            Kind::OtherService
        }
        Category::Usage | Category::Credit => Kind::Usage,
        Category::Adjustment => Kind::of_adjustment(row.amount),
        Category::Purchase => Kind::Fee,
        Category::Tax => Kind::Tax,
    };
    row.model = Model::named(unguarded(cells.text(MODEL)));
    // A meter of the issuer's own goes under the plain one that it extends, or else under none.
    let meter = cells.text(METER);
    let plain = ["input", "output", "cache_read", "cache_write"];
    row.meter = (METERS.into_iter().find(|known| *known == meter))
        .or_else(|| plain.into_iter().find(|plain| meter.starts_with(plain)));
    // Only tokens have a tier.
    if row.meter.is_some() || meter.is_empty() || meter.starts_with("cache_") {
        row.tier =
            Some(unguarded(cells.text(TIER)).into()).filter(|_| !cells.text(TIER).is_empty());
    }
    if row.meter.is_some() {
        row.quantity = out.quantity(cells.number(CONSUMED)?, Some(Unit::of(row.meter)), row.meter);
    }
    out.push(row)
}

/// Without the `'` that keeps a spreadsheet from taking it for a formula.
fn unguarded(text: &str) -> &str {
    let is_formula = |rest: &&str| rest.trim_start().starts_with(['=', '+', '-', '@']);
    text.strip_prefix('\'').filter(is_formula).unwrap_or(text)
}
