//! The runtime, given modules that are not what they are said to be.

use crate::session::options;
use anvl_dtype::{DType, Type};
use anvl_runtime::{Executable, Interrupt, Module, Outcome, Output, Result, Run, Runtime};
use std::rc::Rc;

fn runtime() -> Runtime {
    Runtime::new(options().runtime, Interrupt::default(), Box::new(drop))
}

/// `body` defines `%result`, of the MLIR type `result`.
fn module(body: &str, result: &str, outputs: Vec<Output>) -> Module {
    let text = format!("module {{ func.func public @main() -> {result} {{\n{body}\nreturn %result : {result} }} }}");
    Module {
        text: text.into(),
        settings: Vec::new(),
        outputs,
        takes_token: false,
        islands: Vec::new(),
        needs_supervision: false,
    }
}

fn two_floats(outputs: Vec<Output>) -> Module {
    module("%result = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>", "tensor<2xf32>", outputs)
}

fn array(dtype: DType, shape: &[usize]) -> Output {
    Output::Array(Type::new(dtype, shape), None)
}

fn load(runtime: &mut Runtime, module: &Module) -> Result<Rc<Executable>> {
    let device = runtime.first_device()?;
    let (executable, _) = runtime.load(module, runtime.key(module, &device), &device, &mut || {})?;
    Ok(executable)
}

fn run(runtime: &mut Runtime, executable: &Executable, module: &Module) -> Result<Outcome> {
    let run =
        Run { executable, module, arguments: Default::default(), finishes_once: false, on_report: &mut |_, _| {} };
    Ok(runtime.run(run)?.remove(0))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, reason: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn false_outputs_are_refused_whether_compiled_or_cached() {
    let mut runtime = runtime();
    let truth = array(DType::F32, &[2]);
    let lies = [
        vec![array(DType::F32, &[1 << 20])],
        vec![array(DType::F64, &[2])],
        vec![Output::Number(DType::F32)],
        vec![truth.clone(), truth.clone()],
        vec![],
    ];
    let lies = lies.map(two_floats);
    for lie in &lies {
        assert_refused(load(&mut runtime, lie), "but gives (f32[2])");
    }
    load(&mut runtime, &two_floats(vec![truth])).unwrap();
    for lie in &lies {
        assert_refused(load(&mut runtime, lie), "but gives (f32[2])");
    }
}

#[test]
fn a_run_with_another_module_reads_only_what_the_executable_gave() {
    let mut runtime = runtime();
    let executable = load(&mut runtime, &two_floats(vec![array(DType::F32, &[2])])).unwrap();
    let outcome = run(&mut runtime, &executable, &two_floats(vec![array(DType::F64, &[1 << 20])]));
    let Ok(Outcome::Array(buffer)) = outcome else { panic!("it gave no array") };
    assert_eq!(buffer.to_host().unwrap().as_slice::<f32>(), [1.0, 2.0]);
    assert_refused(run(&mut runtime, &executable, &two_floats(vec![Output::Number(DType::F64)])), "not a number");
}

#[test]
fn an_output_of_a_dtype_that_we_lack_is_refused() {
    let ty = "tensor<2xf8E5M2>";
    let module = module(&format!("%result = stablehlo.constant dense<1.0> : {ty}"), ty, vec![array(DType::BF16, &[2])]);
    assert_refused(load(&mut runtime(), &module), "known dtype");
}

#[test]
fn a_malformed_host_call_is_an_error() {
    let mut runtime = runtime();
    for (attributes, dtype, reason) in [
        (r#"{routine = "no_such_kernel", site = 0 : i64}"#, "f32", "names no routine"),
        (r#"{routine = 1 : i64, site = "softmax"}"#, "f32", "names no routine"),
        (r#"{routine = "softmax", site = 0 : i8}"#, "f32", "names no routine"),
        (r#"{routine = "softmax"}"#, "f32", "names no routine"),
        (r#"{routine = "softmax", site = 0 : i64}"#, "f8E5M2", "unknown dtype"),
    ] {
        let body = format!(
            "%x = stablehlo.constant dense<1.0> : tensor<2x{dtype}>\n\
             %result = stablehlo.custom_call @anvl_host(%x) {{api_version = 4 : i32, backend_config = {attributes}}} \
             : (tensor<2x{dtype}>) -> tensor<2xf32>"
        );
        let module = module(&body, "tensor<2xf32>", vec![array(DType::F32, &[2])]);
        let executable = load(&mut runtime, &module).unwrap();
        assert_refused(run(&mut runtime, &executable, &module), reason);
    }
}
