//! Writing docs/figures.md and the chart.

use std::fs;

use anyhow::Result;
use xshell::Shell;

use super::{
    chart, costs, criterion,
    race::{Session, Timing, load, own_list},
    sweep,
    table::{self, LIMIT, OURS, Row, duration, ratio},
};
use crate::{root, workspace::LAYERS};

const PREFACE: &str = "# Figures\n\n\
    Written by `cargo xtask bench --report`. [Performance](performance.md) gives the method. A ratio\n\
    is our time over the other's, so below 1 we are faster.\n";

/// The lists that get a line for each case.
const LISTS: [(&str, &str); 9] = [
    ("suite", "The suite"),
    ("cliffs", "Awkward shapes"),
    ("cached", "In the cache"),
    ("loops", "Beside a plain loop"),
    ("types", "Other element types"),
    ("sorts", "Sorts"),
    ("moves", "Moves"),
    ("jobs", "Whole jobs"),
    ("tads", "One plan on every TAD"),
];

pub fn write(shell: &Shell, mut session: Session<'_>, thread_counts: &[usize]) -> Result<()> {
    let mut text = String::new();
    for (list, title) in LISTS {
        let timing = if list == "suite" { Timing::FULL } else { Timing::SURVEY };
        let rows = session.tabulate(&load(own_list(list))?, thread_counts, timing)?;
        text += &format!("\n## {title} (`{list}.json`)\n\n{}", markdown(&rows));
        if list == "suite" {
            let single: Vec<&Row> = rows.iter().filter(|row| row.threads == 1).collect();
            chart::draw(&single, &root().join("docs/performance.svg"))?;
        }
    }
    session.python = None;
    let rows = session.tabulate(&load(own_list("small"))?, &[1], Timing::FULL)?;
    text += &format!("\n## Small calls (`small.json`)\n\n{}", small_calls(&rows));
    let layers = criterion::table(&criterion::measure(shell, &LAYERS, &[])?, false, false);
    text += &format!("\n## The layers (criterion)\n\n{layers}");
    let rows = session.tabulate(&load(own_list("ttc57"))?, &[1], Timing::QUICK)?;
    text += &format!("\n## Transpositions (`ttc57.json`)\n\n{}", means(&rows));
    let rows = session.tabulate(&load(own_list("scaling"))?, &[1], Timing::QUICK)?;
    text += &format!("\n## Ten times the size (`scaling.json`)\n\n{}", growth(&rows));
    let (seed, count) = session.options.sample();
    let rows = session.tabulate(&sweep::cases(seed, count), &[1], Timing::SURVEY)?;
    text += &format!(
        "\n## The sweep ({count} problems, seed {seed})\n\n{}",
        sweep::distribution(&rows)
    );
    println!("{}", sweep::worst(&rows));

    // Written now, so that a failed build below does not lose the timings.
    let page = root().join("docs/figures.md");
    let text = format!("{PREFACE}\n{}; {}.\n{text}", session.processor, session.machine);
    fs::write(&page, &text)?;
    // The worker gives its memory back for the builds.
    drop(session);
    let costs = costs::measure(shell)?;
    println!("{costs}");
    Ok(fs::write(&page, format!("{text}\n## What a user's program pays\n\n{costs}"))?)
}

/// A line for each call, and a column for each shape. Every call has the same shapes, in order.
fn small_calls(rows: &[Row]) -> String {
    let calls = Vec::from_iter(rows.chunk_by(|a, b| a.text("op") == b.text("op")));
    let cells = |rows: &[Row], cell: &dyn Fn(&Row) -> String| {
        rows.iter().map(|row| format!(" {} |", cell(row))).collect::<String>()
    };
    let shape = |row: &Row| format!("{} x {}", row.case["shape"][0], row.case["shape"][1]);
    let figures = |row: &Row| {
        let time = duration(row.seconds(OURS).unwrap_or(f64::NAN));
        format!("{} ({time})", ratio(row.over("ndarray")))
    };
    let line = |rows: &&[Row]| {
        let call = rows[0].text("op").trim_start_matches("small_");
        format!("| `{call}` |{}\n", cells(rows, &figures))
    };
    let first = calls.first().copied().unwrap_or_default();
    let head = format!(
        "| / ndarray (time) |{}\n|---|{}\n",
        cells(first, &shape),
        "--:|".repeat(first.len())
    );
    format!("{head}{}\n{}", calls.iter().map(line).collect::<String>(), means(rows))
}

fn means(rows: &[Row]) -> String {
    table::summary(rows).lines().map(|line| format!("- {line}\n")).collect()
}

/// For pairs of a case and a larger one.
fn growth(rows: &[Row]) -> String {
    let per_byte = |row: &Row| Some(row.seconds(OURS)? / row.bytes as f64);
    let line = |[small, large]: &[Row; 2]| {
        let growth =
            ratio(per_byte(large).zip(per_byte(small)).map(|(large, small)| large / small));
        format!("| `{}` | {} MB | {growth} |\n", small.text("name"), small.bytes / 1_000_000)
    };
    let lines: String = rows.as_chunks().0.iter().map(line).collect();
    format!("| Case | From | Time for each element grows by |\n|---|--:|--:|\n{lines}")
}

/// A line for each case on one thread, with what more threads gain.
fn markdown(rows: &[Row]) -> String {
    let mut text = String::from(
        "| Case | Time | / limit | / ndarray | / NumPy | / best peer | Threads gain | Limit gains |\n|---|--:|--:|--:|--:|---|--:|--:|\n",
    );
    for runs in rows.chunk_by(|a, b| a.case == b.case) {
        let one = &runs[0];
        let gain =
            |who| ratio(runs.get(1).and_then(|it| Some(one.seconds(who)? / it.seconds(who)?)));
        let best = one.best_peer().map(|who| format!("{} {who}", ratio(one.over(who))));
        let [limit, ndarray, numpy] = [LIMIT, "ndarray", "numpy"].map(|who| ratio(one.over(who)));
        let time = duration(one.seconds(OURS).unwrap_or(f64::NAN));
        let cells =
            [time, limit, ndarray, numpy, best.unwrap_or("-".into()), gain(OURS), gain(LIMIT)];
        text += &format!("| `{}` | {} |\n", one.text("name"), cells.join(" | "));
    }
    format!("{text}\n{}", means(rows))
}
