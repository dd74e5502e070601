//! Evaluates a project's TypeScript in the embedded engine.
//!
//! The TypeScript half is `src/sdk/runtime/driver.ts`. It imports the entry, runs it and renders each manifest, and
//! hands the results over as they come, so that the calling thread writes YAML while the engine goes on.

mod calls;
mod convert;
mod engine;
mod errors;
mod exports;
mod host;
mod modules;
mod namespaces;
mod nesting;
mod packages;
mod resolve;
mod sink;
mod transpile;
mod tsconfig;
mod workspace_imports;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread;

use rquickjs::{Function, Persistent};

use self::engine::with_driver;
pub use self::exports::lack_default_exports;
pub use self::modules::Site;
pub use self::sink::Emitted;
pub use self::workspace_imports::workspace_imports;
use crate::base::failure::{Failure, Kind, Result};
use crate::manifest::value::Value;
use crate::tools::Tools;
use crate::world::{RenderContext, World};

/// What the engine's thread keeps between calls from JavaScript.
struct Engine {
    world: Arc<World>,
    tools: Arc<Tools>,
    modules: modules::Modules,
    keys: convert::Keys,
    calls: calls::Calls,
    rejections: engine::Rejections,
    host_errors: errors::HostErrors,
    /// `describe` of `src/sdk/runtime/describe.ts`, which turns a thrown value into plain data.
    describe: RefCell<Option<Persistent<Function<'static>>>>,
    /// `guard` of `src/sdk/runtime/guard.ts`, which makes an object throw when a member that it lacks is read.
    guard: RefCell<Option<Persistent<Function<'static>>>>,
    /// The exit status that a `konfig run` script has asked for.
    exit_code: Cell<u8>,
}

impl Engine {
    fn new(tools: Arc<Tools>) -> Self {
        let world = tools.world.clone();
        // The programs that a confined render runs count against its memory limit, so fewer of them run at once.
        let max_running_calls = if world.confinement().is_some() { 4 } else { 12 };
        Engine {
            modules: modules::Modules::new(world.files.clone()),
            calls: calls::Calls::new(max_running_calls),
            world,
            tools,
            keys: Default::default(),
            rejections: Default::default(),
            host_errors: Default::default(),
            describe: Default::default(),
            guard: Default::default(),
            exit_code: Default::default(),
        }
    }
}

/// Renders the env whose file is `entry`. `receive` gets each result in the order in which the env lists its apps and
/// manifests, and the first failure in that order is returned. `target_path` is the folder on the branch, if a
/// KonfigEnv sets one.
pub fn render(
    tools: &Arc<Tools>,
    entry: &Path,
    context: &RenderContext,
    target_path: Option<&str>,
    mut receive: impl FnMut(Emitted) -> Result<()>,
) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let evaluate = move || {
        with_driver(tools, |engine, driver| {
            let ctx = driver.ctx();
            let sink = sink::Sink::new(engine.clone(), sender);
            let started = driver.get::<_, Function>("renderEnv").and_then(|render| {
                let flags: Vec<_> = context.flags.iter().map(|(key, value)| vec![key.as_str(), value]).collect();
                let cluster = context.cluster.as_deref();
                let version = context.k8s_version.as_deref();
                render.call((
                    path_text(entry),
                    sink.to_js(ctx)?,
                    context.env.as_str(),
                    cluster,
                    version,
                    flags,
                    target_path,
                ))
            });
            let ended = engine.settle(ctx, started).and_then(|_| engine.run_to_end(ctx));
            sink.close();
            ended
        })
    };
    let receive_all = || receiver.into_iter().flatten().try_for_each(&mut receive);
    let (evaluated, received) = on_engine_thread(evaluate, receive_all);
    received.and(evaluated)
}

/// Runs a script to its end, and gives its exit status.
pub fn run_script(tools: &Arc<Tools>, script: &Path) -> Result<u8> {
    let evaluate = || {
        with_driver(tools, |engine, driver| {
            let started = driver.get::<_, Function>("runScript").and_then(|run| run.call((path_text(script),)));
            engine.settle(driver.ctx(), started)?;
            engine.run_to_end(driver.ctx())?;
            Ok(engine.exit_code.get())
        })
    };
    on_engine_thread(evaluate, || ()).0
}

/// For each file, the chart that it exports (null for none), or why it did not load.
pub fn load_charts(tools: &Arc<Tools>, files: &[PathBuf]) -> Result<Vec<Result<Value>>> {
    let evaluate = || {
        with_driver(tools, |engine, driver| {
            let ctx = driver.ctx();
            let load = |file: &PathBuf| {
                let started = driver.get::<_, Function>("loadChart").and_then(|load| load.call((path_text(file),)));
                convert::from_js(&engine.settle(ctx, started)?, convert::Rules::Manifest, &engine.keys)
                    .map_err(|error| engine.failure_of(ctx, error))
            };
            Ok(files.iter().map(load).collect())
        })
    };
    on_engine_thread(evaluate, || ()).0
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Runs `evaluate` on a new thread whose stack is large enough for the engine, and `meanwhile` on the calling thread.
fn on_engine_thread<T: Send, U>(
    evaluate: impl FnOnce() -> Result<T> + Send,
    meanwhile: impl FnOnce() -> U,
) -> (Result<T>, U) {
    let span = tracing::Span::current();
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("engine".to_owned()).stack_size(engine::THREAD_STACK_BYTES);
        let spawned = builder.spawn_scoped(scope, move || span.in_scope(evaluate));
        let other = meanwhile();
        let evaluated = match spawned {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                Err(Failure::of(Kind::RenderLimitExceeded, format!("the engine's thread did not start: {error}")))
            }
        };
        (evaluated, other)
    })
}
