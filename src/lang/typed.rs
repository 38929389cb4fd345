//! A checked program: its declarations, and their bodies with every name resolved.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::host::{Data, Interface, Name, Primitive, TypeName};
use crate::source::Span;
use crate::types::{Args, Con, Ty};

macro_rules! tables {
    ($($field:ident: $item:ty => $id:ident),+) => {
        #[derive(Default)]
        pub struct Definitions {
            $(pub $field: Vec<$item>,)+
            /// What the source calls each declared type variable.
            pub param_names: FxHashMap<Ty, Name>,
            /// Each shape's fields in the order in which its first record type writes them.
            pub written_orders: FxHashMap<ShapeId, Vec<Name>>,
            /// The shapes whose order is a host's, until the source writes its own.
            pub provisional_orders: FxHashSet<ShapeId>,
        }
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
            pub struct $id(pub u32);

            impl std::ops::Index<$id> for Definitions {
                type Output = $item;

                fn index(&self, id: $id) -> &$item {
                    &self.$field[id.0 as usize]
                }
            }

            impl std::ops::IndexMut<$id> for Definitions {
                fn index_mut(&mut self, id: $id) -> &mut $item {
                    &mut self.$field[id.0 as usize]
                }
            }

            impl Define<$item> for Definitions {
                type Id = $id;

                fn add(&mut self, item: $item) -> $id {
                    self.$field.push(item);
                    $id(self.$field.len() as u32 - 1)
                }
            }
        )+
    };
}

pub trait Define<T> {
    type Id;

    fn add(&mut self, item: T) -> Self::Id;
}

tables! {
    adts: Adt => AdtId,
    shapes: Shape => ShapeId,
    classes: Class => ClassId,
    methods: Method => MethodId,
    instances: Instance => InstanceId,
    functions: Function => FunctionId,
    exprs: Expr => ExprId,
    locals: Local => LocalId
}

impl Definitions {
    /// The variant whose fields a value of `adt` has: the one that it is known to be, or the only one.
    pub fn record_variant(&self, adt: AdtId, known: Option<u16>) -> Option<&Variant> {
        match (&self[adt].variants[..], known) {
            ([only], _) => Some(only),
            (variants, known) => variants.get(usize::from(known?)),
        }
    }

    /// The prelude's method of this name.
    pub fn prelude_method(&self, name: &str) -> MethodId {
        let index = self.methods.iter().position(|method| &*method.name == name);
        MethodId(index.unwrap_or_else(|| unreachable!("the prelude declares `{name}`")) as u32)
    }
}

/// The prelude declares these first, in this order.
impl AdtId {
    pub const LIST: Self = Self(0);
    pub const OPTION: Self = Self(1);
    pub const RESULT: Self = Self(2);
    pub const DICT: Self = Self(3);
    pub const PROMISE: Self = Self(4);

    pub fn is_container(self) -> bool {
        self <= Self::DICT
    }
}

/// A record's field names, in order.
pub type Shape = Box<[Name]>;

pub struct Adt {
    pub name: TypeName,
    pub params: Vec<Ty>,
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub name: Name,
    pub args: Vec<Ty>,
    /// The shape of a record variant's one argument.
    pub shape: Option<ShapeId>,
    /// What a value holds: a record variant's fields, or else the arguments.
    pub slots: Vec<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constructor {
    pub adt: AdtId,
    pub tag: u16,
}

impl Constructor {
    pub const EMPTY: Self = Self { adt: AdtId::LIST, tag: 0 };
    pub const CONS: Self = Self { adt: AdtId::LIST, tag: 1 };
    pub const SOME: Self = Self { adt: AdtId::OPTION, tag: 0 };
    pub const NONE: Self = Self { adt: AdtId::OPTION, tag: 1 };
    pub const OK: Self = Self { adt: AdtId::RESULT, tag: 0 };
    pub const ERR: Self = Self { adt: AdtId::RESULT, tag: 1 };
}

impl std::ops::Index<Constructor> for Definitions {
    type Output = Variant;

    fn index(&self, constructor: Constructor) -> &Variant {
        &self[constructor.adt].variants[usize::from(constructor.tag)]
    }
}

pub struct Class {
    pub name: Name,
    pub known: Option<Known>,
    pub params: Vec<Ty>,
    pub supers: Vec<ClassId>,
    pub methods: Vec<MethodId>,
    /// By the constructor at their head. Those headed by a variable are under `None`.
    pub instances: FxHashMap<Option<Con>, Vec<InstanceId>>,
}

impl Class {
    /// The instances that could serve a type with this head, or with a variable as its head.
    pub fn instances_for(&self, head: Option<Con>) -> impl Iterator<Item = InstanceId> {
        let same_head = head.and_then(|_| self.instances.get(&head));
        same_head.into_iter().chain(self.instances.get(&None)).flatten().copied()
    }
}

macro_rules! known_classes {
    ($($class:ident)+) => {
        /// The built-in classes that the checker or the machine treats specially.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Known { $($class),+ }

        impl Known {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($class) => Some(Self::$class),)+
                    _ => None,
                }
            }
        }
    };
}

known_classes! {
    AdditiveMonoid MultiplicativeMonoid Subtractive AdditiveGroup Ring Divisive Field Integral
    Semiring Eq Ord Show Parse Default Numeric Json
}

impl Known {
    /// Whether a variable of this class can be given a default type.
    pub fn is_numeric(self) -> bool {
        self as u8 <= Self::Integral as u8
    }
}

pub struct Method {
    pub name: Name,
    pub class: ClassId,
    /// The class's parameters come first, and the one constraint is the class's own.
    pub scheme: Arc<Scheme>,
}

pub struct Instance {
    pub params: Vec<Ty>,
    pub head: Ty,
    pub context: Vec<Constraint>,
    /// In the order of the class's methods. Each has the instance's parameters as its own.
    pub methods: Vec<FunctionId>,
    /// It yields to an instance that the program writes.
    pub is_fallback: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Constraint {
    pub class: ClassId,
    pub ty: Ty,
}

/// `base.label` has the type `result`, where `base` was not known when that was written.
#[derive(Clone)]
pub struct Projection {
    pub base: Ty,
    pub label: Label,
    pub result: Ty,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Label {
    Position(usize),
    Name(Name),
}

pub struct Scheme {
    pub params: Vec<Ty>,
    /// For each parameter, whether the code differs with it. Only those are specialised.
    pub matters: Vec<bool>,
    pub constraints: Vec<Constraint>,
    pub projections: Vec<Projection>,
    pub ty: Ty,
}

impl Scheme {
    pub fn plain(ty: Ty) -> Self {
        Self { params: vec![], matters: vec![], constraints: vec![], projections: vec![], ty }
    }
}

pub struct Function {
    pub name: Name,
    pub span: Span,
    /// Part of the prelude or of a standard module.
    pub built_in: bool,
    pub scheme: Arc<Scheme>,
    pub body: Body,
}

pub enum Body {
    /// Not checked yet. A built-in function stays so unless the program can reach it.
    Unchecked,
    Expr(ExprId),
    /// A short built-in body that does not call itself, which is compiled into each caller. So a lambda
    /// that is given to `map` or `bind` is never a closure, and a failure has the caller's position.
    Inline(ExprId),
    /// The machine's own function of the same name.
    Native,
    Host(Arc<Interface>, usize),
    Constant(Data),
    /// A `declare fn` with no `fn`.
    Absent,
}

pub struct Local {
    pub span: Span,
    pub ty: Ty,
    /// For a generalised `let`.
    pub scheme: Option<Arc<Scheme>>,
    pub mentions: u32,
}

pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Literal(Literal),
    /// Each of these three comes with the types of its scheme's parameters.
    Local(LocalId, Args),
    Function(FunctionId, Args),
    Method(MethodId, Args),
    Constructor(Constructor),
    Apply(ExprId, Box<[ExprId]>),
    Lambda(Box<[LocalId]>, ExprId),
    Let(Box<[(Pattern, ExprId)]>, ExprId),
    LetRec(Box<[(LocalId, ExprId)]>, ExprId),
    If([ExprId; 3]),
    Match(ExprId, Box<[(Pattern, ExprId)]>),
    Tuple(Box<[ExprId]>),
    List(Box<[ExprId]>),
    /// A brace literal of either type, with its values in the order of the shape.
    Braces(ShapeId, Box<[ExprId]>, Ty),
    Project(ExprId, Slot),
    Update(ExprId, Box<[(Slot, ExprId)]>),
    /// Stands where an error was reported.
    Invalid,
}

#[derive(Clone)]
pub enum Literal {
    Integer(i128, Ty),
    Float(f64, Ty),
    Bool(bool),
    Char(char),
    String(Box<str>),
}

impl Literal {
    /// What is wrong with this number as a `primitive`.
    pub fn range_fault(&self, primitive: Primitive) -> Option<String> {
        let name = primitive.name();
        match (self, primitive.integer_range()) {
            (Self::Integer(value, _), Some(range)) if !range.contains(value) => Some(format!(
                "{value} does not fit `{name}`, which holds {} to {}",
                range.start(),
                range.end()
            )),
            (Self::Float(value, _), _)
                if value.is_infinite() || (primitive == Primitive::F32 && (*value as f32).is_infinite()) =>
            {
                Some(format!("this number is too large for `{name}`"))
            }
            (Self::Float(value, _), _)
                if primitive == Primitive::F32 && *value != 0.0 && *value as f32 == 0.0 =>
            {
                Some("this number is too small for `f32`, and would be 0".into())
            }
            _ => None,
        }
    }
}

pub enum Slot {
    At(usize),
    /// Found once this type is known.
    In(Ty, Label),
}

pub enum Pattern {
    Wildcard,
    Bind(LocalId),
    Literal(Literal),
    /// With a pattern for each argument.
    Variant(Constructor, Box<[Pattern]>),
    Tuple(Box<[Pattern]>),
    /// Some of a record's fields, by position.
    Record(ShapeId, Box<[(usize, Pattern)]>),
    Dict(Box<[(Name, Pattern)]>),
}
