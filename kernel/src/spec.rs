//! Installs the kernelspec, the folder by which Jupyter finds the kernel, and the extension for JupyterLab.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

const KERNEL_JSON: &str = include_str!("../../kernelspec/kernel.json");
const LOGOS: [(&str, &[u8]); 3] = [
    ("logo-32x32.png", include_bytes!("../../kernelspec/logo-32x32.png")),
    ("logo-64x64.png", include_bytes!("../../kernelspec/logo-64x64.png")),
    ("logo-svg.svg", include_bytes!("../../kernelspec/logo-svg.svg")),
];

const KERNEL_FOLDER: &str = "kernels/anvl";
const EXTENSION_FOLDER: &str = "labextensions/anvl-repl";
const EXTENSION_SCRIPT: &str = include_str!("../labextension/static/remoteEntry.js");
const EXTENSION_FILES: [(&str, &str); 2] =
    [("package.json", include_str!("../labextension/package.json")), ("static/remoteEntry.js", EXTENSION_SCRIPT)];

pub enum Place {
    User,
    /// The active Python environment.
    SysPrefix,
    Prefix(PathBuf),
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn python_prefix() -> Option<PathBuf> {
    let python = Command::new("python3").args(["-c", "import sys; print(sys.prefix)"]).stdin(Stdio::null()).output();
    let printed = String::from_utf8(python.ok().filter(|python| python.status.success())?.stdout).ok()?;
    Some(printed.trim_end().into())
}

impl Place {
    fn data_folder(&self) -> Result<PathBuf, String> {
        Ok(match self {
            Place::User => variable("JUPYTER_DATA_DIR")
                .or_else(|| Some(directories::BaseDirs::new()?.data_dir().join("jupyter")))
                .ok_or("there is no home folder: set HOME or JUPYTER_DATA_DIR")?,
            Place::SysPrefix => variable("VIRTUAL_ENV")
                .or_else(|| variable("CONDA_PREFIX"))
                .or_else(python_prefix)
                .ok_or("there is no Python environment: activate one, or name it with --prefix")?
                .join("share/jupyter"),
            Place::Prefix(prefix) => prefix.join("share/jupyter"),
        })
    }
}

/// The active environment, if it has a kernelspec of ours, as the wheel brings. Jupyter prefers that to the user's.
pub fn shadowing_environment() -> Option<PathBuf> {
    let prefix = variable("VIRTUAL_ENV").or_else(|| variable("CONDA_PREFIX"))?;
    prefix.join("share/jupyter").join(KERNEL_FOLDER).exists().then_some(prefix)
}

/// Jupyter is to start `program` through any `launcher`, with `flags` after the usual arguments. Gives the kernelspec's folder.
pub fn install(place: &Place, launcher: &[String], program: &Path, flags: &[String]) -> Result<PathBuf, String> {
    let data = place.data_folder()?;
    let (folder, extension) = (data.join(KERNEL_FOLDER), data.join(EXTENSION_FOLDER));
    let program = program.to_str().ok_or("this program's path is not UTF-8, so kernel.json cannot hold it")?;
    let write = || -> io::Result<()> {
        let mut spec: Value = serde_json::from_str(KERNEL_JSON)?;
        spec["argv"][0] = program.into();
        if let Some(arguments) = spec["argv"].as_array_mut() {
            arguments.splice(..0, launcher.iter().map(|word| word.as_str().into()));
            arguments.extend(flags.iter().map(|flag| flag.as_str().into()));
        }
        fs::create_dir_all(&folder)?;
        LOGOS.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))?;
        fs::write(folder.join("kernel.json"), format!("{spec:#}\n"))
    };
    write().map_err(|problem| format!("the kernelspec cannot be written to {}: {problem}", folder.display()))?;
    fs::create_dir_all(extension.join("static"))
        .and_then(|()| EXTENSION_FILES.iter().try_for_each(|(name, text)| fs::write(extension.join(name), text)))
        .map_err(|problem| format!("the extension cannot be written to {}: {problem}", extension.display()))?;
    Ok(folder)
}

pub fn uninstall(place: &Place) -> Result<PathBuf, String> {
    let data = place.data_folder()?;
    let (folder, extension) = (data.join(KERNEL_FOLDER), data.join(EXTENSION_FOLDER));
    // Earlier versions installed none.
    if extension.exists() {
        fs::remove_dir_all(&extension)
            .map_err(|problem| format!("{} cannot be removed: {problem}", extension.display()))?;
    }
    match fs::remove_dir_all(&folder) {
        Ok(()) => Ok(folder),
        Err(problem) if problem.kind() == io::ErrorKind::NotFound => Err(format!(
            "there is no kernelspec at {}; give the --sys-prefix or --prefix that it was installed with",
            folder.display()
        )),
        Err(problem) => Err(format!("{} cannot be removed: {problem}", folder.display())),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_extension_knows_every_keyword() {
        let lists = super::EXTENSION_SCRIPT.lines().filter_map(|line| line.split_once("= words(\""));
        let known: Vec<&str> = lists.flat_map(|(_, list)| list.split([' ', '"'])).collect();
        assert!(anvl_syntax::KEYWORDS.iter().all(|keyword| known.contains(keyword)), "{known:?}");
    }
}
