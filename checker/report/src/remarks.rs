//! The engine's remarks, by what they are about.

use std::collections::BTreeMap;

use det_check_ir::remark::{PathRemark, Remark, RemarkKind};
use det_check_ir::{Flow, Rule, Span};

pub(crate) struct Remarks<'a>(BTreeMap<(Rule, Span), Vec<&'a RemarkKind>>);

/// Those about one origin or finding.
#[derive(Clone, Copy)]
pub(crate) struct Said<'a>(pub(crate) &'a [&'a RemarkKind]);

impl<'a> Remarks<'a> {
    pub(crate) fn new(all: &'a [Remark]) -> Remarks<'a> {
        let mut by_place: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for remark in all {
            by_place.entry((remark.rule, remark.span)).or_default().push(&remark.kind);
        }
        Remarks(by_place)
    }

    pub(crate) fn about(&self, rule: Rule, span: Span) -> Said<'_> {
        Said(self.0.get(&(rule, span)).map_or(&[], Vec::as_slice))
    }
}

impl<'a> Said<'a> {
    pub(crate) fn find<T>(self, pick: impl Fn(&'a RemarkKind) -> Option<T>) -> Option<T> {
        self.0.iter().copied().find_map(pick)
    }

    /// On a flow, or without one on the way to a broken contract.
    pub(crate) fn path(self, flow: Option<&Flow>) -> PathRemark {
        let end = flow.map(|it| (it.sink, it.sink_span));
        let pick = |kind: &RemarkKind| match kind {
            RemarkKind::Path(own, remark) if *own == end => Some(remark.clone()),
            _ => None,
        };
        self.find(pick).unwrap_or_default()
    }

    pub(crate) fn other_items(self) -> Vec<String> {
        self.0
            .iter()
            .filter_map(|kind| if let RemarkKind::AlsoIn(item) = kind { Some(item.clone()) } else { None })
            .collect()
    }
}
