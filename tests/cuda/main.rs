//! Compiles a GPU's modules with the real CUDA plugin, for an H100 that need not be there. `make test-cuda` runs it.

use anvl_ir::{Builder, Rounding, Target, lower};
use anvl_runtime::plugins::{self, Flavor};
use anvl_runtime::{Setting, Topology};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, thread};

static H100: LazyLock<Topology> = LazyLock::new(|| {
    let plugin = plugins::find(Flavor::Cuda13)
        .unwrap_or_else(|| plugins::install(Flavor::Cuda13, &mut drop, &|| false).unwrap());
    Topology::new(&plugin, include_str!("h100.txtpb")).unwrap()
});

fn settings() -> Vec<Setting> {
    lower(&Builder::new().finish(&[]), Target::Gpu, Rounding::Fused, &[]).unwrap().settings
}

fn files_in(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
}

fn devices_of(module: &str) -> i32 {
    let Some((_, mesh)) = module.split_once(r#"sdy.mesh @mesh = <["d"="#) else { return 1 };
    mesh.split_once(']').unwrap().0.parse().unwrap()
}

/// What XLA made of an expression: the optimised HLO, and the PTX.
fn compiled(parameters: &str, body: &str) -> [String; 2] {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_anvl-repl"));
    command.args(["-e", &format!("jit fn f({parameters}) = {body}")]).env("ANVL_LOWERING", "gpu");
    assert!(command.env("ANVL_MODULE_DIR", folder.path()).env("ANVL_CACHE_SIZE", "0").status().unwrap().success());
    let text = fs::read_to_string(&files_in(folder.path(), ".mlir")[0]).unwrap();
    let dump = [("xla_dump_to", folder.path().to_str().unwrap()), ("xla_dump_emitter_re", "ptx")];
    H100.compile(&text, 1, &[settings(), dump.map(|(name, value)| (name.into(), value.into())).into()].concat())
        .unwrap();
    ["after_optimizations.txt", ".ptx"]
        .map(|ending| files_in(folder.path(), ending).iter().map(|file| fs::read_to_string(file).unwrap()).collect())
}

#[test]
fn a_cast_down_and_up_again_rounds() {
    let [_, ptx] = compiled("x: f32[64]", "f32(bf16(x))");
    assert!(ptx.contains("cvt.rn.bf16"), "{ptx}");
    let [_, ptx] = compiled("x: f64[64]", "f64(f32(x))");
    assert!(ptx.contains("cvt.rn.f32.f64"), "{ptx}");
}

#[test]
fn division_rounds_correctly() {
    for (body, divisions) in [("a / b", 1), ("a / 41", 1), ("a / b / a", 2), ("a / (b / a)", 2), ("a / sqrt(b)", 1)] {
        let [_, ptx] = compiled("a: f32[1], b: f32[1]", body);
        assert!(ptx.matches("div.rn.f32").count() == divisions && !ptx.contains("div.full"), "{body}\n{ptx}");
    }
}

#[test]
fn a_sort_is_one_radix_sort() {
    for dtype in ["f32", "f64", "i32"] {
        for body in ["sort(x)", "argsort(x)"] {
            let [hlo, _] = compiled(&format!("x: {dtype}[1000000]"), body);
            let radix_sorts = hlo.lines().filter(|line| line.contains("custom-call(") && line.contains("cub")).count();
            assert!(radix_sorts == 1 && !hlo.contains(" sort("), "{body} of {dtype}\n{hlo}");
        }
    }
}

#[test]
fn a_factorisation_is_no_loop_of_kernels() {
    let [hlo, _] = compiled("a: f32[300, 300]", "(cholesky(a), slogdet(a), qr(a), eigh(a), svd(a), eigvals(a))");
    assert!(hlo.contains("anvl_staged") && !hlo.contains(" while("), "{hlo}");
}

#[test]
fn a_long_loop_keeps_its_poll() {
    let [hlo, _] = compiled("x: f32[8], n: int", "{ for i in range(n) { x = sin(x) }; x }");
    assert!(hlo.contains("anvl_staged") && hlo.contains(" while("), "{hlo}");
}

/// The tests of the manual and of the primitives have left theirs in `ANVL_MODULE_DIR`.
#[test]
fn every_module_compiles() {
    let files = files_in(Path::new(&env::var_os("ANVL_MODULE_DIR").unwrap()), ".mlir");
    let count = files.len();
    assert!(count > 1000, "only {count} modules");
    let (waiting, failures) = (Mutex::new(files), Mutex::new(Vec::new()));
    let work = || {
        while let Some(file) = { waiting.lock().unwrap().pop() } {
            let text = fs::read_to_string(&file).unwrap();
            if let Err(problem) = H100.compile(&text, devices_of(&text), &settings()) {
                failures.lock().unwrap().push(format!("{}: {problem:.400}", file.display()));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, work).unwrap();
        }
    });
    assert_eq!(failures.into_inner().unwrap().join("\n"), "");
    println!("{count} modules compiled");
}
