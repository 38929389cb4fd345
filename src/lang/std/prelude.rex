//! The types, classes and functions that every program has without an import.
//! The collection or string being worked on is always the last argument. Positions count from 0.

// The checker knows the first five types by their order, and the machine every variant by its position.
// Instances for the primitive types are part of the machine, and so is each `declare fn`.

/// Items in order, written `[x, y]` or `x :: rest`.
pub type List a = Empty | Cons a (List a);
/// A value that may be absent.
pub type Option a = Some a | None;
/// A success or an error. With one argument, `Result e` fixes the error.
pub type Result a e = Ok a | Err e;
/// Values by `String` key, always visited in ascending order of key. Written `{ a = 1, b = 2 }`.
pub type Dict a = BuiltIn;
/// A type with no values.
pub type Promise a = BuiltIn;
/// What `cmp` gives.
pub type Ordering = Less | Equal | Greater;

/// Numbers add. Strings and lists join.
pub class AdditiveMonoid a where { zero : a; + : a -> a -> a; }
/// Numbers. Integer arithmetic fails rather than overflows.
pub class MultiplicativeMonoid a where { one : a; * : a -> a -> a; }
/// Numbers.
pub class Semiring a <= AdditiveMonoid a, MultiplicativeMonoid a;
/// Numbers. An unsigned difference fails below 0.
pub class Subtractive a <= Semiring a where { - : a -> a -> a; }
/// Signed integers and floats. `-x` means `negate x`.
pub class AdditiveGroup a <= Subtractive a where { negate : a -> a; }
/// Signed integers and floats.
pub class Ring a <= AdditiveGroup a, MultiplicativeMonoid a;
/// Numbers. Integers round toward zero, and fail for a divisor of 0.
pub class Divisive a <= MultiplicativeMonoid a where { / : a -> a -> a; }
/// Floats, and so float literals.
pub class Field a <= Ring a, Divisive a;
/// Integers, and so integer literals. A remainder has the sign of the left operand.
pub class Integral a where { % : a -> a -> a; }
/// Every type that holds no function, part by part unless the program writes an instance.
pub class Eq a where { == : a -> a -> Bool; != : a -> a -> Bool; }
/// Numbers, `Char`, `String` and `DateTime`, and tuples and lists of them. Ordering a NaN fails.
pub class Ord a <= Eq a where {
    cmp : a -> a -> Ordering;
    < : a -> a -> Bool;
    <= : a -> a -> Bool;
    > : a -> a -> Bool;
    >= : a -> a -> Bool;
}
/// Every type that holds no function, as text for people. Strings get no quotes.
pub class Show a where { show : a -> String; }
/// Every primitive but `String`. `None` unless the whole text is one value, in the range of its type.
pub class Parse a where { parse : String -> Option a; }
/// Zero, false or empty. A record type with an instance may be built from some of its fields.
pub class Default a where { default : a; }
/// The items of a list, the entries of a `Dict` or the characters of a string.
pub class Length a where { length : a -> u64; }
/// Applies a function to what a `List`, `Option`, `Result` or `Dict` holds. Tool calls in it overlap.
pub class Functor f where { map<a, b> : (a -> b) -> f a -> f b; }
/// `pure` wraps a value. `ap` applies wrapped functions to wrapped values.
pub class Applicative f <= Functor f where { pure<a> : a -> f a; ap<a, b> : f (a -> b) -> f a -> f b; }
/// Chains steps that may fail, or that give several results. The function comes first.
pub class Monad f <= Applicative f where { bind<a, b> : (a -> f b) -> f a -> f b; }
/// Calls the function on a `[]`, `None` or `Err`, and leaves anything else as it is.
pub class Alternative f <= Applicative f where { or_else<a> : (f a -> f a) -> f a -> f a; }
/// Combines the items of a `List` or `Option`: `foldl` and `fold` from the first, `foldr` from the last.
pub class Foldable f where {
    foldl<a, b> : (b -> a -> b) -> b -> f a -> b;
    foldr<a, b> : (a -> b -> b) -> b -> f a -> b;
    fold<a, b> : (b -> a -> b) -> b -> f a -> b;
}
/// Keeps some of what a `List`, `Option` or `Dict` holds, in order.
pub class Filterable f <= Functor f where {
    filter<a> : (a -> Bool) -> f a -> f a;
    filter_map<a, b> : (a -> Option b) -> f a -> f b;
}
/// Lists. `take` and `skip` make do with fewer items, and `zip` stops at the shorter.
pub class Sequence f <= Functor f, Foldable f where {
    take<a> : u64 -> f a -> f a;
    skip<a> : u64 -> f a -> f a;
    zip<a, b> : f a -> f b -> f (a, b);
    unzip<a, b> : f (a, b) -> (f a, f b);
}
/// The value in a `Some` or an `Ok`. Anything else stops the run, and an `Err` is shown.
pub class Unwrap f where { unwrap<a> : f a -> a; }

// Holds for every type, and lets a native learn which type that is.
class Described a;
instance<a> Described a;
class Numeric a;

declare fn describe<a>: a -> String where Described a;
declare fn fail<a>: String -> a;
declare fn convert_nearest<a, b>: a -> b where Described a, Described b;
fn number_to_f64<a> x: a -> f64 where Numeric a = convert_nearest x;
fn convert_integer<a, b> x: a -> b where Integral a, Integral b = convert_nearest x;

/// Gives `value`, and shows it with its label and place on standard error once it is known. Nothing waits for that.
pub fn trace<a> (label: String) -> (value: a) -> a where Show a =
    let _ = tell_trace (label + ": " + show value) in value;

declare fn tell_trace: String -> ();
declare fn tell_warning: String -> ();

// ---- Bool ----

/// The opposite.
pub declare fn not (x: Bool) -> Bool;
fn both a: Bool -> b: Bool -> Bool = a && b;
fn either a: Bool -> b: Bool -> Bool = a || b;

// ---- Option and Result ----

/// Whether it holds a value.
pub fn is_some<a> (option: Option a) -> Bool = match option with { case None -> false; case _ -> true; };
/// Whether it is `None`.
pub fn is_none<a> (option: Option a) -> Bool = match option with { case None -> true; case _ -> false; };
/// Whether it is a success.
pub fn is_ok<a, e> (result: Result a e) -> Bool = match result with { case Ok _ -> true; case _ -> false; };
/// Whether it is an error.
pub fn is_err<a, e> (result: Result a e) -> Bool = match result with { case Ok _ -> false; case _ -> true; };

instance Unwrap Option where {
    unwrap = \o -> match o with { case Some x -> x; case None -> fail "`unwrap` was given `None`"; };
}
instance<a> Eq (Option a) <= Eq a where {
    == = \a b -> match (a, b) with { case (Some x, Some y) -> x == y; case (None, None) -> true; case _ -> false; };
    != = \a b -> not (a == b);
}
instance<a> Show (Option a) <= Show a where {
    show = \o -> match o with { case Some x -> "Some(" + show x + ")"; case None -> "None"; };
}
instance<a> Default (Option a) where { default = None; }
instance Functor Option where { map = \f o -> match o with { case Some x -> Some (f x); case None -> None; }; }
instance Applicative Option where {
    pure = Some;
    ap = \wrapped o -> match wrapped with { case Some f -> map f o; case None -> None; };
}
instance Monad Option where { bind = \f o -> match o with { case Some x -> f x; case None -> None; }; }
instance Alternative Option where { or_else = \f o -> match o with { case None -> f o; case _ -> o; }; }
instance Foldable Option where {
    foldl = \f start o -> match o with { case Some x -> f start x; case None -> start; };
    foldr = \f start o -> match o with { case Some x -> f x start; case None -> start; };
    fold = foldl;
}
instance Filterable Option where {
    filter = \keep o -> match o with { case Some x -> if keep x then o else None; case None -> None; };
    filter_map = bind;
}

instance<e> Unwrap (Result e) <= Described e where {
    unwrap = \r -> match r with { case Ok x -> x; case Err e -> fail ("`unwrap` was given an `Err`\n" + describe e); };
}
instance<a, e> Eq (Result a e) <= Eq a, Eq e where {
    == = \a b -> match (a, b) with { case (Ok x, Ok y) -> x == y; case (Err x, Err y) -> x == y; case _ -> false; };
    != = \a b -> not (a == b);
}
instance<a, e> Show (Result a e) <= Show a, Show e where {
    show = \r -> match r with { case Ok x -> "Ok(" + show x + ")"; case Err e -> "Err(" + show e + ")"; };
}
instance<a, e> Default (Result a e) <= Default a where { default = Ok default; }
instance<e> Functor (Result e) where { map = \f r -> match r with { case Ok x -> Ok (f x); case Err e -> Err e; }; }
instance<e> Applicative (Result e) where {
    pure = Ok;
    ap = \wrapped r -> match wrapped with { case Ok f -> map f r; case Err e -> Err e; };
}
instance<e> Monad (Result e) where { bind = \f r -> match r with { case Ok x -> f x; case Err e -> Err e; }; }
instance<e> Alternative (Result e) where { or_else = \f r -> match r with { case Err _ -> f r; case _ -> r; }; }

// ---- List ----

/// Adds from the left, starting at `zero`. So it also joins strings and lists.
pub fn sum<f, a> (items: f a) -> a where Foldable f, AdditiveMonoid a = foldl (+) zero items;
/// The sum over the count. Fails if there are no items.
pub fn mean<f, a> (items: f a) -> a where Foldable f, Field a =
    match foldl (\n _ -> n + 1) 0 items is u64 with {
        case 0 -> fail "`mean` needs at least one item";
        case n -> sum items / counted n;
    };
/// The least item. Fails if there are none.
pub fn min<f, a> (items: f a) -> a where Foldable f, Ord a = best "min" (\x lead -> x < lead) items;
/// The greatest item. Fails if there are none.
pub fn max<f, a> (items: f a) -> a where Foldable f, Ord a = best "max" (\x lead -> x > lead) items;

fn best<f, a> (name: String) -> (beats: a -> a -> Bool) -> (items: f a) -> a where Foldable f =
    let keep = \lead x -> match lead with { case Some y -> if beats x y then Some x else lead; case None -> Some x; }
    in match foldl keep None items with {
        case Some x -> x;
        case None -> fail ("`" + name + "` needs at least one item");
    };
fn counted<a> (n: u64) -> a where Semiring a =
    if n == 0 then zero else counted (n / 2) * (one + one) + (if n % 2 == 1 then one else zero);

/// The first `count` items. Fails if there are fewer.
pub fn first<a> (count: i32) -> (list: List a) -> List a = slice 0 count list;
/// The last `count` items, in their order. Fails if there are fewer.
pub fn last<a> (count: i32) -> (list: List a) -> List a =
    list_skip (length list - length (first count list)) list;
/// The items from `start` up to, but not including, `end`. Fails unless the list has them all.
pub fn slice<a> (start: i32) -> (end: i32) -> (list: List a) -> List a =
    match (if start < 0 || end < 0 then None else list_slice (convert_nearest start) (convert_nearest end) list) with {
        case Some items -> items;
        case None ->
            fail ("a list of length " + show (length list) + " has no range from " + show start + " to " + show end);
    };
/// The item at a position, or `None` past the end.
pub declare fn list_get<a> (position: u64) -> (list: List a) -> Option a;
/// The items from `start` up to, but not including, `end`, or `None` unless the list has them all.
pub declare fn list_slice<a> (start: u64) -> (end: u64) -> (list: List a) -> Option (List a);
/// Last item first.
pub declare fn list_reverse<a> (list: List a) -> List a;
/// The lists end to end.
pub declare fn list_concat<a> (lists: List (List a)) -> List a;
/// `count` copies.
pub declare fn list_repeat<a> (count: u64) -> (item: a) -> List a;
/// Whether any item passes. It stops at the first that does.
pub fn list_any<a> (test: a -> Bool) -> (list: List a) -> Bool =
    is_some (list_find test list);
/// Whether every item passes. It stops at the first that does not.
pub fn list_all<a> (test: a -> Bool) -> (list: List a) -> Bool =
    is_none (list_find (\x -> not (test x)) list);
/// The first item that passes.
pub fn list_find<a> (test: a -> Bool) -> (list: List a) -> Option a =
    let rec from = \items -> match items with {
        case x :: rest -> if test x then Some x else from rest;
        case [] -> None;
    }
    in from list;
/// The position of the first item that passes.
pub fn list_find_index<a> (test: a -> Bool) -> (list: List a) -> Option u64 =
    let rec from = \at items ->
        match items with { case x :: rest -> if test x then Some at else from (at + 1) rest; case [] -> None; }
    in from 0 list;
/// How many items pass.
pub fn list_count<a> (test: a -> Bool) -> (list: List a) -> u64 = list_trues (map test list);
/// The items that pass, and those that do not.
pub fn list_partition<a> (test: a -> Bool) -> (list: List a) -> (List a, List a) = list_split (map test list) list;

declare fn list_length<a>: List a -> u64;
declare fn list_append<a>: List a -> List a -> List a;
declare fn list_push<a>: List a -> a -> List a;
declare fn list_gather<a>: List (List a) -> List a -> List (List a);
declare fn list_room_for<a, b>: List a -> List b;
declare fn list_take<a>: u64 -> List a -> List a;
declare fn list_skip<a>: u64 -> List a -> List a;
declare fn list_zip<a, b>: List a -> List b -> List (a, b);
declare fn list_unzip<a, b>: List (a, b) -> (List a, List b);
declare fn list_trues: List Bool -> u64;
declare fn list_select<a>: List Bool -> List a -> List a;
declare fn list_split<a>: List Bool -> List a -> (List a, List a);
declare fn list_somes<a>: List (Option a) -> List a;

fn equal_items<a> (a: List a) -> (b: List a) -> Bool where Eq a =
    match (a, b) with { case (x :: xs, y :: ys) -> x == y && equal_items xs ys; case _ -> true; };

instance<a> AdditiveMonoid (List a) where { zero = []; + = list_append; }
instance<a> Eq (List a) <= Eq a where {
    == = \a b -> length a == length b && equal_items a b;
    != = \a b -> not (a == b);
}
instance<a> Ord (List a) <= Ord a where {
    cmp = \a b -> match (a, b) with {
        case (x :: xs, y :: ys) -> match cmp x y with { case Equal -> cmp xs ys; case other -> other; };
        case _ -> cmp (length a) (length b);
    };
    < = \a b -> cmp a b == Less;
    <= = \a b -> cmp a b != Greater;
    > = \a b -> cmp a b == Greater;
    >= = \a b -> cmp a b != Less;
}
instance<a> Show (List a) <= Show a where { show = \list -> "[" + string_join ", " (map show list) + "]"; }
instance<a> Default (List a) where { default = []; }
instance<a> Length (List a) where { length = list_length; }
// It never looks at what `f` gives, so no call of `f` waits for an earlier one. Filters build on it.
instance Functor List where {
    map = \f list ->
        let rec each = \done rest -> match rest with {
            case x :: more -> each (list_push done (f x)) more;
            case [] -> done;
        }
        in each (list_room_for list) list;
}
instance Applicative List where { pure = \x -> [x]; ap = \functions list -> bind (\f -> map f list) functions; }
instance Monad List where {
    bind = \f list -> list_concat (foldl (\lists x -> list_gather lists (f x)) (list_room_for list) list);
}
instance Alternative List where { or_else = \f list -> match list with { case [] -> f list; case _ -> list; }; }
instance Foldable List where {
    foldl = \f start list ->
        let rec each = \total rest -> match rest with { case x :: more -> each (f total x) more; case [] -> total; }
        in each start list;
    foldr = \f start list -> foldl (\total x -> f x total) start (list_reverse list);
    fold = foldl;
}
instance Filterable List where {
    filter = \keep list -> list_select (map keep list) list;
    filter_map = \f list -> list_somes (map f list);
}
instance Sequence List where { take = list_take; skip = list_skip; zip = list_zip; unzip = list_unzip; }

// ---- Dict ----

/// No entries. The same as `{}`.
pub fn dict_empty<a>() -> Dict a = {};
/// One entry.
pub fn dict_singleton<a> (key: String) -> (value: a) -> Dict a = dict_insert key value {};
/// The value under a key.
pub declare fn dict_get<a> (key: String) -> (dict: Dict a) -> Option a;
/// Whether the key is there.
pub declare fn dict_has<a> (key: String) -> (dict: Dict a) -> Bool;
/// Adds an entry, or replaces the one with this key.
pub declare fn dict_insert<a> (key: String) -> (value: a) -> (dict: Dict a) -> Dict a;
/// Without this key, whether or not it was there.
pub declare fn dict_remove<a> (key: String) -> (dict: Dict a) -> Dict a;
/// Gives `change` the key's value or `None`. Its `Some` is stored, and its `None` removes the key.
pub fn dict_update<a> (key: String) -> (change: Option a -> Option a) -> (dict: Dict a) -> Dict a =
    match change (dict_get key dict) with { case Some x -> dict_insert key x dict; case None -> dict_remove key dict; };
/// Whether it has no entries.
pub fn dict_is_empty<a> (dict: Dict a) -> Bool = length dict == 0;
/// In ascending order.
pub declare fn dict_keys<a> (dict: Dict a) -> List String;
/// In the order of their keys.
pub declare fn dict_values<a> (dict: Dict a) -> List a;
/// In the order of their keys.
pub declare fn dict_entries<a> (dict: Dict a) -> List (String, a);
/// Of two entries with one key, the later is kept, with a warning if their values differ.
pub fn dict_from_entries<a> (entries: List (String, a)) -> Dict a =
    let dict = dict_of_entries entries,
        _ = if length dict == length entries then () else warn_of_override entries
    in dict;
/// The entries of both. Where both have a key, the value is that of `changes`.
pub fn dict_merge<a> (changes: Dict a) -> (dict: Dict a) -> Dict a =
    // Only the smaller is visited, so that merging in a loop is linear.
    if length changes <= length dict then
        foldl (\all (key, value) -> dict_insert key value all) dict (dict_entries changes)
    else
        let add = \all (key, value) -> if dict_has key all then all else dict_insert key value all
        in foldl add changes (dict_entries dict);
/// Changes keys and values. Fails if two entries get one key.
pub fn dict_map<a, b> (change: (String, a) -> (String, b)) -> (dict: Dict a) -> Dict b =
    let entries = dict_entries dict in dict_from_renamed entries (map change entries);
/// The entries whose key and value pass.
pub fn dict_filter<a> (test: (String, a) -> Bool) -> (dict: Dict a) -> Dict a =
    dict_of_entries (filter test (dict_entries dict));

declare fn dict_length<a>: Dict a -> u64;
declare fn dict_of_entries<a>: List (String, a) -> Dict a;
declare fn overridden_key<a>: List (String, a) -> Option String;
declare fn dict_from_renamed<a, b>: List (String, a) -> List (String, b) -> Dict b;

fn warn_of_override<a> (entries: List (String, a)) -> () =
    match overridden_key entries with {
        case Some key -> tell_warning
            ("`dict_from_entries` has two values for the key \"" + key + "\", and drops the earlier\n"
                + "keep both with `group_by`, or replace one on purpose with `dict_merge` or `dict_insert`");
        case None -> ();
    };

instance<a> Eq (Dict a) <= Eq a where {
    == = \a b -> length a == length b && dict_entries a == dict_entries b;
    != = \a b -> not (a == b);
}
instance<a> Show (Dict a) <= Show a where {
    show = \dict -> "{" + string_join ", " (map (\(key, x) -> key + " = " + show x) (dict_entries dict)) + "}";
}
instance<a> Length (Dict a) where { length = dict_length; }
instance Functor Dict where { map = \f dict -> dict_of_entries (map (\(key, x) -> (key, f x)) (dict_entries dict)); }
instance Filterable Dict where {
    filter = \keep dict -> dict_filter (\(_, x) -> keep x) dict;
    filter_map = \f dict -> dict_of_entries (filter_map (\(key, x) -> map (\y -> (key, y)) (f x)) (dict_entries dict));
}

// ---- String ----

/// The character at a position, or `None` past the end.
pub declare fn string_get (position: u64) -> (text: String) -> Option Char;
/// The characters from `start` up to, but not including, `end`, or `None` unless the text has them all.
pub declare fn string_slice (start: u64) -> (end: u64) -> (text: String) -> Option String;
/// Whether `part` is anywhere in the text.
pub declare fn string_contains (part: String) -> (text: String) -> Bool;
/// Whether the text begins with `part`.
pub declare fn string_starts_with (part: String) -> (text: String) -> Bool;
/// Whether the text ends with `part`.
pub declare fn string_ends_with (part: String) -> (text: String) -> Bool;
/// Where `part` first begins.
pub declare fn string_find (part: String) -> (text: String) -> Option u64;
/// The pieces between separators, empty ones included.
pub declare fn string_split (separator: String) -> (text: String) -> List String;
/// The pieces, with the separator between each two.
pub declare fn string_join (separator: String) -> (pieces: List String) -> String;
/// With `new` for every `old`, from the left.
pub declare fn string_replace (old: String) -> (new: String) -> (text: String) -> String;
/// Without white space at either end.
pub declare fn string_trim (text: String) -> String;
/// Without white space at the start.
pub declare fn string_trim_start (text: String) -> String;
/// Without white space at the end.
pub declare fn string_trim_end (text: String) -> String;
/// In lower case, by the rules of Unicode and of no locale.
pub declare fn string_to_lower (text: String) -> String;
/// In upper case, by the rules of Unicode and of no locale.
pub declare fn string_to_upper (text: String) -> String;
/// Its characters.
pub declare fn string_to_chars (text: String) -> List Char;
/// The characters as one string.
pub declare fn chars_to_string (characters: List Char) -> String;
/// Its UTF-8 bytes.
pub declare fn string_to_utf8 (text: String) -> List u8;
/// The text, or `None` if the bytes are not UTF-8.
pub declare fn utf8_to_string (bytes: List u8) -> Option String;

declare fn string_length: String -> u64;

instance Length String where { length = string_length; }
