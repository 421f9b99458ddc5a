use stridewise::{Index, Result, index::OffsetCalculator, prelude::*};

use crate::layout;

/// Each expression beside the message of its error.
macro_rules! errors {
    ($($call:expr),* $(,)?) => {
        [$({
            let call = crate::compact(stringify!($call));
            let Err(error) = $call else { panic!("{call} succeeded") };
            format!("{call}\n    {error}")
        }),*]
    };
}

#[test]
fn of_layouts_and_indices() -> Result<()> {
    let grid = Layout::row_major([2, 3])?;
    let lines = errors![
        Layout::row_major([1; 65]),
        Layout::new([2, 3], [1], 0),
        Layout::row_major([1 << 30; 3]),
        Layout::from_byte_strides([2], [6], 0, 4),
        grid.flip(2),
        grid.flip(-3),
        grid.permute([1, -1]),
        grid.select(1, 3),
        grid.slice(1, 2..4),
        grid.slice_step(0, .., 0),
        grid.remove_axis(0),
        grid.windows(1, 4, 1),
        grid.split(1, [1, 1]),
        grid.broadcast_to([2, 6]),
        Shape::common([[2, 3], [3, 3]]),
        grid.reshape([4, -1]),
        grid.transpose().reshape([6]),
        "(2,3):(3;1)".parse::<Layout>(),
        Shape::from_signed([2, -1]),
        grid.slice_each((.., .., 1..)),
        Index::from_position(&grid, 6),
        Index::from_offset(&grid, 6),
        Index::from_offset(&layout("(4,4):(3,4)"), 7),
        OffsetCalculator::<2>::new([&grid, &grid.transpose()]),
        OffsetCalculator::<1, 1>::new([&grid.transpose()]),
    ];
    snapshot!("layout_errors", lines);
    Ok(())
}

#[test]
fn of_patterns() -> Result<()> {
    let grid = Layout::row_major([2, 6])?;
    let message = |(pattern, sizes): (&str, &[(&str, usize)])| {
        format!("{sizes:?}\n    {}", grid.rearrange(pattern, sizes).unwrap_err())
    };
    let cases: [(&str, &[_]); _] = [
        ("a b", &[]),
        ("a b → b a", &[]),
        ("a, b -> b, a", &[]),
        ("a b -> b a -> a b", &[]),
        ("a (b -> a b", &[]),
        ("a b -> a b)", &[]),
        ("a b -> ((a b))", &[]),
        ("a _ -> a", &[]),
        ("a 2b -> a 2b", &[]),
        ("a b -> a b 0", &[]),
        ("a a -> a", &[]),
        ("... ... -> ...", &[]),
        ("a b -> a", &[]),
        ("a b -> a b ...", &[]),
        ("a (...) -> a ...", &[]),
        ("a (b 2) -> a b 2", &[]),
        ("a b -> a b c", &[]),
        ("a b c -> c b a", &[]),
        ("a 1 -> a", &[]),
        ("a (b c) -> a b c", &[]),
        ("a (b c) -> a b c", &[("c", 4)]),
        ("a (b c) -> a b c", &[("c", 0)]),
        ("a b -> b a", &[("b", 5)]),
        ("a b -> b a", &[("c", 5)]),
        ("a b -> b a", &[("b", 6), ("b", 6)]),
        ("a b -> (b a)", &[]),
        (&" ".repeat(1025), &[]),
    ];
    snapshot!("pattern_errors", cases.map(message));
    Ok(())
}

#[test]
fn of_views_outputs_and_tads() -> Result<()> {
    let (data, mut room) = ([0_u8; 6], [0_u8; 6]);
    let grid = View::row_major(&data, [2, 3])?;
    let rows = TadPack::new(TadDescriptor::new(grid.layout(), 1)?);
    let lines = errors![
        View::new(&data, layout("(3):(-1)+1")),
        View::row_major(&data, [2, 4]),
        ViewMut::new(&mut room, layout("(2,2):(1,-1)+1")),
        grid.accessor::<3>(),
        stridewise::access::Accessor::new(&data, 1, [2, 3], [3, 1]),
        grid.reinterpret::<[u8; 2]>(),
        grid.transpose().reinterpret::<[u8; 2]>(),
        grid.slice(1, ..2)?.reinterpret::<[u8; 2]>(),
        grid.join_elements::<[u8; 1]>(),
        grid.chunks([2, 0]),
        (&mut room).fill_from([1; 5]),
        (&mut room).fill_from([1; 7]),
        Output::<u8>::scatter(&mut room, &[0, 6]),
        Output::<u8>::writer(&mut room).split_at(7),
        grid.tads([0, 0]),
        rows.tads(grid.transpose()),
    ];
    snapshot!("memory_errors", lines);
    Ok(())
}

#[test]
fn of_kernels() -> Result<()> {
    let (data, mut room) = ([0_u8; 300], [0_u8; 6]);
    let (long, grid) = (View::from(&data), View::row_major(&data[..6], [2, 3])?);
    let wide = CopyPlan::new(grid.layout(), grid.layout(), 4)?;
    let turned = CopyPlan::new(&Layout::column_major([2, 3])?, grid.layout(), 1)?;
    let lines = errors![
        long.copy_into(&mut room),
        grid.sum(Groups::new(1, [0, 2, 1], 2)),
        grid.sum(Groups::new(1, [0, 1], 2)),
        grid.max(Groups::new(1, [0, 0, -1], 2)),
        ReducePlan::new(grid.layout(), Groups::new(1, [0, 0, 1], 2), grid.layout(), 1),
        wide.run(&grid, &mut room, Threads::ONE),
        turned.run(&grid, &mut room, Threads::ONE),
        MapPlan::new(&[], grid.layout()),
        grid.slice(0, ..0)?.max(0),
        grid.quantiles(Axes::NONE, [0.5]),
        grid.reduce(ops::Reduce::new(|x: u8| x, u8::max, |x| x), SkipNan(0)),
        grid.compress(1, View::from(&[true])),
        grid.take_points(View::from(&[0, 0, 0])),
        grid.take_points(View::row_major(&[0, 0, 1, 3], [2, 2])?),
        grid.map_indexed(|[_], x| x),
        grid.to_tensor()?.copy_within([0..2, 0..2], [0, 2]),
        permute_in_place(&mut room, [2, 2], [1, 0], Threads::ONE),
        grid.cast::<f32>()?.normalize(ops::RmsNorm::new(-1.0), 1),
        grid.cast::<f32>()?.normalize(ops::RmsNorm::new(0.0).with_gain(&[1.0]), 1),
        long.argmax_into(0, ViewMut::row_major(&mut room[..1], [])?),
        grid.top_k(1, 4),
        grid.select_nth(1, 3),
        grid.quantile(1, 1.5),
        grid.take(1, View::from(&[0, -4])),
        grid.take_along_axis(1, View::from(&[0])),
        concatenate(0, &[grid.view(), grid.transpose()]),
        stack(0, &[grid.view(), grid.transpose()]),
        grid.slice(0, ..0)?.pad([(1, 0), (0, 0)], PadMode::Edge),
        "sse".parse::<SimdLevel>(),
    ];
    snapshot!("kernel_errors", lines);
    Ok(())
}
