//! Constructors, limits and the stored notation.

use stridewise_layout::{Axes, Layout, LayoutError, Overlap, Shape};
use stridewise_testkit::{CountingAllocator, allocated_by};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

type Outcome = Result<(), LayoutError>;

/// Users store this text. No row may ever change.
#[test]
fn notation_version_1_still_reads() -> Outcome {
    let stored: [(&str, &[usize], &[isize], isize); 7] = [
        ("(2,3):(3,1)+0", &[2, 3], &[3, 1], 0),
        ("(4,2,3):(1,12,-4)+8", &[4, 2, 3], &[1, 12, -4], 8),
        ("():()+5", &[], &[], 5),
        ("(0):(0)-3", &[0], &[0], -3),
        ("(2,3):(3,1)", &[2, 3], &[3, 1], 0),
        ("(5,):(+2,)+1", &[5], &[2], 1),
        (" ( 2 , 3 ) : ( 3 , -1 ) + 2\r\n", &[2, 3], &[3, -1], 2),
    ];
    for (text, shape, strides, offset) in stored {
        assert_eq!(text.parse::<Layout>()?, Layout::new(shape, strides, offset)?);
    }
    Ok(())
}

#[test]
fn malformed_text_is_refused() {
    let rank_65 = format!("({0}):({0})", "1,".repeat(65));
    let huge = format!("({}):(1)", "9".repeat(60));
    for text in [
        "",
        "(2,3)",
        "(2):(1,1)",
        "(-2):(1)",
        "(2):(1)+",
        "(2):(1)7",
        "(,):()",
        "(2 3):(1)",
        "(é):(1)",
        &rank_65,
        &huge,
    ] {
        assert!(text.parse::<Layout>().is_err(), "{text}");
    }
}

#[test]
fn constructors_give_the_usual_strides() -> Outcome {
    assert_eq!(Layout::row_major([2, 0, 3])?.strides(), [3, 3, 1]);
    assert_eq!(Layout::column_major([2, 3, 4])?.strides(), [1, 2, 6]);
    assert_eq!(Layout::padded([2, 3, 4], [20, 5])?.strides(), [20, 5, 1]);
    assert!(Layout::padded([2, 3, 4], [14, 5]).is_err());
    assert_eq!(Layout::from_byte_strides([2, 1], [-8, 3], 8, 4)?.to_string(), "(2,1):(-2,0)+2");
    assert!(Layout::from_byte_strides([2], [6], 0, 4).is_err());
    assert!(Layout::from_byte_strides([2], [4], 0, 0).is_err());
    assert_eq!(Shape::common([&[0, 1][..], &[1, 3], &[]])?, [0, 3]);
    assert!(Shape::common([[2], [3]]).is_err());
    Ok(())
}

#[test]
fn limits_are_exact() -> Outcome {
    const MAX: isize = isize::MAX;
    assert_eq!(Layout::row_major([1; 64])?.flip(63)?.rank(), 64);
    assert_eq!(Layout::row_major([1; 65]), Err(LayoutError::RankTooLarge { rank: 65 }));
    assert!(Layout::row_major([1; 64])?.insert_axis(0).is_err());
    assert_eq!(Axes::new(Axes::ALL, 64)?.len(), 64);
    assert_eq!(Layout::row_major([MAX as usize])?.span(), Some(0..=MAX - 1));
    assert!(Layout::row_major([0, MAX as usize, 2]).is_err());
    assert!(Layout::new([2], [MAX], 1).is_err());
    let widest = Layout::new([2, 2], [MAX, isize::MIN], 0)?;
    assert_eq!((widest.span(), widest.self_overlap()), (Some(isize::MIN..=MAX), Overlap::No));
    assert_eq!(widest.overlap(&widest), Overlap::Yes);
    assert!(widest.flip(1).is_err());
    assert!(widest.slice(0, ..=usize::MAX).is_err());
    assert!(widest.stride(usize::MAX).is_err());
    assert_eq!(widest.slice_step(0, .., isize::MIN)?.offset(), MAX);
    assert!(Layout::row_major([0, 3])?.reshape([0, -1]).is_err());
    Ok(())
}

#[test]
fn a_spent_work_limit_gives_unknown() -> Outcome {
    let tangled = Layout::new([5, 5, 5], [101, 127, 173], 0)?;
    assert_eq!(tangled.self_overlap(), Overlap::No);
    let hard = Layout::new([2; 16], std::array::from_fn::<_, 16, _>(|n| (1 << 26) + (1 << n)), 0)?;
    assert_eq!(hard.self_overlap_within(10), Overlap::Unknown);
    assert_eq!(hard.self_overlap_within(u64::MAX), Overlap::No);
    Ok(())
}

#[test]
fn rank_8_needs_no_heap() {
    let algebra = || {
        let layout = Layout::row_major([2; 8])?.permute((0..8).rev())?.flip(3)?.select(0, 1)?;
        let layout = layout.windows(0, 1, 1)?.diagonal(1, 2, 0)?.insert_axis(-1)?.coalesce();
        Ok::<_, LayoutError>((layout.reshape(layout.shape())?, layout.overlap(&layout)))
    };
    assert_eq!(allocated_by(|| algebra().unwrap()), 0);
}

#[test]
fn a_refused_index_is_named_as_it_was_given() -> Result<(), LayoutError> {
    let grid = Layout::row_major([2, 3])?;
    for (refusal, index) in [
        (grid.select(1, -4), "-4".into()),
        (grid.select(1, i64::MIN), i64::MIN.to_string()),
        (grid.select(1, i64::MAX), i64::MAX.to_string()),
        (grid.select(1, usize::MAX), usize::MAX.to_string()),
    ] {
        let message = format!("index {index} is out of range for axis 1 of extent 3");
        assert_eq!(refusal.unwrap_err().to_string(), message);
    }
    assert!(Layout::row_major([0])?.select(0, -1).is_err());
    Ok(())
}
