use crate::support::*;
use anvl_dtype::{DType, HostArray, Scalar, Type};
use anvl_formats::Tree;

fn reloaded(name: &str, tree: &Tree) -> Tree {
    load(name, saved(name, tree).unwrap()).unwrap()
}

#[test]
fn every_dtype_and_shape_survives_every_format() {
    let values = [0.1, f64::MAX, f64::MIN, -0.0, f64::NAN, 1e-40];
    for dtype in DType::ALL {
        for shape in [&[][..], &[6], &[2, 1, 3], &[3, 0]] {
            let tree = array(dtype, shape, &values);
            for name in TREE_FILES.into_iter().chain(["t.npy"]) {
                if dtype == DType::C128 && name.ends_with("safetensors") {
                    assert!(saved(name, &tree).unwrap_err().to_string().contains("has no c128"));
                } else {
                    assert_eq!(reloaded(name, &tree), tree, "{name}");
                }
            }
        }
    }
}

#[test]
fn an_f32_that_rounds_differently_through_f64_survives_json() {
    let element = Scalar::Float(7.038531e-26_f32.into());
    let tree = Tree::Array(HostArray::from_scalars(Type::scalar(DType::F32), [element]));
    assert_eq!(reloaded("t.json", &tree), tree);
}

#[test]
fn structure_and_awkward_keys_survive() {
    let one = |x| array(DType::F32, &[1], &[x]);
    let numbers = [f64::NAN, f64::NEG_INFINITY, 2.0, 1e300].map(Tree::Float).to_vec();
    let tree = record([
        ("z", Tree::Tuple(vec![record([("w", one(1.0))]), Tree::Tuple(vec![]), record([])])),
        ("z.0.w", one(2.0)),
        ("", one(3.0)),
        ("__metadata__", one(4.0)),
        ("../é\0", array(DType::I8, &[0], &[])),
        ("$anvl", Tree::Int(i64::MIN)),
        ("$$anvl", Tree::Tuple(numbers)),
        ("rest", Tree::Tuple(vec![Tree::None, Tree::Bool(true), Tree::DType(DType::BF16)])),
        ("text", Tree::Str("NaN \"quoted\" \\ Infinity\n".repeat(5000))),
    ]);
    for name in TREE_FILES {
        // Compared as text, because NaN differs from itself.
        assert!(format!("{:?}", reloaded(name, &tree)) == format!("{tree:?}"), "{name}");
        assert_eq!(reloaded(name, &Tree::Int(7)), Tree::Int(7));
    }
}

#[test]
fn a_text_column_and_a_tuple_of_strings_stay_what_they_are() {
    for column in [strings(&["a", "", "NaN \"é\" 𝄞\n", "a\0b"]), strings(&[""]), strings(&[])] {
        let tree = record([("column", column.clone()), ("tuple", Tree::Tuple(vec![Tree::Str("a".into())]))]);
        for name in TREE_FILES {
            assert_eq!(reloaded(name, &tree), tree, "{name}");
            assert_eq!(reloaded(name, &column), column, "{name}");
        }
        assert_eq!(reloaded("t.npy", &column), column);
    }
    assert_fails(saved("t.npy", &strings(&["a\0"])), &["lose the end"]);
}

/// Each build saved `{site: read_csv(…).site, v: [1.5, 2.5], names: ("x", "y"), step: 7}`.
#[test]
fn files_of_every_format_version_open_as_they_did() {
    let tuple = |a: &str, b: &str| Tree::Tuple(vec![Tree::Str(a.into()), Tree::Str(b.into())]);
    for (version, site) in [(1, tuple("a", "é")), (2, strings(&["a", "é"]))] {
        let v = array(DType::F32, &[2], &[1.5, 2.5]);
        let expected = record([("site", site), ("v", v), ("names", tuple("x", "y")), ("step", Tree::Int(7))]);
        for name in TREE_FILES {
            let bytes =
                std::fs::read(format!("{}/tests/data/version-{version}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert_eq!(load(name, &bytes).as_ref(), Ok(&expected), "{version} {name}");
            assert_eq!(saved(name, &expected), Ok(bytes), "{version} {name}");
        }
    }
}

/// A build saved `{z: [1 + 2j], number: 3j, dtype: c64}`.
#[test]
fn complex_values_of_version_2_open_as_they_did() {
    let z = Tree::Array(HostArray::from_scalars(Type::new(DType::C64, &[1]), [Scalar::Complex(1.0, 2.0)]));
    let expected = record([("z", z), ("number", Tree::Complex(0.0, 3.0)), ("dtype", Tree::DType(DType::C64))]);
    for name in TREE_FILES {
        let bytes = std::fs::read(format!("{}/tests/data/version-2/complex/{name}", env!("CARGO_MANIFEST_DIR")));
        assert_eq!(load(name, bytes.unwrap()).as_ref(), Ok(&expected), "{name}");
    }
}

#[test]
fn nesting_stops_at_256() {
    let nested = |depth| (0..depth).fold(array(DType::F32, &[1], &[1.0]), |inner, _| record([("a", inner)]));
    for name in TREE_FILES {
        assert_eq!(reloaded(name, &nested(256)), nested(256));
        assert_fails(saved(name, &nested(257)), &["256"]);
    }
    assert_fails(load("t.json", "[".repeat(100_000)), &["256"]);
    assert_fails(load("t.json", r#"{"$anvl":1,"tree":"#.repeat(100_000)), &["expected"]);
}

#[test]
fn matrices_and_columns_survive_csv() {
    for matrix in [
        array(DType::F64, &[2, 2], &[1.234, f64::NAN, f64::INFINITY, 1e-300]),
        array(DType::F64, &[2, 1], &[0.0, 1.0]),
        array(DType::I64, &[2, 3], &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]),
    ] {
        assert_eq!(reloaded("t.csv", &matrix), matrix);
        assert_eq!(reloaded("t.tsv", &matrix), matrix);
    }
    let names = strings(&["a, \"b\"", "two\nlines"]);
    let table = record([("full name", names), ("n", array(DType::I64, &[2], &[1.0, 2.0]))]);
    assert_eq!(crate::tables::read(saved("t.csv", &table).unwrap()), Ok(table));
}
