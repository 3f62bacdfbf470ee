//! Putting a question to the front end, which may never have heard of the handles in it.

use std::hash::Hash;
use std::sync::Arc;

use det_check_ir::{self as ir, AdtId, StaticId, TraitId};

use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::import::Importer;
use super::item::Kind;
use super::journal::Contents;
use super::links::{Links, outdated};
use super::question::{Answer, Question};
use super::tables::BodyRow;
use super::translate::translate;

impl Importer<'_> {
    /// The answer goes to the tables or to the journal too.
    pub(super) fn ask(&mut self, question: Question) -> Answer {
        let answer = self.answer(&question);
        if !matches!(answer, Answer::Row) {
            self.journal.answers.push((question, answer.clone()));
        }
        answer
    }

    /// Imports the body of a function, and those of its closures and constants. `settle` has the last word on each.
    pub(super) fn import_body(&mut self, id: FnId, settle: &mut dyn FnMut(FnId, &mut Option<BodyRow>)) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if self.tables.function(id).body.get().is_none() {
                let mut row = self.body(id, &mut pending);
                self.finish();
                settle(id, &mut row);
                self.journal.bodies.push((id, row.clone()));
                self.tables.function(id).body.get_or_init(|| row);
            }
        }
    }

    /// It has no gaps yet.
    pub(super) fn contents(&mut self) -> Contents {
        let source = self.source;
        Contents {
            functions: source.functions().iter().map(|id| self.function(*id)).collect(),
            adts: source.adts().iter().map(|id| self.adt_id(*id)).collect(),
            statics: source.statics().iter().map(|id| self.static_id(*id)).collect(),
            traits: source.traits().iter().map(|id| self.trait_id(*id)).collect(),
            gaps: Vec::new(),
            unknown: self.make_type(&Kind::Unknown),
            caller: self.ty(source.caller_type()),
            digest: source.declarations(),
        }
    }

    pub(super) fn source_function(&mut self, id: FnId) -> ir::FnId {
        self.source_of(id, |it| &it.functions)
    }

    pub(super) fn source_adt(&mut self, id: AdtId) -> AdtId {
        self.source_of(id, |it| &it.adts)
    }

    fn source_trait(&mut self, id: TraitId) -> TraitId {
        self.source_of(id, |it| &it.traits)
    }

    fn source_static(&mut self, id: StaticId) -> StaticId {
        self.source_of(id, |it| &it.statics)
    }

    fn source_type(&mut self, ty: Ty) -> ir::Ty {
        self.source_of(ty, |it| &it.types)
    }

    fn source_types(&mut self, types: &[Ty]) -> ir::TypeArgs {
        types.iter().map(|ty| self.source_type(*ty)).collect()
    }

    /// A handle of an earlier run is found by asking again what that run has asked.
    fn source_of<Source: Copy + Eq + Hash, Own: Copy + Eq + Hash>(
        &mut self,
        own: Own,
        links: fn(&Self) -> &Links<Source, Own>,
    ) -> Source {
        links(self).source(own).unwrap_or_else(|question| {
            match *question {
                Question::Body(id) => _ = self.body(id, &mut Vec::new()),
                ref other => _ = self.answer(other),
            }
            links(self).source(own).unwrap_or_else(|_| outdated())
        })
    }

    fn body(&mut self, id: FnId, needed: &mut Vec<FnId>) -> Option<BodyRow> {
        let source = self.source_function(id);
        self.answering(Question::Body(id), |it| translate(it, source, needed))
    }

    fn answer(&mut self, question: &Question) -> Answer {
        let answer = self.answering(question.clone(), |it| it.import(question));
        self.finish();
        answer
    }

    fn import(&mut self, question: &Question) -> Answer {
        let source = self.source;
        match *question {
            Question::Bounds(id) => {
                let bounds = source.bounds(self.source_function(id));
                Answer::Traits(self.trait_refs(&bounds))
            }
            Question::MakeType(ref kind) => Answer::Type(Some(self.make_type(kind))),
            Question::Substitute { ref types, ref args } => {
                let (types, args) = (self.source_types(types), self.source_types(args));
                Answer::Types(types.iter().map(|ty| self.ty(source.substitute(*ty, &args))).collect())
            }
            Question::ItemType(ty) => Answer::Type(source.item_type(self.source_type(ty)).map(|it| self.ty(it))),
            Question::Resolve(ref method) => self.choose(method, |id, args| source.resolve(id, args)),
            Question::ResolveInDependencies(ref method) => {
                self.choose(method, |id, args| source.resolve_in_dependencies(id, args))
            }
            Question::Implementors(id) => {
                let types = source.implementors(self.source_trait(id));
                Answer::Types(self.types(&types))
            }
            Question::Derives(id, adt) => Answer::Flag(source.derives(self.source_trait(id), self.source_adt(adt))),
            Question::Lookup(ref path) => {
                Answer::Items(source.lookup(path).into_iter().map(|it| self.item(it)).collect())
            }
            Question::LacksOrd(ty) => Answer::Flag(source.lacks_ord(self.source_type(ty))),
            Question::FieldSpan(adt, variant, index) => {
                Answer::Span(source.field_span(self.source_adt(adt), variant, index))
            }
            Question::Place(function, span) => {
                // The front end knows the number of a file once it has described something in it.
                source.function(self.source_function(function));
                Answer::Text(source.place(span))
            }
            Question::IdleQualifiers => Answer::Qualifiers(source.idle_qualifiers()),
            _ => {
                self.import_row(question);
                Answer::Row
            }
        }
    }

    /// A row that is there already stays.
    fn import_row(&mut self, question: &Question) {
        let tables = self.tables.clone();
        match *question {
            Question::Contents => _ = self.contents(),
            Question::Function(identity) => {
                let id = self.functions.with_identity(identity).unwrap_or_else(|| outdated());
                let source = self.source_function(id);
                self.describe(source);
            }
            Question::Body(id) => self.import_body(id, &mut |_, _| {}),
            Question::Adt(id) => {
                let source = self.source_adt(id);
                let adt = Arc::new(self.adt(source));
                self.finish();
                self.journal.adts.extend(tables.add_adt(id, &adt).then_some((id, adt)));
            }
            Question::Trait(id) => {
                let source = self.source_trait(id);
                let declared = Arc::new(self.trait_(source));
                self.finish();
                self.journal.traits.extend(tables.add_trait(id, &declared).then_some((id, declared)));
            }
            Question::Static(id) => {
                let source = self.source_static(id);
                let declared = Arc::new(self.static_(source));
                self.finish();
                self.journal.statics.extend(tables.add_static(id, &declared).then_some((id, declared)));
            }
            _ => unreachable!("no other answer is a row"),
        }
    }

    fn choose(
        &mut self,
        method: &Instance,
        choose: impl Fn(ir::FnId, &ir::TypeArgs) -> Option<ir::Instance>,
    ) -> Answer {
        let chosen = choose(self.source_function(method.function), &self.source_types(&method.args));
        Answer::Instance(chosen.map(|it| self.instance(&it)))
    }

    /// Only for the kinds that [`ir::Program::make_type`] takes.
    fn make_type(&mut self, kind: &Kind<TypeArgs>) -> Ty {
        let kind = match *kind {
            Kind::Tuple(ref fields) => ir::TyKind::Tuple(self.source_types(fields)),
            Kind::Slice(element) => ir::TyKind::Slice(self.source_type(element)),
            Kind::Ref { target, mutable } => ir::TyKind::Ref { target: self.source_type(target), mutable },
            _ => ir::TyKind::Unknown,
        };
        self.ty(self.source.make_type(kind))
    }
}
