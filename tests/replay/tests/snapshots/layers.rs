use stridewise::{Index, Result, index::LoopNest, prelude::*};

use crate::layout;

#[test]
fn layouts() -> Result<()> {
    let cube = Layout::row_major([2, 3, 4])?;
    let lines = table![
        Layout::row_major([])?,
        Layout::row_major([2, 0, 4])?,
        Layout::column_major([2, 3, 4])?,
        Layout::with_axis_order([2, 3, 4], [1, 2, 0])?,
        cube,
        cube.permute([2, 0, 1])?.flip(-1)?,
        cube.transpose(),
        cube.slice(1, 1..)?,
        cube.slice_step(2, 0..4, -2)?,
        cube.slice_box([1..2, 0..2, 1..3])?,
        cube.select(1, 2)?,
        cube.insert_axis(1)?,
        cube.broadcast_to([5, 2, 3, 4])?,
        cube.diagonal(1, 2, 1)?,
        cube.windows(2, 3, 1)?,
        cube.reshape([-1, 2])?,
        cube.slice(2, ..2)?.coalesce(),
        cube.split_at(2, 1)?.1,
    ];
    snapshot!("layouts", lines);
    Ok(())
}

#[test]
fn index_tables() -> Result<()> {
    let mut lines = vec![];
    for text in ["():()+3", "(2,3):(3,1)", "(2,3):(1,2)", "(2,2,2):(1,-8,2)+8", "(2,2):(0,1)"] {
        let layout = layout(text);
        let (logical, unordered) = (LoopNest::logical([&layout])?, LoopNest::unordered([&layout])?);
        lines.push(format!("{layout}\n    in order: {logical}\n    in any order: {unordered}"));
        for linear in 0..layout.len() {
            lines.push(format!("    {}", Index::from_position(&layout, linear)?));
        }
    }
    snapshot!("index_tables", lines);
    Ok(())
}

#[test]
fn tad_packs() -> Result<()> {
    let mut lines = vec![];
    for parent in ["(2,3,2):(6,2,1)", "(2,3,2):(1,-2,6)+4", "(2,0,2):(2,2,1)"].map(layout) {
        for axes in [&[][..], &[0], &[-1], &[2, 0], &[0, 1, 2]] {
            for keep_unities in [false, true] {
                let descriptor = TadDescriptor::new(&parent, axes)?.with_keep_unities(keep_unities);
                let pack = TadPack::new(descriptor).with_table()?;
                let table = pack.table().unwrap();
                lines.push(format!("{}\n    {pack}: {table:?}", pack.descriptor()));
            }
        }
    }
    snapshot!("tad_packs", lines);
    Ok(())
}

#[test]
fn printed_views() -> Result<()> {
    let data: Vec<u16> = (0..3000).collect();
    let view = |text| View::new(&data, layout(text));
    let texts = ["():()+7", "(0,3):(3,1)", "(2,2,3):(1,-6,2)+6", "(50,60):(60,1)"];
    let mut lines = vec![];
    for text in texts {
        lines.push(format!("{text}\n{}", view(text)?));
    }
    snapshot!("printed_views", lines);
    Ok(())
}
