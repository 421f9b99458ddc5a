//! What must not compile.
//!
//! Each rule is two doctests that differ in one line. The one that compiles shows that the other
//! fails because of that line. rustdoc also checks the error code where unstable features are on,
//! as they are in `cargo xtask sanitize`.

macro_rules! rules {
    ($($name:ident: $code:ident { $setup:literal, ok: $allowed:literal, not: $refused:literal })*) => {$(
        #[doc = concat!("```no_run\n", rules!(@program $setup, $allowed), "\n```")]
        #[doc = concat!("```compile_fail,", stringify!($code), "\n", rules!(@program $setup, $refused), "\n```")]
        mod $name {}
    )*};
    (@program $setup:literal, $line:literal) => {
        concat!(
            "use stridewise::prelude::*;\n",
            "fn send(_: impl Send) {}\n",
            "let mut data = vec![0_u8; 4];\n",
            $setup, "\n", $line
        )
    };
}

rules! {
    a_view_does_not_outlive_its_buffer: E0505 {
        "let view = View::from(&data[..]);",
        ok: "view.len(); drop(data);",
        not: "drop(data); view.len();"
    }
    a_buffer_has_one_mutable_view: E0499 {
        "let first = ViewMut::from(&mut data[..]);",
        ok: "drop(first); let second = ViewMut::from(&mut data[..]);",
        not: "let second = ViewMut::from(&mut data[..]); drop(first);"
    }
    a_shared_view_is_not_written: E0594 {
        "",
        ok: "ViewMut::from(&mut data[..])[[0]] = 1;",
        not: "View::from(&data[..])[[0]] = 1;"
    }
    a_mutable_view_is_not_cloned: E0599 {
        "let view = ViewMut::from(&mut data[..]);",
        ok: "view.view().clone();",
        not: "view.clone();"
    }
    a_mutable_accessor_is_not_copied: E0382 {
        "let mut view = ViewMut::from(&mut data[..]); let a = view.accessor_mut::<1>().unwrap();",
        ok: "let b = a.accessor(); (b.flip(0), b.flip(0));",
        not: "(a.flip(0), a.flip(0));"
    }
    any_byte_is_not_read_as_a_bool: E0277 {
        "",
        ok: "View::from(&data[..]).reinterpret::<i8>();",
        not: "View::from(&data[..]).reinterpret::<bool>();"
    }
    any_byte_is_not_written_to_a_bool: E0599 {
        "let mut truths = [true];",
        ok: "ViewMut::from(&mut truths).view().reinterpret::<u8>();",
        not: "ViewMut::from(&mut truths).reinterpret::<u8>();"
    }
    a_mutable_view_is_not_broadcast: E0599 {
        "let view = ViewMut::from(&mut data[..]);",
        ok: "view.view().broadcast_to([2, 4]);",
        not: "view.broadcast_to([2, 4]);"
    }
    a_mutable_view_has_no_windows: E0599 {
        "let view = ViewMut::from(&mut data[..]);",
        ok: "view.view().windows(0, 2, 1);",
        not: "view.windows(0, 2, 1);"
    }
    splitting_consumes_a_mutable_view: E0382 {
        "let mut view = ViewMut::from(&mut data[..]);",
        ok: "view.view_mut().split_at(0, 2); view.len();",
        not: "view.split_at(0, 2); view.len();"
    }
    a_mutable_view_is_invariant: E0597 {
        "let mut words: [&'static str; 1] = [\"\"]; let brief = String::new();
         fn put<'a>(mut view: ViewMut<'_, &'a str>, word: &'a str) { view[[0]] = word }
         let view: ViewMut<'_, &'static str> = ViewMut::from(&mut words[..]);",
        ok: "put(view, \"lasting\");",
        not: "put(view, &brief);"
    }
    a_view_of_cells_stays_on_its_thread: E0277 {
        "let mut cells = [std::cell::Cell::new(0)];",
        ok: "send(ViewMut::from(&mut cells[..]));",
        not: "send(View::from(&cells[..]));"
    }
    a_mutable_view_of_counted_pointers_stays_on_its_thread: E0277 {
        "",
        ok: "send(ViewMut::from(&mut [std::sync::Arc::new(0)][..]));",
        not: "send(ViewMut::from(&mut [std::rc::Rc::new(0)][..]));"
    }
    a_writing_cursor_is_consumed_by_a_jump: E0382 {
        "",
        ok: "let cursor = Lane::from(&data[..]).cursor(); let _ = (cursor + 1, cursor);",
        not: "let cursor = LaneMut::from(&mut data[..]).cursor(); let _ = (cursor + 1, cursor);"
    }
    a_writer_is_not_cloned: E0599 {
        "let writer = Output::<u8>::writer(&mut data[..]);",
        ok: "writer.position();",
        not: "writer.clone();"
    }
    output_is_sealed: E0277 {
        "use stridewise::output::{adaptors::Discard, plumbing::Destination};
         struct Own; impl Destination for Own { type Slot = u8; }
         trait Lookalike<T> { type Done; type Sink; fn into_sink(self) -> Self::Sink; }
         macro_rules! implement { ($name:ident) => { impl $name<u8> for Own {
             type Done = (); type Sink = Discard<u8>;
             fn into_sink(self) -> Discard<u8> { discard(4) }
         } } }",
        ok: "implement!(Lookalike);",
        not: "implement!(Output);"
    }
    mutable_tads_borrow_their_parent: E0502 {
        "let mut view = ViewMut::from(&mut data[..]); let tads = view.tads_mut(0).unwrap();",
        ok: "drop(tads); view[[0]];",
        not: "view[[0]]; drop(tads);"
    }
    a_kernel_does_not_write_its_input: E0502 {
        "let (input, mut other) = (View::from(&data[..]), [0_u8; 4]);",
        ok: "input.copy_cloned_into(&mut other[..]);",
        not: "input.copy_cloned_into(&mut data[..]);"
    }
    padding_is_not_copied_as_bytes: E0277 {
        "let padded = View::from(&[(0_u8, 0_u16)]);",
        ok: "padded.to_tensor_cloned();",
        not: "padded.to_tensor();"
    }
    a_kernel_closure_does_not_share_a_cell: E0277 {
        "let (cell, input) = (std::cell::Cell::new(0), View::from(&data[..]));",
        ok: "input.iter().for_each(|&value| cell.set(value));",
        not: "input.map(|value| cell.set(value));"
    }
}
