//! Which earlier values a render keeps.

use serde_json::{Value as Json, json};

use super::{Earlier, locate};
use crate::manifest::draw::{Draw, DrawKey, DrawnObject, Encryption};
use crate::manifest::{File, Rendered, yaml};

/// One run of a program: a letter for its inputs, the file that its object becomes, and the object's `data`.
type Run<'a> = (char, &'a str, Json);

/// A render whose draws each give a Secret in which `password` is known to be drawn.
fn render(runs: &[Run], build: u8, is_ciphertext: bool) -> Rendered {
    let (mut files, mut draws) = (Vec::new(), Vec::new());
    for (inputs, path, data) in runs {
        let value = json!({"kind": "Secret", "metadata": {"name": "db"}, "data": data}).into();
        files.push(File { path: (*path).to_owned(), app: None, text: yaml::serialize(&value), object: value.clone() });
        let objects = vec![DrawnObject { value, fields: vec!["/data/password".to_owned()], ..DrawnObject::default() }];
        draws.push(Draw {
            id: [*inputs as u8 + build; 32],
            inputs: [*inputs as u8; 32],
            encryption: is_ciphertext.then(Encryption::default),
            objects,
            ..Draw::default()
        });
    }
    locate(&mut draws, &files);
    Rendered { files, draws, ..Rendered::default() }
}

fn unrecorded(rendered: &Rendered) -> Earlier {
    Earlier { records: None, ..Earlier::of(rendered) }
}

/// The `data` of each file, once it has what it keeps.
fn kept(earlier: &Earlier, mut rendered: Rendered) -> Json {
    earlier.patch(&mut rendered);
    rendered.files.iter().map(|file| json!(file.object.get("data"))).collect()
}

const A: &str = "a/Secret-db.yaml";
const B: &str = "b/Secret-db.yaml";

fn password(text: &str) -> Json {
    json!({"password": text})
}

#[test]
fn a_value_stays_with_its_inputs_and_its_file() {
    for is_ciphertext in [false, true] {
        let before =
            Earlier::of(&render(&[('x', A, password("old a")), ('y', B, password("old b"))], 0, is_ciphertext));
        let rows = [
            ("nothing changed", ['x', 'y'], ["old a", "old b"]),
            ("one has other inputs", ['x', 'z'], ["old a", "new b"]),
            ("they swap their inputs", ['y', 'x'], ["new a", "new b"]),
            ("one gets the inputs of the other", ['x', 'x'], ["old a", "new b"]),
        ];
        for (case, [a, b], expected) in rows {
            let now = render(&[(a, A, password("new a")), (b, B, password("new b"))], 0, is_ciphertext);
            assert_eq!(kept(&before, now), json!(expected.map(password)), "{case}");
        }
    }
}

#[test]
fn a_value_follows_its_object_to_another_app_but_is_not_shared_with_a_copy() {
    let before = Earlier::of(&render(&[('x', A, password("old"))], 0, false));
    assert_eq!(kept(&before, render(&[('x', B, password("new"))], 0, false)), json!([password("old")]));
    let both = render(&[('x', A, password("new a")), ('x', B, password("new b"))], 0, false);
    assert_eq!(kept(&before, both), json!([password("old"), password("new b")]));
}

#[test]
fn a_file_with_a_random_name_stays_with_its_own_release() {
    let before = Earlier::of(&render(&[('x', "b/Secret-1.yaml", password("old"))], 0, false));
    let now = [('x', "a/Secret-2.yaml", password("new a")), ('x', "b/Secret-3.yaml", password("new b"))];
    assert_eq!(kept(&before, render(&now, 0, false)), json!([password("new a"), password("old")]));

    let before = [('x', "a/Secret-1.yaml", password("old x")), ('y', "a/Secret-2.yaml", password("old y"))];
    let now = [('y', "a/Secret-3.yaml", password("new y")), ('x', "a/Secret-4.yaml", password("new x"))];
    let before = Earlier::of(&render(&before, 0, false));
    assert_eq!(kept(&before, render(&now, 0, false)), json!([password("old x"), password("old y")]));
}

#[test]
fn a_field_not_known_to_vary_is_kept_only_while_the_program_is_the_same() {
    let data = |password, other| json!({"password": password, "other": other});
    let before = Earlier::of(&render(&[('x', A, data("old", "monday"))], 0, false));
    let now = |build| render(&[('x', A, data("new", "tuesday"))], build, false);
    assert_eq!(kept(&before, now(0)), json!([data("old", "monday")]));
    assert_eq!(kept(&before, now(1)), json!([data("old", "tuesday")]));
}

#[test]
fn without_records_a_release_is_judged_by_its_other_fields_and_ciphertext_by_the_inputs_of_the_render() {
    let data = |password, user| json!({"password": password, "user": user});
    // Whether it is ciphertext, whether the render's inputs are the same, the user now, and the password that results.
    let rows = [
        (false, false, "anna", "old"),
        (false, false, "berta", "new"),
        (false, false, "konfig-placeholder", "old"),
        (false, true, "berta", "old"),
        (true, false, "anna", "new"),
        (true, true, "anna", "old"),
    ];
    for row @ (is_ciphertext, has_same_inputs, user, expected) in rows {
        let before =
            Earlier { has_same_inputs, ..unrecorded(&render(&[('x', A, data("old", "anna"))], 0, is_ciphertext)) };
        let now = render(&[('x', A, data("new", user))], 0, is_ciphertext);
        assert_eq!(kept(&before, now), json!([data(expected, user)]), "{row:?}");
    }
}

#[test]
fn patching_copies_no_value_out_of_a_secret_into_a_new_object() {
    let before = unrecorded(&render(&[('x', A, password("old"))], 0, false));
    let mut now = render(&[('x', A, password("new"))], 0, false);
    let value = json!({"kind": "Job", "metadata": {"generateName": "leak-"}, "data": password("new")}).into();
    now.files.push(File {
        path: "a/Z.yaml".to_owned(),
        app: None,
        text: yaml::serialize(&value),
        object: value.clone(),
    });
    let fields = vec!["/data/password".to_owned()];
    now.draws[0].objects.push(DrawnObject { value, fields, ..DrawnObject::default() });
    locate(&mut now.draws, &now.files);
    assert_eq!(kept(&before, now), json!([password("old"), password("new")]));
}

#[test]
fn no_digest_of_a_record_can_be_made_without_its_key() {
    let rendered = render(&[('x', A, password("weak"))], 0, true);
    let [one, other] = ["one", "other"].map(|key| DrawKey(key.to_owned()).record(&rendered.draws).records.remove(0));
    assert!(one.inputs != other.inputs && one.output != other.output);
}
