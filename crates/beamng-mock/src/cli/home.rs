//! `home`: a folder that clients take for an installation of the game.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

/// Every name that some client tries, on some system.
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
/// Scripts check that the licence file is there.
const LICENCE: &str = "tech.key";
/// Every release holds this text, by which it knows a copy of any other. It must never change.
const SIGNATURE: &[u8] = b"an executable of beamng-mock, and not of the game";

/// Fills `dir`, and gives its absolute path. Nothing is written if it holds files of the real game.
pub fn make(dir: &Path) -> Result<PathBuf, String> {
    let is_foreign = |name: &&str| !is_ours_to_replace(&dir.join(name), *name == LICENCE);
    if let Some(name) = EXECUTABLES.into_iter().chain([LICENCE]).find(is_foreign) {
        let dir = dir.display();
        return Err(format!(
            "{dir} looks like a real installation, since it holds {name}; choose another folder"
        ));
    }
    fill(dir).map_err(|error| format!("cannot make a home folder in {}: {error}", dir.display()))
}

/// The home folder from which that executable was launched, if it lies in one.
pub fn around(executable: &Path) -> Option<&Path> {
    let name = EXECUTABLES.iter().find(|name| executable.ends_with(name))?;
    executable
        .ancestors()
        .nth(name.split('/').count())
        .filter(|home| !home.as_os_str().is_empty())
}

/// The game's user folder outlives a run, so that of a launched mock does too, if its home can be
/// written to. Parallel tests would load each other's scenarios, so it serves one launch at a time:
/// that which holds the lock.
pub fn claim_user_folder(executable: &Path) -> Option<(PathBuf, fs::File)> {
    let folder = around(executable)?.join("user");
    let lock = fs::create_dir_all(&folder)
        .and_then(|()| fs::File::create(folder.join(".lock")))
        .ok()?;
    lock.try_lock().ok().map(|()| (folder, lock))
}

fn is_ours_to_replace(path: &Path, is_licence: bool) -> bool {
    match fs::read(path) {
        Ok(bytes) if is_licence => bytes.is_empty(),
        Ok(bytes) => memchr::memmem::find(&bytes, std::hint::black_box(SIGNATURE)).is_some(),
        // A link that leads nowhere is ours if it led to the mock.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            fs::read_link(path).map_or(true, |target| target.ends_with("beamng-mock"))
        }
        Err(_) => false,
    }
}

fn fill(dir: &Path) -> io::Result<PathBuf> {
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
            // Where the link failed for being to another disk, the other names can share this copy.
            program = path;
        }
    }
    fs::write(dir.join(LICENCE), "").map(|()| dir)
}

/// A symbolic link follows upgrades, but on Windows making one takes a privilege.
fn link(program: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, path);
    #[cfg(not(unix))]
    return fs::hard_link(program, path);
}
