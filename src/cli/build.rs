//! `konfig build`: renders an env and writes its files, unless the build cache shows that they are up to date.

use std::path::Path;
use std::time::Instant;

use tracing_subscriber::fmt::format::FmtSpan;

use super::each_env::{Output, PerEnv, Selection, Turn, Verdict};
use super::output;
use super::output::cache::{self, BuildCache, Hit};
use super::stdout::say;
use super::terminal;
use crate::base::failure::Result;
use crate::pipeline::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Selection,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value = "text")]
    log: Log,
    /// Render even if nothing changed, and leave the build cache alone
    #[arg(long)]
    no_cache: bool,
    /// Print each step and its time on standard error
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Log {
    Text,
    Json,
}

#[derive(Default)]
struct Timings {
    render_ms: u128,
    write_ms: u128,
}

impl PerEnv for &Args {
    fn output(&self) -> Output {
        if self.log == Log::Json { Output::Json } else { Output::Text }
    }

    fn run_env(&mut self, turn: &mut Turn) -> Result<Verdict> {
        self.build(turn).map(|()| Verdict::Fine)
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        if self.verbose {
            let spans = tracing_subscriber::fmt().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
            spans.with_ansi(false).with_target(false).with_timer(tracing_subscriber::fmt::time::uptime()).init();
        }
        self.target.run(&mut &self)
    }

    fn build(&self, turn: &mut Turn) -> Result<()> {
        let context = turn.context.clone();
        let mut project = Project::open(terminal::surroundings()?)?;
        // The build cache compares konfig.json without its layout, so the bytes of the file must not count as an input.
        project.forget_config_reads();
        let out = project.out_dir(&context)?;
        let mut build_cache = None;
        if !self.no_cache {
            project.surroundings.tool_cache = Some(cache::tool_cache_settings(&project, &context));
            build_cache = Some(BuildCache::open(&project, &context)?);
        }
        if let Some(Hit { files, warnings }) = build_cache.as_ref().and_then(BuildCache::hit) {
            warnings.iter().for_each(terminal::warn);
            self.report(turn, files, &out, None);
            return Ok(());
        }
        if self.log == Log::Text {
            say(format_args!("Rendering env '{}'...", context.env));
        }
        let started = Instant::now();
        let rendered = project.render(&context)?;
        let render_ms = started.elapsed().as_millis();
        output::write(&project, &context, &rendered)?;
        let write_ms = started.elapsed().as_millis() - render_ms;
        if let Some(build_cache) = build_cache {
            build_cache.store(&rendered)?;
        }
        self.report(turn, rendered.files.len(), &out, Some(Timings { render_ms, write_ms }));
        turn.release(rendered);
        Ok(())
    }

    /// `timings` is `None` if the build cache made the render unnecessary.
    fn report(&self, turn: &mut Turn, files: usize, out: &Path, timings: Option<Timings>) {
        let env = &turn.context.env;
        let out = out.display().to_string();
        let is_cached = timings.is_none();
        let Timings { render_ms, write_ms } = timings.unwrap_or_default();
        match self.log {
            Log::Text if is_cached => {
                say(format_args!("Cached — env '{env}' inputs unchanged, {files} file(s) at {out}"))
            }
            Log::Text => say(format_args!("Wrote {files} file(s) to {out} — render {render_ms}ms, write {write_ms}ms")),
            Log::Json => {
                let report = serde_json::json!({
                    "env": env, "files": files, "outDir": out,
                    "renderMs": render_ms, "writeMs": write_ms, "totalMs": render_ms + write_ms, "cached": is_cached,
                });
                turn.json = Some(report.to_string());
            }
        }
    }
}
