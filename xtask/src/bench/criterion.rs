//! Running the criterion benchmarks, and a table of what they found.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use super::table::{duration, geometric_mean, ratio};
use crate::{target_dir, workspace::LAYERS};

pub const KERNELS: &str = "stridewise-kernels";

/// The crate that `name` means, with or without its prefix. No name means all.
pub fn crates_named(name: Option<&str>) -> Vec<&'static str> {
    let short = |name: &str| name.trim_start_matches("stridewise-").to_owned();
    let all = LAYERS.into_iter().chain([KERNELS]);
    all.filter(|each| name.is_none_or(|name| short(name) == short(each))).collect()
}

/// What criterion found for one contender of a case.
pub struct Measurement {
    case: String,
    who: String,
    seconds: f64,
    bytes: Option<f64>,
    /// The time over that of the baseline.
    growth: Option<f64>,
}

impl Measurement {
    fn read(folder: &Path) -> Result<Self> {
        let json = |file: &str| -> Result<Value> {
            Ok(serde_json::from_slice(&fs::read(folder.join(file))?)?)
        };
        let median = |estimates: Value| estimates["median"]["point_estimate"].as_f64();
        let about = json("new/benchmark.json")?;
        let text = |key: &str| about[key].as_str().map(String::from).context("it has no name");
        Ok(Measurement {
            case: text("group_id")?,
            who: text("function_id")?,
            seconds: median(json("new/estimates.json")?).context("it has no median")? / 1e9,
            bytes: about["throughput"]["Bytes"].as_f64(),
            growth: json("change/estimates.json").ok().and_then(median).map(|change| 1.0 + change),
        })
    }
}

/// The folder of each benchmark that criterion has ever run, and when it last did, in that order.
fn last_runs(home: &Path) -> Result<Vec<(SystemTime, PathBuf)>> {
    let mut runs = vec![];
    for entry in WalkDir::new(home) {
        let entry = entry?;
        if entry.path().ends_with("new/benchmark.json") {
            let folder = entry.path().ancestors().nth(2).context("it lies two folders deep")?;
            runs.push((entry.metadata()?.modified()?, folder.to_owned()));
        }
    }
    runs.sort();
    Ok(runs)
}

/// Runs the benchmarks of `crates` with criterion's `arguments`. The results are in their order.
pub fn measure(shell: &Shell, crates: &[&str], arguments: &[String]) -> Result<Vec<Measurement>> {
    let home = shell.create_dir(target_dir(shell)?.join("criterion"))?;
    let earlier = last_runs(&home)?;
    // One at a time, so that each has the features, and the build, of a plain `cargo bench`.
    for &name in crates {
        let package = if name == KERNELS { "stridewise-benches" } else { name };
        let bench = cmd!(shell, "cargo bench --package {package} -- {arguments...}");
        bench.env("CRITERION_HOME", &home).run()?;
    }
    let mut runs = last_runs(&home)?;
    runs.retain(|run| !earlier.contains(run));
    ensure!(!runs.is_empty(), "no benchmark matches {arguments:?}");
    let read = |(_, folder): &(_, PathBuf)| {
        Measurement::read(folder).with_context(|| format!("reading {}", folder.display()))
    };
    runs.iter().map(read).collect()
}

/// A cell for each column, over some cases. The first contender of each is the subject.
fn cells(name: &str, cases: &[&[Measurement]]) -> [String; 5] {
    let mean = |figure: fn(&Measurement) -> Option<f64>| {
        geometric_mean(cases.iter().filter_map(|case| figure(&case[0])))
    };
    let mut rivals: Vec<(&str, Vec<f64>)> = vec![];
    for case in cases {
        for rival in &case[1..] {
            let over = case[0].seconds / rival.seconds;
            match rivals.iter_mut().find(|(who, _)| *who == rival.who) {
                Some((_, ratios)) => ratios.push(over),
                None => rivals.push((&rival.who, vec![over])),
            }
        }
    }
    let over = |(who, ratios): (&str, Vec<f64>)| format!("{} {who}", ratio(geometric_mean(ratios)));
    // A kernel's contenders are its settings, so the first needs naming too.
    let setting = Some(&cases[0][0]).filter(|first| first.bytes.is_some());
    let count = if cases.len() > 1 { format!(", mean of {}", cases.len()) } else { String::new() };
    [
        format!("`{name}`{}{count}", setting.map_or(String::new(), |it| format!(" {}", it.who))),
        mean(|it| Some(it.seconds)).map(duration).unwrap_or_default(),
        mean(|it| Some(it.bytes? / it.seconds / 1e9))
            .map_or(String::new(), |it| format!("{it:.1}")),
        Vec::from_iter(rivals.into_iter().map(over)).join(", "),
        mean(|it| it.growth).map_or(String::new(), |it| format!("{:+.0}%", 100.0 * (it - 1.0))),
    ]
}

/// A Markdown table with a line for each case, or with geometric means for each layer and family.
pub fn table(results: &[Measurement], by_family: bool, with_change: bool) -> String {
    let name = |case: &[Measurement]| match case[0].case.rsplit_once('/') {
        Some((family, _)) if by_family => family.to_owned(),
        _ => case[0].case.clone(),
    };
    let cases = Vec::from_iter(results.chunk_by(|a, b| a.case == b.case));
    let lines = cases.chunk_by(|a, b| name(a) == name(b)).map(|it| cells(&name(it[0]), it));
    let header = ["Case", "Time", "GB/s", "Over", "Change"].map(String::from);
    let lines = Vec::from_iter([header].into_iter().chain(lines));

    // Without a baseline, criterion's change is from whichever run came last.
    let columns = (0..if with_change { 5 } else { 4 })
        .filter(|&column| lines[1..].iter().any(|line| !line[column].is_empty()))
        .map(|column| {
            (column, lines.iter().map(|it| it[column].chars().count()).max().unwrap_or(0))
        });
    let columns = Vec::from_iter(columns);
    let row = |cell: &dyn Fn(usize, usize) -> String| {
        let cells = columns.iter().map(|&(column, width)| format!("| {} ", cell(column, width)));
        cells.collect::<String>() + "|\n"
    };
    let padded = |line: &[String; 5]| row(&|column, width| format!("{:width$}", line[column]));
    let rule = row(&|_, width| "-".repeat(width));
    padded(&lines[0]) + &rule + &lines[1..].iter().map(padded).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_has_the_geometric_means_of_its_cases() {
        let results = [
            ("tad/sums", "stridewise", 1e-6, 1.0),
            ("tad/sums", "loop", 2e-6, 9.0),
            ("tad/corners", "stridewise", 16e-6, 4.0),
            ("tad/corners", "loop", 2e-6, 9.0),
        ];
        let results = results.map(|(case, who, seconds, growth)| {
            let (case, who) = (case.into(), who.into());
            Measurement { case, who, seconds, bytes: None, growth: Some(growth) }
        });
        let last_line = |table: String| table.lines().last().map(String::from).unwrap();
        let family = "| `tad`, mean of 2 | 4.00 µs | 2.00 loop | +100%  |";
        assert_eq!(last_line(table(&results, true, true)), family);
        let case = "| `tad/corners` | 16.0 µs | 8.00 loop |";
        assert_eq!(last_line(table(&results, false, false)), case);
    }
}
