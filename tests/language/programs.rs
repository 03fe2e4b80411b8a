//! Random programs that are well typed, and may fail at run time.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

pub struct Generator {
    random: SmallRng,
    /// The counters of the loops around the code being written.
    counters: Vec<String>,
    loops: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { random: SmallRng::seed_from_u64(seed), counters: Vec::new(), loops: 0 }
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices.choose(&mut self.random).unwrap().to_string()
    }

    /// Fills each `{i}` with an integer, `{c}` a condition, `{v}` an i32[4], `{e}` any array or number,
    /// `{f}` floats, `{b}` a block, `{s}` smooth statements.
    fn expand(&mut self, template: &str, depth: usize) -> String {
        let Some((before, (hole, after))) =
            template.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        else {
            return template.into();
        };
        let filling = match hole {
            "i" => self.integer(depth),
            "c" => self.condition(depth),
            "v" => self.vector(depth),
            "f" => self.arithmetic(depth),
            "e" => self.expression(depth),
            "s" => self.smooth_statements(depth),
            _ => self.block(depth),
        };
        format!("{before}{filling}{}", self.expand(after, depth))
    }

    fn one_of(&mut self, depth: usize, leaves: &[&str], forms: &[&str]) -> String {
        let is_leaf = depth == 0 || self.random.random_bool(0.3);
        let template = self.pick(if is_leaf { leaves } else { forms });
        self.expand(&template, depth.saturating_sub(1))
    }

    fn integer(&mut self, depth: usize) -> String {
        if let Some(counter) = self.counters.choose(&mut self.random).cloned().filter(|_| self.random.random_bool(0.3))
        {
            return counter;
        }
        let forms = [
            "({i} + {i})",
            "({i} - {i})",
            "({i} * {i} % 7)",
            "({i} // 2)",
            "({i} // -3)",
            "({i} % -4)",
            "(12 // ({i} + 5))",
            "item({v}[{i} % 4])",
            "item(x[{i} % 5])",
            "item(sum({v})) % 9",
        ];
        self.one_of(depth, &["a", "b", "n", "r.k", "1", "2", "-3", "t[1]"], &forms)
    }

    fn vector(&mut self, depth: usize) -> String {
        let forms = [
            "({v} + {i})",
            "({v} - {v})",
            "({v} * {v} % 11)",
            "roll({v}, {i})",
            "where({v} > {i}, {v}, {i})",
            "{v}[::-1]",
            "sort({v})",
            "randint(4, 0, 9)",
        ];
        self.one_of(depth, &["x", "y", "r.v", "arange(4)", "w"], &forms)
    }

    fn condition(&mut self, depth: usize) -> String {
        let forms = [
            "{i} < {i}",
            "{i} % 2 == 0",
            "x[{i} % 4] > {i}",
            "({c} and {c})",
            "({c} or {c})",
            "(not {c})",
            "any({v} == {i})",
        ];
        self.one_of(depth.max(1), &["a < b", "y[0] > 1", "n > 2"], &forms[..if depth == 0 { 1 } else { forms.len() }])
    }

    /// Of any dtype, so that some are type errors.
    pub fn expression(&mut self, depth: usize) -> String {
        let leaves = [
            "x",
            "u",
            "h",
            "m",
            "k",
            "s",
            "2",
            "-1",
            "0.5",
            "300",
            "true",
            "[1, 2, 3, 4]",
            "[[0.5], [1.5]]",
            "[k, 1, 0, k]",
        ];
        let forms = [
            "({e} + {e})",
            "({e} - {e})",
            "({e} * {e})",
            "({e} / 4)",
            "({e} // {e})",
            "({e} % 3)",
            "({e} ** 2)",
            "({e} < {e})",
            "({e} & {e})",
            "(-{e})",
            "maximum({e}, {e})",
            "where(m, {e}, {e})",
            "abs({e})",
            "sum({e})",
            "f64({e})",
            "(x * {e})[..., k]",
            "clip({e}, 0, k)",
            "floor({e})",
        ];
        self.one_of(depth, &leaves, &forms)
    }

    /// Of floats of every width, some near the ends of their range. `jit` may fuse a product into a sum, so each
    /// product goes through `rounded`, which must use it twice.
    pub fn arithmetic(&mut self, depth: usize) -> String {
        let leaves = ["a", "b", "huge", "tiny", "h", "g", "d", "(s + a)", "(41 + h)"];
        let forms = [
            "({f} + {f})",
            "({f} - {f})",
            "rounded({f} * {f})",
            "({f} / {f})",
            "({f} / {f} / {f})",
            "({f} / ({f} / {f}))",
            "({f} / 41)",
            "({f} / s)",
            "rounded({f} / 8)",
            "(3 / {f})",
            "({f} + 6e4 - 6e4)",
            "rounded({f} * 3e4 * 1e-4)",
            "({f} / 1e-4 / 3e4)",
            "sqrt({f} ** 2)",
            "({f} / sqrt(abs({f})))",
            "({f} % 7)",
            "(-{f})",
            "maximum({f}, {f})",
            "where({f} < {f}, {f}, 0)",
            "{f}[::-1]",
            "f32({f})",
            "f64({f})",
            "f16({f})",
            "bf16({f})",
        ];
        self.one_of(depth, &leaves, &forms)
    }

    fn repetition(&mut self, depth: usize) -> String {
        self.loops += 1;
        let counter = format!("i{}", self.loops);
        let header = self.pick(&[
            "for @ in range({i} % 5) ",
            "for @ in range(1, n) ",
            "for @ in range(3, -1, -2) ",
            "for @ in (1, 0) ",
            "@ = 0; while @ < 3 and {c} ",
        ]);
        let header = self.expand(&header, 1).replace('@', &counter);
        self.counters.push(counter.clone());
        let body = self.block(depth);
        self.counters.pop();
        if header.contains("while") { format!("{header}{{ {counter} += 1; {} ", &body[1..]) } else { header + &body }
    }

    fn statement(&mut self, depth: usize) -> String {
        let simple = [
            "a = {i} % 50",
            "b = (b + {i}) % 50",
            "x = {v} % 50",
            "y[{i} % 5] = {i}",
            "y[{i} % 4] += 1",
            "r.k = {i} % 9",
            "r.v = {v} % 9",
            "a, b = b, a",
            "print(\"at\", {i}, {v})",
            "t = (t[1], {i} % 9)",
            "y[y > {i}] = 0",
            "late = {i}; a = late % 5",
            "assert({i} != 11, \"a is \" + str(a))",
        ];
        let jumps = [
            "if {c} [ return (a, y) ]",
            "if {c} [ break ]",
            "if {c} [ continue ]",
            "if {c} [ b = 7; break ] else [ a = 1 ]",
        ];
        let template = match self.random.random_range(0..10) {
            0..2 if depth > 0 => return self.repetition(depth - 1),
            2..4 if depth > 0 => {
                let form = self.pick(&["if {c} {b}", "if {c} {b} else {b}"]);
                return self.expand(&form, depth - 1);
            }
            4 | 5 => self.pick(&jumps[..if self.counters.is_empty() { 1 } else { 4 }]),
            _ => self.pick(&simple),
        };
        self.expand(&template, 2).replace("[ ", "{ ").replace(" ]", " }")
    }

    /// A loop on the f64[3] `a` and `w` and the f64 `b`, whose values stay small. `n` is an integer array.
    pub fn smooth_loop(&mut self, depth: usize) -> String {
        self.loops += 1;
        let counter = format!("i{}", self.loops);
        let form = self.pick(&[
            "for @ in range(11) [ {s} ]",
            "for @ in range(n) [ {s} ]",
            "for @ in range(40) [ if @ > n + b [ break ]; {s} ]",
            "for @ in range(9) [ {s}; if a[@ % 3] > 0.4 [ continue ]; b = cos(b + a[0]) ]",
            "@ = 0; while @ < n + 3 * b [ @ += 1; {s} ]",
            "(a, b), ys = scan((c, row) => [ a, b = c; @ = 1; a += row; {s}; ((a, b), a * b) ], (a, b), outer(sin(f64(arange(10))), w), reverse=true); a += ys[3]",
        ]);
        self.counters.push(counter.clone());
        let text = self.expand(&form.replace('@', &counter), depth);
        self.counters.pop();
        text.replace("[ ", "{ ").replace(" ]", " }")
    }

    fn smooth_statements(&mut self, depth: usize) -> String {
        let forms = [
            "a = a + 0.2 * sin(a * w + b)",
            "b = 0.9 * b + 0.1 * cos(dot(a, w))",
            "a[@ % 3] = tanh(a[(@ + 1) % 3] + b * w[0])",
            "a = a + 0.1 * sin(a * normal(3, dtype=f64))",
            "if a[0] > a[1] [ a = roll(a, 1) * cos(b) ] else [ b = sin(b + a[2]) ]",
            "a = checkpoint(v => v + 0.1 * cos(v * b * uniform(dtype=f64)))(a)",
            "a = own_sin(a + 0.1 * w)",
        ];
        let counter = self.counters[self.counters.len() - 1].clone();
        let mut statements: Vec<String> = (0..2).map(|_| self.pick(&forms).replace('@', &counter)).collect();
        if depth > 0 {
            statements.push(self.smooth_loop(depth - 1));
        }
        statements.join("; ")
    }

    pub fn block(&mut self, depth: usize) -> String {
        let statements: Vec<String> = (0..self.random.random_range(1..4)).map(|_| self.statement(depth)).collect();
        format!("{{ {} }}", statements.join("; "))
    }
}
