use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Dialect, parse_all, patterns, serialize, serialize_with_nulls, surrogates};
use crate::manifest::value::Value;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\n",
        " ",
        " ",
        "\t",
        "\r",
        "\"",
        "'",
        "\\",
        ":",
        "#",
        "-",
        "?",
        "0",
        "1",
        "7",
        ".",
        "_",
        "e",
        "x",
        "o",
        "+",
        "yes",
        "null",
        "<<",
        "---",
        "...",
        "|",
        "[",
        "&",
        "é",
        "😀",
        "\u{85}",
        "\u{A0}",
        "\u{2028}",
        "\u{FEFF}",
        "\0",
        "\u{7F}",
        "a word that makes the text a long one",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..7).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::Bool),
        1 => any::<i64>().prop_map(Value::Int),
        1 => any::<f64>().prop_map(Value::Float),
        8 => text().prop_map(Value::String),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        let members = prop::collection::vec((text(), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::Array),
            members.prop_map(|members| members.iter().map(|(key, value)| (key.as_str(), value.clone())).collect()),
        ]
    })
}

fn read(text: &str) -> Value {
    parse_all(text, Dialect::Kubectl).unwrap_or_else(|error| panic!("{error} in {text:?}")).remove(0)
}

fn refusal(text: &str) -> String {
    parse_all(text, Dialect::Kubectl).unwrap_err().to_string()
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn what_is_written_reads_back_as_the_same_value(value in value()) {
        let document: Value = [("spec", value)].into_iter().collect();
        let text = serialize_with_nulls(&document);
        prop_assert_eq!(read(&text), document, "{}", text);
    }

    #[test]
    fn any_text_is_read_or_refused_without_a_panic(text in text(), more in text()) {
        let text = format!("{text}: {more}");
        if let Err(error) = parse_all(&text, Dialect::Kubectl) {
            let line_breaks = text.matches(['\n', '\r', '\u{85}', '\u{2028}']).count();
            // The reader ends the last line, and may report the end of the text on the line after it.
            prop_assert!((1..=line_breaks + 2).contains(&(error.line as usize)), "{} in {:?}", error, text);
            prop_assert!(!error.reason.is_empty());
        }
    }
}

#[test]
fn the_patterns_agree_with_their_regular_expressions() {
    let expected = regex::Regex::new(concat!(
        r"^([-+]?[0-9][0-9_]*|[-+]?0b[01_]+|[-+]?0x[0-9a-fA-F_]+|[-+]?([0-9][0-9_]*)?\.[0-9_]*",
        r"|[-+]?([0-9][0-9_]*)?(\.[0-9_]*)?[eE][-+]?[0-9]+|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
        r"|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?",
        r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}((t|T|[ \t]+)[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(\.[0-9]+)?",
        r"([ \t]*(Z|[-+][012]?[0-9](:[0-9]{2})?))?)?)$"
    ))
    .unwrap();
    let pieces = [
        "0",
        "1",
        "7",
        "30",
        "_",
        ".",
        ":",
        "-",
        "+",
        "e",
        "b",
        "x",
        "F",
        "inf",
        "nan",
        "2031-4-05",
        "T6:07:08",
        " 6:7:8",
        "Z",
        " ",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100_000 {
        let text: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(patterns::is_number(&text) || patterns::is_timestamp(&text), expected.is_match(&text), "{text:?}");
    }
}

#[test]
fn a_lone_surrogate_is_written_as_an_escape() {
    let text = surrogates::from_wtf8(b"a\xED\xA0\x80b");
    assert_eq!(serialize(&Value::String(text)), "\"a\\ud800b\"\n");
}

#[test]
fn tags_force_the_type() {
    let read = read("[!!str 1, !!int '2', !!float 3, !!bool 'yes', !!binary aGk=, !!timestamp 2031-04-05, !mine 4]");
    assert_eq!(read, serde_json::json!(["1", 2, 3, true, "hi", "2031-04-05", "4"]).into());
    assert_eq!(refusal("a: !!int hunter2"), "line 1, column 4: the value does not fit its tag !!int");
}

#[test]
fn a_merge_overrides_the_members_above_it_and_yields_to_those_below() {
    assert_eq!(read("a: 1\n<<: {a: 2, b: 2}\nb: 3"), serde_json::json!({"a": 2, "b": 3}).into());
}

#[test]
fn the_last_of_a_repeated_key_wins_in_a_large_mapping_too() {
    let text: String = (0..200).map(|n| format!("k{}: {n}\n", n % 100)).collect();
    let value = read(&text);
    assert_eq!((value.members().count(), value.get("k3"), value.get("k99")), (100, &Value::Int(103), &Value::Int(199)));
}

#[test]
fn joined_files_may_each_start_with_a_byte_order_mark() {
    let documents = parse_all("\u{FEFF}a: 1\n---\n\u{FEFF}b: 2\n\u{FEFF}---\nc: |\r\n  x", Dialect::Kubectl).unwrap();
    assert_eq!(Value::Array(documents), serde_json::json!([{"a": 1}, {"b": 2}, {"c": "x\n"}]).into());
}

#[test]
fn an_anchor_holds_within_one_document() {
    assert!(refusal("a: &x 1\n---\nb: *x\n").starts_with("line 3, column 4: unknown alias"));
}

#[test]
fn nesting_and_alias_expansion_are_refused_past_their_limits() {
    assert!(refusal(&"[".repeat(200_000)).contains("limit of 200 levels"));
    let tower: String = (1..300).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert!(refusal(&format!("a0: &a0 x\n{tower}")).contains("limit of 200 levels"));
    let laughs: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert!(refusal(&format!("a0: &a0 lol\n{laughs}")).contains("limit of 64 MiB"));
}

#[test]
fn the_core_dialect_has_no_yaml_1_1_words_or_octals() {
    let documents = parse_all("[yes, 0644, 1_000, 0x1F, true]", Dialect::Core).unwrap();
    assert_eq!(documents[0], serde_json::json!(["yes", 644, "1_000", 31, true]).into());
}
