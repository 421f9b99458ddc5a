//! Lanes and cursors, for positive, negative and zero strides.

use stridewise_access::*;
use stridewise_testkit::check_iterator;

const DATA: [i32; 13] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

fn each_lane(check: impl Fn(Lane<'_, i32>, &[i32])) {
    for (stride, len) in (-2..=2).flat_map(|stride| (0..4).map(move |len| (stride, len))) {
        let expected: Vec<i32> = (0..len).map(|index| 6 + index * stride).collect();
        check(Lane::new(&DATA, 6, len as usize, stride as isize).unwrap(), &expected);
    }
}

#[test]
fn lanes_iterate_flip_and_split() {
    each_lane(|lane, expected| {
        check_iterator(|| lane.iter().copied(), expected);
        assert!(lane.flip().iter().eq(expected.iter().rev()));
        for mid in 0..=lane.len() {
            let (front, back) = lane.split_at(mid).unwrap();
            assert!(front.iter().eq(&expected[..mid]) && back.iter().eq(&expected[mid..]));
            assert_eq!(lane.get(mid), expected.get(mid));
        }
        assert!(lane.split_at(lane.len() + 1).is_err());
    });
    assert!(Lane::new(&DATA, 1, 3, -1).is_err());
    assert!(Lane::new(&DATA, usize::MAX, 1, 1).is_err());
    assert!(LaneMut::new(&mut [0], 0, 2, 0).is_err());
}

#[test]
fn a_lane_fits_a_buffer_exactly_when_a_view_does() {
    let counts = [0, 1, 2, 7, 12, 13, 14, isize::MAX as usize, usize::MAX];
    for (first, len) in counts.into_iter().flat_map(|first| counts.map(|len| (first, len))) {
        for stride in [isize::MIN, -2, -1, 0, 1, 2, isize::MAX] {
            let layout = Layout::new([len], [stride], first.try_into().unwrap_or(isize::MAX));
            let view = layout.ok().and_then(|layout| View::new(&DATA, layout).ok());
            let expected = view.map(|view| (view.len(), view.get([len.max(1) - 1])));
            let lane = Lane::new(&DATA, first, len, stride).ok();
            assert_eq!(lane.map(|lane| (lane.len(), lane.iter().next_back())), expected);
        }
    }
}

#[test]
fn cursors_behave_as_integers_do() {
    each_lane(|lane, expected| {
        let (start, narrow) = (lane.cursor(), lane.cursor32().unwrap());
        assert_eq!(start.end() - start, expected.len() as isize);
        for (a, b) in (-2..6).flat_map(|a| (-2..6).map(move |b| (a, b))) {
            let (at_a, at_b) = (start + a, start - -b);
            assert_eq!((at_a - at_b, at_a.partial_cmp(&at_b)), (a - b, a.partial_cmp(&b)));
            assert_eq!(at_a == at_b, a == b);
            assert_eq!(at_a.get(b), expected.get((a + b) as usize));
            assert_eq!((narrow + a as i32).get(b as i32), at_a.get(b));
        }
    });
}

#[test]
fn a_writing_cursor_steps_both_ways() -> Result<(), AccessError> {
    let mut data = [0; 5];
    let mut cursor = LaneMut::new(&mut data, 4, 3, -2)?.cursor() + 2;
    *cursor = 1;
    cursor.step_back();
    cursor[-1] = 3;
    cursor -= 1;
    cursor.step();
    *cursor = 2;
    assert_eq!(data, [1, 0, 2, 0, 3]);
    Ok(())
}

#[test]
fn cursors_of_different_lanes_are_unordered() -> Result<(), AccessError> {
    let (a, b) = (Lane::new(&DATA, 0, 3, 1)?.cursor(), Lane::new(&DATA, 0, 3, 2)?.cursor());
    assert_eq!((a.partial_cmp(&b), a.distance_from(&b), a == b), (None, None, false));
    Ok(())
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_32_bit_cursor_refuses_what_it_cannot_reach() -> Result<(), AccessError> {
    let nothing = [(); 1 << 32];
    assert!(Lane::new(&nothing, 0, 2, i32::MAX as isize)?.cursor32().is_ok());
    assert!(Lane::new(&nothing, 0, 2, 1 << 31)?.cursor32().is_err());
    assert!(Lane::new(&DATA, 0, 1 << 31, 0)?.cursor32().is_err());
    Ok(())
}

#[test]
#[should_panic(expected = "index 13 is out of range for extent 13")]
fn dereferencing_the_end_panics() {
    let _ = *Lane::from(&DATA[..]).cursor().end();
}

#[test]
#[should_panic(expected = "overflows")]
fn a_position_never_wraps_back_into_range() {
    let _ = Lane::from(&DATA[..]).cursor32().unwrap() + i32::MAX + i32::MAX;
}
