//! Combines the workspace's table, each package's table and the command line. Later ones win.

pub(crate) mod names;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use det_check_frontend::{Member, Project, SourceFile};
use det_check_infer::Settings;
use det_check_ir::{Rule, Sink};
use det_check_report::{Level, PackagePolicy, Policy};
use det_check_specs::SpecFile;

use crate::arguments::RuleArguments;
use crate::failure::Failure;
use table::{Exclusion, Table};

#[derive(Clone)]
pub(crate) struct Config {
    /// The users' spec files, the workspace's first.
    pub(crate) specs: Vec<SpecFile>,
    /// Never empty.
    pub(crate) passes: Vec<Pass>,
    /// The bodies of dependencies are analysed.
    pub(crate) reads_dependencies: bool,
    policy: Policy,
    exclude: Vec<Exclusion>,
}

/// One run of the engine. Packages share one unless their inputs or entry points differ.
#[derive(Clone)]
pub(crate) struct Pass {
    pub(crate) settings: Settings,
    /// The packages whose findings this pass decides.
    pub(crate) packages: BTreeSet<String>,
}

/// What the engine cannot vary within one run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Assumptions {
    entry_points: Vec<String>,
    input_env: Vec<String>,
    input_functions: Vec<String>,
}

impl Config {
    pub(crate) fn read(project: &Project, flags: &RuleArguments) -> Result<Config, Failure> {
        let workspace = Table::read(&project.manifest_path, "workspace", &project.metadata)?;
        let read = |member| Ok((member, package_table(member)?));
        let mut packages = project.members.iter().map(read).collect::<Result<Vec<_>, Failure>>()?;
        packages.retain(|(member, _)| member.selected || member.depended_on);

        let mut policy = Policy { workspace: policy_of(&[&workspace], flags), ..Policy::default() };
        let mut shared = Settings::default();
        let mut groups: BTreeMap<Assumptions, BTreeSet<String>> = BTreeMap::new();
        for (member, table) in &packages {
            let layers = [&workspace, table];
            let own = policy_of(&layers, flags);
            shared.sinks.extend(Sink::ALL.iter().filter(|sink| own.is_on(**sink)));
            shared.platform |= own.level(Rule::Platform) != Level::Allow;
            if own.sinks.get(&Sink::Api).copied().unwrap_or(member.publishable || !member.depended_on) {
                shared.api_packages.insert(member.name.clone());
            }
            policy.packages.insert(member.name.clone(), own);
            let layers = if member.selected { &layers[..] } else { &layers[..1] };
            groups.entry(assumptions(layers, table, flags)).or_default().insert(member.name.clone());
        }
        let has_entry_points = |member: &Member| {
            groups.iter().any(|(group, names)| names.contains(&member.name) && !group.entry_points.is_empty())
        };
        if project.members.iter().filter(|member| member.selected).all(has_entry_points) {
            groups.retain(|group, _| !group.entry_points.is_empty());
        }
        if !project.members.iter().any(|member| member.selected) {
            return Err(Failure::new("no package is selected", "name one with `--package`, or exclude fewer"));
        }

        let pass = |(Assumptions { entry_points, input_env, input_functions }, packages)| Pass {
            settings: Settings { entry_points, input_env, input_functions, ..shared.clone() },
            packages,
        };
        let mut config = Config {
            reads_dependencies: !flags.no_deps,
            specs: Vec::new(),
            passes: groups.into_iter().map(pass).collect(),
            policy,
            exclude: Vec::new(),
        };
        for table in [workspace].into_iter().chain(packages.into_iter().map(|(_, table)| table)) {
            config.specs.extend(table.specs);
            config.exclude.extend(table.exclude);
        }
        Ok(config)
    }

    /// A warning for each pattern that matches no file, whether or not this run checks it.
    pub(crate) fn idle_exclusions(&self, files: &[SourceFile]) -> impl Iterator<Item = String> {
        let is_idle = move |it: &&Exclusion| !files.iter().any(|file| it.matches(&file.path)) && !it.matches_on_disk();
        self.exclude.iter().filter(is_idle).map(Exclusion::complaint)
    }

    pub(crate) fn policy(&self, files: &[SourceFile]) -> Policy {
        let is_excluded = |file: &&SourceFile| self.exclude.iter().any(|exclusion| exclusion.matches(&file.path));
        Policy { excluded: files.iter().filter(is_excluded).map(|file| file.id).collect(), ..self.policy.clone() }
    }
}

fn package_table(member: &Member) -> Result<Table, Failure> {
    Table::read(&member.manifest_path, "package", &member.metadata)
}

fn policy_of(layers: &[&Table], flags: &RuleArguments) -> PackagePolicy {
    let mut policy = PackagePolicy::default();
    let deny_all = Rule::ALL.iter().map(|rule| (*rule, Level::Deny));
    if layers.iter().any(|layer| !layer.entry_points.is_empty()) {
        policy.levels.extend(deny_all.clone());
    } else if flags.strict || layers.iter().rev().find_map(|layer| layer.strict) == Some(true) {
        policy.levels.extend(deny_all.clone().filter(|(rule, _)| Level::default_for(*rule) != Level::Allow));
    }
    for layer in layers {
        policy.levels.extend(layer.rules.iter().copied());
        policy.sinks.extend(layer.sinks.iter().copied());
    }
    // The levels in the manifests were chosen for the program around the core.
    if !flags.entry.is_empty() {
        policy.levels.extend(deny_all);
    }
    policy.levels.extend(flags.levels.iter().copied());
    policy.sinks.extend(flags.sinks.iter().copied());
    policy
}

/// `checked` are the layers whose entry points count, which leaves out an unselected package's.
fn assumptions(checked: &[&Table], package: &Table, flags: &RuleArguments) -> Assumptions {
    let combined = |lists: &[&Vec<String>]| {
        Vec::from_iter(lists.iter().flat_map(|list| list.iter().cloned()).collect::<BTreeSet<String>>())
    };
    let workspace = checked[0];
    let configured: Vec<&Vec<String>> = checked.iter().map(|layer| &layer.entry_points).collect();
    Assumptions {
        entry_points: if flags.entry.is_empty() { combined(&configured) } else { flags.entry.clone() },
        input_env: combined(&[&workspace.input_env, &package.input_env, &flags.input_env]),
        input_functions: combined(&[&workspace.input_functions, &package.input_functions]),
    }
}
