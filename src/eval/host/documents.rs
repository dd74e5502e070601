//! Host functions for YAML and the structural diff.

use std::collections::BTreeMap;
use std::rc::Rc;

use rquickjs::{Ctx, Exception, IntoJs, Object, Result};

use crate::diff::{self, Diff, Redaction};
use crate::eval::Engine;
use crate::eval::convert::{self, Rules, Text};
use crate::manifest::naming::Naming;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};

type Js<'js> = rquickjs::Value<'js>;
type TextByPath = BTreeMap<String, String>;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "serializeYaml"(value: Js<'js>) => Ok(yaml::serialize(&read(engine, &value)?));
        "fileNameFor"(kind: Text, name: Text) => {
            let file = Naming::of(engine.world.edition).lone_file_name(&kind.0, &name.0);
            file.map_err(|failure| Exception::throw_message(&ctx, &failure.message))
        };
        "parseYaml"(text: Text, dialect: String) => {
            let dialect = if dialect == "core" { Dialect::Core } else { Dialect::Kubectl };
            let documents = yaml::parse_all(&text.0, dialect).map_err(|error| engine.throw(&ctx, &error.into()))?;
            (&Value::Array(documents)).into_js(&ctx)
        };
        "redact"(value: Js<'js>, parent_key: Option<String>, normalize_numerics: bool) =>
            (&Redaction { normalize_numerics, keeps_nulls: false }.apply(read(engine, &value)?, parent_key.as_deref())).into_js(&ctx);
        "diffFiles"(left: TextByPath, right: TextByPath, normalize_numerics: bool) => {
            let diff = diff::diff_files(&left, &right, Redaction { normalize_numerics, keeps_nulls: false });
            ctx.json_parse(diff.map_err(|failure| engine.throw(&ctx, &failure))?.json())
        };
        "formatDiff"(result: Js<'js>, format: String) => format_diff(&ctx, &read(engine, &result)?, &format);
    }
    Ok(())
}

fn read(engine: &Engine, value: &Js) -> Result<Value> {
    convert::from_js(value, Rules::Manifest, &engine.keys)
}

fn format_diff(ctx: &Ctx, result: &Value, format: &str) -> Result<String> {
    let diff: Diff = serde_json::to_value(result)
        .and_then(serde_json::from_value)
        .map_err(|error| Exception::throw_type(ctx, &format!("formatDiff needs a result of diffFiles: {error}")))?;
    match format {
        "summary" => Ok(diff.summary()),
        "detail" => Ok(diff.detail()),
        "json" => Ok(diff.json()),
        _ => Err(Exception::throw_type(ctx, &format!("the diff format \"{format}\" is unsupported in konfig"))),
    }
}
