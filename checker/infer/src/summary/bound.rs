//! Keeping a summary small, however many parts of its input it mentions.
//!
//! The paths that it mentions form a tree. Where that has too many branches, all below one path merge.

use std::collections::BTreeSet;

use super::effects::{Channel, Destination, Effects, Output};
use super::footprint::Footprint;
use crate::domain::{
    Access, Facets, Fact, InputLabel, InputPath, Leaf, Location, Measure, Place, Projection, Referent, Rewrite, Shape,
    Slot, Store, Taint, Value,
};
use crate::limits::{LEAST_SHARE, WEIGHT_OF_A_LOCATION};

pub(super) struct Cuts {
    /// The paths below which nothing is told apart. Sorted.
    paths: Vec<InputPath>,
    /// Vague memory is only told apart by the parameter that leads to it.
    merges_vague: bool,
}

impl Cuts {
    /// Absent if the footprint is small enough.
    pub(super) fn of(footprint: &Footprint, room: usize) -> Option<Cuts> {
        let weight =
            |path: InputPath| if footprint.locations.binary_search(&path).is_ok() { WEIGHT_OF_A_LOCATION } else { 1 };
        if footprint.size() + WEIGHT_OF_A_LOCATION * footprint.locations.len() <= room {
            return None;
        }
        let paths: BTreeSet<_> = footprint.paths().chain(footprint.locations.iter().copied()).collect();
        let paths: Vec<_> = paths.into_iter().map(|path| (path, weight(path))).collect();
        let mut cuts = Cuts { paths: Vec::new(), merges_vague: false };
        cuts.share(
            paths.chunk_by(|a, b| a.0.root_path() == b.0.root_path()).map(|it| (it[0].0.root_path(), it)).collect(),
            room,
        );
        let vague = footprint.locations.iter().filter(|it| it.is_vague() || cuts.above(it).is_some());
        cuts.merges_vague = vague.count() * 4 * WEIGHT_OF_A_LOCATION > room;
        (cuts.merges_vague || !cuts.paths.is_empty()).then_some(cuts)
    }

    /// Tells apart nothing but the parameters, their targets and the statics.
    pub(super) fn at_the_roots(footprint: &Footprint) -> Cuts {
        let mut paths: Vec<_> = footprint.paths().map(outermost).collect();
        paths.sort_unstable();
        // A pointer sorts just before its target.
        paths.dedup_by(|later, earlier| {
            let is_target = later.starts_with(earlier);
            *earlier = if is_target { *later } else { *earlier };
            is_target
        });
        Cuts { paths, merges_vague: true }
    }

    /// Divides the room between the parts of one path. Small parts get all that they need.
    fn share(&mut self, parts: Vec<(InputPath, &[(InputPath, usize)])>, mut room: usize) {
        let weight = |paths: &[(InputPath, usize)]| paths.iter().map(|(_, weight)| weight).sum::<usize>();
        let mut weights: Vec<_> = parts.iter().map(|(_, paths)| weight(paths)).collect();
        weights.sort_unstable();
        let mut share = room;
        for (own, count) in weights.iter().zip((1..=weights.len()).rev()) {
            share = room / count;
            if *own > share {
                break;
            }
            room -= own;
        }
        let share = share.max(LEAST_SHARE);
        for (path, paths) in parts.into_iter().filter(|(_, paths)| weight(paths) > share) {
            let next = |it: &InputPath| it.accesses().find(|(_, longer)| *longer > path);
            let below = paths.iter().position(|(it, _)| *it != path).map_or(&[][..], |at| &paths[at..]);
            let inner: Vec<_> =
                below.chunk_by(|a, b| next(&a.0) == next(&b.0)).filter_map(|it| Some((next(&it[0].0)?, it))).collect();
            // The fields of a parameter itself, or of what it points to, always stay apart.
            let is_outermost =
                path.accesses().all(|(access, _)| access.is_indirect() || matches!(access, Access::Captures(_)));
            let are_fields = inner
                .iter()
                .all(|((access, _), _)| matches!(access, Access::Field(_) | Access::Inside) || access.is_indirect());
            if path.is_inside() || inner.is_empty() {
                continue;
            }
            if is_outermost && are_fields || 2 * inner.len() <= share {
                self.share(inner.into_iter().map(|((_, path), paths)| (path, paths)).collect(), share);
            } else {
                self.paths.push(path);
            }
        }
    }

    /// The cut that the path goes on past.
    pub(super) fn above(&self, path: &InputPath) -> Option<InputPath> {
        let before = self.paths[..self.paths.partition_point(|cut| cut < path)].last()?;
        path.starts_with(before).then_some(*before)
    }

    pub(super) fn store(&self, store: &Store, effects: &Effects) -> Store {
        let mut new = store.clone();
        new.retain(|_| false);
        for (location, slot) in store.slots() {
            let mut slot = Slot { value: self.value(&slot.value), ..slot.clone() };
            let merged = location.input().and_then(|path| self.merged(path)).map(Location::Input);
            if let Some(merged) = merged {
                let written = effects
                    .written
                    .iter()
                    .filter(|it| it.location == *location)
                    .map(|it| slot.value.project(it.outer_fields()));
                let value = written
                    .fold(Value::Never, |all, it| all.join(&it.detached().concretized().flattened().without_memory()));
                slot = new.slot(merged).join(&Slot { value, ..slot });
            }
            new.set(
                merged.unwrap_or(*location),
                new.get(*location).filter(|_| merged.is_none()).map_or(slot.clone(), |it| it.join(&slot)),
            );
        }
        new
    }

    pub(super) fn effects(&self, mut effects: Effects) -> Effects {
        let whole = |place: Place| {
            place.location.input().and_then(|path| self.merged(path)).map_or(place, |it| Place::at(Location::Input(it)))
        };
        effects.written = std::mem::take(&mut effects.written).into_iter().map(whole).collect();
        for (Destination { channel, via }, output) in std::mem::take(&mut effects.outputs) {
            let channel = match channel {
                Channel::Caller(path, exit) => {
                    Channel::Caller(self.above(&path).map_or(path, |cut| cut.inside()), exit)
                }
                Channel::Stored(path) => Channel::Stored(self.merged(path).unwrap_or(path)),
                other => other,
            };
            let (value, condition) = (self.taint(&output.value), self.taint(&output.condition));
            effects.add_output(Destination { channel, via }, Output { value, condition, ..output });
        }
        effects
    }

    /// The location that stands for this one, if that is another.
    fn merged(&self, location: InputPath) -> Option<InputPath> {
        let holder = self.above(&location).or(location.is_vague().then_some(location))?;
        let holder = if self.merges_vague { outermost(holder) } else { holder };
        Some(holder.inside().through(location.split_last()?.1)).filter(|it| *it != location)
    }
}

impl Rewrite for Cuts {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels || measure.inputs || measure.referents
    }

    fn taint(&self, taint: &Taint) -> Taint {
        if taint
            .inputs()
            .iter()
            .all(|label| self.above(&label.path).is_none() && !(self.merges_vague && label.path.is_vague()))
        {
            return taint.clone();
        }
        let larger = |label: &InputLabel| match self.above(&label.path) {
            Some(cut) => label.widened_to(cut),
            None if label.path.location() == Some(label.path) => {
                InputLabel { path: self.merged(label.path).unwrap_or(label.path), ..*label }
            }
            None => *label,
        };
        taint.without_inputs().union(&taint.inputs().iter().map(larger).collect::<crate::domain::InputSet>().into())
    }

    fn place(&self, place: &Place) -> Vec<Place> {
        let merged = place.location.input().and_then(|path| self.merged(path));
        vec![merged.map_or_else(|| place.clone(), |it| Place::at(Location::Input(it)).project(Projection::Inside))]
    }

    fn value(&self, value: &Value) -> Value {
        if !self.affects(value.measure()) {
            return value.clone();
        }
        self.level(value, &mut |child| self.value(child)).edit(|node| {
            let Shape::Leaf(Leaf { inputs, referents, fact }) = &mut node.shape else { return };
            for path in inputs.iter().filter(|path| self.above(path).is_some()) {
                node.taint.add(&self.taint(&Taint::of_inputs(&[*path], Facets::WHOLE)));
                referents.push(Referent::inside(path));
                fact.take_if(|fact| *fact == Fact::Input);
            }
            inputs.retain(|path| self.above(path).is_none());
            for referent in referents.iter_mut() {
                if let Referent::Inside(path, _) = referent {
                    *path = self.above(path).map_or(*path, |cut| cut.inside());
                }
            }
            *referents = Referent::normalize(std::mem::take(referents));
        })
    }
}

/// The root of a path, or its target if that is a pointer.
fn outermost(path: InputPath) -> InputPath {
    path.accesses().take_while(|(access, _)| *access == Access::Deref).last().map_or(path.root_path(), |(_, it)| it)
}
