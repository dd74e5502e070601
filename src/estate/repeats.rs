//! Of an object that one app gives several times, Argo CD applies the last copy. That is how one source overrides
//! another.

use std::collections::HashMap;

use super::directory::RawYaml;
use crate::base::failure::Result;
use crate::manifest::object::{CLUSTER_SCOPED, describe, has_generated_name};
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::manifest::{Check, Identity, list};
use crate::world::World;

/// `texts` without the objects that a later one replaces, each of which gets a warning about `subject`. An object
/// without a namespace is in `namespace`. A text that loses nothing stays as it is.
pub fn last_copies(world: &World, texts: Vec<RawYaml>, namespace: &str, subject: &str) -> Result<Vec<RawYaml>> {
    let origin = |index: usize| texts[index].origin.as_deref().unwrap_or(subject);
    let mut objects = Vec::new();
    for (index, text) in texts.iter().enumerate() {
        let documents =
            yaml::parse_all(&text.content, Dialect::Kubectl).map_err(|error| error.in_origin(origin(index)))?;
        objects.extend(list::expand(documents).into_iter().map(|object| (index, object)));
    }
    let (mut latest, mut is_replaced) = (HashMap::new(), vec![false; objects.len()]);
    let mut rewritten = HashMap::new();
    for (position, (index, object)) in objects.iter().enumerate() {
        let Some(identity) = identity_in(namespace, object) else { continue };
        let Some(earlier) = latest.insert(identity, position) else { continue };
        is_replaced[earlier] = true;
        rewritten.insert(objects[earlier].0, String::new());
        let (object, first, last) = (describe(identity), origin(objects[earlier].0), origin(*index));
        let message = format!("{object} is in {first} and again in {last}; the last is kept, as Argo CD would keep it");
        world.warn(Some(Check::RepeatedObject), subject, &message);
    }
    for ((index, object), _) in objects.iter().zip(is_replaced).filter(|(_, is_replaced)| !is_replaced) {
        if let Some(content) = rewritten.get_mut(index) {
            content.extend(["---\n", &yaml::serialize_in_order(object)]);
        }
    }
    let settle = |(index, text): (usize, RawYaml)| match rewritten.remove(&index) {
        Some(content) => (!content.is_empty()).then_some(RawYaml { content, ..text }),
        None => Some(text),
    };
    Ok(texts.into_iter().enumerate().filter_map(settle).collect())
}

/// `None` for what has no name of its own, and so repeats nothing.
fn identity_in<'a>(namespace: &'a str, object: &'a Value) -> Option<Identity<'a>> {
    let identity = Identity::of(object);
    let namespace = match identity.namespace {
        _ if CLUSTER_SCOPED.contains(&identity.kind) => "",
        "" => namespace,
        own => own,
    };
    let is_named = !identity.kind.is_empty() && !identity.name.is_empty() && !has_generated_name(object);
    is_named.then_some(Identity { namespace, ..identity })
}
