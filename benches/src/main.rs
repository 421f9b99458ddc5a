//! The worker behind `cargo xtask bench`. It reads one request a line and answers each with a line
//! that starts with `@`; the rest of its output is criterion's.

mod bench;
mod case;
mod data;
mod ops;
mod peers;

use anyhow::{Context, Result};

use crate::bench::{Bench, Request};

fn main() -> Result<()> {
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let mut bench = Bench::new(&request)?;
        ops::run(&request.case, &mut bench)
            .with_context(|| format!("case {}", request.case.name))?;
        println!("\n@{}", serde_json::to_string(&bench.reply)?);
    }
    Ok(())
}
