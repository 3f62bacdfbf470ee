//! Sorts tries into distinct outcomes, and describes the first difference in each part.

use std::collections::{BTreeMap, BTreeSet};

use crate::capture::Capture;
use crate::diff;
use crate::error::Result;
use crate::invocation::Invocation;
use crate::report::{Difference, Outcome, Part, Reordered, Series, Status};

/// Further parts that differ, which can only be artifacts, are counted but not described.
const MOST_DIFFERENCES: usize = 20;

/// All that one try showed.
pub(crate) struct Observation {
    pub(crate) number: u32,
    pub(crate) status: Status,
    pub(crate) captures: BTreeMap<Part, Capture>,
    pub(crate) variables: BTreeMap<String, Option<String>>,
}

/// Holds the output of at most two tries, however many there are.
pub(crate) struct Tally {
    first_finished: Option<Observation>,
    first_timed_out: Option<Observation>,
    /// By the outcome's digest.
    outcomes: BTreeMap<[u8; 32], Outcome>,
    differences: BTreeMap<Part, Difference>,
    undescribed: BTreeSet<Part>,
}

impl Observation {
    /// How far a try got before it was stopped is chance, so its output only has to agree up to there.
    pub(crate) fn parts_unlike(&self, other: &Observation) -> Result<Vec<Part>> {
        let mut parts = Vec::from_iter((self.status != other.status).then_some(Part::Status));
        let cut_off = self.timed_out() || other.timed_out();
        for part in self.captures.keys().chain(other.captures.keys()).collect::<BTreeSet<_>>() {
            let differs = match (self.captures.get(part), other.captures.get(part)) {
                (Some(ours), Some(theirs)) if ours.digest == theirs.digest => false,
                (Some(ours), Some(theirs)) if cut_off => {
                    diff::common_start(ours, theirs)?.bytes < ours.kept.min(theirs.kept)
                }
                _ => !cut_off,
            };
            if differs {
                parts.push(part.clone());
            }
        }
        Ok(parts)
    }

    fn timed_out(&self) -> bool {
        self.status == Status::TimedOut
    }

    fn outcome(&self) -> ([u8; 32], Outcome) {
        let mut artifacts = blake3::Hasher::new();
        for (part, capture) in &self.captures {
            if let Part::Artifact(path) = part {
                artifacts.update(path.as_os_str().as_encoded_bytes()).update(b"\0").update(capture.digest.as_bytes());
            }
        }
        let digests = [self.captures[&Part::Stdout].digest, self.captures[&Part::Stderr].digest, artifacts.finalize()];
        let whole = blake3::hash(format!("{:?} {digests:?}", self.status).as_bytes());
        let [stdout, stderr, artifacts] = digests.map(|digest| digest.to_hex()[..16].to_owned());
        (whole.into(), Outcome { count: 0, first_try: self.number, status: self.status, stdout, stderr, artifacts })
    }
}

impl Tally {
    pub(crate) fn new(first: Observation) -> Tally {
        let (digest, outcome) = first.outcome();
        let mut tally = Tally {
            first_finished: None,
            first_timed_out: None,
            outcomes: BTreeMap::from([(digest, Outcome { count: 1, ..outcome })]),
            differences: BTreeMap::new(),
            undescribed: BTreeSet::new(),
        };
        tally.keep_if_first(first);
        tally
    }

    pub(crate) fn distinct(&self) -> usize {
        self.outcomes.len()
    }

    pub(crate) fn add(&mut self, observation: Observation) -> Result<()> {
        let (digest, outcome) = match &self.first_timed_out {
            Some(earlier) if observation.timed_out() && earlier.parts_unlike(&observation)?.is_empty() => {
                earlier.outcome()
            }
            _ => observation.outcome(),
        };
        let outcome = self.outcomes.entry(digest).or_insert(outcome);
        outcome.count += 1;
        if outcome.count == 1 {
            self.describe(&observation)?;
        }
        self.keep_if_first(observation);
        Ok(())
    }

    pub(crate) fn into_series(self, invocation: &Invocation) -> Result<Series> {
        let mut outcomes: Vec<Outcome> = self.outcomes.into_values().collect();
        outcomes.sort_by_key(|outcome| (std::cmp::Reverse(outcome.count), outcome.first_try));
        let tries: u32 = outcomes.iter().map(|outcome| outcome.count).sum();
        let stderr = self.first_finished.as_ref().map(|first| diff::first_line(&first.captures[&Part::Stderr]));
        Ok(Series {
            command: invocation.words(),
            target: invocation.target.clone(),
            test: invocation.test.clone(),
            varies: outcomes.len() > 1,
            rate: f64::from(tries - outcomes[0].count) / f64::from(tries),
            outcomes,
            differences: self.differences.into_values().collect(),
            more_differences: self.undescribed.len(),
            causes: None,
            start_of_stderr: stderr.transpose()?.flatten(),
        })
    }

    fn keep_if_first(&mut self, observation: Observation) {
        let first = if observation.timed_out() { &mut self.first_timed_out } else { &mut self.first_finished };
        first.get_or_insert(observation);
    }

    fn describe(&mut self, later: &Observation) -> Result<()> {
        for earlier in self.first_finished.iter().chain(&self.first_timed_out) {
            for part in earlier.parts_unlike(later)? {
                let captures = earlier.captures.get(&part).zip(later.captures.get(&part));
                let reordered = || captures.map_or(Ok(None), |(ours, theirs)| diff::reordered(ours, theirs));
                if let Some(known) = self.differences.get_mut(&part) {
                    // The claim is about all the tries, so the weakest one stands.
                    if known.reordered.is_some() && !earlier.timed_out() && !later.timed_out() {
                        known.reordered = known.reordered.min(reordered()?);
                    }
                } else if self.differences.len() >= MOST_DIFFERENCES && matches!(part, Part::Artifact(_)) {
                    self.undescribed.insert(part);
                } else {
                    let reordered = reordered()?;
                    self.differences.insert(part.clone(), difference(part, earlier, later, reordered)?);
                }
            }
        }
        Ok(())
    }
}

fn difference(
    part: Part,
    earlier: &Observation,
    later: &Observation,
    reordered: Option<Reordered>,
) -> Result<Difference> {
    let presence = |capture: Option<&Capture>| if capture.is_some() { "(written)" } else { "(not written)" };
    let (position, diff) = match (earlier.captures.get(&part), later.captures.get(&part)) {
        (Some(ours), Some(theirs)) => diff::at_first_difference(ours, theirs)?,
        (None, None) => (None, vec![format!("-{}", earlier.status), format!("+{}", later.status)]),
        (ours, theirs) => (None, vec![format!("-{}", presence(ours)), format!("+{}", presence(theirs))]),
    };
    Ok(Difference {
        part,
        tries: [earlier.number, later.number],
        variables: [earlier.variables.clone(), later.variables.clone()],
        line: position.and_then(|position| position.line),
        offset: position.map(|position| position.offset),
        reordered,
        diff,
    })
}
