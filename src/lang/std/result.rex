//! Working with many results, and with errors.

/// The error that all others can become. Where one is expected, or a `let` with `<-` mixes errors, the error of
/// any tool, or a `String`, turns into it. `source` is the tool's name, or `workflow` for a `String`.
pub type Failure = Failure { source: String, kind: FailureKind, exit_code: Option i64, message: String };
/// The request was refused; the program ran and failed; or its output is missing or unreadable.
pub type FailureKind = InvalidRequest | ProcessFailed | UnexpectedOutput;

/// A `List` or a `Dict` of results. `collect` gives all the values, or else the first error in the order of the list or
/// the keys. `partition` gives the values, and the errors. A `Dict` keeps its keys.
pub class Results f where {
    collect<a, e> : f (Result a e) -> Result (f a) e;
    partition<a, e> : f (Result a e) -> (f a, f e);
}

instance Results List where {
    collect = \results ->
        let rec from = \done rest -> match rest with {
            case Ok x :: more -> from (list_push done x) more;
            case Err e :: _ -> Err e;
            case [] -> Ok done;
        }
        in from [] results;
    partition = values_and_errors;
}

instance Results Dict where {
    collect = \results ->
        map (\values -> dict_of_entries (zip (dict_keys results) values)) (collect (dict_values results));
    partition = values_and_errors;
}

fn values_and_errors<f, a, e> (results: f (Result a e)) -> (f a, f e) where Filterable f =
    (filter_map to_option results, filter_map (\r -> match r with { case Err e -> Some e; case _ -> None; }) results);

/// Changes an error, and leaves a success as it is.
pub fn map_err<a, e, f> (change: e -> f) -> (result: Result a e) -> Result a f =
    match result with { case Ok x -> Ok x; case Err e -> Err (change e); };

/// A `Result` or an `Option`. `with_default fallback x` is its value, or `fallback` in place of an error or `None`.
pub class Fallible f where { with_default<a> : a -> f a -> a; }

instance<e> Fallible (Result e) where {
    with_default = \fallback result -> match result with { case Ok x -> x; case Err _ -> fallback; };
}

instance Fallible Option where {
    with_default = \fallback option -> match option with { case Some x -> x; case None -> fallback; };
}

/// The value, forgetting any error.
pub fn to_option<a, e> (result: Result a e) -> Option a =
    match result with { case Ok x -> Some x; case Err _ -> None; };

/// The value, or `error` in place of `None`.
pub fn from_option<a, e> (error: e) -> (option: Option a) -> Result a e =
    match option with { case Some x -> Ok x; case None -> Err error; };

/// Stops the run with this message.
pub declare fn fail<a> (message: String) -> a;
