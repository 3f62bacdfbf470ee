//! Paths, and what the program's own changes to the file system let it see.

use det_check_ir::Sink;

use super::output::opened;
use super::state;
use crate::body::frame::{Frame, Typed};
use crate::body::{memory, operations, outputs};
use crate::domain::{
    Aspect, Change, Fact, Label, Part, Path, Referent, Sequence, SymbolPath, Symbolic, Taint, Target, Value,
};
use crate::summary::{Channel, Destination, Output, Via};

/// The outcomes of reading one folder, whose entries have different names.
pub(super) fn listing(outcome: &Value, count: &Value) -> Value {
    Sequence { len: count.taint(), element: outcome.clone(), unique: vec![Path::entry_name()], ..Sequence::default() }
        .into()
}

/// The last part of a path, which tells the entries of one listing apart.
pub(super) fn file_name(frame: &Frame<'_>, path: &Value) -> Value {
    let whole = path.symbolic().filter(|it| it.is_exact() && it.base.injection == 0);
    let name = whole
        .map(|it| Symbolic { change: Change::Image, ..Symbolic::of(it.base.child(&[Part::Aspect(Aspect::Name)])) });
    operations::mix(frame, std::slice::from_ref(path), 0).with_symbolic(name)
}

/// Whether the path is an element of a walk with something added, and so is neither empty nor a root.
pub(super) fn is_joined(path: &Value) -> bool {
    path.symbolic().is_some_and(|it| it.is_exact() && it.base.injection != 0)
}

/// Whether it is a temporary path other than the folder that all programs share.
pub(super) fn is_private_folder(path: &Value) -> bool {
    path.referents().contains(&Referent::Temporary) && path.fact() != Some(&Fact::Handle)
}

/// The target of a move as a key. It is none if it may be where another iteration moves a file from.
pub(super) fn moved_to(to: &Value, from: &Value) -> Value {
    let sources = from.taint();
    let is_apart = to.as_key().symbol_paths().iter().all(|key| {
        let is_alike = |own: &Symbolic| own.base.is_shifted() == key.is_shifted();
        let related = |part: &&_| key.contains(part) || SymbolPath::contains(part, key);
        let mut parts = sources.parts().filter(|part| part.symbol == key.symbol).peekable();
        parts.peek().is_none()
            || parts.any(|part| related(&part)) && from.symbolic().map_or(!key.is_shifted(), is_alike)
    });
    if is_apart { to.clone() } else { to.concretized() }
}

/// Makes a folder that may exist already. Neither order nor repetition shows, but to a test for that very path.
pub(super) fn make_folder(frame: &mut Frame<'_>, path: &Typed) -> Value {
    let name = opened(&path.value);
    let mut own = None;
    if let Some(folders) = folders(frame, path) {
        own = frame.store.peek(&folders.places).carried().map(|it| it.base.symbol);
        let which = name.taint().across_iterations();
        memory::write(frame, &folders.places[0], true, &mut |old| {
            old.under(&which).changed(Change::Grow { once: false }, |it| it.members = name.as_key())
        });
    }
    if outputs::is_on(frame, Sink::File) {
        // To skip the call where the folder exists changes nothing.
        let is_test = |label: &Label| matches!(label, Label::Part(part) if Some(part.symbol) == own);
        let untested = frame.flow.control.clone();
        frame.flow.control.map(|taint| taint.filter(|label| !is_test(label)));
        let output = Output { keys: name.as_key(), ..Output::of(frame.store.taint_of(&name).across_runs()) };
        let destination = Destination { channel: Channel::Sink(Sink::File, None), via: Via::Expression(frame.span) };
        outputs::deliver(frame, destination, output);
        frame.flow.control = untested;
    }
    Value::Det
}

/// What an earlier iteration's [`make_folder`] has to do with whether the path exists.
pub(super) fn find_folder(frame: &mut Frame<'_>, path: &Typed) -> Taint {
    let Some(folders) = folders(frame, path) else { return Taint::NONE };
    let state = frame.store.peek(&folders.places);
    state.carried().map_or(Taint::NONE, |it| it.reads(&[Part::Outline], Some(&opened(&path.value).as_key())))
}

/// The folders that have been made at paths which a walk computes as it does this one.
fn folders(frame: &mut Frame<'_>, path: &Typed) -> Option<Target> {
    let number = frame.number(path.expr?).filter(|_| !path.value.is_plain())?;
    Some(state::named(frame, (frame.site.subject, number)))
}
