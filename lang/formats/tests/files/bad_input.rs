use crate::support::*;
use anvl_dtype::DType;
use anvl_formats::{CsvOptions, Error, Tree};

const ARRAY_FILES: [&str; 5] = ["t.npy", "t.npz", "t.safetensors", "t.json", "t.csv"];

fn sample() -> Tree {
    array(DType::F64, &[2, 2], &[1.5, 2.0, 3.0, 4.0])
}

#[test]
fn a_file_cut_anywhere_is_an_error_that_names_it() {
    for name in &ARRAY_FILES[..4] {
        let bytes = saved(name, &sample()).unwrap();
        for length in 0..bytes.len() - 1 {
            assert_fails(load(name, &bytes[..length]), &[name]);
        }
    }
}

#[test]
fn any_damaged_byte_gives_a_value_or_an_error_that_names_the_file() {
    for name in ARRAY_FILES {
        let intact = saved(name, &sample()).unwrap();
        for (position, byte) in (0..intact.len()).flat_map(|at| [0, b'9', b'"', 0xff].map(|byte| (at, byte))) {
            let mut bytes = intact.clone();
            bytes[position] = byte;
            if let Err(error) = load(name, bytes) {
                assert!(error.to_string().contains(name), "byte {position}: {error}");
            }
        }
    }
}

#[test]
fn a_mislabelled_file_is_told_what_it_is() {
    for (real, what) in [("t.npy", "a NumPy array"), ("t.npz", "a zip archive"), ("t.safetensors", "a safetensors")] {
        for name in ARRAY_FILES.into_iter().filter(|&name| name != real) {
            assert_fails(load(name, saved(real, &sample()).unwrap()), &[name, "really", what]);
        }
    }
    assert_fails(load("t.safetensors", "version https://git-lfs.example/spec/v1\n"), &["Git LFS"]);
    assert_fails(load("t.txt", "1"), &["t.txt", ".npy"]);
}

#[test]
fn headers_that_claim_too_much_are_errors_before_any_reservation() {
    let tensor = r#"{"w":{"dtype":"U8","shape":[1000000000000],"data_offsets":[0,1000000000000]}}"#;
    let huge = npy("'<f8'", "False", "(1000000, 1000000)", &[0; 8]);
    for (name, bytes, cause) in [
        ("t.npz", deflated_zip(&[("w.npy", &huge)]), "claims f64[1000000, 1000000]"),
        ("t.npy", huge, "claims f64[1000000, 1000000]"),
        ("t.npy", npy("'<f8'", "False", "(4294967296, 4294967296)", &[]), "claims"),
        ("t.npy", npy("'<f8'", "False", &"(".repeat(200), &[]), "damaged"),
        ("t.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "claims"),
        ("t.safetensors", safetensors(tensor, &[0]), "claims 1000000000000"),
        ("t.safetensors", vec![0xff; 16], "claims"),
        ("t.json", br#"{"$anvl":1,"dtype":"f32","shape":[1000000000000],"values":[]}"#.to_vec(), "claims"),
    ] {
        let nothing = &mut Limit { bytes: 0, ..roomy() };
        assert_fails(
            with_file(name, bytes, |path| anvl_formats::load(path, &CsvOptions::default(), nothing)),
            &[cause],
        );
    }
}

#[test]
fn a_zip_bomb_is_refused() {
    let zeros = npy("'|u1'", "False", "(1048576,)", &vec![0; 1 << 20]);
    let mut archive = zip::ZipWriter::new_append(std::io::Cursor::new(deflated_zip(&[("0.npy", &zeros)]))).unwrap();
    for copy in 1..300 {
        archive.deep_copy_file("0.npy", &format!("{copy}.npy")).unwrap();
    }
    assert_fails(load("t.npz", archive.finish().unwrap().into_inner()), &["t.npz", "zip bomb"]);
}

#[test]
fn a_changed_element_fails_the_archives_checksum() {
    let mut bytes = saved("t.npz", &sample()).unwrap();
    let position = bytes.windows(8).position(|window| window == 1.5f64.to_le_bytes()).unwrap();
    bytes[position] = 1;
    assert_fails(load("t.npz", bytes), &["checksum"]);
}

#[test]
fn unsupported_contents_are_named() {
    let objects = npy("'|O'", "False", "(1,)", b"\x80\x04");
    assert_fails(load("t.npz", deflated_zip(&[("o.npy", &objects)])), &["o.npy", "pickled"]);
    assert_fails(load("t.npy", npy("'<c32'", "False", "()", &[0; 32])), &["<c32"]);
    assert_fails(load("t.npy", npy("[('a', '<i4')]", "False", "()", &[0; 4])), &["structured"]);
    assert_fails(load("t.json", r#"{"a": 1, "a": 2}"#), &["\"a\" appears twice"]);
    assert_fails(load("t.json", r#"{"$anvl":2}"#), &["version 2"]);
    assert_fails(load("t.json", r#"{"$anvl":3,"text":[]}"#), &["version 3"]);
    assert_fails(load("t.json", r#"{"$anvl":2,"text":["a",1]}"#), &["expected a string"]);
    assert_fails(load("t.npy", npy("'<U2'", "False", "(1, 1)", &[0; 8])), &["one axis"]);
    assert_fails(load("t.npy", npy("'<U2'", "False", "(2,)", &[0; 8])), &["truncated"]);
    assert_fails(load("t.npy", npy("'<U1'", "False", "(1,)", &[0xff; 4])), &["not Unicode"]);
    for descr in ["'|O8'", "'|O4'", "'<O8'", "'O'"] {
        assert_fails(load("t.npy", npy(descr, "False", "(1,)", b"\x80\x04")), &["pickled"]);
    }
    assert_fails(load("t.json", r#"{"$anvl":1,"dtype":"i8","shape":[1],"values":[300]}"#), &["300", "i8"]);
    assert_fails(load("t.json", r#"{"$anvl":1,"dtype":"i8","shape":[1],"values":[1,2]}"#), &["list of 1"]);
}

#[test]
fn every_format_obeys_the_budget() {
    let tree = array(DType::F64, &[50_000, 2], &[]);
    for name in ARRAY_FILES {
        with_file(name, saved(name, &tree).unwrap(), |path| {
            let load = |bytes, interrupted| {
                anvl_formats::load(path, &CsvOptions::default(), &mut Limit { bytes, interrupted, ..roomy() }).err()
            };
            assert_eq!(load(801_000, false), None, "{name}");
            assert_eq!(load(799_999, false), Some(Error::Refused), "{name}");
            assert_eq!(load(801_000, true), Some(Error::Interrupted), "{name}");
        });
    }
}
