//! Suppressions and `input` comments.

use det_check_ir::Rule;
use det_check_report::{Format, Level, input_spans};
use expect_test::expect;

use crate::scene::Scene;

const ALLOW: &str = "det-check: allow(random) it is a nonce";

/// In `code`, `@` stands for an `allow` comment's text. It must cover every `hit` and no `miss`.
#[track_caller]
fn covers(code: &str) {
    for text in [code.to_owned(), code.replace('\n', "\r\n")] {
        let text = text.replace('@', ALLOW);
        let mut scene = Scene::new(&text).with_file("app", "src/sink.rs", "the_sink");
        let mut expected = 0;
        for word in ["hit", "miss"] {
            for (offset, _) in text.match_indices(word) {
                scene.printed(Rule::Random, &format!("{}«{word}»", &text[..offset]), &["the_sink"]);
                expected += usize::from(word == "miss");
            }
        }
        let json = scene.render(Format::Json);
        assert_eq!(scene.shown().len(), expected, "{text}\n{}", scene.render(Format::Short));
        assert!(!json.contains(r#""message":"there is no"#), "{text}");
        for diagnostic in json.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
            let start = diagnostic["spans"][0]["byte_start"].as_u64().unwrap() as usize;
            assert!(text[start..].starts_with("miss"), "{text}");
        }
    }
}

#[test]
fn a_comment_covers_the_statement_below_it() {
    covers("fn f() {\n miss;\n // @\n let a: Map<A, B> = hit(|x, y| {\n hit;\n });\n miss;\n}");
    covers("fn f() {\n // @\n // and more about why\n\n hit;\n miss\n}");
    covers("fn f() {\n // @\n for Point { x, y } in hit {\n hit;\n }\n miss;\n}");
    covers("fn f() {\n // @\n 'outer: while let A { x } = hit { hit }\n miss\n}");
    covers("fn f() {\n // @\n if unsafe { hit } { hit } else if hit { hit } else { hit }\n miss\n}");
    covers("fn f() {\n // @\n match hit { _ => hit }.then(hit);\n miss\n}");
    covers("fn f() {\n // @\n let Some(x) = hit else { hit };\n miss\n}");
    covers("fn f() {\n // @\n make::<A, B>(hit).into::<C<D, E>>(hit);\n miss\n}");
    covers("fn f() {\n // @\n tokio::select! { hit }\n miss\n}");
    covers("fn f() {\n if a { miss }\n // @\n *hit = 1;\n miss\n}");
}

#[test]
fn a_comment_covers_the_item_below_it() {
    covers(
        "// @\n#[inline]\n/// Doc.\npub(crate) async unsafe fn f<A, B>() -> R<A, B> where A: X, { hit }\nfn g() { miss }",
    );
    covers("// @\nimpl<const N: usize> Grid<{ N }> { fn f() { hit } }\nfn g() { miss }");
    covers("// @\nstatic A: Lazy<Map<A, B>> = Lazy::new(|| { hit });\nstatic B: X = miss;");
    covers("\u{feff}#![no_std]\nmod a { fn f() { miss } }\n// @\nmod b { fn f() { hit } }\nconst C: X = miss;");
    covers("macro_rules! m { ($a:expr) => {\n // @\n hit($a);\n miss($a)\n } }");
}

#[test]
fn a_comment_covers_one_arm_or_field() {
    covers("fn f() { match x {\n A => miss,\n // @\n B | C if a < b => hit(1, hit),\n D => miss } }");
    covers("fn f() { match x {\n A => { miss }\n // @\n B { y } => { hit }\n D => miss } }");
    covers("fn f() { S {\n a: miss,\n // @\n b: |x, y| hit,\n c: miss } }");
}

#[test]
fn a_comment_covers_the_statement_that_it_is_in() {
    covers("fn f() {\n miss;\n hit; hit; // @\n miss;\n}");
    covers("fn f() {\n for x in hit { // @\n hit;\n }\n miss;\n}");
    covers("fn f() {\n let a = hit\n .keys() // @\n .map(hit);\n miss;\n}");
    covers("fn f() {\n let a = hit\n // @\n .keys();\n miss;\n}");
    covers("fn f() {\n hit!(\n \"{}\",\n hit, // @\n );\n miss;\n}");
    covers("fn f() {\n miss; /* @ */ hit;\n miss;\n}");
    covers("fn f() {\n miss(|| {\n hit; // @\n miss\n });\n}");
}

#[test]
fn text_in_a_string_or_another_comment_is_no_comment() {
    covers("fn f() {\n let s = \"\n// @\n\"; miss;\n miss;\n}");
    covers("fn f() {\n let s = r#\"\" // @\n\"#; miss;\n miss;\n}");
    covers("fn f() {\n /* old:\n // @\n */\n miss;\n // Write `// @`.\n miss;\n}");
    covers("fn f<'a>() {\n let quote = '\"';\n // @\n hit;\n miss;\n}");
}

#[test]
fn a_comment_at_a_sink_covers_that_sink_alone() {
    let text = format!("let n = rand();\nfirst(n); // {ALLOW}\nsecond(n);\n");
    let mut scene = Scene::new(&text);
    scene.printed(Rule::Random, "rand()", &["first(n)", "second(n)"]);
    assert_eq!(scene.shown(), ["src/main.rs:1:9: error[random]"]);
    assert!(scene.render(Format::Short).contains("(sink at src/main.rs:3:1)"));

    let mut scene = Scene::new(&text);
    scene.printed(Rule::Random, "rand()", &["first(n)"]);
    assert!(scene.render(Format::Short).starts_with("det-check: no findings\n  not shown: 1 suppressed\n"));
}

#[test]
fn comments_without_effect_are_reported_and_suppress_nothing() {
    let mut scene = Scene::new(
        "fn main() {
    // det-check: allow(random)
    // det-check: allow(random) --
    // det-check: allow(randon) a typo
    // det-check: allow() nothing
    // det-check: allow random with no parentheses
    // det-check allow(random) with no colon
    // det-check: ignore(random) the wrong verb
    /// det-check: allow(random) a doc comment
    // det-check: input
    // det-check: allow(time, env) other rules
    print(rand());
    // det-check: allow(random) the end of the block
}
// det-check: input a whole function
fn clock() {}
// det-check is merely mentioned here
",
    );
    scene.printed(Rule::Random, "rand()", &["print(rand())"]);
    expect![[r#"
        src/main.rs:12:11: error[random]: a random value from `source` reaches stdout
        src/main.rs:2:5: warning[unused-suppression]: this comment has no effect: it gives no reason
        src/main.rs:3:5: warning[unused-suppression]: this comment has no effect: it gives no reason
        src/main.rs:4:5: warning[unused-suppression]: this comment has no effect: there is no rule `randon`; did you mean `random`?
        src/main.rs:5:5: warning[unused-suppression]: this comment has no effect: it names no rule
        src/main.rs:6:5: warning[unused-suppression]: this comment has no effect: `allow` needs a rule in parentheses
        src/main.rs:7:5: warning[unused-suppression]: this comment has no effect: it lacks the `:` after `det-check`
        src/main.rs:8:5: warning[unused-suppression]: this comment has no effect: it says neither `allow` nor `input`
        src/main.rs:9:5: warning[unused-suppression]: this comment has no effect: it is a doc comment
        src/main.rs:10:5: warning[unused-suppression]: this comment has no effect: it gives no reason
        src/main.rs:11:5: warning[unused-suppression]: there is no `time` or `env` finding here to suppress
        src/main.rs:13:5: warning[unused-suppression]: this comment has no effect: no code follows it
        src/main.rs:15:1: warning[unused-suppression]: this comment has no effect: it is not at an expression
        det-check: 1 error (1 random), 12 warnings (12 unused-suppression)
          3 functions checked, 0 not analysed
    "#]].assert_eq(&scene.render(Format::Short));
}

#[test]
fn a_comment_is_only_unused_if_the_run_could_have_used_it() {
    let text = format!("fn main() {{\n// {ALLOW}\nquiet();\n}}");
    assert_eq!(Scene::new(&text).shown(), ["src/main.rs:2:1: warning[unused-suppression]"]);
    let changes: [fn(&mut Scene); 4] = [
        |scene| scene.coverage.files.clear(),
        |scene| scene.coverage.partly_checked.extend(["app".to_owned()]),
        |scene| scene.coverage.narrowed_by.extend(["--lib".to_owned()]),
        |scene| {
            scene.policy.workspace.levels.insert(Rule::Random, Level::Allow);
            scene.printed(Rule::Random, "quiet()", &["quiet()"]);
        },
    ];
    for change in changes {
        let mut scene = Scene::new(&text);
        change(&mut scene);
        assert_eq!(scene.shown(), [""; 0]);
    }

    for attribute in ["#[cfg(test)] mod tests { fn name() { @ } }", "#[tokio::test] async fn name() { @ }"] {
        let mut scene = Scene::new(&attribute.replace('@', &format!("\n// {ALLOW}\nquiet();")));
        assert_eq!(scene.shown(), [""; 0], "{attribute}");
        scene.coverage.functions.insert(scene.span("name"));
        assert_eq!(scene.shown(), ["src/main.rs:2:1: warning[unused-suppression]"], "{attribute}");
    }
}

#[test]
fn an_unused_comment_can_itself_be_allowed() {
    let scene = Scene::new("// det-check: allow(random, unused-suppression) only on Windows\nquiet();");
    assert_eq!(scene.shown(), [""; 0]);
}

#[test]
fn an_input_comment_marks_one_expression() {
    for (code, marked) in [
        ("a();\n// @\nlet now = clock();\nb();", "let now = clock();"),
        ("a();\nlet now = clock(); // @\nb();", "let now = clock();"),
        ("run(a(),\n// @\nclock(),\nb());", "clock(),"),
        ("let t = a() + /* @ */ clock();", "clock();"),
        ("S { a: a(),\nat: clock(), // @\nb: b() }", "at: clock(),"),
        ("// @\nfor line in socket.lines() { show(&map) }", "for line in socket.lines()"),
    ] {
        let scene = Scene::new(&format!("fn main() {{\n{}\n}}", code.replace('@', "det-check: input recorded")));
        let spans = input_spans(&scene.sources());
        assert_eq!(spans.iter().map(|span| scene.text(*span)).collect::<Vec<_>>(), [marked]);
        assert!(scene.render(Format::Short).starts_with("det-check: no findings\n  1 expression marked as input\n"));
    }
}
