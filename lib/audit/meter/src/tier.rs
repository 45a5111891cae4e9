//! One spelling for each service tier.

/// The tier that a provider's word names, or `None` for the standard one.
///
/// ```
/// use prism_meter::tier;
///
/// assert_eq!(tier("default"), None);
/// assert_eq!(tier("ON_DEMAND_FLEX").as_deref(), Some("flex"));
/// assert_eq!(tier("Reserved").as_deref(), Some("reserved"));
/// ```
pub fn tier(word: &str) -> Option<String> {
    let word = word.trim();
    if matches!(word, "standard" | "default") {
        return None;
    }
    let lower = word.to_lowercase();
    let plain = lower.replace(['-', ' '], "_");
    let prefixes = ["service_tier_", "traffic_type_", "on_demand_"];
    let core = prefixes.iter().fold(&*plain, |word, cut| word.strip_prefix(cut).unwrap_or(word));
    match core.strip_suffix("_tier").unwrap_or(core) {
        "" | "standard" | "default" | "auto" | "on_demand" | "unspecified" => None,
        known @ ("batch" | "flex" | "priority") => Some(known.to_owned()),
        _ => Some(lower),
    }
}
