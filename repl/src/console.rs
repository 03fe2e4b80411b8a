//! Standard output and standard error, and the pinned lines below them.

use crate::outcome::{Failure, Status};
use crate::pinned::Pinned;
use anstyle::AnsiColor;
use anvl_display::printable;
use anvl_display::text::{self, Look};
use anvl_eval::Activity;
use anvl_runtime::system::exit_now;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::os::fd::AsFd;

pub const ERASE_LINE: &str = "\r\x1b[K";

pub struct Console {
    stdout: BufWriter<Stdout>,
    stdout_is_terminal: bool,
    stderr_is_terminal: bool,
    /// A dumb terminal takes no escape sequence.
    escapes: bool,
    color: bool,
    mid_line: bool,
    bytes_printed: usize,
    pinned: Pinned,
    /// It turns the spinner.
    frames: usize,
}

impl Console {
    pub fn new() -> Console {
        let escapes = std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb");
        Console {
            stdout: BufWriter::new(io::stdout()),
            stdout_is_terminal: io::stdout().is_terminal(),
            stderr_is_terminal: io::stderr().is_terminal(),
            escapes,
            color: escapes && std::env::var_os("NO_COLOR").is_none_or(|setting| setting.is_empty()),
            mid_line: false,
            bytes_printed: 0,
            pinned: Pinned::default(),
            frames: 0,
        }
    }

    pub fn drop_color(&mut self) {
        self.color = false;
    }

    /// Asked afresh each time, since the window may have been resized.
    fn look_of(&self, stream: impl AsFd, is_terminal: bool) -> Look {
        if !is_terminal {
            return Look::PLAIN;
        }
        let width = terminal_size::terminal_size_of(stream).map_or(80, |(width, _)| width.0.into());
        Look { width, color: self.color, wrap: true }
    }

    pub fn look(&self) -> Look {
        self.look_of(io::stdout(), self.stdout_is_terminal)
    }

    pub fn error_look(&self) -> Look {
        self.look_of(io::stderr(), self.stderr_is_terminal)
    }

    /// Whether a line can be drawn and erased again.
    pub fn is_screen(&self) -> bool {
        self.stdout_is_terminal && self.stderr_is_terminal && self.escapes
    }

    pub fn bytes_printed(&self) -> usize {
        self.bytes_printed
    }

    pub fn print(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.pinned.erase();
        self.bytes_printed += text.len();
        self.mid_line = !text.ends_with('\n');
        check(self.stdout.write_all(text.as_bytes()));
        if self.stdout_is_terminal {
            self.flush();
            self.restore_pinned();
        }
    }

    /// A pipe gets the very bytes; a terminal is not to be steered by them.
    pub fn print_users_text(&mut self, text: &str) {
        self.print(&if self.stdout_is_terminal { printable(text) } else { text.into() });
    }

    /// Prints whole lines, starting on a line of their own.
    pub fn print_lines(&mut self, lines: &str) {
        if !lines.is_empty() {
            self.end_line();
            self.print(lines);
        }
    }

    /// The user's Enter ends its line, so the next output needs no new one.
    pub fn prompt(&mut self, cell: usize) {
        self.end_line();
        self.print(&format!("anvl[{cell}]> "));
        self.mid_line = false;
        self.flush();
    }

    pub fn end_line(&mut self) {
        if self.mid_line {
            self.print("\n");
        }
    }

    pub fn print_error(&mut self, lines: &str) {
        if self.stdout_is_terminal {
            self.end_line();
        }
        self.pinned.erase();
        self.flush();
        self.bytes_printed += lines.len();
        io::stderr().write_all(lines.as_bytes()).ok();
    }

    pub fn note(&mut self, note: &str) {
        self.print_error(&text::note(note, self.error_look()));
    }

    pub fn fail(&mut self, failure: &Failure) -> Status {
        let label = self.error_look().paint(AnsiColor::BrightRed.on_default().bold(), "error");
        self.print_error(&format!("{label}: {}\n", printable(&failure.message)));
        failure.status
    }

    pub fn height(&self) -> usize {
        terminal_size::terminal_size_of(io::stderr()).map_or(24, |(_, height)| height.0.into())
    }

    fn restore_pinned(&mut self) {
        if self.pinned.is_missing() && !self.mid_line {
            self.pinned.draw(self.height());
        }
    }

    pub fn show_activity(&mut self, activity: Option<&Activity>) {
        if self.is_screen() {
            self.frames += 1;
            let line = activity.map(|activity| text::activity(activity, self.frames, self.error_look()));
            self.pinned.set_progress(line.unwrap_or_default());
            self.restore_pinned();
        }
    }

    /// On a screen, keeps `lines` below all prints, in place of those with the same `id`.
    pub fn pin(&mut self, id: String, lines: String) {
        self.end_line();
        self.pinned.show(id, lines);
        self.pinned.draw(self.height());
    }

    pub fn unpin_all(&mut self) {
        let lines = self.pinned.release();
        self.print_lines(&lines);
    }

    pub fn flush(&mut self) {
        check(self.stdout.flush());
    }
}

/// With nowhere to write, there is no point in going on.
fn check(written: io::Result<()>) {
    match written {
        Ok(()) => {}
        Err(problem) if problem.kind() == io::ErrorKind::BrokenPipe => exit_now(Status::Success.code()),
        Err(problem) => {
            writeln!(io::stderr(), "error: the output cannot be written: {problem}").ok();
            exit_now(Status::Failed.code())
        }
    }
}
