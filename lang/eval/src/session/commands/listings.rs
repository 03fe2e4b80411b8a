//! The commands that show the session's state.

use super::memory::usage;
use super::misuse;
use crate::fault::fault;
use crate::session::Session;
use crate::stop::Result;
use crate::wording::counted;
use crate::{Entry, Part, size_text};
use anvl_runtime::{Device, Origin};
use anvl_syntax::ast::Command;

pub(super) fn text(text: impl ToString) -> Entry {
    Entry::Text(text.to_string())
}

/// A table, or else `instead`.
pub(super) fn table(titles: &[&'static str], rows: Vec<Vec<Entry>>, instead: &str) -> Part {
    if rows.is_empty() { Part::Paragraph(instead.into()) } else { Part::Table { titles: titles.into(), rows } }
}

pub(super) fn devices(Session { interp, tables, .. }: &mut Session, _: &Command) -> Result<Vec<Part>> {
    tables.were_listed = true;
    let problem = interp.executor_mut().all_devices().err();
    let default = interp.executor_mut().default_device();
    interp.executor().poll()?;
    let loaded = interp.executor().runtime().loaded_devices();
    let has_hosts = loaded.iter().any(|device| device.gauge().host.is_some());
    let row = |device: &Device| {
        let is_default = default.as_ref().is_ok_and(|default| default == device);
        let name = format!("{}{}", device.name(), if is_default { " (default)" } else { "" });
        let host = has_hosts.then(|| text(device.gauge().host.as_deref().unwrap_or_default()));
        let memory = Entry::Bytes(device.default_cap() / 9 * 10);
        [text(name), text(device.kind())].into_iter().chain(usage(interp, device)).chain([memory]).chain(host).collect()
    };
    let plugin = |devices: &[Device]| {
        let (platform, version) = (devices[0].platform(), devices[0].plugin_version());
        let file = devices[0].plugin_path().file_name().unwrap_or_default().to_string_lossy();
        Part::Paragraph(format!("The {platform} plugin is {file}, version {version}."))
    };
    let plugins = loaded.chunk_by(|a, b| a.plugin_path() == b.plugin_path()).map(plugin);
    let why_none = problem.map(|problem| problem.into_diagnostic().message).unwrap_or("There is no device.".into());
    let failure = |failure: &anvl_runtime::PluginFailure| {
        Part::Paragraph(format!("{} did not load: {}", failure.path.display(), failure.reason))
    };
    let titles = &["device", "kind", "used", "peak", "limit", "memory", "host"][..6 + usize::from(has_hosts)];
    let devices = table(titles, loaded.iter().map(row).collect(), &why_none);
    Ok([devices].into_iter().chain(plugins).chain(interp.executor().runtime().failures().iter().map(failure)).collect())
}

pub(super) fn variables(Session { interp, .. }: &mut Session, _: &Command) -> Result<Vec<Part>> {
    let rows =
        interp.globals().variables_of(None).map(|(name, value)| vec![text(name), text(value.summary())]).collect();
    Ok(vec![table(&["variable", "type"], rows, "There are no variables.")])
}

pub(super) fn cache(Session { interp, .. }: &mut Session, command: &Command) -> Result<Vec<Part>> {
    match command.text.as_str() {
        "" => {}
        "clear" => {
            interp.forget_executables();
            let cleared = interp.executor().runtime().disk_cache().map_or(Ok(()), |disk| disk.clear());
            cleared.map_err(|why| fault!(Io, "the disk cache could not be cleared: {why}"))?;
        }
        _ => return Err(misuse(command).into()),
    }
    let row = |executable: std::rc::Rc<anvl_runtime::Executable>| {
        let (name, signature) = executable.label.get().cloned().unwrap_or_default();
        let (origin, hits) =
            (if executable.origin == Origin::Disk { "disk" } else { "XLA" }, executable.runs().saturating_sub(1));
        let name = name.unwrap_or("(statement)".into());
        vec![
            text(name),
            text(signature),
            Entry::Count(hits),
            text(origin),
            Entry::Time(executable.load_time),
            Entry::Bytes(executable.scratch_bytes()),
        ]
    };
    let rows = interp.executor().runtime().executables().into_iter().map(row).collect();
    let disk = interp.executor().runtime().disk_cache().map_or("The disk cache is off.".into(), |disk| {
        let (usage, folder) = (disk.usage(), disk.folder().display());
        format!(
            "On disk: {}, {} of {}, in {folder}",
            counted(usage.entries, "entry", "entries"),
            size_text(usage.bytes as usize),
            size_text(disk.limit() as usize)
        )
    });
    Ok(vec![
        table(
            &["executable", "signature", "hits", "from", "compile", "scratch"],
            rows,
            "There are no executables in memory.",
        ),
        Part::Paragraph(disk),
    ])
}
