//! What is to be said of one path besides its steps.

use det_check_ir::remark::PathRemark;
use det_check_ir::{ApiExit, Entry, Span};
use rustc_hash::FxHashMap;

use super::search::Route;
use crate::domain::{HopKind, Trace};
use crate::program::{Expr, ExprKind, FnId, Program};

/// The workspace's functions by the places of their names, which is where a coarse hop is, and the sink
/// of whatever a function returns.
pub(crate) struct Functions<'a> {
    program: &'a Program,
    by_name: FxHashMap<Span, FnId>,
}

impl<'a> Functions<'a> {
    pub(crate) fn new(program: &'a Program) -> Functions<'a> {
        let named = program.functions.iter().rev().filter(|id| program.function(**id).entry != Some(Entry::Probe));
        Functions { program, by_name: named.filter_map(|id| Some((program.function(*id).span?, *id))).collect() }
    }

    pub(super) fn remark_on_trace(&self, trace: &Trace) -> PathRemark {
        let path = |span| self.by_name.get(&span).map(|id| self.program.function(*id).path.clone());
        PathRemark { coarse: trace.coarse().map(path), ..PathRemark::default() }
    }

    pub(super) fn remark_on_route(&self, origin: Span, route: &Route, exit: Option<ApiExit>) -> PathRemark {
        let body = self.by_name.get(&route.span).and_then(|id| self.written_body(*id));
        let leaves_at = body.map(|body| match exit {
            None | Some(ApiExit::Result) => returned_at(body, &route.trace),
            _ => written_at(body, origin, &route.trace),
        });
        PathRemark { is_doubtful: route.is_doubtful, leaves_at, ..self.remark_on_trace(&route.trace) }
    }

    /// The body of an `async fn` is inside a block of its own.
    fn written_body(&self, id: FnId) -> Option<&'a Expr> {
        let body = &self.program.body(id)?.value;
        match body.tail().kind {
            ExprKind::Closure { body: block, .. } if body.tail().span == body.span => self.written_body(block),
            _ => Some(body),
        }
    }
}

fn returned_at(body: &Expr, trace: &Trace) -> Span {
    let returns = trace.hops().into_iter().rfind(|hop| hop.kind == HopKind::Result && body.span.contains(hop.span));
    returns.map_or_else(|| last_expression(body).span, |hop| hop.span)
}

fn last_expression(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(block) => {
            block.tail.as_deref().or(block.statements.last().map(|it| it.value())).map_or(expr, last_expression)
        }
        _ => expr,
    }
}

/// The first statement that writes anything, from the last one that the path is known to pass.
fn written_at(body: &Expr, origin: Span, trace: &Trace) -> Span {
    let hops = trace.hops().into_iter().filter(|hop| body.span.contains(hop.span));
    let last = match hops.last() {
        Some(hop) if hop.kind == HopKind::Written => return hop.span,
        Some(hop) => hop.span,
        None if body.span.contains(origin) => origin,
        None => Span { end: body.span.start, ..body.span },
    };
    let mut first = None;
    body.for_each_inside(&mut |expr| {
        let is_lent =
            |arg: &Expr| arg.written_place().is_some_and(|place| !matches!(place.root().kind, ExprKind::Temporary(..)));
        let writes = match &expr.kind {
            ExprKind::Call { args, .. } => args.iter().any(is_lent),
            kind => matches!(kind, ExprKind::Assign { .. } | ExprKind::Update { .. }),
        };
        first = first.or((writes && expr.span.end >= last.end).then_some(expr.span));
    });
    first.unwrap_or(if last.start < last.end { last } else { last_expression(body).span })
}
