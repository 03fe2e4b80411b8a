use crate::sandbox::PROGRAM;
use crate::{Ran, Sandbox, run};
use anvl_runtime::plugins::{self, Flavor};
use serde_json::{Value, json};
use std::fs;
use std::process::Command;

/// As on a machine that has never had a plugin, and has no Python to fetch one with.
fn bare(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(arguments);
    command.env_clear().env("HOME", sandbox.path("home")).env("PATH", sandbox.path("bin"));
    command
}

#[test]
fn version_and_list_name_the_plugin() {
    let version = run(&["--version"]).printed();
    assert!(
        version.starts_with(concat!("anvl-repl ", env!("CARGO_PKG_VERSION"))) && version.contains(".so"),
        "{version}"
    );
    let list = run(&["plugin", "list"]).printed();
    assert!(list.contains(".so") && list.contains("cuda13"), "{list}");
}

#[test]
fn only_arrays_make_the_plugin_install_itself() {
    let sandbox = Sandbox::new();
    assert!(Ran::of(&mut bare(&sandbox, &["--version"])).printed().contains("on first need"));
    assert_eq!(Ran::of(&mut bare(&sandbox, &["-e", "1 + 1"])).printed(), "2\n");
    assert!(!sandbox.path("home").exists());
    Ran::of(&mut bare(&sandbox, &["-e", "ones(2)"])).fails(1, &["installing the cpu plugin", "neither pip nor uv"]);
}

#[test]
fn a_failed_download_names_the_remedy_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("index")).unwrap();
    let mut command = sandbox.command(&["plugin", "install", "cpu"]);
    command.env("PIP_INDEX_URL", format!("file://{}", sandbox.path("index").display()));
    command.env("PIP_CONFIG_FILE", "/dev/null").env_remove("PIP_EXTRA_INDEX_URL").env_remove("PIP_FIND_LINKS");
    command.env("UV_OFFLINE", "1").env("XDG_DATA_HOME", sandbox.path("data"));
    Ran::of(&mut command).fails(1, &["could not be installed", "index settings", "ANVL_PJRT_PLUGIN"]);
    let left = fs::read_dir(sandbox.path("data/anvl-repl/plugins")).unwrap();
    assert_eq!(left.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["cpu.lock"]);
}

#[test]
fn pip_finds_a_wheel_by_a_relative_path_whatever_its_guards() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("wheels")).unwrap();
    let make_wheel = r#"
import zipfile
with zipfile.ZipFile("wheels/jax_cuda12_plugin-0.12.1-py3-none-any.whl", "w") as wheel:
    about = "jax_cuda12_plugin-0.12.1.dist-info/"
    wheel.writestr(about + "METADATA", "Metadata-Version: 2.1\nName: jax-cuda12-plugin\nVersion: 0.12.1\n")
    wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(about + "RECORD", "")
    wheel.writestr("jax_plugins/xla_cuda12/xla_cuda_plugin.so", "")
"#;
    Ran::of(Command::new("python3").args(["-c", make_wheel]).current_dir(sandbox.path(""))).printed();
    sandbox.write("pip.py", "raise SystemExit('the working folder was imported from')");
    let plugin = |verb: &str| {
        let mut command = sandbox.command(&["plugin", verb, "cuda12"]);
        command.envs([("PIP_NO_INDEX", "1"), ("PIP_FIND_LINKS", "wheels"), ("PIP_USER", "1")]);
        Ran::of(command.env("PIP_REQUIRE_VIRTUALENV", "1").env("XDG_DATA_HOME", sandbox.path("data")))
    };
    let (installed, home) = (plugin("install"), sandbox.path("data/anvl-repl/plugins/cuda12"));
    assert!(home.join("jax_plugins/xla_cuda12/xla_cuda_plugin.so").exists(), "{installed:#?}");
    plugin("uninstall").printed();
    assert!(!home.exists());
    plugin("uninstall").fails(1, &["has not installed the cuda12 plugin"]);
}

#[test]
fn a_uv_that_fails_is_quoted() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bin")).unwrap();
    // The shell then reads its first argument as a script.
    std::os::unix::fs::symlink("/bin/sh", sandbox.path("bin/uv")).unwrap();
    sandbox.write("tool", "echo 'no Python was found' >&2; exit 2");
    Ran::of(&mut bare(&sandbox, &["plugin", "install"])).fails(1, &["uv said \"no Python was found"]);
}

#[test]
fn each_cuda_plugin_is_tried_and_gives_its_cause() {
    let sandbox = Sandbox::new();
    // Only the CPU's plugin is a real one, which the first array installs.
    run(&["-e", "ones(1)"]).printed();
    let real = fs::read(plugins::find(Flavor::Cpu).unwrap()).unwrap();
    for (file, bytes) in [
        ("cpu/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so", &real[..]),
        ("cuda13/jax_plugins/xla_cuda13/xla_cuda_plugin.so", b"text"),
        ("cuda12/jax_plugins/xla_cuda12/xla_cuda_plugin.so", &real[..100_000]),
    ] {
        let file = sandbox.path("home/.local/share/anvl-repl/plugins").join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
    let ran = Ran::of(&mut bare(&sandbox, &["-e", "to([1], \"cuda\")"]));
    ran.fails(1, &["not a shared library", "truncated", "NVIDIA driver"]);
}

#[test]
fn a_bad_plugin_file_is_an_error_that_the_session_survives() {
    let sandbox = Sandbox::new();
    sandbox.write("text.so", "not a library");
    sandbox.write("cut.so", &fs::read(PROGRAM).unwrap()[..100_000]);
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let other_library =
        maps.split_whitespace().find(|word| word.contains("/libc.so") || word.contains("/libc-")).unwrap();
    for (file, cause) in [
        ("missing.so", "cannot be read"),
        ("text.so", "not a shared library"),
        ("cut.so", "truncated"),
        (other_library, "not a PJRT plugin"),
    ] {
        let ran = sandbox.run(&["--plugin", file, "--keep-going", "-e", "x = 2", "-e", "ones(2)", "-e", "x"]);
        assert_eq!(ran.fails(1, &["error[device]", file, cause, "name another file"]).stdout, "2\n");
    }
}

#[test]
fn unknown_xla_flags_are_an_error_and_not_an_abort() {
    Ran::of(Sandbox::new().command(&["-e", "ones(2) + 1"]).env("XLA_FLAGS", "--xla_nope")).fails(1, &["XLA_FLAGS"]);
}

#[test]
fn a_flag_for_cuda_does_not_cost_the_cpu() {
    let sandbox = Sandbox::new();
    let flags = "--xla_gpu_new_this_year=1 --xla_backend_extra_options=-nvptx-prec-sqrtf32=1 --xla_dump_to=dump";
    sandbox.write("flags", flags.replace(' ', "\n"));
    for flags in [flags, "flags"] {
        let mut command = sandbox.command(&["-e", "item(jit(() => sum(ones(2)))())"]);
        assert_eq!(Ran::of(command.env("XLA_FLAGS", flags).env("ANVL_CACHE_SIZE", "0")).stdout, "2.0\n");
        std::fs::remove_dir_all(sandbox.path("dump")).expect("the other flags reach the plugin");
    }
}

#[test]
fn the_kernelspec_goes_where_jupyter_looks() {
    for (place, variable, folder) in [
        (&[][..], "UNUSED", "home/.local/share/jupyter"),
        (&[], "XDG_DATA_HOME", "there/jupyter"),
        (&["--user"], "JUPYTER_DATA_DIR", "there"),
        (&["--sys-prefix"], "VIRTUAL_ENV", "there/share/jupyter"),
        (&["--prefix", "my env"], "UNUSED", "my env/share/jupyter"),
    ] {
        let sandbox = Sandbox::new();
        let kernel = |words: &[&str]| {
            Ran::of(bare(&sandbox, &[&["kernel"], words, place].concat()).env(variable, sandbox.path("there")))
        };
        kernel(&["install", "--cpu-devices", "2"]).printed();
        let folder = sandbox.path(folder).join("kernels/anvl");
        let spec: Value = serde_json::from_slice(&fs::read(folder.join("kernel.json")).unwrap()).unwrap();
        let program = fs::canonicalize(PROGRAM).unwrap();
        assert_eq!(spec["argv"], json!([program, "kernel", "run", "{connection_file}", "--cpu-devices=2"]));
        assert!(folder.join("logo-64x64.png").is_file());
        let extension = folder.parent().unwrap().with_file_name("labextensions/anvl-repl");
        assert!(extension.join("static/remoteEntry.js").is_file());
        kernel(&["uninstall"]).printed();
        assert!(!folder.exists() && !extension.exists());
        kernel(&["uninstall"]).fails(1, &["no kernelspec"]);
    }
}

#[test]
fn an_environments_own_kernelspec_does_not_hide_the_new_flags() {
    let sandbox = Sandbox::new();
    let install = |flags: &[&str]| {
        Ran::of(bare(&sandbox, &[&["kernel", "install"], flags].concat()).env("VIRTUAL_ENV", sandbox.path("env")))
    };
    let in_use = || fs::read_to_string(sandbox.path("env/share/jupyter/kernels/anvl/kernel.json")).unwrap();
    install(&["--sys-prefix"]).printed();
    install(&["--user", "--device", "cuda"]).fails(0, &["--sys-prefix replaces it"]);
    assert!(!in_use().contains("cuda"));
    install(&["--device", "cuda"]).printed();
    assert!(in_use().contains("--device=cuda"));
}
