//! The registry of tools, for people.

use prism_agent::{Agent, Class, Rule, Spec};
use prism_report::figures::some;
use prism_report::terminal::{Mark, Page};
use prism_tools::Sandbox;

pub fn tools(agent: &Agent, sandbox: &Sandbox) -> String {
    let (mut page, permissions) = (Page::default(), agent.gate().permissions());
    page.headline(Mark::Note, &some(agent.tools().count() as u64, "tool"));
    for class in Class::ALL {
        page.heading(&format!("{class}: {}", class.description()));
        for spec in agent.tools().filter(|it| it.class == class) {
            page.field(&spec.name, spec.description.lines().next().unwrap_or_default());
            Some(arguments(spec)).filter(|it| !it.is_empty()).iter().for_each(|it| page.aside(14, it));
        }
    }
    page.heading("Permissions");
    page.field("mode", &format!("{}: {}", permissions.mode, permissions.mode.description()));
    for (name, rules) in [("deny", &permissions.deny), ("allow", &permissions.allow)] {
        let rules = Vec::from_iter(rules.iter().map(Rule::to_string)).join(" · ");
        page.field(name, if rules.is_empty() { "no rules" } else { &rules });
    }
    page.heading("Sandbox");
    page.field("root", &sandbox.root.to_string_lossy());
    page.field("refused", &sandbox.refused.join("; "));
    page.field("commands", &sandbox.commands);
    page.into()
}

/// The required ones come first, with a star.
fn arguments(Spec { schema, .. }: &Spec) -> String {
    let required = Vec::from_iter(schema["required"].as_array().into_iter().flatten().filter_map(|it| it.as_str()));
    let names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    let optional = names.filter(|name| !required.contains(&name.as_str())).cloned();
    Vec::from_iter(required.iter().map(|name| format!("{name}*")).chain(optional)).join(", ")
}
