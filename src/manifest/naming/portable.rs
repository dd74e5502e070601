//! What Windows and macOS ask of the names in a checkout.

use std::collections::{BTreeSet, HashMap};

use icu_normalizer::DecomposingNormalizerBorrowed;

use super::{MAX_NAME_BYTES, short_hash};

/// Replaces each character that Windows refuses in a name with `_`.
pub fn characters(name: &str) -> String {
    name.replace(|c: char| c < ' ' || "<>:\"\\|?*".contains(c), "_")
}

/// Two paths with the same folded form are one file on Windows or macOS, which ignore case and how an accent is encoded.
pub fn fold(path: &str) -> String {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    DecomposingNormalizerBorrowed::new_nfd().normalize(&path.to_uppercase().to_lowercase()).into_owned()
}

/// Windows takes these names for devices, in any case and with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    matches!(&*stem, "con" | "prn" | "aux" | "nul" | "conin$" | "conout$")
        || port.is_some_and(|number| number.parse().is_ok_and(|c: char| "0123456789¹²³".contains(c)))
}

/// Renames the parts of `folders` that cannot be checked out. Of several that differ only in case, the one in lower case
/// keeps its name. A renamed part ends in a hash of its old name, so that no two folders become one.
pub fn rename_folders(folders: &mut [&mut String]) {
    let mut spellings = HashMap::<String, BTreeSet<String>>::new();
    for path in folders.iter().flat_map(|folder| paths_to(folder)) {
        spellings.entry(fold(path)).or_default().insert(path.to_owned());
    }
    let rename = |path: &str| {
        let part = path.rsplit('/').next().unwrap_or_default();
        let is_spelt_otherwise = |other: &String| other.rsplit('/').next() != Some(part);
        let clashes = fold(part) != part && spellings[&fold(path)].iter().any(is_spelt_otherwise);
        if !clashes && !is_device(part) && !part.ends_with(['.', ' ']) && characters(part) == part {
            return part.to_owned();
        }
        let (stem, hash) = (characters(part).replace('.', "-"), short_hash(part));
        format!("{}-{hash}", &stem[..stem.floor_char_boundary(MAX_NAME_BYTES - hash.len() - 1)])
    };
    for folder in folders {
        **folder = paths_to(folder).map(rename).collect::<Vec<_>>().join("/");
    }
}

/// `a` and `a/b` for `a/b`.
fn paths_to(folder: &str) -> impl Iterator<Item = &str> {
    folder.match_indices('/').map(|(at, _)| &folder[..at]).chain([folder])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed<const N: usize>(folders: [&str; N]) -> [String; N] {
        let mut folders = folders.map(str::to_owned);
        rename_folders(&mut folders.each_mut());
        folders
    }

    #[test]
    fn a_folder_that_windows_refuses_gets_a_name_of_its_own() {
        for (name, stem) in [
            ("a:b", "a_b"),
            ("a?b", "a_b"),
            ("aux", "aux"),
            ("NUL.web", "NUL-web"),
            ("com1", "com1"),
            ("LPT²", "LPT²"),
            ("dot.", "dot-"),
            ("space ", "space "),
        ] {
            assert_eq!(renamed([&format!("team/{name}/db")]), [format!("team/{stem}-{}/db", short_hash(name))]);
        }
        let fine = ["", "Web", "auxiliary", "com10", "a.con", "süß", "a b"];
        assert_eq!(renamed(fine), fine);
    }

    #[test]
    fn of_folders_that_differ_only_in_case_the_lower_one_keeps_its_name() {
        let team = format!("Team-{}", short_hash("Team"));
        assert_eq!(renamed(["Team/Api", "team/Api", "Team"]), [&format!("{team}/Api"), "team/Api", &team]);
        let [composed, decomposed] = renamed(["caf\u{e9}", "cafe\u{301}"]);
        assert_ne!(fold(&composed), fold(&decomposed));
    }
}
