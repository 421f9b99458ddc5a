//! Rewriting the measured part of docs/performance.md, and the chart.

use std::fs;

use anyhow::{Context, Result};

use super::{
    Session, Timing, chart, load, own_list, sweep,
    table::{self, LIMIT, OURS, Row, duration, ratio},
};
use crate::root;

/// Everything after this line of the page is generated.
const MARKER: &str = "<!-- The rest is written by `cargo xtask bench --report`. -->\n";

const LISTS: [(&str, &str); 5] = [
    ("suite", "The suite"),
    ("layers", "The layers"),
    ("types", "Other element types"),
    ("sorts", "Sorts"),
    ("moves", "Moves"),
];

pub fn write(session: &mut Session<'_>, thread_counts: &[usize]) -> Result<()> {
    let page = root().join("docs/performance.md");
    let old = fs::read_to_string(&page)?;
    let (method, _) = old.split_once(MARKER).context("docs/performance.md has lost its marker")?;
    let mut text = String::new();
    for (list, title) in LISTS {
        let timing = if list == "suite" { Timing::FULL } else { Timing::SURVEY };
        let rows = session.tabulate(&load(own_list(list))?, thread_counts, timing)?;
        text += &format!("\n### {title} (`{list}.json`)\n\n{}", markdown(&rows));
        if list == "suite" {
            let single: Vec<&Row> = rows.iter().filter(|row| row.threads == 1).collect();
            chart::draw(&single, &root().join("docs/performance.svg"))?;
        }
    }
    let rows = session.tabulate(&load(own_list("ttc57"))?, &[1], Timing::QUICK)?;
    text += &format!("\n### Transpositions (`ttc57.json`)\n\n{}", means(&rows));
    let rows = session.tabulate(&load(own_list("scaling"))?, &[1], Timing::QUICK)?;
    text += &format!("\n### Ten times the size (`scaling.json`)\n\n{}", growth(&rows));
    session.python = None;
    let (seed, count) = (session.options.seed, session.options.count);
    let rows = session.tabulate(&sweep::cases(seed, count), &[1], Timing::SURVEY)?;
    text += &format!(
        "\n### The sweep ({count} problems, seed {seed})\n\n{}",
        sweep::distribution(&rows)
    );
    println!("{}", sweep::worst(&rows));
    let machine = format!("{}; {}.", session.processor, session.machine);
    Ok(fs::write(&page, format!("{method}{MARKER}\n## Figures\n\n{machine}\n{text}"))?)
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
