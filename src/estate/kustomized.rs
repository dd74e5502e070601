//! Applications that pass through kustomize on their way to the cluster. A patch may change any of their fields, so
//! they are loaded from its output.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::documents::{Documents, Found, each_object};
use super::load::{Options, controller_namespace, instance_name};
use super::{Estate, application};
use crate::base::failure::Result;
use crate::manifest::value::Value;
use crate::manifest::yaml::{self, Dialect};
use crate::tools::{Tools, kustomize};
use crate::world::Repository;

/// The objects of the kustomization in `folder`, which `source` names as [`kustomize::render`] wants it.
pub fn objects(tools: &Tools, repository: &Repository, folder: &Path, source: &Value) -> Result<Vec<Found>> {
    let origin = format!("the kustomization in {}", repository.name_of(folder));
    let texts = kustomize::render(tools, source)?;
    let documents = yaml::parse_all(&texts.concat(), Dialect::Kubectl).map_err(|error| error.in_origin(&origin))?;
    Ok(each_object(documents, folder, &origin).map(|found| Found { is_built: true, ..found }).collect())
}

/// Where a loaded Application's kustomization reads other loaded Applications, puts its output in the place of its input.
pub fn follow(tools: &Tools, options: &Options, documents: &mut Documents) -> Result<()> {
    let repository = tools.world.repository(options.root.as_deref())?;
    let given: HashSet<_> =
        documents.found.iter().filter(|it| it.gives_applications()).map(|it| it.file.clone()).collect();
    let (mut seen, mut as_read) = (HashSet::new(), documents.found.len());
    let mut pending = sources(tools, options, documents)?;
    while let Some((folder, source)) = pending.pop() {
        if !seen.insert(serde_json::json!(source).to_string()) {
            continue;
        }
        // Applying the options would run kustomize. If it cannot be built, the render of its Application says why.
        let plain = Value::from_iter(["path", "top"].map(|name| (name, source.get(name).clone())));
        let Ok(mut inputs) = kustomize::inputs(tools, &plain) else { continue };
        inputs.insert(folder.clone());
        if !inputs.is_disjoint(&given) {
            // What follows the documents as they were read is the output of other sources, and stays.
            as_read -= documents.found.extract_if(..as_read, |found| inputs.contains(&found.file)).count();
            documents.unread.retain(|(file, _)| !inputs.contains(file));
            documents.found.extend(objects(tools, &repository, &folder, &source)?);
            pending = sources(tools, options, documents)?;
        }
    }
    Ok(())
}

/// The Kustomize sources of the Applications, each with its folder.
fn sources(tools: &Tools, options: &Options, documents: &Documents) -> Result<Vec<(PathBuf, Value)>> {
    let applications: Vec<_> = documents.applications().collect();
    let estate = Estate::new(&tools.world, options, &applications)?;
    let home = controller_namespace(options, &applications);
    // What is only a patch of an Application has no usable source.
    let parts = applications.iter().flat_map(|found| application::parts(&estate, found, &instance_name(found, home)));
    Ok(parts.flatten().filter_map(|part| Some((part.folder?, part.tool.as_kustomize()?))).collect())
}
