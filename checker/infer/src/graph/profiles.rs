//! The cheap pass over dependencies: one look at each expression that a function may lead to.
//!
//! A profile depends on the dependency alone, and so the front end can keep it for other runs and other projects.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dashmap::DashMap;
use det_check_ir::spec::{Class, TraitClass};
use det_check_ir::{CrateId, TraitId};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::erasures::Erasure;
use crate::body::coarse::glance;
use crate::domain::{Code, Store, Value};
use crate::facts::{Content, Facts, Profile, Profiles};
use crate::limits::{
    LONGEST_PLAIN_CODE, LONGEST_SMALL_CODE, LONGEST_SURVEYED_CODE, LONGEST_WAY_IN_LARGE_CODE, LONGEST_WAY_TO_EFFECTS,
};
use crate::program::{Body, Cast, Expr, ExprKind, FnId, Instance, Owner, Ty, TyKind, reads};
use crate::summary::{Request, Signature, Subject, Summaries, Summary, SummaryId};

pub(crate) struct Surveyor<'a> {
    /// By these, every body of an open dependency is analysed, and nothing is known of the workspace.
    facts: Facts<'a>,
    profiles: DashMap<FnId, Profile, FxBuildHasher>,
    looks: DashMap<Subject, Arc<Look>, FxBuildHasher>,
    notes: Mutex<BTreeMap<CrateId, Note>>,
}

/// What one subject shows by itself.
struct Look {
    own: Profile,
    callees: Vec<Subject>,
}

/// The profiles of one crate's functions, by their fingerprints.
struct Note {
    profiles: BTreeMap<u64, Profile>,
    has_grown: bool,
}

/// Answers each request with a summary that does nothing, and remembers it.
struct Recorder<'r> {
    facts: Facts<'r>,
    nothing: Arc<Summary>,
    callees: RefCell<Vec<Subject>>,
}

impl<'a> Surveyor<'a> {
    pub(crate) fn new(facts: Facts<'a>) -> Surveyor<'a> {
        Surveyor { facts, profiles: DashMap::default(), looks: DashMap::default(), notes: Mutex::default() }
    }

    /// Hands what is new to the front end.
    pub(crate) fn keep_notes(&self) {
        for (krate, note) in self.notes().iter().filter(|(_, note)| note.has_grown) {
            let lines = note.profiles.iter().map(|(function, profile)| format!("{function} {}\n", profile.bits()));
            self.facts.program.keep_note(*krate, lines.collect());
        }
    }

    fn with_note<R>(&self, id: FnId, use_it: impl FnOnce(&mut Note) -> R) -> R {
        let krate = self.facts.program.function(id).krate;
        let entry = |line: &str| {
            let (function, profile) = line.split_once(' ')?;
            Some((function.parse().ok()?, Profile::from_bits(profile.parse().ok()?)?))
        };
        let read = || {
            let text = self.facts.program.note(krate).unwrap_or_default();
            Note { profiles: text.lines().filter_map(entry).collect(), has_grown: false }
        };
        use_it(self.notes().entry(krate).or_insert_with(read))
    }

    fn notes(&self) -> MutexGuard<'_, BTreeMap<CrateId, Note>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn survey(&self, id: FnId) -> Profile {
        let program = self.facts.program;
        if program.body(id).is_none() {
            return Profile::TOO_LONG;
        }
        let mut subjects: IndexSet<_, FxBuildHasher> = [Subject::Body(program.any_instance(id))].into_iter().collect();
        let (mut profile, mut with_effect) = (Profile::empty(), IndexSet::<_, FxBuildHasher>::default());
        let mut callers: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        let mut done = 0;
        while done < subjects.len() {
            let wave = done..subjects.len();
            program.expect_bodies(subjects[wave.clone()].iter().filter_map(|it| Some(it.body()?.function)));
            done = wave.end;
            for at in wave {
                let look = self.look(&subjects[at]);
                let own =
                    if at == 0 && look.own.contains(Profile::ADDRESS) { look.own | Profile::EFFECT } else { look.own };
                profile |= own;
                with_effect.extend(own.intersects(Profile::EFFECT | Profile::STATE).then_some(at));
                look.callees
                    .iter()
                    .for_each(|it| callers.entry(subjects.insert_full(it.clone()).0).or_default().push(at));
                if subjects.len() > LONGEST_SURVEYED_CODE {
                    return Profile::TOO_LONG;
                }
            }
        }
        for next in 0.. {
            let Some(callee) = with_effect.get_index(next) else { break };
            with_effect.extend(callers.remove(callee).unwrap_or_default());
        }
        profile.set(Profile::LONG, subjects.len() > LONGEST_PLAIN_CODE);
        let longest_way =
            if subjects.len() > LONGEST_SMALL_CODE { LONGEST_WAY_IN_LARGE_CODE } else { LONGEST_WAY_TO_EFFECTS };
        profile.set(Profile::TOO_LONG, profile.has_effect() && with_effect.len() > longest_way);
        profile
    }

    fn look(&self, subject: &Subject) -> Arc<Look> {
        let known = self.looks.get(subject).map(|it| it.clone());
        known.unwrap_or_else(|| {
            let failed = |_| Look { own: Profile::OPAQUE, callees: Vec::new() };
            let look = Arc::new(catch_unwind(AssertUnwindSafe(|| look_at(self.facts, subject))).unwrap_or_else(failed));
            self.looks.insert(subject.clone(), look.clone());
            look
        })
    }
}

impl Profiles for Surveyor<'_> {
    fn of(&self, id: FnId) -> Profile {
        let known = self.profiles.get(&id).map(|it| *it);
        known.unwrap_or_else(|| {
            let noted = self.with_note(id, |note| note.profiles.get(&id.fingerprint()).copied());
            let profile = noted.unwrap_or_else(|| reads::recording(|| self.survey(id)).0);
            self.with_note(id, |note| note.has_grown |= note.profiles.insert(id.fingerprint(), profile).is_none());
            self.profiles.insert(id, profile);
            profile
        })
    }
}

fn look_at(facts: Facts<'_>, subject: &Subject) -> Look {
    let nothing = Arc::new(Summary { result: Value::Det, store: Store::empty(), ..Summary::default() });
    let recorder = Recorder { facts, nothing, callees: RefCell::default() };
    let mut own = glance(facts, &recorder, subject);
    if let Some((instance, body)) = subject.body().and_then(|it| Some((it, facts.program.body(it.function)?))) {
        let machinery = facts.bodies.layout(instance.function).map(|it| it.machinery).unwrap_or_default();
        own.set(Profile::UNSAFE, machinery.is_unsafe);
        own |= if machinery.hashes && machinery.has_seeds || !body.gaps.is_empty() { Profile::OPAQUE } else { own };
        own |= if takes_erased_code(facts, subject, body) { Profile::KEEPS_CODE } else { own };
        body.value.for_each_inside(&mut |expr| {
            let is_cached = machinery.is_cache && matches!(expr.kind, ExprKind::Static(_));
            own |= if is_cached { Profile::empty() } else { recorder.marks(instance, expr) };
        });
    }
    let mut callees = recorder.callees.into_inner();
    callees.retain(|it| it.body().is_none_or(|it| facts.types.is_open(it.function)));
    callees.sort_unstable();
    callees.dedup();
    Look { own, callees }
}

/// A closure's first parameter holds its captures.
fn takes_erased_code(facts: Facts<'_>, subject: &Subject, body: &Body) -> bool {
    let types = facts.types;
    let is_owned_object =
        |ty: Ty| matches!(types.class(ty), Class::Pointer { .. }) && is_erased(facts, types.peeled(ty));
    body.params > 0 && subject.param_types(types).into_iter().any(is_owned_object)
}

fn is_erased(facts: Facts<'_>, ty: Ty) -> bool {
    match facts.types.kind(ty) {
        TyKind::Dyn(id) => id.is_some_and(|id| facts.types.library.trait_class(id) == TraitClass::Active),
        _ => Signature::of_erased(facts.types, ty).is_some(),
    }
}

impl Recorder<'_> {
    /// What the form and the type of an expression show.
    fn marks(&self, instance: &Instance, expr: &Expr) -> Profile {
        let (program, types) = (self.facts.program, self.facts.types);
        let ty = types.referent(program.substitute(expr.ty, &instance.args));
        let is_bytes = matches!(types.kind(ty), TyKind::Slice(element) if types.is_integer(element));
        let by_type = match types.class(ty) {
            Class::SharedCell => Profile::EFFECT,
            Class::Cell => Profile::SHARES,
            _ if types.is_collection(ty) && !is_bytes || types.is_iterator_of_std(ty) => Profile::COLLECTS,
            _ => Profile::empty(),
        };
        let by_form = match &expr.kind {
            ExprKind::Assembly(_) => Profile::OPAQUE,
            ExprKind::Static(id) if program.static_(*id).is_mutable => Profile::STATE,
            ExprKind::Static(id) if types.holds(program.static_(*id).ty, Content::Cell) => Profile::STATE,
            ExprKind::Call { callee, .. } if types.library.function(callee.function, &callee.args).is_none() => {
                let is_unread = match program.function(callee.function).owner {
                    Owner::Foreign => true,
                    Owner::Module | Owner::Inherent(_) if types.is_open(callee.function) => !types.is_analysed(callee),
                    _ => false,
                };
                if is_unread { Profile::OPAQUE } else { Profile::empty() }
            }
            ExprKind::Cast(Cast::Erase { concrete }, _) => {
                let concrete = program.substitute(*concrete, &instance.args);
                self.note_erasure(concrete, program.substitute(expr.ty, &instance.args));
                let is_callers = types.holds(concrete, Content::AnyOfTheCallers) && is_erased(self.facts, ty);
                if is_callers { Profile::KEEPS_CODE } else { Profile::empty() }
            }
            _ => Profile::empty(),
        };
        by_type | by_form
    }
}

impl Summaries for Recorder<'_> {
    fn summary(&self, request: &Request) -> (SummaryId, Arc<Summary>) {
        // Stored code is looked at where it is made.
        if !matches!(request.subject, Subject::Callable(_)) {
            self.callees.borrow_mut().push(request.subject.clone());
        }
        (SummaryId(0), self.nothing.clone())
    }

    fn specialises(&self, _: &Subject) -> bool {
        false
    }

    fn allows(&self, _: &Request) -> bool {
        false
    }

    fn objects(&self, id: Option<TraitId>) -> Arc<[Ty]> {
        id.map_or_else(Arc::default, |id| self.facts.program.implementors(id).into())
    }

    fn callables(&self, _: &Signature) -> Arc<[Code]> {
        Arc::default()
    }

    /// Whoever gets an object may call any of its methods.
    fn note_erasure(&self, concrete: Ty, erased: Ty) {
        let (program, types) = (self.facts.program, self.facts.types);
        let Some(Erasure::Object(Some(id), ty)) = Erasure::of(types, concrete, erased) else { return };
        let traits = [&id].into_iter().chain(&program.trait_(id).supertraits);
        let active = traits.filter(|id| types.library.trait_class(**id) == TraitClass::Active);
        let methods = active.flat_map(|id| &program.trait_(*id).methods);
        self.callees.borrow_mut().extend(methods.filter_map(|it| types.local_impl(*it, &[ty])).map(Subject::Body));
    }
}
