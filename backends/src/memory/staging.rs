//! Host memory that a device reaches at its link's speed, through which its arrays are made and read.

use std::ops::DerefMut;

use crate::{Error, Result};

/// The most that one [`store`](crate::Backend::store) or [`fetch`](crate::Backend::fetch) moves.
pub const STAGING_BYTES: u64 = 32 << 20;

/// The size to allocate for staging so many bytes. Locking pages is slow, so a small case gets few.
pub(crate) fn room_for(bytes: u64) -> Result<u64> {
    if bytes > STAGING_BYTES {
        return Err(Error::Failed(format!("{bytes} bytes are too many to stage at once")));
    }
    Ok(bytes.next_power_of_two().max(1 << 16))
}

/// Two stretches of page-locked memory: the host fills one while the device reads the other.
pub(crate) struct Staging<T> {
    idle: Option<T>,
    busy: Option<T>,
}

impl<T: DerefMut<Target = [u8]>> Staging<T> {
    pub fn new() -> Self {
        Self { idle: None, busy: None }
    }

    /// Gives so many bytes that no upload is reading.
    pub fn idle(&mut self, bytes: u64, alloc: impl FnOnce(u64) -> Result<T>) -> Result<&mut [u8]> {
        let memory = match self.idle.take().filter(|memory| memory.len() as u64 >= bytes) {
            Some(memory) => memory,
            None => alloc(room_for(bytes)?)?,
        };
        Ok(&mut self.idle.insert(memory)[..bytes as usize])
    }

    /// To be called when the idle bytes are being uploaded, and the upload before them has ended.
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.idle, &mut self.busy);
    }
}

/// The offsets and lengths of copies that spread the `seed` bytes at a span's start over all its
/// `bytes`. Each is from the start, and doubles what is filled until it is `most` bytes long.
pub(crate) fn doublings(seed: u64, bytes: u64, most: u64) -> impl Iterator<Item = (u64, u64)> {
    let length = move |done: u64| done.min(most).min(bytes.saturating_sub(done));
    std::iter::successors(Some(seed), move |&done| Some(done + length(done)))
        .map(move |done| (done, length(done)))
        .take_while(|&(_, length)| length > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doublings_cover_a_span_and_no_more() {
        assert_eq!(doublings(8, 100, 32).collect::<Vec<_>>(), [(8, 8), (16, 16), (32, 32), (64, 32), (96, 4)]);
        assert_eq!(doublings(8, 8, 32).chain(doublings(8, 4, 32)).count(), 0);
    }
}
