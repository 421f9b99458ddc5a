//! A process that answers timing requests, one a line.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub bytes: usize,
    pub plan: String,
    pub processor: String,
    pub machine: String,
    pub times: Vec<(String, f64)>,
}

pub struct Worker {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    log: std::path::PathBuf,
}

impl Worker {
    /// Its errors go to `log`, which is shown only if the worker fails.
    pub fn start(command: impl Into<Command>, log: std::path::PathBuf) -> Result<Worker> {
        let mut command = command.into();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(std::fs::File::create(&log)?);
        let mut child = command.spawn().with_context(|| format!("starting {command:?}"))?;
        let lines = BufReader::new(child.stdout.take().context("stdout is piped")?).lines();
        Ok(Worker { child, lines, log })
    }

    pub fn ask(&mut self, request: &serde_json::Value) -> Result<Reply> {
        writeln!(self.child.stdin.as_ref().context("stdin is piped")?, "{request}")?;
        for line in &mut self.lines {
            if let Some(reply) = line?.strip_prefix('@') {
                return Ok(serde_json::from_str(reply)?);
            }
        }
        let log = std::fs::read_to_string(&self.log)?;
        let cause = ["Error: ", "Traceback", "thread '"].iter().find_map(|start| log.find(start));
        bail!("the benchmark worker stopped:\n{}", &log[cause.unwrap_or(0)..])
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // `wait` closes stdin, which ends the worker.
        let _ = self.child.wait();
    }
}
