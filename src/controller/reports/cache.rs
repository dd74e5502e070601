//! Recent renders, so that the several reports about one commit cost one render.

use std::sync::Arc;
use std::time::Duration;

use moka::future::Cache;
use moka::policy::EvictionPolicy;

use super::error::ReportError;
use crate::base::failure::Failure;
use crate::controller::services::retry::Retry;
use crate::sandbox::CheckedRender;

const LIFETIME: Duration = Duration::from_secs(600);
const MOST_BYTES: usize = 32 << 20;
/// An entry counts as at least this large, so there are at most 64.
const LEAST_ENTRY_BYTES: usize = MOST_BYTES / 64;

#[derive(Clone)]
enum Entry {
    Rendered(Arc<CheckedRender>),
    /// A failure that would repeat is kept too, so that code that loops is not run again for each request.
    Failed(Failure),
}

pub struct RenderCache(Cache<[u8; 32], Entry>);

impl RenderCache {
    /// A render that is larger than the whole cache is not kept, and evicts nothing.
    pub fn new() -> Self {
        let builder = Cache::builder().eviction_policy(EvictionPolicy::lru()).time_to_live(LIFETIME);
        RenderCache(builder.weigher(|_, entry| size_of(entry)).max_capacity(MOST_BYTES as u64).build())
    }

    /// The result for `key`, which `render` gives if it is not known. Callers who ask at the same time share one render.
    pub async fn get_or_render(
        &self,
        key: [u8; 32],
        render: impl Future<Output = Result<CheckedRender, ReportError>>,
    ) -> Result<Arc<CheckedRender>, ReportError> {
        let entry_to_keep = async {
            match render.await {
                Ok(render) => Ok(Entry::Rendered(Arc::new(render))),
                Err(ReportError::Failed(failure)) if !Retry::of(&failure).is_transient() => Ok(Entry::Failed(failure)),
                Err(passing) => Err(passing),
            }
        };
        let entry = self.0.try_get_with(key, entry_to_keep).await.map_err(Arc::unwrap_or_clone)?;
        if let Entry::Rendered(render) = &entry
            && render.validation.failure.as_ref().is_some_and(|failure| Retry::of(failure).is_transient())
        {
            self.0.invalidate(&key).await;
        }
        self.evict().await;
        match entry {
            Entry::Rendered(render) => Ok(render),
            Entry::Failed(failure) => Err(failure.into()),
        }
    }

    /// Drops what is too old or does not fit. moka would otherwise put that off until it is next used.
    pub async fn evict(&self) {
        self.0.run_pending_tasks().await;
    }
}

fn size_of(entry: &Entry) -> u32 {
    let bytes = match entry {
        Entry::Rendered(render) => render.output.files.iter().map(|(path, text)| path.len() + text.len()).sum(),
        Entry::Failed(failure) => failure.summary().len(),
    };
    u32::try_from(bytes.max(LEAST_ENTRY_BYTES)).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::failure::Kind;
    use crate::sandbox::RenderedFiles;

    /// Asks for `key`. A render that has to be made has `size` bytes, and `label` as its path.
    async fn get(
        cache: &RenderCache,
        key: u8,
        label: Result<&str, Failure>,
        size: usize,
    ) -> Result<String, ReportError> {
        let render = async {
            let output = RenderedFiles {
                inventory: Default::default(),
                files: [(String::new(), " ".repeat(size).into())].into(),
                app_folders: Vec::new(),
                path: label?.to_owned(),
                inputs: Default::default(),
                draws: Default::default(),
                preview_options: Default::default(),
            };
            Ok(CheckedRender { output, validation: Default::default(), graph: Default::default() })
        };
        Ok(cache.get_or_render([key; 32], render).await?.output.path.clone())
    }

    #[tokio::test]
    async fn a_value_is_made_once_and_an_error_that_may_pass_is_not_kept() {
        let (cache, outage) = (RenderCache::new(), Failure::of(Kind::ChartDownloadFailed, ""));
        assert_eq!(get(&cache, 0, Err(outage.clone()), 1).await, Err(outage.into()));
        assert_eq!(get(&cache, 0, Ok("first"), 1).await.unwrap(), "first");
        assert_eq!(get(&cache, 0, Ok("second"), 1).await.unwrap(), "first");
    }

    #[tokio::test]
    async fn a_failure_that_would_repeat_is_kept() {
        let (cache, endless) = (RenderCache::new(), Failure::of(Kind::RenderLimitExceeded, ""));
        assert_eq!(get(&cache, 0, Err(endless.clone()), 1).await, Err(endless.clone().into()));
        assert_eq!(get(&cache, 0, Ok("again"), 1).await, Err(endless.into()));
    }

    #[tokio::test]
    async fn the_least_recently_used_value_makes_room() {
        let cache = RenderCache::new();
        for key in [0, 1, 0, 2] {
            get(&cache, key, Ok("first"), MOST_BYTES / 2).await.unwrap();
        }
        assert_eq!(get(&cache, 0, Ok("second"), 1).await.unwrap(), "first");
        assert_eq!(get(&cache, 1, Ok("second"), 1).await.unwrap(), "second");
    }

    #[tokio::test]
    async fn a_render_that_is_too_large_to_keep_leaves_the_others_alone() {
        let cache = RenderCache::new();
        get(&cache, 0, Ok("first"), 1).await.unwrap();
        assert_eq!(get(&cache, 1, Ok("first"), MOST_BYTES + 1).await.unwrap(), "first");
        assert_eq!(get(&cache, 0, Ok("second"), 1).await.unwrap(), "first");
        assert_eq!(get(&cache, 1, Ok("second"), 1).await.unwrap(), "second");
    }
}
