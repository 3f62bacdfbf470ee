//! Questions about the program, from any thread. One that is new goes to the thread that can answer it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock, mpsc};

use dashmap::DashMap;
use det_check_ir::{self as ir, AdtId, Crate, CrateId, Gap, MethodOwner, Span, StaticId, TraitId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::{Body, Expr, ExprKind};
use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::import::Importer;
use super::item::{Adt, Function, Item, Kind, Owner, Static, Trait, TraitRef, TyKind};
use super::tables::Tables;
use super::translate::import_body;
use crate::limits::STACK_BYTES;

type Question = Box<dyn FnOnce(&mut Importer<'_>) + Send>;

type Choices = DashMap<Instance, Option<Instance>, FxBuildHasher>;

pub(crate) struct Program {
    /// Every function with a body in the workspace, without closures and initialisers.
    pub(crate) functions: Vec<FnId>,
    pub(crate) adts: Vec<AdtId>,
    pub(crate) statics: Vec<StaticId>,
    pub(crate) traits: Vec<TraitId>,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) unknown: Ty,
    /// The stand-in for each type parameter of an entry point.
    pub(crate) caller: Ty,
    tables: Arc<Tables>,
    questions: mpsc::Sender<Question>,
    made: DashMap<Kind<TypeArgs>, Ty, FxBuildHasher>,
    substituted: DashMap<TypeArgs, FxHashMap<Ty, Ty>, FxBuildHasher>,
    resolved: Choices,
    resolved_elsewhere: Choices,
    derived: DashMap<(TraitId, AdtId), bool, FxBuildHasher>,
}

impl Program {
    /// Reads every body, and then runs `work` on a thread with a large stack while this thread answers
    /// what is still asked. `on_body` hears how many bodies of how many have been read.
    pub(crate) fn serve<R: Send>(
        source: &dyn ir::Program,
        on_body: &dyn Fn(usize, usize),
        work: impl FnOnce(&Program) -> R + Send,
    ) -> R {
        let mut importer = Importer::new(source, Arc::default());
        let (questions, asked) = mpsc::channel();
        let program = Program::read(&mut importer, questions, on_body);
        std::thread::scope(|scope| {
            let worker =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(&program));
            // The questions end when the worker drops the program.
            asked.into_iter().for_each(|question| question(&mut importer));
            worker.expect("the system can start a thread").join().unwrap_or_else(|payload| resume_unwind(payload))
        })
    }

    fn read(importer: &mut Importer<'_>, questions: mpsc::Sender<Question>, on_body: &dyn Fn(usize, usize)) -> Program {
        let source = importer.source;
        let (listed, statics) = (source.functions(), source.statics());
        let mut functions = Vec::new();
        for id in listed.iter() {
            functions.push(importer.function(*id));
            import_body(importer, functions[functions.len() - 1]);
            on_body(functions.len(), listed.len());
        }
        for initializer in statics.iter().filter_map(|id| source.static_(*id).initializer) {
            let id = importer.function(initializer);
            import_body(importer, id);
        }
        functions.sort_unstable();
        let (unknown, caller) = (importer.make_type(&Kind::Unknown), importer.ty(source.caller_type()));
        importer.finish();
        Program {
            functions,
            adts: source.adts().to_vec(),
            statics: statics.to_vec(),
            traits: source.traits().to_vec(),
            gaps: source.gaps(),
            unknown,
            caller,
            tables: importer.tables.clone(),
            questions,
            made: DashMap::default(),
            substituted: DashMap::default(),
            resolved: DashMap::default(),
            resolved_elsewhere: DashMap::default(),
            derived: DashMap::default(),
        }
    }

    pub(crate) fn krate(&self, id: CrateId) -> &Crate {
        &self.crate_row(id).0
    }

    /// Whether it is a dependency whose functions have bodies.
    pub(crate) fn is_open(&self, id: CrateId) -> bool {
        self.crate_row(id).1
    }

    fn crate_row(&self, id: CrateId) -> &(Crate, bool) {
        let import = move |it: &mut Importer<'_>| {
            it.tables.add_crate(id, Crate::clone(&it.source.krate(id)), it.source.is_open(id))
        };
        self.row(|tables| tables.krate(id), import)
    }

    pub(crate) fn function(&self, id: FnId) -> &Function {
        self.tables.function(id).function.get().expect("a function is described before its handle is given out")
    }

    /// Absent outside the workspace and the open dependencies, and for a declaration without a body.
    pub(crate) fn body(&self, id: FnId) -> Option<&Body> {
        self.row(|tables| Some(&tables.function(id).body), move |it| import_body(it, id)).as_ref()
    }

    pub(crate) fn own_body(&self, id: FnId) -> Option<&Body> {
        self.krate(self.function(id).krate).in_workspace.then(|| self.body(id))?
    }

    /// Lets the front end type several bodies at once.
    pub(crate) fn expect_bodies(&self, ids: impl Iterator<Item = FnId>) {
        let rows = ids.map(|id| self.tables.function(id)).filter(|row| row.body.get().is_none());
        let unread: Vec<_> = rows.map(|row| row.source).collect();
        if unread.len() > 1 {
            self.ask(move |it| it.source.expect_bodies(&unread));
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
        self.row(|tables| tables.adt(id), move |it| it.adt(id))
    }

    pub(crate) fn trait_(&self, id: TraitId) -> &Trait {
        self.row(|tables| tables.trait_(id), move |it| it.trait_(id))
    }

    pub(crate) fn static_(&self, id: StaticId) -> &Static {
        self.row(|tables| tables.static_(id), move |it| it.static_(id))
    }

    pub(crate) fn bounds(&self, id: FnId) -> &[TraitRef] {
        let row = self.tables.function(id);
        let source = row.source;
        row.bounds.get_or_init(|| self.ask(move |it| it.trait_refs(&it.source.bounds(source))))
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
        let known = self.made.get(&kind).map(|ty| *ty);
        known.unwrap_or_else(|| {
            let asked = kind.clone();
            let ty = self.ask(move |it| it.make_type(&asked));
            self.made.insert(kind, ty);
            ty
        })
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
        let (missing, asked): (Vec<_>, _) =
            (types.iter().copied().filter(|ty| !found.contains_key(ty)).collect(), TypeArgs::from(args));
        if !missing.is_empty() {
            let answers: Vec<_> = self.ask(move |it| {
                let args = it.source_types(&asked);
                missing
                    .into_iter()
                    .map(|ty| (ty, it.ty(it.source.substitute(it.tables.ty(ty).source, &args))))
                    .collect()
            });
            self.substituted.entry(args.into()).or_default().extend(answers.iter().copied());
            found.extend(answers);
        }
        found
    }

    /// `<ty as IntoIterator>::Item`, if there is one.
    pub(crate) fn item_type(&self, ty: Ty) -> Option<Ty> {
        let row = self.tables.ty(ty);
        let source = row.source;
        *row.item.get_or_init(|| self.ask(move |it| it.source.item_type(source).map(|item| it.ty(item))))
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
        self.choose(&self.resolved, method, |source, method, args| source.resolve(method, args))
    }

    /// The code of an open dependency for a trait method at these type arguments.
    pub(crate) fn resolve_in_dependencies(&self, method: &Instance) -> Option<Instance> {
        let function = self.function(method.function);
        if !self.is_open(function.krate) && !method.args.iter().any(|ty| self.may_be_open(*ty)) {
            return None;
        }
        self.choose(&self.resolved_elsewhere, method, |source, method, args| {
            source.resolve_in_dependencies(method, args)
        })
    }

    fn choose(
        &self,
        chosen: &Choices,
        method: &Instance,
        question: fn(&dyn ir::Program, ir::FnId, &ir::TypeArgs) -> Option<ir::Instance>,
    ) -> Option<Instance> {
        let known = chosen.get(method).map(|known| known.clone());
        known.unwrap_or_else(|| {
            let asked = method.clone();
            let answer = self.ask(move |it| {
                let answer =
                    question(it.source, it.tables.function(asked.function).source, &it.source_types(&asked.args));
                answer.map(|answer| it.instance(&answer))
            });
            chosen.insert(method.clone(), answer.clone());
            answer
        })
    }

    /// The types that an open dependency implements its own trait for.
    pub(crate) fn implementors(&self, id: TraitId) -> Vec<Ty> {
        let mut all: Vec<_> = self.ask(move |it| it.types(&it.source.implementors(id)).to_vec());
        all.sort_unstable();
        all
    }

    pub(crate) fn derives(&self, id: TraitId, adt: AdtId) -> bool {
        let known = self.derived.get(&(id, adt)).map(|it| *it);
        known.unwrap_or_else(|| {
            let answer = self.ask(move |it| it.source.derives(id, adt));
            self.derived.insert((id, adt), answer);
            answer
        })
    }

    pub(crate) fn place(&self, span: Span) -> Option<String> {
        self.ask(move |it| it.source.place(span))
    }

    pub(crate) fn note(&self, id: CrateId) -> Option<String> {
        self.ask(move |it| it.source.note(id))
    }

    pub(crate) fn keep_note(&self, id: CrateId, text: String) {
        self.ask(move |it| it.source.keep_note(id, &text));
    }

    /// What a path names: one item for each version of its crate in the build.
    pub(crate) fn lookup(&self, path: &str) -> Vec<Item> {
        let path = path.to_owned();
        self.ask(move |it| it.source.lookup(&path).into_iter().map(|item| it.item(item)).collect())
    }

    pub(crate) fn idle_qualifiers(&self) -> Vec<(ir::Annotation, CrateId)> {
        self.ask(|it| it.source.idle_qualifiers())
    }

    pub(crate) fn lacks_ord(&self, ty: Ty) -> bool {
        let source = self.tables.ty(ty).source;
        self.ask(move |it| it.source.lacks_ord(source))
    }

    pub(crate) fn field_span(&self, adt: AdtId, variant: u32, index: u32) -> Option<Span> {
        self.ask(move |it| it.source.field_span(adt, variant, index))
    }

    pub(crate) fn crates_named(&self, name: &str) -> Vec<CrateId> {
        let name = name.to_owned();
        self.ask(move |it| it.source.crates_named(&name))
    }

    pub(crate) fn method_names(&self, owner: MethodOwner<'static>) -> Vec<String> {
        self.ask(move |it| it.source.method_names(owner))
    }

    fn row<'s, T>(
        &'s self,
        find: impl Fn(&'s Tables) -> Option<&'s OnceLock<T>>,
        import: impl FnOnce(&mut Importer<'_>) + Send + 'static,
    ) -> &'s T {
        let known = || find(&self.tables)?.get();
        known().unwrap_or_else(|| {
            self.ask(import);
            known().expect("it has just been imported")
        })
    }

    /// A panic in the answer goes on in the thread that asked.
    fn ask<R: Send + 'static>(&self, question: impl FnOnce(&mut Importer<'_>) -> R + Send + 'static) -> R {
        let (reply, answer) = mpsc::sync_channel(1);
        let question: Question = Box::new(move |importer| {
            _ = reply.send(catch_unwind(AssertUnwindSafe(|| {
                let answer = question(importer);
                importer.finish();
                answer
            })));
        });
        self.questions.send(question).expect("questions are answered for as long as the program exists");
        answer.recv().expect("each question is answered").unwrap_or_else(|payload| resume_unwind(payload))
    }
}
