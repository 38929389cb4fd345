//! What a file means. The tree lives in an arena, so a chain of any length is freed without recursion.

use crate::Span;

#[derive(Clone, Copy, Debug)]
pub struct Ident<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// Names joined by dots. Never empty.
pub type Path<'a> = &'a [Ident<'a>];

pub fn path_span(path: Path<'_>) -> Span {
    path[0].span.to(path[path.len() - 1].span)
}

#[derive(Clone, Copy, Default)]
pub struct File<'a> {
    pub declarations: &'a [Declaration<'a>],
    pub result: Option<&'a Expr<'a>>,
    /// Every name in the declarations that could not be read to their end. Any of them may have been
    /// meant to be declared. `*` stands for all that an import could have brought.
    pub lost_names: &'a [&'a str],
    /// Whether any `let` has a `<-`.
    pub has_fallible_let: bool,
    pub has_step: bool,
}

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub public: bool,
    pub span: Span,
    pub kind: DeclarationKind<'a>,
}

#[derive(Clone, Copy)]
pub enum DeclarationKind<'a> {
    Import(&'a Import<'a>),
    Type(&'a TypeDeclaration<'a>),
    Function(&'a Function<'a>),
    Class(&'a Class<'a>),
    Instance(&'a Instance<'a>),
}

#[derive(Clone, Copy)]
pub struct Import<'a> {
    /// The leading `./` and `../` steps. Empty unless a file is meant.
    pub steps: &'a str,
    pub path: Path<'a>,
    pub span: Span,
    pub names: ImportedNames<'a>,
}

#[derive(Clone, Copy)]
pub enum ImportedNames<'a> {
    Alias(Ident<'a>),
    All,
    /// Each exported name, with the name that it gets here.
    Items(&'a [(Ident<'a>, Ident<'a>)]),
}

#[derive(Clone, Copy)]
pub struct TypeDeclaration<'a> {
    pub name: Ident<'a>,
    pub params: &'a [Ident<'a>],
    pub body: TypeBody<'a>,
}

#[derive(Clone, Copy)]
pub enum TypeBody<'a> {
    Alias(Type<'a>),
    Variants(&'a [(Ident<'a>, &'a [Type<'a>])]),
}

/// A `fn` in any of its forms, a `declare fn` or a `step`.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub name: Ident<'a>,
    pub type_params: &'a [Ident<'a>],
    pub params: &'a [Ident<'a>],
    /// The position of each parameter that has a default, and that default. Only `main` has any.
    pub defaults: &'a [(usize, Expr<'a>)],
    /// The whole curried type.
    pub ty: Type<'a>,
    pub constraints: &'a [Constraint<'a>],
    /// From the name to the end of the constraints.
    pub signature: Span,
    pub is_step: bool,
    /// A lambda over `params`, if there are any.
    pub body: Option<Expr<'a>>,
}

#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub class: Path<'a>,
    pub ty: Type<'a>,
}

#[derive(Clone, Copy)]
pub struct Class<'a> {
    pub name: Ident<'a>,
    pub params: &'a [Ident<'a>],
    pub supers: &'a [Constraint<'a>],
    pub methods: &'a [MethodSignature<'a>],
}

#[derive(Clone, Copy)]
pub struct MethodSignature<'a> {
    /// From the name to the end of the type.
    pub span: Span,
    pub name: Ident<'a>,
    pub type_params: &'a [Ident<'a>],
    pub ty: Type<'a>,
}

#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub type_params: &'a [Ident<'a>],
    pub head: Constraint<'a>,
    pub context: &'a [Constraint<'a>],
    pub methods: &'a [MethodBody<'a>],
    /// A syntax error may have swallowed some of its methods.
    pub is_damaged: bool,
}

#[derive(Clone, Copy)]
pub struct MethodBody<'a> {
    pub name: Ident<'a>,
    pub type_params: &'a [Ident<'a>],
    pub ty: Option<&'a Type<'a>>,
    pub body: Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub span: Span,
    pub kind: TypeKind<'a>,
}

#[derive(Clone, Copy)]
pub enum TypeKind<'a> {
    Name(Path<'a>),
    Apply(&'a Type<'a>, &'a [Type<'a>]),
    Function(&'a Type<'a>, &'a Type<'a>),
    Tuple(&'a [Type<'a>]),
    Record(&'a [(Ident<'a>, Type<'a>)]),
    /// Stands where a syntax error was reported.
    Damaged,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub span: Span,
    pub kind: ExprKind<'a>,
}

pub type Fields<'a> = &'a [(Ident<'a>, Expr<'a>)];

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    Literal(Literal<'a>),
    /// A string with at least one `\{...}`.
    Interpolated(&'a [Piece<'a>]),
    Name(&'a str),
    Hole,
    /// A field, a tuple position (all digits), or the next part of a qualified name.
    Project(&'a Expr<'a>, &'a Ident<'a>),
    /// `(.a.b)`.
    Accessor(Path<'a>),
    Apply(&'a Expr<'a>, &'a [Expr<'a>], CallForm),
    /// The value, then the function.
    Pipe(&'a [Expr<'a>; 2]),
    Negate(&'a Expr<'a>),
    Cons(&'a [Expr<'a>; 2]),
    Tuple(&'a [Expr<'a>]),
    List(&'a [Expr<'a>]),
    Fields(Fields<'a>),
    Update(&'a Expr<'a>, Fields<'a>),
    Lambda(&'a Lambda<'a>),
    Let(&'a [Binding<'a>], &'a Expr<'a>),
    LetRec(&'a [Binding<'a>], &'a Expr<'a>),
    If(&'a [Expr<'a>; 3]),
    Match(&'a Expr<'a>, &'a [(Pattern<'a>, Expr<'a>)]),
    Is(&'a Expr<'a>, &'a Type<'a>),
    /// Stands where a syntax error was reported, with as much as could be read. That may not be what
    /// was meant, so it serves an editor's questions and proves no error.
    Damaged(Option<&'a Expr<'a>>),
}

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Text(&'a str),
    /// With the place of the whole `\{...}`.
    Insertion(Span, Expr<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallForm {
    Prefix,
    Infix,
    /// `Upper { ... }` among the arguments of another call.
    Grouped,
}

#[derive(Clone, Copy)]
pub enum Literal<'a> {
    Integer(u64),
    Float(f64),
    Bool(bool),
    Char(char),
    String(&'a str),
}

#[derive(Clone, Copy)]
pub struct Lambda<'a> {
    pub params: &'a [(Pattern<'a>, Option<&'a Type<'a>>)],
    pub constraints: &'a [Constraint<'a>],
    pub body: Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub pattern: Pattern<'a>,
    pub type_params: &'a [Ident<'a>],
    pub ty: Option<&'a Type<'a>>,
    /// It is written with `<-`, so the pattern and the type are for what its `Ok` or `Some` holds.
    pub is_fallible: bool,
    pub value: Expr<'a>,
}

#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub span: Span,
    pub kind: PatternKind<'a>,
}

#[derive(Clone, Copy)]
pub enum PatternKind<'a> {
    Wildcard,
    Bind(&'a str),
    Literal(Literal<'a>),
    NegativeInteger(u64),
    Variant(Path<'a>, &'a [Pattern<'a>]),
    Tuple(&'a [Pattern<'a>]),
    List(&'a [Pattern<'a>]),
    Cons(&'a [Pattern<'a>; 2]),
    Fields(&'a [(Ident<'a>, Pattern<'a>)]),
}

pub fn is_capitalised(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}
