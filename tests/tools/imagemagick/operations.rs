//! Each `ImageOperation` that changes pixels, on a fixture that shows what it does.

use serde_json::{Value, json};

use super::pixels::*;
use super::{Condition, area, at, color, define, drawn, size, stored};
use crate::support::tools::Case;

pub fn cases() -> Vec<Case> {
    [geometry(), filters(), tones(), colors(), effects()].into_iter().flatten().collect()
}

/// A fixture's name, and then operations.
pub fn transformed(name: &str, row: Value, holds: Condition) -> Case {
    let (fixture, operations) = row.as_array().unwrap().split_first().unwrap();
    drawn("transform", name, json!([stored(fixture.as_str().unwrap()), operations]), holds)
}

fn geometry() -> Vec<Case> {
    rows! { transformed;
        auto_orient: "photo", "AutoOrient" => |[p]| p.size == (320, 640) && p.is(0, 0, BLUE);
        fit_within: "quad", {"Resize": {"FitWithin": size(32, 32)}} => |[p]| p.size == (32, 16);
        fill_area: "quad", {"Resize": {"FillArea": size(4, 4)}} => |[p]| p.size == (8, 4);
        exact_size: "quad", {"Resize": {"ExactSize": size(5, 7)}} => |[p]| p.size == (5, 7);
        shrink_within: "quad", {"Resize": {"ShrinkWithin": size(8, 8)}}, {"Resize": {"ShrinkWithin": size(99, 99)}}
            => |[p]| p.size == (8, 4);
        enlarge_within: "quad", {"Resize": {"EnlargeWithin": size(32, 32)}}, {"Resize": {"EnlargeWithin": size(4, 4)}}
            => |[p]| p.size == (32, 16);
        pixel_area: "quad", {"Resize": {"PixelArea": 32}} => |[p]| p.size == (8, 4);
        percentage: "quad", {"Resize": {"ResizePercentage": [50, 200]}} => |[p]| p.size == (8, 16);
        adaptive_resize: "quad", {"AdaptiveResize": size(20, 20)} => |[p]| p.size == (20, 10) && p.is(0, 0, RED);
        interpolative_resize: "quad", {"InterpolativeResize": size(8, 8)} => |[p]| p.size == (8, 4) && p.is(0, 0, RED);
        scale: "mask", {"Scale": size(1, 1)} => |[p]| p.is(0, 0, gray(128));
        sample: "quad", {"Sample": size(6, 6)} => |[p]| p.size == (6, 3) && p.colors() == 4;
        liquid_rescale: "square", {"LiquidRescale": size(24, 24)} => |[p]| p.size == (24, 24) && p.count(WHITE) > 150;
        crop: "quad", {"Crop": area(4, 2, 8, 1)} => |[p]| p.size == (4, 2) && p.count(GREEN) == 8;
        crop_keeps_the_page: "quad", {"Crop": area(8, 8, 8, 0)}, {"Crop": area(10, 2, 0, 0)} => |[p]| p.size == (2, 2);
        reset_page: "quad", {"Crop": area(8, 8, 8, 0)}, "ResetPage", {"Crop": area(10, 2, 0, 0)} => |[p]| p.size == (8, 2);
        extent: "red", {"Extent": [area(6, 6, 0, 0), "SouthEast", color("blue")]} => |[p]| p.corners() == [BLUE, BLUE, BLUE, RED];
        chop: "quad", {"Chop": area(8, 0, 0, 0)} => |[p]| p.size == (8, 8) && p.is(0, 0, GREEN);
        shave: "square", {"Shave": size(8, 8)} => |[p]| p.size == (16, 16) && p.count(WHITE) == 256;
        trim: "square", "Trim" => |[p]| p.size == (16, 16) && p.count(WHITE) == 256;
        rotate: "quad", {"Rotate": (-90)} => |[p]| p.corners() == [GREEN, WHITE, RED, BLUE];
        shear: "quad", {"Shear": [45, 0]} => |[p]| p.size.0 >= 23 && p.size.1 == 8 && p.is(0, 0, WHITE);
        roll: "quad", {"Roll": [8, -4]} => |[p]| p.corners() == [WHITE, BLUE, GREEN, RED];
        flip: "quad", "Flip" => |[p]| p.corners() == [BLUE, WHITE, RED, GREEN];
        flop: "quad", "Flop" => |[p]| p.corners() == [GREEN, RED, WHITE, BLUE];
        transpose: "quad", "Transpose" => |[p]| p.corners() == [RED, BLUE, GREEN, WHITE];
        transverse: "quad", "Transverse" => |[p]| p.corners() == [WHITE, GREEN, BLUE, RED];
        reshape: "quad", {"Reshape": "8x16"} => |[p]| p.size == (8, 16) && p.is(0, 1, GREEN);
        border: "red", {"Border": [size(2, 1), color("blue")]} => |[p]| p.size == (8, 6) && p.count(BLUE) == 32;
        frame: "red", {"Frame": ["6x6+1+1", color("blue")]} => |[p]| p.size == (16, 16) && p.is(3, 3, BLUE);
        deskew: "slanted", {"Deskew": "40%"} => |[p]| p.all.chunks(p.size.0).any(|row| row.iter().filter(|it| it[0] < 99).count() > 55);
        fitted_distortion: "quad", {"Distort": ["ScaleRotateTranslate", [2, 0], true]} => |[p]| p.size.0 >= 32;
        define: "quad", (define("distort", "viewport", "5x3+0+0")), {"Distort": ["ScaleRotateTranslate", [0], false]}
            => |[p]| p.size == (5, 3);
    }
}

/// Whether the edge in the middle of `step` is softer, or has overshot.
fn is_blurred(p: &Pixels) -> bool {
    p.level(7, 8) > 70 && p.level(8, 8) < 186
}

fn is_sharpened(p: &Pixels) -> bool {
    p.level(7, 8) < 60 && p.level(8, 8) > 196
}

fn filters() -> Vec<Case> {
    let reach = json!({ "sigma": 2 });
    rows! { transformed;
        blur: "step", {"Blur": {}} => |[p]| is_blurred(p);
        gaussian_blur: "step", {"GaussianBlur": reach} => |[p]| is_blurred(p);
        adaptive_blur: "dot", {"AdaptiveBlur": reach} => |[p]| p.level(7, 7) < 255 || p.colors() > 2;
        bilateral_blur: "speck", {"BilateralBlur": "5x5"} => |[p]| p.level(7, 7) < 133;
        motion_blur: "dot", {"MotionBlur": [0, 3, 90]} => |[p]| p.level(7, 5) > 0 && p.level(5, 7) == 0;
        rotational_blur: "step", {"RotationalBlur": 40} => |[p]| p.level(7, 1) > 70 && p.ends() == (64, 192);
        selective_blur: "speck", {"SelectiveBlur": [2, 2, "10%"]} => |[p]| p.level(7, 7) < 131;
        selective_blur_spares_edges: "step", {"SelectiveBlur": [2, 2, "10%"]} => |[p]| p.colors() == 2;
        sharpen: "step", {"Sharpen": reach} => |[p]| is_sharpened(p);
        adaptive_sharpen: "step", {"AdaptiveSharpen": reach} => |[p]| p.level(7, 8) < 64 || p.level(8, 8) > 192;
        unsharp: "step", {"Unsharp": "0x1+1+0"} => |[p]| is_sharpened(p);
        local_contrast: "large", {"Evaluate": ["Divide", 2]}, {"LocalContrast": "10x50"} => |[p]| p.level(322, 240) > 135;
        median: "dot", {"Median": 1} => |[p]| p.count(BLACK) == 225;
        reduce_noise: "busy", {"ReduceNoise": 1} => |[p]| p.all.iter().filter(|it| (64..192).contains(&it[0])).count() > 200;
        despeckle: "speck", "Despeckle" => |[p]| p.level(7, 7) < 131;
        enhance: "speck", "Enhance" => |[p]| p.level(7, 7) < 133;
        wavelet_denoise: "speck", {"WaveletDenoise": [6000, 0]} => |[p]| p.level(7, 7) < 131;
        kuwahara: "dot", {"Kuwahara": 2} => |[p]| p.level(7, 7) < 64;
        mean_shift: "speck", {"MeanShift": "5x5+10%"} => |[p]| p.level(7, 7) < 131;
        statistic: "dot", {"Statistic": ["Maximum", "3x5"]} => |[p]| p.count(WHITE) == 15;
        convolve: "dot", {"Convolve": [0, 0, 0, 0.5, 0, 0.5, 0, 0, 0]} => |[p]| p.is(6, 7, gray(128)) && p.is(7, 7, BLACK);
        edge: "square", {"Edge": 1} => |[p]| p.is(8, 16, WHITE) && p.is(16, 16, BLACK);
        canny: "square", {"Canny": [0, 1, "10%", "30%"]} => |[p]| p.is_bilevel() && (40..130).contains(&p.count(WHITE));
        hough_lines: "square", {"Canny": [0, 1, "10%", "30%"]}, {"HoughLines": "5x5+12"} => |[p]| p.ink() == [0, 0, 31, 31] && p.is(16, 16, WHITE);
        connected_components: "square", {"ConnectedComponents": 4}, "AutoLevel" => |[p]| p.colors() == 2 && p.at(0, 0) != p.at(16, 16);
        integral: "dot", "Integral" => |[p]| p.is(6, 14, BLACK) && p.is(14, 14, WHITE);
        forward_fft: "step", "ForwardFft" => |[magnitude, _]| magnitude.is(8, 8, gray(128)) && magnitude.is(8, 2, BLACK);
        inverse_fft: "step", "ForwardFft", "InverseFft" => |[p]| p.is(2, 2, gray(64)) && p.is(12, 2, gray(192));
    }
}

fn tones() -> Vec<Case> {
    rows! { transformed;
        auto_gamma: "dark", "AutoGamma" => |[p]| p.is(0, 0, gray(128));
        auto_level: "ramp", "AutoLevel" => |[p]| p.ends() == (0, 255) && p.colors() == 16;
        normalize: "ramp", "Normalize" => |[p]| p.ends() == (0, 255);
        equalize: "step", "Equalize" => |[p]| p.ends().1 == 255;
        clahe: "ramp", {"Clahe": "8x8+128+3"} => |[p]| p.ends().1 - p.ends().0 > 125;
        contrast_stretch: "ramp", {"ContrastStretch": "25%x25%"} => |[p]| p.is(2, 0, BLACK) && p.is(13, 0, WHITE);
        linear_stretch: "ramp", {"LinearStretch": "25%x25%"} => |[p]| p.is(2, 0, BLACK) && p.is(13, 0, WHITE);
        gamma: "dark", {"Gamma": 2} => |[p]| p.is(0, 0, gray(128));
        level: "dark", {"Level": "0%,50%"} => |[p]| p.is(0, 0, gray(128));
        brightness_contrast: "dark", {"BrightnessContrast": [20, 0]} => |[p]| p.is(0, 0, gray(115));
        less_contrast: "step", {"BrightnessContrast": [0, -100]} => |[p]| p.colors() == 1;
        sigmoidal: "step", {"SigmoidalContrast": ["Enabled", 10, 50]} => |[p]| p.ends().0 < 30 && p.ends().1 > 225;
        inverse_sigmoidal: "step", {"SigmoidalContrast": ["Disabled", 10, 50]} => |[p]| p.ends().0 > 90 && p.ends().1 < 165;
        contrast: "step", {"Contrast": true} => |[p]| p.ends().0 < 64 && p.ends().1 > 192;
        uncontrast: "step", {"Contrast": false} => |[p]| p.ends().0 > 64 && p.ends().1 < 192;
        threshold: "ramp", {"Threshold": "49%"} => |[p]| p.is_bilevel() && p.count(WHITE) == 128;
        auto_threshold: "step", {"AutoThreshold": "OTSU"} => |[p]| p.ends() == (0, 255);
        adaptive_threshold: "speck", {"AdaptiveThreshold": [size(5, 5), 500]} => |[p]| p.is_bilevel() && p.count(WHITE) == 1;
        local_adaptive_threshold: "speck", {"LocalAdaptiveThreshold": "5x5+1%"} => |[p]| p.is_bilevel() && p.count(WHITE) == 1;
        black_threshold: "step", {"BlackThreshold": "50%"} => |[p]| p.ends() == (0, 192);
        white_threshold: "step", {"WhiteThreshold": "50%"} => |[p]| p.ends() == (64, 255);
        color_threshold: "step", {"ColorThreshold": "sRGB(50,50,50)-sRGB(70,70,70)"} => |[p]| p.ends() == (255, 0);
        random_threshold: "step", {"RandomThreshold": "10x90%"} => |[p]| p.all.iter().all(|it| it[0] % 255 == 0) && (0..16).any(|y| p.level(0, y) == 255);
        range_threshold: "ramp", {"RangeThreshold": "30,40,55,65%"} => |[p]| p.ends() == (0, 0) && p.is(7, 0, WHITE);
        ordered_dither: "dark", {"OrderedDither": "o4x4"} => |[p]| p.is_bilevel() && p.count(WHITE) == 4;
        monochrome: "ramp", "Monochrome" => |[p]| p.is_bilevel();
        solarize: "step", {"Solarize": "50%"} => |[p]| p.ends() == (64, 63);
        negate: "step", "Negate" => |[p]| p.ends() == (191, 63);
        clamp: "step", {"Evaluate": ["Multiply", 2]}, "Clamp" => |[p]| p.ends() == (128, 255);
        perceptible: "mask", {"Perceptible": 2570} => |[p]| p.ends() == (255, 10);
        formula: "ramp", {"FxExpression": "i % 2 == 0 && j < 99 ? 1 : u"} => |[p]| p.is(0, 0, WHITE) && p.is(1, 0, gray(72));
        clut: "step", {"Clut": "@inverse"} => |[p]| p.is(0, 0, gray(191)) && p.size == (16, 16);
        clut_of_each_frame: "movie", {"Clut": "@inverse"}, {"HaldClut": "@inverse_hald"} => |frames| firsts(frames) == [RED, GREEN, BLUE];
        hald_clut: "brown", {"HaldClut": "@inverse_hald"} => |[p]| p.is(0, 0, [55, 155, 205, 255]);
        read_mask: "ramp", {"ReadMask": "@mask"}, "AutoGamma" => |[p]| p.level(3, 0) < 128 && p.level(4, 0) > 128;
    }
}

fn colors() -> Vec<Case> {
    rows! { transformed;
        colorize: "red", {"Colorize": ["50%", color("blue")]} => |[p]| p.is(0, 0, [128, 0, 128, 255]);
        modulate: "red", {"Modulate": [50, 0, 100]} => |[p]| p.is(0, 0, gray(64));
        sepia_tone: "ramp", {"SepiaTone": "80%"} => |[p]| p.at(8, 0)[0] > p.at(8, 0)[2] + 30;
        blue_shift: "red", {"BlueShift": 1.5} => |[p]| p.at(0, 0)[2] > 150;
        white_balance: "brown", "WhiteBalance" => |[p]| p.at(0, 0)[0].abs_diff(p.at(0, 0)[2]) < 100;
        color_matrix: "brown", {"ColorMatrix": [0, 0, 1, 1, 0, 0, 0, 1, 0]} => |[p]| p.is(0, 0, [50, 200, 100, 255]);
        separate: "brown", "SeparateChannels" => |frames| firsts(frames) == [200, 100, 50].map(gray);
        combine: "movie", {"Grayscale": "Rec601Luma"}, {"CombineChannels": "Srgb"} => |[p]| p.is(0, 0, [76, 150, 29, 255]);
        transparent: "quad", {"Transparent": [color("#f80000"), "5%"]} => |[p]| p.alpha(0, 0) == 0 && p.is(8, 0, GREEN);
        opaque: "quad", {"Opaque": [color("red"), color("yellow")]} => |[p]| p.corners() == [YELLOW, GREEN, BLUE, WHITE];
        flood_fill: "square", {"FloodFill": [at(16, 16), color("red")]} => |[p]| p.count(RED) == 256 && p.is(0, 0, BLACK);
        cycle_colors: "mask", {"CycleColors": 1} => |[p]| p.ends() == (0, 255);
        posterize: "ramp", {"Posterize": [2, false]} => |[p]| p.is_bilevel() && (0..16).all(|y| p.is(6, y, BLACK));
        dithered_posterize: "ramp", {"Posterize": [2, true]} => |[p]| p.is_bilevel() && (0..16).any(|y| p.is(6, y, WHITE));
        quantize: "busy", {"Quantize": [4, "Gray"]} => |[p]| (2..=4).contains(&p.colors()) && p.all.iter().all(|it| it[0] == it[2]);
        kmeans: "busy", {"Kmeans": "3"} => |[p]| p.colors() == 3;
        segment: "busy", {"Segment": "1x1.5"} => |[p]| p.colors() < 64;
        unique_colors: "quad", "UniqueColors" => |[p]| p.size == (4, 1) && p.colors() == 4;
        apply_profile: "wide_gamut", {"ApplyProfile": "@srgb"} => |[p]| p.is(0, 0, [227, 100, 42, 255]);
        remove_profile: "wide_gamut", {"RemoveProfile": "*"}, {"ApplyProfile": "@srgb"} => |[p]| p.is(0, 0, [200, 100, 50, 255]);
        color_decision_list: "brown", {"ColorDecisionList": "@cdl"} => |[p]| p.is(0, 0, [100, 100, 50, 255]);
    }
}

fn effects() -> Vec<Case> {
    rows! { transformed;
        emboss: "speck", {"Emboss": {}} => |[p]| p.colors() > 2 && p.level(6, 8) != p.level(8, 8);
        charcoal: "square", {"Charcoal": 1} => |[p]| p.is(0, 0, WHITE) && p.is(16, 16, WHITE) && p.level(8, 16) < 128;
        sketch: "step", {"Sketch": [0, 2, 45]} => |[p]| p.size == (16, 16) && p.colors() > 10;
        oil_paint: "dot", {"OilPaint": 2} => |[p]| p.count(BLACK) == 225;
        add_noise: "dark", {"AddNoise": ["Gaussian", 1]} => |[p]| p.colors() > 10;
        no_noise: "dark", {"AddNoise": ["Gaussian", 0]} => |[p]| p.colors() == 1;
        spread: "step", {"Spread": 2} => |[p]| p.ends() == (64, 192) && (0..16).any(|y| p.level(7, y) > 100);
        implode: "square", {"Implode": 1} => |[p]| p.count(WHITE) < 128;
        swirl: "step", {"Swirl": 180} => |[p]| p.is(0, 0, gray(64)) && p.level(6, 8) > 128;
        wave: "step", {"Wave": [3, 8]} => |[p]| p.size == (16, 22) && p.is(2, 1, WHITE);
        polaroid: "quad", {"Polaroid": 10} => |[p]| p.size.0 > 36 && p.alpha(0, 0) == 0;
        raise: "step", {"Raise": ["3x3", true]} => |[p]| p.level(0, 8) > 64 && p.level(15, 8) < 192;
        sink: "step", {"Raise": ["3x3", false]} => |[p]| p.level(0, 8) < 64 && p.level(15, 8) > 192;
        shade: "square", {"Shade": [0, 30]} => |[p]| p.is(16, 16, gray(128)) && p.level(8, 16) != p.level(23, 16);
        vignette: "square", "Negate", {"Colorize": ["100%", color("black")]}, {"Vignette": "0x1"} => |[p]| p.is(0, 0, WHITE) && p.is(16, 16, BLACK);
        shadow: "step", {"Shadow": "50x2+0+0"} => |[p]| p.size == (24, 24) && p.alpha(12, 12).abs_diff(128) < 3 && p.alpha(0, 0) < 9;
    }
}
