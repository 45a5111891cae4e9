//! The protected rules, one line each.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::{Catalog, Skill, clipped, length, one_line};

/// It leaves a standard context room for a routed skill.
pub const DIGEST_CHARS_MAX: usize = 6000;
/// A rule's first paragraph, as a rule.
const RULE_CHARS_MAX: usize = 360;
/// Less would say too little to follow, so only names are given.
const RULE_CHARS_MIN: usize = 80;

const LEAD: &str = "Protected rules, which hold in all work. Each is a skill: read it whole \
                    with your tool for skills, or with `prism skills show NAME`.";

impl Catalog {
    /// Empty if no skill is protected.
    pub fn digest(&self, chars_max: usize) -> String {
        let rules = Vec::from_iter(self.active().filter(|it| it.protected));
        let labels: usize = rules.iter().map(|it| length(it.name.as_str()) + "\n- : ".len()).sum();
        match chars_max.saturating_sub(LEAD.len() + labels).checked_div(rules.len()) {
            Some(share @ RULE_CHARS_MIN..) => {
                let line = |it: &&Skill| {
                    format!("\n- {}: {}", it.name, it.brief(share.min(RULE_CHARS_MAX)))
                };
                LEAD.to_owned() + &String::from_iter(rules.iter().map(line))
            }
            _ => self.protected_names(chars_max),
        }
    }

    pub(crate) fn protected_names(&self, chars_max: usize) -> String {
        let rules = self.active().filter(|it| it.protected).map(|it| it.name.to_string());
        named(LEAD, rules.collect(), chars_max)
    }
}

/// As many as fit, and a count of the rest. Empty if there are none.
pub(crate) fn named(lead: &str, names: Vec<String>, chars_max: usize) -> String {
    const COUNT_CHARS: usize = "\n- and 0000 more".len();
    let (mut text, mut left) = (lead.to_owned(), names.len());
    for name in &names {
        if length(&text) + "\n- ".len() + length(name) + COUNT_CHARS > chars_max {
            return format!("{text}\n- and {left} more");
        }
        (text, left) = (format!("{text}\n- {name}"), left - 1);
    }
    if names.is_empty() { String::new() } else { text }
}

impl Skill {
    /// It has no angle brackets, so that it can't pass for a host's markup.
    fn brief(&self, chars_max: usize) -> String {
        let text = self.digest.clone().unwrap_or_else(|| self.derived(chars_max));
        clipped(&text, chars_max).replace('<', "‹").replace('>', "›")
    }

    fn derived(&self, chars_max: usize) -> String {
        let Outline { passages, headings } = Outline::of(&self.body, self.name.as_str());
        let map = format!(" · Sections: {}", headings.join("; "));
        let map = if headings.is_empty() { String::new() } else { clipped(&map, chars_max / 3) };
        let (mut text, mut section) = (String::new(), "");
        for (heading, passage) in &passages {
            // Without its heading, an item under "Never" would read as an order.
            let lead = if heading == section { String::new() } else { format!("[{heading}] ") };
            if text.is_empty() {
                text = format!("{lead}{passage}");
            } else if length(&format!("{text} · {lead}{passage}{map}")) <= chars_max {
                text = format!("{text} · {lead}{passage}");
            } else {
                break;
            }
            section = heading;
        }
        if text.is_empty() {
            text.clone_from(&self.description);
        }
        // The rule's first words are worth more than the map.
        if length(&text) + length(&map) <= chars_max { text + &map } else { text }
    }
}

/// The first paragraph or item.
pub(crate) fn opening(body: &str) -> String {
    Outline::of(body, "").passages.into_iter().next().unwrap_or_default().1
}

#[derive(Default)]
struct Outline {
    /// Paragraphs and items, each with the headings that it stands under.
    passages: Vec<(String, String)>,
    headings: Vec<String>,
}

impl Outline {
    fn of(body: &str, name: &str) -> Self {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let (mut outline, mut text, mut is_skipped) = (Outline::default(), String::new(), false);
        let mut path = Vec::<(HeadingLevel, String)>::new();
        for event in Parser::new_ext(body, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(_) | Tag::Table(_)) => is_skipped = true,
                Event::End(TagEnd::CodeBlock | TagEnd::Table) => is_skipped = false,
                _ if is_skipped => {}
                Event::Text(it) | Event::Html(it) | Event::InlineHtml(it) => text += &it,
                Event::Code(it) => text += &format!("`{it}`"),
                Event::SoftBreak | Event::HardBreak => text.push(' '),
                Event::End(TagEnd::Heading(level)) => {
                    let heading = one_line(&std::mem::take(&mut text));
                    let is_first = outline.passages.is_empty() && outline.headings.is_empty();
                    path.retain(|(above, _)| *above < level);
                    if heading.is_empty() {
                        path.push((level, "§".into()));
                    } else if !is_first || letters(&heading) != letters(name) {
                        outline.headings.push(heading.clone());
                        path.push((level, heading));
                    }
                }
                Event::Start(Tag::List(_) | Tag::Heading { .. } | Tag::Paragraph)
                | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::HtmlBlock) => {
                    let passage = one_line(&std::mem::take(&mut text));
                    if !passage.is_empty() && !passage.starts_with("<!--") {
                        let under = Vec::from_iter(path.iter().map(|it| it.1.as_str()));
                        outline.passages.push((under.join(" / "), passage));
                    }
                }
                _ => {}
            }
        }
        outline
    }
}
