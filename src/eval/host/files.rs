//! Host functions for files, the environment and reporting.

use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::str::FromStr;

use rquickjs::{Ctx, Exception, IntoJs, Object, Result, TypedArray};

use crate::base::text;
use crate::eval::Engine;
use crate::eval::convert::Text;
use crate::eval::errors::throw_io;
use crate::manifest::Module;
use crate::manifest::value::Value;
use crate::source::Entry;

pub fn define<'js>(exports: &Object<'js>, engine: &Rc<Engine>) -> Result<()> {
    functions! { exports, engine, ctx;
        "readBytes"(path: Text) => TypedArray::<u8>::new_copy(ctx.clone(), read(&ctx, engine, &path.0)?);
        "readText"(path: Text) => Ok(String::from_utf8_lossy(&read(&ctx, engine, &path.0)?).into_owned());
        "readDocument"(path: Text) => text::decode(read(&ctx, engine, &path.0)?)
            .map_err(|error| throw_io(&ctx, &io::Error::other(error), &path.0));
        "readDir"(path: Text) => engine.world.files.list(&engine.world.locate(&path.0))
            .map_err(|error| throw_io(&ctx, &error, &path.0));
        "stat"(path: Text) => stat(&ctx, engine, &path.0);
        "cwd"() => Ok(engine.world.locate("").to_string_lossy().into_owned());
        "env"(name: Text) => Ok(engine.world.variable(&name.0).map(str::to_owned));
        "envNames"() => Ok(engine.world.variable_names());
        "usedFlagOrder"() => {
            engine.world.files.update(|inputs| inputs.used_flag_order = true);
            Ok(())
        };
        "log"(line: Text) => {
            engine.world.log(&line.0);
            Ok(())
        };
        "warn"(text: Text) => {
            engine.world.warn(None, "", &text.0);
            Ok(())
        };
        "report"(check: String, subject: Text, text: Text) => {
            engine.world.warn(Some(named(&ctx, &check)?), &subject.0, &text.0);
            Ok(())
        };
        "hasRule"(rule: String) => Ok(engine.world.edition.has(named(&ctx, &rule)?));
        "conceal"(plaintext: Text) => {
            engine.world.conceal(&plaintext.0);
            Ok(())
        };
        "recordModule"(name: Text, needs: Vec<String>, provides: Vec<String>) => {
            engine.world.record_module(Module { name: name.0, needs, provides });
            Ok(())
        };
        "setExitCode"(code: u8) => {
            engine.exit_code.set(code);
            Ok(())
        };
    }
    Ok(())
}

/// The variant of an enum that `name` stands for.
fn named<T: FromStr>(ctx: &Ctx, name: &str) -> Result<T> {
    name.parse().map_err(|_| Exception::throw_type(ctx, &format!("the host does not know the name {name:?}")))
}

fn read(ctx: &Ctx, engine: &Engine, path: &str) -> Result<Vec<u8>> {
    engine.world.files.read(&engine.world.locate(path)).map_err(|error| throw_io(ctx, &error, path))
}

fn stat<'js>(ctx: &Ctx<'js>, engine: &Engine, path: &str) -> Result<rquickjs::Value<'js>> {
    let (kind, size) = match engine.world.files.stat(&engine.world.locate(path)) {
        Ok(Entry::File { size }) => ("File", size),
        Ok(Entry::Directory) => ("Directory", 0),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return ().into_js(ctx),
        Err(error) => return Err(throw_io(ctx, &error, path)),
    };
    (&Value::from_iter([("type", kind.into()), ("size", Value::Int(size as i64))])).into_js(ctx)
}
