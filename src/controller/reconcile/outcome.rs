//! How the steps of one reconcile went, and what they found.

use std::sync::Arc;

use super::step::{Done, Step, StepResult};
use crate::api::Approval;
use crate::base::failure::{Failure, Result};
use crate::base::mask::Mask;
use crate::controller::services::retry::Retry;
use crate::diff::Counts;
use crate::git::CommitId;
use crate::publish::{Published, Survey};
use crate::source::Inputs;

#[derive(Clone, Default)]
pub struct Outcome {
    /// Each step that ran, in order. Only the last can have failed.
    steps: Vec<(Step, StepResult)>,
    /// The source commit, once it is fetched.
    pub commit: Option<CommitId>,
    /// The render, once it has passed validation.
    pub render: Option<Arc<RenderSummary>>,
    /// The target branch's commit for which these results hold. `None` until it is fetched, or if there is no branch.
    pub target_tip: Option<CommitId>,
    /// How the render differs from the branch, once they are compared. It may or may not have been published since.
    pub change: Option<Counts>,
    /// What the branch has of this render, once it is published.
    pub published: Option<Arc<Published>>,
    /// What the branch has of the env's output, if this render is not published and the branch has been looked at.
    pub on_branch: Option<Arc<OnBranch>>,
    /// For status, once the source is fetched.
    pub approval: Option<Approval>,
}

/// The env's folder on the target branch, compared with what the env published last.
pub struct OnBranch {
    pub path: String,
    pub survey: Survey,
    /// The short form of the last publication's inventory, if that is known.
    pub inventory: Option<String>,
}

/// What is kept of a render after its files have been dropped.
pub struct RenderSummary {
    /// The folder on the target branch.
    pub path: String,
    pub files: usize,
    /// In its short form. `None` if that is too long.
    pub inventory: Option<String>,
    pub inputs: Inputs,
}

/// A step has failed. The failure itself is in the [`Outcome`].
pub struct Stopped;

impl Outcome {
    /// Notes how `step` ended, and passes on its value.
    pub fn record<T>(&mut self, step: Step, result: Result<Done<T>>) -> Result<T, Stopped> {
        match result {
            Ok(Done { value, result }) => {
                self.steps.push((step, result));
                Ok(value)
            }
            Err(failure) => {
                self.steps.push((step, StepResult::Failed(failure)));
                Err(Stopped)
            }
        }
    }

    pub fn steps(&self) -> &[(Step, StepResult)] {
        &self.steps
    }

    pub fn has_reached(&self, step: Step) -> bool {
        self.steps.iter().any(|(ran, _)| *ran == step)
    }

    /// The step that failed, and why.
    pub fn failure(&self) -> Option<(Step, &Failure)> {
        match self.steps.last()? {
            (step, StepResult::Failed(failure)) => Some((*step, failure)),
            _ => None,
        }
    }

    /// The commit of the target branch that holds this render, if there is one.
    pub fn commit_with_output(&self) -> Option<CommitId> {
        if let Some(published) = &self.published {
            return Some(published.commit);
        }
        // A `DiffOnly` env has found that another writer put the same files there.
        let matches_tip = self.failure().is_none() && self.change.is_some_and(|counts| counts.is_empty());
        self.target_tip.filter(|_| matches_tip)
    }

    /// `None` if no step failed.
    pub fn retry(&self) -> Option<Retry> {
        self.failure().map(|(_, failure)| Retry::of(failure))
    }

    /// Takes secret values out of the failure, if there is one. Project code chooses the names of files and objects,
    /// and a git server's refusal may quote anything.
    pub fn mask_failure(&mut self, mask: impl FnOnce() -> Mask) {
        if let Some((_, StepResult::Failed(failure))) = self.steps.last_mut() {
            let mask = mask();
            *failure = failure.clone().map_text(&|text| mask.apply(text));
        }
    }

    /// Keeps this outcome's commit and the steps that it has run, and takes everything else from `earlier`.
    pub fn continued_as(&self, earlier: &Outcome) -> Outcome {
        let not_run = earlier.steps.iter().filter(|(step, _)| !self.has_reached(*step));
        let steps = self.steps.iter().chain(not_run).cloned().collect();
        Outcome { steps, commit: self.commit, ..earlier.clone() }
    }

    /// This outcome as it would be if the target branch could not have been fetched.
    pub fn without_target(mut self, failure: Failure) -> Outcome {
        let before = self.steps.iter().take_while(|(step, _)| *step != Step::FetchTarget).count();
        self.steps.truncate(before);
        self.steps.push((Step::FetchTarget, StepResult::Failed(failure)));
        Outcome { target_tip: None, change: None, published: None, on_branch: None, ..self }
    }
}

#[cfg(test)]
pub mod examples {
    //! Outcomes for the tables of `status` and `last_run`.

    use strum::VariantArray;

    use super::*;
    use crate::base::failure::Kind;

    /// The commit whose id is `digit`, forty times.
    pub fn commit(digit: char) -> CommitId {
        digit.to_string().repeat(40).parse().unwrap()
    }

    /// Source commit `a` has passed the steps before `end`, against the target commit `b`. It adds one file of three.
    fn up_to(end: Step) -> Outcome {
        let mut outcome = Outcome::default();
        for step in Step::VARIANTS.iter().copied().take_while(|step| *step != end) {
            let message = (step.condition() != Step::Publish.condition()).then(|| format!("{step:?} passed"));
            outcome.steps.push((step, StepResult::Passed(message)));
            match step {
                Step::Fetch => outcome.commit = Some(commit('a')),
                Step::Validate => {
                    let render = RenderSummary {
                        path: "out".to_owned(),
                        files: 3,
                        inventory: Some("[]".to_owned()),
                        inputs: Inputs::default(),
                    };
                    outcome.render = Some(Arc::new(render));
                }
                Step::FetchTarget => outcome.target_tip = Some(commit('b')),
                Step::Compare => outcome.change = Some(Counts { added: 1, changed: 0, removed: 0 }),
                _ => {}
            }
        }
        outcome
    }

    pub fn failed_with(step: Step, failure: Failure) -> Outcome {
        let mut outcome = up_to(step);
        outcome.steps.push((step, StepResult::Failed(failure)));
        outcome
    }

    pub fn failed(step: Step, kind: Kind) -> Outcome {
        failed_with(step, Failure::of(kind, "why"))
    }

    /// It was published as `c`.
    pub fn published() -> Outcome {
        let mut outcome = up_to(Step::Publish);
        outcome.steps.push((Step::Publish, StepResult::Passed(Some("published".to_owned()))));
        let published = Published::example(commit('c'), Counts { added: 1, changed: 0, removed: 0 });
        Outcome { published: Some(Arc::new(published)), target_tip: Some(commit('c')), ..outcome }
    }

    /// A `DiffOnly` env has found this many new files.
    pub fn compared(added: usize) -> Outcome {
        let mut outcome = up_to(Step::Plan);
        let result = match added {
            0 => StepResult::Passed(Some("no difference".to_owned())),
            _ => StepResult::Withheld { reason: crate::api::reason::DIFF_NON_EMPTY, message: "differs".to_owned() },
        };
        outcome.steps.push((Step::Compare, result));
        Outcome { change: Some(Counts { added, changed: 0, removed: 0 }), ..outcome }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::examples::{commit, published};
    use super::*;

    #[test]
    fn an_outcome_that_is_carried_over_has_each_step_once_and_the_new_commit() {
        let mut polled = Outcome { commit: Some(commit('d')), ..Outcome::default() };
        for step in &Step::VARIANTS[..2] {
            assert!(polled.record(*step, Ok(Done::saying("anew".to_owned(), ()))).is_ok());
        }
        let continued = polled.continued_as(&published());
        let is_new = |result: &StepResult| matches!(result, StepResult::Passed(Some(message)) if message == "anew");
        assert_eq!(continued.steps().iter().map(|(step, _)| *step).collect::<Vec<_>>(), Step::VARIANTS);
        assert_eq!(continued.steps().iter().filter(|(_, result)| is_new(result)).count(), 2);
        assert_eq!((continued.commit, continued.target_tip), (Some(commit('d')), Some(commit('c'))));
    }
}
