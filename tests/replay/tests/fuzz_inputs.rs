//! The fuzz targets on seeded random bytes, and on the inputs that are kept in tests/replay/fuzz.

use stridewise_replay::fuzz;
use stridewise_testkit::{Rng, rounds, seed};

#[test]
fn random_bytes_reach_the_kernels() {
    let (mut rng, rounds) = (Rng::with_seed(seed()), rounds(1500));
    let reaches = |_: &usize| {
        let mut bytes = [0; 160];
        rng.fill(&mut bytes);
        fuzz::kernels(&bytes)
    };
    assert!((0..rounds).filter(reaches).count() > rounds / 2);
}

#[test]
fn huge_layouts_are_planned_or_refused() {
    let (mut rng, rounds) = (Rng::with_seed(seed()), rounds(4000));
    let mut made = [0; fuzz::PLANS.len()];
    for _ in 0..rounds {
        let mut bytes = [0; 160];
        rng.fill(&mut bytes);
        made.iter_mut().zip(fuzz::plans(&bytes)).for_each(|(made, it)| *made += usize::from(it));
    }
    for (kind, made) in fuzz::PLANS.iter().zip(made) {
        assert!((rounds / 10..rounds).contains(&made), "{made} of {rounds} {kind} plans were made");
    }
}

#[test]
fn damaged_layouts_parse_or_are_refused() {
    let (mut rng, rounds) = (Rng::with_seed(seed()), rounds(5000));
    let parses = |_: &usize| {
        let mut text = b"(2, 30,1,):(-4611686018427387904,1,07)+9".to_vec();
        let (at, marks) = (rng.usize(..text.len()), b"0189(),:+- \xFF");
        text[at] = marks[rng.usize(..marks.len())];
        fuzz::parser(&text)
    };
    assert!((1..rounds).contains(&(0..rounds).filter(parses).count()));
}

#[test]
fn damaged_patterns_apply_or_are_refused() {
    let (mut rng, rounds) = (Rng::with_seed(seed()), rounds(5000));
    let applies = |_: &usize| {
        let mut text = b"... (h p)  (w q) -> ( ... w )  h 1 (q 3  p) ".to_vec();
        for _ in 0..rng.usize(1..4) {
            let (at, marks) = (rng.usize(..text.len()), b"019()  ._->hpzv\xFF");
            text[at] = marks[rng.usize(..marks.len())];
        }
        fuzz::patterns(&text)
    };
    assert!((rounds / 100..rounds).contains(&(0..rounds).filter(applies).count()));
}

#[test]
#[cfg(not(any(miri, target_family = "wasm")))]
fn kept_inputs_pass() {
    type Target = fn(&[u8]);
    let targets: [(&str, Target); 4] = [
        ("kernels", |bytes| _ = fuzz::kernels(bytes)),
        ("parser", |bytes| _ = fuzz::parser(bytes)),
        ("patterns", |bytes| _ = fuzz::patterns(bytes)),
        ("plans", |bytes| _ = fuzz::plans(bytes)),
    ];
    for (name, target) in targets {
        let folder = format!("{}/fuzz/{name}", env!("CARGO_MANIFEST_DIR"));
        for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", file.display());
            target(&std::fs::read(file).unwrap());
        }
    }
}
