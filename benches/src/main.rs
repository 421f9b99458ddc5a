//! The worker behind `cargo xtask bench`. It reads one request a line and answers each with a line
//! that starts with `@`.

mod bench;
mod case;
mod data;
mod ops;
mod peers;
mod race;

use anyhow::{Context, Result};

use crate::bench::{Bench, Request};

fn main() -> Result<()> {
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let (case, mut bench) = (request.case.clone(), Bench::new(request)?);
        ops::run(&case, &mut bench).with_context(|| format!("case {}", case.name))?;
        println!("@{}", serde_json::to_string(&bench.reply)?);
    }
    Ok(())
}
