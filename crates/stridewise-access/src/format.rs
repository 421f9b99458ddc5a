//! Printing as nested rows.

use core::fmt::{self, Debug, Display, Formatter};

use crate::{ElementRef, LaneOf, Tensor, View, ViewOf};

/// A view with more elements than this is elided, and no more than this many are ever printed.
const MOST_ELEMENTS: usize = 1000;
/// How many entries an elided axis keeps at each end.
const EDGE: usize = 3;

struct Printer<'f, 'a, T> {
    f: &'f mut Formatter<'a>,
    element: fn(&T, &mut Formatter<'_>) -> fmt::Result,
    elide: bool,
    /// Bounds the output of a high rank with short axes, which `EDGE` alone does not.
    budget: usize,
}

impl<T> Printer<'_, '_, T> {
    fn rows(&mut self, view: &View<'_, T>, depth: usize) -> fmt::Result {
        let Some(&extent) = view.shape().first() else {
            self.budget -= 1;
            return (self.element)(&view[[]], self.f);
        };
        let gap = (self.elide && extent > 2 * EDGE).then(|| EDGE..extent - EDGE);
        self.f.write_str("[")?;
        let mut index = 0;
        while index < extent {
            match (index, view.rank()) {
                (0, _) => {}
                (_, 1) => self.f.write_str(", ")?,
                (_, 2) => write!(self.f, ",\n{:1$}", "", depth + 1)?,
                _ => write!(self.f, ",\n\n{:1$}", "", depth + 1)?,
            }
            let skipped = if self.budget == 0 { Some(index..extent) } else { gap.clone() };
            if let Some(skipped) = skipped.filter(|skipped| skipped.start == index) {
                self.f.write_str("...")?;
                index = skipped.end;
            } else {
                self.rows(&view.select(0, index).map_err(|_| fmt::Error)?, depth + 1)?;
                index += 1;
            }
        }
        self.f.write_str("]")
    }
}

fn print<T>(
    view: &View<'_, T>,
    f: &mut Formatter<'_>,
    element: fn(&T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    if view.is_empty() {
        return f.write_str("[]");
    }
    Printer { f, element, elide: view.len() > MOST_ELEMENTS, budget: MOST_ELEMENTS }.rows(view, 0)
}

/// Nested rows, elided above 1000 elements. Width and precision apply to each element.
impl<R: ElementRef<Element: Display>> Display for ViewOf<R> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(&self.view(), f, Display::fmt)
    }
}

/// Nested rows, then the layout.
impl<R: ElementRef<Element: Debug>> Debug for ViewOf<R> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(&self.view(), f, Debug::fmt)?;
        write!(f, " as {}", self.layout())
    }
}

impl<R: ElementRef<Element: Display>> Display for LaneOf<R> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(&self.lane().into(), f, Display::fmt)
    }
}

impl<R: ElementRef<Element: Debug>> Debug for LaneOf<R> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(&self.lane().into(), f, Debug::fmt)
    }
}

impl<T: Display> Display for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.view(), f)
    }
}

impl<T: Debug> Debug for Tensor<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Debug::fmt(&self.view(), f)
    }
}
