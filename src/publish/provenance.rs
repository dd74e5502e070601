//! What a render was made from and with. It goes into the marker, and decides whether a later render needs a commit.

use super::marker::Marker;
use super::renderer::Renderer;
use crate::manifest::draw::DrawRecords;

#[derive(Clone)]
pub struct Provenance {
    pub input_digest: String,
    pub renderer: Renderer,
    pub draws: DrawRecords,
}

impl Provenance {
    /// Whether an untouched folder with this marker needs no commit. Equal inputs are enough, whatever the output, so that
    /// project code that draws values of its own is published once and not at every restart.
    pub(super) fn is_met_by(&self, marker: &Marker, output_hash: &str) -> bool {
        let is_same_render = marker.input_digest == self.input_digest && marker.renderer.agrees_with(&self.renderer);
        (is_same_render || marker.output_hash == output_hash) && !self.lacks_records(marker)
    }

    /// Whether the marker fails to say what the drawn values were drawn for. Nobody could then tell when to renew them.
    pub fn lacks_records(&self, marker: &Marker) -> bool {
        self.draws.has_files() && marker.draw_records(&self.draws.key_id).is_none()
    }
}
