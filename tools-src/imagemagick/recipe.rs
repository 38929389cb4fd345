//! The container image.

use rex::workflow::BundledRecipe;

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

/// Two commands in one job, parted by `--then`. `compare` exits with 1 for images that differ, so a failure is 2.
const MAGICK_TWICE: &str = r#"#!/bin/bash
first=()
while [ $# -gt 0 ] && [ "$1" != --then ]; do first+=("$1"); shift; done
magick "${first[@]}" || exit 2
exec magick "${@:2}"
"#;

/// ImageMagick hands Ghostscript a password as an argument, which every user of the host can read. So it is given
/// the path of a file of arguments in place of the password. They are PostScript, and must follow all the options.
const GHOSTSCRIPT: &str = r#"#!/bin/sh
password=
for argument; do
    shift
    case $argument in
    -sPDFPassword=*) password=${argument#*=} ;;
    -f*) set -- "$@" ${password:+"@$password"} "$argument"; password= ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec /usr/bin/gs "$@"
"#;

/// Takes the input, the output and the density. ImageMagick's own SVG reader is an MVG script, which is refused.
const SVG_TO_PNG: &str = r#"#!/bin/sh
exec rsvg-convert --zoom="$((${3%.*} * 10000 / 96))e-4" --output="$2" "$1"
"#;

const SETUP: &str = r#"
chmod 755 /usr/local/bin/*
sed -i "/svg:decode/s|command=.*|command=\"svg-to-png '%s' '%s' '%s'\"/>|" /etc/ImageMagick-7/delegates.xml
"#;

pub const RECIPE: BundledRecipe = BundledRecipe::new(PACKAGES)
    .files(&[
        ("/etc/ImageMagick-7/policy.xml", include_str!("../../policies/imagemagick.xml")),
        ("/usr/local/bin/magick", MAGICK),
        ("/usr/local/bin/magick-twice", MAGICK_TWICE),
        ("/usr/local/bin/gs", GHOSTSCRIPT),
        ("/usr/local/bin/svg-to-png", SVG_TO_PNG),
    ])
    .setup(SETUP);
