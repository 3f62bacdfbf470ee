//! A few source files, and findings that point at pieces of their text.

use std::path::PathBuf;

use det_check_ir::{Detail, FileId, Finding, Flow, Outcome, Rule, Sink, Source, Span, Step, StepKind};
use det_check_report::{Baseline, Coverage, Format, Policy, Report, SourceFile, Sources, Style};

pub(crate) struct Scene {
    pub(crate) root: PathBuf,
    pub(crate) outcome: Outcome,
    pub(crate) policy: Policy,
    pub(crate) coverage: Coverage,
    pub(crate) baseline: Option<Baseline>,
    /// The package, the path and the text of each.
    files: Vec<(String, String, String)>,
}

impl Scene {
    /// With `text` as the `src/main.rs` of the package `app`.
    pub(crate) fn new(text: &str) -> Scene {
        Scene::empty().with_file("app", "src/main.rs", text)
    }

    pub(crate) fn empty() -> Scene {
        Scene {
            root: "/repository/workspace".into(),
            outcome: Outcome { functions_checked: 3, ..Outcome::default() },
            policy: Policy::default(),
            coverage: Coverage::default(),
            baseline: None,
            files: Vec::new(),
        }
    }

    pub(crate) fn with_file(mut self, package: &str, path: &str, text: &str) -> Scene {
        self.coverage.packages.insert(package.to_owned(), true);
        self.coverage.files.insert(FileId(self.files.len() as u32));
        self.files.push((package.to_owned(), path.to_owned(), text.to_owned()));
        self
    }

    /// The first place where `code` is written. If it has `«` and `»`, the part between them.
    pub(crate) fn span(&self, code: &str) -> Span {
        let (before, rest) = code.split_once('«').unwrap_or(("", code));
        let (inside, after) = rest.split_once('»').unwrap_or((rest, ""));
        let whole = [before, inside, after].concat();
        let mut places = self.files.iter().zip(0..).filter_map(|((.., text), id)| Some((id, text.find(&whole)?)));
        let (id, start) = places.next().unwrap_or_else(|| panic!("no file has `{whole}`"));
        let start = start + before.len();
        Span { file: FileId(id), start: start as u32, end: (start + inside.len()) as u32 }
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        &self.files[span.file.0 as usize].2[span.start as usize..span.end as usize]
    }

    pub(crate) fn flow(&self, sink: Sink, code: &str, steps: &[(StepKind, &str)]) -> Flow {
        Flow { sink, exit: None, sink_span: self.span(code), steps: self.steps(steps), entry: None }
    }

    pub(crate) fn steps(&self, steps: &[(StepKind, &str)]) -> Vec<Step> {
        steps.iter().map(|(kind, code)| Step { span: self.span(code), kind: *kind }).collect()
    }

    pub(crate) fn add(&mut self, rule: Rule, code: &str, detail: Detail) {
        let span = self.span(code);
        let package = self.files[span.file.0 as usize].0.clone();
        self.outcome.findings.push(Finding { rule, span, item: format!("{package}::main"), package, detail });
    }

    pub(crate) fn leak(&mut self, source: Source, origin: &str, flows: Vec<Flow>) {
        self.add(source.rule, origin, Detail::Leak { source, flows });
    }

    /// Adds a finding whose origin reaches each of `prints`.
    pub(crate) fn printed(&mut self, rule: Rule, origin: &str, prints: &[&str]) {
        let flows = prints.iter().map(|print| self.flow(Sink::Stdout, print, &[])).collect();
        self.leak(source(rule, if rule == Rule::HashOrder { "HashMap" } else { "source" }), origin, flows);
    }

    pub(crate) fn sources(&self) -> Sources {
        let mut sources = Sources::new(self.root.clone(), "/repository".into());
        for ((package, path, text), id) in self.files.iter().zip(0..) {
            sources.insert(FileId(id), SourceFile::new(self.root.join(path), text.as_str(), Some(package.clone())));
        }
        sources
    }

    pub(crate) fn report(&self) -> Report {
        Report::new(self.outcome.clone(), self.sources(), &self.policy, &self.coverage, self.baseline.as_ref())
    }

    pub(crate) fn render(&self, format: Format) -> String {
        self.report().render(format, Style::default())
    }

    pub(crate) fn verbose(&self) -> String {
        self.report().render(Format::Human, Style { verbose: true, ..Style::default() })
    }

    /// `path:line:column: severity[rule]` for each finding that is shown.
    pub(crate) fn shown(&self) -> Vec<String> {
        let short = self.render(Format::Short);
        short.lines().filter_map(|line| Some(line[..=line.find("]: ")?].to_owned())).collect()
    }
}

pub(crate) fn source(rule: Rule, name: &str) -> Source {
    Source { rule, order_only: matches!(rule, Rule::HashOrder | Rule::FsOrder), name: name.to_owned(), subject: None }
}
