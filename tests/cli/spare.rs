//! Freed memory is kept for the next cell, but not for long.

use crate::sandbox::Sandbox;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

const MIB: isize = 1 << 20;

#[test]
fn freed_memory_is_kept_until_a_deletion_a_limit_or_a_rest() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["--json"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut cells, mut reports) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let resident = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let kibibytes = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next());
        kibibytes.unwrap().parse::<isize>().unwrap() << 10
    };
    let mut after = |cell: &str| {
        writeln!(cells, "{cell}").unwrap();
        assert!(reports.next().unwrap().unwrap().contains(r#""ok":true"#), "{cell}");
        resident()
    };
    // Each `x` is 40 MiB.
    let lean = after("x = ones(10 * 2 ** 20)");
    let replace = "x = ones(10 * 2 ** 20)";
    assert!((30 * MIB..100 * MIB).contains(&([0; 5].map(|_| after(replace))[4] - lean)));
    assert!(after("del x") < lean - 30 * MIB);

    assert!([0; 2].map(|_| after(replace))[1] > lean + 30 * MIB);
    let began = Instant::now();
    while resident() > lean + 10 * MIB {
        assert!(began.elapsed() < Duration::from_secs(60), "an idle session keeps its spare memory");
        std::thread::sleep(Duration::from_millis(100));
    }

    after("mem_limits(cap=100 * 2 ** 20)");
    assert!(after(replace) < lean + 10 * MIB);
    drop(cells);
    assert!(child.wait().unwrap().success());
}
