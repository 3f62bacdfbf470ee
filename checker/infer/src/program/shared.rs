//! Questions about the program, from any thread. One that is new goes to the thread that can answer it.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};

use dashmap::DashMap;
use det_check_ir::{self as ir, AdtId, Crate, CrateId, MethodOwner, Span, StaticId, TraitId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::{Body, Expr, ExprKind};
use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::import::Importer;
use super::item::{Adt, Function, Item, Kind, Owner, Static, Trait, TraitRef, TyKind};
use super::journal::{Contents, Journal};
use super::links::{Outdated, outdated};
use super::question::{Answer, Question};
use super::reads::{self, Read};
use super::start::{self, Edit, Start};
use super::tables::{BodyRow, Tables};
use crate::archive::Lazy;
use crate::limits::STACK_BYTES;

type Errand = Box<dyn FnOnce(&mut Importer<'_>) + Send>;

pub(crate) struct Program {
    contents: Arc<Contents>,
    /// The front end's handles for the functions and initialisers that an edit has touched.
    pub(crate) edited: Vec<ir::FnId>,
    tables: Arc<Tables>,
    errands: mpsc::Sender<Errand>,
    answers: DashMap<Question, Answer, FxBuildHasher>,
    substituted: DashMap<TypeArgs, FxHashMap<Ty, Ty>, FxBuildHasher>,
    is_outdated: AtomicBool,
}

/// The content of an answer, which is of the given variant.
macro_rules! answer {
    ($program:expr, $question:expr, $variant:ident) => {
        match $program.answer($question) {
            Answer::$variant(content) => content,
            _ => unreachable!("a question has one kind of answer"),
        }
    };
}

impl Deref for Program {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        &self.contents
    }
}

impl Program {
    /// Reads every body, or else the edited ones, and then runs `work` on a thread with a large stack while this thread
    /// answers what is still asked. `on_body` hears how many bodies of how many have been read.
    pub(crate) fn serve<R: Send>(
        source: &dyn ir::Program,
        edit: Option<Edit<'_>>,
        on_body: &dyn Fn(usize, usize),
        work: impl FnOnce(&Program) -> R + Send,
    ) -> R {
        let mut importer = Importer::new(source);
        let Start { contents, answers: known, edited } = match edit {
            Some(edit) => start::after(&mut importer, edit),
            None => start::afresh(&mut importer, on_body),
        };
        let ((errands, sent), (answers, substituted, is_outdated)) = (mpsc::channel(), Default::default());
        let tables = importer.tables.clone();
        let program = Program { contents, edited, tables, errands, answers, substituted, is_outdated };
        known.into_iter().for_each(|(question, answer)| program.learn(question, answer));
        std::thread::scope(|scope| {
            let worker =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(&program));
            // The errands end when the worker drops the program.
            sent.into_iter().for_each(|errand| errand(&mut importer));
            worker.expect("the system can start a thread").join().unwrap_or_else(|payload| resume_unwind(payload))
        })
    }

    /// Unwinds with [`Outdated`] if a question has done so, which whoever asked it may have caught.
    pub(crate) fn confirm(&self) {
        if self.is_outdated.load(Relaxed) {
            outdated();
        }
    }

    /// What this run has learned, unless the front end's identities do not last.
    pub(crate) fn take_journal(&self) -> Option<Journal> {
        self.digest.and_then(|_| self.ask(|it| it.take_journal()))
    }

    pub(crate) fn krate(&self, id: CrateId) -> &Crate {
        &self.crate_row(id).0
    }

    /// Whether it is a dependency whose functions have bodies.
    pub(crate) fn is_open(&self, id: CrateId) -> bool {
        self.crate_row(id).1
    }

    fn crate_row(&self, id: CrateId) -> &(Crate, bool) {
        let known = || self.tables.krate(id)?.get();
        known().unwrap_or_else(|| {
            self.ask(move |it| it.tables.add_crate(id, Crate::clone(&it.source.krate(id)), it.source.is_open(id)));
            known().expect("it has just been imported")
        })
    }

    pub(crate) fn function(&self, id: FnId) -> &Function {
        self.tables.function(id).function.get().expect("a function is described before its handle is given out")
    }

    /// Absent outside the workspace and the open dependencies, and for a declaration without a body.
    pub(crate) fn body(&self, id: FnId) -> Option<&Body> {
        let row = self.body_row(id)?;
        if row.in_workspace {
            reads::note(Read::Body(id));
        }
        Some(&row.body)
    }

    pub(crate) fn own_body(&self, id: FnId) -> Option<&Body> {
        self.has_own_body(id).then(|| self.body(id))?
    }

    pub(crate) fn has_own_body(&self, id: FnId) -> bool {
        self.krate(self.function(id).krate).in_workspace && self.body_row(id).is_some()
    }

    /// The types of the first variables of a body. Unlike the body, they are no [`Read`].
    pub(crate) fn body_params(&self, id: FnId) -> Option<&[Ty]> {
        self.body_row(id).map(|row| &*row.params)
    }

    /// The number of expressions of a body. Whoever keeps a result must look after this by itself.
    pub(crate) fn body_size(&self, id: FnId) -> Option<u32> {
        self.body_row(id).map(|row| row.size)
    }

    /// It is equal to an earlier one exactly if the body has only moved since.
    pub(crate) fn body_version(&self, id: FnId) -> Option<&Lazy<Body>> {
        self.body_row(id).map(|row| &row.body)
    }

    fn body_row(&self, id: FnId) -> Option<&BodyRow> {
        self.row(|tables| Some(&tables.function(id).body), Question::Body(id)).as_ref()
    }

    /// Lets the front end type several bodies at once.
    pub(crate) fn expect_bodies(&self, ids: impl Iterator<Item = FnId>) {
        let unread: Vec<_> = ids.filter(|id| self.tables.function(*id).body.get().is_none()).collect();
        if unread.len() > 1 {
            self.ask(move |it| {
                it.source.expect_bodies(&Vec::from_iter(unread.iter().map(|id| it.source_function(*id))))
            });
        }
    }

    /// The function at whatever type arguments its caller chooses.
    pub(crate) fn any_instance(&self, function: FnId) -> Instance {
        Instance { function, args: vec![self.caller; self.function(function).type_params as usize].into() }
    }

    /// Those of the workspace's functions, initialisers and closures.
    pub(crate) fn bodies(&self) -> Vec<(FnId, &Body)> {
        self.bodies_of(|_| true)
    }

    pub(crate) fn bodies_of(&self, is_wanted: impl Fn(FnId) -> bool) -> Vec<(FnId, &Body)> {
        let initializers = self.statics.iter().filter_map(|id| self.static_(*id).initializer);
        let (mut pending, mut all): (Vec<_>, Vec<_>) =
            (self.functions.iter().copied().chain(initializers).filter(|it| is_wanted(*it)).collect(), Vec::new());
        while let Some(id) = pending.pop() {
            let Some(body) = self.body(id) else { continue };
            body.value.for_each_inside(&mut |expr| {
                pending.extend(if let ExprKind::Closure { body, .. } = expr.kind { Some(body) } else { None })
            });
            all.push((id, body));
        }
        all
    }

    /// Visits each expression of a function and of its closures.
    pub(crate) fn for_each_expression<'p>(&'p self, id: FnId, visit: &mut dyn FnMut(&'p Expr)) {
        let Some(body) = self.body(id) else { return };
        body.value.for_each_inside(&mut |expr| {
            visit(expr);
            if let ExprKind::Closure { body, .. } = expr.kind {
                self.for_each_expression(body, visit);
            }
        });
    }

    pub(crate) fn adt(&self, id: AdtId) -> &Adt {
        self.row(|tables| tables.adt(id), Question::Adt(id))
    }

    pub(crate) fn trait_(&self, id: TraitId) -> &Trait {
        self.row(|tables| tables.trait_(id), Question::Trait(id))
    }

    pub(crate) fn static_(&self, id: StaticId) -> &Static {
        self.row(|tables| tables.static_(id), Question::Static(id))
    }

    pub(crate) fn bounds(&self, id: FnId) -> &[TraitRef] {
        self.tables.function(id).bounds.get_or_init(|| answer!(self, Question::Bounds(id), Traits))
    }

    pub(crate) fn kind(&self, ty: Ty) -> TyKind<'_> {
        self.tables.ty(ty).kind.borrowed()
    }

    /// The arguments of a data type, the fields of a tuple, or the one type behind a slice or a pointer.
    pub(crate) fn type_args(&self, ty: Ty) -> &[Ty] {
        match &self.tables.ty(ty).kind {
            Kind::Adt(_, args) | Kind::Tuple(args) => args,
            Kind::Slice(inner) | Kind::Ref { target: inner, .. } | Kind::RawPointer(inner) => {
                std::slice::from_ref(inner)
            }
            _ => &[],
        }
    }

    /// The closure, `async` block or function that every value of the type is.
    pub(crate) fn code(&self, ty: Ty) -> Option<&Instance> {
        self.tables.ty(ty).code.as_ref()
    }

    /// How deeply its type arguments nest.
    pub(crate) fn depth(&self, ty: Ty) -> u32 {
        self.tables.ty(ty).depth
    }

    /// If not, nothing that is done with a value of the type runs code of the workspace.
    pub(crate) fn may_be_local(&self, ty: Ty) -> bool {
        self.tables.ty(ty).may_be_local
    }

    /// The same for the code of open dependencies.
    pub(crate) fn may_be_open(&self, ty: Ty) -> bool {
        self.tables.ty(ty).may_be_open
    }

    /// A tuple, a slice or a reference.
    pub(crate) fn make_type(&self, kind: Kind<TypeArgs>) -> Ty {
        answer!(self, Question::MakeType(kind), Type).unwrap_or(self.unknown)
    }

    pub(crate) fn substitute(&self, ty: Ty, args: &[Ty]) -> Ty {
        let row = self.tables.ty(ty);
        match row.kind {
            _ if args.is_empty() || !row.is_generic => ty,
            Kind::Param(index) => args.get(index as usize).copied().unwrap_or(ty),
            _ => {
                let known = self.substituted.get(args).and_then(|known| known.get(&ty).copied());
                known.unwrap_or_else(|| self.substitute_each(&[ty], args)[&ty])
            }
        }
    }

    pub(crate) fn substitute_all(&self, types: &TypeArgs, args: &[Ty]) -> TypeArgs {
        if args.is_empty() { types.clone() } else { types.iter().map(|ty| self.substitute(*ty, args)).collect() }
    }

    /// What each of the types becomes, at the cost of one question.
    pub(crate) fn substitute_each(&self, types: &[Ty], args: &[Ty]) -> FxHashMap<Ty, Ty> {
        let mut found = FxHashMap::default();
        if let Some(known) = self.substituted.get(args) {
            found.extend(types.iter().filter_map(|ty| Some((*ty, *known.get(ty)?))));
        }
        let missing: Vec<_> = types.iter().copied().filter(|ty| !found.contains_key(ty)).collect();
        if !missing.is_empty() {
            let question = Question::Substitute { types: missing.as_slice().into(), args: args.into() };
            found.extend(missing.into_iter().zip(answer!(self, question, Types).iter().copied()));
        }
        found
    }

    /// `<ty as IntoIterator>::Item`, if there is one.
    pub(crate) fn item_type(&self, ty: Ty) -> Option<Ty> {
        *self.tables.ty(ty).item.get_or_init(|| answer!(self, Question::ItemType(ty), Type))
    }

    /// The workspace's code for a trait method at these type arguments.
    pub(crate) fn resolve(&self, method: &Instance) -> Option<Instance> {
        let Owner::Trait(owner) = self.function(method.function).owner else { return None };
        let declared = self.trait_(owner);
        // The workspace cannot implement another crate's trait for other crates' types.
        let may_be_local =
            || method.args.iter().any(|ty| self.may_be_local(*ty)) || self.krate(declared.krate).in_workspace;
        if declared.impls.is_empty() || !may_be_local() {
            return None;
        }
        answer!(self, Question::Resolve(method.clone()), Instance)
    }

    /// The code of an open dependency for a trait method at these type arguments.
    pub(crate) fn resolve_in_dependencies(&self, method: &Instance) -> Option<Instance> {
        let function = self.function(method.function);
        if !self.is_open(function.krate) && !method.args.iter().any(|ty| self.may_be_open(*ty)) {
            return None;
        }
        answer!(self, Question::ResolveInDependencies(method.clone()), Instance)
    }

    /// The types that an open dependency implements its own trait for.
    pub(crate) fn implementors(&self, id: TraitId) -> Vec<Ty> {
        let mut all = answer!(self, Question::Implementors(id), Types).to_vec();
        all.sort_unstable();
        all
    }

    pub(crate) fn derives(&self, id: TraitId, adt: AdtId) -> bool {
        answer!(self, Question::Derives(id, adt), Flag)
    }

    /// That of a span in a function of an open dependency.
    pub(crate) fn place(&self, function: FnId, span: Span) -> Option<String> {
        span.file.is_foreign().then(|| answer!(self, Question::Place(function, span), Text))?
    }

    pub(crate) fn note(&self, id: CrateId) -> Option<String> {
        self.ask(move |it| it.source.note(id))
    }

    pub(crate) fn keep_note(&self, id: CrateId, text: String) {
        self.ask(move |it| it.source.keep_note(id, &text));
    }

    /// What a path names: one item for each version of its crate in the build.
    pub(crate) fn lookup(&self, path: &str) -> Vec<Item> {
        answer!(self, Question::Lookup(path.to_owned()), Items)
    }

    pub(crate) fn idle_qualifiers(&self) -> Vec<(ir::Annotation, CrateId)> {
        answer!(self, Question::IdleQualifiers, Qualifiers)
    }

    pub(crate) fn lacks_ord(&self, ty: Ty) -> bool {
        answer!(self, Question::LacksOrd(ty), Flag)
    }

    pub(crate) fn field_span(&self, adt: AdtId, variant: u32, index: u32) -> Option<Span> {
        answer!(self, Question::FieldSpan(adt, variant, index), Span)
    }

    pub(crate) fn crates_named(&self, name: &str) -> Vec<CrateId> {
        let name = name.to_owned();
        self.ask(move |it| it.source.crates_named(&name))
    }

    pub(crate) fn method_names(&self, owner: MethodOwner<'static>) -> Vec<String> {
        self.ask(move |it| match owner {
            MethodOwner::Adt(id) => it.source.method_names(MethodOwner::Adt(it.source_adt(id))),
            built_in => it.source.method_names(built_in),
        })
    }

    fn row<'s, T>(&'s self, find: impl Fn(&'s Tables) -> Option<&'s OnceLock<T>>, question: Question) -> &'s T {
        let known = || find(&self.tables)?.get();
        known().unwrap_or_else(|| {
            self.ask(move |it| it.ask(question));
            known().expect("it has just been imported")
        })
    }

    fn answer(&self, question: Question) -> Answer {
        let known = self.answers.get(&question).map(|it| it.clone());
        known.unwrap_or_else(|| {
            let asked = question.clone();
            let answer = self.ask(move |it| it.ask(asked));
            self.learn(question, answer.clone());
            answer
        })
    }

    fn learn(&self, question: Question, answer: Answer) {
        match (question, answer) {
            (Question::Substitute { types, args }, Answer::Types(results)) => {
                self.substituted.entry(args).or_default().extend(types.iter().copied().zip(results.iter().copied()));
            }
            (question, answer) => _ = self.answers.insert(question, answer),
        }
    }

    /// A panic in the answer goes on in the thread that asked.
    fn ask<R: Send + 'static>(&self, question: impl FnOnce(&mut Importer<'_>) -> R + Send + 'static) -> R {
        let (reply, answer) = mpsc::sync_channel(1);
        let errand: Errand = Box::new(move |importer| {
            _ = reply.send(catch_unwind(AssertUnwindSafe(|| {
                let answer = question(importer);
                importer.finish();
                answer
            })));
        });
        self.errands.send(errand).expect("questions are answered for as long as the program exists");
        answer.recv().expect("each question is answered").unwrap_or_else(|payload| {
            self.is_outdated.fetch_or(payload.is::<Outdated>(), Relaxed);
            resume_unwind(payload)
        })
    }
}
