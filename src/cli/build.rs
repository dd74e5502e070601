//! `konfig build`

use std::path::Path;
use std::time::Instant;

use tracing_subscriber::fmt::format::FmtSpan;

use super::env_args::EnvArgs;
use super::output::{self, cache};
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

impl Args {
    pub fn run(self) -> Result<()> {
        if self.verbose {
            let spans = tracing_subscriber::fmt().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
            spans.with_ansi(false).with_target(false).with_timer(tracing_subscriber::fmt::time::uptime()).init();
        }
        self.build().inspect_err(|failure| _ = (self.log == Log::Json).then(|| self.target.print_as_json(failure)))
    }

    fn build(&self) -> Result<()> {
        let context = self.target.context();
        let mut project = Project::open(terminal::surroundings()?)?;
        project.forget_config_reads();
        let out = project.out_dir(&context)?;
        project.surroundings.tool_cache = (!self.no_cache).then(|| cache::helm_output_cache(&project, &context));
        let cache = (!self.no_cache).then(|| cache::Cache::open(&project, &context)).transpose()?;
        if let Some(files) = cache.as_ref().and_then(cache::Cache::hit) {
            self.report(files, &out, None);
            return Ok(());
        }
        if self.log == Log::Text {
            say(format_args!("Rendering env '{}'...", context.env));
        }
        let started = Instant::now();
        // The process is about to end, which frees this far quicker.
        let rendered = std::mem::ManuallyDrop::new(project.render(&context)?);
        let render_ms = started.elapsed().as_millis();
        output::write(&project, &context, &rendered)?;
        let write_ms = started.elapsed().as_millis() - render_ms;
        cache.map(|cache| cache.store(&rendered)).transpose()?;
        self.report(rendered.files.len(), &out, Some((render_ms, write_ms)));
        Ok(())
    }

    /// `times` is `None` for a cache hit.
    fn report(&self, files: usize, out: &Path, times: Option<(u128, u128)>) {
        let (env, out) = (&self.target.env, out.display().to_string());
        let (render, write) = times.unwrap_or_default();
        match (self.log, times) {
            (Log::Text, None) => say(format_args!("Cached — env '{env}' inputs unchanged, {files} file(s) at {out}")),
            (Log::Text, _) => say(format_args!("Wrote {files} file(s) to {out} — render {render}ms, write {write}ms")),
            (Log::Json, _) => say(serde_json::json!({
                "env": env, "files": files, "outDir": out,
                "renderMs": render, "writeMs": write, "totalMs": render + write, "cached": times.is_none(),
            })),
        }
    }
}
