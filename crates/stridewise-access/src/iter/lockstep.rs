//! Several views walked together.

use stridewise_index::{LoopNest, Offsets};
use stridewise_layout::{Layout, Shape};

use self::sealed::Order;
use super::{Items, Iter};
use crate::{AccessError, ElementRef, IntoView, Result, ViewOf, origin::Origin};

/// Walks a tuple of two to six views together, in logical order, yielding a reference into each.
///
/// Shared views are broadcast to the common shape; mutable ones must have it already. The
/// [crate's example](crate) shows it. If the order does not matter, see [`lockstep_unordered`].
#[inline]
pub fn lockstep<V: Operands>(views: V) -> Result<V::Iter> {
    views.lockstep(Order::Logical)
}

/// [`lockstep`] in the order of memory, which is quicker unless the views are row-major.
///
/// It visits every position once, in an order that is not promised. Today that is upwards through
/// the memory of the first view that is not broadcast. `for_each` and `fold` are the quickest ways
/// through it, and with the feature `rayon` it has `into_par_iter`.
///
/// ```
/// use stridewise_access::{View, ViewMut, lockstep_unordered};
///
/// let (columns, mut scaled) = ([1, 2, 3, 4, 5, 6], [0; 6]);
/// let from = View::column_major(&columns, [2, 3])?;
/// let to = ViewMut::column_major(&mut scaled, [2, 3])?;
/// lockstep_unordered((to, from, View::from(&[1, 10, 100])))?.for_each(|(y, x, k)| *y = x * k);
/// assert_eq!(scaled, [1, 2, 30, 40, 500, 600]);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
#[inline]
pub fn lockstep_unordered<V: Operands>(views: V) -> Result<V::Iter> {
    views.lockstep(Order::Memory)
}

mod sealed {
    pub trait Sealed {}

    #[derive(Debug)]
    pub enum Order {
        Logical,
        Memory,
    }
}

/// A tuple of two to six [`IntoView`]s.
pub trait Operands: sealed::Sealed {
    /// The [`Iter`] that yields a tuple of their references.
    type Iter: DoubleEndedIterator + ExactSizeIterator;

    #[doc(hidden)]
    fn lockstep(self, order: Order) -> Result<Self::Iter>;
}

/// Makes [`Iter`] yield a tuple of references, one into each view.
#[derive(Debug)]
pub struct Lockstep<Refs, const N: usize> {
    origins: [Origin<Refs>; N],
}

fn broadcast<R: ElementRef>(view: &ViewOf<R>, shape: &[usize]) -> Result<Layout> {
    let layout = view.layout.broadcast_to(shape)?;
    if R::MUTABLE && layout.len() != view.len() {
        let (from, to) = (view.shape().to_vec(), shape.to_vec());
        return Err(AccessError::MutableBroadcast { from, to });
    }
    Ok(layout)
}

fn walk<const N: usize>(layouts: [&Layout; N], order: Order) -> Result<Offsets<N>> {
    let nest = LoopNest::logical(layouts)?;
    if let Order::Logical = order {
        return Ok(nest.offsets());
    }
    // A broadcast view would put the axes that it lacks innermost.
    let has_every_axis = |&view: &usize| nest.loops().iter().all(|each| each.strides[view] != 0);
    let leader = (0..N).find(has_every_axis).unwrap_or(0);
    Ok(nest.into_order_of(leader).offsets())
}

macro_rules! lockstep_of {
    ($count:literal: $($View:ident $at:tt),*) => {
        impl<$($View: IntoView),*> sealed::Sealed for ($($View,)*) {}

        impl<$($View: IntoView),*> Operands for ($($View,)*) {
            type Iter = Iter<Lockstep<($($View::Ref,)*), $count>, $count>;

            #[inline]
            fn lockstep(self, order: Order) -> Result<Self::Iter> {
                let views = ($(self.$at.into_view(),)*);
                let shape = Shape::common([$(views.$at.shape()),*])?;
                let walk = walk([$(&broadcast(&views.$at, &shape)?),*], order)?;
                let origins = [$(views.$at.origin.cast()),*];
                // SAFETY: the views are consumed, and no element of a mutable one is repeated.
                Ok(unsafe { Iter::new(walk, Lockstep { origins }) })
            }
        }

        // SAFETY: a duplicate has the same origins. An item is its position's elements, and is
        // `Clone` only if all of them are shared.
        unsafe impl<$($View: ElementRef),*> Items<$count> for Lockstep<($($View,)*), $count> {
            type Item = ($($View,)*);
            const VECTORISES: bool = true;

            fn duplicate(&self) -> Self {
                Lockstep { origins: self.origins }
            }

            #[inline(always)]
            unsafe fn item(&mut self, offsets: [isize; $count]) -> Self::Item {
                // SAFETY: each origin gets its own type back, and an offset of its own view.
                unsafe { ($(self.origins[$at].cast::<$View>().element(offsets[$at]),)*) }
            }
        }
    };
}

lockstep_of!(2: A 0, B 1);
lockstep_of!(3: A 0, B 1, C 2);
lockstep_of!(4: A 0, B 1, C 2, D 3);
lockstep_of!(5: A 0, B 1, C 2, D 3, E 4);
lockstep_of!(6: A 0, B 1, C 2, D 3, E 4, F 5);
