//! Editions: all that `"edition"` in konfig.json changes.
//!
//! Edition 1 keeps the bytes of konfig.ts 0.0.11. Edition 2 does what Argo CD and kubectl would do with the same input.
//! Code asks for a [`Rule`], never for the number, so that the whole difference is the table below.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "u8")]
pub enum Edition {
    #[default]
    One,
    Two,
}

/// What edition 2 does and edition 1 does not. docs/editions.md has a row for each.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Rule {
    /// A result or document that gives no file is an error, and not the warning `dropped`.
    RefuseDropped,
    /// An option that a builder does not have is an error, and not the warning `unknown-option`.
    RefuseUnknownOptions,
    /// The builders use the options that konfig.ts drops, such as the `timeZone` of `CronJob.make`.
    UseNewerOptions,
    /// The `null` members of embedded YAML, a chart and a kustomization are written.
    KeepNulls,
    /// A chart's `crds/` is included unless the release says otherwise.
    IncludeCrds,
    /// Helm's test hooks are left out unless the release says otherwise.
    SkipHelmTests,
    /// helm is told the Kubernetes version of the render context.
    PassK8sVersion,
    /// File names are ones that Windows and macOS can check out.
    PortableFileNames,
    /// A document that sops encrypted keeps the order of its keys, which its MAC covers.
    KeepSopsOrder,
    /// A rule of `.sops.yaml` is chosen by the secret's name, even if another would match `/dev/stdin`.
    SopsRulesByName,
    /// A well-formed name that its kind cannot take, such as too long a one for a CronJob, is an error and no warning.
    RefuseUnfitNames,
    /// `denyWarnings` also covers the checks that were added with editions.
    DenyNewerWarnings,
}

impl Edition {
    pub fn has(self, rule: Rule) -> bool {
        let since = match rule {
            Rule::RefuseDropped
            | Rule::RefuseUnknownOptions
            | Rule::UseNewerOptions
            | Rule::KeepNulls
            | Rule::IncludeCrds
            | Rule::SkipHelmTests
            | Rule::PassK8sVersion
            | Rule::PortableFileNames
            | Rule::KeepSopsOrder
            | Rule::SopsRulesByName
            | Rule::RefuseUnfitNames
            | Rule::DenyNewerWarnings => Edition::Two,
        };
        self >= since
    }
}

impl TryFrom<u8> for Edition {
    type Error = String;

    fn try_from(number: u8) -> Result<Self, String> {
        match number {
            1 => Ok(Edition::One),
            2 => Ok(Edition::Two),
            _ => Err(format!("edition {number} is unknown to this konfig, which has editions 1 and 2")),
        }
    }
}
