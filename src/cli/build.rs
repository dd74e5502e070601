//! `konfig build`: renders an env and writes its files, unless the build cache shows that they are up to date.

use std::path::Path;
use std::time::Instant;

use tracing_subscriber::fmt::format::FmtSpan;

use super::env_args::EnvArgs;
use super::output;
use super::output::cache::{self, BuildCache, Hit};
use super::stdout::say;
use super::terminal;
use crate::base::failure::Result;
use crate::pipeline::Project;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: EnvArgs,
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

impl Args {
    pub fn run(self) -> Result<()> {
        if self.verbose {
            let spans = tracing_subscriber::fmt().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
            spans.with_ansi(false).with_target(false).with_timer(tracing_subscriber::fmt::time::uptime()).init();
        }
        self.target.printing_failure(self.log == Log::Json, self.build())
    }

    fn build(&self) -> Result<()> {
        let context = self.target.context();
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
            self.report(files, &out, None);
            return Ok(());
        }
        if self.log == Log::Text {
            say(format_args!("Rendering env '{}'...", context.env));
        }
        let started = Instant::now();
        // The render is never dropped: the process is about to end, which frees the memory far faster.
        let rendered = std::mem::ManuallyDrop::new(project.render(&context)?);
        let render_ms = started.elapsed().as_millis();
        output::write(&project, &context, &rendered)?;
        let write_ms = started.elapsed().as_millis() - render_ms;
        if let Some(build_cache) = build_cache {
            build_cache.store(&rendered)?;
        }
        self.report(rendered.files.len(), &out, Some(Timings { render_ms, write_ms }));
        Ok(())
    }

    /// `timings` is `None` if the build cache made the render unnecessary.
    fn report(&self, files: usize, out: &Path, timings: Option<Timings>) {
        let env = &self.target.env;
        let out = out.display().to_string();
        let is_cached = timings.is_none();
        let Timings { render_ms, write_ms } = timings.unwrap_or_default();
        match self.log {
            Log::Text if is_cached => {
                say(format_args!("Cached — env '{env}' inputs unchanged, {files} file(s) at {out}"))
            }
            Log::Text => say(format_args!("Wrote {files} file(s) to {out} — render {render_ms}ms, write {write_ms}ms")),
            Log::Json => say(serde_json::json!({
                "env": env, "files": files, "outDir": out,
                "renderMs": render_ms, "writeMs": write_ms, "totalMs": render_ms + write_ms, "cached": is_cached,
            })),
        }
    }
}
