use std::path::PathBuf;

use prism_receipt::{Currency, Money};
use prism_reconcile::{
    Amount, Basis, Calls, Error, ExchangeRate, Invoice, Mark, NumberError, Scope, Verdict,
    reconcile,
};
use prism_report::terminal;

use crate::failure::{Exit, Failure, Outcome};
use crate::output::{Output, Proved};
use crate::period::PeriodArgs;
use crate::reading::{FILES_HELP, Trust};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE", help = FILES_HELP)]
    files: Vec<PathBuf>,
    /// The amount invoiced, as you would type it: 46.57, '$1,234.50', '99,90 EUR'
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    invoice: String,
    /// The tax that the amount includes
    #[arg(long, value_name = "AMOUNT")]
    tax: Option<String>,
    /// The credit that was taken off the amount
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    credit: Option<String>,
    /// The invoice's currency [default: that of the receipts]
    #[arg(long, value_name = "CODE", value_parser = |code: &str| code.to_uppercase().parse::<Currency>())]
    currency: Option<Currency>,
    /// What one unit of the receipts' currency is in the invoice's, as in USD=0.92
    #[arg(long, value_name = "CODE=RATE")]
    exchange_rate: Vec<ExchangeRate>,
    /// The decimal mark, for a number such as 1.234 that reads two ways
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalArg>,
    /// What to compare the invoice with [default: charged, or cost with --provider]
    #[arg(long)]
    basis: Option<BasisArg>,
    /// Count only this org's receipts
    #[arg(long)]
    org: Option<String>,
    /// Count only the calls that this provider bills
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// Say that every call on the provider's bill is in these receipts
    #[arg(long)]
    all_traffic: bool,
    /// Count receipts that a mock served
    #[arg(long)]
    synthetic: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    period: PeriodArgs,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BasisArg {
    /// What providers were owed, for a provider's own bill
    Cost,
    /// What one org was charged, for the issuer's invoice
    Charged,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecimalArg {
    Point,
    Comma,
}

impl Args {
    pub fn run(self) -> Outcome {
        let invoice = self.invoice()?;
        let basis = match (self.basis, &self.provider) {
            (Some(BasisArg::Cost), _) | (None, Some(_)) => Basis::Cost,
            (Some(BasisArg::Charged), _) | (None, None) => Basis::Charged,
        };
        let period = self.period.period()?;
        let scope = Scope {
            basis,
            period,
            org: self.org,
            provider: self.provider,
            synthetic: self.synthetic,
        };
        let reading = self.trust.open(&self.files, self.output.json)?;
        let (proof, outcome) = reconcile(reading.fold(|| Calls::new(&scope))?, &invoice)?;
        let (report, proof) = (outcome.as_ref(), &proof);
        self.output.print(&Proved { report, proof }, || {
            terminal::reconcile(report, proof, &reading.rerun)
        })?;
        Ok(match report.map(|outcome| outcome.verdict) {
            Some(Verdict::Matches) => Exit::Holds,
            Some(Verdict::Inconclusive) => Exit::Inconclusive,
            Some(Verdict::Overbilled | Verdict::Underbilled) | None => Exit::Failed,
        })
    }

    fn invoice(&self) -> Outcome<Invoice> {
        let mark = self.decimal.map(|mark| match mark {
            DecimalArg::Point => Mark::Point,
            DecimalArg::Comma => Mark::Comma,
        });
        let mut currency = self.currency;
        let mut read = |flag: &str, text: Option<&String>| {
            let Some(text) = text else { return Ok(Money::ZERO) };
            let amount = Amount::parse(text, mark).map_err(|why| {
                Failure::new(format!("{flag}: {why}")).hint(match why {
                    NumberError::Ambiguous { .. } => "pass --decimal point or --decimal comma",
                    _ => "write it like 1234.50; in a shell, put an amount with $ in single quotes",
                })
            })?;
            match (currency, amount.currency) {
                // Many currencies are written with a dollar sign.
                (Some(_), Some(Currency::USD))
                    if !text.to_uppercase().contains("US") && self.currency.is_some() => {}
                (Some(known), Some(own)) if known != own => {
                    return Err(Failure::new(format!(
                        "{flag} is in {own}, and the invoice in {known}"
                    )));
                }
                (known, own) => currency = known.or(own),
            }
            Ok(amount.value)
        };
        Ok(Invoice {
            amount: read("--invoice", Some(&self.invoice))?,
            tax: read("--tax", self.tax.as_ref())?,
            credit: read("--credit", self.credit.as_ref())?.abs(),
            currency,
            all_traffic: self.all_traffic,
            exchange_rates: self.exchange_rate.clone(),
        })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let failure = Failure::new(&error);
        match error {
            Error::SeveralOrgs(_) => failure.hint("choose one with --org"),
            Error::SeveralCurrencies(_) | Error::RateWithoutCurrency => failure.hint("give the invoice's with --currency"),
            Error::NeedsExchangeRate { invoice, receipts } => failure.hint(format!(
                "pass --exchange-rate {receipts}=RATE, where RATE is what one {receipts} is in {invoice}"
            )),
            Error::NoSuchOrg { .. } | Error::TooLarge => failure,
        }
    }
}
