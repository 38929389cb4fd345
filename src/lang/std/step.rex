//! What steps are made of. A file with a `step` has `Script`, `option` and `asset` without an import.

import std.file (File);
import std.result (Failure);

/// Shell code with values in it. A string literal is one wherever a `Script` is expected, and no `String` ever is.
pub type Script = Script (List Part);

/// Lets text begin a word with `-` or `@`, which a step otherwise refuses: `\{option flags}`.
pub fn option<a> (value: a) -> Flag where ScriptValue a = Flag (part value);

/// A file or folder from beside the tool file. The path is a literal: `asset "plot.R"`.
pub declare fn asset (path: String) -> File;

// What an editor shows of the body of a step.
type Body = {
    /// The script. Bash runs it with `-euo pipefail`, in an empty folder.
    run: Script,
    /// The result's shape, with a path or a glob for each of its files. Left out, the result is standard output.
    out: Path,
    /// How many processors it asks for. The script finds what was granted in `$REX_CPUS`.
    cpus: i64,
    /// How much memory it asks for, such as `"6G"`. The script finds what was granted in `$REX_MEMORY_MB`.
    memory: String,
    /// How much disk space it asks for, such as `"100G"`.
    disk: String,
    /// How long it may take, such as `"12h"`.
    time: String,
};

type Flag = Flag Part;

// A path or a glob in `out`.
type Path = Path (List Part);

// `Code` has the file and the line where it starts, and whether its lines are those of the file.
type Part
    = Code String String i64 Bool
    | Number String
    | Text String
    | Input File
    | Items (List Part)
    | Allowed Part
    | Nested (List Part);

class ScriptValue a where { part : a -> Part; }

instance ScriptValue String where { part = Text; }
instance ScriptValue File where { part = Input; }
instance ScriptValue Script where { part = \(Script parts) -> Nested parts; }
instance ScriptValue Flag where { part = \(Flag inner) -> Allowed inner; }
instance<a> ScriptValue (List a) <= ScriptValue a where { part = \items -> Items (map part items); }
instance<a> ScriptValue (Option a) <= ScriptValue a where {
    part = \value -> match value with { case Some x -> Items [part x]; case None -> Items []; };
}

instance ScriptValue Bool where { part = \x -> Text (show x); }
instance ScriptValue Char where { part = \x -> Text (show x); }
instance ScriptValue UUID where { part = \x -> Text (show x); }
instance ScriptValue Hash where { part = \x -> Text (show x); }
instance ScriptValue DateTime where { part = \x -> Text (show x); }
instance ScriptValue u8 where { part = \x -> Number (show x); }
instance ScriptValue u16 where { part = \x -> Number (show x); }
instance ScriptValue u32 where { part = \x -> Number (show x); }
instance ScriptValue u64 where { part = \x -> Number (show x); }
instance ScriptValue i8 where { part = \x -> Number (show x); }
instance ScriptValue i16 where { part = \x -> Number (show x); }
instance ScriptValue i32 where { part = \x -> Number (show x); }
instance ScriptValue i64 where { part = \x -> Number (show x); }
instance ScriptValue f32 where { part = \x -> Number (show x); }
instance ScriptValue f64 where { part = \x -> Number (show x); }
