//! Finds the published files from which a render is to take its random values and ciphertext.

use super::Services;
use super::jobs::{self, Purpose, RenderRequest};
use crate::api::{KonfigEnv, Mode};
use crate::base::failure::Result;
use crate::git::Freshness;
use crate::publish::{Files, Written};
use crate::sandbox::{Earlier, Keep, RenderedFiles};

impl Services {
    /// What a second render needs in order to keep what is published. `None` if `output` has lost nothing.
    ///
    /// For an env that publishes, call this only once the plan has found that it may write to the path. Its code gets to
    /// see the values there.
    pub async fn values_to_keep(
        &self,
        request: &RenderRequest<'_>,
        output: &RenderedFiles,
        freshness: Freshness,
    ) -> Result<Option<Keep>> {
        let RenderRequest { purpose, env, variables, .. } = *request;
        let publishes = purpose == Purpose::Publish && env.spec.mode == Mode::Publish;
        // The diff of a render that is not published passes over ciphertext anyway.
        if !output.draws.records.iter().any(|record| publishes || !record.is_ciphertext()) {
            return Ok(None);
        }
        // By which values are kept, code that lacks the env's variables could test its guesses at them.
        let lacks_variables = !purpose.gets_secrets(env) && !env.spec.env_from.is_empty();
        let written = self.best_written(env, output, !lacks_variables, freshness).await?;
        let marker = written.as_ref().map(|written| &written.marker);
        let records = marker.and_then(|marker| marker.draw_records(&output.draws.key_id)).filter(|_| !lacks_variables);
        let input_digest = jobs::input_digest(env, variables, &output.inputs);
        let has_same_inputs = marker.is_some_and(|marker| marker.input_digest == input_digest);
        if records.as_ref().is_some_and(|published| !output.draws.drew_again(published, has_same_inputs)) {
            return Ok(None);
        }

        let mut files = match &written {
            Some(written) => written.files().await?,
            None => self.files_replaced_by(env, output, freshness).await?,
        };
        if files.is_empty() {
            return Ok(None);
        }
        if lacks_variables {
            let mask = variables.mask();
            files = files.into_iter().map(|(path, text)| (path, mask.apply(&text).into())).collect::<Files>();
        }
        let earlier =
            Earlier { files, has_same_inputs, records: records.map(|records| (jobs::draw_key(env), records)) };
        let owner = self.cluster.owner(env).await?;
        let may_see = publishes || (purpose.gets_secrets(env) && marker.is_some_and(|marker| marker.owner == owner));
        Ok(Some(if may_see { Keep::ForTheCode(earlier) } else { Keep::InTheFiles(earlier) }))
    }

    /// What was last written to the path of `output`. What status says the env published takes its place if the path has
    /// nothing or, with `by_records`, if that has values for more of the draws, as after a rewind of the branch.
    async fn best_written(
        &self,
        env: &KonfigEnv,
        output: &RenderedFiles,
        by_records: bool,
        freshness: Freshness,
    ) -> Result<Option<Written>> {
        let Some(at_tip) = self.target(env, &output.path).await?.last_written(freshness).await? else {
            return self.written_by_status(env, freshness).await;
        };
        let known = |written: &Written| {
            let records = written.marker.draw_records(&output.draws.key_id);
            records.map_or(0, |published| output.draws.count_known_to(&published))
        };
        if !by_records || known(&at_tip) == output.draws.records.len() {
            return Ok(Some(at_tip));
        }
        let by_status = self.written_by_status(env, freshness).await?;
        Ok(by_status.filter(|written| known(written) > known(&at_tip)).or(Some(at_tip)))
    }

    async fn written_by_status(&self, env: &KonfigEnv, freshness: Freshness) -> Result<Option<Written>> {
        let Some(status) = &env.status else { return Ok(None) };
        let recorded = status.last_published.as_ref().map(|last| (&last.rendered_commit, &last.path));
        let Some((commit, path)) = recorded.or(status.rendered_commit.as_ref().zip(status.path.as_ref())) else {
            return Ok(None);
        };
        let Ok(commit) = commit.parse() else { return Ok(None) };
        self.target(env, path).await?.written_in(commit, freshness).await
    }
}
