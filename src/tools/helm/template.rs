//! Runs `helm template` for a release, as often as it takes to know its random fields, unless the tool cache has that.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::chart::{self, Content, LoadedChart};
use super::files::ChartFiles;
use super::options::{self, Prepared};
use super::survey::Survey;
use super::{Release, schema, values};
use crate::base::digest::Digest;
use crate::base::edition::Rule;
use crate::base::failure::{Failure, Result};
use crate::manifest::value::Value;
use crate::manifest::yaml;
use crate::tools::charts::refusal;
use crate::tools::excerpt::Excerpt;
use crate::tools::tool_dir::ToolDir;
use crate::tools::{Tools, process};

const MAX_FILE_OF_HELM: usize = 5 << 20;
const PACKED_CHART: &str = "chart.tgz";
const SKIP_SCHEMAS: &str = "--skip-schema-validation";

/// What helm gave for a release. This is what the tool cache keeps.
#[derive(Serialize, Deserialize)]
pub struct Templated {
    pub output: String,
    /// The output of a second run, for a chart that may give other output each time.
    pub again: Option<String>,
    /// The chart has CRDs in `crds/` that are not in the output, and the release has not said that it wants none.
    pub leaves_out_crds: bool,
    /// Why the values were not checked against the chart's schemas, although the release has not asked for that.
    #[serde(default)]
    pub unused_schema: Option<String>,
}

/// [`Draw::id`](crate::manifest::draw::Draw::id) and [`Draw::inputs`](crate::manifest::draw::Draw::inputs).
pub struct Digests {
    pub id: Digest,
    pub inputs: Digest,
}

struct Job<'a> {
    release: &'a Release,
    chart: &'a LoadedChart,
    dir: ToolDir<'a>,
    /// The options before the paths in them were replaced.
    given_options: Vec<String>,
    options: Prepared,
    namespace: &'a str,
    /// For helm's standard input. Values may hold secrets, so they never touch the disk.
    values: String,
    /// What each values file and each option sets.
    other_values: Vec<String>,
    checks_crds: bool,
    is_confined: bool,
}

pub fn run(tools: &Tools, release: &Release, chart: &LoadedChart, values: &Value) -> Result<(Templated, Digests)> {
    let job = Job::new(tools, release, chart, values)?;
    let digests = job.digests();
    if !job.options.are_understood {
        // helm may read something that we know nothing of, so neither cache may keep the result.
        tools.world.files.update(|inputs| inputs.ran_source_program = true);
        return Ok((job.run()?, digests));
    }
    let is_usable = |cached: &Templated| {
        tools.cache.serves_random_values() || cached.again.as_ref().is_none_or(|it| *it == cached.output)
    };
    let templated = match tools.cache.get(&digests.id).filter(is_usable) {
        Some(templated) => templated,
        None => job.run().inspect(|templated| tools.cache.put(&digests.id, templated))?,
    };
    Ok((templated, digests))
}

impl<'a> Job<'a> {
    fn new(tools: &'a Tools, release: &'a Release, chart: &'a LoadedChart, values: &Value) -> Result<Self> {
        let (world, name) = (&tools.world, release.name(chart));
        if name.starts_with('-') {
            return Err(refusal(format!("the release name {name:?} would be read as an option")));
        }
        let mut dir = ToolDir::new(world, "helm");
        let given_options = release.options(tools);
        let options = options::prepare(world, &mut dir, &given_options)?;
        let of_files = chart.values_files.0.iter().map(|file| values::meaning(&file.key, &file.content));
        Ok(Job {
            release,
            chart,
            dir,
            namespace: release.namespace.as_deref().filter(|it| !it.is_empty()).unwrap_or("default"),
            values: release.values_text.clone().unwrap_or_else(|| yaml::serialize_with_nulls(values)),
            other_values: of_files.chain(options.values.iter().cloned()).collect(),
            given_options,
            options,
            checks_crds: release.wants_crds().is_none() && !world.edition.has(Rule::IncludeCrds),
            is_confined: world.confinement().is_some(),
        })
    }

    /// Markers on users' branches hold these digests. A release whose `inputs` changed would draw its passwords anew, so
    /// a new kind of input may add to them only where it is used.
    fn digests(&self) -> Digests {
        let Job { release, chart, .. } = self;
        let of_text = release.values_text.as_ref().map(|text| values::meaning("", text.as_bytes()));
        let mut inputs = Digest::new();
        inputs.add(chart.identity(&self.all_values())).add(release.name(chart)).add(self.namespace);
        inputs.add(of_text.as_ref().unwrap_or(&self.values)).add(self.other_values.join("\0"));

        let mut id = self.dir.inputs.clone();
        id.add(inputs.bytes()).add(self.given_options.join("\0")).add([u8::from(self.checks_crds)]);
        id.add(release.copy.to_le_bytes());
        if let Content::Files(files) = &chart.content {
            id.add(release.label());
            files.iter().for_each(|(path, content)| _ = id.add(path).add(content));
        }
        chart.values_files.0.iter().for_each(|file| _ = id.add(&file.key).add(&file.content));
        release.values_text.iter().for_each(|text| _ = id.add(text));
        Digests { id, inputs }
    }

    fn all_values(&self) -> Vec<&String> {
        self.other_values.iter().chain([&self.values]).collect()
    }

    fn run(&self) -> Result<Templated> {
        let label = &self.chart.label;
        let open = |path: &Path| {
            let mut files = chart::unpack(path, label)?;
            files.open_subcharts(label).map(|()| files)
        };
        match &self.chart.content {
            Content::Files(files) => self.run_on_files(files),
            // An archive can be made so that two readers find different files in it. So helm gets those that we found.
            Content::Archive(path) if self.is_confined => self.run_on_files(&open(path)?),
            Content::Archive(path) => {
                // An archive that helm reads and we cannot gets both of the further runs.
                let unknown = Survey { may_vary: true, reads_clock: true, has_crds: true };
                self.run_on(Excerpt::default(), path, open(path).map_or(unknown, |files| Survey::of(&files)), false)
            }
        }
    }

    fn run_on_files(&self, files: &ChartFiles) -> Result<Templated> {
        let mut excerpt = Excerpt::default();
        let packed = files.pack().map_err(|error| refusal(format!("cannot pack {}: {error}", self.chart.label)))?;
        excerpt.add(PACKED_CHART.into(), packed);
        let reason = self.is_confined.then(|| schema::reason_to_skip(files)).flatten();
        let templated = self.run_on(excerpt, Path::new(PACKED_CHART), Survey::of(files), reason.is_some());
        let templated = templated.map_err(|failure| {
            // Of an archive, helm says only that it cannot load it.
            let large = files.iter().find(|(_, content)| content.len() > MAX_FILE_OF_HELM);
            match large.filter(|_| process::stderr_of(&failure).contains("unable to load chart archive")) {
                Some((path, _)) => refusal(format!("helm takes no file over 5 MiB; put {path} in .helmignore")),
                None => failure,
            }
        })?;
        Ok(Templated { unused_schema: reason.filter(|_| !self.release.has_option(SKIP_SCHEMAS)), ..templated })
    }

    /// `archive` is in `excerpt`, unless it is absolute.
    fn run_on(
        &self,
        mut excerpt: Excerpt,
        archive: &Path,
        mut survey: Survey,
        skips_schemas: bool,
    ) -> Result<Templated> {
        for (index, file) in self.chart.values_files.0.iter().enumerate() {
            excerpt.add(copy_name(index), file.content.clone());
        }
        let folder = self.dir.unpack(&excerpt)?;
        drop(excerpt);
        let archive = folder.join(archive);
        let mut arguments = self.arguments(&folder, &archive);
        arguments.extend(skips_schemas.then(|| SKIP_SCHEMAS.into()));
        let run = |more: &[&str]| {
            let output = process::output(self.dir.command()?.args(&arguments).args(more), &self.values);
            output.map_err(|failure| self.in_users_terms(failure, &folder))
        };

        let output = run(&[])?;
        let ended = SystemTime::now();
        self.all_values().iter().for_each(|text| survey.add_template(text.as_bytes()));
        if survey.reads_clock {
            await_second_after(ended);
        }
        let again = (survey.may_vary || !self.options.are_understood).then(|| run(&[])).transpose()?;
        // Only helm knows which subcharts the values switch on.
        let sources = |output: &str| output.matches("\n# Source: ").count();
        let leaves_out_crds =
            self.checks_crds && survey.has_crds && sources(&run(&["--include-crds"])?) > sources(&output);
        Ok(Templated { output, again, leaves_out_crds, unused_schema: None })
    }

    /// `folder` holds the copies of the values files.
    fn arguments(&self, folder: &Path, archive: &Path) -> Vec<OsString> {
        let (mut of_values, mut of_keys) = (Vec::new(), Vec::new());
        for (index, file) in self.chart.values_files.0.iter().enumerate() {
            let (list, option) =
                if file.key.is_empty() { (&mut of_values, "--values") } else { (&mut of_keys, "--set-file") };
            let mut value = OsString::from(&file.key);
            value.push(folder.join(copy_name(index)));
            list.extend([option.into(), value]);
        }
        let start = vec!["template".into(), self.release.name(self.chart).into(), archive.into()];
        let own = ["--values", "/dev/stdin", "--namespace", self.namespace].map(OsString::from).to_vec();
        [start, of_values, own, self.options.arguments.clone(), of_keys].concat()
    }

    /// Puts the user's own names in place of those of the copies in `folder`.
    fn in_users_terms(&self, failure: Failure, folder: &Path) -> Failure {
        let copies = self.chart.values_files.0.iter().enumerate().map(|(index, file)| (copy_name(index), &file.origin));
        let copies: Vec<_> = copies.chain([(PACKED_CHART.into(), &self.chart.label)]).collect();
        failure.map_text(&|text| {
            let rename = |text: String, (copy, origin): &(PathBuf, &String)| {
                text.replace(&*folder.join(copy).to_string_lossy(), origin)
            };
            copies.iter().fold(self.chart.with_repository_paths(text), rename)
        })
    }
}

fn copy_name(index: usize) -> PathBuf {
    format!("values-{index}.yaml").into()
}

/// A time in whole seconds differs between two runs only if they fall into different seconds.
fn await_second_after(time: SystemTime) {
    let fraction = time.duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let passed = Duration::from_nanos(fraction.into()) + time.elapsed().unwrap_or_default();
    thread::sleep(Duration::from_secs(1).saturating_sub(passed));
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::config::Config;
    use crate::source::{Disk, Recorder};
    use crate::tools::charts::{Archives, Purpose};
    use crate::world::{Quiet, Surroundings, World};

    #[test]
    fn a_pulled_release_has_the_digests_that_markers_hold_of_it() {
        let surroundings =
            Surroundings { variables: Default::default(), ..Surroundings::local(Arc::new(Quiet)).unwrap() };
        let config = Config::absent(Path::new("/"));
        let world = World::new(surroundings, &config, Recorder::new(Arc::new(Disk)));
        let archives = Archives::new(&world.surroundings, &config, Purpose::Render);
        let tools = Tools::new(world, &config, Default::default(), Arc::new(archives));
        let release = json!({"chart": "db", "namespace": "shop", "extraOpts": ["--set", "a=b"], "copy": 1});
        let (release, values) = (serde_json::from_value(release).unwrap(), Value::from_iter([("size", Value::Int(1))]));
        let chart = LoadedChart {
            name: "db".to_owned(),
            label: "db@1.0.0".to_owned(),
            content: Content::Archive(PathBuf::new()),
            sha256: Some("ab12".to_owned()),
            values_files: values::ValuesFiles(Vec::new()),
            homes: Vec::new(),
        };
        let Digests { id, inputs } = Job::new(&tools, &release, &chart, &values).unwrap().digests();
        assert_eq!(inputs.hex(), "7269afe89ce0da81ffa03e12f243f81ccc30d3cdb66fc6f29de9ab258113fe32");
        assert_eq!(id.hex(), "9c2fb09f2ae13dc483f62304daffe6b1d2e6b280c97101e8047a66381bb75eed");
    }
}
