//! Host functions that run helm, kustomize, sops, kubeseal and a project's own commands.

use std::rc::Rc;

use rquickjs::{Ctx, Object, Promise, Result};

use crate::base::failure::{self, Failure};
use crate::eval::Engine;
use crate::eval::convert::{self, Rules, Text};
use crate::manifest::value::Value;
use crate::tools::Tools;
use crate::tools::{charts, helm, kustomize, secrets};

type Js<'js> = rquickjs::Value<'js>;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "helmRelease"(release: Js<'js>, values: Js<'js>, stack: Text) => {
            let release = read_release(engine, &release)?;
            let values = convert::from_js(&values, Rules::HelmValues, &engine.keys)?;
            let (tools, site) = (engine.tools.clone(), engine.modules.site(stack.0));
            engine.calls.start(&ctx, move || {
                let documents = helm::render(&tools, &release, &values, &|| site.place())?;
                Ok(Value::Array(documents.into_iter().map(Value::String).collect()))
            })
        };
        "helmCacheFileName"(chart: String, version: String, digest: Option<String>) =>
            Ok(charts::archive_name(&chart, &version, digest.as_deref().unwrap_or_default()));
        "verifyChartDigest"(name: String, version: String, digest: String, path: String) => {
            let chart = charts::Chart { repo: String::new(), chart: name, version, digest, place: None };
            charts::verify_project_file(&engine.world, &chart, &path).map_err(|failure| engine.throw(&ctx, &failure))
        };
        "kustomizeBuild"(source: Js<'js>) => {
            let source = convert::from_js(&source, Rules::Manifest, &engine.keys)?;
            let tools = engine.tools.clone();
            engine.calls.start(&ctx, move || {
                Ok(Value::Array(kustomize::render(&tools, &source)?.into_iter().map(Value::String).collect()))
            })
        };
        "sopsDecrypt"(file: String) => start(&ctx, engine, move |tools| secrets::sops_decrypt(&tools.world, &file));
        "sopsEncrypt"(yaml: Text, recipients: Vec<String>, data_only: bool, names: Vec<String>) =>
            start(&ctx, engine, move |tools| secrets::sops_encrypt(tools, &yaml.0, &recipients, data_only, &names));
        "kubeseal"(yaml: Text, certificate: String, scope: String) =>
            start(&ctx, engine, move |tools| secrets::kubeseal(tools, &yaml.0, &certificate, &scope));
        "runCommand"(command: String, arguments: Vec<String>) =>
            start(&ctx, engine, move |tools| secrets::run_command(&tools.world, &command, &arguments));
        "usesPlaceholderSecrets"() => Ok(engine.world.surroundings.placeholder_secrets);
    }
    Ok(())
}

/// Runs `run` on another thread, and returns a promise of its text.
fn start<'js>(
    ctx: &Ctx<'js>,
    engine: &Engine,
    run: impl FnOnce(&Tools) -> failure::Result<String> + Send + 'static,
) -> Result<Promise<'js>> {
    let tools = engine.tools.clone();
    engine.calls.start(ctx, move || run(&tools).map(Value::String))
}

fn read_release(engine: &Engine, options: &Js) -> Result<helm::Release> {
    let value = convert::from_js(options, Rules::Manifest, &engine.keys)?;
    serde_json::to_value(value).and_then(serde_json::from_value).map_err(|error| {
        engine.throw(options.ctx(), &Failure::new("RenderError", format!("bad options for Helm.release: {error}")))
    })
}
