//! Any layout, then any chain of view operations.

use stridewise::{Layout, View, ViewMut, access::AccessError};
use stridewise_testkit::{arrange, offsets};

use super::{
    choices::Choices,
    dense::{Dense, replacing, splicing},
};

/// The most elements of a view: past the kernels' tile sizes, yet quick for the oracle.
const MOST_ELEMENTS: usize = 12_000;
const MOST_BUFFER: i128 = 1 << 17;

/// The lowest and highest offset, in arithmetic that cannot wrap.
pub fn exact_span(shape: &[usize], strides: &[isize], offset: isize) -> Option<[i128; 2]> {
    let reaches = || shape.iter().zip(strides).map(|(&n, &s)| (n as i128 - 1) * s as i128);
    let end = |side: fn(i128, i128) -> i128| {
        reaches().fold(offset as i128, |end, reach| end.saturating_add(side(reach, 0)))
    };
    (!shape.contains(&0)).then(|| [end(i128::min), end(i128::max)])
}

fn any_shape(choices: &mut Choices) -> Vec<usize> {
    let mut room = MOST_ELEMENTS;
    let rank = choices.pick(&[2, 1, 2, 3, 3, 4, 5, 0, 10]);
    let mut extent = |_| {
        let most = choices.pick(&[4, 4, 20, 70, 255, 4100]);
        let extent = if choices.rarely() { 0 } else { (1 + choices.up_to(most)).min(room) };
        room /= extent.max(1);
        extent
    };
    (0..rank).map(&mut extent).collect()
}

/// Checks that a layout is refused exactly when an offset would not fit.
fn any_layout(choices: &mut Choices) -> Option<Layout> {
    let shape = any_shape(choices);
    if !choices.flag() {
        return Some(arrange(&shape, &mut choices.rng()));
    }
    let stride = |_| match choices.rarely() {
        true => choices.pick(&[isize::MIN, isize::MAX, isize::MAX / 2, isize::MIN / 3]),
        false => choices.signed(3) + choices.signed(3) * choices.pick(&[0, 7, 64]),
    };
    let strides: Vec<isize> = shape.iter().map(stride).collect();
    let lowest = exact_span(&shape, &strides, 0).map_or(0, |[low, _]| low);
    let offset = (-lowest) as isize ^ choices.pick(&[0, 0, 0, 0, 0, 1, 5, isize::MIN]);

    let layout = Layout::new(&shape, &strides, offset);
    let ends = exact_span(&shape, &strides, offset).unwrap_or_default();
    let fits = ends.iter().all(|&end| isize::try_from(end).is_ok());
    assert_eq!(layout.is_ok(), fits, "{shape:?}:{strides:?}{offset:+}");
    layout.ok()
}

/// The layout at the end of the chain, within a buffer of modest size.
pub fn chain(choices: &mut Choices) -> Option<Layout> {
    let layout = any_layout(choices)?;
    let span = exact_span(layout.shape(), layout.strides(), layout.offset());
    let needed = span.map_or(0, |[_, high]| high + 1);
    let len = (needed - i128::from(choices.rarely())).clamp(0, MOST_BUFFER);

    // Each element is its own offset.
    let mut buffer: Vec<u32> = (0..len as u32).collect();
    let view = View::new(&buffer, layout.clone());
    assert_eq!(view.is_ok(), span.is_none_or(|[low, high]| low >= 0 && high < len), "{layout}");
    let mut view = view.ok()?;
    let values = offsets(&layout).into_iter().map(|offset| offset as f64).collect();
    let mut model = Dense { shape: layout.shape().to_vec(), values };

    for _ in 0..choices.up_to(5) {
        match step(&view, &model, choices) {
            (Ok(next), Some(expected)) => (view, model) = (next, expected),
            (Err(_), None) => {}
            (found, _) => panic!("{} gave {:?}", view.layout(), found.map(|v| v.layout().clone())),
        }
        let values = view.iter().map(|&offset| offset.into()).collect();
        assert!(Dense { shape: view.shape().to_vec(), values } == model, "{}", view.layout());
    }

    let layout = view.layout().clone();
    model.values.sort_by(f64::total_cmp);
    let repeats = model.values.windows(2).any(|pair| pair[0] == pair[1]);
    assert!(!repeats || ViewMut::new(&mut buffer, layout.clone()).is_err(), "{layout} aliases");
    Some(layout)
}

/// One operation on the view and on the model, which gives `None` if the view must refuse.
fn step<'a>(
    view: &View<'a, u32>,
    model: &Dense,
    choices: &mut Choices,
) -> (Result<View<'a, u32>, AccessError>, Option<Dense>) {
    let (shape, rank) = (&model.shape[..], model.shape.len());
    let axis = choices.index(rank);
    let Some(&extent) = shape.get(axis) else { return (view.flip(axis), None) };
    let room = MOST_ELEMENTS / shape.iter().map(|&extent| extent.max(1)).product::<usize>();
    let moved = |len, source: &dyn Fn(usize) -> usize| {
        model.gather(&replacing(shape, axis, len), |at| replacing(at, axis, source(at[axis])))
    };
    match choices.up_to(8) {
        0 => (view.flip(axis), Some(moved(extent, &|index| extent - 1 - index))),
        1 => {
            let mut order: Vec<usize> = (0..rank).collect();
            choices.rng().shuffle(&mut order);
            let permuted: Vec<_> = order.iter().map(|&from| shape[from]).collect();
            let place = |from| order.iter().position(|&other| other == from).unwrap();
            let expected = model.gather(&permuted, |at| (0..rank).map(|a| at[place(a)]).collect());
            (view.permute(order), Some(expected))
        }
        2 => {
            let end = extent + usize::from(choices.rarely()) - choices.up_to(extent);
            let start = choices.up_to(end.min(9));
            let step = choices.pick(&[1, 2, -1, -2, 3, -5, 0, isize::MAX, isize::MIN]);
            let expected = (step != 0 && end <= extent).then(|| {
                let kept: Vec<_> = match step > 0 {
                    true => (start..end).step_by(step.unsigned_abs()).collect(),
                    false => (start..end).rev().step_by(step.unsigned_abs()).collect(),
                };
                moved(kept.len(), &|index| kept[index])
            });
            (view.slice_step(axis, start..end, step), expected)
        }
        3 => {
            let index = choices.index(extent);
            let expected = (index < extent).then(|| model.reduce(axis, |lane| lane[index]));
            (view.select(axis, index), expected)
        }
        4 => {
            let copies = choices.up_to(room.min(40));
            let wider = splicing(shape, axis, &[copies, extent]);
            let expected = model.gather(&wider, |at| splicing(at, axis, &[]));
            (view.insert_axis(axis).and_then(|view| view.broadcast_to(wider)), Some(expected))
        }
        5 => {
            let (size, step) = (choices.up_to(room.min(9)), choices.up_to(4));
            let expected = (size <= extent && step > 0).then(|| {
                let count = (extent - size) / step + 1;
                model.gather(&[&replacing(shape, axis, count)[..], &[size]].concat(), |at| {
                    replacing(&at[..rank], axis, at[axis] * step + at[rank])
                })
            });
            (view.windows(axis, size, step), expected)
        }
        6 => {
            let (other, shift) = (choices.index(rank), choices.signed(3));
            let expected = (other < rank && other != axis).then(|| {
                let (down, across) = ((-shift).max(0) as usize, shift.max(0) as usize);
                let len = extent.saturating_sub(down).min(shape[other].saturating_sub(across));
                let kept = (0..rank).filter(|&kept| kept != axis && kept != other);
                let result: Vec<_> = kept.map(|kept| shape[kept]).chain([len]).collect();
                model.gather(&result, |at| {
                    let (mut rest, along) = (at.iter(), at[rank - 2]);
                    let index = |from| match from {
                        _ if from == axis => along + down,
                        _ if from == other => along + across,
                        _ => *rest.next().unwrap(),
                    };
                    (0..rank).map(index).collect()
                })
            });
            (view.diagonal(axis, other, shift), expected)
        }
        7 => {
            // Splitting an axis never needs a copy.
            let inner = 1 + choices.up_to(7);
            let split = splicing(shape, axis, &[extent / inner, inner]);
            let fits = split.iter().product::<usize>() == model.values.len();
            (view.reshape(split.iter().copied()), fits.then(|| model.reshaped(&split)))
        }
        _ => {
            let merged = view.coalesce();
            let expected = model.reshaped(merged.shape());
            (Ok(merged), Some(expected))
        }
    }
}
