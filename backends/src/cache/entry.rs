//! One file of the cache, which several processes may share.
//!
//! The file holds the compiler's output, the compiler's identity, the output's length, and a digest of those three.
//! The output comes first because a loader ignores what follows a library. The digest is there because a loader can
//! crash on a library that is damaged.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{Component, Error, Result};

/// 128-bit FNV-1a, which is the same on every machine and with every Rust.
#[derive(Clone, Copy, derive_more::Display)]
#[display("{_0:032x}")]
pub(super) struct Digest(u128);

impl Digest {
    pub const EMPTY: Self = Self(0x6C62_272E_07BB_0142_62B8_2175_6295_C58D);

    /// The length goes in too, so that parts cannot run into each other.
    pub fn with(self, part: impl AsRef<[u8]>) -> Self {
        const PRIME: u128 = (1 << 88) + 0x13B;
        let (part, length) = (part.as_ref(), (part.as_ref().len() as u64).to_le_bytes());
        Self(length.iter().chain(part).fold(self.0, |hash, &byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME)))
    }
}

pub(super) fn signature(Component { name, version, path }: &Component) -> String {
    format!("{name}\0{}\0{}", version.as_deref().unwrap_or_default(), path.display())
}

pub(crate) struct Entry {
    pub bytes: Vec<u8>,
    pub(super) compiler: Component,
    /// Where the entry is kept, or why it is not.
    pub(super) file: Result<PathBuf>,
}

/// Writes a file so that it appears whole or not at all, and a process that has the old one loaded keeps that.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    // The file is made as any other is, and not for its owner alone, so that users can share a cache.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

impl Entry {
    /// Gives `None` if the file is missing or damaged, or belongs to another key.
    pub(super) fn read(file: PathBuf, key: Digest) -> Option<Self> {
        let contents = fs::read(&file).ok()?;
        let (sealed, _) =
            contents.split_last_chunk().filter(|(sealed, seal)| key.with(sealed).0.to_le_bytes() == **seal)?;
        let (both, length) = sealed.split_last_chunk()?;
        let (bytes, signature) = both.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let mut parts = str::from_utf8(signature).ok()?.splitn(3, '\0');
        let (name, version, path) = (parts.next()?.into(), parts.next()?, parts.next()?.into());
        let compiler = Component { name, version: (!version.is_empty()).then(|| version.into()), path };
        Some(Self { bytes: bytes.into(), compiler, file: Ok(file) })
    }

    pub(super) fn write(file: Result<PathBuf>, key: Digest, bytes: Vec<u8>, compiler: Component) -> Self {
        let mut contents = [&bytes, signature(&compiler).as_bytes(), &(bytes.len() as u64).to_le_bytes()].concat();
        contents.extend(key.with(&contents).0.to_le_bytes());
        let file = file.and_then(|file| match replace(&file, &contents) {
            // Windows does not replace a library that another process has just made and loaded.
            Err(error) if Self::read(file.clone(), key).is_none() => Err(Error::Invalid(format!(
                "cannot write {}: {error}: name another cache folder in CROSSFLOP_CACHE",
                file.display()
            ))),
            _ => Ok(file),
        });
        Self { bytes, compiler, file }
    }
}
