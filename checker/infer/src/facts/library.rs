//! The specs, resolved against the crates of one program.

use det_check_ir::spec::{
    Condition, FunctionSpec, Provenance, Role, SpecOwner, Specs, Term, TraitClass, TypeProperties,
};
use det_check_ir::{AdtId, Crate, CrateId, CrateKind, MethodOwner, TraitId};
use rustc_hash::FxHashMap;

use crate::program::{FnId, Item, Owner, Program, Ty, TyKind};

pub(crate) struct Library<'a> {
    program: &'a Program,
    types: FxHashMap<AdtId, TypeProperties>,
    traits: FxHashMap<TraitId, TraitClass>,
    functions: FxHashMap<FnId, &'a FunctionSpec>,
    methods: FxHashMap<MethodKey, FxHashMap<&'a str, &'a FunctionSpec>>,
    roles: FxHashMap<Role, Vec<FnId>>,
    /// The trait methods that models name.
    named: FxHashMap<&'a str, Vec<FnId>>,
    /// The position of each term among all those of the models, by its address.
    terms: FxHashMap<usize, u32>,
    crates: FxHashMap<String, Vec<CrateId>>,
    /// Paths that name nothing although their crate is in the build.
    pub(crate) unresolved: Vec<(String, &'a Provenance)>,
}

/// The trait, unless the methods are inherent, and the type, unless they are those of any type.
type MethodKey = (Option<TraitId>, Option<Head>);

/// The outermost constructor of a type, behind any references.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Head {
    Adt(AdtId),
    BuiltIn(&'static str),
}

static UNCONDITIONAL: Provenance =
    Provenance { file: String::new(), line: 0, column: 0, built_in: false, conditions: Vec::new() };

const BUILT_IN: [&str; 7] = ["bool", "char", "int", "float", "str", "slice", "pointer"];

impl<'a> Library<'a> {
    pub(crate) fn new(program: &'a Program, specs: &'a Specs) -> Library<'a> {
        let mut library = Library {
            program,
            types: FxHashMap::default(),
            traits: FxHashMap::default(),
            functions: FxHashMap::default(),
            methods: FxHashMap::default(),
            roles: FxHashMap::default(),
            named: FxHashMap::default(),
            terms: FxHashMap::default(),
            crates: FxHashMap::default(),
            unresolved: Vec::new(),
        };
        for spec in &specs.types {
            for head in library.heads(&spec.paths, &spec.provenance) {
                if let Head::Adt(id) = head {
                    library.types.insert(id, spec.properties);
                }
            }
        }
        for spec in &specs.traits {
            let traits = library.traits_at(&spec.paths, &spec.provenance);
            library.traits.extend(traits.into_iter().map(|id| (id, spec.class)));
        }
        for (role, path, provenance) in &specs.roles {
            let methods = library.trait_methods_at(path, provenance);
            library.roles.entry(*role).or_default().extend(methods);
        }
        for spec in &specs.functions {
            // Listing the methods of every type is slow, so the built-in specs are audited by a test.
            library.add_function(spec, !spec.provenance.built_in);
        }
        library
    }

    pub(crate) fn properties(&self, id: AdtId) -> Option<TypeProperties> {
        self.types.get(&id).copied()
    }

    pub(crate) fn trait_class(&self, id: TraitId) -> TraitClass {
        self.traits.get(&id).copied().unwrap_or_default()
    }

    pub(crate) fn role(&self, role: Role) -> &[FnId] {
        self.roles.get(&role).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn named(&self, path: &str) -> &[FnId] {
        self.named.get(path).map_or(&[], Vec::as_slice)
    }

    /// Tells the terms of all models apart, in the same way on every run.
    pub(crate) fn term_number(&self, term: &Term) -> u32 {
        // det-check: allow(address) the table is never walked
        self.terms[&std::ptr::from_ref(term).addr()]
    }

    /// The spec of a function at the given type arguments.
    pub(crate) fn function(&self, id: FnId, args: &[Ty]) -> Option<&'a FunctionSpec> {
        let function = self.program.function(id);
        let find = |owner, head| self.methods.get(&(owner, head))?.get(function.name.as_str()).copied();
        match &function.owner {
            Owner::Inherent(ty) => find(None, Some(self.head(*ty)?)),
            Owner::Trait(owner) => self.for_type(id, *args.first()?).or_else(|| find(Some(*owner), None)),
            Owner::Impl { of, .. } => find(Some(of.id), Some(self.head(*of.args.first()?)?)),
            _ => self.functions.get(&id).copied(),
        }
    }

    /// The spec that a trait method has for this very type.
    pub(crate) fn for_type(&self, method: FnId, ty: Ty) -> Option<&'a FunctionSpec> {
        let function = self.program.function(method);
        let Owner::Trait(owner) = function.owner else { return None };
        self.methods.get(&(Some(owner), Some(self.head(ty)?)))?.get(function.name.as_str()).copied()
    }

    fn head(&self, ty: Ty) -> Option<Head> {
        Some(Head::BuiltIn(match self.program.kind(ty) {
            TyKind::Adt(id, _) => return Some(Head::Adt(id)),
            TyKind::Ref { target, .. } => return self.head(target),
            TyKind::Bool => "bool",
            TyKind::Char => "char",
            TyKind::Int { .. } => "int",
            TyKind::Float => "float",
            TyKind::Str => "str",
            TyKind::Slice(_) => "slice",
            TyKind::RawPointer(_) => "pointer",
            _ => return None,
        }))
    }

    fn add_function(&mut self, spec: &'a FunctionSpec, audited: bool) {
        let provenance = &spec.provenance;
        let (owners, known): (Vec<_>, Vec<String>) = match &spec.owner {
            SpecOwner::Modules(modules) => {
                for name in &spec.names {
                    let paths: Vec<_> = modules.iter().map(|module| format!("{module}::{name}")).collect();
                    let before = self.unresolved.len();
                    let items = self.items(&paths, provenance);
                    if !items.is_empty() {
                        self.unresolved.truncate(before);
                    }
                    for item in items {
                        if let Item::Function(id) = item {
                            self.functions.insert(id, spec);
                        }
                    }
                }
                (Vec::new(), Vec::new())
            }
            SpecOwner::Types(types) => {
                let heads = self.heads(types, provenance);
                let names = heads.iter().filter(|_| audited).flat_map(|head| {
                    self.program.method_names(match *head {
                        Head::Adt(id) => MethodOwner::Adt(id),
                        Head::BuiltIn(name) => MethodOwner::BuiltIn(name),
                    })
                });
                (heads.iter().map(|head| (None, Some(*head))).collect(), names.collect())
            }
            SpecOwner::Traits { traits, types } => {
                // A condition on an impl of one of std's traits is about its types.
                let is_of_std = |it: &String| {
                    self.crates_of(it).iter().any(|it| self.program.krate(*it).kind == CrateKind::Standard)
                };
                let is_about_types = !types.is_empty() && traits.iter().all(is_of_std);
                let traits = self.traits_at(
                    traits,
                    if is_about_types && !provenance.conditions.is_empty() { &UNCONDITIONAL } else { provenance },
                );
                let mut heads: Vec<_> = self.heads(types, provenance).into_iter().map(Some).collect();
                heads.extend(types.is_empty().then_some(None));
                let methods = traits.iter().filter(|_| audited).flat_map(|id| self.program.trait_(*id).methods.clone());
                let owners = traits.iter().flat_map(|id| heads.iter().map(|head| (Some(*id), *head)));
                (owners.collect(), methods.map(|method| self.program.function(method).name.clone()).collect())
            }
        };
        if audited && !owners.is_empty() {
            let missing = spec.names.iter().filter(|name| !known.contains(name));
            self.unresolved.extend(missing.map(|name| (name.clone(), provenance)));
        }
        for owner in owners {
            self.methods.entry(owner).or_default().extend(spec.names.iter().map(|name| (name.as_str(), spec)));
        }
        spec.model.iter().for_each(|model| self.add_named_methods(model, provenance));
    }

    fn add_named_methods(&mut self, term: &'a Term, provenance: &'a Provenance) {
        let number = self.terms.len() as u32;
        // det-check: allow(address) the table is never walked
        self.terms.insert(std::ptr::from_ref(term).addr(), number);
        let mut add =
            |terms: &mut dyn Iterator<Item = &'a Term>| terms.for_each(|it| self.add_named_methods(it, provenance));
        match term {
            Term::Tuple(all) | Term::Word(_, all) => add(&mut all.iter()),
            Term::Apply(callee, args) => add(&mut args.iter().chain([&**callee])),
            Term::Load(one) | Term::Return(one) | Term::Lambda(_, one) => add(&mut [&**one].into_iter()),
            Term::Store(a, b) | Term::Let(a, b) | Term::For(a, b) => add(&mut [&**a, b].into_iter()),
            Term::If(a, b, c) => add(&mut [&**a, b, c].into_iter()),
            Term::Method(path) if !self.named.contains_key(path.as_str()) => {
                let methods = path.rsplit_once("::").map_or(Vec::new(), |(owner, name)| {
                    let traits = self.lookup(owner, &UNCONDITIONAL);
                    traits.into_iter().filter_map(|item| self.method_of(item, name)).collect()
                });
                if methods.is_empty() && self.is_in_the_build(path, &UNCONDITIONAL) {
                    self.unresolved.push((path.clone(), provenance));
                }
                self.named.insert(path, methods);
            }
            _ => {}
        }
    }

    fn trait_methods_at(&mut self, path: &str, provenance: &'a Provenance) -> Vec<FnId> {
        let (owner, name) = path.rsplit_once("::").unwrap_or((path, ""));
        let traits = self.items(&[owner.to_owned()], provenance);
        let methods: Vec<_> = traits.iter().filter_map(|item| self.method_of(*item, name)).collect();
        if methods.len() < traits.len() {
            self.unresolved.push((path.to_owned(), provenance));
        }
        methods
    }

    fn method_of(&self, item: Item, name: &str) -> Option<FnId> {
        let Item::Trait(id) = item else { return None };
        self.program.trait_(id).methods.iter().copied().find(|method| self.program.function(*method).name == name)
    }

    fn traits_at(&mut self, paths: &[String], provenance: &'a Provenance) -> Vec<TraitId> {
        let items = self.items(paths, provenance).into_iter();
        items.filter_map(|item| if let Item::Trait(id) = item { Some(id) } else { None }).collect()
    }

    fn heads(&mut self, paths: &[String], provenance: &'a Provenance) -> Vec<Head> {
        let mut heads = Vec::new();
        for path in paths {
            if let Some(name) = BUILT_IN.iter().find(|name| *name == path) {
                heads.push(Head::BuiltIn(name));
                continue;
            }
            let items = self.items(std::slice::from_ref(path), provenance).into_iter();
            heads.extend(items.filter_map(|item| if let Item::Adt(id) = item { Some(Head::Adt(id)) } else { None }));
        }
        heads
    }

    fn items(&mut self, paths: &[String], provenance: &'a Provenance) -> Vec<Item> {
        let mut items = Vec::new();
        for path in paths {
            let found = self.lookup(path, provenance);
            if found.is_empty() && self.is_in_the_build(path, provenance) {
                self.unresolved.push((path.clone(), provenance));
            }
            items.extend(found);
        }
        items
    }

    fn lookup(&mut self, path: &str, provenance: &Provenance) -> Vec<Item> {
        if !self.is_in_the_build(path, provenance) {
            return Vec::new();
        }
        let named = self.crates_of(path);
        let mut items = self.program.lookup(path);
        // An item that another crate defines cannot tell which version re-exported it.
        items.retain(|item| {
            let krate = match *item {
                Item::Function(id) => self.program.function(id).krate,
                Item::Adt(id) => self.program.adt(id).krate,
                Item::Trait(id) => self.program.trait_(id).krate,
            };
            !named.contains(&krate) || self.applies(krate, provenance)
        });
        items
    }

    fn is_in_the_build(&mut self, path: &str, provenance: &Provenance) -> bool {
        self.crates_of(path).into_iter().any(|krate| self.applies(krate, provenance))
    }

    fn crates_of(&mut self, path: &str) -> Vec<CrateId> {
        let name = path.split("::").next().unwrap_or(path);
        self.crates.entry(name.to_owned()).or_insert_with(|| self.program.crates_named(name)).clone()
    }

    fn applies(&self, krate: CrateId, provenance: &Provenance) -> bool {
        let krate = self.program.krate(krate);
        // The workspace's own code is analysed, even if it is a crate that has built-in specs.
        !(krate.in_workspace && provenance.built_in) && provenance.conditions.iter().all(|it| holds(it, krate))
    }
}

fn holds(condition: &Condition, krate: &Crate) -> bool {
    match condition {
        Condition::Feature(name) => krate.features.contains(name),
        Condition::Version(prefix) => {
            let mut components = krate.version.split(['.', '-', '+']);
            prefix.split('.').all(|wanted| components.next() == Some(wanted))
        }
        Condition::Not(inner) => !holds(inner, krate),
        Condition::Any(all) => all.iter().any(|inner| holds(inner, krate)),
    }
}
