//! Making, sorting and grouping lists.

/// The integers from `start` up to, but not including, `end`.
pub declare fn range<a> (start: a) -> (end: a) -> List a where Integral a;

/// Each item with its position, counted from 0.
pub fn enumerate<a> (list: List a) -> List (u64, a) = zip (range 0 (length list)) list;

/// The lists that `f` gives for each item, end to end. It is `bind` for lists.
pub fn flat_map<a, b> (f: a -> List b) -> (list: List a) -> List b = bind f list;

/// In ascending order. Equal items keep their order.
pub fn sort<a> (list: List a) -> List a where Ord a = sorted_by_keys list list;

/// In ascending order of key. Items with equal keys keep their order.
pub fn sort_by<a, k> (key: a -> k) -> (list: List a) -> List a where Ord k = sorted_by_keys (map key list) list;

/// In the order that `compare` gives. Items that it calls `Equal` keep their order.
pub fn sort_with<a> (compare: a -> a -> Ordering) -> (list: List a) -> List a =
    let half = length list / 2
    in
        if half == 0 then list
        else merge compare
            (list_room_for list)
            (sort_with compare (take half list))
            (sort_with compare (skip half list));

/// The items under their keys, each group in its original order.
pub fn group_by<a> (key: a -> String) -> (list: List a) -> Dict (List a) =
    let add = \groups (name, x) ->
        dict_insert name
            (match dict_get name groups with { case Some group -> list_push group x; case None -> [x]; })
            groups
    in foldl add {} (zip (map key list) list);

/// The first of each set of equal items, in their order. It is quick for numbers, characters and strings.
/// For any other type it compares each item with those kept, so prefer `unique_by` for a long list.
pub fn unique<a> (list: List a) -> List a where Eq a =
    match first_of_each list with {
        case Some is_first -> list_select is_first list;
        case None -> foldl (\kept x -> if contains x kept then kept else list_push kept x) [] list;
    };

/// The first item with each key, in their order.
pub fn unique_by<a, k> (key: a -> k) -> (list: List a) -> List a where Ord k =
    let keys = map key list,
        sorted = sorted_by_keys keys (zip keys (enumerate list)),
        later = filter_map
            (\((before, _), (k, item)) -> if cmp before k == Equal then None else Some item)
            (zip sorted (skip 1 sorted))
    in map (\(_, x) -> x) (sort_by (\(at, _) -> at) (map (\(_, item) -> item) (take 1 sorted) + later));

/// Runs of `size` items. The last may be shorter. Fails if `size` is 0.
pub fn chunks<a> (size: u64) -> (list: List a) -> List (List a) =
    let rec cut = \done rest ->
        if length rest == 0 then done else cut (list_push done (take size rest)) (skip size rest)
    in if size == 0 then fail "`chunks` needs a size above 0" else cut [] list;

/// Whether any item equals `wanted`.
pub fn contains<a> (wanted: a) -> (list: List a) -> Bool where Eq a = list_any (\x -> x == wanted) list;

declare fn sorted_by_primitive<k, a>: List k -> List a -> Option (List a) where Described k;
declare fn first_of_each<a>: List a -> Option (List Bool) where Described a;

fn sorted_by_keys<k, a> (keys: List k) -> (list: List a) -> List a where Ord k =
    match sorted_by_primitive keys list with {
        case Some sorted -> sorted;
        case None -> map (\(_, x) -> x) (sort_with (\(a, _) (b, _) -> cmp a b) (zip keys list));
    };

fn merge<a> (compare: a -> a -> Ordering) -> (done: List a) -> (left: List a) -> (right: List a) -> List a =
    match (left, right) with {
        case (x :: xs, y :: ys) -> match compare x y with {
            case Greater -> merge compare (list_push done y) left ys;
            case _ -> merge compare (list_push done x) xs right;
        };
        case _ -> done + left + right;
    };
