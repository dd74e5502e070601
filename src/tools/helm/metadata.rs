//! What a chart says about itself and its dependencies: Chart.yaml and Chart.lock, or their forerunners
//! requirements.yaml and requirements.lock.

use regex::Regex;
use serde::Serialize;

use super::files::{ChartFiles, as_written};
use crate::base::digest::sha256_hex;
use crate::base::failure::{Failure, Place, Result};
use crate::base::text;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::tools::charts::satisfies;

/// One of those files.
pub struct Description {
    /// Names the file in messages.
    origin: String,
    text: String,
    value: Value,
}

/// Its JSON is helm's own, of which a lock holds the digest.
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Dependency {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub repository: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    condition: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    enabled: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    import_values: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub alias: String,
    #[serde(skip)]
    pub place: Place,
}

impl Description {
    /// The first of `paths` that the chart has. `origin` names the chart in messages.
    pub fn first_of(files: &ChartFiles, paths: &[&str], origin: &str) -> Result<Option<Self>> {
        let Some((path, content)) = paths.iter().find_map(|path| Some((path, files.get(path)?))) else {
            return Ok(None);
        };
        let origin = as_written(&format!("{origin}/{path}"));
        let text = text::decode(content.to_vec()).map_err(|error| invalid(format!("{origin}: {error}")))?;
        let documents = yaml::parse_all(&text, Dialect::Kubectl).map_err(|error| error.in_origin(&origin))?;
        Ok(Some(Description { origin, text, value: documents.into_iter().next().unwrap_or_default() }))
    }

    /// The Chart.yaml in `folder`, which is empty or one of [`ChartFiles::subcharts`].
    pub fn of_chart(files: &ChartFiles, folder: &str, origin: &str) -> Result<Self> {
        let found = Self::first_of(files, &[&format!("{folder}Chart.yaml")], origin)?;
        let chart =
            found.ok_or_else(|| invalid(format!("{origin} has no Chart.yaml, or its .helmignore excludes that")))?;
        if chart.name().is_empty() { Err(invalid(format!("{} has no `name`", chart.origin))) } else { Ok(chart) }
    }

    pub fn name(&self) -> String {
        text_of(self.value.get("name"))
    }

    pub fn version(&self) -> String {
        text_of(self.value.get("version"))
    }

    pub fn dependencies(&self) -> Result<Vec<Dependency>> {
        let mut all: Vec<Dependency> = Vec::new();
        for item in self.value.get("dependencies").items() {
            let name = text_of(item.get("name"));
            if name.is_empty() {
                return Err(invalid(format!("a dependency in {} has no `name`", self.origin)));
            }
            let sorted = |value| {
                let mut json = serde_json::json!(value);
                json.sort_all_objects();
                json
            };
            all.push(Dependency {
                place: self.place_of(&name, all.iter().filter(|earlier| earlier.name == name).count()),
                name,
                version: on_one_line(item.get("version")),
                repository: on_one_line(item.get("repository")),
                condition: on_one_line(item.get("condition")),
                tags: item.get("tags").items().iter().map(on_one_line).collect(),
                enabled: item.get("enabled").as_bool() == Some(true),
                import_values: item.get("import-values").items().iter().map(sorted).collect(),
                alias: text_of(item.get("alias")),
            });
        }
        Ok(all)
    }

    /// For a lock: `declared` with the locked versions and repositories. Fails if helm would find the two out of step.
    pub fn apply_to(&self, declared: &[Dependency]) -> Result<Vec<Dependency>> {
        let (mut declared, locked) = (declared.to_vec(), self.dependencies()?);
        // helm puts the URL in place of a repository's name before it takes the digest.
        let is_name = |repository: &str| repository.starts_with('@') || repository.starts_with("alias:");
        for (own, locked) in declared.iter_mut().zip(&locked).filter(|(own, _)| is_name(&own.repository)) {
            own.repository.clone_from(&locked.repository);
        }
        let of_helm_2 = serde_json::json!({ "dependencies": declared });
        let digests = [digest_of(&serde_json::json!([declared, locked])), digest_of(&of_helm_2)];
        if declared.len() != locked.len() || !digests.contains(&text_of(self.value.get("digest"))) {
            let (cause, place) = difference(&declared, &locked).unwrap_or_else(|| {
                let cause = "the list of dependencies was edited after the lock was written".to_owned();
                (cause, Place::at_offset(&self.origin, &self.text, self.text.find("digest:").unwrap_or_default()))
            });
            return Err(Failure::new("HelmLockOutOfStep", format!("{} is out of step: {cause}", self.origin))
                .with_hint("run `helm dependency update` in the chart's folder, and commit the lock".to_owned())
                .at(place));
        }
        let pairs = declared.into_iter().zip(locked);
        Ok(pairs.map(|(own, it)| Dependency { version: it.version, repository: it.repository, ..own }).collect())
    }

    /// Where the list of dependencies has `name`, after having had it `earlier` times.
    fn place_of(&self, name: &str, earlier: usize) -> Place {
        let list = Regex::new(r#"(?m)^"?dependencies"?:"#).ok().and_then(|key| key.find(&self.text));
        let list = list.map_or(0, |key| key.start());
        let member = Regex::new(&format!(r#"(?m)\bname"?: *["']?{}(["',}}\s]|$)"#, regex::escape(name))).ok();
        let found = member.and_then(|member| member.find_iter(&self.text[list..]).nth(earlier));
        Place::at_offset(&self.origin, &self.text, list + found.map_or(0, |found| found.start()))
    }
}

/// The first dependency on which a chart and its lock plainly disagree.
fn difference(declared: &[Dependency], locked: &[Dependency]) -> Option<(String, Place)> {
    let of_declared = declared.iter().find_map(|own| {
        let Dependency { name, version, repository, .. } = own;
        let namesakes = || locked.iter().filter(|it| it.name == *name);
        let cause = match namesakes().next() {
            None => format!("it lacks {name}"),
            Some(it) if !namesakes().any(|it| it.version == *version || satisfies(version, &it.version)) => {
                format!("it has {name} {}, and the chart asks for {version}", it.version)
            }
            Some(_) if !namesakes().any(|it| it.repository == *repository) => {
                format!("it has {name} from another repository")
            }
            Some(_) => return None,
        };
        Some((cause, own.place.clone()))
    });
    let spare = locked.iter().find(|it| !declared.iter().any(|own| own.name == it.name));
    of_declared.or(spare.map(|it| (format!("it has {}, which the chart does not ask for", it.name), it.place.clone())))
}

/// As helm cleans a dependency's fields before it takes their digest.
fn on_one_line(value: &Value) -> String {
    text_of(value).replace(char::is_whitespace, " ").replace(char::is_control, "")
}

fn digest_of(json: &serde_json::Value) -> String {
    // Go escapes these in JSON, and ranges such as `>=1.2` have them.
    let text = json.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    format!("sha256:{}", sha256_hex(text.as_bytes()))
}

/// helm takes a number where a string is due, as in `version: 1.2`.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        _ => String::new(),
    }
}

pub fn invalid(message: String) -> Failure {
    Failure::new("HelmChartInvalid", message)
}
