//! Reading a built-in's arguments, with errors in the user's terms.

use crate::fault::{self, bail, fault};
use crate::interp::Args;
use crate::stop::Result;
use crate::trace::{Operation, Tracer};
use crate::value::{Text, Value, ensure_rank};
use crate::wording::counted;
use anvl_dtype::{DType, Kind, Shape, Type};
use anvl_ir::Term;
use anvl_ir::ops::Fold;
use smallvec::SmallVec;
use std::slice::from_ref;

/// More elements than this fit no machine, and products of lengths stay far from overflowing.
const MAX_ELEMENTS: usize = 1 << 56;

impl Args {
    pub(super) fn name(&self) -> &'static str {
        self.builtin.name()
    }

    pub(super) fn role(&self, name: &str) -> String {
        format!("`{name}` of `{}`", self.name())
    }

    pub(super) fn dtype(&self, name: &str) -> Result<Option<DType>> {
        let read = |value: &Value| match value {
            Value::DType(dtype) => Ok(*dtype),
            Value::Str(text) if let Some(dtype) = DType::from_name(text) => Ok(dtype),
            _ => Err(fault!(Type, "{} must be a dtype, not {}", self.role(name), value.brief())
                .hint(format!("the dtypes are {}", DType::ALL.map(DType::name).join(" ")))),
        };
        Ok(self.given(name).map(read).transpose()?)
    }

    pub(super) fn function(&self, name: &str) -> Result<&Value> {
        Ok(Some(&self[name])
            .filter(|value| value.is_function())
            .ok_or_else(|| fault!(Type, "{} must be a function, not {}", self.role(name), self[name].describe()))?)
    }

    pub(super) fn flag(&self, tracer: &mut Tracer, name: &str) -> Result<bool> {
        match &self[name] {
            Value::Bool(flag) => Ok(*flag),
            value if value.ensure_one_bool().is_ok() => Ok(tracer.known(value, &self.role(name))?.as_i128() != 0),
            value => bail!(Type, "{} must be true or false, not {}", self.role(name), value.describe()),
        }
    }

    pub(super) fn text(&self, tracer: &mut Tracer, name: &str) -> Result<Text> {
        tracer.known_str(&self[name], &self.role(name))
    }

    /// The position of the argument among `choices`.
    pub(super) fn choice(&self, tracer: &mut Tracer, name: &str, choices: &[&str]) -> Result<usize> {
        let text = self.text(tracer, name)?;
        Ok(choices
            .iter()
            .position(|choice| **choice == *text)
            .ok_or_else(|| fault!(Value, "{} must be one of {choices:?}, not {text:?}", self.role(name)))?)
    }
}

pub(super) fn axis_of(axis: i64, rank: usize, what: &dyn std::fmt::Display) -> Result<usize> {
    let position = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank);
    Ok(position.ok_or_else(|| {
        fault!(Shape, "axis {axis} is out of range for {what}, which has {}", counted(rank, "axis", "axes"))
    })?)
}

pub(super) fn ensure_shape(shape: &[usize]) -> Result<()> {
    ensure_rank(shape.len())?;
    if shape.iter().fold(1usize, |count, &length| count.saturating_mul(length.max(1))) > MAX_ELEMENTS {
        bail!(Memory, "an array of shape {} is larger than any device's memory", anvl_dtype::shape_text(shape));
    }
    Ok(())
}

pub(super) fn ensure_axes(x: Term, least: usize, args: &Args) -> Result<()> {
    if x.rank() < least {
        bail!(
            Shape,
            "`{}` needs an array with at least {}, not {}",
            args.name(),
            counted(least, "axis", "axes"),
            x.ty()
        );
    }
    Ok(())
}

impl<'g> Operation<'_, 'g> {
    pub(super) fn input(&mut self, args: &Args, name: &str) -> Result<Term<'g>> {
        self.at_least(Kind::Bool, args, name)
    }

    pub(super) fn floats(&mut self, args: &Args, name: &str) -> Result<Term<'g>> {
        self.at_least(Kind::Float, args, name)
    }

    /// As floats that are wide enough to compute in, and the dtype that `floats` would give, which is the result's.
    /// Integers of 32 bits or more would lose digits in f32.
    pub(super) fn unrounded_floats(&mut self, args: &Args, name: &str) -> Result<(Term<'g>, DType)> {
        let [own, result] = [self.dtype_for(Kind::Bool, args, &[name])?, self.dtype_for(Kind::Float, args, &[name])?];
        if own.is_complex() {
            return Ok((self.term(&args[name], own)?, own));
        }
        let working = if result == DType::F64 || (own.is_int() && own.size() >= 4) { DType::F64 } else { DType::F32 };
        let x = self.term(&args[name], if own.is_float() { own } else { working })?;
        Ok((x.convert(working), result))
    }

    /// As `unrounded_floats` of `x`, for a function that a shift along `axis` does not change. Not even f64 holds
    /// every integer of 64 bits, so those become their distances below the greatest.
    pub(super) fn relative_floats(&mut self, args: &Args) -> Result<(Term<'g>, DType)> {
        let (x, result) = self.unrounded_floats(args, "x")?;
        let own = self.dtype_for(Kind::Bool, args, &["x"])?;
        if !matches!(own, DType::I64 | DType::U64) {
            return Ok((x, result));
        }
        let (whole, axes) = (self.term(&args["x"], own)?, self.axes_of_x(args, x)?);
        let distance = (whole.reduce_keeping(Fold::Max, &axes) - whole).bitcast(DType::U64);
        Ok((-distance.convert(DType::F64), result))
    }

    /// At the default dtype of `kind` if its own kind is lower.
    pub(super) fn at_least(&mut self, kind: Kind, args: &Args, name: &str) -> Result<Term<'g>> {
        let dtype = self.dtype_for(kind, args, &[name])?;
        self.term(&args[name], dtype)
    }

    pub(super) fn dtype_for(&self, kind: Kind, args: &Args, names: &[&str]) -> Result<DType> {
        if let Some(name) = names.iter().find(|name| args[name].ty().is_none() && args[name].as_tuple().is_none()) {
            let hint = args[name]
                .keys()
                .map(|_| format!("`tree_map({}, r)` applies it to each array of a record", args.name()));
            return Err(fault!(Type, "{} must be an array, not {}", args.role(name), args[name].describe())
                .maybe_hint(hint)
                .into());
        }
        let dtype =
            self.tracer.array_dtype(&names.iter().map(|name| args[name].clone()).collect::<SmallVec<[_; 3]>>())?;
        Ok(if dtype.kind() < kind { self.tracer.defaults().of(kind) } else { dtype })
    }

    /// Two arguments at their common dtype.
    pub(super) fn pair(&mut self, kind: Kind, args: &Args, names: [&str; 2]) -> Result<[Term<'g>; 2]> {
        let dtype = self.dtype_for(kind, args, &names)?;
        Ok([self.term(&args[names[0]], dtype)?, self.term(&args[names[1]], dtype)?])
    }

    /// `dtype=`, else the default of `kind`.
    pub(super) fn dtype(&self, args: &Args, kind: Kind) -> Result<DType> {
        Ok(args.dtype("dtype")?.unwrap_or(self.tracer.defaults().of(kind)))
    }

    pub(super) fn as_indices(&self, positions: Term<'g>) -> Term<'g> {
        positions.convert(self.tracer.defaults().int)
    }

    pub(super) fn flag(&mut self, args: &Args, name: &str) -> Result<bool> {
        args.flag(self.tracer, name)
    }

    pub(super) fn int(&mut self, args: &Args, name: &str) -> Result<i64> {
        if let Value::Int(known) = args[name] {
            Ok(known)
        } else {
            self.tracer.known_int(&args[name], &args.role(name))
        }
    }

    pub(super) fn count(&mut self, args: &Args, name: &str) -> Result<usize> {
        let count = self.int(args, name)?;
        let count =
            count.try_into().map_err(|_| fault!(Value, "{} cannot be negative, but it is {count}", args.role(name)))?;
        ensure_shape(&[count])?;
        Ok(count)
    }

    /// A number, a tuple of them, or an integer array with one axis.
    pub(super) fn ints_of(&mut self, value: &Value, role: &dyn Fn() -> String) -> Result<Vec<i64>> {
        let known = |value: &Value| if let Value::Int(known) = value { Some(*known) } else { None };
        if let Some(ints) = value.one_or_many().iter().map(known).collect() {
            return Ok(ints);
        }
        match value.ty().filter(|ty| ty.rank() == 1 && (ty.dtype.is_int() || ty.count() == 0)) {
            Some(_) => Ok(self.tracer.fetch(value, &role())?.scalars().map(|int| int.as_i128() as i64).collect()),
            None => value.one_or_many().iter().map(|item| self.tracer.known_int(item, &role())).collect(),
        }
    }

    /// A parameter that takes the rest of the arguments also takes them as one tuple.
    pub(super) fn ints(&mut self, args: &Args, name: &str) -> Result<Vec<i64>> {
        let value = if let Some([only]) = args[name].as_tuple() { only } else { &args[name] };
        self.ints_of(value, &|| args.role(name))
    }

    pub(super) fn shape(&mut self, args: &Args, name: &str) -> Result<Shape> {
        let length = |length: i64| {
            usize::try_from(length).map_err(|_| fault!(Value, "a shape cannot hold the negative length {length}"))
        };
        let shape = self.ints(args, name)?.into_iter().map(length).collect::<fault::Result<Shape>>()?;
        ensure_shape(&shape)?;
        Ok(shape)
    }

    pub(super) fn axis(&mut self, args: &Args, name: &str, x: Term) -> Result<usize> {
        axis_of(self.int(args, name)?, x.rank(), &x.ty())
    }

    /// `axis`, where `none` stands for the flattened array.
    pub(super) fn axis_or_flat(&mut self, args: &Args, x: Term<'g>) -> Result<(Term<'g>, usize)> {
        if args["axis"].is_none() { Ok((x.flatten(), 0)) } else { Ok((x, self.axis(args, "axis", x)?)) }
    }

    /// In the order given; `none` stands for all.
    pub(super) fn axes(&mut self, args: &Args, name: &str, ty: &Type) -> Result<Shape> {
        if args[name].is_none() {
            return Ok((0..ty.rank()).collect());
        }
        let axes =
            self.ints(args, name)?.into_iter().map(|axis| axis_of(axis, ty.rank(), ty)).collect::<Result<Shape>>()?;
        match (1..axes.len().min(ty.rank() + 1)).find(|&index| axes[..index].contains(&axes[index])) {
            Some(index) => bail!(Shape, "{} has axis {} twice", args.role(name), axes[index]),
            None => Ok(axes),
        }
    }

    /// The argument `axis`. An error names the argument `x` as it was given, though its term `x` may be wider.
    pub(super) fn axes_of_x(&mut self, args: &Args, x: Term) -> Result<Shape> {
        let given = self.dtype_for(Kind::Bool, args, &["x"])?;
        self.axes(args, "axis", &x.ty().with_dtype(given))
    }

    /// Requires `holds` of every element of an argument: now if it is known, else at run time.
    pub(super) fn require(
        &mut self,
        args: &Args,
        name: &str,
        wanted: &'static str,
        holds: fn(f64) -> bool,
        graph: impl Fn(Term<'g>) -> Term<'g>,
    ) -> Result<Term<'g>> {
        let (value, role) = (&args[name], args.role(name));
        self.dtype_for(Kind::Bool, args, &[name])?;
        let (term, message) =
            (self.term(value, DType::F64)?, move |x: f64| format!("{role} must be {wanted}, not {x}"));
        match self.tracer.host_array(value, DType::F64)? {
            Some(known) => known
                .scalars()
                .map(|x| x.as_f64())
                .find(|&x| !holds(x))
                .map_or(Ok(()), |x| Err(fault!(Value, "{}", message(x))))?,
            None => self.check(graph(term), term.bitcast(DType::I64), crate::Kind::Value, move |bits| {
                message(f64::from_bits(bits as u64))
            }),
        }
        Ok(term)
    }

    pub(super) fn probability(&mut self, args: &Args, name: &str) -> Result<Term<'g>> {
        self.require(args, name, "between 0 and 1", |p| (0.0..=1.0).contains(&p), |p| p.ge(0) & p.le(1))
    }

    pub(super) fn integers(&self, args: &Args, name: &str) -> Result<()> {
        if !self.tracer.array_dtype(from_ref(&args[name])).is_ok_and(DType::is_int)
            && args[name].ty().is_none_or(|ty| ty.count() > 0)
        {
            bail!(Type, "{} must be integers, not {}", args.role(name), args[name].describe());
        }
        Ok(())
    }
}
