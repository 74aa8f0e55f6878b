//! Shared memory on Linux and macOS, through `shm_open`.

use std::fs::File;
use std::io;

use rustix::shm;

/// An open POSIX shared memory object. Callers check each range before they read or write it.
pub struct Segment {
    file: File,
    /// The object's name, with the one leading slash that POSIX requires.
    path: String,
}

impl Segment {
    pub fn open(name: &str) -> io::Result<Self> {
        let path = format!("/{}", name.trim_start_matches('/'));
        let file = shm::open(&path, shm::OFlags::RDWR, shm::Mode::empty())?.into();
        Ok(Self { file, path })
    }

    pub fn size_bytes(&self) -> io::Result<usize> {
        self.file
            .metadata()?
            .len()
            .try_into()
            .map_err(io::Error::other)
    }

    pub fn unlink(&self) {
        let _ = shm::unlink(&self.path);
    }
}

/// On Linux the segment is accessed as a file. If the client shrinks it, the access then fails with
/// an error, whereas access through a mapping would kill the process.
#[cfg(target_os = "linux")]
impl Segment {
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, bytes, offset as u64)
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(&self.file, bytes, offset as u64)
    }
}

#[cfg(not(target_os = "linux"))]
#[allow(
    unsafe_code,
    reason = "macOS gives access to shared memory only through a mapping"
)]
impl Segment {
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        let map = memmap2::MmapOptions::new()
            .len(offset + bytes.len())
            .map_raw(&self.file)?;
        // SAFETY: the range lies in the mapping, and macOS lets no segment shrink.
        unsafe {
            map.as_ptr()
                .add(offset)
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        };
        Ok(())
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let map = memmap2::MmapOptions::new()
            .len(offset + bytes.len())
            .map_raw(&self.file)?;
        // SAFETY: the range lies in the mapping, and macOS lets no segment shrink.
        unsafe {
            map.as_mut_ptr()
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    }
}
