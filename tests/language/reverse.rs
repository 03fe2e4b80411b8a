//! Reverse mode gives what forward mode does, however much its loops keep. `ANVL_SEEDS=100..900` tries other programs.

use crate::equivalence::seeds;
use crate::primitives::assert_close;
use crate::programs::Generator;
use crate::session::{Session, options};

const SETUP: &str = "
    own_sin = custom_jvp(sin, (x, dx) => (sin(x[0]), cos(x[0]) * dx[0]))
    X = f64([[0.3, -0.7, 0.5], [0.9, 0.2, -0.4]]); W = f64([0.8, -0.5, 1.1]); V = f64([1, -2, 0.5]); N = [13, 4]
    fn forward(f, x) = jvp(f, (x,), (V,))[1]
    fn backward(f, x) = grad(f)(x) @ V";

/// `D` takes a derivative, and `f(x, w, n)` holds the loops.
const USES: [&str; 5] = [
    "D(x => f(x, x * W, N[0]), X[0])",
    "vmap((x, n) => D(x => f(x, x * W, n), x))(X, N) @ f64([1, 3])",
    "D(w => sum(vmap((x, n) => f(x, w, n))(X, N)), W)",
    "vmap((x, n) => if n > 5 { D(x => f(x, W, n), x) } else { x[0] })(X, N)[0]",
    "D(x => D(y => f(y, y * W, N[0]), x), X[0])",
];

/// With no room there are few slots and blocks of one turn, with some the blocks are longer, and with all, a loop
/// with a bound keeps every turn.
const ROOMS: [usize; 3] = [0, 600, usize::MAX];

fn session(room: usize) -> Session {
    let session = Session::with(anvl_eval::Options { checkpoint_room: Some(room), ..options() });
    session.value(SETUP);
    session
}

/// The value, and the next draw.
fn numbers(session: &Session, code: &str) -> Vec<f64> {
    let ran = session.run(&format!("seed(1); print(item(jit(() => {code})()), item(uniform()))"));
    assert!(ran.report.error.is_none(), "{code}: {:?}", ran.report.error.map(|error| error.message));
    ran.printed.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

#[test]
fn reverse_mode_agrees_with_forward_mode_on_any_loop() {
    let sessions = ROOMS.map(session);
    for seed in seeds(0..10) {
        let (usage, is_nested) = (USES[seed as usize % USES.len()], seed % 10 == 5 || seed % 10 == 1);
        let body = Generator::new(seed).smooth_loop(is_nested.into());
        let definition = format!("fn f(a, w, n) {{ b = a[0] * w[1]; {body}; sum(a * a) + b }}");
        for session in &sessions {
            session.value(&definition);
        }
        let wanted = numbers(&sessions[0], &usage.replace('D', "forward"));
        for room in [seed as usize / USES.len() % 2, 2] {
            let found = numbers(&sessions[room], &usage.replace('D', "backward"));
            assert_close(&format!("seed {seed}, room {}\n{definition}\n{usage}\n", ROOMS[room]), &found, &wanted, 1e-8);
        }
    }
}

#[test]
fn any_number_of_turns_goes_through_few_slots() {
    let session = session(0);
    session.value("fn f(x, n) { k = 0; while k < n { x = x + 0.01 * sin(x + k); k += 1 }; sum(x) }");
    session.value("jit fn miss(n) = abs(backward(x => f(x, n), W) / forward(x => f(x, n), W) - 1)");
    session.value("for n in (*range(70), 255, 256, 257, 5000) { assert(miss(array(n)) < 1e-9, str(n)) }");
}
