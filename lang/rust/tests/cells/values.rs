//! What goes into a cell, what comes out, and what stays for the next.

use crate::{Host, Watcher};
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_rust_client::{Datum, Failure};
use std::fs;

fn array(dtype: DType, shape: &[usize], items: impl IntoIterator<Item = i64>) -> Datum {
    Datum::Array(HostArray::from_scalars(Type::new(dtype, shape), items.into_iter().map(Scalar::Int)))
}

#[test]
fn arrays_go_in_and_come_back() {
    let mut host = Host::new();

    let large = |offset| array(DType::I32, &[5000, 5000], offset..);
    let outputs = host.exchange(vec![("x".into(), large(0))], "let mut y: Array2<i32> = x;\ny += 1;", &["y"]);
    assert!(outputs == [large(1)], "100 MB came back changed");

    let shapes: [&[usize]; 5] = [&[], &[3], &[2, 0], &[2, 1, 3], &[1, 2, 1, 1, 1, 1, 2]];
    let of_dtype = |(&dtype, shape): (&DType, &&[usize])| (format!("x_{dtype}"), array(dtype, shape, 0..));
    let inputs: Vec<_> = DType::ALL.iter().zip(shapes.iter().cycle()).map(of_dtype).collect();
    let (names, values): (Vec<_>, Vec<_>) = inputs.iter().map(|(name, value)| (name.as_str(), value.clone())).unzip();
    let code =
        "let _: (&Array0<bool>, &Array1<i8>, &ArrayD<i64>, &Array0<half::bf16>) = (&x_bool, &x_i8, &x_i64, &x_bf16);";
    assert_eq!(host.exchange(inputs.clone(), code, &names), values);

    let code = "let turned = x.t(); let stepped = x.slice(s![..;-1, 1]);";
    let outputs = host.exchange(vec![("x".into(), array(DType::F32, &[2, 3], 0..))], code, &["turned", "stepped"]);
    assert_eq!(outputs, [array(DType::F32, &[3, 2], [0, 3, 1, 4, 2, 5]), array(DType::F32, &[2], [4, 1])]);
}

#[test]
fn numbers_and_vectors_go_in_and_come_back() {
    let mut host = Host::new();
    let inputs = [("n", Datum::Int(3)), ("type", Datum::Float(0.5)), ("flag", Datum::Bool(true))];
    let inputs = inputs.map(|(name, value)| (name.to_string(), value)).to_vec();
    let code =
        "let v: Vec<u8> = (0..n as u8).collect(); r#type *= 3.0; flag = !flag; let big = u64::MAX; let n = v.len()";
    let expected = [
        array(DType::U8, &[3], 0..),
        Datum::Float(1.5),
        Datum::Bool(false),
        array(DType::U64, &[], [-1]),
        Datum::Int(3),
    ];
    assert_eq!(host.exchange(inputs, code, &["v", "type", "flag", "big", "n"]), expected);

    let turned = host.exchange(vec![("z".into(), Datum::Complex(1.0, 2.0))], "z *= num_complex::Complex::i();", &["z"]);
    assert_eq!(turned, [Datum::Complex(-2.0, 1.0)]);

    let mut cramped = Watcher { room: 79, ..Watcher::new() };
    assert_eq!(host.watched("let v = vec![0.0; 10];", &["v"], &mut cramped), Err(Failure::Refused));
}

#[test]
fn prints_come_in_order_and_the_value_last() {
    let mut host = Host::new();
    assert_eq!(host.prints(r#"println!("a"); eprintln!("é"); let x = 2; vec![x; 2]"#), "a\né\n[2, 2]\n");
    let code = r#"use std::io::Write; print!("half"); std::io::stdout().flush()?; print!(" a line");"#;
    assert_eq!(host.prints(code), "half a line");
    assert_eq!(host.prints(r#"std::io::stdout().write_all(b"\xff\n")?; for _ in 0..1 {}"#), "\u{fffd}\n");
    assert_eq!(host.prints("cfg!(debug_assertions) // a comment"), "false\n");
    assert_eq!(host.prints(""), "");
}

#[test]
fn items_and_dependencies_persist() {
    let mut host = Host::new();
    host.prints(
        "use std::collections::HashMap;
         macro_rules! twice { ($x:expr) => { 2 * $x } }
         /// A point.
         #[derive(Debug)]
         struct Point(i32);
         fn a() -> i32 { twice!(1) } fn b() -> i32 { twice!(a()) } fn c() -> i32 { twice!(b()) }",
    );
    for factor in [2, 3] {
        let code = format!("impl Point {{ fn scaled(&self) -> Point {{ Point(self.0 * {factor}) }} }}");
        host.prints(&code);
    }
    assert_eq!(host.prints("HashMap::from([(c(), Point(5).scaled())])"), "{8: Point(15)}\n");

    let package = tempfile::tempdir().unwrap();
    let manifest = "[package]\nname = \"answer\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n";
    fs::write(package.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(package.path().join("lib.rs"), "pub const VALUE: i32 = 42;").unwrap();
    let code = format!(":dep answer = {{ path = {:?} }}\nanswer::VALUE", package.path());
    assert_eq!(host.prints(&code), "42\n");
    assert_eq!(host.prints("(answer::VALUE + a(), \"\n:dep text\")"), "(44, \"\\n:dep text\")\n");
}
