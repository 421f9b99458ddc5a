//! One plan, made from a cached pack's inner layout and run on every TAD. The limit is our one call
//! over the whole input, and the peer is a call with no plan on each TAD.

use std::{cell::RefCell, sync::Arc};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use stridewise::{kernels::KernelError, prelude::*, tad::TadCache};

use super::reduce::agree;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target},
    race::Race,
};

type Outcome = Result<(), KernelError>;

/// An input whose TADs are matrices.
struct Matrices {
    source: Source<f32>,
    cache: TadCache,
    axes: Vec<usize>,
}

impl Matrices {
    fn new(case: &Case) -> Result<Self> {
        ensure!(case.axes.len() == 2, "the TADs must have two axes, not {:?}", case.axes);
        let (source, cache) = (Source::new(case, 1)?, TadCache::new(1 << 24));
        Ok(Matrices { source, cache, axes: case.axes() })
    }

    fn pack(&self) -> Result<Arc<TadPack>> {
        Ok(self.cache.pack(&TadDescriptor::new(&self.source.layout, &self.axes)?)?)
    }

    /// The input with the TADs' axes last.
    fn stacked(&self) -> Result<View<'_, f32>> {
        let (view, rank) = (self.source.view()?, self.source.layout.rank());
        let inner = Axes::new(&self.axes, rank)?;
        Ok(view.permute(inner.complement(rank).iter().chain(inner.iter()))?)
    }

    /// Calls `kernel` with each TAD and its part of `target`, whose first axis numbers them.
    fn for_each(
        &self,
        setting: &Setting,
        target: &mut Target<f32>,
        kernel: impl Fn(View<f32>, ViewMut<f32>) -> Outcome + Sync,
    ) -> Result<()> {
        let (mut output, inputs) = (target.view()?, self.pack()?.tads(self.source.view()?)?);
        let outputs = output.tads_mut(1..output.rank())?;
        let run = |(input, output)| kernel(input, output);
        Ok(match &setting.pool {
            Some(pool) => pool.install(|| inputs.into_par_iter().zip(outputs).try_for_each(run)),
            None => inputs.zip(outputs).try_for_each(run),
        }?)
    }

    /// `result` is the layout of one TAD's results, and `expected` has them all.
    fn race(
        &self,
        (case, bench): (&Case, &mut Bench),
        (result, expected): (&Layout, &[f64]),
        planned: impl Fn(View<f32>, ViewMut<f32>) -> Outcome + Sync,
        unplanned: impl Fn(View<f32>, ViewMut<f32>) -> Outcome + Sync,
        whole: impl Fn(&Setting, View<f32>, &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let shape = [&[self.pack()?.len()], result.shape()].concat();
        let target = RefCell::new(Target::<f32>::new(case, &shape));
        let check = |target: &mut Target<f32>| {
            let is_right = agree(target.buffer(), expected, 1e-5);
            target.buffer().fill(0.0);
            is_right
        };
        bench.reply.bytes = case.len() * size_of::<f32>();
        let mut race = Race::new(bench);
        race.checked("stridewise", &target, |on, to| self.for_each(on, to, &planned), check)?;
        race.checked("limit", &target, |on, to| whole(on, self.stacked()?, to.buffer()), check)?;
        if race.wants_peers() {
            race.checked("unplanned", &target, |on, to| self.for_each(on, to, &unplanned), check)?;
        }
        race.run();
        Ok(())
    }
}

pub fn row_sums(case: &Case, bench: &mut Bench) -> Result<()> {
    let matrices = Matrices::new(case)?;
    let (pack, machine) = (matrices.pack()?, bench.machine());
    let result = Layout::row_major([pack.inner().shape()[0]])?;
    let plan = ReducePlan::for_machine(pack.inner(), 1, &result, size_of::<f32>(), machine)?;
    bench.reply.plan = plan.to_string();
    let sum = |row: Lane<f32>| row.iter().copied().map(f64::from).sum();
    let expected = Vec::from_iter(matrices.stacked()?.lanes(-1)?.map(sum));
    matrices.race(
        (case, bench),
        (&result, &expected),
        |input, output| plan.run(ops::Sum, input, output, Threads::ONE).map(drop),
        |input, output| input.with_machine(machine).sum_into(1, output).map(drop),
        |setting, input, output| Ok(setting.apply(&input).sum_into(-1, output).map(drop)?),
    )
}

pub fn transposes(case: &Case, bench: &mut Bench) -> Result<()> {
    let matrices = Matrices::new(case)?;
    let (turned, machine) = (matrices.pack()?.inner().transpose(), bench.machine());
    let result = Layout::row_major(turned.shape())?;
    let plan = CopyPlan::for_machine(&turned, &result, size_of::<f32>(), machine)?;
    bench.reply.plan = plan.to_string();
    let all_turned = matrices.stacked()?.swap_axes(-1, -2)?;
    let expected = Vec::from_iter(all_turned.iter().copied().map(f64::from));
    matrices.race(
        (case, bench),
        (&result, &expected),
        |input, output| plan.run(input.transpose(), output, Threads::ONE).map(drop),
        |input, output| input.transpose().with_machine(machine).copy_into(output).map(drop),
        |setting, input, output| {
            Ok(setting.apply(&input.swap_axes(-1, -2)?).copy_into(output).map(drop)?)
        },
    )
}
