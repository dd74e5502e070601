//! Runs a command for the env that is named, or with `--all` for every env of the project.

use std::collections::BTreeSet;
use std::mem::ManuallyDrop;

use super::env_args::{ContextArgs, failure_as_json};
use super::stdout::say;
use super::terminal;
use crate::base::failure::{Failure, Result};
use crate::base::text::printable;
use crate::pipeline::Project;
use crate::world::RenderContext;

#[derive(clap::Args)]
pub struct Selection {
    /// The env to render: a key of `envs` in konfig.json, or the name of a file `env/<ENV>.ts`
    #[arg(required_unless_present = "all")]
    env: Option<String>,
    /// Take every env in turn, each with the same options, and go on if one fails
    #[arg(long, conflicts_with = "env")]
    all: bool,
    #[command(flatten)]
    pub context: ContextArgs,
}

/// The form of a command's standard output.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    /// With `--all`, each env's lines get a heading.
    Text,
    /// With `--all`, the command makes the headings itself.
    Markdown,
    /// Exactly one value. With `--all` it is an array, with a value for each env.
    Json,
}

/// A command that takes a [`Selection`].
pub trait PerEnv {
    fn output(&self) -> Output;

    /// Envs that `--all` covers although the project does not have them.
    fn former_envs(&self, _project: &Project) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn run_env(&mut self, turn: &mut Turn) -> Result<Verdict>;
}

/// How a command ended for an env that it could render.
pub enum Verdict {
    Fine,
    /// The env differs from what the text names.
    DiffersFrom(String),
}

/// One env's run of a command.
pub struct Turn {
    pub context: RenderContext,
    /// Whether the command was given `--all`.
    pub is_one_of_all: bool,
    /// Whether the env is one of [`PerEnv::former_envs`].
    pub is_former: bool,
    /// How many envs come after this one.
    pub envs_left: usize,
    /// The env's report under [`Output::Json`]. Without one, the failure is printed in its place.
    pub json: Option<String>,
}

impl Turn {
    /// Frees a render, unless the process is about to end, which frees the memory far faster.
    pub fn release<T>(&self, rendered: T) {
        if self.envs_left == 0 {
            _ = ManuallyDrop::new(rendered);
        }
    }

    fn take_json(&mut self, result: &Result<Verdict>) -> Option<String> {
        let failure = || Some(failure_as_json(Some(&self.context.env), result.as_ref().err()?).to_string());
        self.json.take().or_else(failure)
    }
}

impl Selection {
    /// Passes on the result of work that comes before any env's turn. It first prints a failure, if `output` is JSON.
    pub fn printing_failure<T>(&self, output: Output, result: Result<T>) -> Result<T> {
        if let (Output::Json, Err(failure)) = (output, &result) {
            say(failure_as_json(self.env.as_deref(), failure));
        }
        result
    }

    pub fn run(&self, command: &mut impl PerEnv) -> Result<()> {
        let Some(env) = &self.env else { return self.run_all(command) };
        let mut turn = self.turn(env);
        let result = command.run_env(&mut turn);
        if command.output() == Output::Json
            && let Some(json) = turn.take_json(&result)
        {
            say(json);
        }
        match result? {
            Verdict::Fine => Ok(()),
            Verdict::DiffersFrom(other) => {
                Err(Failure::new("DiffNonEmpty", format!("env '{env}' differs from {other}")))
            }
        }
    }

    fn turn(&self, env: &str) -> Turn {
        Turn { context: self.context.of(env), is_one_of_all: self.all, is_former: false, envs_left: 0, json: None }
    }

    fn run_all(&self, command: &mut impl PerEnv) -> Result<()> {
        let output = command.output();
        let (present, all) = self.printing_failure(output, find_envs(command))?;
        let mut tally = Tally::default();
        let mut values = Vec::new();
        for (index, env) in all.iter().enumerate() {
            if output == Output::Text {
                say(format_args!("{}== {} ==", if index == 0 { "" } else { "\n" }, printable(env)));
            }
            let mut turn =
                Turn { is_former: !present.contains(env), envs_left: all.len() - index - 1, ..self.turn(env) };
            let result = terminal::about_env(env, || command.run_env(&mut turn).inspect_err(terminal::report));
            values.extend(turn.take_json(&result));
            match result {
                Ok(Verdict::Fine) => {}
                Ok(Verdict::DiffersFrom(other)) => {
                    tally.different.push(env);
                    tally.other = other;
                }
                Err(_) => tally.failed.push(env),
            }
        }
        if output == Output::Json {
            say(format_args!("[{}]", values.join(",\n")));
        }
        tally.result(all.len())
    }
}

/// The envs that the project has, and all that the command covers.
fn find_envs(command: &impl PerEnv) -> Result<(Vec<String>, BTreeSet<String>)> {
    let project = Project::open(terminal::surroundings()?)?;
    let envs = project.envs()?;
    for helper in &envs.helpers {
        terminal::note(format_args!("{} has no default export, so it is taken for a helper", helper.display()));
    }
    let all = envs.names.iter().cloned().chain(command.former_envs(&project)?).collect();
    Ok((envs.names, all))
}

#[derive(Default)]
struct Tally<'a> {
    failed: Vec<&'a str>,
    different: Vec<&'a str>,
    /// What those differ from.
    other: String,
}

impl Tally<'_> {
    fn result(&self, total: usize) -> Result<()> {
        let sentence =
            |envs: &[&str], verb: &str| format!("{} of {total} env(s) {verb}: {}", envs.len(), envs.join(", "));
        let failed = sentence(&self.failed, "failed");
        let different = sentence(&self.different, &format!("differ from {}", self.other));
        match (self.failed.is_empty(), self.different.is_empty()) {
            (true, true) => Ok(()),
            (true, false) => Err(Failure::new("DiffNonEmpty", different)),
            (false, true) => Err(Failure::new("EnvsFailed", failed)),
            (false, false) => Err(Failure::new("EnvsFailed", format!("{failed}; {different}"))),
        }
    }
}
