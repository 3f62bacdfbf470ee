//! Delta debugging for a property that only holds some of the time. This module does no I/O.
//!
//! A search judges hundreds of candidates and never takes one back, so a single lucky estimate is
//! enough to leave it with an input that hardly ever varies. Asking for the same result several
//! times in a row makes that rare, and costs little, since most candidates fail the first time.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::plan::Threshold;

/// What the samples of a candidate must show.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    differing: u32,
    samples: u32,
    replications: u32,
}

impl Demand {
    pub(crate) fn once_in(samples: u32) -> Demand {
        Demand { differing: 1, samples, replications: 1 }
    }

    pub fn of(Threshold { probability, samples, replications }: Threshold) -> Demand {
        // In floating point, 0.07 of 100 is a little more than 7.
        let differing = (probability * f64::from(samples) - 1e-9).ceil().max(1.0) as u32;
        Demand { differing, samples, replications }
    }

    /// Takes no more samples than it needs to know.
    pub fn is_met(self, mut differs: impl FnMut() -> Result<bool>) -> Result<bool> {
        for _ in 0..self.replications {
            let (mut differing, mut agreeing) = (0, 0);
            while differing < self.differing {
                *(if differs()? { &mut differing } else { &mut agreeing }) += 1;
                if agreeing > self.samples - self.differing {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// Removes lines and then words for as long as `keeps` allows. `smallest` is always the last input
/// that it allowed, also after an error.
pub(crate) fn shrink(smallest: &mut Vec<u8>, mut keeps: impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    // Judging a candidate twice would give it a second chance to be lucky.
    let mut rejected = BTreeSet::new();
    let mut judge = |candidate: Vec<u8>, smallest: &mut Vec<u8>| {
        let digest = *blake3::hash(&candidate).as_bytes();
        if rejected.contains(&digest) || !keeps(&candidate)? {
            rejected.insert(digest);
            return Ok(false);
        }
        *smallest = candidate;
        Ok(true)
    };

    let text = smallest.clone();
    remove_runs(lines(&text).collect(), |kept| judge(kept.concat(), smallest))?;

    let text = smallest.clone();
    let lines: Vec<&[u8]> = lines(&text).collect();
    let words = words(&lines);
    if words.windows(2).any(|pair| pair[0].line == pair[1].line) {
        remove_runs(words, |kept| judge(join_words(&lines, kept), smallest))?;
    }
    Ok(())
}

pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Tries to drop everything, then each half, each quarter and so on, until no single unit can go.
pub fn remove_runs<T: Copy>(mut units: Vec<T>, mut keeps: impl FnMut(&[T]) -> Result<bool>) -> Result<()> {
    let mut run = units.len();
    while !units.is_empty() {
        let before = units.len();
        let mut start = 0;
        while start < units.len() {
            let candidate = [&units[..start], &units[units.len().min(start + run)..]].concat();
            if keeps(&candidate)? {
                units = candidate;
            } else {
                start += run;
            }
        }
        if run == 1 && units.len() == before {
            break;
        }
        run = run.min(units.len()).div_ceil(2);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Word<'a> {
    line: usize,
    /// With the space that follows it in its line.
    text: &'a [u8],
}

fn words<'a>(lines: &[&'a [u8]]) -> Vec<Word<'a>> {
    let same_word = |left: &u8, right: &u8| !left.is_ascii_whitespace() || right.is_ascii_whitespace();
    let of_line =
        |(line, text): (usize, &&'a [u8])| text.trim_ascii().chunk_by(same_word).map(move |text| Word { line, text });
    lines.iter().enumerate().flat_map(of_line).collect()
}

/// A line keeps its indentation and its ending, and goes with its last word.
fn join_words(lines: &[&[u8]], mut words: &[Word<'_>]) -> Vec<u8> {
    let mut text = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let (own, later) = words.split_at(words.iter().take_while(|word| word.line == index).count());
        words = later;
        if let Some((last, others)) = own.split_last() {
            text.extend_from_slice(&line[..line.len() - line.trim_ascii_start().len()]);
            others.iter().for_each(|word| text.extend_from_slice(word.text));
            text.extend_from_slice(last.text.trim_ascii_end());
            text.extend_from_slice(&line[line.trim_ascii_end().len()..]);
        } else if line.trim_ascii().is_empty() {
            text.extend_from_slice(line);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::fail;

    fn shrunk(text: &str, keeps: impl Fn(&str) -> bool) -> String {
        let mut text = text.as_bytes().to_vec();
        shrink(&mut text, |candidate| Ok(keeps(str::from_utf8(candidate).unwrap()))).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn words_go_and_the_layout_stays() {
        let keeps =
            |text: &str| text.contains("b") && text.contains("d") && text.contains("\n\n") && text.contains("f");
        assert_eq!(shrunk("x\n  a b\tc d e\r\n\ny z\nf g", keeps), "  b\td\r\n\nf");
    }

    #[test]
    fn exactly_the_needed_words_remain() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let all: Vec<String> = (0..rng.usize(..80)).map(|number| format!("<{number}>")).collect();
            let text: String =
                all.iter().map(|word| word.clone() + ["\n", " ", "  ", " \n\n"][rng.usize(..4)]).collect();
            let needed: Vec<&str> = all.iter().map(String::as_str).filter(|_| rng.u8(..10) == 0).collect();
            let result = shrunk(&text, |candidate| needed.iter().all(|word| candidate.contains(word)));
            assert_eq!(result.split_whitespace().collect::<Vec<_>>(), needed);
        }
    }

    #[test]
    fn an_error_leaves_the_last_input_that_was_kept() {
        let mut text = b"a\nb\nc\nd\n".to_vec();
        let mut answers = [Ok(false), Ok(true), fail("stopped")].into_iter();
        assert!(shrink(&mut text, |_| answers.next().unwrap()).is_err());
        assert_eq!(text, b"c\nd\n");
    }

    #[test]
    fn sampling_stops_once_the_answer_is_known() {
        let judged = |probability, samples, replications, answers: &str| {
            let mut answers = answers.chars();
            let demand = Demand::of(Threshold { probability, samples, replications });
            let met = demand.is_met(|| Ok(answers.next().unwrap() == 'y')).unwrap();
            assert_eq!(answers.as_str(), "");
            met
        };
        assert!(judged(0.5, 4, 2, "yynyny"));
        assert!(!judged(0.5, 4, 2, "yynynn"));
        assert!(!judged(1.0, 4, 1, "yyyn"));
        assert!(judged(0.07, 100, 1, "yyyyyyy"));
        assert!(!judged(1e-12, 2, 1, "nn"));
    }

    /// The true rates of variation that 100 seeded reductions end with, lowest first. Each starts from
    /// 500 steps that vary independently, with probability 0.01, 0.05 or 0.10.
    fn simulated_rates(demand: Demand) -> Vec<f64> {
        let rate = |steps: &[u8]| {
            let steady = |step: &[u8]| [0.99, 0.95, 0.90][usize::from(step[0] - b'a')];
            1.0 - lines(steps).map(steady).product::<f64>()
        };
        let reduce = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut steps: Vec<u8> = (0..500).flat_map(|_| [rng.u8(b'a'..=b'c'), b'\n']).collect();
            shrink(&mut steps, |candidate| {
                let rate = rate(candidate);
                demand.is_met(|| Ok(rng.f64() < rate))
            })
            .unwrap();
            assert!(lines(&steps).count() <= 50);
            rate(&steps)
        };
        let mut rates: Vec<f64> = (0..100).map(reduce).collect();
        rates.sort_by(f64::total_cmp);
        let kept = rates.iter().filter(|&&rate| rate >= 0.5).count();
        println!("{demand:?}: {:.3} to {:.3}, median {:.3}, {kept} reach 0.5", rates[0], rates[99], rates[50]);
        rates
    }

    #[test]
    fn simulated_plain_reduction_lets_the_rate_decay() {
        let rates = simulated_rates(Demand::once_in(crate::Plan::DEFAULT_TRIES - 1));
        assert!(rates[0] > 0.0 && rates[99] < 0.25, "{rates:?}");
    }

    #[test]
    fn simulated_reduction_with_one_large_sample_misses_the_target() {
        let rates = simulated_rates(Demand::of(Threshold { probability: 0.5, samples: 100, replications: 1 }));
        assert!(rates[50] < 0.5, "{rates:?}");
    }

    #[test]
    fn simulated_reduction_with_replications_keeps_the_target() {
        let rates = simulated_rates(Demand::of(Threshold { probability: 0.5, samples: 10, replications: 10 }));
        assert!(rates[0] > 0.4 && rates[10] >= 0.5 && rates[50] >= 0.55, "{rates:?}");
    }
}
