//! The module `konfig:host`, through which the built-in packages call Rust.
//!
//! To add a function, declare it in `src/sdk/host.d.ts` and define it in the `functions!` block of one of the files
//! here.

/// Defines host functions on `$exports`, each written as `"name"(argument: Type) => body;`. A body gives an
/// `rquickjs::Result`, and can use `$engine` for the [`Engine`] and `$ctx` for the JavaScript context.
macro_rules! functions {
    ($exports:ident, $engine:ident, $ctx:ident; $($name:literal($($argument:tt: $type:ty),*) => $body:expr;)*) => {$({
        let engine = std::rc::Rc::clone($engine);
        let function = move |$ctx: rquickjs::Ctx<'js>, $($argument: $type),*| -> rquickjs::Result<_> {
            let $engine = &engine;
            // This avoids a warning about an unused variable in a body that needs only one of the two, or neither.
            _ = (&$ctx, $engine);
            $body
        };
        $exports.set($name, rquickjs::Function::new($exports.ctx().clone(), function)?)?;
    })*};
}

mod bytes;
mod documents;
mod estate;
mod files;
mod mapping;
mod options;
mod programs;
mod sops;

use std::rc::Rc;

use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, JsLifetime, Module, Object, Result, Value};

use super::Engine;

/// The host functions. [`declare`] stores them in the context, because the methods of [`ModuleDef`] cannot be given any
/// state of ours.
struct Functions<'js>(Object<'js>);

// SAFETY: `'js` is the type's only lifetime, and `Changed` replaces it.
unsafe impl<'js> JsLifetime<'js> for Functions<'js> {
    type Changed<'to> = Functions<'to>;
}

pub fn declare<'js>(ctx: &Ctx<'js>, name: &str, engine: &Rc<Engine>) -> Result<Module<'js>> {
    let functions = Object::new(ctx.clone())?;
    for define in [
        files::define,
        bytes::define,
        documents::define,
        estate::define,
        mapping::define,
        options::define,
        programs::define,
        sops::define,
    ] {
        define(&functions, engine)?;
    }
    ctx.store_userdata(Functions(functions)).map_err(|_| rquickjs::Error::Unknown)?;
    Module::declare_def::<Host, _>(ctx.clone(), name)
}

struct Host;

fn stored_functions<'js>(ctx: &Ctx<'js>) -> Result<Vec<(String, Value<'js>)>> {
    let functions = ctx.userdata::<Functions>().ok_or(rquickjs::Error::Unknown)?;
    functions.0.props().collect()
}

impl ModuleDef for Host {
    fn declare(declarations: &Declarations) -> Result<()> {
        for (name, _) in stored_functions(declarations.module().ctx())? {
            declarations.declare(name)?;
        }
        Ok(())
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        for (name, function) in stored_functions(ctx)? {
            exports.export(name, function)?;
        }
        Ok(())
    }
}
