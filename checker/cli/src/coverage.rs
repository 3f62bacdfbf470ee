//! How this run's view of the workspace differs from that of a plain run.

use std::collections::BTreeSet;

use det_check_frontend::{Project, Selection};
use det_check_report::Coverage;

use crate::analysis::Analysis;
use crate::arguments::RuleArguments;

pub(crate) fn of(project: &Project, selection: &Selection, rules: &RuleArguments, analysis: &Analysis) -> Coverage {
    let members = &project.members;
    let is_whole = members.iter().all(|member| member.selected);
    let partly_checked = members.iter().filter(|member| member.selected && member.depended_on && !is_whole);
    let sinks = |wanted: bool| -> Vec<&str> {
        rules.sinks.iter().filter(|(_, is_on)| *is_on == wanted).map(|(sink, _)| sink.name()).collect()
    };
    let features = selection.features.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty());

    let mut widened_by =
        switches(&[("--all-targets", selection.all_targets), ("--all-features", selection.all_features)]);
    widened_by.extend(options("--features", features));
    widened_by.extend(options("--sink", sinks(true)));

    let mut narrowed_by = switches(&[
        ("--no-default-features", selection.no_default_features),
        ("--release", selection.release),
        ("--no-deps", rules.no_deps),
    ]);
    narrowed_by.extend(options("--target", &selection.target));
    narrowed_by.extend(options("--profile", &selection.profile));
    narrowed_by.extend(options("--no-sink", sinks(false)));
    narrowed_by.extend(options("--input-env", &rules.input_env));
    narrowed_by.extend(options("--entry", &rules.entry));
    if !selection.all_targets {
        // With both `--lib` and `--bins`, any other target only adds to the default ones.
        let has_defaults = selection.lib && selection.bins;
        let others = other_targets(selection);
        if has_defaults {
            widened_by.extend(others);
        } else {
            narrowed_by.extend(switches(&[("--lib", selection.lib), ("--bins", selection.bins)]));
            narrowed_by.extend(options("--bin", &selection.bin));
            narrowed_by.extend(others);
        }
    }
    Coverage {
        packages: members.iter().map(|member| (member.name.clone(), member.selected)).collect(),
        partly_checked: partly_checked.map(|member| member.name.clone()).collect(),
        widened_by,
        narrowed_by,
        files: analysis.files.iter().filter(|file| file.selected).map(|file| file.id).collect(),
        functions: analysis.functions.clone(),
    }
}

fn other_targets(selection: &Selection) -> BTreeSet<String> {
    let mut flags =
        switches(&[("--tests", selection.tests), ("--examples", selection.examples), ("--benches", selection.benches)]);
    flags.extend(options("--test", &selection.test));
    flags.extend(options("--example", &selection.example));
    flags.extend(options("--bench", &selection.bench));
    flags
}

fn switches(all: &[(&str, bool)]) -> BTreeSet<String> {
    all.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| (*flag).to_owned()).collect()
}

fn options(flag: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    values.into_iter().map(|value| format!("{flag} {}", value.as_ref())).collect()
}
