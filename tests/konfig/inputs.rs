//! Files as people save them, mistakes in konfig.json, and the limits on input.

use std::fs;

use crate::support::project::{CONFIG, Project, Run, env_of};

const FILES: [(&str, &str); 7] = [
    (
        "konfig.json",
        "{\n  \"$schema\": \"x\",\n  \"root\": \".\",\n  \"envs\": {},\n  \"outDir\": {\"manifests\": \"out\"}\n}\n",
    ),
    ("images.json", "{\n  \"envs\": {\"prod\": {\"api\": \"café:1\"}}\n}\n"),
    ("tsconfig.json", "{\n  // paths\n  \"compilerOptions\": {\"paths\": {\"@/*\": [\"./größe/*\"]}}\n}\n"),
    ("package.json", "{\n  \"imports\": {\"#images\": \"./images.json\"}\n}\n"),
    ("größe/text.ts", "export const text = `één\n  два\n`\n"),
    (
        "größe/vendor.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: vendor\ndata:\n  text: |\n    één\n    два\n",
    ),
    (
        "env/prod.ts",
        r##"import { Bundle, Manifest } from "@konfig.ts/core"
import images from "#images"
import { text } from "@/text"
const own = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "own" }, data: { text, image: images.envs.prod.api } }
const build = () => [own, Manifest.embedYaml({ path: `${import.meta.dirname}/../größe/vendor.yaml` })]
export default Bundle.fromModules({ modules: [Bundle.define({ name: "main", build })] })
"##,
    ),
];

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn saved_as(save: fn(&str) -> Vec<u8>) -> (Project, Run) {
    let project = Project::empty();
    FILES.iter().for_each(|(path, text)| _ = project.write(&format!("日本 #1/{path}"), save(text)));
    let run = Run::of(project.command(&["build", "prod"]).current_dir(project.path("日本 #1")));
    (project, run)
}

#[test]
fn files_give_the_same_result_however_they_were_saved() {
    let ways: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.trim_end().into(),
        |text| utf16(&format!("\u{FEFF}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        |text| utf16(&format!("\u{FEFF}{text}"), u16::to_be_bytes),
    ];
    for save in ways {
        let (project, run) = saved_as(save);
        run.succeeds();
        let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n";
        let read = |name| project.read(&format!("日本 #1/out/prod/main/ConfigMap-{name}.yaml"));
        assert_eq!(read("own"), format!("{head}  name: own\ndata:\n  image: café:1\n  text: |\n    één\n      два\n"));
        assert_eq!(read("vendor"), format!("{head}  name: vendor\ndata:\n  text: |\n    één\n    два\n"));
        Run::of(project.command(&["set", "prod", "api", "2"]).current_dir(project.path("日本 #1"))).succeeds();
        assert_eq!(
            project.read("日本 #1/images.json"),
            "{\n\t\"envs\": {\n\t\t\"prod\": {\n\t\t\t\"api\": \"2\"\n\t\t}\n\t}\n}\n"
        );
    }
}

#[test]
fn other_encodings_are_refused_by_name() {
    saved_as(|text| utf16(text, u16::to_le_bytes)).1.fails().prints("konfig.json").prints("UTF-16");
    let project = Project::with_env(&env_of(r#"[Manifest.embedYaml({ path: "latin.yaml" })]"#));
    project.write("latin.yaml", b"a: 1\nb: caf\xE9\n");
    project.run(&["build", "prod"]).fails().prints("latin.yaml").prints("line 2 is not valid UTF-8");
}

#[test]
fn a_mistake_in_konfig_json_gives_its_line_column_and_remedy() {
    let mistakes = [
        ("{\n  // sources\n  \"root\": \".\"\n}", "line 2, column 3: JSON allows no comments"),
        ("{\n  \"root\": \"é\" /* here */\n}", "line 2, column 15: JSON allows no comments"),
        ("{\n  \"root\": \".\",\n}", "line 2, column 14: JSON allows no trailing comma"),
        (
            "{\n  \"root\": \".\",\n  \"outdir\": {}\n}",
            "line 3, column 3: unknown key `outdir`; did you mean `outDir`?",
        ),
        ("{\"envs\": {\"a\": {\"entyr\": \"\"}}}", "column 17: unknown key `envs.a.entyr`; did you mean `entry`?"),
        ("{\"diff\": {\"zzz\": 1}}", "unknown key `diff.zzz`; the valid keys are baseline"),
        (
            "{\n  \"cacheInclude\": [\"a\", null]}",
            "line 2, column 25: `cacheInclude.1` must be of type string, not null",
        ),
        ("{\"root\": \".\", \"envs\": {}, \"outDir\": {}}", "`outDir` lacks the key `manifests`"),
        ("", "the file is empty"),
        (&"[".repeat(200_000), "nesting is deeper than the limit"),
    ];
    let project = Project::empty();
    for (text, expected) in mistakes {
        project.write("konfig.json", text).run(&["build", "prod"]).fails().prints("ConfigParseError").prints(expected);
    }
}

#[test]
fn a_crd_of_several_megabytes_is_ordinary() {
    let project = Project::with_env(&env_of(r#"[Manifest.embedYaml({ path: "crd.yaml" })]"#));
    let fields: String =
        (0..20_000).map(|n| format!("  f{n:05}:\n    description: {}\n", "word ".repeat(30) + "end")).collect();
    let crd = format!("apiVersion: v1\nkind: Big\nmetadata:\n  name: big\nspec:\n{fields}");
    assert!(crd.len() > 3 << 20);
    project.write("crd.yaml", &crd).run(&["build", "prod"]).succeeds();
    assert!(project.read("out/prod/main/Big-big.yaml") == crd);
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let project = Project::with_env(&env_of(r#"[Manifest.embedYaml({ path: "huge.yaml" })]"#));
    fs::File::create(project.path("huge.yaml")).unwrap().set_len(65 << 20).unwrap();
    project.run(&["build", "prod"]).fails().prints("huge.yaml").prints("limit of 64 MiB");
}

#[test]
fn nesting_past_the_limits_is_refused_and_never_a_crash() {
    let resource = |spec| env_of(&format!(r#"[{{ kind: "A", metadata: {{ name: "a" }}, spec: {spec} }}]"#));
    let sources = [
        (format!("export default {}", "[".repeat(200_000)), "limit of 2000 levels"),
        (format!("export default {}1", "!".repeat(3_000_000)), "nests deeper than"),
        ("const f = () => f() + 1; export default f()".to_owned(), "Maximum call stack size exceeded"),
        (resource("Array.from({ length: 300 }).reduce((inner) => [inner], 1)"), "limit of 200 levels"),
        (resource("((a) => (a.self = a))({})"), "holds itself"),
        (env_of(r#"[Manifest.embedYaml({ literal: "[".repeat(200000) })]"#), "limit of 200 levels"),
    ];
    let project = Project::empty();
    project.write("konfig.json", CONFIG);
    for (source, expected) in sources {
        project.write("env/prod.ts", source).run(&["build", "prod", "--no-cache"]).fails().prints(expected);
    }
}

#[test]
fn json_that_project_code_parses_may_have_a_byte_order_mark() {
    let project = Project::empty();
    let script = "import fs from 'node:fs'\nconsole.log(JSON.parse(fs.readFileSync('images.json', 'utf8')).api)";
    project.write("show.ts", script).write("images.json", "\u{FEFF}{\"api\": \"é\"}\r\n");
    assert_eq!(project.run(&["run", "show.ts"]).succeeds().stderr, "é\n");
    project.write("images.json", utf16("\u{FEFF}{}", u16::to_le_bytes));
    project.run(&["run", "show.ts"]).fails().prints("UTF-16");
}

#[test]
fn embedded_json_may_spell_a_character_as_a_surrogate_pair() {
    let project = Project::with_env(&env_of("[Manifest.embedYaml({ path: 'a.json' })]"));
    project.write("a.json", r#"{"kind": "A", "metadata": {"name": "a"}, "mood": "\ud83d\ude00"}"#);
    project.run(&["build", "prod"]).succeeds();
    assert!(project.read("out/prod/main/A-a.yaml").ends_with("mood: 😀\n"));
}

#[test]
fn a_json_object_past_the_limit_of_named_exports_keeps_its_default_export() {
    let table: serde_json::Value = (0..70_000).map(|n| (format!("k{n}"), n)).collect();
    let project = Project::empty();
    project.write("table.json", table.to_string());
    project.write("all.ts", "import table from './table.json'; console.log(table.k69999)");
    assert_eq!(project.run(&["run", "all.ts"]).succeeds().stderr, "69999\n");
    project.write("one.ts", "import { k1 } from './table.json'; console.log(k1)");
    project.run(&["run", "one.ts"]).fails().prints("`k1`");
}
