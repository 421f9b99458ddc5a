//! Turns a PNG or JPEG into a network's input: normalised `f32` planes in blue, green, red order.
//!
//! `cargo run --release --example image_to_tensor -- photo.jpg planes.npy`

mod npy;

use anyhow::{Context, Result, bail};
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult, Limits};
use npyz::AutoSerialize;
use stridewise::prelude::*;

/// ImageNet's statistics for red, green and blue, on a scale of 0 to 1.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// One value for each plane, to broadcast over its pixels.
fn per_plane(rgb: &[f32; 3]) -> Result<View<'_, f32>> {
    Ok(View::row_major(rgb, [3, 1, 1])?.flip(0)?)
}

/// The picture as a viewer shows it. A camera stores it as the sensor lay, with a tag to turn it.
fn read_upright(path: &str) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    // Decoding by hand skips the check of the size that `image::open` makes.
    Limits::default().reserve(decoder.total_bytes())?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn main() -> Result<()> {
    let [input, output] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: image_to_tensor IMAGE OUT.npy");
    };
    // Sixteen bits hold every PNG and JPEG without loss.
    let image = read_upright(input).with_context(|| format!("cannot read {input}"))?.into_rgb16();
    let pixels = View::row_major(&image, [image.height() as usize, image.width() as usize, 3])?;

    // Flipping and permuting move nothing: the map does it all in one pass.
    let planes = pixels.flip(2)?.permute([2, 0, 1])?;
    let tensor = (planes.par(), per_plane(&MEANS)?, per_plane(&DEVIATIONS)?)
        .map(|(level, mean, deviation)| (f32::from(level) / 65535.0 - mean) / deviation)?;

    let bytes = bytemuck::cast_slice(tensor.as_slice());
    npy::write(output, f32::default_dtype(), tensor.shape(), bytes)?;
    println!("{:?} samples to {:?} floats", pixels.shape(), tensor.shape());
    Ok(())
}
