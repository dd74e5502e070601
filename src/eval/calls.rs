//! Host calls that take long, such as running helm. Each runs on a thread of its own, and JavaScript gets a promise of
//! its result.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rquickjs::{Ctx, Function, Persistent, Promise};

use super::Engine;
use crate::base::failure::{Failure, Kind, Result};
use crate::manifest::value::Value;

const STACK_BYTES: usize = 8 << 20;

type Work = Box<dyn FnOnce() -> Result<Value> + Send>;
/// The `resolve` or `reject` function of a promise.
type Settle = Persistent<Function<'static>>;

pub struct Calls {
    max_running: usize,
    /// The `resolve` and `reject` functions of each call that is running or waiting, by its id.
    unfinished: RefCell<HashMap<usize, (Settle, Settle)>>,
    /// The calls that have not begun, because `max_running` others are running.
    waiting: RefCell<VecDeque<(usize, Work)>>,
    next_id: Cell<usize>,
    sender: Sender<(usize, Result<Value>)>,
    receiver: Receiver<(usize, Result<Value>)>,
}

impl Calls {
    pub fn new(max_running: usize) -> Self {
        let (sender, receiver) = mpsc::channel();
        Calls {
            max_running,
            unfinished: RefCell::default(),
            waiting: RefCell::default(),
            next_id: Cell::new(0),
            sender,
            receiver,
        }
    }

    pub fn start<'js>(
        &self,
        ctx: &Ctx<'js>,
        work: impl FnOnce() -> Result<Value> + Send + 'static,
    ) -> rquickjs::Result<Promise<'js>> {
        let (promise, resolve, reject) = ctx.promise()?;
        let id = self.next_id.get();
        self.next_id.set(id + 1);
        self.unfinished.borrow_mut().insert(id, (Persistent::save(ctx, resolve), Persistent::save(ctx, reject)));
        self.waiting.borrow_mut().push_back((id, Box::new(work)));
        self.run_waiting();
        Ok(promise)
    }

    /// Waits for one call to finish and settles its promise. Returns false if there is no call to wait for.
    pub fn finish_one(&self, engine: &Engine, ctx: &Ctx) -> rquickjs::Result<bool> {
        let Some((result, resolve, reject)) = self.next_result() else { return Ok(false) };
        self.run_waiting();
        match result {
            Ok(value) => resolve.restore(ctx)?.call::<_, ()>((&value,))?,
            Err(failure) => reject.restore(ctx)?.call::<_, ()>((engine.error_value(ctx, &failure)?,))?,
        }
        Ok(true)
    }

    /// Drops the calls that have not begun and waits for the others, so that none leaves its scratch folder behind.
    pub fn wind_down(&self) {
        for (id, _) in self.waiting.take() {
            self.unfinished.borrow_mut().remove(&id);
        }
        while self.next_result().is_some() {}
    }

    fn next_result(&self) -> Option<(Result<Value>, Settle, Settle)> {
        if self.unfinished.borrow().is_empty() {
            return None;
        }
        let (id, result) = self.receiver.recv().ok()?;
        self.unfinished.borrow_mut().remove(&id).map(|(resolve, reject)| (result, resolve, reject))
    }

    fn run_waiting(&self) {
        let mut waiting = self.waiting.borrow_mut();
        while self.unfinished.borrow().len() - waiting.len() < self.max_running
            && let Some((id, work)) = waiting.pop_front()
        {
            let sender = self.sender.clone();
            let span = tracing::Span::current();
            let run = move || {
                let result = catch_unwind(AssertUnwindSafe(|| span.in_scope(work)))
                    .unwrap_or_else(|_| Err(Failure::of(Kind::RenderPanicked, "a host call panicked")));
                _ = sender.send((id, result));
            };
            if let Err(error) = thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
                let failure = Failure::of(Kind::RenderLimitExceeded, format!("a thread did not start: {error}"));
                _ = self.sender.send((id, Err(failure)));
            }
        }
    }
}
