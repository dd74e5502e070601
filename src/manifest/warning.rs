//! The named checks, and the warnings that a render gives while it runs.

use std::fmt;

use crate::base::edition::{Edition, Rule};

/// Each check can report something that is fine in a given cluster, so a project may silence it. Users write the names
/// in their settings and annotations, so they must not change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    NotEmitted,
    MissingSecret,
    #[strum(serialize = "missing-configmap")]
    MissingConfigMap,
    MissingKey,
    #[strum(serialize = "missing-serviceaccount")]
    MissingServiceAccount,
    MissingClaim,
    SelectsNoPod,
    SharedObject,
    LateProvider,
    SkippedFile,
    ReadAsChart,
    AppTooLarge,
    ObjectTooLarge,
    RepeatedObject,
    ReadAsList,
    ApplicationSource,
    UnknownField,
    Dropped,
    EmptyFile,
    UnknownOption,
    CrdsLeftOut,
    RepeatedInChart,
    RandomOutput,
    ValuesNotChecked,
    UnpinnedChart,
    NotRendered,
}

impl Check {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a finding of this check means that Argo CD would drop an object, or fail to read the whole app.
    pub fn loses_objects(self) -> bool {
        matches!(self, Check::SkippedFile | Check::ReadAsChart | Check::AppTooLarge)
    }

    /// Whether `denyWarnings` makes this check's warnings errors. Edition 1 spares the checks that are newer than it,
    /// so that an upgrade stalls no env. `dropped` is not spared, since it reports a wrong result.
    pub fn can_be_denied(self, edition: Edition) -> bool {
        use Check::{
            CrdsLeftOut, EmptyFile, RandomOutput, RepeatedInChart, UnknownOption, UnpinnedChart, ValuesNotChecked,
        };
        let is_newer = matches!(
            self,
            EmptyFile | UnknownOption | CrdsLeftOut | RepeatedInChart | RandomOutput | ValuesNotChecked | UnpinnedChart
        );
        !is_newer || edition.has(Rule::DenyNewerWarnings)
    }
}

/// A warning from the render itself, as opposed to validation of its result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// Without a check, the warning can be neither silenced nor denied.
    pub check: Option<Check>,
    /// What the warning is about, such as an app, a chart or a file. The glob of a silence may match it.
    pub subject: String,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.check {
            Some(check) => write!(f, "{} [{}]", self.message, check.name()),
            None => f.write_str(&self.message),
        }
    }
}
