//! Finds the file that each drawn object became. Project code lies in between, and may have changed it.

use rustc_hash::FxHashMap;

use crate::manifest::draw::{Draw, DrawnObject, Encryption};
use crate::manifest::value::Value;
use crate::manifest::{File, Identity, pointer};

/// Fills in [`DrawnObject::file`] and [`DrawnObject::within`].
pub fn locate(draws: &mut [Draw], files: &[File]) {
    if draws.is_empty() {
        return;
    }
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for file in files {
        by_name.entry(kind_and_name(&file.object)).or_default().push(file);
    }
    for draw in draws {
        // Several apps may have an object of one name. That with drawn values shows which app is the draw's.
        let mut app = None;
        let (drawn, fixed): (Vec<_>, Vec<_>) = draw.objects.iter_mut().partition(|object| !object.fields.is_empty());
        for object in drawn {
            let namesakes = by_name.get(&kind_and_name(&object.value)).into_iter().flatten().copied();
            let found = with_most_fields(object, namesakes).or_else(|| renamed(object, files));
            app = app.or(found.map(|file| file.app));
            object.file = found.map(|file| file.path.clone());
        }
        for object in fixed {
            let namesakes = by_name.get(&kind_and_name(&object.value)).into_iter().flatten();
            let is_equal = |file: &File| pointer::differences(&object.value, &file.object).is_empty();
            let found = namesakes.max_by_key(|file| (Some(file.app) == app, is_equal(file)));
            object.file = found.map(|file| file.path.clone());
        }
        if draw.objects.iter().all(|object| object.file.is_none()) {
            locate_as_string(draw, files);
        }
    }
}

/// Finds ciphertext that project code has put into a field, as into a ConfigMap that holds a sops file.
fn locate_as_string(draw: &mut Draw, files: &[File]) {
    let Some(Encryption { text, .. }) = &draw.encryption else { return };
    let mut with_ciphertext = files.iter().filter(|file| file.text.contains("ENC["));
    let found = with_ciphertext.find_map(|file| Some((&file.path, pointer::find(&file.object, text)?)));
    let Some((path, within)) = found else { return };
    for object in &mut draw.objects {
        (object.file, object.within) = (Some(path.clone()), Some(within.clone()));
    }
}

fn kind_and_name(object: &Value) -> (String, String) {
    let Identity { kind, name, .. } = Identity::of(object);
    (kind.to_owned(), name.to_owned())
}

/// The drawn fields of `object` that `written` has with the same value.
pub fn intact_fields<'a>(object: &'a DrawnObject, written: &Value) -> impl Iterator<Item = &'a String> {
    object.fields.iter().filter(|field| match (pointer::get(&object.value, field), pointer::get(written, field)) {
        (Some(drawn), Some(written)) => pointer::differences(drawn, written).is_empty(),
        _ => false,
    })
}

fn with_most_fields<'a>(object: &DrawnObject, files: impl Iterator<Item = &'a File>) -> Option<&'a File> {
    let counted = files.map(|file| (intact_fields(object, &file.object).count(), file));
    counted.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, file)| file)
}

fn renamed<'a>(object: &DrawnObject, files: &'a [File]) -> Option<&'a File> {
    let mut of_its_kind = files.iter().filter(|file| file.object.get("kind") == object.value.get("kind"));
    of_its_kind.find(|file| intact_fields(object, &file.object).count() == object.fields.len())
}
