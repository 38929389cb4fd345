// A breadth-first search of a graph of named nodes, with its state in a record.

import std.list (range);

type Search = { depths: Dict i64, next: List String };

fn name (n: i64) -> String = "node-\{n}";

fn edges (size: i64) -> Dict (List String) =
    range 0 size
        |> map (\n -> (name n, map (\step -> name ((n * step + 1) % size)) [2, 3, 7]))
        |> dict_from_entries;

fn visit (depth: i64) -> (search: Search) -> (node: String) -> Search =
    if dict_has node search.depths then search
    else { search with { depths = dict_insert node depth search.depths, next = search.next + [node] } };

fn explore (graph: Dict (List String)) -> (depth: i64) -> (search: Search) -> Dict i64 =
    if length search.next == 0 then search.depths
    else
        let neighbours = bind (\node -> unwrap (dict_get node graph)) search.next
        in explore graph (depth + 1) (foldl (visit depth) { search with { next = [] } } neighbours);

let depths = dict_values (explore (edges 1501) 1 (visit 0 { depths = {}, next = [] } (name 0)))
in (length depths, max depths, sum depths)
