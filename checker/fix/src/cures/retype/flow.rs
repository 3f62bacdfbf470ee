//! Which mentions of a table's type must change together, since a value goes from one to the other.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use det_check_ir::{
    AdtId, Expr, ExprKind, FnId, Handle, Instance, Label, Local, Owner, Pattern, Program, Span, Statement, StaticId,
    Ty, TyKind, WalkSource,
};
use rustc_hash::FxBuildHasher;

use crate::code::{Code, Unit};
use crate::types::Types;

/// Something that has a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slot {
    /// Every expression of a type at a span. A macro can put several there.
    Expr(Span, Ty),
    /// The first locals of a function are its parameters.
    Local(FnId, Local),
    Result(FnId),
    Field(AdtId, u32, u32),
    Static(StaticId),
    Break(FnId, Label),
    /// A part of a pattern.
    Part(u32),
}

/// One table in the type of a slot.
pub(super) type Node = (Slot, Ty);
type Typed = (Slot, Ty);

#[derive(Default)]
pub(crate) struct Flows {
    neighbours: BTreeMap<Node, Vec<Node>>,
    /// The table's own functions that are called or named, and where.
    methods: BTreeMap<Node, Vec<(String, Span)>>,
    /// The [identities](Slot::identity) of the slots that each function connects.
    pub(crate) shared: BTreeMap<FnId, BTreeSet<u64>>,
}

struct Builder<'a> {
    types: &'a Types<'a>,
    flows: Flows,
    parts: u32,
    owner: Option<FnId>,
}

impl Slot {
    /// That of a slot which several functions can name. It is the same on every run.
    fn identity(self, program: &dyn Program) -> Option<u64> {
        let function = |id| program.identity(Handle::Function(id));
        let parts = match self {
            Slot::Local(id, Local(at)) if (at as usize) < program.function(id).params.len() => (function(id), 1, at),
            Slot::Result(id) => (function(id), 0, 0),
            Slot::Field(id, variant, index) => (program.identity(Handle::Adt(id)), variant, index),
            Slot::Static(id) => (0, 0, id.0),
            _ => return None,
        };
        Some(FxBuildHasher.hash_one(parts))
    }
}

impl Flows {
    pub(crate) fn new(types: &Types<'_>, code: &Code<'_>) -> Flows {
        let mut builder = Builder { types, flows: Flows::default(), parts: 0, owner: None };
        for unit in code.units {
            let body = &unit.body;
            builder.owner = Some(unit.owner);
            builder.share(&[typed(&body.value), (Slot::Result(unit.id), body.value.ty)]);
            body.value.for_each_inside(&mut |expr| builder.visit(unit, expr));
        }
        builder.owner = None;
        for id in types.program.statics().iter() {
            let it = types.program.static_(*id);
            builder
                .share(&[(Slot::Static(*id), it.ty), (it.initializer.map_or(Slot::Static(*id), Slot::Result), it.ty)]);
        }
        builder.flows
    }

    /// The seeds, and all that is connected to them.
    pub(super) fn class(&self, program: &dyn Program, code: &Code<'_>, mut pending: Vec<Node>) -> BTreeSet<Node> {
        let mut class = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if class.insert(node) {
                pending.extend(self.neighbours.get(&node).into_iter().flatten());
            }
        }
        let consulted = &mut *code.consulted.borrow_mut();
        for (slot, _) in &class {
            consulted.places.extend(if let Slot::Expr(span, _) = slot { Some(*span) } else { None });
            consulted.slots.extend(slot.identity(program));
        }
        class
    }

    pub(super) fn methods(&self, node: &Node) -> &[(String, Span)] {
        self.methods.get(node).map_or(&[], Vec::as_slice)
    }
}

pub(super) fn typed(expr: &Expr) -> Typed {
    (Slot::Expr(expr.span, expr.ty), expr.ty)
}

impl Builder<'_> {
    fn visit(&mut self, unit: &Unit, expr: &Expr) {
        let (program, own) = (self.types.program, typed(expr));
        let local = |local: Local| (Slot::Local(unit.id, local), unit.body.locals[local.0 as usize].ty);
        let mut related = vec![own];
        match &expr.kind {
            ExprKind::Block(block) => {
                for statement in &block.statements {
                    if let Statement::Let { pattern, value, .. } = statement {
                        self.bind(unit, pattern, typed(value));
                    }
                }
                related.extend(block.tail.as_deref().map(typed));
                related.extend(block.label.map(|it| (Slot::Break(unit.id, it), expr.ty)));
            }
            ExprKind::Match { scrutinee, arms } => {
                arms.iter().for_each(|arm| self.bind(unit, &arm.pattern, typed(scrutinee)));
                related.extend(arms.iter().map(|arm| typed(&arm.body)));
            }
            _ => expr.for_each_child(&mut |child| related.push(typed(child))),
        }
        match &expr.kind {
            ExprKind::Local(it) | ExprKind::Temporary(it, _) => related.push(local(*it)),
            ExprKind::Static(id) => related.push((Slot::Static(*id), program.static_(*id).ty)),
            ExprKind::Field { base, index, .. } => self.field(base.ty, 0, *index, own),
            ExprKind::Construct { variant, fields, .. } => {
                fields.iter().for_each(|(index, value)| self.field(expr.ty, *variant, *index, typed(value)));
            }
            ExprKind::Test { place, pattern } => self.bind(unit, pattern, typed(place)),
            ExprKind::Walk(walk) => {
                let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
                related = vec![typed(source), local(walk.element)];
            }
            ExprKind::Loop { label, .. } => related.push((Slot::Break(unit.id, *label), expr.ty)),
            ExprKind::Break { label, value: Some(value) } => related.push((Slot::Break(unit.id, *label), value.ty)),
            ExprKind::Return(Some(value)) => related.push((Slot::Result(unit.id), value.ty)),
            ExprKind::Closure { body: id, .. } => {
                let Some(body) = program.body(*id) else { return };
                related.extend((0..body.params).map(|at| (Slot::Local(*id, Local(at)), body.locals[at as usize].ty)));
                related.push((Slot::Result(*id), body.value.ty));
            }
            ExprKind::Call { callee, args } => {
                let args: Vec<_> = args.iter().map(typed).collect();
                if !self.call(callee, &args, own, expr.span) {
                    return;
                }
            }
            ExprKind::Function(callee) => {
                if let TyKind::Callable { params, result, .. } = self.types.kind(expr.ty) {
                    let args: Vec<_> = params.iter().map(|ty| (own.0, *ty)).collect();
                    self.call(callee, &args, (own.0, result), expr.span);
                }
            }
            _ => {}
        }
        self.share(&related);
    }

    /// Returns whether the callee may pass one operand's table to another, beyond what its signature says.
    fn call(&mut self, callee: &Instance, args: &[Typed], result: Typed, span: Span) -> bool {
        let program = self.types.program;
        if args.iter().chain([&result]).all(|(_, ty)| self.types.tables_in(*ty).is_empty()) {
            return false;
        }
        let id = program.resolve(callee.function, &callee.args).map_or(callee.function, |it| it.function);
        let function = program.function(id);
        if let Owner::Inherent(owner) = function.owner
            && self.types.name(owner).is_some_and(|it| it == "HashMap" || it == "HashSet")
        {
            let (slot, ty) = function.params.first().filter(|it| it.name == "self").map_or(result, |_| args[0]);
            let node = (slot, self.types.referent(ty));
            self.flows.methods.entry(node).or_default().push((function.name.clone(), span));
            return true;
        }
        if !function.derived {
            for ((at, param), arg) in (0..).zip(&function.params).zip(args) {
                self.bridge((Slot::Local(id, Local(at)), param.ty), *arg);
            }
            self.bridge((Slot::Result(id), function.result), result);
        }
        function.type_params > 0
    }

    fn bind(&mut self, unit: &Unit, pattern: &Pattern, value: Typed) {
        let ty = self.types.referent(value.1);
        match pattern {
            Pattern::Bind { local, inner, .. } => {
                self.share(&[value, (Slot::Local(unit.id, *local), unit.body.locals[local.0 as usize].ty)]);
                inner.iter().for_each(|inner| self.bind(unit, inner, value));
            }
            Pattern::Variant { variant, fields, .. } => {
                for (index, inner) in fields {
                    let part = match self.types.kind(ty) {
                        TyKind::Adt(id, args) => declared(self.types, id, *variant, *index)
                            .map(|it| self.types.program.substitute(it, &args)),
                        _ => self.types.parts(ty).get(*index as usize).copied(),
                    };
                    self.parts += 1;
                    let part = (Slot::Part(self.parts), part.unwrap_or(ty));
                    self.field(ty, *variant, *index, part);
                    self.share(&[value, part]);
                    self.bind(unit, inner, part);
                }
            }
            Pattern::Deref(inner) => self.bind(unit, inner, value),
            Pattern::Slice { elements, rest } => {
                let element = self.types.parts(ty).first().copied().unwrap_or(ty);
                elements.iter().for_each(|it| self.bind(unit, it, (value.0, element)));
                rest.iter().for_each(|it| self.bind(unit, it, value));
            }
            Pattern::Or(all) => all.iter().for_each(|it| self.bind(unit, it, value)),
            Pattern::Wildcard | Pattern::Compare(_) => {}
        }
    }

    fn field(&mut self, owner: Ty, variant: u32, index: u32, value: Typed) {
        if !self.types.tables_in(value.1).is_empty()
            && let TyKind::Adt(id, _) = self.types.kind(self.types.referent(owner))
            && let Some(ty) = declared(self.types, id, variant, index)
        {
            self.bridge((Slot::Field(id, variant, index), ty), value);
        }
    }

    /// Connects the tables of the same type in slots of one function.
    fn share(&mut self, slots: &[Typed]) {
        let mut first = BTreeMap::new();
        for (slot, ty) in slots {
            for table in self.types.tables_in(*ty).iter() {
                let other = *first.entry(*table).or_insert(*slot);
                self.connect((other, *table), (*slot, *table));
            }
        }
    }

    /// Connects the tables that a declaration spells with those in the same position at a use.
    fn bridge(&mut self, (declaration, declared): Typed, (slot, actual): Typed) {
        let (declared, actual) = (self.types.referent(declared), self.types.referent(actual));
        if self.types.tables_in(actual).is_empty() {
            return;
        }
        if self.types.table(actual).is_some() && self.types.name(declared) == self.types.name(actual) {
            self.connect((declaration, declared), (slot, actual));
        }
        for (declared, actual) in self.types.parts(declared).into_iter().zip(self.types.parts(actual)) {
            self.bridge((declaration, declared), (slot, actual));
        }
    }

    fn connect(&mut self, one: Node, other: Node) {
        if one != other {
            if let Some(owner) = self.owner {
                let identities = [one, other].into_iter().filter_map(|(slot, _)| slot.identity(self.types.program));
                self.flows.shared.entry(owner).or_default().extend(identities);
            }
            self.flows.neighbours.entry(one).or_default().push(other);
            self.flows.neighbours.entry(other).or_default().push(one);
        }
    }
}

pub(super) fn declared(types: &Types<'_>, id: AdtId, variant: u32, index: u32) -> Option<Ty> {
    Some(types.program.adt(id).variants.get(variant as usize)?.fields.get(index as usize)?.ty)
}
