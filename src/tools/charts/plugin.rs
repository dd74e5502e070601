//! `helm pull`, for the schemes that only a downloader plugin knows, such as `s3://`.

use super::failures::{of_file, refusal};
use super::repository::Download;
use crate::base::failure::{Kind, Result};
use crate::source::{Disk, Source};
use crate::tools::process;
use crate::tools::tool_dir::{ToolDir, scratch_failure, temporary_folder};
use crate::world::World;

/// `arguments` say where the chart is.
pub fn pull(world: &World, arguments: &[&str], chart: &str, version: &str) -> Result<Download> {
    let folder = temporary_folder(&world.surroundings.trust, "konfig-pull-").map_err(scratch_failure)?;
    let dir = ToolDir::new(world, "helm");
    let mut helm = dir.command()?;
    helm.arg("pull").args(arguments).args(["--version", version, "--destination"]).arg(folder.path());
    process::output(&mut helm, "").map_err(|failure| {
        let kind = kind_of_failed_pull(process::stderr_of(&failure));
        failure.with_kind(kind)
    })?;
    let names = Disk.list(folder.path()).map_err(scratch_failure)?;
    let [name] = names.iter().filter(|name| name.ends_with(".tgz")).collect::<Vec<_>>()[..] else {
        return Err(refusal(format!("helm pull left {names:?} where one archive was expected")));
    };
    // Only the file's name tells what a range came to.
    let version = name.strip_prefix(&format!("{chart}-")).and_then(|rest| rest.strip_suffix(".tgz")).unwrap_or(version);
    let path = folder.path().join(name);
    Ok(Download { bytes: Disk.read(&path).map_err(|error| of_file(&path, &error))?, version: version.to_owned() })
}

/// helm exits with 1 whatever went wrong, so only its words tell a chart that does not exist from an outage.
fn kind_of_failed_pull(stderr: &str) -> Kind {
    let error = stderr.trim_end().lines().last().unwrap_or_default();
    let is_not_in_index = error.contains("\" not found in ") && error.ends_with(" repository");
    if is_not_in_index { Kind::ChartNotFound } else { Kind::ChartDownloadFailed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_that_there_is_no_such_chart_is_not_an_outage() {
        // As helm 4.2 prints them.
        let missing = r#"chart "web" version "2.0.0" not found in s3://charts repository"#;
        let outage = r#"looks like "s3://charts" is not a valid chart repository or cannot be reached: exit status 1"#;
        for (error, kind) in [(missing, Kind::ChartNotFound), (outage, Kind::ChartDownloadFailed)] {
            assert_eq!(kind_of_failed_pull(&format!("Error: {error}\n")), kind, "{error}");
        }
    }
}
