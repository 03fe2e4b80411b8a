//! `XLA_FLAGS`, which each plugin reads once, and ends the process over if it has a flag that it does not know.
//! So each is shown its own: ours for its platform, then those of the user that are not for the other platform.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// No compile option reaches these.
/// - XLA compiles a loop whose turn touches few bytes as one kernel. Its own bound of 1 KiB leaves out most gradients.
/// - LLVM then interleaves the turns of a loop over a long formula, whose steps would else wait for each other.
/// - It unrolls rows of up to 40 elements whole, and then leaves them scalar unless they are 8 or fewer. So only rows of
///   up to 16 are unrolled, and all of those are shuffled into vectors.
/// - XLA ends the process if a device is under a minute late for a collective, as one is whose print waits for a pipe.
const FOR_CPU: &str = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=16384,-small-loop-cost=200,\
                       -unroll-full-max-count=16,-max-interleave-group-factor=16 \
                       --xla_cpu_collective_call_terminate_timeout_seconds=2000000000";
/// Or f32 division is approximate, and `a / a` is not always 1.
const FOR_CUDA: &str = "--xla_backend_extra_options=-nvptx-prec-divf32=2";

/// As the process found them. A value that is no flag names a file of them.
pub(crate) fn users() -> &'static str {
    static USERS: LazyLock<String> = LazyLock::new(|| {
        let value = std::env::var_os("XLA_FLAGS").unwrap_or_default().to_string_lossy().trim().to_string();
        let in_file = (!value.starts_with("--")).then(|| std::fs::read_to_string(&value).ok()).flatten();
        in_file.map_or(value, |text| text.trim().replace('\n', " "))
    });
    &USERS
}

/// A plugin reads its flags before it can tell its platform, so this goes by the file's name.
pub(crate) fn is_for_cuda(plugin: &Path) -> bool {
    plugin.file_name().is_some_and(|name| ["cuda", "gpu"].iter().any(|word| name.to_string_lossy().contains(word)))
}

fn chosen(flags: &str, is_for_cuda: bool) -> String {
    let is_foreign = |flag: &&str| match (flag.split('=').next().unwrap_or(flag), is_for_cuda) {
        (name, true) => name.contains("xla_cpu"),
        (name, false) => name.contains("gpu") || name.contains("cuda") || flag.contains("-nvptx"),
    };
    let marked = flags.replace(" --", "\0--");
    marked.split('\0').filter(|flag| !is_foreign(flag)).collect::<Vec<_>>().join(" ")
}

pub(crate) fn for_plugin(plugin: &Path) -> String {
    let is_for_cuda = is_for_cuda(plugin);
    format!("{} {}", if is_for_cuda { FOR_CUDA } else { FOR_CPU }, chosen(users(), is_for_cuda))
}

/// Makes these the flags that a plugin finds from now on, unless `prepare_process` never made room for them.
pub(crate) fn present(flags: &str) {
    if std::env::var_os("XLA_FLAGS").is_some() {
        // SAFETY: to replace a variable, glibc changes one pointer and frees nothing, so another thread that is in
        // `getenv` sees the old text or the new one.
        unsafe { std::env::set_var("XLA_FLAGS", flags) };
    }
}

/// Lets another process meet the user's flags first.
pub(crate) fn check(prober: Option<&Path>, plugin: &Path) -> Result<(), String> {
    let flags = chosen(users(), is_for_cuda(plugin));
    let Some(prober) = prober.filter(|_| !flags.is_empty()) else { return Ok(()) };
    let mut probe = Command::new(prober);
    match probe.args(["plugin", "probe"]).arg(plugin).env("XLA_FLAGS", &flags).stdin(Stdio::null()).output() {
        Ok(probed) if !probed.status.success() || flags.starts_with(|c| c != '-') => {
            Err(format!("it rejects XLA_FLAGS={flags}"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::chosen;

    #[test]
    fn each_platform_is_spared_the_flags_of_the_other() {
        let flags = "--xla_gpu_dir=\"a b\" --xla_dump_to=gpu  --xla_cpu_x --xla_backend_extra_options=-nvptx-y";
        assert_eq!(chosen(flags, false), "--xla_dump_to=gpu  --xla_cpu_x");
        assert_eq!(
            chosen(flags, true),
            "--xla_gpu_dir=\"a b\" --xla_dump_to=gpu  --xla_backend_extra_options=-nvptx-y"
        );
    }
}
