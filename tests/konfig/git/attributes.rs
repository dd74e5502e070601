//! `.gitattributes`: a commit's files have the bytes that the real git checks out.

use std::fs;

use super::*;
use crate::support::git_repo::git;
use crate::support::project::{Project, Run, Tree, env_of};

/// An env with a ConfigMap that has the size and the bytes of each file below `files`.
fn env() -> String {
    let entry = "[path, `${fs.statSync(path).size} ${fs.readFileSync(path, 'hex')}`]";
    let data = format!("Object.fromEntries(below('files').map((path) => {entry}))");
    let object = format!("{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: 'files' }}, data: {data} }}");
    format!(
        "import * as fs from 'node:fs'\n\
         const below = (path) => fs.statSync(path).isFile() ? [path] : fs.readdirSync(path).flatMap((name) => below(`${{path}}/${{name}}`))\n{}",
        env_of(&format!("[{object}]"))
    )
}

/// A repository with that env and these files, whose blobs are stored exactly as given.
fn repository(files: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>) -> Repo {
    let repo = Repo::create(&Arc::new(tempfile::tempdir().unwrap()), "", "infra");
    let mut tree: Tree = files.into_iter().map(|(path, content)| (path.into(), content.into())).collect();
    tree.extend([("konfig.json".to_owned(), CONFIG.into()), ("env/prod.ts".to_owned(), env().into())]);
    repo.commit_tree("main", &tree);
    repo
}

fn clone(repo: &Repo) -> Project {
    let project = Project::empty();
    Run::of(git().arg("clone").arg(repo.path()).arg(project.root())).succeeds();
    project
}

fn diff_with_head(project: &Project) -> Run {
    project.run(&["diff", "prod", "--against", "HEAD", "--format", "fields"])
}

#[test]
fn each_attribute_converts_each_content_as_git_does() {
    let attributes = [
        "text",
        "text=auto",
        "eol=lf",
        "eol=crlf",
        "eol=CRLF",
        "text eol=crlf",
        "text=auto eol=crlf",
        "text=other eol=crlf",
        "-text eol=crlf",
        "binary eol=crlf",
        "-binary eol=crlf",
        "binary text eol=crlf",
        "crlf",
        "crlf eol=crlf",
        "-crlf eol=crlf",
        "crlf=input eol=crlf",
        "crlf=auto eol=crlf",
        "text -crlf eol=crlf",
        "ident",
        "ident=yes",
        "ident eol=crlf",
        "ident text=auto eol=crlf",
        "filter=lfs diff=lfs merge=lfs -text",
        "filter eol=crlf",
        "working-tree-encoding=utf8",
        "working-tree-encoding=UTF-16",
        "working-tree-encoding=UTF-16LE eol=crlf ident",
        "working-tree-encoding=utf-16be",
        "working-tree-encoding=UTF-16LE-BOM",
    ];
    let contents = [
        String::new(),
        "\none\n\ntwo é 😀".to_owned(),
        "one\r\ntwo\r\n".to_owned(),
        "one\r\ntwo\n".to_owned(),
        "one\rtwo\n".to_owned(),
        format!("{}\0\n", "x".repeat(200)),
        format!("{}\x01\n", "x".repeat(127)),
        format!("{}\x7f\n", "x".repeat(128)),
        "\t\x08\x0c\x1b\n\x1a".to_owned(),
        "$Id$ and $Id$\n$Id: old $ $Id:old$ $Id:$ $Id: two words $ $Id: open\n$ $Ident$ $Id".to_owned(),
    ];
    let mut files = Vec::new();
    for (row, line) in attributes.iter().enumerate() {
        files.push((format!("files/{row}/.gitattributes"), format!("*.txt {line}\n")));
        files.extend(contents.iter().enumerate().map(|(n, content)| (format!("files/{row}/{n}.txt"), content.clone())));
    }
    let project = clone(&repository(files));
    assert_eq!(project.read("files/3/3.txt"), "one\r\ntwo\r\n");
    diff_with_head(&project).succeeds();
}

#[test]
fn patterns_macros_and_nested_files_apply_as_in_git() {
    let root = format!(
        "# comment\r\n[attr]dos text eol=crlf\r\n[attr]outer dos\n[attr]loop loop again\n[attr]again loop dos\n\
         *.cmd dos\n*.outer outer\n*.loop loop\n*.off dos\n*.off -dos\n*.late eol=lf dos\n*.early dos eol=lf\n\
         /files/top.txt dos\nfiles/*.star dos\nfiles/deep/** dos\n**/any/x.txt dos\nfolder/ dos\nplain dos\n\
         \"with space.txt\" dos\n[ab].set dos\n!*.not dos\n*.bad dos in%valid\n*.CASE dos\n*.long dos {}\n\
         {}b dos\n",
        "x".repeat(2048),
        "*a".repeat(6)
    );
    let rules = [
        (".gitattributes", root.as_str()),
        (
            "files/inner/.gitattributes",
            "*.cmd -text\n*.outer !eol\n/here.txt dos\nsub/*.txt dos\n[attr]own dos\n*.own own",
        ),
        ("files/inner/sub/.gitattributes", "back.cmd text\n"),
        ("files/marked/.gitattributes", "\u{feff}*.txt dos\n*.two dos\n"),
        ("linked-rules", "* dos\n"),
    ];
    let names = "a.cmd,a.outer,a.loop,a.off,a.late,a.early,top.txt,a.star,deep/er/x.txt,any/x.txt,folder/x.txt,\
                 plain/x.txt,with space.txt,a.set,c.set,a.not,a.bad,a.case,a.long,here.txt,sub/x.txt,sub/back.cmd,\
                 sub/here.md,a.own,a.two,aaaaaaaaaaaaaaaa";
    let folders = ["files", "files/inner", "files/marked", "files/linked"];
    let paths = folders.iter().flat_map(|folder| names.split(',').map(move |name| format!("{folder}/{name}")));
    let files = paths.map(|path| (path, "one\ntwo\n")).chain(rules.map(|(path, text)| (path.to_owned(), text)));
    let repo = repository(files);
    repo.symlink("main", "files/linked/.gitattributes", "../../linked-rules");
    repo.symlink("main", "files/to-converted.md", "a.cmd");
    repo.symlink("main", "files/to-plain.cmd", "c.set");
    let project = clone(&repo);
    assert_eq!([project.read("files/a.cmd"), project.read("files/inner/a.cmd")], ["one\r\ntwo\r\n", "one\ntwo\n"]);
    diff_with_head(&project).succeeds();
}

#[test]
fn the_settings_of_the_machine_and_of_the_clone_do_not_count() {
    let project = clone(&repository([("files/a.txt", "one\n"), (".gitattributes", "* text\n")]));
    project.write(".git/info/attributes", "* eol=crlf\n").write(".gitattributes", "* eol=crlf\n");
    Run::of(git().args(["config", "core.autocrlf", "true"]).current_dir(project.root())).succeeds();
    diff_with_head(&project).succeeds();
}

#[test]
fn what_cannot_be_converted_is_refused_only_when_it_is_read() {
    let large = format!("#{}", "x".repeat(1 << 20));
    for (rules, content, expected) in [
        ("* filter=git-crypt", &b"one"[..], "`filter=git-crypt`"),
        ("* working-tree-encoding=SHIFT-JIS", b"one", "`working-tree-encoding=SHIFT-JIS`"),
        ("* working-tree-encoding=UTF-16", b"\xff", "not committed as UTF-8"),
        (&large, b"one", "larger than 1 MiB"),
    ] {
        let repo =
            repository([("files/a", &b"one"[..]), ("other/a", content), ("other/.gitattributes", rules.as_bytes())]);
        let project = clone(&repo);
        diff_with_head(&project).succeeds();
        repo.symlink("main", "files/link", "../other/a");
        let project = clone(&repo);
        fs::remove_file(project.path("files/link")).unwrap();
        diff_with_head(&project).fails().prints("FileUnavailable").prints("files/link").prints(expected);
    }
}

#[test]
fn a_commit_that_changes_only_attributes_is_rendered_if_it_changes_what_was_read() {
    let (_server, repo, _, controller) = start();
    let source = repo.commit("main", &[("env/prod.ts", &env()), ("files/start.cmd", "one\n")]);
    let env = controller.apply("prod", spec(&repo));
    env.await_ready(&source);
    let (renders, marker) = (controller.renders(), repo.read("rendered", "out/prod/.konfig-env"));

    env.await_ready(&repo.commit("main", &[(".gitattributes", "* text=auto\n*.bat eol=crlf\n*.key filter=crypt\n")]));
    assert_eq!((controller.renders(), repo.read("rendered", "out/prod/.konfig-env")), (renders, marker));

    env.await_ready(&repo.commit("main", &[(".gitattributes", "*.cmd eol=crlf\n")]));
    assert_has(&repo.read("rendered", "out/prod/main/ConfigMap-files.yaml"), &format!("5 {}", hex::encode("one\r\n")));

    repo.commit("main", &[(".gitattributes", "*.cmd eol=crlf filter=crypt\n")]);
    assert_has(&env.await_reason("FileUnavailable"), "files/start.cmd: the file has `filter=crypt`");
}
