//! `konfig lock`: writes or checks konfig.lock.

use std::collections::{BTreeMap, BTreeSet};

use super::env_args::ContextArgs;
use super::pulled::{self, Finder, Pulled};
use super::stdout::say;
use super::terminal::{self, warn};
use crate::base::atomic_file;
use crate::base::failure::{Failure, Place, Result};
use crate::base::text::printable;
use crate::config::lock::{Context, FILE_NAME, Key, Lock, Pin};
use crate::pipeline::Project;
use crate::tools::charts::Purpose;
use crate::world::RenderContext;

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if konfig.lock is not what would be written
    #[arg(long)]
    check: bool,
    /// Resolve the version ranges of these charts anew, or with no name those of all
    #[arg(long, value_name = "CHART", num_args = 0..)]
    update: Option<Vec<String>>,
    /// The env that --cluster, --k8s-version and --flag are for; by default each. The lock remembers them.
    #[arg(long, value_name = "ENV")]
    env: Option<String>,
    #[command(flatten)]
    context: ContextArgs,
}

/// What the lock should say, and the line of project code that first asks for each chart.
#[derive(Default)]
struct Wanted {
    lock: Lock,
    places: BTreeMap<Key, Option<Place>>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let names = self.update.clone();
        let updates =
            move |chart: &str| names.as_ref().is_some_and(|all| all.is_empty() || all.iter().any(|it| it == chart));
        let finder =
            Finder::new(Project::open(terminal::surroundings()?)?, Purpose::Lock { updates: Box::new(updates) });
        let old = finder.read_lock()?;
        let wanted = self.find(&finder, &old)?;
        let is_pulled = |name: &&String| wanted.lock.charts.keys().any(|key| key.chart == **name);
        if let Some(name) = self.update.iter().flatten().find(|name| !is_pulled(name)) {
            return Err(Failure::new("LockError", format!("no env pulls a chart named {name:?}")));
        }
        let (changes, count) = (changes(&old, &wanted), wanted.lock.charts.len());
        if self.check {
            return check(&changes).map(|()| say(format_args!("OK — {FILE_NAME} pins all {count} chart(s)")));
        }
        let path = finder.project.config.folder.join(FILE_NAME);
        // Where the lock is a link, the file that it leads to is written.
        atomic_file::write_public(&path.canonicalize().unwrap_or_else(|_| path.clone()), wanted.lock.text().as_bytes())
            .map_err(|error| Failure::new("LockError", format!("cannot write {}: {error}", path.display())))?;
        changes.iter().for_each(Change::print_as_made);
        say(format_args!("Wrote {} with {count} chart(s)", path.display()));
        Ok(())
    }

    fn find(&self, finder: &Finder, old: &Lock) -> Result<Wanted> {
        let envs = finder.project.envs()?.names;
        let asked_for = self.env.as_ref().map_or(&envs[..], std::slice::from_ref);
        let asked: BTreeSet<_> = asked_for.iter().map(|env| self.context_of(env)).collect();
        let is_new = |context: &&Context| self.env.is_some() || !context.is_plain();
        let added: BTreeSet<_> = asked.iter().filter(is_new).cloned().collect();

        let mut wanted = Wanted::default();
        for context in pulled::contexts(&envs, &old.contexts).union(&added) {
            let Pulled { requests, failure } = finder.pulled_by(context);
            // An env that gets its first options may be one that cannot do without them.
            let is_on_trial = !old.contexts.contains(context)
                && !added.contains(context)
                && added.iter().any(|it| it.env == context.env)
                && requests.iter().all(|request| request.outcome.is_ok());
            match failure {
                Some(failure) if is_on_trial => {
                    terminal::note(printable(&format!(
                        "{context} is left out, since it fails without options: {failure}"
                    )));
                    continue;
                }
                Some(cause) => {
                    let failure = Failure::new("LockError", format!("cannot tell which charts {context} pulls"));
                    let hint = "if it needs options such as --cluster, give them to `konfig lock` once";
                    let may_need_options = context.is_plain() && requests.is_empty();
                    return Err(failure.with_hint(may_need_options.then(|| hint.to_owned())).caused_by(cause));
                }
                None => _ = wanted.lock.contexts.insert(context.clone()),
            }
            for request in requests {
                // Project code may have caught this, but a lock without the chart would be wrong.
                let found = request.outcome?;
                wanted.places.entry(found.key.clone()).or_insert(request.chart.place);
                wanted
                    .lock
                    .charts
                    .insert(found.key, Pin { version: found.archive.version, sha256: found.archive.sha256 });
            }
        }
        let contexts = &mut wanted.lock.contexts;
        let with_options: BTreeSet<_> = contexts.iter().filter(|it| !it.is_plain()).map(|it| it.env.clone()).collect();
        contexts.retain(|context| with_options.contains(&context.env));
        Ok(wanted)
    }

    fn context_of(&self, env: &str) -> Context {
        let RenderContext { env, cluster, k8s_version, flags } = self.context.of(env);
        Context { env, cluster, k8s_version, flags: flags.into_iter().collect() }
    }
}

/// A chart whose entry in the lock is not the wanted one.
struct Change<'a> {
    key: &'a Key,
    old: Option<&'a Pin>,
    new: Option<&'a Pin>,
    place: Option<Place>,
}

fn changes<'a>(old: &'a Lock, wanted: &'a Wanted) -> Vec<Change<'a>> {
    let keys: BTreeSet<_> = old.charts.keys().chain(wanted.lock.charts.keys()).collect();
    let change = |key| Change {
        key,
        old: old.charts.get(key),
        new: wanted.lock.charts.get(key),
        place: wanted.places.get(key).cloned().flatten(),
    };
    keys.into_iter().map(change).filter(|change| change.old != change.new).collect()
}

fn check(changes: &[Change]) -> Result<()> {
    for change in changes {
        terminal::report(&Failure::new("StaleLock", change.problem()).at(change.place.clone()));
    }
    if changes.is_empty() {
        return Ok(());
    }
    let failure = Failure::new("StaleLock", format!("{FILE_NAME} is out of date for {} chart(s)", changes.len()));
    Err(failure.with_hint("run `konfig lock`, and commit the result".to_owned()))
}

impl Change<'_> {
    fn problem(&self) -> String {
        let key = self.key;
        let text = match (self.old, self.new) {
            (None, _) => format!("{key} is not in {FILE_NAME}"),
            (_, None) => format!("{key} is in {FILE_NAME}, and no env pulls it"),
            (Some(old), Some(new)) if old.version != new.version => {
                format!("{key} is locked to {}, and the newest is {}", old.version, new.version)
            }
            (Some(old), Some(new)) => {
                format!("{key} was locked to sha256:{}, and its repository now gives sha256:{}", old.sha256, new.sha256)
            }
        };
        printable(&text).into_owned()
    }

    fn print_as_made(&self) {
        let (verb, pin) = match (self.old, self.new) {
            (Some(old), Some(new)) if old.version == new.version => {
                return warn(format_args!("{}; find out why before you commit the new digest", self.problem()));
            }
            (Some(_), Some(new)) => ("Updated", Some(new)),
            (None, new) => ("Added", new),
            (_, None) => ("Removed", None),
        };
        let resolved = pin.filter(|pin| pin.version != self.key.version).map(|pin| format!(" ({})", pin.version));
        say(printable(&format!("{verb} {}{}", self.key, resolved.unwrap_or_default())));
    }
}
