//! `cargo xtask bench`

mod chart;
mod costs;
mod criterion;
mod race;
mod report;
mod sweep;
mod table;
mod worker;

use anyhow::{Result, ensure};
use race::Race;
use xshell::Shell;

#[derive(clap::Args)]
pub struct Options {
    /// For criterion: layout, index, access, output, tad or kernels [default: all]. Any other word
    /// races the cases whose name contains it, or whose family it is
    name: Option<String>,
    /// Run only those of that crate's benchmarks that match this regular expression
    only: Option<String>,
    /// Keep criterion's results under this name
    #[arg(long, value_name = "BASELINE")]
    save_baseline: Option<String>,
    /// Show the change from the results that were kept under this name
    #[arg(long, conflicts_with = "save_baseline")]
    baseline: Option<String>,
    #[command(flatten)]
    race: Option<Race>,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let Options { name, only, save_baseline, baseline, race } = options;
    let crates = criterion::crates_named(name.as_deref());
    if race.is_none() && !crates.is_empty() {
        let mut arguments = Vec::from_iter(only.clone());
        arguments.extend(save_baseline.iter().map(|name| format!("--save-baseline={name}")));
        arguments.extend(baseline.iter().map(|name| format!("--baseline={name}")));
        let results = criterion::measure(shell, &crates, &arguments)?;
        let table = criterion::table(&results, crates.len() > 1, baseline.is_some());
        println!("\nMedians. Ratios are our time over the other's.\n\n{table}");
        return Ok(());
    }
    ensure!(
        only.is_none() && save_baseline.is_none() && baseline.is_none(),
        "baselines and a second name are for criterion, which takes a crate's name first and none \
         of the race's flags, as in `cargo xtask bench kernels sum_rows --baseline before`"
    );
    // Every case of the race is one of the kernels'.
    let filter = name.as_deref().filter(|_| crates != [criterion::KERNELS]);
    race::run(shell, race.as_ref().unwrap_or(&Race::default()), filter)
}
