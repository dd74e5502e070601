//! The dependency graph of an env: what each module needs and provides, and the formats in which it is printed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Module, Rendered};
use crate::base::text::printable;

/// The name shown for the unnamed module that holds the `provides` passed to `fromModules` itself.
const GROUP: &str = "(group)";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    /// In the order in which the env lists them. A provider comes before its consumers, so every edge points forward.
    modules: Vec<Module>,
    edges: Vec<Edge>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Edge {
    /// The name of the module that provides `keys`.
    from: String,
    /// The name of the module that needs them.
    to: String,
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    #[default]
    Json,
    Dot,
    Mermaid,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Format::Json => "application/json",
            Format::Dot => "text/vnd.graphviz; charset=utf-8",
            Format::Text | Format::Mermaid => "text/plain; charset=utf-8",
        }
    }
}

impl Graph {
    pub fn of(rendered: &Rendered) -> Graph {
        let mut modules = rendered.modules.clone();
        if modules.is_empty() {
            // An env that does not use `fromModules` declares no dependencies, so each app is a node without edges.
            for app in &rendered.apps {
                modules.push(Module { name: app.name.clone(), needs: Vec::new(), provides: Vec::new() });
            }
        }
        modules.retain(|module| !module.name.is_empty() || !module.provides.is_empty());
        for module in &mut modules {
            if module.name.is_empty() {
                module.name = GROUP.to_owned();
            }
        }
        Graph { edges: edges(&modules), modules }
    }

    /// The graph as text, with no line break at the end.
    pub fn format(&self, format: Format) -> String {
        match format {
            Format::Text => self.text(),
            Format::Json => serde_json::to_string_pretty(self).expect("a graph has string keys"),
            Format::Dot => self.dot(),
            Format::Mermaid => self.mermaid(),
        }
    }

    fn text(&self) -> String {
        let mut providers = FxHashMap::default();
        for edge in &self.edges {
            providers.extend(edge.keys.iter().map(|key| ((&edge.to, key), &edge.from)));
        }
        let mut lines = Vec::new();
        for module in &self.modules {
            lines.push(module.name.clone());
            lines.extend(module.needs.iter().map(|key| match providers.get(&(&module.name, key)) {
                Some(provider) => format!("  needs     {key} (from {provider})"),
                None => format!("  needs     {key}"),
            }));
            lines.extend(module.provides.iter().map(|key| format!("  provides  {key}")));
        }
        lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    }

    fn dot(&self) -> String {
        let escape = |text: &str| printable(text).replace('\\', "\\\\").replace('"', "\\\"");
        let mut lines =
            vec!["digraph konfig {".to_owned(), "  rankdir=LR;".to_owned(), "  node [shape=box];".to_owned()];
        lines.extend(self.modules.iter().map(|module| format!("  \"{}\";", escape(&module.name))));
        for Edge { from, to, keys } in &self.edges {
            let label = keys.iter().map(|key| escape(key)).collect::<Vec<_>>().join("\\n");
            lines.push(format!("  \"{}\" -> \"{}\" [label=\"{label}\"];", escape(from), escape(to)));
        }
        lines.push("}".to_owned());
        lines.join("\n")
    }

    fn mermaid(&self) -> String {
        let ids: FxHashMap<_, _> = self.modules.iter().enumerate().map(|(id, module)| (&module.name, id)).collect();
        let mut lines = vec!["flowchart LR".to_owned()];
        for (id, module) in self.modules.iter().enumerate() {
            lines.push(format!("  m{id}[\"{}\"]", mermaid_text(&module.name)));
        }
        for Edge { from, to, keys } in &self.edges {
            if let (Some(from), Some(to)) = (ids.get(from), ids.get(to)) {
                lines.push(format!("  m{from} -->|\"{}\"| m{to}", mermaid_text(&keys.join(", "))));
            }
        }
        lines.join("\n")
    }
}

/// Links each need to the nearest earlier module that provides it. A need that the module provides itself makes no
/// edge.
fn edges(modules: &[Module]) -> Vec<Edge> {
    // For each key, the index and name of the latest module so far that provides it.
    let mut providers = FxHashMap::<&str, (usize, &str)>::default();
    let mut edges = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        providers.extend(module.provides.iter().map(|key| (key.as_str(), (index, module.name.as_str()))));
        let mut by_provider = BTreeMap::<_, Vec<String>>::new();
        for key in &module.needs {
            if let Some(provider) = providers.get(key.as_str()).filter(|(provider, _)| *provider != index) {
                by_provider.entry(*provider).or_default().push(key.clone());
            }
        }
        for ((_, provider), keys) in by_provider {
            edges.push(Edge { from: provider.to_owned(), to: module.name.clone(), keys });
        }
    }
    edges
}

/// Mermaid reads HTML and Markdown in labels, so all but plain characters become entities.
fn mermaid_text(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " -./:,()".contains(c);
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
