//! Names for the parts of a function's input: its parameters, the statics, and all that they lead to.

use std::cmp::Ordering;
use std::fmt;

use det_check_ir::StaticId;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::limits::MOST_BRANCHES_IN_A_PATH;

/// An access path, as it is on entry to the function. A path sorts just before those that extend it.
///
/// It is a string of up to 15 bytes, with its length in the last.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Bytes", into = "Bytes")]
pub(crate) struct InputPath([u8; 16]);

/// Most paths are short.
type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    Param(u32),
    Static(StaticId),
    /// All the cells of a type that are not known to be a particular one.
    LostCells(Tag),
    /// Everything that a coarsely summarised body can see.
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Of a struct or a tuple.
    Field(u32),
    Variant {
        variant: u32,
        index: u32,
    },
    Element,
    /// What the closures of a lazy iterator write.
    Pending,
    /// Anything that the value holds or leads to.
    Inside,
    /// The target of a pointer.
    Deref,
    /// The contents of a cell of this type.
    Cell(Tag),
    /// A trait object as this concrete type.
    Erased(Tag),
    /// The captures of the closures in this [bucket](Tag::bucket).
    Captures(u8),
}

/// A short hash of a type or a closure. Two that share one are merged, which loses only precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Tag(u16);

const CAPTURES: u8 = 0xe1;
const ELEMENT: u8 = 0xf0;
const PENDING: u8 = 0xf1;
const INSIDE: u8 = 0xf2;
const DEREF: u8 = 0xf3;
const CELL: u8 = 0xf4;

const ROOM: usize = 15;
/// Leaves room for `Inside` and a cell.
const LONGEST_BEFORE_INSIDE: usize = ROOM - 4;

impl Tag {
    /// For a cell whose type is not known.
    pub(crate) const ANY: Tag = Tag(0);
    /// For a cell that is private to a library without specs.
    pub(crate) const FOREIGN: Tag = Tag(1);

    pub(crate) fn of(value: impl std::hash::Hash) -> Tag {
        Tag(((crate::program::hash_of(value) >> 48) as u16).max(4) & !2 | 1)
    }

    /// For a type of cell that is a view of other types, as `Mutex<dyn Trait>` and the ends of a channel are.
    pub(crate) fn loose(self) -> Tag {
        Tag(self.0 & !1)
    }

    /// A still shorter hash, which leaves room in a path for closures inside closures.
    pub(crate) fn bucket(self) -> u8 {
        ((self.0 >> 2) % u16::from(ELEMENT - CAPTURES)) as u8
    }

    /// For a type of cell whose contents have room for neither pointers nor code.
    pub(crate) fn self_contained(self) -> Tag {
        Tag(self.0 | 2)
    }

    pub(crate) fn is_self_contained(self) -> bool {
        self.0 & 2 != 0
    }

    /// Whether one cell can be seen under both tags.
    pub(crate) fn admits(self, other: Tag) -> bool {
        self == other || self.0 & other.0 & 1 == 0
    }
}

impl InputPath {
    pub(crate) fn new(root: Root) -> InputPath {
        let wide = |tag, number: u32| [tag, (number >> 16) as u8, (number >> 8) as u8, number as u8];
        let empty = InputPath([0; 16]);
        let path = match root {
            Root::Param(at @ ..0xe0) => empty.with_bytes(&[at as u8 + 1]),
            Root::Param(at) => empty.with_bytes(&wide(0xf0, at)),
            Root::Static(id) => empty.with_bytes(&wide(0xf1, id.0)),
            Root::LostCells(tag) => empty.with_bytes(&wide(0xf2, tag.0.into())),
            Root::Anything => empty.with_bytes(&[0xf3]),
        };
        path.expect("a root is short")
    }

    pub(crate) fn param(at: usize) -> InputPath {
        InputPath::new(Root::Param(at as u32))
    }

    /// It lies in a static or a lost cell.
    pub(crate) fn is_global(&self) -> bool {
        matches!(self.root(), Root::Static(_) | Root::LostCells(_))
    }

    pub(crate) fn root(&self) -> Root {
        let number = || u32::from_be_bytes([0, self.0[1], self.0[2], self.0[3]]);
        match self.0[0] {
            0xf0 => Root::Param(number()),
            0xf1 => Root::Static(StaticId(number())),
            0xf2 => Root::LostCells(Tag(number() as u16)),
            0xf3 => Root::Anything,
            byte => Root::Param(u32::from(byte) - 1),
        }
    }

    pub(crate) fn root_path(&self) -> InputPath {
        self.cut(self.root_length())
    }

    /// Each access, with the path that it ends.
    pub(crate) fn accesses(&self) -> impl Iterator<Item = (Access, InputPath)> + use<> {
        let (path, mut at) = (*self, self.root_length());
        std::iter::from_fn(move || {
            let access = (at < path.len()).then(|| decode(&path.0[at..]))?;
            at += width(path.0[at]);
            Some((access, path.cut(at)))
        })
    }

    /// The last access, and the path before it.
    pub(crate) fn split_last(&self) -> Option<(InputPath, Access)> {
        self.starts().last().map(|at| (self.cut(at), decode(&self.0[at..])))
    }

    /// The path to a part of the value, unless it would be too long.
    pub(crate) fn child(&self, access: Access) -> Option<InputPath> {
        let is_branch =
            |it: &Access| !matches!(it, Access::Field(_) | Access::Deref | Access::Pending | Access::Captures(_));
        let branches = || self.accesses().filter(|(it, _)| is_branch(it)).count();
        let is_short =
            !is_branch(&access) || self.len() <= MOST_BRANCHES_IN_A_PATH || branches() < MOST_BRANCHES_IN_A_PATH;
        self.with_bytes(&encode(access)?).filter(|_| is_short)
    }

    /// Anything that the value holds or leads to.
    pub(crate) fn inside(&self) -> InputPath {
        let end = self.starts().find(|at| self.0[*at] == INSIDE || at + width(self.0[*at]) > LONGEST_BEFORE_INSIDE);
        self.cut(end.unwrap_or(self.len())).with_bytes(&[INSIDE]).expect("room was left")
    }

    /// The memory behind the pointer or the cell at this path. That in the variants of a wide enum is
    /// not told apart, since each would be a location of its own.
    pub(crate) fn through(&self, access: Access) -> InputPath {
        let bytes = encode(access).expect("it has no large number");
        let is_wide =
            |access: &Access| matches!(access, Access::Variant { variant, index } if *variant > 1 || *index > 0);
        let mut before = self.root_path();
        for (access, path) in self.accesses() {
            if is_wide(&access) || access == Access::Inside {
                return before.inside().with_bytes(&bytes).expect("room was left");
            }
            before = path;
        }
        self.child(access).or_else(|| self.inside().with_bytes(&bytes)).expect("room was left")
    }

    pub(crate) fn is_inside(&self) -> bool {
        self.0[self.len() - 1] == INSIDE && self.starts().last() == Some(self.len() - 1)
    }

    /// The path before a last `Inside`.
    pub(crate) fn outside(&self) -> InputPath {
        if self.is_inside() { self.cut(self.len() - 1) } else { *self }
    }

    /// The memory that holds the value, unless it is part of a parameter itself.
    pub(crate) fn location(&self) -> Option<InputPath> {
        let behind = self
            .starts()
            .filter(|at| matches!(self.0[*at], DEREF | CELL))
            .last()
            .map(|at| self.cut(at + width(self.0[at])));
        behind.or_else(|| (!matches!(self.root(), Root::Param(_))).then(|| self.root_path()))
    }

    /// As a location, it stands for several pieces of memory.
    pub(crate) fn is_many(&self) -> bool {
        matches!(self.root(), Root::LostCells(_) | Root::Anything)
            || self.starts().any(|at| matches!(self.0[at], ELEMENT | INSIDE))
    }

    /// As a location, it stands for whatever some value leads to. Its contents have no shape.
    pub(crate) fn is_vague(&self) -> bool {
        self.starts().any(|at| self.0[at] == INSIDE)
    }

    /// As a location, other paths may lead to the same memory.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.root(), Root::LostCells(_)) || self.starts().any(|at| matches!(self.0[at], CELL | INSIDE))
    }

    pub(crate) fn starts_with(&self, prefix: &InputPath) -> bool {
        prefix.len() <= self.len() && (self.bits() ^ prefix.bits()) >> (128 - 8 * prefix.len()) == 0
    }

    /// Whether the way from `prefix` to this path leads through a pointer or a cell.
    pub(crate) fn leaves(&self, prefix: &InputPath) -> bool {
        self.starts().any(|at| at >= prefix.len() && matches!(self.0[at], DEREF | CELL))
    }

    /// Where each access starts.
    fn starts(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.root_length()), |at| Some(at + width(*self.0.get(*at)?)))
            .take_while(|at| *at < self.len())
    }

    fn len(&self) -> usize {
        self.0[ROOM].into()
    }

    fn root_length(&self) -> usize {
        if matches!(self.0[0], 0xf0..=0xf2) { 4 } else { 1 }
    }

    fn bits(&self) -> u128 {
        u128::from_be_bytes(self.0)
    }

    fn cut(&self, length: usize) -> InputPath {
        InputPath((self.bits() & !(u128::MAX >> (8 * length)) | length as u128).to_be_bytes())
    }

    fn with_bytes(&self, bytes: &[u8]) -> Option<InputPath> {
        let (mut path, end) = (*self, self.len() + bytes.len());
        path.0[..ROOM].get_mut(self.len()..end)?.copy_from_slice(bytes);
        path.0[ROOM] = end as u8;
        Some(path)
    }
}

impl Access {
    pub(crate) fn is_indirect(self) -> bool {
        matches!(self, Access::Deref | Access::Cell(_))
    }
}

/// No access starts with zero, and the common ones take one byte.
fn encode(access: Access) -> Option<SmallVec<[u8; 4]>> {
    let tagged = |first, number: u16| SmallVec::from_slice(&[first, (number >> 8) as u8, number as u8]);
    let one = |byte: u32| SmallVec::from_slice(&[byte as u8]);
    Some(match access {
        Access::Field(index @ ..0x7f) => one(index + 1),
        Access::Field(index) => tagged(0xe0, index.try_into().ok()?),
        Access::Variant { variant: variant @ ..16, index: index @ ..4 } => one(0x80 | variant << 2 | index),
        Access::Variant { variant, index: index @ ..32 } => tagged(0xc0 | index as u8, variant.try_into().ok()?),
        Access::Variant { .. } => return None,
        Access::Element => one(ELEMENT.into()),
        Access::Pending => one(PENDING.into()),
        Access::Inside => one(INSIDE.into()),
        Access::Deref => one(DEREF.into()),
        Access::Cell(tag) => tagged(CELL, tag.0),
        Access::Erased(tag) => tagged(0xf5, tag.0),
        Access::Captures(bucket) => one((CAPTURES + bucket).into()),
    })
}

/// The access that the bytes start with.
fn decode(bytes: &[u8]) -> Access {
    let (first, number) = (u32::from(bytes[0]), || u16::from_be_bytes([bytes[1], bytes[2]]));
    match bytes[0] {
        ..0x80 => Access::Field(first - 1),
        0x80..0xc0 => Access::Variant { variant: first >> 2 & 15, index: first & 3 },
        0xc0..0xe0 => Access::Variant { variant: number().into(), index: first & 31 },
        0xe0 => Access::Field(number().into()),
        ELEMENT => Access::Element,
        PENDING => Access::Pending,
        INSIDE => Access::Inside,
        DEREF => Access::Deref,
        CELL => Access::Cell(Tag(number())),
        CAPTURES..ELEMENT => Access::Captures(bytes[0] - CAPTURES),
        _ => Access::Erased(Tag(number())),
    }
}

/// The bytes of the access that starts with this one.
fn width(first: u8) -> usize {
    if matches!(first, ..0xc0 | CAPTURES..=DEREF) { 1 } else { 3 }
}

impl From<InputPath> for Bytes {
    fn from(path: InputPath) -> Bytes {
        Bytes::from_slice(&path.0[..path.len()])
    }
}

impl From<Bytes> for InputPath {
    fn from(bytes: Bytes) -> InputPath {
        InputPath([0; 16]).with_bytes(&bytes).expect("they are those of a path")
    }
}

impl Ord for InputPath {
    fn cmp(&self, other: &InputPath) -> Ordering {
        self.bits().cmp(&other.bits())
    }
}

impl PartialOrd for InputPath {
    fn partial_cmp(&self, other: &InputPath) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for InputPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.root())?;
        self.accesses().try_for_each(|(access, _)| write!(f, ".{access:?}"))
    }
}
