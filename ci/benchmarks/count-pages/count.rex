import std.artifacts (Pdf);
import std.storage (put_string);
import tools.qpdf as Q;

fn main (pdfs: Dict Pdf) -> Dict Hash =
    dict_map (\(name, pdf) -> (name + ".txt", put_string (show (unwrap (Q.show_npages pdf None))))) pdfs;
