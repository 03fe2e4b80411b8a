//! The interactive REPL: a prompt, a line editor, and a cell for each entry.

mod edit;
mod helper;
mod highlight;
mod history;
mod keys;
mod margin;

use crate::arguments::Arguments;
use crate::cells::is_blank;
use crate::console::Console;
use crate::outcome::{Failure, Status};
use crate::runner::{Manner, Runner};
use crate::signals::Persistence;
use anstyle::AnsiColor;
use anvl_display::printable;
use anvl_eval::{Cell, Options};
use helper::Helper;
use history::HistoryFile;
use rustyline::config::Configurer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::history::MemHistory;
use rustyline::{Behavior, ColorMode, CompletionType, Config};
use std::io::ErrorKind;
use textwrap::core::display_width;

type Editor = rustyline::Editor<Helper, MemHistory>;

impl From<ReadlineError> for Failure {
    fn from(problem: ReadlineError) -> Failure {
        Failure::new(format!("the terminal cannot be used: {problem}"))
    }
}

fn editor(runner: &Runner, history: &HistoryFile) -> Result<Editor, Failure> {
    let color = runner.console.error_look().color;
    let config = Config::builder()
        .max_history_size(history::MAX_ENTRIES)?
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        // The margins are drawn along with the colours, so this is on even without them.
        .color_mode(ColorMode::Forced)
        // The prompt stays on the screen when the output is redirected.
        .behavior(Behavior::PreferTerm)
        .build();
    let mut editor = Editor::with_history(config.clone(), MemHistory::with_config(&config))?;
    let closer = keys::bind(&mut editor);
    editor.set_helper(Some(Helper {
        session: runner.session.clone(),
        closer,
        color,
        mark: String::new(),
        prompt_width: 1,
    }));
    for entry in history.load() {
        editor.add_history_entry(margin::added(&entry))?;
    }
    Ok(editor)
}

/// The prompt for a cell, plain and painted. The editor's margins are made as wide.
fn prompt(number: usize, editor: &mut Editor, console: &Console) -> (String, String) {
    let (prompt, look) = (format!("anvl[{number}]> "), console.error_look());
    editor.set_tab_stop(prompt.len() as u8);
    if let Some(helper) = editor.helper_mut() {
        helper.mark = look.paint(AnsiColor::Blue.on_default(), &margin::mark(prompt.len()));
        helper.prompt_width = prompt.len();
    }
    let painted = look.paint(AnsiColor::Blue.on_default().bold(), &prompt);
    (prompt, painted)
}

/// A cell as if it had been typed at the prompt.
fn echo(cell: &str, painted_prompt: &str, editor: &Editor) -> String {
    let typed = margin::added(&printable(cell));
    format!("{painted_prompt}{}\n", editor.helper().map(|helper| helper.highlight(&typed, 0)).unwrap_or_default())
}

/// A paste comes without margins, so it is drawn again with them, if it is all on the screen and no line wraps.
fn mark_paste(cell: &str, painted_prompt: &str, editor: &Editor, console: &mut Console) {
    let drawn = echo(cell, painted_prompt, editor);
    let (rows, width) = (drawn.lines().count(), console.error_look().width);
    if console.is_screen() && rows < console.height() && drawn.lines().all(|line| display_width(line) < width) {
        console.print_error(&format!("\x1b[{rows}A\r\x1b[J{drawn}"));
    }
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<Status, Failure> {
    let manner = if arguments.json { Manner::Json } else { Manner::Repl };
    let options = Options { can_edit: true, ..arguments.session.started()? };
    let mut runner = Runner::new(options, manner, Persistence::NeverExits, console)?;
    let mut history = HistoryFile::usual();
    let mut editor = editor(&runner, &history)?;
    runner.console.note(concat!("anvl ", env!("CARGO_PKG_VERSION"), ". Type :help for help, Ctrl-D to leave."));
    let (mut number, mut edited) = (1, None::<String>);
    loop {
        let prompt = prompt(number, &mut editor, runner.console);
        let entered = match edited.take() {
            Some(cell) => {
                runner.console.print_error(&echo(&cell, &prompt.1, &editor));
                Ok(margin::added(&cell))
            }
            None => editor.readline(&prompt),
        };
        let typed = match entered {
            Ok(typed) => typed,
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => continue,
            Err(ReadlineError::Eof) => return Ok(Status::Success),
            Err(ReadlineError::Io(problem)) if problem.kind() == ErrorKind::InvalidData => {
                runner.console.note("that input was not UTF-8, and is dropped");
                continue;
            }
            Err(problem) => return Err(problem.into()),
        };
        let text = margin::removed(&typed);
        if is_blank(&text) {
            continue;
        }
        if !margin::is_throughout(&typed) {
            mark_paste(&text, &prompt.1, &editor, runner.console);
        }
        let entry = text.trim_end();
        if editor.add_history_entry(margin::added(entry))?
            && let Err(problem) = history.append(entry)
        {
            runner.console.note(&format!("the history is not being saved: {problem}"));
        }
        let printed_before = runner.console.bytes_printed();
        let ran = runner.run(Cell::new(text));
        if ran.quit {
            return Ok(if let Status::Chosen(_) = ran.status { ran.status } else { Status::Success });
        }
        number = ran.cell + 1;
        match ran.edit.map(|original| (edit::edited(&original), original)) {
            Some((Ok(saved), original)) if saved == original => {
                runner.console.note("nothing was changed, so nothing runs")
            }
            Some((Ok(saved), _)) => edited = Some(saved),
            Some((Err(problem), _)) => {
                runner.console.fail(&Failure::new(problem));
            }
            None => {}
        }
        if manner == Manner::Repl && runner.console.bytes_printed() > printed_before {
            runner.console.print_lines("\n");
        }
    }
}
