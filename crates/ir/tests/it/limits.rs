//! Input that is built to exhaust the stack or the memory is refused. These run on a test thread's small stack.

use pipeloom_base::{ErrorKind, Source};
use pipeloom_ir::{limits, parse, print, read};

const MANY: usize = 100_000;

fn assert_refused(text: &str, reason: &str) {
    let error = read(&Source::new("test", text), &Default::default()).expect_err(reason);
    assert_eq!(error.kind, ErrorKind::BadInput);
    assert!(error.to_string().contains(reason), "{error}");
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.into(), close.repeat(depth)].concat()
}

fn in_function(body: &str) -> String {
    format!("func.func @f(%c: i1) {{\n{body}\nreturn\n}}")
}

#[test]
fn regions_nest_up_to_the_limit() {
    let deepest = in_function(&nest("scf.if %c {\n", "", "}\n", limits::REGION_DEPTH as usize - 1));
    assert_eq!(print(&parse(&deepest).unwrap()).matches("scf.if").count(), limits::REGION_DEPTH as usize - 1);
    for (open, close) in
        [("scf.if %c {\n", "}\n"), ("\"a.b\"() ({\n", "}) : () -> ()\n"), ("module {", "}"), ("a.b {", "}")]
    {
        assert_refused(&in_function(&nest(open, "", close, MANY)), "nested too deeply");
    }
}

#[test]
fn types_and_attributes_nest_up_to_the_limit() {
    for (open, close) in [("memref<", ">"), ("tuple<", ">"), ("(", ") -> ()"), ("!a.b<", ">")] {
        assert_refused(&format!("func.func private @f({})", nest(open, "f32", close, MANY)), "nested too deeply");
    }
    for (open, close) in [("[", "]"), ("{a = ", "}"), ("#a.b<", ">"), ("loc(", ")")] {
        assert_refused(
            &format!("module attributes {{a = {}}} {{}}", nest(open, "1", close, MANY)),
            "nested too deeply",
        );
    }
    for (open, close) in [("(", ")"), ("-", ""), ("d0 + ", "")] {
        assert_refused(&format!("#map = affine_map<(d0) -> ({})>", nest(open, "d0", close, MANY)), "too many terms");
    }
}

#[test]
fn aliases_cannot_get_around_the_limits() {
    let chain = |link: fn(usize) -> String, length| (1..length).map(link).collect::<String>();
    assert_refused(&format!("#a0 = 1\n{}", chain(|n| format!("#a{n} = [#a{}]\n", n - 1), MANY)), "nested too deeply");
    assert_refused(&format!("#a0 = 1\n{}", chain(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1), 60)), "too much text");
}

#[test]
fn sizes_have_limits() {
    assert_refused("func.func private @f(memref<1152921504606846976xf32>)", "too many elements");
    assert_refused("func.func private @f(memref<99999999999999999999xf32>)", "out of range");
    assert_refused(&format!("func.func private @f(memref<{}f32>)", "1x".repeat(100)), "too many dimensions");
    assert_refused(&in_function("%a:4000000000 = a.b"), "number of results");
    let blocks: String = (0..MANY).map(|block| format!("cf.br ^b{block}\n^b{block}:\n")).collect();
    assert_refused(&in_function(&blocks), "too many blocks");
}

#[test]
fn only_so_many_errors_are_reported() {
    let error = parse(&in_function(&"arith.addi ?\n".repeat(MANY))).unwrap_err();
    assert_eq!(error.diagnostics.len(), limits::ERRORS);
}
