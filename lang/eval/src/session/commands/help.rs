//! Help, and the reference page, from the declarations of built-ins and commands.

use super::{COMMANDS, Definition};
use crate::builtins::{GROUPS, Group};
use crate::fault::fault;
use crate::interp::{Builtin, Interp};
use crate::session::lookup;
use crate::stop::Result;
use crate::value::Value;
use crate::{Entry, Part};
use anvl_syntax::Symbol;
use anvl_syntax::ast::{Command, Function};
use std::borrow::Borrow;

/// Words, and a line of code that shows them.
const KEYWORDS: &[(&str, &str, &str)] = &[
    (
        "fn return",
        "Defines a function. Its value is its last expression, or what it returns.",
        "fn norm2(x, eps=0.0) = sqrt(sum(x * x) + eps)",
    ),
    ("if else", "A choice, which is an expression. Under `jit` it compiles.", "if x > 0 { x } else { -x }"),
    (
        "for in",
        "A loop over a range, a tuple or an array's first axis. Under `jit` it compiles, and is not unrolled.",
        "for i in range(10) { total += i }",
    ),
    (
        "while break continue",
        "A loop with a condition. `break` leaves a loop, and `continue` goes on to its next turn.",
        "while n > 1 { n = n // 2 }",
    ),
    ("del", "Removes a variable, which frees its arrays unless something else holds them.", "del x"),
    (
        "and or not true false",
        "Logic on one bool. For each element of an array, use `&`, `|` and `~`.",
        "x > 0 and not done",
    ),
    (
        "import from as",
        "Takes a standard module or a file, or names from one. A file runs once, with variables of its own, and again if it has changed.",
        "import nn\nimport \"lib/model.anvl\" as m\nfrom optim import adam",
    ),
    ("none", "Nothing. As an index it adds an axis.", "x[:, none]"),
    (
        "static donate",
        "Mark a parameter of a `jit fn`: compile for each value, or reuse the argument's buffer.",
        "jit fn step(static n, donate w) = w + n",
    ),
];

fn builtin_help(builtin: &Builtin) -> Vec<Part> {
    vec![
        Part::Code(builtin.signature.into()),
        Part::Paragraph(builtin.about.into()),
        Part::Code(format!(">> {}\n{}", builtin.example, builtin.shows)),
    ]
}

pub(super) fn comment_lines_above(code: &Function) -> Vec<&str> {
    let (before, _) = code.source.text[..code.span.start as usize].rsplit_once('\n').unwrap_or_default();
    let mut lines: Vec<&str> = before.lines().rev().map(str::trim).take_while(|line| line.starts_with('#')).collect();
    lines.reverse();
    lines
}

fn comment_above(function: &Value) -> Option<String> {
    let lines = comment_lines_above(function.innermost_function().code()?);
    (!lines.is_empty()).then(|| lines.iter().map(|line| line[1..].trim()).collect::<Vec<_>>().join(" "))
}

pub(in crate::session) fn help_on(interp: &Interp, name: &str) -> Option<Vec<Part>> {
    let command = || COMMANDS.iter().find(|command| command.name() == name.trim_start_matches(':'));
    let command =
        || command().map(|command| vec![Part::Code(command.usage.into()), Part::Paragraph(command.about.into())]);
    let keyword = KEYWORDS.iter().find(|(words, ..)| words.split(' ').any(|word| word == name));
    match &lookup::path(interp, name).unwrap_or(Value::Unset) {
        Value::Unset => keyword
            .map(|(_, about, example)| vec![Part::Paragraph(about.to_string()), Part::Code(example.to_string())])
            .or_else(command),
        value if let Some(builtin) = Builtin::of(value) => Some(builtin_help(builtin)),
        Value::Module(module) => {
            Some(vec![Part::Code(format!("module {module}")), members_table("", interp.globals().members(*module))])
        }
        Value::DType(dtype) => Some(vec![
            Part::Code(format!("{dtype}(x)")),
            Part::Paragraph(format!(
                "The dtype {dtype}, of {} bits. Calling it converts a number, a literal or an array.",
                8 * dtype.size()
            )),
        ]),
        function if function.is_function() => Some(
            [Part::Code(function.function_header())]
                .into_iter()
                .chain(comment_above(function).map(Part::Paragraph))
                .collect(),
        ),
        value => Some(vec![Part::Code(format!("{name}: {}", value.summary()))]),
    }
}

/// Each name with the first sentence of its help, or with its type.
fn members_table<V: Borrow<Value>>(title: &'static str, members: impl Iterator<Item = (impl ToString, V)>) -> Part {
    let row = |(name, value): (_, V)| {
        let value: &Value = value.borrow();
        let about = Builtin::of(value).map(|builtin| builtin.about.into()).or_else(|| comment_above(value));
        let first_sentence = about.as_deref().and_then(|about| about.split_inclusive(". ").next());
        let text = first_sentence.map_or_else(|| value.summary(), |sentence| sentence.trim_end().into());
        vec![Entry::Text(ToString::to_string(&name)), Entry::Text(text)]
    };
    Part::Table { titles: vec![title, "`NAME?` says more"], rows: members.map(row).collect() }
}

/// The built-ins of the group that `name` is the title of, or a word of it.
fn group_help(name: &str) -> Option<Part> {
    let name = name.to_lowercase();
    let is_named = |title: &str| title == name || (name.len() > 3 && title.split([' ', ',']).any(|word| word == name));
    let group = GROUPS.iter().find(|group| is_named(&group.title.to_lowercase()))?;
    Some(members_table(group.title, group.builtins().map(|builtin| (builtin.name(), Value::Builtin(builtin)))))
}

pub(super) fn help(interp: &Interp, command: &Command) -> Result<Vec<Part>> {
    let name = command.text.as_str();
    if !name.is_empty() {
        let mut parts = help_on(interp, name).unwrap_or_default();
        if !matches!(lookup::path(interp, name), Some(Value::Module(_))) {
            parts.extend(group_help(name));
        }
        if parts.is_empty() {
            let hint = match name.rsplit_once('.').and_then(|(base, field)| Some((lookup::path(interp, base)?, field)))
            {
                Some((record, field)) if record.keys().is_some() => record.no_field(field).into_diagnostic().hint,
                Some((Value::Module(module), name)) => {
                    interp.no_member(module, Symbol::new(name)).into_diagnostic().hint
                }
                _ => interp.globals().suggestion(name, None, &[]),
            };
            return Err(fault!(Name, "there is no help on `{name}`").maybe_hint(hint).into());
        }
        return Ok(parts);
    }
    let row = |first: &str, second: String| vec![Entry::Text(first.into()), Entry::Text(second)];
    let group = |group: &Group| row(group.title, group.builtins().map(Builtin::name).collect::<Vec<_>>().join(" "));
    Ok(vec![
        Part::Paragraph(
            "Arrays behave as in NumPy, and transformations as in JAX. `jit` changes speed, never meaning.".into(),
        ),
        Part::Code("x = linspace(0, 1, 5)\njit fn f(x, k=2) = sum(x ** k)\ngrad(f)(x)".into()),
        Part::Table {
            titles: vec!["command", ""],
            rows: COMMANDS.iter().map(|command: &Definition| row(command.usage, command.about.into())).collect(),
        },
        Part::Table {
            titles: vec!["built-ins", "`:help GROUP` and `NAME?` say more"],
            rows: GROUPS.iter().map(group).collect(),
        },
    ])
}

/// A built-in's example, and what it shows as a cell.
pub struct Example {
    pub name: &'static str,
    pub code: &'static str,
    pub shows: &'static str,
}

pub fn examples() -> Vec<Example> {
    GROUPS
        .iter()
        .flat_map(Group::builtins)
        .map(|builtin| Example { name: builtin.name(), code: builtin.example, shows: builtin.shows })
        .collect()
}

/// The reference: an index and a page for each group, each with its path in docs.
pub fn reference_pages() -> Vec<(String, String)> {
    let mut index =
        "# Built-in functions\n\n`NAME?` shows any of these in a session. `…name` takes the remaining arguments.\n\
         These pages are generated from the declarations by `make docs`.\n\n| Group | Functions |\n|---|---|\n"
            .to_string();
    let mut pages = Vec::new();
    for group in &*GROUPS {
        let path = format!("builtins/{}.md", group.title.to_lowercase().replace(',', "").replace(' ', "-"));
        let names: Vec<&str> = group.builtins().map(Builtin::name).collect();
        index += &format!("| [{}]({path}) | `{}` |\n", group.title, names.join(" "));
        let mut page = format!("# {}\n\nOne group of the [built-in functions](../builtins.md).\n", group.title);
        for Builtin { signature, about, example, shows, .. } in group.builtins() {
            page += &format!("\n### `{signature}`\n\n{about}\n\n```text\n>> {example}\n{shows}\n```\n");
        }
        pages.push((path, page));
    }
    pages.push(("builtins.md".into(), index));
    pages
}
