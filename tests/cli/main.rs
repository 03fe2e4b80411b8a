//! The real program, run as scripts and other programs run it.

mod installing;
mod limits;
mod modes;
mod sandbox;
mod scripts;
mod signals;
mod spare;

use sandbox::{PROGRAM, Sandbox};
use serde_json::Value;
use std::process::{Command, Output, Stdio};

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    fn of(command: &mut Command) -> Ran {
        command.output().unwrap().into()
    }

    #[track_caller]
    fn printed(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    fn fails(self, status: i32, words: &[&str]) -> Ran {
        assert!(self.status == Some(status) && words.iter().all(|word| self.stderr.contains(word)), "{self:#?}");
        self
    }

    fn reports(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Sandbox {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments).envs(self.environment()).current_dir(self.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        self.write("input", input);
        Ran::of(self.command(arguments).stdin(std::fs::File::open(self.path("input")).unwrap()))
    }
}

fn run(arguments: &[&str]) -> Ran {
    Sandbox::new().run(arguments)
}
