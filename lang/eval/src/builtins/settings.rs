use super::Body::Host;
use super::args::axis_of;
use super::builtins;
use crate::fault::{bail, fault};
use crate::interp::Args;
use crate::parse_size;
use crate::stop::{Result, Stop};
use crate::trace::{DefaultDtypes, Tracer};
use crate::value::{Placement, Value};
use anvl_runtime::Device;
use std::slice::from_ref;

builtins! {
    "devices()" "A tuple of the names of all devices." "devices()[0]" => "\"cpu:0\"",
        Host(|tracer, _| {
            Ok(Value::tuple(tracer.executor_mut().all_devices()?.iter().map(|device| device.name()))?)
        });
    "default_device(device=none)" "Sets the device that new arrays go to, if one is given, and gives its name." "default_device(\"cpu\")" => "\"cpu:0\"",
        Host(|tracer, a| {
            if let Some(device) = a.device(tracer)? {
                tracer.on_host("changing the default device")?;
                tracer.executor_mut().replace_default_device(Some(device));
            }
            Ok(tracer.executor_mut().default_device()?.name().into())
        });
    "to(x, device)" "An array, or a tree of them, on a device. A sharded one is gathered." "to([1, 2], \"cpu\").device" => "\"cpu:0\"",
        Host(|tracer, a| tracer.named_device(&a["device"]).and_then(|device| tracer.moved_to(&a["x"], &device)));
    "shard(x, axis=0, devices=none)" "An array, or each one in a tree, split along `axis` among a tuple of devices: by default, all of its platform."
        "item(sum(shard(arange(10))))" => "45", Host(|tracer, a| spread(tracer, a, Some(&a["axis"])));
    "replicate(x, devices=none)" "An array, or a tree of them, whole on each of a tuple of devices: by default, all of its platform."
        "shard([1, 2]) * replicate([3, 4])" => "i32[2] [3, 8]", Host(|tracer, a| spread(tracer, a, None));
    "default_dtypes(float=none, int=none)" "Sets the dtypes that numbers take when they meet no array, and gives them." "default_dtypes(float=f64)" => "{float: f64, int: i32}", Host(default_dtypes);
    "mem_limits(trigger=none, high=none, cap=none)" "Sets the limits that are given, and gives all of them with the bytes in use. A size is bytes, or a string such as \"512m\"."
        "mem_limits(trigger=\"4k\").trigger" => "4096", Host(mem_limits);
}

fn spread(tracer: &mut Tracer, args: &Args, axis: Option<&Value>) -> Result<Value> {
    let x = tracer.settle(args["x"].clone())?;
    let axis = axis.map(|axis| tracer.known_int(axis, &args.role("axis"))).transpose()?;
    if !x.is_data() && x.ty().is_none() || (axis.is_some() && x.number_kind().is_some()) {
        bail!(Type, "`{}` takes an array or a tree of them, not {}", args.name(), x.describe());
    }
    let named = args.given("devices").map(|names| {
        let devices = names.one_or_many().iter().map(|name| tracer.named_device(name)).collect::<Result<Vec<_>>>()?;
        Ok::<_, Stop>(tracer.executor_mut().set_of(&devices)?)
    });
    let named = named.transpose()?;
    x.map_data(&mut |leaf| {
        let Value::Array(array) = leaf else { return Ok(leaf.clone()) };
        // A tree's lone values, such as a count of steps, go to each device.
        let axis = axis.filter(|_| array.ty().rank() > 0 || !x.is_data());
        let axis = axis.map(|axis| axis_of(axis, array.ty().rank(), array.ty())).transpose()?;
        let set = named.clone().map_or_else(|| whole_platform(tracer, leaf), Ok)?;
        tracer.spread(array, &set, axis)
    })
}

fn whole_platform(tracer: &mut Tracer, array: &Value) -> Result<Device> {
    let own = tracer.device_for(&tracer.placement_of(from_ref(array), &Placement::Unplaced)?)?;
    let loaded = tracer.executor().runtime().loaded_devices().iter();
    let devices: Vec<Device> = loaded.filter(|device| device.platform() == own.platform()).cloned().collect();
    Ok(tracer.executor_mut().set_of(&devices)?)
}

fn default_dtypes(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    let (float, int) = (args.dtype("float")?, args.dtype("int")?);
    if let Some(float) = float.filter(|float| !float.is_float()) {
        bail!(Type, "the default float must be a float dtype, not {float}");
    }
    if let Some(int) = int.filter(|int| !int.is_signed_int() || int.size() < 4) {
        bail!(Type, "the default integer must be i32 or i64, since indices come in it, not {int}");
    }
    if float.or(int).is_some() {
        tracer.on_host("changing a default dtype")?;
    }
    let old = tracer.defaults();
    let defaults = DefaultDtypes { float: float.unwrap_or(old.float), int: int.unwrap_or(old.int) };
    tracer.set_defaults(defaults);
    Ok(Value::record([("float", Value::DType(defaults.float)), ("int", Value::DType(defaults.int))])?)
}

fn mem_limits(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    tracer.on_host("`mem_limits`")?;
    let mut size = |name: &str| -> Result<Option<usize>> {
        let text = match args.given(name) {
            None => return Ok(None),
            Some(Value::Str(text)) => text.to_string(),
            Some(bytes) => tracer.known_int(bytes, &args.role(name))?.to_string(),
        };
        Ok(Some(parse_size(&text).map_err(|why| fault!(Value, "{why}"))?))
    };
    let (trigger, high, cap) = (size("trigger")?, size("high")?, size("cap")?);
    tracer.executor_mut().set_limits(trigger, high, cap)?;
    let cap = tracer
        .executor_mut()
        .default_device()
        .map_or(tracer.executor().limits().cap.unwrap_or(0), |device| tracer.executor().cap(&device));
    let (used, in_zone) = (tracer.executor().runtime().ledger().used(), tracer.executor_mut().is_in_zone());
    let limits = tracer.executor().limits();
    Ok(Value::record([
        ("trigger", limits.trigger.into()),
        ("high", limits.high.into()),
        ("used", used.into()),
        ("in_zone", Value::Bool(in_zone)),
        ("cap", cap.into()),
    ])?)
}
