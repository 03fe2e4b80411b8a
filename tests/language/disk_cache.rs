//! The disk cache gives right answers whatever has happened to it, and heals.

use serde_json::Value;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

fn command(cache: &Path, offset: usize) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_anvl-repl"));
    command.args(["--json", "-e", &format!("jit fn f(x: i32[2]) = x * 3 + {offset}\nf([1, 2])")]);
    command.env("ANVL_CACHE_DIR", cache).env_remove("ANVL_CACHE_SIZE").env_remove("XLA_FLAGS").stdout(Stdio::piped());
    command
}

/// Checks the answer, and gives where the executable came from.
fn source_in(child: Child, offset: usize) -> String {
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(report["value"]["data"], serde_json::json!([3 + offset, 6 + offset]), "{report}");
    report["compiles"][0]["source"].as_str().unwrap().into()
}

fn source(cache: &Path, offset: usize) -> String {
    source_in(command(cache, offset).spawn().unwrap(), offset)
}

fn files(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_written_again() {
    let folder = tempfile::tempdir().unwrap();
    let cache = &folder.path().join("cache");
    assert_eq!([source(cache, 1), source(cache, 1)], ["xla", "disk"]);
    let entry = &files(cache)[0];
    assert_eq!([cache, entry].map(|path| fs::metadata(path).unwrap().mode() & 0o077), [0, 0]);
    let whole = fs::read(entry).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 4], &whole[at + 1..]].concat();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped(3), flipped(60), flipped(whole.len() - 9)] {
        fs::write(entry, damaged).unwrap();
        assert_eq!([source(cache, 1), source(cache, 1)], ["xla", "disk"]);
    }
    fs::set_permissions(entry, Permissions::from_mode(0o666)).unwrap();
    assert_eq!([source(cache, 1), source(cache, 1)], ["xla", "disk"], "an entry that others could have written");
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_time() {
    // Not even root can make a file in these.
    for cache in ["/proc/self/fdinfo", "/dev/null/cache"] {
        assert_eq!([source(cache.as_ref(), 1), source(cache.as_ref(), 1)], ["xla", "xla"]);
    }
}

/// A limit on file size stands for a full disk.
#[test]
fn a_write_that_fails_leaves_no_entry() {
    let (cache, mut limited) = (tempfile::tempdir().unwrap(), Command::new("sh"));
    let plain = command(cache.path(), 1);
    limited.args(["-c", "ulimit -f 1; exec \"$@\"", "sh"]).arg(plain.get_program()).args(plain.get_args());
    source(tempfile::tempdir().unwrap().path(), 1);
    assert!(limited.env("ANVL_CACHE_DIR", cache.path()).output().unwrap().status.success());
    assert!(files(cache.path()).iter().all(|file| file.extension().is_none()));
    assert_eq!([source(cache.path(), 1), source(cache.path(), 1)], ["xla", "disk"]);
}

#[test]
fn eight_processes_at_once_agree() {
    let cache = tempfile::tempdir().unwrap();
    let children: Vec<Child> = (0..8).map(|index| command(cache.path(), index % 2).spawn().unwrap()).collect();
    for (index, child) in children.into_iter().enumerate() {
        source_in(child, index % 2);
    }
    assert_eq!(files(cache.path()).len(), 2);
    assert_eq!([source(cache.path(), 0), source(cache.path(), 1)], ["disk", "disk"]);
}

#[test]
fn the_least_recently_used_entry_goes_first() {
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path();
    source(cache, 1);
    let limit = fs::metadata(&files(cache)[0]).unwrap().len() * 5 / 2;
    let bounded =
        |offset| source_in(command(cache, offset).env("ANVL_CACHE_SIZE", limit.to_string()).spawn().unwrap(), offset);
    assert_eq!([2, 1, 3, 1, 2].map(bounded), ["xla", "disk", "xla", "disk", "xla"]);
    assert!(files(cache).iter().map(|file| fs::metadata(file).unwrap().len()).sum::<u64>() <= limit);
}

#[test]
fn other_xla_flags_miss() {
    let cache = tempfile::tempdir().unwrap();
    source(cache.path(), 1);
    let flagged = || {
        source_in(command(cache.path(), 1).env("XLA_FLAGS", "--xla_cpu_enable_fast_min_max=false").spawn().unwrap(), 1)
    };
    assert_eq!([flagged(), flagged()], ["xla", "disk"]);
}
