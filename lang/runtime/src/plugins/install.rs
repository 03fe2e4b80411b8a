//! Installs a plugin by its package name through pip, so that the user's mirror and proxy apply.

use super::Flavor;
use crate::{Error, Result};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const CPU_WHEEL_SHA256: &str = if cfg!(target_arch = "aarch64") {
    "8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9"
} else {
    "55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc"
};

/// `python3 -m pip` would import from the working folder, where pip must run for the user's relative paths to hold.
const RUN_PIP: &str = "import sys; sys.path[:] = filter(None, sys.path); \
    import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)";
const PIPS: [&[&str]; 3] = [&["python3", "-c", RUN_PIP], &["pip3"], &["pip"]];
const PIP_BY_UV: &[&str] = &["uv", "tool", "run", "pip"];

#[derive(Clone, Debug)]
pub enum Progress {
    /// A line worth keeping on the screen.
    Said(String),
    /// Bytes fetched and unpacked so far.
    Fetched(u64),
    Ended,
}

struct Installer<'a> {
    flavor: Flavor,
    /// Everything is assembled here and then renamed into place, so that no one sees half a plugin.
    staging: PathBuf,
    progress: &'a mut dyn FnMut(Progress),
    cancelled: &'a dyn Fn() -> bool,
}

/// Installs afresh, unless another process did so while this one waited, and gives the plugin's file.
pub fn install(flavor: Flavor, progress: &mut dyn FnMut(Progress), cancelled: &dyn Fn() -> bool) -> Result<PathBuf> {
    let name = flavor.name();
    let home =
        flavor.home().ok_or_else(|| Error::Device("a plugin needs a home folder: set HOME or XDG_DATA_HOME".into()))?;
    progress(Progress::Said(format!("installing the {name} plugin ({}) in {}", flavor.requirement(), home.display())));
    let mut installer = Installer { flavor, staging: home.with_extension("staging"), progress, cancelled };
    let outcome = installer.install_at(&home);
    progress(Progress::Ended);
    match outcome {
        Ok(()) => Ok(home.join(flavor.member())),
        Err(_) if cancelled() => Err(Error::Interrupted),
        Err(problem) => Err(Error::Device(format!(
            "the {name} plugin could not be installed: {problem}; check pip's network and index settings and run \
             `anvl-repl plugin install {name}`, or name a plugin file in ANVL_PJRT_PLUGIN"
        ))),
    }
}

/// Removes what [`install`] put in place, and gives that folder.
pub fn uninstall(flavor: Flavor) -> Result<PathBuf> {
    let name = flavor.name();
    let Some(home) = flavor.home().filter(|home| home.exists()) else {
        let elsewhere = super::find(flavor).map(|file| format!("; {} is a Python package's", file.display()));
        return Err(Error::Device(format!(
            "anvl-repl has not installed the {name} plugin{}",
            elsewhere.unwrap_or_default()
        )));
    };
    match fs::remove_dir_all(&home) {
        Ok(()) => Ok(home),
        Err(problem) => Err(Error::Device(format!("{} cannot be removed: {problem}", home.display()))),
    }
}

impl Installer<'_> {
    fn pause(&self) -> io::Result<()> {
        std::thread::sleep(Duration::from_millis(50));
        if (self.cancelled)() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }

    fn install_at(&mut self, home: &Path) -> io::Result<()> {
        let installed_at = || fs::metadata(home.join(self.flavor.member())).and_then(|file| file.modified()).ok();
        let before = installed_at();
        fs::create_dir_all(home.parent().unwrap_or(home))?;
        let lock = File::create(home.with_extension("lock"))?;
        while matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            self.pause()?;
        }
        if installed_at().is_some_and(|now| Some(now) != before) {
            return Ok(());
        }
        fs::remove_dir_all(&self.staging).ok();
        let outcome = self.assemble().and_then(|packages| {
            fs::rename(home, self.staging.join("replaced")).ok();
            fs::rename(packages, home)
        });
        fs::remove_dir_all(&self.staging).ok();
        outcome
    }

    fn assemble(&mut self) -> io::Result<PathBuf> {
        let packages = self.staging.join("packages");
        fs::create_dir_all(&packages)?;
        if self.flavor != Flavor::Cpu {
            // The wheels hold no code that we run with Python, so any Python may fetch them.
            self.pip(
                &["install", "--no-compile", "--ignore-requires-python", "--python-version", "3.12", "--target"],
                &packages,
            )?;
            return fs::metadata(packages.join(self.flavor.member())).map(|_| packages);
        }
        let wheels = self.staging.join("wheels");
        self.pip(&["download", "--no-deps", "--dest"], &wheels)?;
        let wheel = fs::read_dir(&wheels)?.next().ok_or_else(|| io::Error::other("pip fetched nothing"))??;
        let wheel = fs::read(wheel.path())?;
        let digest: String = Sha256::digest(&wheel).iter().map(|byte| format!("{byte:02x}")).collect();
        if digest != CPU_WHEEL_SHA256 {
            return Err(io::Error::other(format!("the download has SHA-256 {digest}, not {CPU_WHEEL_SHA256}")));
        }
        let target = packages.join(self.flavor.member());
        fs::create_dir_all(target.parent().unwrap_or(&packages))?;
        let mut file = File::create(target)?;
        io::copy(&mut zip::ZipArchive::new(io::Cursor::new(wheel))?.by_name(self.flavor.member())?, &mut file)?;
        file.sync_all()?;
        Ok(packages)
    }

    fn pip(&mut self, arguments: &[&str], destination: &Path) -> io::Result<()> {
        let command = |pip: &[&str]| {
            let mut command = Command::new(pip[0]);
            command.args(&pip[1..]).stdin(Stdio::null()).stdout(Stdio::null());
            // These guard or choose the user's own packages, which this leaves alone.
            command.envs(["PIP_REQUIRE_VIRTUALENV", "PIP_REQUIRE_VENV", "PIP_USER"].map(|name| (name, "0")));
            command
        };
        let tried = |pip: &[&str]| command(pip).arg("--version").output();
        let pip = match PIPS.into_iter().find(|pip| tried(pip).is_ok_and(|ran| ran.status.success())) {
            Some(pip) => pip,
            None => match tried(PIP_BY_UV) {
                Ok(ran) if ran.status.success() => PIP_BY_UV,
                Ok(ran) => return Err(complaint("there is no pip, and uv", &ran.stderr)),
                Err(_) => return Err(io::Error::other("neither pip nor uv is installed")),
            },
        };
        let log = self.staging.join("pip.log");
        let mut child = command(pip)
            .args(arguments)
            .arg(destination)
            .args(["--only-binary=:all:", "--disable-pip-version-check", "--no-input", self.flavor.requirement()])
            .env("TMPDIR", &self.staging)
            .stderr(File::create(&log)?)
            .spawn()?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            (self.progress)(Progress::Fetched(bytes_under(&self.staging)));
            if let Err(cancelled) = self.pause() {
                child.kill().and_then(|()| child.wait())?;
                return Err(cancelled);
            }
        };
        if status.success() {
            return Ok(());
        }
        Err(complaint("pip", &fs::read(log)?))
    }
}

fn complaint(speaker: &str, log: &[u8]) -> io::Error {
    let log = String::from_utf8_lossy(log);
    let last_words = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("nothing");
    io::Error::other(format!("{speaker} said \"{}\"", last_words.trim()))
}

fn bytes_under(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => bytes_under(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
