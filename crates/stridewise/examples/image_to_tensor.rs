//! Turns a PNG or JPEG into a network's input: normalised `f32` planes in blue, green, red order.
//!
//! `cargo run --release --example image_to_tensor -- photo.jpg planes.npy`

mod npy;

use std::{fs, io::Cursor};

use anyhow::{Context, Result, bail};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use stridewise::prelude::*;
use zune_jpeg::{JpegDecoder, zune_core::options::DecoderOptions};

/// ImageNet's statistics for red, green and blue, on a scale of 0 to 1.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// One value for each plane, to broadcast over its pixels.
fn per_plane(rgb: &[f32; 3]) -> Result<View<'_, f32>> {
    Ok(View::row_major(rgb, [3, 1, 1])?.flip(0)?)
}

/// `image` paints over what a JPEG lacks, and cannot be told to refuse it. Its decoder can.
fn check_jpeg(file: &[u8]) -> Result<()> {
    let any_size = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder =
        JpegDecoder::new_with_options(Cursor::new(file), any_size.set_strict_mode(false));
    // Stray bytes among the headers are common, and harm no pixel.
    decoder.decode_headers()?;
    decoder.set_options(decoder.options().set_strict_mode(true));
    Ok(decoder.decode().map(drop)?)
}

/// The picture as a viewer shows it. A camera stores it as the sensor lay, with a tag to turn it.
fn read_upright(path: &str) -> Result<DynamicImage> {
    const BROKEN: &str = "it is truncated or damaged";
    let file = fs::read(path)?;
    let format = image::guess_format(&file).ok().filter(ImageFormat::reading_enabled);
    let format = format.context("it is neither a PNG nor a JPEG")?;
    let reader = ImageReader::with_format(Cursor::new(&file), format);
    let mut decoder = reader.into_decoder().context(BROKEN)?;
    let orientation = decoder.orientation()?;
    // Decoding by hand skips the check of the size that `image::open` makes.
    Limits::default().reserve(decoder.total_bytes())?;
    if format == ImageFormat::Jpeg {
        check_jpeg(&file).context(BROKEN)?;
    }
    let mut image = DynamicImage::from_decoder(decoder).context(BROKEN)?;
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

    npy::write(output, &tensor)?;
    println!("{:?} samples to {:?} floats", pixels.shape(), tensor.shape());
    Ok(())
}
