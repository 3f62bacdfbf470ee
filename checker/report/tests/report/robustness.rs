//! Any text and any span give a report, in which the text stays text.

use det_check_ir::{Detail, FileId, Finding, Flow, Rule, Sink, Source, Span, Step, StepKind};
use det_check_report::{Baseline, Format, Style};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scene::Scene;

const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "\u{feff}",
    "é",
    "😀",
    "\x1b[31m",
    "\0",
    "\u{85}",
    "\u{9b}",
    "\u{202e}",
    "\u{2028}",
    "::error::x",
    "##[error]",
    "%0A",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "#",
    "#[cfg(a)]",
    "!",
    "|",
    "<",
    ">",
    "=>",
    ",",
    ";",
    ".",
    "\"",
    "'a",
    ":",
    "fn",
    "if",
    "else",
    "let",
    "pub",
    "map",
    "/*",
    "*/",
    "//",
    "// det-check: allow(time) why\n",
    "/* det-check: input why */",
    "// det-check: allow(",
];

fn text(longest: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..longest).prop_map(|pieces| pieces.concat())
}

fn span() -> impl Strategy<Value = Span> {
    (0..120u32, 0..40u32).prop_map(|(start, length)| Span { file: FileId(0), start, end: start + length })
}

fn scene(code: &str, name: &str, [origin, step, sink]: [Span; 3]) -> Scene {
    let mut scene = Scene::empty().with_file("app", &format!("{name}.rs"), code);
    let source = Source { rule: Rule::HashOrder, order_only: true, name: name.into(), subject: Some(step) };
    let steps = vec![Step { span: step, kind: StepKind::Ties }];
    let flow = Flow { sink: Sink::Api, exit: None, sink_span: sink, steps, entry: Some(name.into()) };
    let flows = vec![flow.clone(), Flow { sink_span: step, ..flow }];
    let finding = |rule, detail| Finding { rule, span: origin, item: name.into(), package: "app".into(), detail };
    scene.outcome.findings.push(finding(Rule::HashOrder, Detail::Leak { source, flows }));
    scene.outcome.findings.push(finding(Rule::Unanalyzed, Detail::Problem { reason: name.into() }));
    scene
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_acts_on_a_terminal_or_a_runner(code in text(50), name in text(4), spans in [span(), span(), span()]) {
        let report = scene(&code, &name, spans).report();
        let findings = report.render(Format::Json, Style::default()).lines().count();
        for format in [Format::Human, Format::Short, Format::Github, Format::Json] {
            let output = report.render(format, Style { color: false, verbose: true });
            let is_active = |it: char| (it.is_control() && it != '\n') || matches!(it, '\u{202e}' | '\u{2028}');
            prop_assert!(!output.contains(is_active) && !output.contains("##["), "{output:?}");
            let commands = output.lines().filter(|line| line.trim_start().starts_with("::")).count();
            prop_assert_eq!(commands, if format == Format::Github { findings } else { 0 }, "{}", output);
        }
    }

    #[test]
    fn a_baseline_hides_what_it_recorded(code in text(50), name in text(4), spans in [span(), span(), span()]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("baseline.toml");
        let mut scene = scene(&code, &name, spans);
        scene.report().write_baseline(&path).unwrap();
        scene.baseline = Baseline::read(&path).unwrap();
        prop_assert_eq!(scene.render(Format::Json), "");
    }
}
