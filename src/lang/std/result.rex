//! Working with many results, and with errors.

/// The error that all others can become. Where one is expected, or a `let` with `<-` mixes errors, the error of
/// any tool, or a `String`, turns into it. `source` is the tool's name, or `workflow` for a `String`.
pub type Failure = Failure { source: String, kind: FailureKind, exit_code: Option i64, message: String };
/// The request was refused; the program ran and failed; or its output is missing or unreadable.
pub type FailureKind = InvalidRequest | ProcessFailed | UnexpectedOutput;

/// All the values, or else the first error in the list's order.
pub fn collect<a, e> (results: List (Result a e)) -> Result (List a) e =
    let rec from = \done rest -> match rest with {
        case Ok x :: more -> from (list_push done x) more;
        case Err e :: _ -> Err e;
        case [] -> Ok done;
    }
    in from [] results;

/// The values, and the errors.
pub fn partition<a, e> (results: List (Result a e)) -> (List a, List e) =
    (filter_map to_option results, filter_map (\r -> match r with { case Err e -> Some e; case _ -> None; }) results);

/// Changes an error, and leaves a success as it is.
pub fn map_err<a, e, f> (change: e -> f) -> (result: Result a e) -> Result a f =
    match result with { case Ok x -> Ok x; case Err e -> Err (change e); };

/// The value, or `fallback` in place of an error.
pub fn with_default<a, e> (fallback: a) -> (result: Result a e) -> a =
    match result with { case Ok x -> x; case Err _ -> fallback; };

/// The value, forgetting any error.
pub fn to_option<a, e> (result: Result a e) -> Option a = match result with { case Ok x -> Some x; case Err _ -> None; };

/// The value, or `error` in place of `None`.
pub fn from_option<a, e> (error: e) -> (option: Option a) -> Result a e =
    match option with { case Some x -> Ok x; case None -> Err error; };

/// Stops the run with this message.
pub declare fn fail<a> (message: String) -> a;
