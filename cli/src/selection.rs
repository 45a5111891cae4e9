//! The options that choose receipts.

use prism_usage::Selection;

use crate::failure::Outcome;
use crate::period::PeriodArgs;

#[derive(clap::Args)]
pub struct SelectionArgs {
    #[command(flatten)]
    period: PeriodArgs,
    /// Count only this org's receipts
    #[arg(long)]
    org: Option<String>,
    /// Count only receipts with this tag
    #[arg(long, value_name = "NAME=VALUE", value_parser = tag)]
    tag: Vec<(String, String)>,
}

fn tag(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("write it like project=atlas")
}

impl SelectionArgs {
    pub fn selection(&self) -> Outcome<Selection> {
        Ok(Selection {
            period: self.period.period()?,
            zone: self.period.timezone,
            org: self.org.clone(),
            tags: self.tag.clone(),
        })
    }

    /// The words that choose the same org and tags in another command.
    pub fn rerun(&self) -> Vec<String> {
        let tags = self.tag.iter().map(|(name, value)| ["--tag".into(), format!("{name}={value}")]);
        self.org.iter().map(|org| ["--org".into(), org.clone()]).chain(tags).flatten().collect()
    }
}
