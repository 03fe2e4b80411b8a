//! Reports that are hard to get from a real session: huge, hostile or deep.

use anvl_display::text::{self, Look};
use anvl_display::{html, json};
use anvl_dtype::{DType, Scalar, Type};
use anvl_eval::*;
use anvl_syntax::{Source, Span};
use std::sync::Arc;
use std::time::Duration;
use unicode_width::UnicodeWidthStr;

fn screen(width: usize) -> Look {
    Look { width, color: false, wrap: true }
}

fn buffer(names: &[&str], shape: &[usize], cell: usize) -> BufferRow {
    let names = names.iter().map(|name| name.to_string()).collect();
    let ty = Type::new(DType::F32, shape);
    BufferRow { names, bytes: ty.bytes(), ty, device: "cpu:0".into(), cell }
}

fn memory(buffers: Vec<BufferRow>) -> Memory {
    let used = buffers.iter().map(|buffer| buffer.ty.bytes()).sum();
    let device = DeviceRow {
        device: "cpu:0".into(),
        host: None,
        used,
        change: 0,
        peak: used,
        limit: 8 << 30,
        buffers: buffers.len(),
    };
    let holder = |BufferRow { names, ty, device, bytes, cell }: BufferRow| HolderRow {
        names,
        contents: ty.to_string(),
        bytes,
        shared: None,
        device: device.to_string(),
        cell,
    };
    let mut holders: Vec<_> = buffers.iter().cloned().map(holder).collect();
    holders.sort_by_key(|holder| std::cmp::Reverse(holder.bytes));
    Memory { buffers, holders, freed: None, devices: vec![device] }
}

fn at(source: &Arc<Source>, part: &str) -> Location {
    let start = source.text.rfind(part).unwrap();
    Location { source: source.clone(), span: Span::new(start, start + part.len()) }
}

fn error(at: Location) -> Diagnostic {
    Diagnostic { kind: Kind::Shape, message: "no fit".into(), hint: None, at: Some(at), labels: vec![], calls: vec![] }
}

#[track_caller]
fn assert_fits(text: &str, width: usize) {
    assert!(text.lines().all(|line| line.width() <= width), "wider than {width}:\n{text}");
}

#[test]
fn the_tables_stand_side_by_side_where_they_fit() {
    let mut memory =
        memory(vec![buffer(&["p.b", "b"], &[10], 1), buffer(&["X"], &[64, 784], 3), buffer(&["w"], &[784, 10], 4)]);
    memory.freed = Some(Freed { names: vec!["old w".into()], bytes: 31_360 });
    let beside = "   buffer  type              size   cpu:0 used  change     peak     limit
   X       f32[64, 784]   196 KiB      227 KiB    +0 B  227 KiB  8.00 GiB
 + w       f32[784, 10]  30.6 KiB   freed 30.6 KiB: old w
   p.b, b  f32[10]           40 B
";
    assert_eq!(text::tables(&memory, 4, screen(74)), beside);
    let stacked = "   buffer   type               size
   X        f32[64, 784]    196 KiB
 + w        f32[784, 10]   30.6 KiB
   p.b, b   f32[10]            40 B
   freed 30.6 KiB: old w
   cpu:0 used   change      peak      limit
      227 KiB     +0 B   227 KiB   8.00 GiB
";
    assert_eq!(text::tables(&memory, 4, screen(50)), stacked);
}

#[test]
fn small_new_buffers_never_hide_large_old_ones() {
    let is_large = |i: usize| i.is_multiple_of(1250);
    let row = |i| buffer(&[&format!("t{i}")], &[if is_large(i) { 512 } else { 1 }], if is_large(i) { 1 } else { 2 });
    let memory = memory((0..10_000).map(row).collect());
    let names = |cell| {
        let tables = text::tables(&memory, cell, screen(100));
        tables.split_whitespace().filter(|word| word.starts_with('t')).skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(2), "t0 t1250 t2500 t1 t2 t3 t4 t5");
    assert_eq!(names(3), "t0 t1250 t2500");
    assert!(text::tables(&memory, 3, screen(100)).contains("9,997 more in :mem, with 49.0 KiB"));
    assert_eq!(json::tables(&memory, 1)["more"]["bytes"], 9_992 * 4);
}

#[test]
fn tables_listings_and_bars_fit_any_width() {
    let name = "模型.layers[0].attention.query".repeat(9);
    let memory = memory(vec![buffer(&[&name, "b", "c", "d", "e"], &[1; 32], 1)]);
    let row =
        vec![Entry::Text(name.clone()), Entry::Bytes(5000), Entry::Text("a few words ".repeat(9)), Entry::Count(7)];
    let listing = [Part::Table { titles: vec!["name", "size", "words", "hits"], rows: vec![row] }];
    let elapsed = Duration::from_secs(2);
    let turns = Some(Turns { done: 1 << 30, total: u64::MAX, elapsed });
    let activity = Activity { doing: Doing::Running(name), elapsed, turns };
    for width in 0..130 {
        assert_fits(&text::tables(&memory, 1, screen(width)), width.max(4));
        assert_fits(&text::listing(&listing, screen(width)), width.max(22));
        assert_fits(&text::activity(&activity, 0, screen(width)), width.max(4) - 1);
    }
}

#[test]
fn an_error_shows_its_labels_callers_and_hint() {
    let (first, second) = (Source::cell(1, "fn f(a, b) {\n  a @ b\n}"), Source::cell(2, "f(x, y)"));
    let diagnostic = Diagnostic {
        hint: Some("transpose one".into()),
        labels: vec![(at(&first, "a"), "f32[2]".into()), (at(&first, "b"), "f32[3]".into())],
        calls: vec![("f".into(), at(&second, "f(x, y)"))],
        ..error(at(&first, "@"))
    };
    let expected = "\
error[shape]: no fit
 --> cell 1:2:5
  |
2 |   a @ b
  |   - ^ - f32[3]
  |   |
  |   f32[2]
  |
 ::: cell 2:1:1
  |
1 | f(x, y)
  | ------- in this call of `f`
  |
  = help: transpose one
";
    assert_eq!(text::error(&diagnostic, Look::PLAIN), expected);
}

#[test]
fn long_call_chains_are_collapsed() {
    let source = Source::cell(1, "fn f(n) = g(n)\nfn g(n) = f(n + 1)");
    let (f, g) = (("f".to_string(), at(&source, "f(n + 1)")), ("g".to_string(), at(&source, " g(n)\n")));
    let render = |calls| text::error(&Diagnostic { calls, ..error(at(&source, "1")) }, Look::PLAIN);
    assert!(render(vec![f.clone(); 1000]).contains("in this call of `f`, 1,000 deep"));
    let mutual = render([f, g].into_iter().cycle().take(1000).collect());
    assert!(mutual.contains("through 995 more calls") && mutual.lines().count() < 40, "{mutual}");
}

#[test]
fn an_error_in_a_huge_line_is_short_and_keeps_its_position() {
    let source = Source::cell(1, &format!("x\n{0}oops{0}", "π + ".repeat(500_000)));
    let shown = text::error(&error(at(&source, "oops")), screen(80));
    assert!(shown.contains("cell 1:2:2000001") && shown.contains("oops") && shown.contains("^^^^"), "{shown}");
    assert_fits(&shown, 80);
}

#[test]
fn any_span_of_any_text_is_drawn_without_control_characters() {
    let wide = format!("{}\t\u{301}é", "日本\u{200b}😀".repeat(9));
    for text in ["", "\n\n", "\x1b[2J\u{9b}\0\t\u{202e}é\n\n日本\n", &wide] {
        let source = Source::cell(1, text);
        for (start, length) in (0..text.len() + 2).flat_map(|start| [0, 1, 7, 500].map(|length| (start, length))) {
            let at = Location { source: source.clone(), span: Span::new(start, start + length) };
            let diagnostic = Diagnostic { message: text.into(), labels: vec![(at.clone(), text.into())], ..error(at) };
            let shown = text::error(&diagnostic, screen(40));
            assert!(!shown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{shown:?}");
        }
    }
}

#[test]
fn users_text_stays_text_in_html() {
    let hostile = "<img src=x>`<b>`&";
    let compile = Compile {
        name: Some(hostile.into()),
        signature: hostile.into(),
        from_disk: false,
        gathers: false,
        reason: hostile.into(),
        elapsed: Duration::ZERO,
    };
    let table = Part::Table { titles: vec!["name"], rows: vec![vec![Entry::Text(hostile.into())]] };
    for page in [
        html::footer(&[compile], Some(&memory(vec![buffer(&[hostile], &[1], 1)])), 1),
        html::listing(&[Part::Paragraph(hostile.into()), Part::Code(hostile.into()), table]),
        html::running(
            Some(&Activity { doing: Doing::Running(hostile.into()), elapsed: Duration::ZERO, turns: None }),
            &[],
        ),
    ] {
        assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img") && !page.contains("<b>"), "{page}");
    }
}

#[test]
fn json_floats_keep_their_point() {
    let numbers =
        [1.0, -0.0, 1e300, f64::NAN, f64::NEG_INFINITY].map(Scalar::Float).into_iter().chain([Scalar::Big(u64::MAX)]);
    let report = CellReport { value: Shown::Tuple(numbers.map(Shown::Number).collect()), ..CellReport::default() };
    let line = json::report(&report, "").replace("e+", "e");
    assert!(line.contains(r#""value":[1.0,-0.0,1e300,"nan","-inf",18446744073709551615]"#), "{line}");
}
