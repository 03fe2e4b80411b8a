//! What we need to know of, and ask of, the machine and the process.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

pub use crate::allocator::release_free_memory;

pub fn folders() -> Option<directories::ProjectDirs> {
    directories::ProjectDirs::from("", "", "anvl-repl")
}

/// Makes a write past the limit on a file's size fail, where it would end the process.
///
/// It also quietens XLA's log and tunes the allocator. Neither is safe beside another thread, so it does that only if
/// this is the process's only one, as it is at the start of `main`.
pub fn prepare_process() {
    // SAFETY: ignoring a signal installs no handler, and nothing else in the process handles this one.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    if figure("/proc/self/status", "Threads:") != Some(1) {
        return;
    }
    // SAFETY: this is the only thread, so nothing can start another or use the environment or the allocator meanwhile.
    unsafe {
        if std::env::var_os("TF_CPP_MIN_LOG_LEVEL").is_none() {
            std::env::set_var("TF_CPP_MIN_LOG_LEVEL", "3");
        }
        // From now on it is only replaced, which `xla_flags::present` relies on.
        std::env::set_var("XLA_FLAGS", crate::xla_flags::users());
        crate::allocator::keep_freed_pages();
    }
}

pub(crate) fn ignore_interrupts() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
}

/// Ends the process, and any other ranks.
pub fn exit_now(status: u8) -> ! {
    crate::ranks::leave(status);
    end_process(status)
}

/// Without running XLA's destructors, which abandoned work may still need.
pub(crate) fn end_process(status: u8) -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(status.into()) }
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// The number on the line that starts with `field`.
fn figure(file: &str, field: &str) -> Option<usize> {
    let text = fs::read_to_string(file).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(field))?;
    rest.split_whitespace().next()?.parse().ok()
}

pub(crate) fn parent_of(process: usize) -> Option<usize> {
    figure(&format!("/proc/{process}/status"), "PPid:")
}

fn kibibytes(file: &str, field: &str) -> Option<usize> {
    Some(figure(file, field)? * 1024)
}

pub fn resident_bytes() -> Option<usize> {
    kibibytes("/proc/self/status", "VmRSS:")
}

/// What the machine could still give without swapping.
pub fn available_bytes() -> Option<usize> {
    kibibytes("/proc/meminfo", "MemAvailable:")
}

/// RAM, or the control group's limit if that is lower.
pub(crate) fn memory_limit() -> usize {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [kibibytes("/proc/meminfo", "MemTotal:"), group_limit(&groups, Path::new("/sys/fs/cgroup"))];
    limits.into_iter().flatten().min().unwrap_or(usize::MAX)
}

/// The least limit on the way from our group up to the root, in either version of the hierarchy.
fn group_limit(groups: &str, mount: &Path) -> Option<usize> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_path_buf(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<usize>().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    });
    limits.min()
}

/// Its version.
pub(crate) fn nvidia_driver() -> Option<String> {
    let about = fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_version = |word: &&str| word.contains('.') && word.chars().all(|c| c == '.' || c.is_ascii_digit());
    about.split_whitespace().find(is_version).map(String::from)
}

/// The processor's model and features, on which compiled code depends.
pub(crate) fn processor() -> &'static str {
    static DESCRIPTION: LazyLock<String> = LazyLock::new(|| {
        let lines = fs::File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
        let first_processor = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
        let telling =
            |line: &String| ["model", "flags", "Features", "CPU part"].iter().any(|key| line.starts_with(key));
        first_processor.filter(telling).chain([std::env::consts::ARCH.to_string()]).collect()
    });
    &DESCRIPTION
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_is_left_alone_beside_another_thread() {
        let before = std::env::var_os("TF_CPP_MIN_LOG_LEVEL");
        std::thread::spawn(prepare_process).join().unwrap();
        assert_eq!(std::env::var_os("TF_CPP_MIN_LOG_LEVEL"), before);
    }

    #[test]
    fn a_group_is_bound_by_its_tightest_ancestor() {
        let mount = tempfile::tempdir().unwrap();
        let files = [("a/memory.max", "5000\n"), ("a/b/memory.max", "max\n"), ("memory/c/memory.limit_in_bytes", "70")];
        for (file, limit) in files {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(group_limit("0::/a/b\n", mount.path()), Some(5000));
        assert_eq!(group_limit("4:cpu:/a\n3:memory:/c\n", mount.path()), Some(70));
        assert_eq!(group_limit("0::/\n", mount.path()), None);
    }
}
