//! Which functions of dependencies are analysed. A call of any other goes by its signature.

use det_check_ir::spec::{Class, Role, TraitClass};
use det_check_ir::{CrateKind, Rule};

use super::content::Content;
use super::profile::Profile;
use super::types::Types;
use crate::domain::FieldIndex;
use crate::limits::MOST_PARTS_OF_A_TABLE;
use crate::program::{FnId, Instance, Owner, Ty, TyKind};

impl Types<'_> {
    pub(crate) fn is_open(&self, function: FnId) -> bool {
        self.program.is_open(self.program.function(function).krate)
    }

    /// Whether it is a type of an open dependency, of which the specs say nothing.
    pub(crate) fn is_open_adt(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Adt(id, _)
            if self.program.is_open(self.program.adt(id).krate) && self.library.properties(id).is_none())
    }

    /// Whether a call of the function runs its body.
    pub(crate) fn is_analysed(&self, callee: &Instance) -> bool {
        if !self.is_open(callee.function) {
            return self.program.has_own_body(callee.function);
        }
        let profile = self.profile(callee.function);
        let is_wanted = match profile {
            _ if self.profiles.is_none() && profile.is_empty() => true,
            _ if profile.contains(Profile::TOO_LONG) => false,
            // A copy or a test for equality may walk a table, but does not show its order.
            _ if self.plays_for(callee.function, &[Role::Eq, Role::Clone]) => false,
            _ if profile.has_effect() => true,
            _ if profile.intersects(Profile::LONG | Profile::UNSAFE | Profile::KEEPS_CODE) => false,
            _ if self.only_reads(callee.function) => false,
            _ => {
                profile.intersects(Profile::COLLECTS | Profile::SHARES)
                    || self.depends_on_its_types(callee)
                    || self.sets_an_option(callee.function)
            }
        };
        is_wanted && self.program.body_size(callee.function).is_some()
    }

    /// Whether a function of an open dependency is known to hold no source and no sink.
    pub(crate) fn is_plain(&self, function: FnId) -> bool {
        self.is_open(function) && {
            let profile = self.profile(function);
            !profile.has_effect() && !profile.contains(Profile::TOO_LONG)
        }
    }

    /// The code of an open dependency that a call leads to, if some of that is taken on trust.
    pub(crate) fn assumed_code(&self, callee: &Instance) -> Option<FnId> {
        let code = self.code_in_dependency(callee)?;
        let (function, profile) = (self.program.function(code.function), self.profile(code.function));
        let takes_code = || code.args.iter().chain(function.params.iter().map(|it| &it.ty)).any(|it| self.is_code(*it));
        // That is what a scheduler is made of.
        let may_schedule = profile.contains(Profile::UNSAFE | Profile::SHARES) && takes_code();
        let is_assumed = profile.intersects(Profile::OPAQUE | Profile::TOO_LONG)
            || profile.contains(Profile::STATE | Profile::UNSAFE)
            || may_schedule;
        (is_assumed && function.owner != Owner::Initializer).then_some(code.function)
    }

    /// The function of an open dependency that a call runs, unless a spec or the workspace has the say.
    pub(crate) fn code_in_dependency(&self, callee: &Instance) -> Option<Instance> {
        let (program, library) = (self.program, self.library);
        let Owner::Trait(owner) = program.function(callee.function).owner else {
            let is_open = self.is_open(callee.function) && library.function(callee.function, &callee.args).is_none();
            return is_open.then(|| callee.clone());
        };
        let chosen = program.resolve(callee).or_else(|| program.resolve_in_dependencies(callee))?;
        // What a spec says of all impls of one of std's traits is only the last resort.
        let is_standard = program.krate(program.trait_(owner).krate).kind == CrateKind::Standard;
        let has_spec = library.for_type(callee.function, callee.args[0]).is_some()
            || !is_standard && library.function(callee.function, &callee.args).is_some();
        let is_modelled = matches!(self.kind(self.referent(callee.args[0])), TyKind::Adt(id, _)
            if program.is_open(program.adt(id).krate) && library.properties(id).is_some());
        (self.is_open(chosen.function) && !has_spec && !is_modelled).then_some(chosen)
    }

    /// The code to analyse for a trait method at these type arguments.
    pub(crate) fn resolve(&self, method: &Instance) -> Option<Instance> {
        self.trait_of(method.function)?;
        let own = self.program.resolve(method).filter(|it| !self.is_open(it.function));
        own.or_else(|| self.code_in_dependency(method).filter(|it| self.is_analysed(it)))
    }

    /// The `Drop::drop` to run for a value of the type.
    pub(crate) fn destructor(&self, ty: Ty) -> Option<Instance> {
        let TyKind::Adt(id, args) = self.kind(ty) else { return None };
        let instance = Instance { function: self.program.adt(id).destructor?, args: args.into() };
        let has_effect = || self.is_open_adt(ty) && !self.is_plain(instance.function) && self.is_analysed(&instance);
        (self.is_local_adt(ty) || has_effect()).then_some(instance)
    }

    /// The fields that a method looks at when the type has no code for it. A derive sees the private ones too.
    pub(crate) fn fields_for(&self, method: FnId, ty: Ty) -> Option<&[(FieldIndex, Ty)]> {
        self.fields(ty).or_else(|| {
            let (TyKind::Adt(id, _), owner) = (self.kind(ty), self.trait_of(method)?) else { return None };
            let shows = [Role::Cmp, Role::PartialCmp, Role::Default].into_iter().any(|role| self.plays(owner, role))
                || self.library.trait_class(owner) == TraitClass::Showing;
            (shows && self.is_open_adt(ty) && self.program.derives(owner, id)).then(|| self.private_fields(ty))
        })
    }

    /// The type arguments whose values a method can look at. An impl cannot where it asks for no trait, as that of a
    /// typed index does not.
    pub(crate) fn args_for(&self, method: FnId, ty: Ty) -> Vec<Ty> {
        let mut args = self.type_args(ty).to_vec();
        let code =
            (self.is_open_adt(ty) && !args.is_empty()).then(|| self.code_in_dependency(&self.method_at(method, &[ty])));
        if let Some(code) = code.flatten() {
            let bounds = self.program.bounds(code.function).iter();
            let asked =
                bounds.filter(|it| self.library.trait_class(it.id) != TraitClass::Marker).flat_map(|it| it.args.iter());
            let asked: Vec<_> = asked.map(|it| self.program.substitute(*it, &code.args)).collect();
            let may_be_asked = |arg| asked.iter().any(|it| self.mentions(*it, arg) || self.mentions(*it, self.unknown));
            args.retain(|arg| !code.args.contains(arg) || may_be_asked(*arg));
        }
        args
    }

    pub(crate) fn mentions(&self, ty: Ty, part: Ty) -> bool {
        ty == part || self.type_args(ty).iter().any(|inner| self.mentions(*inner, part))
    }

    /// Whether it is a dependency's own design of a hash table: it has a random hasher, and no table to give that to.
    pub(crate) fn is_seeded_table(&self, ty: Ty) -> bool {
        self.is_open_adt(ty)
            && *self.rows.get(ty).is_seeded_table.get_or_init(|| {
                let fields = self.private_fields(ty).iter().map(|(_, field)| *field);
                let is_iterator = self.program.item_type(ty).is_some() && self.borrows_or_yields(ty);
                fields.map(|it| self.peeled(it)).chain(self.type_args(ty).iter().copied()).any(|it| self.is_seed(it))
                    && !is_iterator
                    && self.private_fields(ty).iter().any(|(_, field)| self.may_store(*field))
                    && !self.wraps_a_table(ty)
            })
    }

    /// Whether a value of the type is the random seed of a hasher.
    pub(crate) fn is_seed(&self, ty: Ty) -> bool {
        self.class(ty) == Class::Opaque && self.properties(ty).source == Some(Rule::Random)
    }

    /// Whether a field of the type can be where a table keeps its entries.
    fn may_store(&self, ty: Ty) -> bool {
        if let Class::Optional { .. } = self.class(ty) {
            return self.may_store(self.type_arg(ty, 0));
        }
        self.is_address(ty)
            || self.class(ty) != Class::Opaque
            || self.is_open_adt(ty) && !self.private_fields(ty).is_empty()
    }

    fn borrows_or_yields(&self, ty: Ty) -> bool {
        let next = |method: &FnId| self.program.resolve_in_dependencies(&self.method_at(*method, &[ty])).is_some();
        matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.adt(id).borrows)
            || self.library.role(Role::Next).iter().any(next)
    }

    fn wraps_a_table(&self, ty: Ty) -> bool {
        let mut parts = vec![ty];
        for at in 0..MOST_PARTS_OF_A_TABLE {
            let Some(&part) = parts.get(at) else { break };
            let is_closed = matches!(self.kind(part), TyKind::Adt(id, _) if self.is_closed(self.program.adt(id).krate));
            if matches!(self.class(part), Class::Set(_) | Class::Map(_)) || is_closed && !self.is_seed(part) {
                return true;
            }
            let inner = match self.is_open_adt(part) {
                true => self.private_fields(part).iter().map(|(_, field)| *field).collect(),
                false => self.type_args(part).to_vec(),
            };
            // Its keys and values are not its own parts.
            let is_new = |it: &Ty| !parts.contains(it) && !self.type_args(ty).contains(it);
            parts.extend(inner.into_iter().filter(is_new).collect::<Vec<_>>());
        }
        false
    }

    fn profile(&self, id: FnId) -> Profile {
        let subject = match &self.program.function(id).owner {
            Owner::Inherent(ty) => Some(*ty),
            Owner::Impl { of, .. } => of.args.first().map(|it| self.referent(*it)),
            _ => None,
        };
        // A model keeps such a value in a form that the type's own code does not know.
        let is_modelled = subject.is_some_and(|ty| {
            matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.is_open(self.program.adt(id).krate))
                && self.class(ty) != Class::Opaque
        });
        match self.profiles {
            _ if is_modelled => Profile::TOO_LONG,
            Some(profiles) => profiles.of(id),
            None => Profile::empty(),
        }
    }

    /// Ordering, hashing and showing are known more exactly than a body would tell.
    fn only_reads(&self, id: FnId) -> bool {
        let Owner::Impl { of, .. } = &self.program.function(id).owner else { return false };
        self.library.trait_class(of.id) == TraitClass::Showing || self.plays_for(id, &[Role::Cmp, Role::PartialCmp])
    }

    fn plays_for(&self, id: FnId, roles: &[Role]) -> bool {
        matches!(&self.program.function(id).owner, Owner::Impl { of, .. } if roles.iter().any(|it| self.plays(of.id, *it)))
    }

    /// It may keep a flag or a mode in a value, by which a later call has a source or not.
    fn sets_an_option(&self, id: FnId) -> bool {
        let function = self.program.function(id);
        let is_choice = |ty| match self.kind(ty) {
            TyKind::Adt(id, _) => self.is_open_adt(ty) && self.program.adt(id).variants.iter().all(|it| it.is_empty()),
            kind => kind == TyKind::Bool,
        };
        matches!((&function.owner, &function.params[..]), (Owner::Inherent(owner), [own, value])
if self.referent(own.ty) == *owner && is_choice(value.ty))
    }

    /// Its type arguments bring an order, or code of a dependency, which its profile does not cover.
    fn depends_on_its_types(&self, callee: &Instance) -> bool {
        let program = self.program;
        let bounds = program.bounds(callee.function).iter().map(|it| it.id).chain(self.trait_of(callee.function));
        callee.args.iter().any(|ty| *ty != program.caller && self.holds(*ty, Content::Order))
            || callee.args.iter().any(|ty| program.may_be_open(*ty))
                && bounds.into_iter().any(|id| program.is_open(program.trait_(id).krate))
    }
}
