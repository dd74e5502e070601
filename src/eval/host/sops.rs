//! Host functions for reading a sops file as sops does, where JavaScript would read it otherwise.

use std::rc::Rc;

use rquickjs::{Object, Result};

use crate::base::go_regex;
use crate::eval::Engine;
use crate::eval::convert::Text;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "matchesGoRegex"(pattern: Text, texts: Vec<Text>) =>
            Ok(go_regex::compile(&pattern.0).map(|regex| texts.iter().any(|text| regex.is_match(&text.0))));
        "yamlKeys"(text: Text, path: Vec<String>) => {
            let documents = yaml::parse_all(&text.0, Dialect::Core).map_err(|error| engine.throw(&ctx, &error.into()))?;
            let document = documents.iter().find(|document| !document.is_null());
            let mapping = document.and_then(|document| path.iter().try_fold(document, |value, step| value.child(step)));
            Ok(mapping.into_iter().flat_map(Value::members).map(|(key, _)| key.to_owned()).collect::<Vec<_>>())
        };
    }
    Ok(())
}
