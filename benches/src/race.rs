//! Timing the contenders of one case in turns, so that a noisy moment falls on all alike.

use std::{
    borrow::Borrow,
    cell::RefCell,
    hint::black_box,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, Setting};

/// A sample repeats the call until it is this long, so that the clock's own cost vanishes.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(2);

/// A longer call gains little from what it finds in the cache, so it gets no warming run.
const LONGEST_WARMED: Duration = Duration::from_millis(30);

/// A longer call averages out noise by itself, so it takes only [`FEWEST_TURNS`].
const LONGEST_WITH_ALL_TURNS: Duration = Duration::from_millis(60);
const FEWEST_TURNS: usize = 3;

/// Makes a call some number of times, and returns how long that took.
type Repeat<'a> = Box<dyn FnMut(&Setting, u32) -> Duration + 'a>;

fn timed<R>(calls: u32, mut call: impl FnMut() -> R) -> Duration {
    let start = Instant::now();
    (0..calls).for_each(|_| drop(black_box(call())));
    start.elapsed()
}

struct Contender<'a> {
    who: &'static str,
    repeat: Repeat<'a>,
    /// The calls in a sample.
    calls: u32,
    /// The seconds for one call, in each sample.
    samples: Vec<f64>,
}

impl Contender<'_> {
    fn take_turn(&mut self, setting: &Setting) {
        let last = self.samples.last().copied().map(Duration::from_secs_f64);
        if self.samples.len() >= FEWEST_TURNS && last > Some(LONGEST_WITH_ALL_TURNS) {
            return;
        }
        // The contender before this one left the caches as it likes them.
        if last.is_none_or(|last| last < LONGEST_WARMED) {
            let warming = (self.repeat)(setting, 1);
            if last.is_none() && warming >= LONGEST_WARMED {
                return self.samples.push(warming.as_secs_f64());
            }
        }
        let mut sample = (self.repeat)(setting, self.calls);
        while sample < SHORTEST_SAMPLE {
            self.calls *= 2;
            sample = (self.repeat)(setting, self.calls);
        }
        self.samples.push(sample.as_secs_f64() / f64::from(self.calls));
    }

    fn median_seconds(&mut self) -> f64 {
        self.samples.sort_by(f64::total_cmp);
        self.samples[self.samples.len() / 2]
    }
}

/// The contenders of one case. Several may enter under one name, and the quickest of them counts.
pub struct Race<'a> {
    bench: &'a mut Bench,
    contenders: Vec<Contender<'a>>,
}

impl<'a> Race<'a> {
    pub fn new(bench: &'a mut Bench) -> Self {
        Race { bench, contenders: vec![] }
    }

    /// The Rust peers run on one thread, so they are timed only beside one.
    pub fn wants_peers(&self) -> bool {
        self.bench.request.peers && self.bench.request.threads == 1
    }

    fn push(&mut self, who: &'static str, repeat: Repeat<'a>) {
        self.contenders.push(Contender { who, repeat, calls: 1, samples: vec![] });
    }

    /// Enters `work`, which needs no check.
    pub fn enter<R>(&mut self, who: &'static str, mut work: impl FnMut(&Setting) -> R + 'a) {
        self.push(who, Box::new(move |setting, calls| timed(calls, || work(setting))));
    }

    /// Runs `work` on `state` once, has `check` accept the result, then enters it. Contenders may
    /// share a state.
    pub fn checked<S>(
        &mut self,
        who: &'static str,
        state: impl Borrow<RefCell<S>> + 'a,
        mut work: impl FnMut(&Setting, &mut S) -> Result<()> + 'a,
        check: impl FnOnce(&mut S) -> bool,
    ) -> Result<()> {
        work(&self.bench.setting, &mut state.borrow().borrow_mut()).context(who)?;
        ensure!(check(&mut state.borrow().borrow_mut()), "{who} gave a wrong result");
        let repeat = move |setting: &Setting, calls| {
            let state = &mut *state.borrow().borrow_mut();
            timed(calls, || work(setting, state).expect("it succeeded before"))
        };
        self.push(who, Box::new(repeat));
        Ok(())
    }

    /// Times everyone, and adds the medians to the reply.
    pub fn run(mut self) {
        for _ in 0..self.bench.request.turns.get() {
            self.contenders.iter_mut().for_each(|it| it.take_turn(&self.bench.setting));
        }
        let times = &mut self.bench.reply.times;
        for mut contender in self.contenders {
            let seconds = contender.median_seconds();
            match times.iter_mut().find(|(who, _)| *who == contender.who) {
                Some((_, best)) => *best = best.min(seconds),
                None => times.push((contender.who, seconds)),
            }
        }
    }
}
