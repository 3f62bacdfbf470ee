//! What is to be said of one path besides its steps.

use std::sync::OnceLock;

use det_check_ir::remark::{Coarse, PathRemark};
use det_check_ir::{ApiExit, Entry, Sink, Span, Step, StepKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::search::Route;
use crate::domain::{HopKind, Trace};
use crate::program::{Expr, ExprKind, FnId, Program, TyKind};

/// The workspace's functions by the places of their names, which is where a coarse hop is, and the sink
/// of whatever a function returns.
pub(crate) struct Functions<'a> {
    program: &'a Program,
    by_name: FxHashMap<Span, FnId>,
    /// The calls that return nothing.
    commands: OnceLock<FxHashSet<Span>>,
}

impl<'a> Functions<'a> {
    pub(crate) fn new(program: &'a Program) -> Functions<'a> {
        let named = program.functions.iter().rev().filter(|id| program.function(**id).entry != Some(Entry::Probe));
        let by_name = named.filter_map(|id| Some((program.function(*id).span?, *id))).collect();
        Functions { program, by_name, commands: OnceLock::new() }
    }

    /// A host calls a function at its name, and a library may call a closure in a call that returns nothing.
    pub(super) fn tells_nothing(&self, step: &Step) -> bool {
        match step.kind {
            StepKind::Passed => self.by_name.contains_key(&step.span),
            StepKind::Returned => self.by_name.contains_key(&step.span) || self.commands().contains(&step.span),
            _ => false,
        }
    }

    fn commands(&self) -> &FxHashSet<Span> {
        self.commands.get_or_init(|| {
            let (program, mut spans) = (self.program, FxHashSet::default());
            let is_unit = |ty| matches!(program.kind(ty), TyKind::Tuple(parts) if parts.is_empty());
            for id in &program.functions {
                program.for_each_expression(*id, &mut |expr| {
                    spans.extend((matches!(expr.kind, ExprKind::Call { .. }) && is_unit(expr.ty)).then_some(expr.span));
                });
            }
            spans
        })
    }

    pub(super) fn remark_on_trace(&self, trace: &Trace) -> PathRemark {
        let path = |span| self.by_name.get(&span).map(|id| self.program.function(*id).path.clone());
        PathRemark {
            coarse: trace.coarse().map(|it| Coarse { function: path(it) }),
            is_merged: trace.is_merged(),
            ..PathRemark::default()
        }
    }

    pub(super) fn remark_on_route(
        &self,
        origin: Span,
        route: &Route,
        (sink, exit): (Sink, Option<ApiExit>),
    ) -> PathRemark {
        let body = self.by_name.get(&route.span).and_then(|id| self.written_body(*id));
        let leaves_at = body.map(|body| match exit {
            None | Some(ApiExit::Result) => returned_at(body, &route.trace),
            _ => written_at(body, origin, &route.trace),
        });
        let is_only_message = sink == Sink::Panic && !route.decides;
        PathRemark { is_doubtful: route.is_doubtful, is_only_message, leaves_at, ..self.remark_on_trace(&route.trace) }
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
    let last = match trace.hops().into_iter().rfind(|hop| body.span.contains(hop.span)) {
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
