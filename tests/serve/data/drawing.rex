import tools.graphviz as G;

fn main (dot: String) -> List G.RenderedGraph =
    map (\format -> unwrap (G.render_source (trace "drawing" dot) G.LayoutEngine.Dot format)) [G.Png, G.Svg];
