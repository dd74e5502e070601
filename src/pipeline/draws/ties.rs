//! Ties a chart to the secrets into which project code has encrypted its random values.
//!
//! Such a value cannot be read back, but its ciphertext can stay. That fits the chart's other values, as a sealed
//! certificate fits a published CA, only if all of them stay or all are renewed. So they get inputs that change together.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::base::digest::Digest;
use crate::manifest::draw::{Draw, DrawnObject};
use crate::manifest::pointer;

/// A shorter value could be in a plaintext by chance.
const SHORTEST_VALUE: usize = 8;

/// Sets [`Draw::is_tied`] and the inputs of the tied draws. The objects must have been located.
pub fn tie(draws: &mut [Draw]) {
    let (secrets, charts): (Vec<_>, Vec<_>) = (0..draws.len()).partition(|index| draws[*index].is_ciphertext());
    if secrets.is_empty() {
        return;
    }
    for chart in charts {
        let (published, unpublished) = draws[chart].objects.iter().partition(|object| object.file.is_some());
        let (published, mut hidden) = (spellings(published), spellings(unpublished));
        hidden.retain(|value| !published.contains(value));
        let mut all = [&hidden[..], &published].concat();
        all.sort_by_key(|value| Reverse(value.len()));

        let with_inputs = |index: &usize| Some((inputs_without(&draws[*index], &hidden, &all)?, *index));
        let mut tied: Vec<_> = secrets.iter().filter_map(with_inputs).collect();
        if tied.is_empty() {
            continue;
        }
        tied.sort();
        let mut shared = Digest::new();
        tied.push((draws[chart].inputs, chart));
        for (inputs, _) in &tied {
            shared.add(inputs);
        }
        for (inputs, index) in tied {
            draws[index].inputs = shared.clone().add(inputs).bytes();
            draws[index].is_tied = true;
        }
    }
}

/// The inputs of `secret` without `all` the values of a chart. `None` if its plaintext has none of the `hidden` ones.
fn inputs_without(secret: &Draw, hidden: &[String], all: &[String]) -> Option<[u8; 32]> {
    let encryption = secret.encryption.as_ref()?;
    hidden.iter().find(|value| encryption.plaintext.contains(*value))?;
    // Ciphertext that is in no file cannot be kept, so the values stay in its inputs and renew the chart with it.
    if secret.objects.iter().any(|object| object.file.is_none()) {
        return Some(secret.inputs);
    }
    let rest = all.iter().fold(encryption.plaintext.clone(), |text, value| text.replace(value, "\0"));
    Some(Digest::new().add(encryption.recipients).add(rest).bytes())
}

/// The drawn texts of `objects` as they look within JSON, and also decoded where they are base64.
fn spellings(objects: Vec<&DrawnObject>) -> Vec<String> {
    let mut all = Vec::new();
    for DrawnObject { value, fields, .. } in objects {
        for text in fields.iter().filter_map(|field| pointer::get(value, field)?.as_str()) {
            let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            for text in decoded.as_deref().into_iter().chain([text]).filter(|text| text.len() >= SHORTEST_VALUE) {
                let quoted = serde_json::Value::from(text).to_string();
                all.push(quoted[1..quoted.len() - 1].to_owned());
            }
        }
    }
    all
}
