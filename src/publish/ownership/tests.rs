//! Each row is a branch, built in memory, and what the env `prod` is told when it wants to publish there.

use futures::FutureExt;
use serde_json::json;

use super::*;
use crate::git::{NewCommit, TreeSource};

const OUTPUT: &str = "web/a.yaml";

fn marker(cluster_id: &str, name: &str, cluster: Option<&str>) -> String {
    let marker = json!({
        "version": 1, "owner": {"clusterId": cluster_id, "namespace": "platform", "name": name}, "cluster": cluster,
        "sourceCommit": "0".repeat(40), "inputDigest": "", "outputHash": "",
    });
    marker.to_string()
}

/// Each entry is an empty file, or `<folder>=<owner>` for a marker.
fn branch(entries: &[&str]) -> (Objects, Option<Entry>) {
    let (mut objects, mut root) = (Objects::default(), None);
    for entry in entries {
        let (path, content) = match entry.split_once('=') {
            None => ((*entry).to_owned(), String::new()),
            Some((folder, owner)) => {
                let content = match owner {
                    "newer" => r#"{"version": 2}"#.to_owned(),
                    "rubbish" => "<<<<<<< HEAD".to_owned(),
                    "prod-elsewhere" => marker("elsewhere", "prod", None),
                    "deleted-elsewhere" => marker("elsewhere", "deleted", None),
                    "cluster" => marker("here", "cluster", Some("eu")),
                    name => marker("here", name, None),
                };
                (format!("{folder}/.konfig-env"), content)
            }
        };
        let file = objects.add_file(content.as_bytes());
        root = objects.graft(root, &path.split('/').collect::<Vec<_>>(), file).ok();
    }
    (objects, root)
}

fn prod() -> Owner {
    Owner { cluster_id: "here".into(), namespace: "platform".into(), name: "prod".into() }
}

fn find(claim: Claim, entries: &[&str]) -> Result<Findings> {
    let (objects, root) = branch(entries);
    let folder = TargetFolder::read(&objects, root, claim.path.names())?;
    inspect(claim, &objects, root, folder, &OutputTree::new([(OUTPUT, "")], [])?)
}

/// `ok`, or the failure's kind and message. The env `deleted` is gone, and asking about `unknown` fails.
fn judge(path: &str, is_for_cluster: bool, entries: &[&str]) -> String {
    let claim = Claim { path: &TargetPath::parse(path).unwrap(), owner: &prod(), is_for_cluster };
    let is_gone = async |owner: Owner| match owner.name.as_str() {
        "unknown" => Err(Failure::of(Kind::ApiServerError, "no answer")),
        name => Ok(name == "deleted"),
    };
    let tip = Entry::file(b"").id;
    show(find(claim, entries).and_then(|found| check_rights(claim, &found, tip, is_gone).now_or_never().unwrap()))
}

fn show(result: Result<()>) -> String {
    result.map_or_else(|failure| format!("{:?}: {}", failure.kind(), failure.message), |()| "ok".to_owned())
}

#[test]
fn a_path_is_free_unless_another_env_has_it_or_a_path_around_or_inside_it() {
    let rows: &[(&[&str], &str)] = &[
        (&[], "ok"),
        (&["README.md", "out/staging=staging"], "ok"),
        (&["out/prod=prod", "out/prod/old/b.yaml"], "ok"),
        (&["out/prod=other"], "PathConflict: `out/prod` belongs to KonfigEnv platform/other"),
        (&["out=other"], "PathConflict: `out/prod` is inside `out`, which belongs to KonfigEnv platform/other"),
        (
            &["out/prod/db=other"],
            "PathConflict: `out/prod` holds `out/prod/db`, which belongs to KonfigEnv platform/other",
        ),
        (
            &["out/prod=prod", "out/prod/a/b=other"],
            "PathConflict: `out/prod` holds `out/prod/a/b`, which belongs to KonfigEnv platform/other",
        ),
        (&["out=other", "out/prod=prod"], "ok"),
        (&["out=prod", "out/prod/old/b.yaml"], "ok"),
        (
            &["out/prod=prod-elsewhere"],
            "PathConflict: `out/prod` belongs to KonfigEnv platform/prod in another cluster",
        ),
        (&["out/prod=newer"], "PathConflict: `out/prod` belongs to an env of a newer konfig (marker version 2)"),
    ];
    for (entries, expected) in rows {
        assert_eq!(judge("out/prod", false, entries), *expected, "{entries:?}");
    }
}

#[test]
fn a_deleted_env_frees_its_path_but_only_if_this_cluster_says_so() {
    let rows: &[(&[&str], &str)] = &[
        (&["out=deleted", "out/old/b.yaml"], "ok"),
        (&["out/db=deleted", "out/db/b.yaml"], "ok"),
        (&["out=deleted-elsewhere"], "PathConflict: `out` belongs to KonfigEnv platform/deleted in another cluster"),
        (
            &["out=deleted", "out/db=other"],
            "PathConflict: `out` holds `out/db`, which belongs to KonfigEnv platform/other",
        ),
        (&["out=unknown"], "ApiServerError: no answer"),
    ];
    for (entries, expected) in rows {
        assert_eq!(judge("out", false, entries), *expected, "{entries:?}");
    }
}

#[test]
fn files_that_konfig_did_not_write_may_be_replaced_but_not_deleted() {
    let held = "AdoptionHeld: `out` was not written by konfig, and publishing would delete";
    let rows: &[(&[&str], String)] = &[
        (&["out/web/a.yaml", "out/empty/.gitkeep"], "ok".into()),
        (&["out/web/b.yaml"], format!("{held} `out/web/b.yaml`")),
        (&["out/README.md", "out/db/b.yaml", "out/web/c.yaml"], format!("{held} `out/README.md` and 2 more")),
        (&["out=rubbish", "out/web/b.yaml"], format!("{held} `out/web/b.yaml`")),
        (&["out/db=deleted", "out/db/b.yaml", "out/notes.txt"], format!("{held} `out/notes.txt`")),
    ];
    for (entries, expected) in rows {
        assert_eq!(judge("out", false, entries), *expected, "{entries:?}");
    }
}

#[test]
fn a_cluster_folder_may_lie_directly_inside_the_folder_of_its_env() {
    let inside = |path| format!("PathConflict: `{path}` is inside `out`, which belongs to KonfigEnv platform/other");
    let rows: &[(&str, bool, &[&str], String)] = &[
        ("out/eu", true, &["out=other", "out/web/a.yaml"], "ok".into()),
        ("out/eu", false, &["out=other"], inside("out/eu")),
        ("out/web", true, &["out=other", "out/web/a.yaml"], inside("out/web")),
        ("out/all/eu", true, &["out=other"], inside("out/all/eu")),
        ("out", false, &["out/eu=cluster", "out/eu/web/a.yaml"], "ok".into()),
        ("out", false, &["out/us/web/a.yaml"], "ok".into()),
        (
            "out",
            false,
            &["out/web=cluster"],
            "PathConflict: `out` holds `out/web`, which belongs to KonfigEnv platform/cluster".into(),
        ),
    ];
    for (path, is_for_cluster, entries, expected) in rows {
        assert_eq!(judge(path, *is_for_cluster, entries), *expected, "{path} in {entries:?}");
    }
}

#[test]
fn a_file_in_the_way_or_a_project_is_refused_even_to_the_owner() {
    let refused = "PathConflict: cannot publish to `out/prod`:";
    let rows: &[(&[&str], String)] = &[
        (&["out"], format!("{refused} `out` is not a folder")),
        (&["out/prod"], format!("{refused} `out/prod` is not a folder")),
        (
            &["out/prod=prod", "out/prod/a/konfig.json"],
            format!("{refused} it holds the project's `out/prod/a/konfig.json`"),
        ),
    ];
    for (entries, expected) in rows {
        assert_eq!(judge("out/prod", false, entries), *expected, "{entries:?}");
    }
}

#[test]
fn the_input_of_the_render_is_never_published_over() {
    let refused = "PathConflict: cannot publish to `out`: the render reads `out/values.yaml`";
    let rows: &[(&[&str], &str, bool, &str)] = &[
        (&["out=prod", "out/values.yaml"], "out/values.yaml", true, refused),
        (&["out/values.yaml"], "out/values.yaml", false, refused),
        (&["out=prod", "out/values.yaml"], "out/values.yaml", false, "ok"),
        (&["out/other.yaml"], "out/values.yaml", false, "ok"),
        (&["outer/values.yaml", "out/values.yaml"], "outer/values.yaml", true, "ok"),
    ];
    for (entries, read, is_source_branch, expected) in rows {
        let claim = Claim { path: &TargetPath::parse("out").unwrap(), owner: &prod(), is_for_cluster: false };
        let open_source = || {
            let (mut objects, root) = branch(entries);
            let tree = root.unwrap().id;
            let commit = NewCommit { tree, parents: Vec::new(), name: "a", email: "b", message: "", signer: None };
            let commit = objects.add_commit(&commit)?;
            Ok(TreeSource::new(objects, commit)?)
        };
        let (found, read) = (find(claim, entries).unwrap(), [Path::new(TREE_ROOT).join(read)]);
        let result = check_inputs(claim.path, &found, &read, *is_source_branch, open_source);
        assert_eq!(show(result), *expected, "{entries:?}");
    }
}
