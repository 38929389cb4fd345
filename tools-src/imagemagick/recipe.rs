//! The container image.

use rex::workflow::Recipe;

const PACKAGES: &[&str] = &[
    "imagemagick",
    "libmagickcore-7.q16-10-extra",
    "libheif-plugin-aomenc",
    "ghostscript",
    "librsvg2-bin",
    "fontconfig",
    "fonts-dejavu-core",
    "fonts-liberation",
    "fonts-noto-core",
    "fonts-wqy-microhei",
];

/// With a fixed date, ImageMagick does not copy the times of its input files into its output.
/// At exit it unloads Pango, whose font thread may still be running. A preloaded library stays.
const MAGICK: &str = r#"#!/bin/sh
case "$*" in *pango:*) export LD_PRELOAD=libpangocairo-1.0.so.0 ;; esac
SOURCE_DATE_EPOCH=1 exec /usr/bin/magick "$@"
"#;

/// Takes the input, the output and the density. ImageMagick's own SVG reader is an MVG script, which is refused.
const SVG_TO_PNG: &str = r#"#!/bin/sh
exec rsvg-convert --zoom="$((${3%.*} * 10000 / 96))e-4" --output="$2" "$1"
"#;

const SETUP: &str = r#"
chmod 755 /usr/local/bin/magick /usr/local/bin/svg-to-png
sed -i "/svg:decode/s|command=.*|command=\"svg-to-png '%s' '%s' '%s'\"/>|" /etc/ImageMagick-7/delegates.xml
"#;

pub const RECIPE: Recipe = Recipe::new(PACKAGES)
    .files(&[
        ("/etc/ImageMagick-7/policy.xml", include_str!("../../policies/imagemagick.xml")),
        ("/usr/local/bin/magick", MAGICK),
        ("/usr/local/bin/svg-to-png", SVG_TO_PNG),
    ])
    .setup(SETUP);
