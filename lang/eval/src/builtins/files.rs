use super::Body::Host;
use super::builtins;
use super::pictures::drawn;
use crate::fault::{self, Fault, bail, fault};
use crate::interp::Args;
use crate::stop::Result;
use crate::trace::Tracer;
use crate::value::{MAX_STRING_BYTES, Placement, Shell, Text, Value};
use crate::{Diagnostic, Kind};
use anvl_formats::{Budget, CsvColumn, CsvOptions, Error, Tree};
use anvl_runtime::Device;
use std::path::{Path, PathBuf};
use std::{fs, io};

builtins! {
    "load(path, dtype=none, device=none, sep=none, decimal=none, thousands=none, header=none, skip=none, encoding=none, skipfooter=none, na_values=())"
        "Reads a .npy, .npz, .safetensors or .json file, a .csv file as a matrix, or a .png or .jpg image as `ui8[rows, columns, channels]`. The options after `device` are for CSV."
        "save(\"w.npy\", [1, 2]); load(\"w.npy\")" => "i32[2] [1, 2]",
        Host(|tracer, a| {
            let (tree, placement) = read(tracer, a, anvl_formats::load)?;
            Ok(value_of(tracer, tree, &placement)?)
        });
    "save(path, value)" "Writes arrays, or a tree of them, in the format of the path's extension; a ui8 image as .png or .jpg; a picture as .svg or .png. A failure leaves the old file."
        "save(\"p.safetensors\", {w: [0.5], step: 7}); load(\"p.safetensors\")" => "{w: f32[1] [0.5], step: 7}", Host(save);
    "read_csv(path, dtype=none, device=none, sep=none, decimal=none, thousands=none, header=none, skip=none, encoding=none, text=(), skipfooter=none, na_values=())"
        "A table as a record of columns: i64, f64 or text. The options settle what the file leaves open."
        "save(\"t.csv\", {age: [31, 45], name: (\"Ada\", \"Bo\")}); read_csv(\"t.csv\")"
        => "2 rows × 2 columns\n       age   name\n       i64   text\n   0    31   Ada\n   1    45   Bo",
        Host(|tracer, a| {
            let (columns, placement) = read(tracer, a, anvl_formats::read_columns)?;
            let column = |(name, column)| Ok((name, match column {
                CsvColumn::Numbers(array) => tracer.loaded(array, &placement)?,
                CsvColumn::Texts(texts) => Value::text_column(texts.map(|text| Value::Str(text.into())))?,
            }));
            Ok(Value::record(columns.into_iter().map(column).collect::<Result<Vec<(String, Value)>>>()?)?)
        });
    "read_text(path, encoding=none)" "A file's text, with `\\n` for each line ending. It is UTF-8 unless `encoding` or a byte order mark says otherwise."
        "write_text(\"note.txt\", \"hi\"); read_text(\"note.txt\")" => "\"hi\"",
        Host(|tracer, a| {
            let (path, encoding) = (path(tracer, a)?, a.given("encoding").map(|_| a.text(tracer, "encoding")).transpose()?);
            Ok(anvl_formats::read_text(&path, encoding.as_deref(), MAX_STRING_BYTES).map_err(fault_of)?.into())
        });
    "write_text(path, text)" "Writes a string as UTF-8. A failure leaves the old file." "write_text(\"note.txt\", \"é\"); read_text(\"note.txt\")" => "\"é\"",
        Host(|tracer, a| {
            anvl_formats::write_atomically(&path(tracer, a)?, a.text(tracer, "text")?.as_bytes()).map_err(fault_of)?;
            Ok(Value::None)
        });
    "exists(path)" "Whether there is such a file or folder." "exists(\".\")" => "true", Host(|tracer, a| Ok(Value::Bool(path(tracer, a)?.exists())));
    "mkdir(path)" "Makes a folder and those above it, unless they exist." "mkdir(\"runs/a\"); exists(\"runs\")" => "true",
        Host(|tracer, a| {
            let path = path(tracer, a)?;
            fs::create_dir_all(&path).map_err(|why| fault!(Io, "cannot make the folder {path:?}: {why}"))?;
            Ok(Value::None)
        });
    "listdir(path=\".\")" "A tuple of the names in a folder, in order." "mkdir(\"data/train\"); listdir(\"data\")" => "(\"train\",)",
        Host(|tracer, a| {
            let path = path(tracer, a)?;
            Ok(Value::tuple(names_in(&path).map_err(|why| fault!(Io, "cannot list {path:?}: {why}"))?)?)
        });
}

/// The argument `path`, once all that comes before the file's use has run.
fn path(tracer: &mut Tracer, args: &Args) -> Result<PathBuf> {
    tracer.on_host(&format!("`{}`", args.name()))?;
    Ok(path_of(&args.text(tracer, "path")?))
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| {
        entry?
            .file_name()
            .into_string()
            .map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8 text")))
    };
    let mut names = fs::read_dir(folder)?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

/// Lets a load take memory only as far as the limits allow.
struct Allowance<'a> {
    tracer: &'a mut Tracer,
    device: Option<Device>,
    refusal: Option<Fault>,
}

impl Budget for Allowance<'_> {
    fn reserve(&mut self, total_bytes: usize) -> bool {
        // The host's copy is the buffer on a CPU; the collections come when it is handed over.
        self.refusal =
            self.device.as_ref().and_then(|device| self.tracer.executor_mut().ensure_room(device, total_bytes).err());
        self.refusal.is_none()
    }

    fn interrupted(&self) -> bool {
        self.tracer.executor().is_interrupted()
    }

    fn warn(&mut self, message: String) {
        self.tracer.warn_once_per_message(*Diagnostic::new(Kind::Io, message));
    }
}

fn fault_of(error: Error) -> Fault {
    match error {
        Error::Io(message) | Error::Unsupported(message) => fault!(Io, "{message}"),
        Error::Value(message) => fault!(Value, "{message}"),
        Error::Refused => fault!(Memory, "{error}"),
        Error::Interrupted => Fault::interrupted(),
    }
}

/// With `~/` for the home folder, as a shell would have it.
pub(crate) fn path_of(text: &str) -> PathBuf {
    text.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}

fn csv_options(tracer: &mut Tracer, args: &Args) -> Result<CsvOptions> {
    let mut mark = |name: &str| {
        let single = |text: Text| {
            text.parse::<char>().or_else(|_| bail!(Value, "{} must be one character, not {text:?}", args.role(name)))
        };
        args.given(name).map(|_| args.text(tracer, name).and_then(single)).transpose()
    };
    let (sep, decimal, thousands) = (mark("sep")?, mark("decimal")?, mark("thousands")?);
    let mut count = |name: &str| {
        let unsigned =
            |count: i64| usize::try_from(count).or_else(|_| bail!(Value, "{} cannot be negative", args.role(name)));
        args.given(name).map(|count| tracer.known_int(count, &args.role(name)).and_then(unsigned)).transpose()
    };
    let (skip, skipfooter) = (count("skip")?, count("skipfooter")?);
    let mut strings = |name: &str| {
        let string = |item: &Value| Ok(tracer.known_str(item, &args.role(name))?.to_string());
        args.given(name).map_or(&[][..], Value::one_or_many).iter().map(string).collect::<Result<_>>()
    };
    Ok(CsvOptions {
        text: strings("text")?,
        na_values: strings("na_values")?,
        sep,
        decimal,
        thousands,
        header: args.given("header").map(|_| args.flag(tracer, "header")).transpose()?,
        skip,
        skipfooter,
        encoding: args
            .given("encoding")
            .map(|_| args.text(tracer, "encoding"))
            .transpose()?
            .map(|name| name.to_string()),
        dtype: args.dtype("dtype")?,
    })
}

type Reader<T> = fn(&Path, &CsvOptions, &mut dyn Budget) -> std::result::Result<T, Error>;

fn read<T>(tracer: &mut Tracer, args: &Args, reader: Reader<T>) -> Result<(T, Placement)> {
    tracer.on_host("reading a file")?;
    let (path, options, asked) =
        (path_of(&args.text(tracer, "path")?), csv_options(tracer, args)?, args.placement(tracer)?);
    // A file of plain numbers needs no device, and a missing one must not start a plugin's download.
    let is_for_device = (asked.is_placed() || path.exists()) && !tracer.is_passing(&asked);
    let device = if is_for_device { tracer.device_for(&asked).ok() } else { None };
    let mut allowance = Allowance { tracer, device, refusal: None };
    match (reader(&path, &options, &mut allowance), allowance.refusal) {
        (Ok(read), _) => Ok((read, asked)),
        (Err(error), None) => Err(fault_of(error).into()),
        (Err(_), Some(mut refusal)) => {
            refusal.diagnostic_mut().message.insert_str(0, &format!("cannot read {path:?}: "));
            Err(refusal.into())
        }
    }
}

fn value_of(tracer: &mut Tracer, tree: Tree, placement: &Placement) -> fault::Result<Value> {
    match tree {
        Tree::None => Ok(Value::None),
        Tree::Bool(value) => Ok(Value::Bool(value)),
        Tree::Int(value) => Ok(Value::Int(value)),
        Tree::Float(value) => Ok(Value::Float(value)),
        Tree::Complex(re, im) => Ok(Value::Complex(re, im)),
        Tree::Str(text) => Ok(Value::Str(text.into())),
        Tree::DType(dtype) => Ok(Value::DType(dtype)),
        Tree::Array(array) => tracer.loaded(array, placement),
        Tree::Texts(texts) => Value::text_column(texts.into_iter().map(|text| Value::Str(text.into()))),
        Tree::Tuple(items) => {
            let items = items.into_iter().map(|item| value_of(tracer, item, placement));
            Value::tuple(items.collect::<fault::Result<Vec<_>>>()?)
        }
        Tree::Record(fields) => {
            let fields = fields.into_iter().map(|(key, field)| Ok((key, value_of(tracer, field, placement)?)));
            Value::record(fields.collect::<fault::Result<Vec<_>>>()?)
        }
    }
}

fn tree_of(tracer: &mut Tracer, value: &Value) -> Result<Tree> {
    tracer.executor().poll()?;
    if value.is_text_column() {
        let strings = crate::ops::strings_of(tracer, value)?;
        let copy = |text: &Text| tracer.executor().poll().map(|()| text.to_string());
        return Ok(Tree::Texts(strings.iter().map(copy).collect::<fault::Result<_>>()?));
    }
    let mut parts = || value.parts().iter().map(|part| tree_of(tracer, part)).collect::<Result<Vec<_>>>();
    Ok(match (value, value.shell()) {
        (Value::None, _) => Tree::None,
        (Value::Bool(value), _) => Tree::Bool(*value),
        (Value::Int(value), _) => Tree::Int(*value),
        (Value::Float(value), _) => Tree::Float(*value),
        (Value::Complex(re, im), _) => Tree::Complex(*re, *im),
        (Value::Str(text), _) => Tree::Str(text.to_string()),
        (Value::DType(dtype), _) => Tree::DType(*dtype),
        (_, Some(Shell::Tuple)) => Tree::Tuple(parts()?),
        (_, Some(Shell::Record(keys))) => Tree::Record(keys.iter().map(|key| key.to_string()).zip(parts()?).collect()),
        (Value::Array(_), _) => Tree::Array(tracer.fetch(value, "a saved array")?),
        _ => bail!(Type, "a {} cannot be saved in this file", value.describe()),
    })
}

fn save(tracer: &mut Tracer, args: &Args) -> Result<Value> {
    tracer.on_host("writing a file")?;
    let (path, value) = (path_of(&args.text(tracer, "path")?), tracer.settle(args["value"].clone())?);
    let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    let written = match (&value, extension.as_deref()) {
        (Value::Picture(picture), Some("svg")) => {
            anvl_formats::write_atomically(&path, &drawn(tracer, picture, |picture| picture.svg().into())?)
        }
        (Value::Picture(picture), Some("png")) => {
            anvl_formats::write_atomically(&path, &drawn(tracer, picture, |picture| picture.png())?)
        }
        (Value::Picture(_), _) => bail!(Value, "a picture is saved as .svg or .png, not as {path:?}"),
        _ => anvl_formats::save(&path, &tree_of(tracer, &value)?, &|| tracer.executor().is_interrupted()),
    };
    written.map_err(fault_of)?;
    Ok(Value::None)
}
