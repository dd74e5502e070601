//! One QuickJS runtime: its module loader, its event loop and its limits.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Context, Ctx, Function, Module, Object, Persistent, Promise, Runtime, Value};

use super::modules::Code;
use super::transpile::{BUILT_IN, GUARDED};
use super::{Engine, host};
use crate::base::failure::{Failure, Result};
use crate::tools::Tools;

/// The most that the engine's own stack check accepts.
const JS_STACK_BYTES: usize = 16 << 20;
/// Beyond that, room for the parser, which recurses unchecked. Pages that are never touched cost nothing.
pub const THREAD_STACK_BYTES: usize = 64 << 20;
/// Reference counting frees all but cycles, and looking for those took a fifth of a large render to find next to none.
const FIRST_COLLECTION_BYTES: usize = 512 << 20;

/// Runs `work` with the exports of `src/sdk/runtime/driver.ts`. The thread needs [`THREAD_STACK_BYTES`].
pub fn with_driver<T>(
    tools: &Arc<Tools>,
    work: impl for<'js> FnOnce(&Rc<Engine>, Object<'js>) -> Result<T>,
) -> Result<T> {
    let failed =
        |error: rquickjs::Error| Failure::new("Error", format!("the JavaScript engine did not start: {error}"));
    // A process renders once or twice and ends, so taking the heap apart would only waste time.
    let runtime = ManuallyDrop::new(Runtime::new().map_err(failed)?);
    let engine = ManuallyDrop::new(Rc::new(Engine::new(tools.clone())));
    let limit = tools.world.confinement().map(|confinement| confinement.memory_bytes);
    runtime.set_max_stack_size(JS_STACK_BYTES);
    runtime.set_memory_limit(limit.unwrap_or(0));
    runtime.set_gc_threshold(FIRST_COLLECTION_BYTES.min(limit.unwrap_or(usize::MAX) / 2));
    runtime.set_loader(Imports(Rc::clone(&engine)), Imports(Rc::clone(&engine)));
    let tracker = Rc::clone(&engine);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        tracker.rejections.track(&ctx, promise, reason, is_handled);
    })));
    ManuallyDrop::new(Context::full(&runtime).map_err(failed)?).with(|ctx| {
        let driver = load_driver(&ctx, &engine).map_err(|error| engine.failure_of(&ctx, error))?;
        let result = work(&engine, driver);
        engine.calls.wind_down();
        result
    })
}

fn load_driver<'js>(ctx: &Ctx<'js>, engine: &Rc<Engine>) -> rquickjs::Result<Object<'js>> {
    const DRIVER: &str = "runtime/driver.ts";
    let (module, evaluated) = Imports(engine.clone()).load(ctx, &format!("{BUILT_IN}{DRIVER}"), None)?.eval()?;
    evaluated.finish::<()>()?;
    let driver = module.namespace()?;
    engine.describe.replace(Some(Persistent::save(ctx, driver.get::<_, Function>("describe")?)));
    engine.guard.replace(Some(Persistent::save(ctx, driver.get::<_, Function>("guard")?)));
    Ok(driver)
}

impl Engine {
    /// Runs jobs and waits for programs until the promise that `started` gave has settled.
    pub fn settle<'js>(&self, ctx: &Ctx<'js>, started: rquickjs::Result<Promise<'js>>) -> Result<Value<'js>> {
        let promise = started.map_err(|error| self.failure_of(ctx, error))?;
        loop {
            self.drain_jobs(ctx)?;
            if let Some(result) = promise.result() {
                return result.map_err(|error| self.failure_of(ctx, error));
            }
            if !self.finish_one_call(ctx)? {
                return Err(Failure::new("RenderError", "the code waits for a promise that nothing will settle"));
            }
        }
    }

    /// Runs until nothing is left to do, as a script does. A rejection that nothing handled is then an error.
    pub fn run_to_end(&self, ctx: &Ctx) -> Result<()> {
        self.drain_jobs(ctx)?;
        while self.finish_one_call(ctx)? {
            self.drain_jobs(ctx)?;
        }
        match self.rejections.first().and_then(|reason| reason.restore(ctx).ok()) {
            Some(reason) => Err(self.failure_of(ctx, ctx.throw(reason))),
            None => Ok(()),
        }
    }

    fn drain_jobs(&self, ctx: &Ctx) -> Result<()> {
        let thrown =
            |job: rquickjs::runtime::JobError| job.into_value(ctx).map_or_else(|error| error, |it| ctx.throw(it));
        ctx.drain_jobs().map_err(|job| self.failure_of(ctx, thrown(job)))
    }

    fn finish_one_call(&self, ctx: &Ctx) -> Result<bool> {
        self.calls.finish_one(self, ctx).map_err(|error| self.failure_of(ctx, error))
    }
}

type Kept = Persistent<Value<'static>>;

/// Rejected promises that have no handler yet, each with its turn and its reason.
#[derive(Default)]
pub struct Rejections {
    turns: Cell<usize>,
    open: RefCell<HashMap<Kept, (usize, Kept)>>,
}

impl Rejections {
    fn track<'js>(&self, ctx: &Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
        let (turn, mut open) = (self.turns.replace(self.turns.get() + 1), self.open.borrow_mut());
        match Persistent::save(ctx, promise) {
            promise if is_handled => open.remove(&promise),
            promise => open.insert(promise, (turn, Persistent::save(ctx, reason))),
        };
    }

    fn first(&self) -> Option<Kept> {
        self.open.borrow().values().min_by_key(|(turn, _)| turn).map(|(_, reason)| reason.clone())
    }
}

/// The engine calls back into these while they run, as loading a module loads its imports.
struct Imports(Rc<Engine>);

impl Resolver for Imports {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        if let Some(kind) = attributes.map(|it| it.get_type()).transpose()?.flatten().filter(|kind| kind != "json") {
            let reason = format!("`with {{ type: \"{kind}\" }}` is unsupported in konfig");
            return Err(self.0.throw(ctx, &super::resolve::unresolved(name.trim_end_matches(GUARDED), &reason)));
        }
        self.0.modules.resolve(base, name).map_err(|failure| self.0.throw(ctx, &failure))
    }
}

impl Loader for Imports {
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
                describe_location(&module.meta()?, name)?;
                if let Some(guard) = engine.guard.borrow().clone() {
                    guard.restore(ctx)?.call::<_, ()>(("import.meta", module.meta()?))?;
                }
                Ok(module)
            }
        }
    }
}

fn describe_location(meta: &Object, path: &str) -> rquickjs::Result<()> {
    let folder = Path::new(path).parent().and_then(Path::to_str).unwrap_or("/");
    let url = url::Url::from_file_path(path).map(String::from).unwrap_or_default();
    let members = [("url", url.as_str()), ("filename", path), ("path", path), ("dirname", folder), ("dir", folder)];
    members.into_iter().try_for_each(|(name, value)| meta.set(name, value))
}
