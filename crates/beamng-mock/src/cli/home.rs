//! `home`: makes a folder that clients take for an installation of the game.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The paths at which clients look for the game's executable, on Linux and on Windows
/// (beamng/filesystem.py).
pub const EXECUTABLES: [&str; 8] = [
    "BinLinux/BeamNG.tech.x64",
    "BinLinux/BeamNG.x64",
    "BinLinux/BeamNG.drive.x64",
    "Bin64/BeamNG.tech.x64.exe",
    "Bin64/BeamNG.x64.exe",
    "Bin64/BeamNG.drive.x64.exe",
    "BeamNG.tech.exe",
    "BeamNG.drive.exe",
];
/// The licence file, which scripts and BeamNGpy 1.21 (main.py) look for. The mock's is empty.
const LICENCE: &str = "tech.key";
/// Every release of the mock contains this text, and recognises a copy of any other release by it.
/// The text must therefore never change.
const SIGNATURE: &[u8] = b"an executable of beamng-mock, and not of the game";

/// Makes `dir` a home folder, and returns its absolute path. Writes nothing if `dir` holds files of
/// the real game.
pub fn create(dir: &Path) -> Result<PathBuf, String> {
    for name in EXECUTABLES.into_iter().chain([LICENCE]) {
        if !may_replace(&dir.join(name), name == LICENCE) {
            let dir = dir.display();
            return Err(format!(
                "{dir} looks like a real installation, since it holds {name}; choose another folder"
            ));
        }
    }
    write_files(dir)
        .map_err(|error| format!("cannot make a home folder in {}: {error}", dir.display()))
}

/// Returns the home folder that `executable` lies in, if its path ends in one of [`EXECUTABLES`].
pub fn containing(executable: &Path) -> Option<&Path> {
    let name = EXECUTABLES.iter().find(|name| executable.ends_with(name))?;
    let depth = name.split('/').count();
    executable
        .ancestors()
        .nth(depth)
        .filter(|home| !home.as_os_str().is_empty())
}

/// Locks the user folder inside the home folder of `executable`, and returns its path and the lock.
/// Returns `None` if there is no home folder, it is read-only, or another launch holds the lock.
///
/// The game's user folder outlives a run, so that of a launched mock does too. Only one launch at a
/// time may use it, since parallel tests would load each other's scenarios.
pub fn claim_user_folder(executable: &Path) -> Option<(PathBuf, fs::File)> {
    let folder = containing(executable)?.join("user");
    fs::create_dir_all(&folder).ok()?;
    let lock = fs::File::create(folder.join(".lock")).ok()?;
    lock.try_lock().ok()?;
    Some((folder, lock))
}

/// Whether `path` is absent or was made by the mock, and so is no part of a real installation.
fn may_replace(path: &Path, is_licence: bool) -> bool {
    match fs::read(path) {
        Ok(bytes) if is_licence => bytes.is_empty(),
        // `black_box` makes sure that the signature is in this binary, whatever the optimiser does.
        Ok(bytes) => memchr::memmem::find(&bytes, std::hint::black_box(SIGNATURE)).is_some(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            match fs::read_link(path) {
                // A dangling link is the mock's if it pointed at the mock.
                Ok(target) => target.ends_with("beamng-mock"),
                Err(_) => true,
            }
        }
        Err(_) => false,
    }
}

/// Links or copies this program to each of [`EXECUTABLES`], and writes the licence file. Returns
/// the absolute path of `dir`.
fn write_files(dir: &Path) -> io::Result<PathBuf> {
    let dir = std::path::absolute(dir)?;
    let mut program = std::env::current_exe()?.canonicalize()?;
    for path in EXECUTABLES.map(|name| dir.join(name)) {
        fs::create_dir_all(path.parent().unwrap_or(&dir))?;
        // The running program may itself be one of these files.
        if path
            .canonicalize()
            .is_ok_and(|existing| existing == program)
        {
            continue;
        }
        let _ = fs::remove_file(&path);
        if link(&program, &path).is_err() {
            fs::copy(&program, &path)?;
            // If the link failed because the program is on another disk, the remaining names can
            // link to this copy.
            program = path;
        }
    }
    fs::write(dir.join(LICENCE), "")?;
    Ok(dir)
}

/// Links `path` to `program`. A symbolic link follows upgrades of the program, but making one on
/// Windows takes a privilege, so a hard link is used there.
fn link(program: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, path);
    #[cfg(not(unix))]
    return fs::hard_link(program, path);
}
