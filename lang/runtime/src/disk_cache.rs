//! Serialised executables on disk. Any fault is a miss, and the next compile writes the entry anew.
//!
//! An entry is `<key>.exe`: a magic line, a BLAKE3 checksum of the key and the payload, the payload.

use crate::Key;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

const MAGIC: &[u8] = b"anvl executable 3\n";
const PARTIAL: &str = ".anvl-partial-";

pub struct DiskCache {
    folder: PathBuf,
    limit: u64,
    /// What may still be written before the folder is measured again.
    allowance: Mutex<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DiskUsage {
    pub entries: usize,
    pub bytes: u64,
}

struct Listed {
    path: PathBuf,
    bytes: u64,
    used_at: SystemTime,
}

fn checksum(key: &Key, payload: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(key.0.as_bytes()).update(payload).finalize()
}

impl DiskCache {
    pub fn new(folder: PathBuf, limit: u64) -> DiskCache {
        DiskCache { folder, limit, allowance: Mutex::new(0) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{}.exe", key.0.to_hex()))
    }

    pub(crate) fn contains(&self, key: &Key) -> bool {
        self.path(key).is_file()
    }

    pub(crate) fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let metadata = file.metadata().ok()?;
        // An entry is machine code, so one that someone else could have written is not run.
        let private = metadata.uid() == crate::system::user_id() && metadata.mode() & 0o022 == 0;
        if !metadata.is_file() || !private || metadata.len() > self.limit {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (sum, payload) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if checksum(key, payload) != *sum {
            return None;
        }
        file.set_modified(SystemTime::now()).ok();
        Some(payload.to_vec())
    }

    pub(crate) fn store(&self, key: &Key, payload: &[u8]) -> io::Result<()> {
        let bytes = (MAGIC.len() + blake3::OUT_LEN + payload.len()) as u64;
        if bytes > self.limit {
            return Ok(());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.make_room(bytes);
        let mut file = tempfile::Builder::new().prefix(PARTIAL).tempfile_in(&self.folder)?;
        file.write_all(&[MAGIC, checksum(key, payload).as_bytes(), payload].concat())?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the least recently used entries until `bytes` more fit.
    fn make_room(&self, bytes: u64) {
        let mut allowance = self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(left) = allowance.checked_sub(bytes) {
            *allowance = left;
            return;
        }
        let abandoned = |file: &Listed| file.used_at.elapsed().is_ok_and(|age| age > Duration::from_secs(60));
        for file in self.list(|name| name.starts_with(PARTIAL)).into_iter().filter(abandoned) {
            fs::remove_file(file.path).ok();
        }
        let mut entries = self.entries();
        entries.sort_by_key(|entry| entry.used_at);
        let mut total = bytes + entries.iter().map(|entry| entry.bytes).sum::<u64>();
        // A little slack saves measuring at every store; not much, since other processes write too.
        let slack = self.limit / 64;
        for entry in entries {
            if total + slack > self.limit && fs::remove_file(entry.path).is_ok() {
                total -= entry.bytes;
            }
        }
        *allowance = self.limit.saturating_sub(total).min(slack);
    }

    fn list(&self, wanted: impl Fn(&str) -> bool) -> Vec<Listed> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some(Listed { path: file.path(), bytes: metadata.len(), used_at: metadata.modified().ok()? })
        };
        files.filter(|file| file.file_name().to_str().is_some_and(&wanted)).filter_map(describe).collect()
    }

    /// Only files named as ours, since the folder may hold others.
    fn entries(&self) -> Vec<Listed> {
        self.list(|name| name.strip_suffix(".exe").is_some_and(|stem| blake3::Hash::from_hex(stem).is_ok()))
    }

    pub fn usage(&self) -> DiskUsage {
        let entries = self.entries();
        DiskUsage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.bytes).sum() }
    }

    pub fn clear(&self) -> io::Result<()> {
        let removals = self.entries().into_iter().map(|entry| fs::remove_file(entry.path));
        removals.filter(|removal| !matches!(removal, Err(e) if e.kind() == io::ErrorKind::NotFound)).collect()
    }
}
