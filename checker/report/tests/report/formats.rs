//! What the readers of each format require.

use det_check_ir::{Detail, Rule, Sink, StepKind};
use det_check_report::{Format, Style};
use expect_test::expect;
use serde_json::{Value, json};

use crate::scene::{Scene, source};

fn sample() -> Scene {
    let text = "\u{feff}let é😀 = map.keys();\r\n\tshow(é😀);\r\nprint(\r\n  now());\r\npeer(); // det-check: allow(env) no\r\n";
    let mut scene = Scene::empty().with_file("app", "src/my café, 100%.rs", text);
    let flows = vec![
        scene.flow(Sink::Stdout, "print(\r\n  now())", &[(StepKind::Passed, "show(é😀)")]),
        scene.flow(Sink::File, "show(é😀)", &[]),
    ];
    scene.leak(source(Rule::HashOrder, "HashMap"), "map.keys()", flows);
    scene.printed(Rule::Time, "print(\r\n  now())", &["print(\r\n  now())"]);
    scene.printed(Rule::Network, "peer()", &["peer()"]);
    scene.printed(Rule::Env, "peer()", &["peer()"]);
    scene
}

fn sarif(scene: &Scene) -> Value {
    serde_json::from_str(&scene.render(Format::Sarif)).unwrap()
}

fn is_text(value: &Value, longest: usize) -> bool {
    value.as_str().is_some_and(|text| (1..=longest).contains(&text.chars().count()))
}

#[test]
fn sarif_describes_the_tool_and_its_rules_as_github_requires() {
    let log = sarif(&sample());
    assert!(is_text(&log["$schema"], 100));
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    assert_eq!(run["tool"]["driver"]["name"], "cargo-det-check");
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), Rule::ALL.len());
    for rule in rules {
        assert!(Rule::from_name(rule["id"].as_str().unwrap()).is_some());
        assert!(is_text(&rule["shortDescription"]["text"], 1024), "{rule}");
        assert!(is_text(&rule["fullDescription"]["text"], 1024), "{rule}");
        assert!(is_text(&rule["help"]["text"], usize::MAX), "{rule}");
    }
    for result in run["results"].as_array().unwrap() {
        assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
    }
    assert_eq!(sarif(&Scene::new(""))["runs"][0]["results"], json!([]));
}

#[test]
fn sarif_results_are_as_github_requires() {
    let log = sarif(&sample());
    let results = log["runs"][0]["results"].as_array().unwrap();
    // Counted and suppressed findings are left out, since any result opens an alert.
    let shown: Vec<_> = results.iter().map(|result| json!([result["ruleId"], result["level"]])).collect();
    assert_eq!(shown, [json!(["hash-order", "error"]), json!(["time", "warning"])]);

    let result = &results[0];
    let origin = json!({
        "artifactLocation": { "uri": "workspace/src/my%20caf%C3%A9%2C%20100%25.rs" },
        "region": { "startLine": 1, "startColumn": 10, "endLine": 1, "endColumn": 20 },
    });
    assert_eq!(result["locations"].as_array().unwrap().len(), 1);
    assert_eq!(result["locations"][0]["physicalLocation"], origin);
    assert_eq!(Vec::from_iter(result["partialFingerprints"].as_object().unwrap().keys()), ["detCheckFinding/v1"]);
    for related in result["relatedLocations"].as_array().unwrap() {
        assert!(result["message"]["text"].as_str().unwrap().contains(&format!("]({})", related["id"])));
    }
    let lines = |flow: &Value| -> Vec<Value> {
        let locations = flow["threadFlows"][0]["locations"].as_array().unwrap();
        locations.iter().map(|it| it["location"]["physicalLocation"]["region"]["startLine"].clone()).collect()
    };
    assert_eq!(
        result["codeFlows"].as_array().unwrap().iter().map(lines).collect::<Vec<_>>(),
        [&[1, 2][..], &[1, 2, 3]]
    );
}

#[test]
fn sarif_stays_within_githubs_limits() {
    let text = "x".repeat(26_000);
    let mut scene = Scene::new(&text.replace("xxxxxxxxxx", "xxxxxxxxx\n"));
    let at = |start: u32| det_check_ir::Span { start, end: start + 1, ..scene.span("x") };
    let mut flow = scene.flow(Sink::Stdout, "x", &[]);
    flow.steps = (1..300).map(|start| det_check_ir::Step { span: at(start), kind: StepKind::Passed }).collect();
    let flows = (400..500).map(|start| det_check_ir::Flow { sink_span: at(start), ..flow.clone() }).collect();
    let places: Vec<_> = (0..25_010).map(at).collect();
    scene.leak(source(Rule::Random, "random"), "x", flows);
    scene.add(Rule::Unanalyzed, "x", Detail::Problem { reason: "it is odd".into() });
    let gap = scene.outcome.findings.pop().unwrap();
    scene.outcome.findings.extend(places.into_iter().map(|span| det_check_ir::Finding { span, ..gap.clone() }));

    let log = sarif(&scene);
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[0]["level"]), (25_000, &json!("error")));
    assert!(results[0]["codeFlows"].to_string().matches("physicalLocation").count() <= 10_000);
    assert!(log["runs"][0]["invocations"][0].to_string().contains("25000 of 25011"));
}

#[test]
fn fingerprints_survive_a_move_and_tell_twins_apart() {
    let fingerprints = |text: &str| -> Vec<String> {
        let mut scene = Scene::new(text);
        scene.printed(Rule::Random, "a(«rand()»)", &["a(rand())"]);
        scene.printed(Rule::Random, "b(«rand()»)", &["b(rand())"]);
        let log = sarif(&scene);
        log["runs"][0]["results"].as_array().unwrap().iter().map(|it| it["partialFingerprints"].to_string()).collect()
    };
    let before = fingerprints("a(rand()); b(rand());");
    assert_ne!(before[0], before[1]);
    assert_eq!(before, fingerprints("\n\n    a(rand());\n    b(rand());"));
}

#[test]
fn workflow_commands_are_escaped_and_have_columns_on_one_line_only() {
    expect![[r#"
        ::error file=workspace/src/my café%2C 100%25.rs,line=1,endLine=1,col=10,endColumn=20,title=det-check (hash-order)::the order of `map.keys()` reaches a file (sink at src/my café, 100%25.rs:2:2)%0Asrc/my café, 100%25.rs:2:2: written here%0Ahelp: sort the elements first
        ::warning file=workspace/src/my café%2C 100%25.rs,line=3,endLine=4,title=det-check (time)::the time from `source` reaches stdout%0Asrc/my café, 100%25.rs:3:1: printed here%0Ahelp: take the time as an argument, or mark a recorded reading with `// det-check: input <reason>`
    "#]].assert_eq(&sample().render(Format::Github));
}

#[test]
fn json_has_rustcs_shape() {
    let text = sample().render(Format::Json);
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 2);
    let first = &lines[0];
    assert_eq!((&first["level"], &first["code"]["code"]), (&json!("error"), &json!("hash-order")));
    assert!(first["rendered"].as_str().unwrap().starts_with("error[hash-order]: the order of"));
    assert_eq!(first["children"].as_array().unwrap().last().unwrap()["level"], "help");
    let primary = json!({
        "file_name": "src/my café, 100%.rs",
        "byte_start": 16, "byte_end": 26, "line_start": 1, "line_end": 1, "column_start": 10, "column_end": 20,
        "is_primary": true,
        "text": [{ "text": "let é😀 = map.keys();", "highlight_start": 10, "highlight_end": 20 }],
        "label": "visited in a different order on each run",
        "suggested_replacement": null, "suggestion_applicability": null, "expansion": null,
    });
    assert_eq!(first["spans"][0], primary);
}

#[test]
fn excerpts_line_up_after_a_mark_tabs_and_wide_characters() {
    expect![[r#"
        error[hash-order]: the order of `map.keys()` reaches a file
          ┌─ src/my café, 100%.rs:1:10
          │
        1 │ let é😀 = map.keys();
          │           ^^^^^^^^^^ visited in a different order on each run
        2 │     show(é😀);
          │     --------- written here
          │
          = it also reaches stdout at src/my café, 100%.rs:3:1
          = help: sort the elements first

        src/my café, 100%.rs:3:1: warning[time]: the time from `source` reaches stdout

        det-check: 1 error (1 hash-order), 1 warning (1 time)
          only counted: 1 network (`-W RULE` shows them)
          not shown: 1 suppressed
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&sample().render(Format::Human));
}

#[test]
fn only_the_human_formats_take_colour() {
    let colored = |format| sample().report().render(format, Style { color: true, verbose: false }).contains('\x1b');
    assert!(colored(Format::Human) && colored(Format::Short));
    assert!(!colored(Format::Sarif) && !colored(Format::Json) && !colored(Format::Github));
}

#[test]
fn a_very_long_line_is_named_and_not_shown() {
    let mut scene = Scene::new(&format!("{} print(rand());", "a();".repeat(1000)));
    scene.printed(Rule::Random, "rand()", &["print(rand())"]);
    let human = scene.render(Format::Human);
    assert!(human.contains("src/main.rs:1:4008: different on each run") && human.len() < 1000, "{human}");
}
