//! A crate of the checker's own, which is loaded beside every workspace.

pub(crate) const CRATE_NAME: &str = "det_check_probe";
pub(crate) const PATH: &str = "det_check_probe/lib.rs";
pub(crate) const FUNCTION: &str = "probe";
/// The type that stands for whatever a caller chooses. It has the traits that the library's own
/// impls most often ask for, so that associated types built on it still reduce.
pub(crate) const CALLER: &str = "Caller";
/// A trait whose `Self` lends its identity to every numbered type parameter.
pub(crate) const NUMBERED: &str = "Numbered";

pub(crate) const SOURCE: &str = r#"
pub fn probe() {
    let mut table = std::collections::HashMap::new();
    for key in 0..8_u32 {
        table.insert(key, key);
    }
    for key in table.keys() {
        println!("{key}");
    }
}

pub trait Numbered {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller;
impl Iterator for Caller { type Item = Caller; }
impl DoubleEndedIterator for Caller {}
impl ExactSizeIterator for Caller {}
impl std::future::Future for Caller { type Output = Caller; }
impl std::hash::BuildHasher for Caller { type Hasher = std::hash::DefaultHasher; }
impl std::io::Read for Caller {}
impl std::io::BufRead for Caller {}
impl<A: std::marker::Tuple> FnOnce<A> for Caller { type Output = Caller; }
impl<A: std::marker::Tuple> FnMut<A> for Caller {}
impl<A: std::marker::Tuple> Fn<A> for Caller {}
"#;
