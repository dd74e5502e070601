//! `konfig validate`: renders an env in memory and checks it.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::each_env::{Output, PerEnv, Selection, Turn, Verdict};
use super::manifests;
use super::stdout::say;
use super::terminal::{self, warn};
use crate::base::failure::{Failure, Result};
use crate::base::lock;
use crate::base::text::printable;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Warning, list};
use crate::pipeline::{self, Project};
use crate::validate::{Coverage, Crd, Issue, Options, Report, Severity, Silence};
use crate::world::Observer;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Selection,
    /// Check fields and types against built-in Kubernetes schemas and CRDs, with no network
    #[arg(long)]
    schema: bool,
    /// A file or folder of CRDs for --schema, beside those in the render; repeatable
    #[arg(long = "crd", value_name = "PATH", requires = "schema")]
    crds: Vec<PathBuf>,
    /// Also run kubeconform
    #[arg(long)]
    strict: bool,
    /// Let kubeconform skip the objects for which it has no schema
    #[arg(long)]
    ignore_missing_schemas: bool,
    /// Where kubeconform looks for schemas; repeatable
    #[arg(long = "schema-location", value_name = "LOCATION", requires = "strict")]
    schema_locations: Vec<String>,
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
    /// Drop a check's findings, or those whose file or subject matches GLOB; repeatable
    #[arg(long, value_name = "CHECK[:GLOB]", value_parser = parse_silence)]
    silence: Vec<String>,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

fn parse_silence(text: &str) -> Result<String, String> {
    text.parse::<Silence>().map(|_| text.to_owned())
}

/// Holds back the warnings of the render, since it is the report that says which are silenced and which are errors.
struct HoldingWarnings {
    terminal: Arc<dyn Observer>,
    held: Mutex<Vec<Warning>>,
}

impl Observer for HoldingWarnings {
    fn log(&self, line: &str) {
        self.terminal.log(line);
    }

    fn warning(&self, warning: &Warning) {
        lock(&self.held).push(warning.clone());
    }

    fn downloading(&self, chart: &str) -> Box<dyn Send> {
        self.terminal.downloading(chart)
    }
}

/// The command, with the options that are the same for each env.
struct Validation<'a> {
    args: &'a Args,
    options: Options,
}

impl PerEnv for Validation<'_> {
    fn output(&self) -> Output {
        self.args.output()
    }

    fn run_env(&mut self, turn: &mut Turn) -> Result<Verdict> {
        let report = self.args.validate(turn, &mut self.options)?;
        let env = &turn.context.env;
        if self.args.format == Format::Json {
            turn.json = Some(as_json(env, &report).to_string());
        }
        match report.failure {
            Some(failure) => {
                let message = format!("env '{env}': {}", failure.message);
                Err(Failure::new(&failure.tag, message).with_hint(failure.hint.clone()))
            }
            None => Ok(Verdict::Fine),
        }
    }
}

/// If validation failed, the report also gets `error` and `message`, as every failure printed as JSON has.
fn as_json(env: &str, report: &Report) -> serde_json::Value {
    let mut json = serde_json::json!(report);
    json["env"] = env.into();
    if let Some(failure) = &report.failure {
        json["error"] = failure.tag.as_str().into();
        json["message"] = failure.summary().into();
    }
    json
}

impl Args {
    pub fn run(self) -> Result<()> {
        if self.ignore_missing_schemas && !self.strict {
            warn("--ignore-missing-schemas has no effect without --strict");
        }
        let options = self.target.printing_failure(self.output(), self.options())?;
        self.target.run(&mut Validation { args: &self, options })
    }

    fn output(&self) -> Output {
        if self.format == Format::Json { Output::Json } else { Output::Text }
    }

    fn validate(&self, turn: &Turn, options: &mut Options) -> Result<Report> {
        let context = &turn.context;
        let mut surroundings = terminal::surroundings()?;
        let observer = Arc::new(HoldingWarnings { terminal: surroundings.observer, held: Mutex::default() });
        surroundings.observer = observer.clone();
        let project = Project::open(surroundings)?;
        // A render that fails gives no report, and its warnings may explain the failure.
        let rendered = project.render(context).inspect_err(|_| self.warn_of(&lock(&observer.held)))?;
        options.layout = Some(project.layout(context)?);
        let is_text = self.format == Format::Text;
        let mut ran_kubeconform = false;
        // kubeconform can be slow, so what has been found so far is printed just before it starts.
        let report = pipeline::validate(&rendered, options, &project.surroundings.trust, |so_far, folder| {
            ran_kubeconform = true;
            if is_text {
                self.print(&context.env, so_far, &rendered.out_dir);
                say(format_args!("Running kubeconform -strict against {}...", folder.display()));
            }
        });
        if is_text && !ran_kubeconform {
            self.print(&context.env, &report, &rendered.out_dir);
        } else if is_text && report.valid {
            say("kubeconform: OK");
            if let Some(Coverage { checked, unchecked, .. }) = report.kubeconform {
                say(format_args!("{checked} object(s) valid, {unchecked} skipped for want of a schema"));
            }
        }
        turn.release(rendered);
        Ok(report)
    }

    fn warn_of(&self, warnings: &[Warning]) {
        let silences: Vec<Silence> = self.silence.iter().filter_map(|text| text.parse().ok()).collect();
        for warning in warnings {
            if !warning.check.is_some_and(|check| silences.iter().any(|it| it.covers(check, "", &warning.subject))) {
                warn(warning);
            }
        }
    }

    fn options(&self) -> Result<Options> {
        let crds = self.crds.iter().map(|path| read_crds(path)).collect::<Result<Vec<_>>>()?;
        Ok(Options {
            schema: self.schema,
            strict: self.strict,
            crds: crds.concat(),
            ignore_missing_schemas: self.ignore_missing_schemas,
            k8s_version: self.target.context.k8s_version.clone(),
            schema_locations: self.schema_locations.clone(),
            silence: self.silence.clone(),
            deny_warnings: self.deny_warnings,
            ..Options::default()
        })
    }

    fn print(&self, env: &str, report: &Report, out: &Path) {
        // The warnings of the render itself name no file.
        let line = |issue: &Issue, after_file: &str, without_file: &str| {
            let place = match issue.file.as_str() {
                "" => without_file.to_owned(),
                file => format!("{}{after_file} ", out.join(file).display()),
            };
            printable(&(place + &issue.without_file())).into_owned()
        };
        for issue in report.with(Severity::Warning) {
            warn(line(issue, ":", ""));
        }
        let mut errors = BufWriter::new(std::io::stderr());
        for issue in report.with(Severity::Error) {
            _ = writeln!(errors, "{}{}", terminal::label(), line(issue, " (doc 0)", "error: "));
        }
        drop(errors);
        if report.valid {
            say(format_args!("OK — env '{env}': {} file(s) pass structural validation", report.objects));
        }
        if let Some(coverage @ Coverage { checked, unchecked, .. }) = &report.schema {
            let kinds = coverage.kinds_in_brackets();
            say(format_args!("Schemas: {checked} object(s) checked, {unchecked} not checked{}", printable(&kinds)));
        }
    }
}

fn read_crds(path: &Path) -> Result<Vec<Crd>> {
    const TAG: &str = "CrdFileError";
    let is_manifest = |name: &str| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
    let texts = if path.is_dir() {
        manifests::read_folder(path, is_manifest, |_| false, TAG)?
    } else {
        [(String::new(), manifests::read_file(path, TAG)?)].into()
    };
    let mut objects = Vec::new();
    for (name, text) in texts {
        let origin = if name.is_empty() { path.to_owned() } else { path.join(name) };
        let documents = yaml::parse_all(&text, Dialect::Kubectl);
        let documents = documents.map_err(|error| error.in_origin(&origin.to_string_lossy()))?;
        objects.extend(list::objects(documents));
    }
    let crds: Vec<_> = objects.iter().filter_map(Crd::from_object).collect();
    if crds.is_empty() {
        return Err(Failure::new(TAG, format!("{} holds no CustomResourceDefinition", path.display())));
    }
    Ok(crds)
}
