//! Timing the contenders of one case in turns, so that a noisy moment falls on all alike.

use std::{
    borrow::Borrow,
    cell::RefCell,
    hint::black_box,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, Setting, Timer};

/// A sample repeats the call until it is this long, so that the clock's own cost vanishes.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(2);

/// A longer call gains little from what it finds in the cache, so it gets no warming run.
const LONGEST_WARMED: Duration = Duration::from_millis(30);

/// A longer call averages out noise by itself, so it takes only [`FEWEST_TURNS`].
const LONGEST_WITH_ALL_TURNS: Duration = Duration::from_millis(60);
const FEWEST_TURNS: usize = 3;

/// Makes a call some number of times, and returns how long that took.
type Repeat<'a> = Box<dyn FnMut(&Setting, u64) -> Duration + 'a>;

fn timed<R>(calls: u64, mut call: impl FnMut() -> R) -> Duration {
    let start = Instant::now();
    (0..calls).for_each(|_| drop(black_box(call())));
    start.elapsed()
}

struct Contender<'a> {
    who: &'static str,
    repeat: Repeat<'a>,
    /// The calls in a sample.
    calls: u64,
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
        self.samples.push(sample.as_secs_f64() / self.calls as f64);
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
        matches!(self.bench.timer, Timer::Race { peers: true, .. })
            && self.bench.setting.pool.is_none()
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

    /// Times everyone and adds the medians to the reply, or hands our call to an outside timer.
    pub fn run(mut self) {
        let Bench { timer, setting, reply } = self.bench;
        let turns = match timer {
            Timer::Race { turns, .. } => turns.get(),
            Timer::Outside(time) => {
                let ours = self.contenders.iter_mut().find(|it| it.who == "stridewise");
                let repeat = &mut ours.expect("every case enters our call").repeat;
                return time(reply.bytes, &mut |calls| repeat(setting, calls));
            }
        };
        for _ in 0..turns {
            self.contenders.iter_mut().for_each(|it| it.take_turn(setting));
        }
        let times = &mut reply.times;
        for mut contender in self.contenders {
            let seconds = contender.median_seconds();
            match times.iter_mut().find(|(who, _)| *who == contender.who) {
                Some((_, best)) => *best = best.min(seconds),
                None => times.push((contender.who, seconds)),
            }
        }
    }
}
