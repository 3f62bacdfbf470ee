//! The report as text for people.

use std::collections::BTreeSet;
use std::fmt::{Display, Formatter, Result};

use crate::report::{
    Causes, Delivery, Difference, Evidence, Outcome, Part, Reduction, Reordered, Report, Series, Size, Status, Verdict,
};

const MOST_OUTCOMES: usize = 5;
const MOST_DIFFS: usize = 5;
const MOST_CAUSES: usize = 10;

const BOLD: &str = "1";
const BOLD_RED: &str = "1;31";
const BOLD_GREEN: &str = "1;32";
const BOLD_YELLOW: &str = "1;33";
const RED: &str = "31";
const GREEN: &str = "32";

impl Report {
    /// `color` asks for ANSI colours.
    pub fn to_human(&self, color: bool) -> String {
        Human { report: self, color }.to_string()
    }
}

struct Human<'a> {
    report: &'a Report,
    color: bool,
}

impl Display for Human<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let report = self.report;
        match report.ignored_tests {
            Some(ignored) => self.tests(f, ignored)?,
            None => report.series.iter().try_for_each(|series| self.command(f, series))?,
        }
        if let Some(reduction) = &report.reduction {
            self.reduction(f, reduction)?;
        }
        for warning in &report.remarks.warnings {
            writeln!(f, "{}: {warning}", self.paint(BOLD_YELLOW, "warning"))?;
        }
        for error in &report.remarks.errors {
            writeln!(f, "{}: {error}", self.paint(BOLD_RED, "error"))?;
        }
        Ok(())
    }
}

impl Human<'_> {
    fn command(&self, f: &mut Formatter<'_>, series: &Series) -> Result {
        let (tries, name) = (self.report.tries, name(series));
        if let Some(evidence) = &self.report.evidence {
            let status = series.outcomes[0].status;
            writeln!(f, "{}: {name} had 1 outcome in {tries} tries ({status})", self.verdict())?;
            return self.evidence(f, evidence);
        }
        writeln!(f, "{}: {name} had {} distinct outcomes in {tries} tries", self.verdict(), series.outcomes.len())?;
        self.details(f, series)?;
        if series.causes.is_some() {
            writeln!(f)?;
        }
        self.causes(f, series)
    }

    fn tests(&self, f: &mut Formatter<'_>, ignored: usize) -> Result {
        let Report { tries, series: all, evidence, .. } = self.report;
        let varying: Vec<&Series> = all.iter().filter(|series| series.varies).collect();
        for of_target in varying.chunk_by(|a, b| a.target == b.target) {
            for series in of_target {
                let (label, name, distinct) = (self.paint(BOLD_RED, "varies"), name(series), series.outcomes.len());
                writeln!(f, "{label}: {name} had {distinct} distinct outcomes in {tries} tries")?;
                self.details(f, series)?;
                writeln!(f)?;
            }
            // One search for causes covers all the varying tests of a target.
            self.causes(f, of_target[0])?;
            writeln!(f)?;
        }
        let (count, total) = (varying.len(), counted(all.len(), "test"));
        writeln!(f, "{}: {count} of {total} varied in {tries} tries each", self.verdict())?;
        for series in varying {
            writeln!(f, "  {}: {}", series.test.as_deref().unwrap_or_default(), test_rate(series, *tries))?;
        }
        writeln!(f, "  Not run: {}, and doc tests.", counted(ignored, "ignored test"))?;
        evidence.iter().try_for_each(|evidence| self.evidence(f, evidence))
    }

    fn verdict(&self) -> String {
        match self.report.verdict {
            Verdict::Agrees => self.paint(BOLD_GREEN, "agrees"),
            Verdict::Varies => self.paint(BOLD_RED, "varies"),
            Verdict::Incomplete => self.paint(BOLD_YELLOW, "incomplete"),
        }
    }

    fn evidence(&self, f: &mut Formatter<'_>, evidence: &Evidence) -> Result {
        let (tries, confidence) = (self.report.tries, evidence.confidence * 100.0);
        // Rounding down would claim more than was shown.
        let scale = if evidence.ruled_out_rate < 0.01 { 1000.0 } else { 10.0 };
        let rate = (evidence.ruled_out_rate * 100.0 * scale - 1e-9).ceil() / scale;
        let subject = if self.report.verdict == Verdict::Varies { "The others' agreement" } else { "Agreement" };
        writeln!(f, "  {subject} is evidence, not proof. With {confidence:.0}% confidence, {tries} tries rule out")?;
        writeln!(f, "  a variation that shows in {rate}% of runs or more, with this input on this machine.")
    }

    fn details(&self, f: &mut Formatter<'_>, series: &Series) -> Result {
        outcomes(f, &series.outcomes, self.report.tries)?;
        for difference in series.differences.iter().take(MOST_DIFFS) {
            writeln!(f)?;
            self.difference(f, difference)?;
        }
        match series.differences.len().saturating_sub(MOST_DIFFS) + series.more_differences {
            0 => Ok(()),
            more => writeln!(f, "\n{} also varied", counted(more, "other artifact")),
        }
    }

    fn difference(&self, f: &mut Formatter<'_>, difference: &Difference) -> Result {
        let part = match &difference.part {
            Part::Status => "the exit status".to_owned(),
            Part::Artifact(path) => format!("the artifact `{}`", escaped(&path.to_string_lossy())),
            stream => stream.name().to_owned(),
        };
        let place = match (difference.line, difference.offset) {
            (Some(line), _) => format!(", first at line {line}"),
            (None, Some(offset)) => format!(", first at byte {offset}"),
            (None, None) => String::new(),
        };
        let order = match difference.reordered {
            Some(Reordered::Lines) => ": the same lines in another order",
            Some(Reordered::Words) => ": the same words in another order",
            None => "",
        };
        writeln!(f, "{}", self.paint(BOLD, &format!("{part} differs{place}{order}")))?;
        for (side, (sign, color)) in [("---", RED), ("+++", GREEN)].into_iter().enumerate() {
            let mut header = format!("{sign} try {}", difference.tries[side]);
            for (name, value) in &difference.variables[side] {
                header += &value.as_ref().map_or(format!(", {name} unset"), |value| format!(", {name}={value}"));
            }
            writeln!(f, "  {}", self.paint(color, &header))?;
        }
        for row in &difference.diff {
            match row.as_bytes().first() {
                Some(b'-') => writeln!(f, "  {}", self.paint(RED, row))?,
                Some(b'+') => writeln!(f, "  {}", self.paint(GREEN, row))?,
                _ => writeln!(f, "  {row}")?,
            }
        }
        Ok(())
    }

    fn causes(&self, f: &mut Formatter<'_>, series: &Series) -> Result {
        let (Some(Causes { findings, error }), Some(target)) = (&series.causes, &series.target) else { return Ok(()) };
        if let Some(error) = error {
            return writeln!(
                f,
                "{}: the static check of {target} failed: {error}",
                self.paint(BOLD, "no candidate causes")
            );
        }
        if findings.is_empty() {
            let label = self.paint(BOLD, "no candidate causes");
            writeln!(f, "{label}: the static check has no finding that {target} reaches")?;
            return writeln!(
                f,
                "  Look at races, foreign code, libraries without specs, and files that a try changes."
            );
        }
        writeln!(f, "{}, from the static check of {target}:", self.paint(BOLD, "candidate causes"))?;
        for cause in findings.iter().take(MOST_CAUSES) {
            writeln!(f, "  {}:{}:{}: [{}] {}", cause.file, cause.line, cause.column, cause.rule, cause.message)?;
        }
        match findings.len().saturating_sub(MOST_CAUSES) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more, which `--format json` lists"),
        }
    }

    fn reduction(&self, f: &mut Formatter<'_>, reduction: &Reduction) -> Result {
        let Reduction { input, output, before, after, runs, samples, differing, .. } = reduction;
        let size = |size: &Size| format!("{} ({})", counted(size.lines, "line"), counted(size.bytes, "byte"));
        let label = self.paint(BOLD, "reduced");
        writeln!(f, "\n{label}: `{input}` from {} to {} in {runs} runs", size(before), size(after))?;
        writeln!(f, "  The result is in `{output}`. With it, {differing} of {samples} new pairs of runs differed.")?;
        let rate = f64::from(*differing) / f64::from(*samples);
        if after.bytes == 0 {
            writeln!(f, "  The command varies with an empty input, so the input is not the cause.")?;
            if reduction.delivery == Delivery::Stdin {
                writeln!(f, "  It was given on stdin. If the command takes a path, put `{{}}` among its arguments.")?;
            }
        } else if after == before {
            writeln!(f, "  No smaller input varied often enough to be kept.")?;
        } else if let Some(probability) = reduction.probability.filter(|&probability| rate < probability) {
            writeln!(f, "  That is below `--probability {probability}`. More `--replications` make this less likely.")?;
        } else if reduction.probability.is_none() && rate < 0.5 {
            writeln!(f, "  `--probability` keeps a larger input that varies more often.")?;
        }
        Ok(())
    }

    fn paint(&self, style: &str, text: &str) -> String {
        if self.color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

/// Each row has the digests of the parts that tell the outcomes apart.
fn outcomes(f: &mut Formatter<'_>, outcomes: &[Outcome], tries: u32) -> Result {
    fn digests(outcome: &Outcome) -> [(&str, &str); 3] {
        [("stdout", &outcome.stdout), ("stderr", &outcome.stderr), ("artifacts", &outcome.artifacts)]
    }
    let varies = [0, 1, 2].map(|part| outcomes.iter().map(|it| digests(it)[part]).collect::<BTreeSet<_>>().len() > 1);
    let width = outcomes[0].count.to_string().len();
    for outcome in outcomes.iter().take(MOST_OUTCOMES) {
        write!(f, "  {:width$} of {tries}: {}", outcome.count, outcome.status)?;
        for ((part, digest), _) in digests(outcome).into_iter().zip(varies).filter(|(_, varies)| *varies) {
            write!(f, ", {part} {}", &digest[..8])?;
        }
        writeln!(f, " (first in try {})", outcome.first_try)?;
    }
    let others = outcomes.get(MOST_OUTCOMES..).unwrap_or_default();
    if !others.is_empty() {
        let count: u32 = others.iter().map(|outcome| outcome.count).sum();
        writeln!(f, "  {count:width$} of {tries}: {}", counted(others.len(), "other outcome"))?;
    }
    Ok(())
}

fn name(series: &Series) -> String {
    let quoted = |word: &String| {
        let is_plain = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./=:,+@%{}".contains(it));
        if is_plain { word.clone() } else { format!("'{}'", escaped(word).replace('\'', r"'\''")) }
    };
    match (&series.test, &series.target) {
        (Some(test), Some(target)) => format!("`{test}` in {target}"),
        (_, Some(target)) => target.to_string(),
        (_, None) => format!("`{}`", series.command.iter().map(quoted).collect::<Vec<_>>().join(" ")),
    }
}

fn test_rate(series: &Series, tries: u32) -> String {
    let failures = series.outcomes.iter().filter(|outcome| outcome.status != Status::Exited { code: 0 });
    let failed: u32 = failures.map(|outcome| outcome.count).sum();
    let share = |count: u32| format!("{count} of {tries} tries ({:.0}%)", 100.0 * f64::from(count) / f64::from(tries));
    if failed > 0 && failed < tries {
        return format!("the verdict varies, failing in {}", share(failed));
    }
    let verdict = if failed == 0 { "passes" } else { "fails" };
    format!("always {verdict}, but the output varies in {}", share(tries - series.outcomes[0].count))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn escaped(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}
