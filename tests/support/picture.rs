//! Looks into the pictures that tools draw.

use std::io::Cursor;

pub const WHITE: [u8; 4] = [255; 4];
pub const RED: [u8; 4] = [255, 0, 0, 255];

/// The width and height of a PNG, JPEG, GIF, TIFF, WebP or PNM file.
#[track_caller]
pub fn size(file: &[u8]) -> (usize, usize) {
    let size = imagesize::blob_size(file).unwrap();
    (size.width, size.height)
}

/// A decoded PNG file.
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// Red, green, blue and alpha, row by row.
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    #[track_caller]
    pub fn of_png(file: &[u8]) -> Self {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().unwrap();
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut samples).unwrap();
        let pixels = samples.chunks(frame.color_type.samples()).map(|pixel| match *pixel {
            [grey] => [grey, grey, grey, 255],
            [grey, alpha] => [grey, grey, grey, alpha],
            [red, green, blue] => [red, green, blue, 255],
            _ => pixel.try_into().unwrap(),
        });
        Self { width: frame.width as usize, height: frame.height as usize, pixels: pixels.collect() }
    }

    /// The pixel this far from the left and from the top.
    pub fn at(&self, x: usize, y: usize) -> [u8; 4] {
        self.pixels[y * self.width + x]
    }

    pub fn count(&self, colour: [u8; 4]) -> usize {
        self.pixels.iter().filter(|pixel| **pixel == colour).count()
    }
}
