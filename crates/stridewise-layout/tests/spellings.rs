//! Patterns, Python's slices and the other ways to spell an operation, against the plain ways.

use proptest::prelude::*;
use stridewise_layout::{Layout, LayoutError, Shape};
use stridewise_testkit::{Rng, any_layout, arrange, config, offsets};

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_pattern_splits_permutes_repeats_and_merges(seed: u64) {
        let rng = &mut Rng::with_seed(seed);
        let (count, added) = (rng.usize(..7), rng.usize(..3));
        let sizes = Vec::from_iter((0..count + added).map(|_| rng.usize(1..4)));
        let names = Vec::from_iter((0..sizes.len()).map(|factor| format!("f{factor}")));
        // The text and the shape of some factors, cut into groups at random.
        let group = |factors: &[usize], rng: &mut Rng| -> (String, Vec<usize>) {
            let cuts = Vec::from_iter(sizes.iter().map(|_| rng.bool()));
            let spell = |group: &[usize]| {
                let words = Vec::from_iter(group.iter().map(|&factor| &*names[factor]));
                (format!("({})", words.join(" ")), group.iter().map(|&it| sizes[it]).product::<usize>())
            };
            factors.chunk_by(|_, &next| cuts[next]).map(spell).unzip()
        };
        let mut order = Vec::from_iter(0..sizes.len());
        let (input, from) = group(&order[..count], rng);
        rng.shuffle(&mut order);
        let (output, to) = group(&order, rng);
        let inferred = rng.usize(..=count);
        let given = (0..sizes.len()).filter(|&factor| factor != inferred || factor == count);
        let given = Vec::from_iter(given.map(|factor| (&*names[factor], sizes[factor])));

        let layout = arrange(&from, rng);
        let split = layout.reshape([&sizes[..count], &vec![1; added]].concat())?;
        let expected = split.broadcast_to(&sizes)?.permute(order)?;
        match (layout.rearrange(&format!("{input}->{output}"), given), expected.reshape(&to)) {
            (Ok(found), Ok(_)) => assert_eq!((found.shape(), offsets(&found)), (&to[..], offsets(&expected))),
            (Err(LayoutError::RearrangeNeedsCopy { .. }), Err(_)) => {}
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn an_ellipsis_is_the_other_axes(layout in any_layout()) {
        let same = |found: Layout, expected: Layout| {
            assert_eq!((found.shape(), offsets(&found)), (expected.shape(), offsets(&expected)));
        };
        same(layout.rearrange("... -> () ... 1", [])?, layout.insert_axis(0)?.insert_axis(-1)?);
        if layout.rank() >= 2 {
            same(layout.rearrange("\tä\u{a0}… b_2\r\n->b_2 ... ä ", [])?, layout.swap_axes(0, -1)?);
        }
        let flat = layout.rearrange("... -> (...)", []);
        assert_eq!(flat.is_ok(), layout.single_step().is_some());
    }
}

#[test]
fn a_pattern_may_have_more_factors_than_a_layout_has_axes() {
    let names = Vec::from_iter((0..100).map(|factor| format!("f{factor}")));
    let ones = Vec::from_iter(names[1..].iter().map(|name| (&**name, 1)));
    let (layout, all) = (Layout::row_major([5]).unwrap(), names.join(" "));
    assert_eq!(layout.rearrange(&format!("({all}) -> ({all})"), &ones), Ok(layout.clone()));
    let apart = layout.rearrange(&format!("({all}) -> {all}"), &ones);
    assert_eq!(apart, Err(LayoutError::RankTooLarge { rank: 100 }));
    let vast = layout.rearrange("a -> (a n m)", [("n", usize::MAX), ("m", 2)]);
    assert!(matches!(vast, Err(LayoutError::TooManyElements { .. })));
    assert_eq!(layout.rearrange(&format!("{:1024}", "a -> a"), []), Ok(layout));
}

#[test]
fn clamped_slices_are_pythons() {
    let bounds = || (-7..8).chain([i64::MIN, i64::MAX]).map(Some).chain([None]);
    for (extent, step) in (0..5).flat_map(|n| [i64::MIN, -2, -1, 1, 3, i64::MAX].map(|it| (n, it)))
    {
        let layout = Layout::row_major([extent as usize]).unwrap();
        for (start, end) in bounds().flat_map(|start| bounds().map(move |end| (start, end))) {
            let (first, last) = if step < 0 { (extent - 1, -1) } else { (0, extent) };
            let place = |bound: i64| {
                (if bound < 0 { bound + extent } else { bound })
                    .clamp(first.min(last), first.max(last))
            };
            let stop = end.map_or(last, place);
            let walk =
                std::iter::successors(Some(start.map_or(first, place)), |at| at.checked_add(step));
            let expected = walk.take_while(|&at| if step < 0 { at > stop } else { at < stop });
            let found = offsets(&layout.slice_clamped(0, start, end, step).unwrap());
            assert!(
                found.iter().map(|&at| at as i64).eq(expected),
                "{start:?}:{end:?}:{step} of {extent}"
            );
        }
        assert_eq!(layout.slice_clamped(0, 0, 1, 0), Err(LayoutError::ZeroStep { axis: 0 }));
    }
}

#[test]
fn ranges_and_extents_have_several_spellings() -> Result<(), LayoutError> {
    let layout = Layout::row_major([4, 6, 2])?;
    assert_eq!(layout.slice_each((1..3, .., ..=0))?, layout.slice_box([1..3, 0..6, 0..1])?);
    assert!(layout.slice_each((5.., .., ..)).is_err() && layout.slice_each((.., ..)).is_err());
    let height = layout.extent(0)?;
    assert_eq!(layout.reshape([height / 2, 2, Shape::INFER])?, layout.reshape([2, 2, -1])?);
    assert!(layout.reshape([Shape::INFER; 2]).is_err());
    Ok(())
}
