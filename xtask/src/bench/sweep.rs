//! A seeded sample of problems, to find the layouts on which a kernel is slow.

use fastrand::Rng;
use serde_json::{Value, json};

use super::table::{LIMIT, OURS, PLANNED, Row, duration, ratio};

/// From this size a problem measures the loops rather than the set-up.
const CACHED_BYTES: usize = 32 << 10;

/// From this one it outgrows L2.
const LARGE_BYTES: usize = 1 << 20;

/// The seconds that planning may add to a problem.
const FRESH_SLACK: f64 = 200e-9;

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn is_prime(number: usize) -> bool {
    (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

/// About `len` elements, in extents that are tiny, prime, powers of two or one off.
fn shape(rng: &mut Rng, rank: usize, len: f64) -> Vec<usize> {
    let mut room = len;
    let mut shape: Vec<usize> = (1..=rank)
        .rev()
        .map(|left| {
            let share = if left == 1 { 1.0 } else { (0.5 + rng.f64()) / left as f64 };
            let near = room.powf(share).max(2.0) as usize;
            let extent = match rng.u8(..5) {
                0 if left > 1 => rng.usize(2..=4),
                0 | 1 => (2..=near).rev().find(|&it| is_prime(it)).unwrap_or(2),
                2 | 3 => 1 << near.ilog2(),
                _ => ((1 << near.ilog2()) + pick(rng, &[0, 2]) - 1).max(2),
            };
            room /= extent as f64;
            extent
        })
        .collect();
    rng.shuffle(&mut shape);
    shape
}

fn case(rng: &mut Rng, number: usize) -> Value {
    let families = ["copy", "copy", "copy", "map", "map", "reduce", "reduce", "reduce", "scan"];
    let family =
        if rng.u8(..8) == 0 { pick(rng, &["sort", "moves"]) } else { pick(rng, &families) };
    let narrow = if matches!(family, "copy" | "map") { "u16" } else { pick(rng, &["u16", "bf16"]) };
    let (dtype, width) = pick(rng, &[("u8", 1), (narrow, 2), ("f32", 4), ("f32", 4), ("f64", 8)]);
    // Checking a sort takes too long beyond 16 MiB, and an integer scan writes 8 bytes for each.
    let octaves = if matches!(family, "sort" | "scan" | "moves") { 14.0 } else { 18.0 };
    // Half of the problems fit L2, as a runtime's tensors do.
    let cached = (LARGE_BYTES as f64).log2() - 10.0;
    let [least, most] = if number.is_multiple_of(2) { [0.0, cached] } else { [cached, octaves] };
    let len = (10.0 + least + rng.f64() * (most - least)).exp2() / f64::from(width);
    let rank = pick(rng, &[1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8]);
    let shape = shape(rng, rank, len);

    let mut order: Vec<usize> = (0..rank).collect();
    rng.shuffle(&mut order);
    let op = match family {
        "copy" => "permute",
        "map" => pick(rng, &["add_transposed", "add_last_axis"]),
        "reduce" => pick(rng, &["sum", "sum", "sum", "max", "var", "argmax"]),
        "scan" => "cumsum",
        "sort" => pick(rng, &["sort", "sort", "argsort", "median", "top2"]),
        _ => pick(rng, &["concatenate", "pad_constant", "take"]),
    };
    let axes = match op {
        "permute" | "add_transposed" => rank,
        "sum" | "max" | "var" => rng.usize(1..=rank),
        _ => 1,
    };
    let mut steps = vec![1; rank];
    if rng.u8(..3) == 0 {
        steps[rng.usize(..rank)] = pick(rng, &[-1, -1, 2, -2, 3]);
    }
    let pad = if rng.u8(..5) == 0 { rng.usize(1..=shape[rank - 1].min(16)) } else { 0 };
    let misalign = if rng.bool() { rng.usize(1..16) } else { 0 };
    json!({
        "name": format!("{op}_{number}"), "family": family, "op": op, "dtype": dtype, "shape": shape,
        "axes": order[..axes], "steps": steps, "pad": pad, "misalign": misalign,
        "planned": true,
    })
}

pub fn cases(seed: u64, count: usize) -> Vec<Value> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|number| case(&mut rng, number)).collect()
}

/// The distribution of time over the limit, and how often ndarray wins, as Markdown.
pub fn distribution(rows: &[Row]) -> String {
    let mut text = String::from(
        "| Problems | count | best | median | 75% | 95% | worst |\n|---|--:|--:|--:|--:|--:|--:|\n",
    );
    let groups: [&[&str]; 6] =
        [&["copy", "map", "reduce"], &["copy"], &["map"], &["reduce"], &["scan"], &["moves"]];
    let sizes = [
        ("1 MiB or more", LARGE_BYTES..usize::MAX),
        ("32 KiB to 1 MiB", CACHED_BYTES..LARGE_BYTES),
    ];
    for ((size, bytes), families) in
        sizes.iter().flat_map(|size| groups.map(|families| (size, families)))
    {
        let is_its =
            |row: &&Row| bytes.contains(&row.bytes) && families.contains(&row.text("family"));
        let mut ratios: Vec<f64> =
            rows.iter().filter(is_its).filter_map(|it| it.over(LIMIT)).collect();
        ratios.sort_by(f64::total_cmp);
        let Some(last) = ratios.len().checked_sub(1) else { continue };
        let quantiles =
            [0, 50, 75, 95, 100].map(|it| ratio(Some(ratios[(last * it).div_ceil(100)])));
        text += &format!(
            "| {}; {size} | {} | {} |\n",
            families.join(", "),
            last + 1,
            quantiles.join(" | ")
        );
    }
    let compared = rows.iter().filter(|row| row.seconds("ndarray").is_some()).count();
    let lost = |who, slack| rows.iter().filter_map(|row| behind_ndarray(row, who, slack)).count();
    let (fresh, planned) = (lost(OURS, FRESH_SLACK), lost(PLANNED, 30e-9));
    text + &format!(
        "\nOf {compared} problems that ndarray can run, {fresh} take over 1.1 x its time plus 200 ns. \
         With a reused plan, {planned} take over 1.1 x its time plus 30 ns.\n"
    )
}

/// A time over what ndarray's and `slack` seconds allow, if that is exceeded.
fn behind_ndarray(row: &Row, who: &str, slack: f64) -> Option<f64> {
    Some(row.seconds(who)? / (1.1 * row.seconds("ndarray")? + slack)).filter(|&it| it > 1.0)
}

/// The ten that are furthest from the limit, and from ndarray, each with its case and its plan.
pub fn worst(rows: &[Row]) -> String {
    let list = |title: &str, badness: &dyn Fn(&Row) -> Option<f64>| {
        let mut bad: Vec<_> = rows.iter().filter_map(|row| Some((badness(row)?, row))).collect();
        bad.sort_by(|a, b| b.0.total_cmp(&a.0));
        let entries = bad.iter().take(10).map(|(badness, row)| {
            let time = duration(row.seconds(OURS).unwrap_or(f64::NAN));
            format!("{badness:6.2} {time:>9} {}\n{:17}{}\n", row.case, "", row.plan)
        });
        format!("\n{title}\n{}", entries.collect::<String>())
    };
    let large = |row: &Row| row.over(LIMIT).filter(|_| row.bytes >= LARGE_BYTES);
    list("Furthest from the limit:", &large)
        + &list("Furthest behind ndarray:", &|row| behind_ndarray(row, OURS, FRESH_SLACK))
}
