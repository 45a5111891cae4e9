//! Azure's cost and usage details, for a customer agreement or an enterprise one.

use super::cloud::{self, Category, Service};
use super::{Format, Spec};
use crate::date::{Grain, Stamp};
use crate::unit::Unit;
use crate::words::mentions;
use crate::{Error, Kind, output::Output, table::Cells};

pub static TABLE: Spec = Spec {
    also_telling: |_| false,
    month_first: true,
    ..Spec::new(Format::new("Azure cost details", Some("azure")).in_parts(), COLUMNS, read)
};

columns! {
    DAY: Date required ["date", "UsageDateTime", "UsageDate"],
    MONTH: Month ["billingPeriodStartDate"],
    MONTH_LAST_DAY: Date ["billingPeriodEndDate"],
    AMOUNT: Amount required ["costInBillingCurrency", "PreTaxCost", "Cost"],
    CURRENCY: Label ["billingCurrency", "billingCurrencyCode", "Currency"],
    CATEGORY: Label required ["meterCategory"],
    SUBCATEGORY: Label ["meterSubCategory"],
    METER: Label required ["meterName"],
    METER_ID: Label ["meterId"],
    PRODUCT: Label ["ProductName", "Product"],
    TYPE: Label ["chargeType"],
    QUANTITY: Number ["quantity", "UsageQuantity"],
    UNIT: Aside ["unitOfMeasure"],
    SUBSCRIPTION: Label ["SubscriptionId", "SubscriptionGuid"],
    SUBSCRIPTION_NAME: Aside ["subscriptionName"],
    GROUP: Label ["resourceGroupName", "ResourceGroup"],
    RESOURCE: Label ["ResourceId", "InstanceId"],
    LOCATION: Label ["resourceLocation"],
    PRICING: Label ["pricingModel"],
    DETAILS: Label ["additionalInfo"],
    TAGS: Label ["tags"],
}

fn read(cells: &Cells, out: &mut Output) -> Result<(), Error> {
    let stamp = cells.stamp(DAY)?;
    let day = Stamp { grain: Grain::Day, ..stamp };
    let mut row = cells.row(if stamp.grain == Grain::Month { stamp } else { day }.span(cells.zone));
    cells.charge(&mut row, AMOUNT, Some(CURRENCY))?;
    let category = match &*cells.text(TYPE).to_ascii_lowercase() {
        "usage" | "" => Category::Usage,
        "purchase" => Category::Purchase,
        "tax" => Category::Tax,
        "refund" => Category::Credit,
        _ => Category::Adjustment,
    };
    // A marketplace's row has a product and no category.
    let service = [cells.text(CATEGORY), cells.text(SUBCATEGORY), cells.text(PRODUCT)].join(" ");
    let meter = cells.text(cells.first([METER, PRODUCT]));
    row.description = meter.into();
    row.kind = Service::named(&service).kind(category, meter, cells.names);
    row.scope.workspace = cells.pair(SUBSCRIPTION, SUBSCRIPTION_NAME);
    row.scope.project[1] = cells.text(GROUP).into();
    if row.kind == Kind::Usage {
        cloud::describe(meter, cells.names, &mut row);
        // The unit is a bare `1K` or `1M`, and the meter's name says of what.
        let unit = Unit::parse(cells.text(UNIT))
            .filter(|unit| unit.scale > 1 && mentions(meter, &["token"]));
        let quantity = cells.number(QUANTITY)?.filter(|_| category == Category::Usage);
        row.quantity = out.quantity(quantity, unit.map(|unit| unit.counting(None)), row.meter);
    }
    out.push(row)
}
