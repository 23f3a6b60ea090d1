//! The ways in which bytes get into a device's buffers and out again.

use crossflop_backends::{Api, Backend, STAGING_BYTES, open};

use crate::common::{WGPU, device};

fn backends() -> impl Iterator<Item = (Api, Box<dyn Backend>)> {
    [Api::Cpu, WGPU, Api::OpenCl, Api::Cuda, Api::Hip]
        .into_iter()
        .filter_map(|api| Some((api, open(&device(api)?).unwrap())))
}

#[test]
fn a_fill_covers_its_span_and_nothing_else() {
    for (api, mut backend) in backends() {
        for (bytes, pattern) in [0, 4, 8, 12, 16_388, 100_000, 100_004, (40 << 20) + 4]
            .into_iter()
            .zip([*b"patterns", *b"fourfour"].into_iter().cycle())
        {
            let buffer = backend.alloc(bytes as u64 + 32).unwrap();
            let mut expected = vec![7; bytes + 32];
            backend.write(buffer, 0, &expected).unwrap();
            backend.fill(buffer.span(8, bytes as u64), pattern).unwrap();
            expected[8..][..bytes].iter_mut().enumerate().for_each(|(at, byte)| *byte = pattern[at % 8]);
            let mut found = vec![0; bytes + 32];
            backend.read(buffer, 0, &mut found).unwrap();
            assert!(found == expected, "{api}, {bytes} bytes");
            backend.free(buffer);
        }
    }
}

#[test]
fn what_is_stored_in_a_row_of_parts_is_fetched_as_it_was_made() {
    let lengths = [4, 0, 1 << 20, 12, STAGING_BYTES, 1 << 20, 1 << 20, 70_004];
    for (api, mut backend) in backends() {
        let buffer = backend.alloc(2 * STAGING_BYTES).unwrap();
        let mut end = 0;
        let spans = lengths.map(|bytes| {
            end += bytes.next_multiple_of(8);
            buffer.span(end - bytes.next_multiple_of(8), bytes)
        });
        for span in spans {
            let mut make = |bytes: &mut [u8]| {
                assert_eq!((bytes.len() as u64, bytes.as_ptr().addr() % 8), (span.bytes, 0), "{api}");
                (span.offset as u32..).zip(bytemuck::cast_slice_mut(bytes)).for_each(|(value, word)| *word = value);
            };
            backend.store(span, &mut make).unwrap();
        }
        for span in spans {
            let words: &[u32] = bytemuck::cast_slice(backend.fetch(span).unwrap());
            assert!(words.iter().copied().eq((span.offset as u32..).take(span.bytes as usize / 4)), "{api}, {span:?}");
        }
        assert!(backend.fetch(buffer.span(2 * STAGING_BYTES, 4)).is_err(), "{api}");
    }
}
