//! Runs transcripts: the files in tests/cases, the `anvl` blocks of the docs, and the built-ins' examples.
//!
//! `>> code` and `.. more` are a cell, and the lines after it are what it shows. In a cases file, `== title` starts
//! a new session, and `# WORD…` sets it up or asks for more to be shown. `ANVL_REWRITE=1` writes what is shown back.

use crate::session::{Ran, Session, options};
use anvl_display::text::Look;
use anvl_eval::{Diagnostic, Shown};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

/// Transcripts save files, and a process has one working folder.
static FOLDER: LazyLock<()> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("transcripts");
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).and_then(|()| env::set_current_dir(folder)).unwrap();
});

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn diagnostic(word: &str, diagnostic: &Diagnostic, is_detailed: bool) -> String {
    let at = diagnostic.at.as_ref().unwrap();
    let (line, column) = at.source.position(at.span.start);
    let hint =
        diagnostic.hint.as_ref().filter(|_| is_detailed).map_or(String::new(), |hint| format!("\n  hint: {hint}"));
    let place = if is_detailed { format!(" at {}:{line}:{column}", at.source.name) } else { String::new() };
    format!("{word}[{}]{place}: {}{hint}\n", diagnostic.kind.name(), diagnostic.message)
}

fn shown(Ran { printed, report }: Ran, words: &[&str]) -> String {
    let (mut text, is_detailed) = (printed, words.contains(&"places"));
    text.extend(report.warnings.iter().map(|warning| diagnostic("warning", warning, is_detailed)));
    text.extend(report.error.iter().map(|error| diagnostic("error", error, is_detailed)));
    text += &match &report.value {
        Shown::Picture(picture) => picture.summary() + "\n",
        value => anvl_display::text::value(value, Look::PLAIN),
    };
    for compile in report.compiles.iter().filter(|_| words.contains(&"compiles")) {
        let remark = if compile.gathers { ", which gathers" } else { "" };
        let named = |name| format!("compiled {name}{}: {}\n", compile.signature, compile.reason);
        text += &compile.name.as_ref().map_or(format!("compiled a statement{remark}\n"), named);
    }
    if words.contains(&"buffers") {
        let rows = report.memory.buffers.iter().map(|row| format!("{} {} {}", row.names.join(","), row.ty, row.device));
        let peak: usize = report.memory.devices.iter().map(|device| device.peak).sum();
        text += &format!("holds [{}], peak {peak}\n", rows.collect::<Vec<_>>().join("; "));
    }
    if words.contains(&"tables") && report.shows_tables {
        text += &anvl_display::text::tables(&report.memory, report.cell, Look::PLAIN);
    }
    text
}

/// The transcript with what its cells show now.
fn replay(transcript: &str) -> String {
    LazyLock::force(&FOLDER);
    let words: Vec<&str> =
        transcript.lines().filter_map(|line| line.strip_prefix("# ")).flat_map(str::split_whitespace).collect();
    let mut options = options();
    // What is compiled, the memory that it takes, and some last bits are stored as the CPU's own lowering has them.
    let tells_of_cpu = ["cpu", "compiles", "buffers", "tables"].iter().any(|word| words.contains(word))
        || ["cap=", ":mem", ":hlo"].iter().any(|word| transcript.contains(word));
    let keeps_stored = options.lowering.is_some() && tells_of_cpu;
    if words.contains(&"compiles") || transcript.contains(":cache") {
        options.runtime.cache_folder = None;
    }
    options.runtime.cpu_devices = match () {
        _ if transcript.contains("shard(") => 3,
        _ if transcript.contains("cpu:1") => 2,
        _ => 1,
    };
    options.runtime.plugins = if words.contains(&"no-device") { Some(Vec::new()) } else { options.runtime.plugins };
    options.direct = !words.contains(&"indirect");
    let (session, mut replayed) = (Session::with(options), String::new());
    let mut lines = transcript.lines().peekable();
    while let Some(line) = lines.next() {
        if line.starts_with("# ") || line.starts_with("== ") {
            replayed += &format!("{line}\n");
        } else if let Some(first) = line.strip_prefix(">> ") {
            let more: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(".. "))).collect();
            replayed.extend([line].iter().chain(&more).map(|line| format!("{line}\n")));
            let code = [first].into_iter().chain(more.iter().map(|line| &line[3..])).collect::<Vec<_>>().join("\n");
            replayed += &shown(session.run(&code), &words);
        }
    }
    assert!(!replayed.contains("error[internal]"), "{replayed}");
    if keeps_stored { transcript.trim_end().to_string() + "\n" } else { replayed }
}

fn agrees(path: &Path, stored: &str, now: &str) {
    if stored != now && env::var_os("ANVL_REWRITE").is_some() {
        return fs::write(path, now).unwrap();
    }
    if let Some((line, (stored, now))) = stored.lines().zip(now.lines()).enumerate().find(|(_, (a, b))| a != b) {
        panic!("{}:{}\nstored: {stored}\n   now: {now}", path.display(), line + 1);
    }
    assert_eq!(stored.lines().count(), now.lines().count(), "{} differs at its end", path.display());
}

fn cases(name: &str) {
    let path = root().join(format!("tests/cases/{name}.cases"));
    let stored = fs::read_to_string(&path).unwrap();
    let replayed: Vec<String> = stored.replace("\n== ", "\n\0== ").split('\0').map(replay).collect();
    agrees(&path, &stored, &replayed.join("\n"));
}

macro_rules! case_files {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            cases(stringify!($name));
        })*

        #[test]
        fn every_cases_file_is_run() {
            assert_eq!(fs::read_dir(root().join("tests/cases")).unwrap().count(), [$(stringify!($name)),*].len());
        }
    };
}
case_files!(values errors jit control memory text_columns transforms commands habits reverse nan complex rounding direct tables showing pictures modules text sharding);

#[test]
fn the_docs_show_what_happens() {
    let pages =
        fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root().join("README.md")]);
    for path in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let stored = fs::read_to_string(&path).unwrap();
        let mut pieces = stored.split("```anvl\n");
        let mut now = pieces.next().unwrap().to_string();
        for piece in pieces {
            let (transcript, rest) = piece.split_once("```").unwrap();
            now += &format!("```anvl\n{}```{rest}", replay(transcript));
        }
        agrees(&path, &stored, &now);
    }
}

#[test]
fn each_built_in_does_what_its_example_says() {
    let examples = anvl_eval::examples();
    let transcript: String =
        examples.iter().map(|example| format!(">> :reset\n>> {}\n{}\n", example.code, example.shows)).collect();
    assert!(examples.iter().all(|example| example.code.contains(example.name)));
    let now = replay(&transcript);
    transcript.split(">> :reset").zip(now.split(">> :reset")).for_each(|(stored, now)| assert_eq!(stored, now));
}

#[test]
fn the_reference_is_current() {
    let pages = anvl_eval::reference_pages();
    for (name, page) in &pages {
        let path = root().join("docs").join(name);
        agrees(&path, &fs::read_to_string(&path).unwrap_or_default(), page);
    }
    assert_eq!(fs::read_dir(root().join("docs/builtins")).unwrap().count() + 1, pages.len(), "a page has no group");
}
