//! Shared memory on Windows, through a named file mapping.
#![allow(unsafe_code, reason = "shared memory has no safe interface on Windows")]

use std::io;

use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Memory::{
    FILE_MAP_WRITE, MEMORY_BASIC_INFORMATION, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile,
    OpenFileMappingW, UnmapViewOfFile, VirtualQuery,
};

/// A view of a whole file mapping. Callers check each range before they read or write it.
pub struct Segment {
    /// The start of the view. Any thread may use the view, but a pointer would not be `Send`.
    address: usize,
    size_bytes: usize,
}

impl Segment {
    pub fn open(name: &str) -> io::Result<Self> {
        let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
        // SAFETY: the name ends in a zero, and each result is checked before it is used.
        unsafe {
            let mapping = OpenFileMappingW(FILE_MAP_WRITE, 0, name.as_ptr());
            if mapping.is_null() {
                return Err(io::Error::last_os_error());
            }
            let view = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0).Value;
            // `CloseHandle` could overwrite the last error, so the error is read first.
            let error = io::Error::last_os_error();
            // The view keeps the mapping alive.
            CloseHandle(mapping);
            if view.is_null() {
                return Err(error);
            }
            let mut region = MEMORY_BASIC_INFORMATION::default();
            VirtualQuery(view, &mut region, size_of_val(&region));
            Ok(Self {
                address: view as usize,
                size_bytes: region.RegionSize,
            })
        }
    }

    pub fn size_bytes(&self) -> io::Result<usize> {
        Ok(self.size_bytes)
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        // SAFETY: the caller has checked the range against the view, whose size never changes.
        unsafe {
            (self.address as *const u8)
                .add(offset)
                .copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        };
        Ok(())
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        // SAFETY: the caller has checked the range against the view, whose size never changes.
        unsafe {
            (self.address as *mut u8)
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    }

    /// Does nothing, because Windows removes a mapping when its last user closes it.
    pub fn unlink(&self) {}
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the address of a view that nothing else uses.
        unsafe {
            UnmapViewOfFile(MEMORY_MAPPED_VIEW_ADDRESS {
                Value: self.address as _,
            })
        };
    }
}
