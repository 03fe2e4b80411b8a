use crate::sandbox::ENDLESS;
use crate::{Ran, Sandbox};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

fn next_line(stream: &mut Option<impl Read>) -> String {
    let mut line = String::new();
    BufReader::with_capacity(1, stream.as_mut().unwrap()).read_line(&mut line).unwrap();
    line
}

fn interrupt(child: &Child) {
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}

fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

#[test]
fn sigint_stops_host_loops_and_compiled_loops() {
    let sandbox = Sandbox::new();
    for cell in ["print(\"running\"); while true { }", "spin(ones(2))"] {
        let mut child = sandbox.command(&["-e", ENDLESS, "-e", cell, "-e", "1"]).spawn().unwrap();
        assert_eq!(next_line(&mut child.stdout), "running\n");
        interrupt(&child);
        assert_eq!(finish(child).fails(130, &["error[interrupt]"]).stdout, "");
    }
}

#[test]
fn sigint_stops_a_backward_pass() {
    let sandbox = Sandbox::new();
    let slow =
        "slow = custom_vjp(x => x, x => (x, none), (r, dy) => { for i in range(10000) { dy = sin(dy) }; (dy,) })";
    let last = "last = custom_vjp(x => x, x => (x, none), (r, dy) => { print(\"running\"); (dy,) })";
    let cell = "grad(x => { k = 0; while k < 10000000 { x = cos(slow(x)); k += 1 }; last(x) })(1.0)";
    let mut child = sandbox.command(&["-e", slow, "-e", last, "-e", cell]).spawn().unwrap();
    assert_eq!(next_line(&mut child.stdout), "running\n");
    interrupt(&child);
    finish(child).fails(130, &["error[interrupt]"]);
}

#[test]
fn a_call_that_consumed_a_variable_takes_a_second_sigint() {
    let sandbox = Sandbox::new();
    let donating = ENDLESS.replace("spin(x)", "spin(donate x)");
    let mut child = sandbox.command(&["-e", &donating, "-e", "w = ones(2)", "-e", "w = spin(w)"]).spawn().unwrap();
    assert_eq!(next_line(&mut child.stdout), "running\n");
    interrupt(&child);
    assert!(next_line(&mut child.stderr).contains("a second interrupt stops it"));
    interrupt(&child);
    finish(child).fails(130, &["error[interrupt]"]);
}

#[test]
fn a_pipe_is_answered_cell_by_cell_and_sigint_ends_the_wait() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&[]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"1\n").unwrap();
    assert_eq!(next_line(&mut child.stdout), "1\n");
    interrupt(&child);
    assert_eq!(finish(child).status, Some(130));
}

/// Interrupts the second of three piped cells once it has printed `running`, and gives what the run showed after that.
fn interrupted_in_a_pipe(flags: &[&str], [setup, long, last]: [&str; 3], delay: Duration) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("input", format!("{setup}\n{long}\n{last}\n"));
    let mut command = sandbox.command(&[&["--keep-going", "--no-tables"], flags].concat());
    let mut child = command.stdin(std::fs::File::open(sandbox.path("input")).unwrap()).spawn().unwrap();
    while !next_line(&mut child.stdout).contains("running") {}
    std::thread::sleep(delay);
    interrupt(&child);
    finish(child)
}

#[test]
fn sigint_while_a_picture_is_drawn_stops_only_that_cell() {
    // The layers share their data, so this is quick to make and takes very long to draw.
    let setup = "x = normal(10 ** 6);  p = scatter(x, x);  for i in range(14) { p = p + p };  print(\"running\")";
    for (flags, long) in [(&[][..], "p"), (&[], "print(p)"), (&["--json"], "(p,)"), (&[], "save(\"p.png\", p)")] {
        let ran = interrupted_in_a_pipe(flags, [setup, long, "4000 + 242"], Duration::from_millis(500));
        assert!(ran.status == Some(130) && ran.stdout.contains("4242"), "{ran:#?}");
    }
}

#[test]
fn sigint_stops_a_statement_that_runs_directly() {
    let setup = "x = uniform(2000) + 1;  print(\"running\")";
    let cells = [setup, "y = sum(polygamma(40, x[:, none] + x))", "4000 + 242"];
    let ran = interrupted_in_a_pipe(&["--json"], cells, Duration::from_millis(200));
    let interrupted = ran.stdout.lines().find(|line| line.contains("\"interrupt\""));
    assert!(interrupted.is_some_and(|report| report.contains("\"compiles\":[]")), "{ran:#?}");
    assert!(ran.stdout.contains("4242"), "{ran:#?}");
}

#[test]
fn a_cell_says_that_it_waits_for_an_interrupted_operation() {
    let sandbox = Sandbox::new();
    // The loop is over a tuple, so it is unrolled and never polls.
    let long = "jit fn long(a) { print(\"running\"); for i in (range(200),)[0] { a = tanh(a @ a) }; a }";
    let cells = ["--keep-going", "-e", long, "-e", "a = ones((3000, 3000))", "-e", "long(a)", "-e", "sum(tanh(a @ a))"];
    let mut child = sandbox.command(&cells).spawn().unwrap();
    assert_eq!(next_line(&mut child.stdout), "running\n");
    interrupt(&child);
    let mut lines = std::iter::repeat_with(|| next_line(&mut child.stderr)).take_while(|line| !line.is_empty());
    assert!(lines.any(|line| line.contains("waiting for XLA") && line.contains("interrupted in cell 3")));
    interrupt(&child);
    assert_eq!(finish(child).status, Some(130));
}

#[test]
fn sigint_stops_a_counted_loop_under_each_lowering() {
    let sandbox = Sandbox::new();
    let long = "jit fn long(x) { for i in range(10 ** 12) { x = sin(x) }; x };  x = long(ones(2))";
    // With no polls the loop goes on unseen, so only the others can be followed by more compiled work.
    for (lowering, next) in
        [("", "item(jit(() => sum(ones(42)))())"), ("gpu", "item(sum(ones(42)))"), ("portable", "42.0")]
    {
        let mut command = sandbox.command(&["--keep-going", "-e", "print(ones(1))", "-e", long, "-e", next]);
        let mut child = command.env("ANVL_LOWERING", lowering).spawn().unwrap();
        next_line(&mut child.stdout);
        std::thread::sleep(Duration::from_millis(700));
        interrupt(&child);
        assert_eq!(finish(child).fails(130, &["error[interrupt]"]).stdout, "42.0\n", "{lowering}");
    }
}

#[test]
fn a_gpus_module_prints_as_it_runs() {
    let sandbox = Sandbox::new();
    let mut child =
        sandbox.command(&["-e", ENDLESS, "-e", "spin(ones(2))"]).env("ANVL_LOWERING", "gpu").spawn().unwrap();
    assert_eq!(next_line(&mut child.stdout), "running\n");
    interrupt(&child);
    assert!(!finish(child).fails(130, &["error[interrupt]"]).stderr.contains("as written"));
}
