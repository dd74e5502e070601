//! The module `konfig:host`, which `src/sdk/host.d.ts` declares.

/// Defines host functions. In each body, `$engine` and `$ctx` are the engine and the engine's context.
macro_rules! functions {
    ($exports:ident, $engine:ident, $ctx:ident; $($name:literal($($argument:tt: $type:ty),*) => $body:expr;)*) => {$({
        let engine = std::rc::Rc::clone($engine);
        let function = move |$ctx: rquickjs::Ctx<'js>, $($argument: $type),*| -> rquickjs::Result<_> {
            let $engine = &engine;
            _ = (&$ctx, $engine);
            $body
        };
        $exports.set($name, rquickjs::Function::new($exports.ctx().clone(), function)?)?;
    })*};
}

mod bytes;
mod documents;
mod files;
mod programs;

use std::rc::Rc;

use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::{Ctx, JsLifetime, Module, Object, Result, Value};

use super::Engine;

/// The functions, on their way from [`declare`] to the module's callbacks, which take no state.
struct Functions<'js>(Object<'js>);

// SAFETY: `'js` is the type's only lifetime, and `Changed` replaces it.
unsafe impl<'js> JsLifetime<'js> for Functions<'js> {
    type Changed<'to> = Functions<'to>;
}

pub fn declare<'js>(ctx: &Ctx<'js>, name: &str, engine: &Rc<Engine>) -> Result<Module<'js>> {
    let functions = Object::new(ctx.clone())?;
    for define in [files::define, bytes::define, documents::define, programs::define] {
        define(&functions, engine)?;
    }
    ctx.store_userdata(Functions(functions)).map_err(|_| rquickjs::Error::Unknown)?;
    Module::declare_def::<Host, _>(ctx.clone(), name)
}

struct Host;

fn functions<'js>(ctx: &Ctx<'js>) -> Result<Vec<(String, Value<'js>)>> {
    ctx.userdata::<Functions>().ok_or(rquickjs::Error::Unknown)?.0.props().collect()
}

impl ModuleDef for Host {
    fn declare(declarations: &Declarations) -> Result<()> {
        functions(declarations.module().ctx())?
            .into_iter()
            .try_for_each(|(name, _)| declarations.declare(name).map(drop))
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        functions(ctx)?.into_iter().try_for_each(|(name, function)| exports.export(name, function).map(drop))
    }
}
