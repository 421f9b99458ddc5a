//! One case's times, and how they are shown.

use serde_json::Value;

pub const OURS: &str = "stridewise";
/// Ours with a reused plan.
pub const PLANNED: &str = "planned";
pub const LIMIT: &str = "limit";

/// The family of the small calls. They measure set-up, so they have ndarray in place of a limit.
pub const SMALL: &str = "small";

pub struct Row {
    pub case: Value,
    pub threads: usize,
    pub bytes: usize,
    pub plan: String,
    pub times: Vec<(String, f64)>,
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

pub fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-6 => (seconds * 1e9, "ns"),
        ..1e-3 => (seconds * 1e6, "µs"),
        _ => (seconds * 1e3, "ms"),
    };
    format!("{value:.0$} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

pub fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.0$}", if ratio < 0.1 { 3 } else { 2 }))
}

impl Row {
    pub fn text(&self, key: &str) -> &str {
        self.case[key].as_str().unwrap_or_default()
    }

    pub fn seconds(&self, who: &str) -> Option<f64> {
        self.times.iter().find(|time| time.0 == who).map(|time| time.1)
    }

    /// Our time over another's: below 1 we are faster.
    pub fn over(&self, who: &str) -> Option<f64> {
        Some(self.seconds(OURS)? / self.seconds(who)?)
    }

    pub fn best_peer(&self) -> Option<&str> {
        let peers = self.times.iter().filter(|time| ![OURS, PLANNED, LIMIT].contains(&&*time.0));
        peers.min_by(|a, b| a.1.total_cmp(&b.1)).map(|time| time.0.as_str())
    }

    pub fn header(peers: bool) -> String {
        let best = if peers { "  / numpy  / best peer" } else { "" };
        format!("{:<26} threads      time    GB/s  / limit  / ndarray{best}", "case")
    }

    pub fn line(&self, peers: bool) -> String {
        let seconds = self.seconds(OURS).unwrap_or(f64::NAN);
        let (name, threads, rate) =
            (self.text("name"), self.threads, self.bytes as f64 / seconds / 1e9);
        let [limit, ndarray, numpy] = [LIMIT, "ndarray", "numpy"].map(|who| ratio(self.over(who)));
        let line = format!(
            "{name:<26} {threads:>7} {:>9} {rate:>7.1} {limit:>8} {ndarray:>10}",
            duration(seconds)
        );
        match self.best_peer().filter(|_| peers) {
            Some(best) => format!("{line} {numpy:>8} {:>6} {best}", ratio(self.over(best))),
            None => line,
        }
    }
}

/// The geometric mean of time over the limit, or over ndarray's, for each family and thread count.
pub fn summary(rows: &[Row]) -> String {
    let mut groups: Vec<(usize, &str)> =
        rows.iter().map(|row| (row.threads, row.text("family"))).collect();
    groups.sort_unstable();
    groups.dedup();
    let line = |(threads, family): (usize, &str)| {
        let (who, whose) =
            if family == SMALL { ("ndarray", "ndarray") } else { (LIMIT, "the limit") };
        // A tiny case measures set-up, which no limit has.
        let counts = |row: &&Row| family == SMALL || row.bytes > 4096;
        let rows = rows.iter().filter(|row| (row.threads, row.text("family")) == (threads, family));
        let ratios: Vec<f64> = rows.filter(counts).filter_map(|row| row.over(who)).collect();
        let (mean, worst) =
            (geometric_mean(ratios.iter().copied())?, ratios.iter().copied().fold(0.0, f64::max));
        Some(format!(
            "{family}, {threads} thread(s): {mean:.2} x {whose} over {} cases, at worst {worst:.2}\n",
            ratios.len()
        ))
    };
    groups.into_iter().filter_map(line).collect()
}
