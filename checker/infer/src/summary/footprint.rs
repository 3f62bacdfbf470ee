//! The parts of its input that a summary mentions, and what it would help to know of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::{Facets, InputPath, Label, Location, Referent, Shape, Taint, Value};

/// Something that a body asks of an input. Without an answer it takes the safe one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Question {
    /// Which closure, function or concrete type is it?
    Type,
    /// Is it unordered, and what is unique in it?
    Order,
    /// Which of its parts vary?
    Varies,
    /// Which thread is it the handle of?
    Thread,
    Empty,
    /// Which variant, or which `bool`, is it, if it can only be one?
    Variant,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// Sorted.
    mentions: Vec<(InputPath, Use)>,
    /// Sorted.
    questions: Vec<(InputPath, Question)>,
    /// The memory that any of those paths leads through. Sorted, so each comes after what points to it.
    pub(crate) locations: Vec<InputPath>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub(crate) struct Use: u8 {
        /// Something depends on the input.
        const READ = 1;
        /// Something is the input.
        const COPIED = 2;
        /// Something depends on all of its parts too.
        const READ_WHOLE = 4;
    }
}

#[derive(Default)]
pub(crate) struct FootprintBuilder {
    mentions: BTreeMap<InputPath, Use>,
    questions: BTreeSet<(InputPath, Question)>,
}

impl Footprint {
    /// How the input at this very path is used.
    pub(crate) fn use_at(&self, path: &InputPath) -> Use {
        self.from(path).next().filter(|(it, _)| it == path).map_or(Use::empty(), |(_, used)| *used)
    }

    /// How it and its parts are used, short of what its pointers lead to. Absent if they are not mentioned.
    pub(crate) fn use_within(&self, path: &InputPath) -> Option<Use> {
        self.from(path).filter(|(it, _)| !it.leaves(path)).map(|(_, used)| *used).reduce(Use::union)
    }

    pub(crate) fn asks(&self, path: &InputPath, question: Question) -> bool {
        self.questions.binary_search(&(*path, question)).is_ok()
    }

    /// Whether anything that depends on more than a value's [hints](crate::domain::Measure) is asked of
    /// the input or its parts.
    pub(crate) fn asks_within(&self, path: &InputPath) -> bool {
        let rest = &self.questions[self.questions.partition_point(|(it, _)| it < path)..];
        rest.iter().take_while(|(it, _)| it.starts_with(path)).any(|(_, question)| *question != Question::Order)
    }

    pub(crate) fn questions(&self) -> &[(InputPath, Question)] {
        &self.questions
    }

    pub(crate) fn size(&self) -> usize {
        self.mentions.len()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = InputPath> {
        self.mentions.iter().map(|(path, _)| *path)
    }

    fn from<'f>(&'f self, path: &'f InputPath) -> impl Iterator<Item = &'f (InputPath, Use)> {
        let rest = &self.mentions[self.mentions.partition_point(|(it, _)| it < path)..];
        rest.iter().take_while(|(it, _)| it.starts_with(path))
    }
}

impl FootprintBuilder {
    pub(crate) fn mention(&mut self, path: InputPath, used: Use) {
        *self.mentions.entry(path).or_default() |= used;
    }

    pub(crate) fn ask(&mut self, path: InputPath, question: Question) {
        self.questions.insert((path, question));
        self.mention(
            path,
            if matches!(question, Question::Thread | Question::Varies) {
                Use::READ | Use::READ_WHOLE
            } else {
                Use::READ
            },
        );
    }

    pub(crate) fn add_taint(&mut self, taint: &Taint) {
        let given = taint.labels().filter_map(|label| match label {
            Label::Given { path, facets } => Some((*path, *facets)),
            _ => None,
        });
        for (path, facets) in taint.inputs().iter().map(|label| (label.path, label.facets)).chain(given) {
            self.mention(
                path,
                if facets.intersects(Facets::WHOLE | Facets::LENGTH) { Use::READ | Use::READ_WHOLE } else { Use::READ },
            );
            if facets.singles_out_order() {
                self.questions.insert((path, Question::Order));
            }
        }
    }

    pub(crate) fn add_value(&mut self, value: &Value) {
        let Some(node) = value.node().filter(|_| !value.is_plain()) else { return };
        self.add_taint(&node.taint);
        node.symbolic.iter().for_each(|symbolic| self.add_taint(&symbolic.chosen));
        match &node.shape {
            Shape::Leaf(leaf) => {
                leaf.inputs.iter().for_each(|path| self.mention(*path, Use::COPIED));
                for referent in &leaf.referents {
                    match referent {
                        Referent::Inside(path, _) => self.mention(*path, Use::empty()),
                        Referent::Pointer(place) => self.add_location(place.location),
                        Referent::Cell(location) => self.add_location(*location),
                        _ => {}
                    }
                }
            }
            Shape::Sequence(sequence) => [&sequence.len, &sequence.order].into_iter().for_each(|it| self.add_taint(it)),
            Shape::Data(_) => {}
        }
        node.shape.for_each_child(&mut |child| self.add_value(child));
    }

    pub(crate) fn add_location(&mut self, location: Location) {
        location.input().into_iter().for_each(|path| self.mention(path, Use::empty()));
    }

    pub(crate) fn finish(self) -> Footprint {
        let mut locations = BTreeSet::new();
        for path in self.mentions.keys() {
            let mut next = path.location();
            while let Some(location) = next.filter(|it| locations.insert(*it)) {
                next = location.split_last().and_then(|(before, _)| before.location());
            }
        }
        Footprint {
            mentions: self.mentions.into_iter().collect(),
            questions: self.questions.into_iter().collect(),
            locations: locations.into_iter().collect(),
        }
    }
}
