//! Composes a program: a source, a chain of steps that each consume the value before, and a sink.
//!
//! A program has one chain and so few origins, or a true finding would often hide a miss.

use fastrand::Rng;

use crate::steps::{self, Step, Type};
use crate::{closures, loops, proofs};

const IMPORTS: &str = "use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::fmt::Write as _;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::io::Write as _;
use std::rc::Rc;
use std::sync::{mpsc, Arc, Mutex};
use std::time::{Instant, UNIX_EPOCH};
";

/// A module with a function `run`.
pub(crate) struct Program {
    pub(crate) seed: u64,
    pub(crate) text: String,
}

impl Program {
    pub(crate) fn generate(seed: u64) -> Program {
        let mut draft = Draft { random: Rng::with_seed(seed), items: String::new(), body: String::new(), values: 0 };
        let mut value = draft.source();
        for _ in 0..draft.random.usize(1..=5) {
            value = draft.step(&value);
        }
        draft.sink(&value);
        Program { seed, text: format!("{IMPORTS}\n{}pub fn run() {{\n{}}}\n", draft.items, draft.body) }
    }
}

pub(crate) fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

struct Draft {
    random: Rng,
    items: String,
    body: String,
    values: usize,
}

struct Value {
    name: String,
    ty: Type,
}

impl Draft {
    fn source(&mut self) -> Value {
        let (ty, expression) = match self.random.u8(..10) {
            0..=6 => pick(&mut self.random, steps::UNORDERED_SOURCES),
            7 => pick(&mut self.random, steps::ORDERED_SOURCES),
            _ => (Type::Number, pick(&mut self.random, steps::VARYING_NUMBERS)),
        };
        self.bind(ty, "", expression, None)
    }

    fn step(&mut self, input: &Value) -> Value {
        let choice = self.random.u8(..12);
        if choice < 3 {
            let (items, expression) = pick(&mut self.random, steps::CARRIERS);
            return self.bind(input.ty, items, expression, Some(input));
        }
        if choice < 6
            && let Some(walk) = loops::compose(&mut self.random, input.ty)
        {
            return self.bind(walk.ty, &walk.items, &walk.expression, Some(input));
        }
        if choice == 6
            && let Some(walk) = closures::compose(&mut self.random, input.ty)
        {
            return self.bind(walk.ty, &walk.items, &walk.expression, Some(input));
        }
        if choice == 7
            && let fitting @ [_, ..] =
                &steps::STEPS_WITH_ITEMS.iter().filter(|it| it.0.0 == input.ty).collect::<Vec<_>>()[..]
        {
            let ((_, to, expression), items) = *pick(&mut self.random, fitting);
            return self.bind(to, items, expression, Some(input));
        }
        if choice >= 10
            && let Some(walk) = proofs::compose(&mut self.random, input.ty)
        {
            return self.bind(walk.ty, &walk.items, &walk.expression, Some(input));
        }
        let fitting: Vec<Step> = steps::STEPS.iter().copied().filter(|(from, ..)| *from == input.ty).collect();
        let (_, to, expression) = pick(&mut self.random, &fitting);
        self.bind(to, "", expression, Some(input))
    }

    fn sink(&mut self, input: &Value) {
        let for_numbers = input.ty == Type::Number && self.random.bool();
        let statement = pick(&mut self.random, if for_numbers { steps::NUMBER_SINKS } else { steps::SINKS });
        self.body += &format!("    {}\n", statement.replace("$in", &input.name));
    }

    /// Adds `let NAME: TYPE = EXPRESSION;`, with the placeholders that `steps` describes filled in.
    fn bind(&mut self, ty: Type, items: &str, expression: &str, input: Option<&Value>) -> Value {
        let mut expression = expression.to_owned();
        if expression.contains("$number") {
            let varying = pick(&mut self.random, steps::VARYING_NUMBERS);
            let number = if self.random.u8(..4) == 0 { varying } else { pick(&mut self.random, steps::STEADY_NUMBERS) };
            expression = expression.replace("$number", &self.bind(Type::Number, "", number, None).name);
        }
        if expression.contains("$noise") {
            let noise = pick(&mut self.random, steps::VARYING_NUMBERS);
            expression = expression.replace("$noise", &self.bind(Type::Number, "", noise, None).name);
        }
        self.values += 1;
        let id = self.values.to_string();
        let fill = |text: &str| {
            let text = text.replace("$id", &id).replace("$Type", ty.written());
            text.replace("$in", input.map_or("", |input| &input.name))
        };
        if !items.is_empty() {
            self.items += &format!("{}\n\n", fill(items));
        }
        let name = format!("v{id}");
        self.body += &format!("    let mut {name}: {} = {};\n", ty.written(), fill(&expression));
        Value { name, ty }
    }
}

#[test]
fn a_seed_names_one_program() {
    assert_eq!(Program::generate(7).text, Program::generate(7).text);
    assert_ne!(Program::generate(7).text, Program::generate(8).text);
}
