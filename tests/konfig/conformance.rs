//! Runs the cases of `tests/conformance/cases`, whose format the README beside them describes.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::Path;
use std::{fs, thread};

use serde::Deserialize;

use crate::support::charts::serve_folder;
use crate::support::project::{Project, Run, checkout, read_tree};
use crate::support::tools;

#[derive(Deserialize)]
struct Case {
    #[serde(default)]
    needs: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Step {
    args: Vec<String>,
    write: BTreeMap<String, String>,
    remove: Vec<String>,
    cwd: String,
    env: BTreeMap<String, String>,
    fails: bool,
    prints: Vec<String>,
    never_prints: Vec<String>,
    json: Option<BTreeMap<String, serde_json::Value>>,
    trees: BTreeMap<String, String>,
    absent: Vec<String>,
}

fn case_names() -> Vec<String> {
    let entries = fs::read_dir(checkout("tests/conformance/cases")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn run_case(folder: &Path) {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    case.needs.iter().for_each(|program| _ = tools::find(program));
    let charts = serve_folder(folder.join("chart-repo"));
    let project = Project::empty();
    for (path, bytes) in read_tree(&folder.join("project")) {
        match String::from_utf8(bytes) {
            Ok(text) => project.write(&path, text.replace("{{CHART_REPO}}", &charts.url())),
            Err(binary) => project.write(&path, binary.as_bytes()),
        };
    }
    case.steps.iter().for_each(|step| run_step(step, folder, &project));
}

fn run_step(step: &Step, case: &Path, project: &Project) {
    step.write.iter().for_each(|(path, text)| _ = project.write(path, text));
    step.remove.iter().for_each(|path| fs::remove_file(project.path(path)).unwrap());
    println!("{}: konfig {}", case.file_name().unwrap().display(), step.args.join(" "));
    let run = Run::of(project.command(&[]).args(&step.args).current_dir(project.path(&step.cwd)).envs(&step.env));
    let run = if step.fails { run.fails() } else { run.succeeds() };
    let run = step.prints.iter().fold(run, |run, text| run.prints(text));
    let run = step.never_prints.iter().fold(run, |run, text| run.never_prints(text));
    for (key, value) in step.json.iter().flatten() {
        assert_eq!(&run.json()[key], value, "the JSON key {key}");
    }
    for (actual, expected) in &step.trees {
        let (actual, expected) = (project.tree(actual), read_tree(&case.join(expected)));
        assert!(!expected.is_empty(), "the case has no expected files");
        assert_eq!(actual.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
        for (path, bytes) in &expected {
            let shown = |bytes| String::from_utf8_lossy(bytes);
            assert!(actual[path] == *bytes, "{path} is\n{}\nand should be\n{}", shown(&actual[path]), shown(bytes));
        }
    }
    for path in &step.absent {
        assert!(!project.path(path).exists(), "{path} exists");
    }
}

fn run_group(group: &str) {
    let names: Vec<_> = case_names().into_iter().filter(|name| group_of(name) == group).collect();
    assert!(!names.is_empty(), "no case starts with {group}-");
    let passes = |name: &String| -> thread::Result<()> {
        catch_unwind(|| run_case(&checkout("tests/conformance/cases").join(name)))
    };
    let failed: Vec<_> = names.iter().filter(|name| passes(name).is_err()).collect();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

fn group_of(case: &str) -> &str {
    case.split('-').next().unwrap()
}

macro_rules! groups {
    ($($group:ident)*) => {
        $(#[test] fn $group() { run_group(stringify!($group)); })*

        #[test]
        fn every_case_is_in_a_group_that_runs() {
            let groups = [$(stringify!($group)),*];
            let names = case_names();
            assert!(names.len() >= 90, "only {} cases are left", names.len());
            assert_eq!(names.iter().find(|name| !groups.contains(&group_of(name))), None);
        }
    };
}

groups!(argocd build cache config diff effect env graph helm k8s project raw secret set ts validate yaml);
