//! Snapshots of rendered diagnostics. `UPDATE_EXPECT=1` rewrites them.

use det_check_ir::{ApiExit, AssumedCall, Detail, Flow, Rule, Signature, Sink, Source, StepKind};
use det_check_report::{Format, Level, render_signatures};
use expect_test::expect;

use crate::scene::{Scene, source};

#[test]
fn a_walk_that_reaches_a_callers_writer() {
    let mut scene = Scene::new(
        r#"pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
    for (name, value) in &self.attrs {
        write!(out, " {name}={value:?}")?;
    }
    Ok(())
}"#,
    );
    let flow = scene.flow(Sink::Api, r#"write!(out, " {name}={value:?}")"#, &[]);
    let flow = Flow { exit: Some(ApiExit::Writer), entry: Some("Node::write_to".into()), ..flow };
    scene.leak(source(Rule::HashOrder, "HashMap"), "&self.attrs", vec![flow]);
    expect![[r#"
        error[hash-order]: the order of `self.attrs` reaches a caller's writer
          ┌─ src/main.rs:2:26
          │
        2 │     for (name, value) in &self.attrs {
          │                          ^^^^^^^^^^^ visited in a different order on each run
        3 │         write!(out, " {name}={value:?}")?;
          │         -------------------------------- written here
          │
          = reached from the exported function `Node::write_to`
          = help: sort the elements first

        det-check: 1 error (1 hash-order)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&scene.render(Format::Human));
}

#[test]
fn a_sort_that_leaves_ties() {
    let mut scene = Scene::new(
        r#"fn main() {
    let mut rows: Vec<_> = counts.values().collect();
    rows.sort_by_key(|row| Reverse(row.count));
    show(&rows);
}"#,
    )
    .with_file("app", "src/show.rs", "fn show(rows: &[&Row]) {\n    println!(\"{rows:?}\");\n}");
    let steps = [(StepKind::Ties, "|row| Reverse(row.count)"), (StepKind::Passed, "show(&rows)")];
    let flow = scene.flow(Sink::Stdout, "println!(\"{rows:?}\")", &steps);
    let source = Source { subject: Some(scene.span("counts")), ..source(Rule::HashOrder, "HashMap") };
    scene.leak(source, "counts.values()", vec![flow]);
    expect![[r#"
        error[hash-order]: the order of `counts` reaches stdout through ties in a comparison
          ┌─ src/main.rs:2:28
          │
        2 │     let mut rows: Vec<_> = counts.values().collect();
          │                            ^^^^^^^^^^^^^^^ 1. visited in a different order on each run
        3 │     rows.sort_by_key(|row| Reverse(row.count));
          │                      ------------------------ 2. entries with equal `count` keep their hash order
        4 │     show(&rows);
          │     ----------- 3. passed to this call
          │
          ┌─ src/show.rs:2:5
          │
        2 │     println!("{rows:?}");
          │     -------------------- 4. printed here
          │
          = help: break the ties by also comparing something unique, such as a name or an index

        det-check: 1 error (1 hash-order)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&scene.render(Format::Human));
    expect![[r#"
        src/main.rs:2:28: error[hash-order]: the order of `counts` reaches stdout through ties in a comparison (sink at src/show.rs:2:5)
        det-check: 1 error (1 hash-order)
          3 functions checked, 0 not analysed
    "#]].assert_eq(&scene.render(Format::Short));
}

#[test]
fn a_returned_list_can_be_sorted_or_declared() {
    let mut scene = Scene::new(
        "pub fn names(&self) -> Vec<String> {
    let mut names = Vec::new();
    for name in &self.seen {
        names.push(name.clone());
    }
    names
}",
    );
    let flow = scene.flow(Sink::Api, "«names»\n}", &[(StepKind::Collected, "names.push(name.clone())")]);
    scene.leak(source(Rule::HashOrder, "HashSet"), "&self.seen", vec![Flow { exit: Some(ApiExit::Result), ..flow }]);
    expect![[r#"
        error[hash-order]: the order of `self.seen` reaches a result that callers see
          ┌─ src/main.rs:3:17
          │
        3 │     for name in &self.seen {
          │                 ^^^^^^^^^^ 1. visited in a different order on each run
        4 │         names.push(name.clone());
          │         ------------------------ 2. elements are added in that order
        5 │     }
        6 │     names
          │     ----- 3. returned to the caller
          │
          = help: sort the elements first; if callers should expect this, declare the function `#[det_annotations::order_nondet]`

        det-check: 1 error (1 hash-order)
          3 functions checked, 0 not analysed
    "#]].assert_eq(&scene.render(Format::Human));
}

#[test]
fn further_sinks_are_named_and_shown_in_full_when_verbose() {
    let mut scene = Scene::new(
        r#"fn main() {
    let id = process::id();
    println!("{id}");
    if id % 2 == 0 {
        process::exit(1);
    }
}"#,
    );
    let flows = vec![
        scene.flow(Sink::Stdout, r#"println!("{id}")"#, &[]),
        scene.flow(Sink::ExitStatus, "process::exit(1)", &[(StepKind::Branch, "id % 2 == 0")]),
    ];
    scene.leak(source(Rule::ProcessId, "process::id"), "process::id()", flows);
    expect![[r#"
        error[process-id]: an identifier from `process::id` reaches stdout
          ┌─ src/main.rs:2:14
          │
        2 │     let id = process::id();
          │              ^^^^^^^^^^^^^ different on each run
        3 │     println!("{id}");
          │     ---------------- printed here
          │
          = it also reaches the exit status at src/main.rs:5:9
          = help: use a name or a counter that the program assigns itself

        det-check: 1 error (1 process-id)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&scene.render(Format::Human));
    expect![[r#"
        error[process-id]: an identifier from `process::id` reaches stdout
          ┌─ src/main.rs:2:14
          │
        2 │     let id = process::id();
          │              ^^^^^^^^^^^^^ different on each run
        3 │     println!("{id}");
          │     ---------------- printed here
          │
          = help: use a name or a counter that the program assigns itself

        note: it also reaches the exit status
          ┌─ src/main.rs:5:9
          │
        4 │     if id % 2 == 0 {
          │        ----------- 2. decides what runs here
        5 │         process::exit(1);
          │         ^^^^^^^^^^^^^^^^ 3. sets the exit status here
          │
          = this is a path of control only: the value is not shown, but decides what is

        det-check: 1 error (1 process-id)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&scene.verbose());
}

#[test]
fn warnings_take_a_line_and_the_summary_has_the_rest() {
    let mut scene = Scene::new(
        r#"fn main() {
    let home = env::var("HOME");
    let peer = socket.peer_addr();
    println!("{home:?} {peer:?}");
    plugin::start(frob!());
}"#,
    );
    let flows = vec![scene.flow(Sink::Stdout, r#"println!("{home:?} {peer:?}")"#, &[])];
    scene.leak(source(Rule::Env, "env::var"), r#"env::var("HOME")"#, flows.clone());
    scene.leak(source(Rule::Network, "TcpStream::peer_addr"), "socket.peer_addr()", flows);
    scene.add(Rule::Unanalyzed, "frob!()", Detail::Problem { reason: "the macro `frob` does not resolve".into() });
    let span = scene.span("plugin::start(frob!())");
    scene.outcome.assumed.push(AssumedCall { krate: "plugin".into(), function: "plugin::start".into(), span });
    scene.outcome.functions_unanalyzed = 1;
    expect![[r#"
        src/main.rs:2:16: warning[env]: the environment, read by `env::var("HOME")`, reaches stdout (sink at src/main.rs:4:5)
        src/main.rs:5:19: warning[unanalyzed]: part of `app::main` was not checked: the macro `frob` does not resolve

        det-check: 2 warnings (1 env, 1 unanalyzed)
          only counted: 1 network (`-W RULE` shows them)
          assumed deterministic: 1 call without a spec into plugin (`-v` lists them)
          3 functions checked, 1 not analysed
    "#]].assert_eq(&scene.render(Format::Human));
    expect![[r#"
        warning[env]: the environment, read by `env::var("HOME")`, reaches stdout
          ┌─ src/main.rs:2:16
          │
        2 │     let home = env::var("HOME");
          │                ^^^^^^^^^^^^^^^^ depends on where and by whom the program is run
        3 │     let peer = socket.peer_addr();
        4 │     println!("{home:?} {peer:?}");
          │     ----------------------------- printed here
          │
          = help: take the value as an argument, or mark it with `// det-check: input <reason>`

        warning[unanalyzed]: part of `app::main` was not checked: the macro `frob` does not resolve
          ┌─ src/main.rs:5:19
          │
        5 │     plugin::start(frob!());
          │                   ^^^^^^^ not understood
          │
          = help: make sure that `cargo check` passes with the same flags; if it does, review this code by hand

        det-check: 2 warnings (1 env, 1 unanalyzed)
          only counted: 1 network (`-W RULE` shows them)
          assumed deterministic: 1 call without a spec into plugin
            src/main.rs:5:5: plugin::start
          3 functions checked, 1 not analysed
    "#]]
    .assert_eq(&scene.verbose());
}

#[test]
fn a_broken_contract_shows_its_declaration_and_its_cause() {
    let mut scene = Scene::new(
        "#[det]
fn stamp() -> u64 {
    let now = SystemTime::now();
    seconds(now)
}",
    );
    let steps = scene.steps(&[(StepKind::Origin, "SystemTime::now()"), (StepKind::Returned, "seconds(now)")]);
    let detail = Detail::Violation {
        subject: "the result of `stamp`".into(),
        found: "nondet".into(),
        required: "det".into(),
        declared: scene.span("#[det]"),
        cause: Some((source(Rule::Time, "SystemTime::now"), steps)),
        notes: Vec::new(),
    };
    scene.add(Rule::Mismatch, "seconds(now)", detail);
    expect![[r#"
        error[mismatch]: the result of `stamp` must be `det`, but this is `nondet`
          ┌─ src/main.rs:4:5
          │
        1 │ #[det]
          │ ------ `det` is required here
        2 │ fn stamp() -> u64 {
        3 │     let now = SystemTime::now();
          │               ----------------- different on each run
        4 │     seconds(now)
          │     ^^^^^^^^^^^^ this is `nondet`
          │
          = it depends on the time from `SystemTime::now`
          = help: take the time as an argument, or mark a recorded reading with `// det-check: input <reason>`; otherwise weaken the qualifier

        det-check: 1 error (1 mismatch)
          3 functions checked, 0 not analysed
    "#]]
    .assert_eq(&scene.render(Format::Human));
}

#[test]
fn each_source_has_its_own_words() {
    let mut text = String::new();
    let is_source = |rule: &&Rule| {
        !matches!(
            rule,
            Rule::Mismatch | Rule::IllFormed | Rule::Invariance | Rule::Unanalyzed | Rule::UnusedSuppression
        )
    };
    for &rule in Rule::ALL.iter().filter(is_source) {
        let mut scene = Scene::new("print(value)");
        scene.policy.workspace.levels.insert(rule, Level::Deny);
        scene.printed(rule, "value", &["print(value)"]);
        let human = scene.render(Format::Human);
        text.extend(
            human.lines().filter(|it| it.starts_with("error") || it.contains("help:")).flat_map(|it| [it, "\n"]),
        );
    }
    expect![[r#"
        error[hash-order]: the order of `value` reaches stdout
          = help: sort the elements first
        error[fs-order]: the order of the entries from `source` reaches stdout
          = help: collect the entries and sort them by path first
        error[random]: a random value from `source` reaches stdout
          = help: use a generator with a fixed seed, or take the seed as an input
        error[address]: a memory address from `source` reaches stdout
          = help: use an index, a name or a counter to identify the value
        error[process-id]: an identifier from `source` reaches stdout
          = help: use a name or a counter that the program assigns itself
        error[annotated]: the `nondet` value of `source` reaches stdout
          = help: keep the value out of the output, or make it `det` where it is declared
        error[time]: the time from `source` reaches stdout
          = help: take the time as an argument, or mark a recorded reading with `// det-check: input <reason>`
        error[env]: the environment, read by `source`, reaches stdout
          = help: take the value as an argument, or mark it with `// det-check: input <reason>`
        error[concurrency]: the timing of concurrent work, seen through `source`, reaches stdout
          = help: have each worker return its result, and combine those in a fixed order once all are done
        error[fs-metadata]: file metadata from `source` reaches stdout
          = help: use the file's contents or a fixed value instead
        error[network]: network data from `source` reaches stdout
          = help: if this is an input, mark it with `// det-check: input <reason>`
        error[child-process]: a child process's result from `source` reaches stdout
          = help: if this is an input, mark it with `// det-check: input <reason>`
        error[foreign]: the result of the foreign code `source` reaches stdout
          = help: if the function is deterministic, list it under `input-functions` or give it a spec
        error[platform]: a platform-dependent value from `source` reaches stdout
          = help: use a type or an algorithm that is specified to be the same everywhere
    "#]]
    .assert_eq(&text);
}

#[test]
fn a_placeholder_is_named_as_it_was_written() {
    let mut scene = Scene::new(r#"println!("{:p}", &node)"#);
    let flows = vec![scene.flow(Sink::Stdout, "println", &[])];
    scene.leak(source(Rule::Address, "Argument::new_pointer"), "&node", flows);
    assert!(scene.render(Format::Short).contains("a memory address from `{:p}` reaches stdout"));
}

#[test]
fn signatures_are_attributes_in_source_order() {
    let scene = Scene::new("fn first(ids: &[u32], n: usize) {}\nfn second() {}");
    let signature = |name: &str, result: &str, params| Signature {
        path: format!("app::{name}"),
        span: scene.span(name),
        result: result.into(),
        params,
    };
    let signatures = [
        signature("second", "nondet", Vec::new()),
        signature("first", "poly_det(up)", vec![("ids".into(), Some("order_nondet".into())), ("n".into(), None)]),
    ];
    expect![[r#"
        // app::first at src/main.rs:1:4
        #[poly_det(up)]
        fn first(#[order_nondet] ids, n)

        // app::second at src/main.rs:2:4
        #[nondet]
        fn second()
    "#]]
    .assert_eq(&render_signatures(&signatures, &scene.sources()));
}

#[test]
fn each_kind_of_sink_has_one_path_and_data_comes_before_control() {
    let prints: Vec<_> = (0..30).map(|number| format!("show({number})")).collect();
    let mut scene = Scene::new(&format!("process::id();\nif odd {{ save() }}\nfail();\n{}", prints.join(";\n")));
    let mut flows =
        vec![scene.flow(Sink::File, "save()", &[(StepKind::Branch, "odd")]), scene.flow(Sink::Panic, "fail()", &[])];
    flows.extend(prints.iter().map(|print| scene.flow(Sink::Stdout, print, &[])));
    scene.leak(source(Rule::ProcessId, "process::id"), "process::id()", flows);
    let verbose = scene.verbose();
    let sinks: Vec<_> = verbose.lines().filter_map(|line| Some(line.split_once(" reaches ")?.1)).collect();
    assert_eq!(sinks, ["stdout", "a panic or an assertion", "a file"]);
    assert_eq!(scene.render(Format::Sarif).matches("threadFlows").count(), 3);
    assert_eq!(scene.render(Format::Json).matches("\"message\":\"it also reaches").count(), 2);
}
