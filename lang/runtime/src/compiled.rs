//! What a compile gives, and its form in the disk cache.

use crate::hlo::{self, Collective};
use crate::pjrt_api::{Client, ExecutableStats, RawExecutable};
use crate::{Error, Result, Setting};

pub(crate) struct Compiled {
    pub raw: RawExecutable,
    pub stats: ExecutableStats,
    /// Empty unless it is for ranks.
    pub collectives: Vec<Collective>,
    pub serialized: Option<Vec<u8>>,
}

impl Compiled {
    /// For the devices with these ids. On ranks it is the same for all, and each runs it on its own first device.
    pub fn new(
        client: &'static Client,
        (ids, is_on_ranks): (&[i32], bool),
        text: &str,
        settings: &[Setting],
    ) -> Result<Compiled> {
        let first = [client.devices[0].id];
        let ids = if is_on_ranks && ids.len() == 1 { &first } else { ids };
        let (mut raw, settings) = match RawExecutable::compile(client, ids, text, settings) {
            Err(Error::Xla(_)) if !settings.is_empty() => (RawExecutable::compile(client, ids, text, &[])?, &[][..]),
            first_try => (first_try?, settings),
        };
        let (mut collectives, mut gathered_bytes) = (Vec::new(), 0);
        if ids.len() > 1 {
            let optimized = raw.optimized_module()?;
            gathered_bytes = hlo::largest_gather(&optimized)?;
            if is_on_ranks {
                let module;
                (module, collectives) = hlo::for_one_rank(&optimized, ids.len())?;
                let settings = [settings, &[("xla_disable_all_hlo_passes".into(), "true".into())]].concat();
                raw = RawExecutable::compile_program(client, &first, &module, "hlo", &settings)?;
            }
        }
        Ok(Compiled { stats: ExecutableStats { gathered_bytes, ..raw.stats() }, raw, collectives, serialized: None })
    }

    /// The figures go in too, because a deserialised executable does not report them all.
    pub fn entry(&self) -> Option<Vec<u8>> {
        let head = postcard::to_stdvec(&(self.stats, &self.collectives)).ok()?;
        Some([&head[..], self.serialized.as_ref()?].concat())
    }

    pub fn of_entry(client: &'static Client, entry: &[u8]) -> Option<Compiled> {
        let ((stats, collectives), serialized) = postcard::take_from_bytes(entry).ok()?;
        let raw = RawExecutable::deserialize(client, serialized).ok()?;
        Some(Compiled { raw, stats, collectives, serialized: Some(serialized.into()) })
    }
}
