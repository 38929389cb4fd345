//! Reads back what gnuplot drew in an SVG file.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

pub type Point = [f64; 2];

pub const RED: &str = "rgb(255,0,0)";
pub const BLUE: &str = "rgb(0,0,255)";
pub const FOREGROUND: &str = "rgb(32,32,32)";
pub const GRID: &str = "rgb(216,216,216)";
/// The start of the default colour cycle.
pub const CYCLE: [&str; 3] = ["rgb(0,114,178)", "rgb(213,94,0)", "rgb(0,158,115)"];

/// A line of text, a line, an area or a point's mark. Positions are in pixels from the top left.
#[derive(Debug)]
pub struct Item {
    tag: String,
    pub text: String,
    /// With those that it inherits.
    attributes: BTreeMap<String, String>,
    pub points: Vec<Point>,
}

impl Item {
    pub fn get(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", |value| value)
    }

    pub fn color(&self) -> String {
        let name = match &*self.tag {
            "path" if self.get("stroke") != "currentColor" => "stroke",
            "path" | "use" => "color",
            _ => "fill",
        };
        self.get(name).replace(' ', "")
    }

    pub fn at(&self) -> Point {
        self.points[0]
    }

    pub fn is_turned(&self) -> bool {
        self.get("transform").contains("rotate")
    }
}

pub struct Drawing {
    items: Vec<Item>,
}

impl Drawing {
    pub fn read(svg: &str) -> Self {
        let document = Document::parse(svg).expect("the SVG is not well formed");
        let drawn = document.descendants().filter(|node| !node.ancestors().any(|it| it.has_tag_name("defs")));
        Self { items: drawn.flat_map(items).collect() }
    }

    pub fn all(&self, tag: &str) -> Vec<&Item> {
        self.items.iter().filter(|item| item.tag == tag).collect()
    }

    pub fn colored(&self, tag: &str, color: &str) -> Vec<&Item> {
        self.all(tag).into_iter().filter(|item| item.color() == color).collect()
    }

    pub fn texts(&self) -> Vec<&str> {
        self.all("text").into_iter().map(|item| &*item.text).collect()
    }

    #[track_caller]
    pub fn text(&self, text: &str) -> &Item {
        let found = self.all("text").into_iter().find(|item| item.text == text);
        found.unwrap_or_else(|| panic!("{text:?} is not among {:?}", self.texts()))
    }

    /// The left, top, right and bottom of each 2-D plot.
    pub fn borders(&self) -> Vec<[f64; 4]> {
        let closed = self.colored("path", FOREGROUND).into_iter().filter(|path| path.points.len() == 5);
        let mut borders: Vec<_> = closed.map(|path| bounds(&path.points)).collect();
        borders.retain(|[left, top, right, bottom]| right - left > 30.0 && bottom - top > 30.0);
        borders.dedup();
        borders
    }

    /// In tenths of the first plot, from its bottom left, to the nearest 0.05.
    pub fn on_plot(&self, [x, y]: Point) -> Point {
        let [left, top, right, bottom] = self.borders()[0];
        [(x - left) / (right - left), (bottom - y) / (bottom - top)].map(|it| (it * 200.0).round() / 20.0)
    }

    /// The corners of each line of this colour, on the plot.
    pub fn lines(&self, color: &str) -> Vec<Vec<Point>> {
        let corners = |path: &Item| {
            let mut points: Vec<_> = path.points.iter().map(|point| self.on_plot(*point)).collect();
            points.dedup();
            points
        };
        self.colored("path", color).into_iter().map(corners).filter(|points| points.len() > 1).collect()
    }

    /// The left, bottom, right and top of each area of this colour, on the plot.
    pub fn areas(&self, color: &str) -> Vec<[f64; 4]> {
        let on_plot =
            |area: &Item| bounds(&area.points.iter().map(|it| self.on_plot(*it)).collect::<Vec<_>>());
        self.colored("polygon", color).into_iter().map(on_plot).filter(|it| it[1] < it[3]).collect()
    }

    pub fn marks(&self, color: &str) -> Vec<Point> {
        self.colored("use", color).into_iter().map(|mark| self.on_plot(mark.at())).collect()
    }

    /// The texts on one side of the first plot (0 to 3: left, top, right, bottom), from left to right or upwards.
    pub fn beside(&self, side: usize) -> Vec<&str> {
        let (edge, axis) = (self.borders()[0][side], side % 2);
        let mut texts = self.all("text");
        texts.retain(|it| if side < 2 { it.at()[axis] < edge } else { it.at()[axis] > edge + 6.0 });
        let along = |item: &Item| if axis == 0 { -item.at()[1] } else { item.at()[0] };
        texts.sort_by(|a, b| along(a).total_cmp(&along(b)));
        texts.into_iter().map(|item| &*item.text).collect()
    }
}

/// The least x and y, and then the greatest.
pub fn bounds(points: &[Point]) -> [f64; 4] {
    let end = |axis: usize, pick: fn(f64, f64) -> f64| points.iter().map(|it| it[axis]).reduce(pick).unwrap();
    [end(0, f64::min), end(1, f64::min), end(0, f64::max), end(1, f64::max)]
}

/// A path gives an item for each stroke of the pen.
fn items(node: Node) -> Vec<Item> {
    let mut attributes = BTreeMap::new();
    for attribute in node.ancestors().flat_map(|it| it.attributes()) {
        attributes.entry(attribute.name().to_owned()).or_insert_with(|| attribute.value().to_owned());
    }
    let tag = node.tag_name().name();
    let strokes: Vec<&str> = match tag {
        "path" => attributes["d"].split('M').skip(1).collect(),
        "polygon" => vec![&attributes["points"]],
        "text" | "use" => attributes["transform"].split(['(', ')']).skip(1).take(1).collect(),
        "image" | "rect" => vec![""],
        _ => vec![],
    };
    let point = |word: &str| {
        let (x, y) = word.trim_start_matches('L').split_once(',')?;
        Some([x.parse().ok()?, y.parse().ok()?])
    };
    let item = |stroke: &str| Item {
        tag: tag.into(),
        text: node.text().unwrap_or_default().into(),
        attributes: attributes.clone(),
        points: stroke.split_whitespace().filter_map(point).collect(),
    };
    strokes.into_iter().map(item).collect()
}
