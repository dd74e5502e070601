//! Host functions that read Application manifests and folders of YAML.

use std::rc::Rc;

use rquickjs::{Ctx, IntoJs, Object, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::failure::{self, Failure};
use crate::estate::{self, directory};
use crate::eval::Engine;
use crate::eval::convert::{self, Rules, Text};
use crate::manifest::value::Value;

type Js<'js> = rquickjs::Value<'js>;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "readDirectory"(options: Js<'js>) =>
            answer(&ctx, engine, directory::read(&engine.world, &read(engine, "Manifest.embedDir", &options)?));
        "lastCopies"(texts: Js<'js>, namespace: Text, subject: Text) => {
            let texts = read(engine, "lastCopies", &texts)?;
            answer(&ctx, engine, estate::last_copies(&engine.world, texts, &namespace.0, &subject.0))
        };
        "loadApplications"(options: Js<'js>) =>
            answer(&ctx, engine, estate::load(&engine.tools, &read(engine, "Application.load", &options)?).map(|it| it.modules));
    }
    Ok(())
}

fn read<T: DeserializeOwned>(engine: &Engine, builder: &str, options: &Js) -> Result<T> {
    let value = convert::from_js(options, Rules::Manifest, &engine.keys)?;
    serde_path_to_error::deserialize(serde_json::json!(value)).map_err(|error| {
        engine.throw(options.ctx(), &Failure::new("RenderError", format!("bad options for {builder}: {error}")))
    })
}

fn answer<'js>(ctx: &Ctx<'js>, engine: &Engine, result: failure::Result<impl Serialize>) -> Result<Js<'js>> {
    let value = result.map_err(|failure| engine.throw(ctx, &failure))?;
    (&Value::from(serde_json::json!(value))).into_js(ctx)
}
