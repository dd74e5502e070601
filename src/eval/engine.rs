//! One QuickJS runtime: its module loader, its event loop and its limits.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Context, Ctx, Exception, Function, Module, Object, Persistent, Promise, Runtime, Value};

use super::modules::Code;
use super::transpile::{BUILT_IN, GUARDED};
use super::{Engine, host};
use crate::base::failure::{Failure, Result};
use crate::tools::Tools;

/// The stack that JavaScript may use. This is the largest limit that the engine's own stack check accepts.
const JS_STACK_BYTES: usize = 16 << 20;
/// The stack of the engine's thread. Beyond [`JS_STACK_BYTES`], it has room for the TypeScript parser, which recurses
/// without a check. Pages that are never touched cost nothing.
pub const THREAD_STACK_BYTES: usize = 64 << 20;
/// The size of the heap at which the garbage collector first runs. It is high because reference counting already frees
/// everything but cycles. Searching for those takes a fifth of the time of a large render, and finds almost none.
const FIRST_COLLECTION_BYTES: usize = 512 << 20;

/// Starts an engine, and runs `work` with the exports of `src/sdk/runtime/driver.ts`. The calling thread needs a stack
/// of [`THREAD_STACK_BYTES`].
pub fn with_driver<T>(
    tools: &Arc<Tools>,
    work: impl for<'js> FnOnce(&Rc<Engine>, Object<'js>) -> Result<T>,
) -> Result<T> {
    let failed =
        |error: rquickjs::Error| Failure::new("Error", format!("the JavaScript engine did not start: {error}"));
    // The runtime is never dropped. A process renders once or twice and ends, so freeing the heap would only waste
    // time.
    let runtime = ManuallyDrop::new(Runtime::new().map_err(failed)?);
    let engine = ManuallyDrop::new(Rc::new(Engine::new(tools.clone())));
    let limit = tools.world.confinement().map(|confinement| confinement.memory_bytes);
    runtime.set_max_stack_size(JS_STACK_BYTES);
    runtime.set_memory_limit(limit.unwrap_or(0));
    runtime.set_gc_threshold(FIRST_COLLECTION_BYTES.min(limit.unwrap_or(usize::MAX) / 2));
    runtime.set_loader(ModuleLoader(Rc::clone(&engine)), ModuleLoader(Rc::clone(&engine)));
    let tracker = Rc::clone(&engine);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        tracker.rejections.track(&ctx, promise, reason, is_handled);
    })));
    let context = ManuallyDrop::new(Context::full(&runtime).map_err(failed)?);
    context.with(|ctx| {
        let driver = load_driver(&ctx, &engine).map_err(|error| engine.failure_of(&ctx, error))?;
        let result = work(&engine, driver);
        engine.calls.wind_down();
        result
    })
}

fn load_driver<'js>(ctx: &Ctx<'js>, engine: &Rc<Engine>) -> rquickjs::Result<Object<'js>> {
    const DRIVER: &str = "runtime/driver.ts";
    let (module, evaluated) = ModuleLoader(engine.clone()).load(ctx, &format!("{BUILT_IN}{DRIVER}"), None)?.eval()?;
    evaluated.finish::<()>()?;
    let driver = module.namespace()?;
    engine.describe.replace(Some(Persistent::save(ctx, driver.get::<_, Function>("describe")?)));
    engine.guard.replace(Some(Persistent::save(ctx, driver.get::<_, Function>("guard")?)));
    Ok(driver)
}

impl Engine {
    /// Runs JavaScript's pending jobs and waits for host calls until the promise in `started` has settled.
    pub fn settle<'js>(&self, ctx: &Ctx<'js>, started: rquickjs::Result<Promise<'js>>) -> Result<Value<'js>> {
        let promise = started.map_err(|error| self.failure_of(ctx, error))?;
        loop {
            self.drain_jobs(ctx)?;
            if let Some(result) = promise.result() {
                return result.map_err(|error| self.failure_of(ctx, error));
            }
            if !self.finish_one_call(ctx)? {
                // A task that failed unseen is the likely reason why nothing will.
                self.refuse_unhandled_rejection(ctx)?;
                return Err(Failure::new("RenderError", "the code waits for a promise that nothing will settle"));
            }
        }
    }

    /// Runs until nothing is left to do, as Node does. A rejection that nothing handled is then an error.
    pub fn run_to_end(&self, ctx: &Ctx) -> Result<()> {
        self.drain_jobs(ctx)?;
        while self.finish_one_call(ctx)? {
            self.drain_jobs(ctx)?;
        }
        self.refuse_unhandled_rejection(ctx)
    }

    fn refuse_unhandled_rejection(&self, ctx: &Ctx) -> Result<()> {
        let Some(Rejection { reason, stack, .. }) = self.rejections.first() else { return Ok(()) };
        let cause = self.failure_of(ctx, reason.restore(ctx).map_or_else(|error| error, |reason| ctx.throw(reason)));
        let place = if cause.place.is_some() { None } else { self.modules.place_in_stack(&stack) };
        let failure = Failure::new("UnhandledRejection", "a promise was rejected, and nothing awaited or caught it");
        Err(failure.at(place).caused_by(cause))
    }

    fn drain_jobs(&self, ctx: &Ctx) -> Result<()> {
        ctx.drain_jobs().map_err(|job| {
            let error = match job.into_value(ctx) {
                Ok(thrown) => ctx.throw(thrown),
                Err(error) => error,
            };
            self.failure_of(ctx, error)
        })
    }

    fn finish_one_call(&self, ctx: &Ctx) -> Result<bool> {
        self.calls.finish_one(self, ctx).map_err(|error| self.failure_of(ctx, error))
    }
}

type SavedValue = Persistent<Value<'static>>;

/// Rejected promises that have no handler yet.
#[derive(Default)]
pub struct Rejections {
    next_number: Cell<usize>,
    unhandled: RefCell<HashMap<SavedValue, Rejection>>,
}

#[derive(Clone)]
struct Rejection {
    /// Tells the order in which promises were rejected.
    number: usize,
    reason: SavedValue,
    /// Where the promise was rejected. Empty if the reason is an `Error`, which has a stack of its own.
    stack: String,
}

impl Rejections {
    /// The engine calls this when a promise without a handler is rejected, and again if it gets a handler later.
    fn track<'js>(&self, ctx: &Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
        let promise = Persistent::save(ctx, promise);
        if is_handled {
            self.unhandled.borrow_mut().remove(&promise);
            return;
        }
        let number = self.next_number.replace(self.next_number.get() + 1);
        let here = || Exception::from_message(ctx.clone(), "").ok()?.stack();
        let stack = if reason.is_error() { None } else { here() }.unwrap_or_default();
        let reason = Persistent::save(ctx, reason);
        self.unhandled.borrow_mut().insert(promise, Rejection { number, reason, stack });
    }

    /// The earliest rejection that is still unhandled.
    fn first(&self) -> Option<Rejection> {
        self.unhandled.borrow().values().min_by_key(|rejection| rejection.number).cloned()
    }
}

/// Resolves and loads modules for the engine. Loading a module loads its imports, so the engine calls these methods
/// again while they are still running.
struct ModuleLoader(Rc<Engine>);

impl Resolver for ModuleLoader {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        if let Some(attributes) = attributes
            && let Some(kind) = attributes.get_type()?
            && kind != "json"
        {
            let reason = format!("`with {{ type: \"{kind}\" }}` is unsupported in konfig");
            return Err(self.0.throw(ctx, &super::resolve::unresolved(name.trim_end_matches(GUARDED), &reason)));
        }
        self.0.modules.resolve(base, name).map_err(|failure| self.0.throw(ctx, &failure))
    }
}

impl Loader for ModuleLoader {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js>> {
        let engine = self.0.clone();
        match engine.modules.load(name).map_err(|failure| engine.throw(ctx, &failure))? {
            Code::Host => host::declare(ctx, name, &engine),
            // SAFETY: `build.rs` wrote this bytecode with the same engine.
            Code::Bytecode(bytes) => unsafe { Module::load(ctx.clone(), bytes) },
            Code::Source(code) => {
                let module = Module::declare(ctx.clone(), name, code)?;
                fill_import_meta(&module.meta()?, name)?;
                if let Some(guard) = engine.guard.borrow().clone() {
                    guard.restore(ctx)?.call::<_, ()>(("import.meta", module.meta()?))?;
                }
                Ok(module)
            }
        }
    }
}

fn fill_import_meta(meta: &Object, path: &str) -> rquickjs::Result<()> {
    let folder = Path::new(path).parent().and_then(Path::to_str).unwrap_or("/");
    let url = url::Url::from_file_path(path).map(String::from).unwrap_or_default();
    let members = [("url", url.as_str()), ("filename", path), ("path", path), ("dirname", folder), ("dir", folder)];
    for (name, value) in members {
        meta.set(name, value)?;
    }
    Ok(())
}
