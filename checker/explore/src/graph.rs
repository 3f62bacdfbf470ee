//! What a call can lead to. The graph is read from the bodies on demand, and errs towards more edges.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use det_check_ir::{
    AdtId, CrateKind, Expr, ExprKind, FnId, Instance, Literal, Owner, Pattern, Program, Span, TraitId, Ty, TyKind,
};

use crate::catalog::Reason;
use crate::constants::Constants;
use crate::hazards::{self, Hazards};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Node {
    Function(FnId),
    /// A value exists. Code that has no body here may then drop it, or call its impls of std's traits.
    Value(AdtId),
    /// The impls for a type of the trait with this name, or else those for its fields, which a derive calls.
    Impl(String, AdtId),
}

pub(crate) type Field = (AdtId, u32);

#[derive(Default)]
pub(crate) struct Facts {
    pub(crate) path: String,
    pub(crate) constants: Constants,
    pub(crate) fields_used: Vec<(Span, Field)>,
    pub(crate) fields_written: Vec<Field>,
    is_own: bool,
    callees: BTreeSet<FnId>,
    /// What may run although no call names it.
    implied: BTreeSet<Node>,
    hazard: Option<&'static str>,
}

pub(crate) struct Graph<'a> {
    program: &'a dyn Program,
    hazards: &'a Hazards,
    /// The workspace's methods in trait impls, by each data type in the impl's header.
    by_type: BTreeMap<AdtId, Vec<(TraitId, FnId)>>,
    by_declaration: BTreeMap<FnId, Vec<FnId>>,
    facts: BTreeMap<Node, Rc<Facts>>,
    safe: BTreeSet<Node>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(program: &'a dyn Program, hazards: &'a Hazards) -> Graph<'a> {
        let (mut by_type, mut by_declaration) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for &id in program.functions().iter() {
            let Owner::Impl { of, declaration } = &program.function(id).owner else { continue };
            let own = |it: &AdtId| program.krate(program.adt(*it).krate).in_workspace;
            let subjects = of.args.iter().map(|ty| data_types(program, &[*ty])).find(|it| it.iter().any(own));
            subjects.into_iter().flatten().filter(own).for_each(|it| by_type.entry(it).or_default().push((of.id, id)));
            declaration.iter().for_each(|it| by_declaration.entry(*it).or_default().push(id));
        }
        Graph { program, hazards, by_type, by_declaration, facts: BTreeMap::new(), safe: BTreeSet::new() }
    }

    /// The nearest thing that it can lead to and that is not safe to run.
    pub(crate) fn danger(&mut self, start: Node) -> Option<Reason> {
        let (mut seen, mut pending) = (BTreeSet::from([start.clone()]), VecDeque::from([start]));
        while let Some(node) = pending.pop_front() {
            if self.safe.contains(&node) {
                continue;
            }
            let facts = self.facts(node);
            if let Some(general) = facts.hazard {
                return Some(Reason { general, detail: format!("`{}`", facts.path) });
            }
            let next = facts.callees.iter().map(|it| Node::Function(*it)).chain(facts.implied.iter().cloned());
            pending.extend(next.filter(|it| seen.insert(it.clone())));
        }
        self.safe.extend(seen);
        None
    }

    /// The function and those of the workspace that it calls, nearest first.
    pub(crate) fn reached(&mut self, start: FnId) -> Vec<Rc<Facts>> {
        let (mut seen, mut pending, mut all) = (BTreeSet::from([start]), VecDeque::from([start]), Vec::new());
        while let Some(id) = pending.pop_front() {
            if self.program.krate(self.program.function(id).krate).in_workspace {
                let facts = self.facts(Node::Function(id));
                pending.extend(facts.callees.iter().filter(|it| seen.insert(**it)));
                all.push(facts);
            }
        }
        all
    }

    fn facts(&mut self, node: Node) -> Rc<Facts> {
        if let Some(known) = self.facts.get(&node) {
            return known.clone();
        }
        let facts = Rc::new(match &node {
            Node::Function(id) => self.read_function(*id),
            Node::Value(id) => self.read_value(*id),
            Node::Impl(name, id) => self.read_impl(name, *id),
        });
        self.facts.insert(node, facts.clone());
        facts
    }

    fn read_value(&self, id: AdtId) -> Facts {
        let is_implied = |(of, method): &&(TraitId, FnId)| {
            let has_self = self.program.function(*method).params.first().is_some_and(|it| it.name == "self");
            has_self && self.is_of_std(*of)
        };
        let methods = self.by_type.get(&id).into_iter().flatten().filter(is_implied).map(|(_, method)| *method);
        Facts { callees: methods.chain(self.program.adt(id).destructor).collect(), ..Facts::default() }
    }

    fn read_impl(&self, name: &str, id: AdtId) -> Facts {
        let methods =
            self.by_type.get(&id).into_iter().flatten().filter(|(of, _)| self.program.trait_(*of).name == name);
        let mut facts = Facts { callees: methods.map(|(_, method)| *method).collect(), ..Facts::default() };
        let adt = self.program.adt(id);
        if facts.callees.is_empty() && name == "Default" && self.program.krate(adt.krate).in_workspace {
            let fields: Vec<Ty> = adt.variants.iter().flat_map(|it| &it.fields).map(|it| it.ty).collect();
            let parts = data_types(self.program, &fields).into_iter().map(|it| Node::Impl(name.to_owned(), it));
            facts.implied = parts.chain([Node::Value(id)]).collect();
        }
        facts
    }

    fn read_function(&self, id: FnId) -> Facts {
        let function = self.program.function(id);
        let krate = self.program.krate(function.krate);
        let hazard = self.hazards.of(&krate, &function);
        let mut facts = Facts { path: function.path.clone(), is_own: krate.in_workspace, hazard, ..Facts::default() };
        if let Some(body) = hazard.is_none().then(|| self.program.body(id)).flatten() {
            self.read(&body.value, &mut facts);
            self.program.expect_bodies(&facts.callees.iter().copied().collect::<Vec<_>>());
        }
        facts
    }

    fn read(&self, expr: &Expr, facts: &mut Facts) {
        match &expr.kind {
            ExprKind::Call { callee, .. } | ExprKind::Function(callee) => self.read_call(callee, facts),
            ExprKind::Closure { body, .. } => facts.callees.extend([*body]),
            ExprKind::Static(id) => facts.callees.extend(self.program.static_(*id).initializer),
            ExprKind::Construct { .. } | ExprKind::Constructor { .. } => {
                facts.implied.extend(data_types(self.program, &[expr.ty]).into_iter().map(Node::Value));
            }
            ExprKind::Assembly(_) => facts.hazard = Some(hazards::FOREIGN),
            ExprKind::Unresolved(_) if facts.is_own => facts.hazard = Some(hazards::UNREAD),
            _ if !facts.is_own => {}
            ExprKind::Literal(literal) => self.read_literal(literal, expr.ty, facts),
            ExprKind::Match { scrutinee, arms } => {
                arms.iter().for_each(|arm| self.read_pattern(&arm.pattern, scrutinee.ty, facts));
            }
            ExprKind::Test { place, pattern } => self.read_pattern(pattern, place.ty, facts),
            ExprKind::Field { .. } => facts.fields_used.extend(self.field(expr).map(|it| (expr.span, it))),
            ExprKind::Borrow { place, mutable: true } | ExprKind::Assign { place, .. } => {
                facts.fields_written.extend(self.field(place));
            }
            _ => {}
        }
        expr.for_each_child(&mut |child| self.read(child, facts));
    }

    fn read_call(&self, callee: &Instance, facts: &mut Facts) {
        let program = self.program;
        let mut traits: Vec<TraitId> = program.bounds(callee.function).iter().map(|it| it.id).collect();
        let mut target = callee.function;
        if let Owner::Trait(of) = program.function(target).owner {
            match program
                .resolve(target, &callee.args)
                .or_else(|| program.resolve_in_dependencies(target, &callee.args))
            {
                Some(found) => target = found.function,
                None if self.is_of_std(of) => traits.push(of),
                None => facts.callees.extend(self.by_declaration.get(&target).into_iter().flatten()),
            }
        }
        facts.callees.insert(target);
        let subjects: Vec<AdtId> = data_types(program, &callee.args);
        for of in traits {
            let name = match program.trait_(of).name.as_str() {
                "Into" | "FromResidual" => "From".to_owned(),
                "TryInto" => "TryFrom".to_owned(),
                other => other.to_owned(),
            };
            facts.implied.extend(subjects.iter().map(|it| Node::Impl(name.clone(), *it)));
        }
    }

    fn read_literal(&self, literal: &Literal, ty: Ty, facts: &mut Facts) {
        match literal {
            Literal::Text(text) => facts.constants.add_text(text.as_bytes()),
            Literal::Int(number) => match u32::try_from(*number).ok().and_then(char::from_u32) {
                Some(letter) if self.program.kind(ty) == TyKind::Char => {
                    facts.constants.add_text(letter.to_string().as_bytes());
                }
                _ => facts.constants.add_number(*number),
            },
            _ => {}
        }
    }

    fn read_pattern(&self, pattern: &Pattern, ty: Ty, facts: &mut Facts) {
        match pattern {
            Pattern::Compare(Some(literal)) => self.read_literal(literal, ty, facts),
            Pattern::Variant { fields, .. } => fields.iter().for_each(|(_, it)| self.read_pattern(it, ty, facts)),
            Pattern::Or(all) | Pattern::Slice { elements: all, .. } => {
                all.iter().for_each(|it| self.read_pattern(it, ty, facts));
            }
            _ => {}
        }
    }

    fn field(&self, place: &Expr) -> Option<Field> {
        let ExprKind::Field { base, index, .. } = &place.kind else { return None };
        Some((*data_types(self.program, &[base.ty]).first()?, *index))
    }

    fn is_of_std(&self, id: TraitId) -> bool {
        self.program.krate(self.program.trait_(id).krate).kind == CrateKind::Standard
    }
}

/// Those that these types mention, outermost first, apart from std's.
fn data_types(program: &dyn Program, types: &[Ty]) -> Vec<AdtId> {
    let (mut pending, mut all) = (types.iter().copied().collect::<VecDeque<Ty>>(), Vec::new());
    let mut seen = BTreeSet::new();
    while let Some(ty) = pending.pop_front() {
        match program.kind(ty) {
            _ if !seen.insert(ty) => {}
            TyKind::Adt(id, args) => {
                all.extend(Some(id).filter(|_| program.krate(program.adt(id).krate).kind != CrateKind::Standard));
                pending.extend(args.iter());
            }
            TyKind::Tuple(args) => pending.extend(args.iter()),
            TyKind::Slice(one) | TyKind::Ref { target: one, .. } | TyKind::Callable { result: one, .. } => {
                pending.push_back(one);
            }
            _ => {}
        }
    }
    all
}
