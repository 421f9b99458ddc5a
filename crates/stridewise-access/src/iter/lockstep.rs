//! Several views walked together.

use stridewise_index::LoopNest;
use stridewise_layout::{Layout, Shape};

use super::{Items, Iter};
use crate::{AccessError, ElementRef, IntoView, Result, ViewOf, origin::Origin};

/// Walks a tuple of two to six views together, in logical order, yielding a reference into each.
///
/// Shared views are broadcast to the common shape; mutable ones must have it already. The
/// [crate's example](crate) shows it.
#[inline]
pub fn lockstep<V: Operands>(views: V) -> Result<V::Iter> {
    views.lockstep()
}

mod sealed {
    pub trait Sealed {}
}

/// A tuple of two to six [`IntoView`]s.
pub trait Operands: sealed::Sealed {
    /// The [`Iter`] that yields a tuple of their references.
    type Iter: DoubleEndedIterator + ExactSizeIterator;

    #[doc(hidden)]
    fn lockstep(self) -> Result<Self::Iter>;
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

macro_rules! lockstep_of {
    ($count:literal: $($View:ident $at:tt),*) => {
        impl<$($View: IntoView),*> sealed::Sealed for ($($View,)*) {}

        impl<$($View: IntoView),*> Operands for ($($View,)*) {
            type Iter = Iter<Lockstep<($($View::Ref,)*), $count>, $count>;

            #[inline]
            fn lockstep(self) -> Result<Self::Iter> {
                let views = ($(self.$at.into_view(),)*);
                let shape = Shape::common([$(views.$at.shape()),*])?;
                let nest = LoopNest::logical([$(&broadcast(&views.$at, &shape)?),*])?;
                let origins = [$(views.$at.origin.cast()),*];
                // SAFETY: the views are consumed, and no element of a mutable one is repeated.
                Ok(unsafe { Iter::new(nest.offsets(), Lockstep { origins }) })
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
