//! The bytes of camera images and lidar clouds.
//!
//! A *plain* image has four bytes a pixel: RGBA, or a float32 depth from 0 to 1. Some dialects want
//! a smaller, *packed* form. BeamNGpy decodes both in `sensors/camera/camera.py`.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

/// The size of one lidar point, which is three float32.
pub const LIDAR_POINT_BYTES: usize = 12;

/// One of a camera's images.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// The colour image, which is packed as RGB.
    Colour,
    /// The class of each pixel. The packed form is a palette size, the palette as RGBA, and one
    /// index a pixel. A palette size of 0 is followed by plain RGB.
    Annotation,
    /// The depth image, which is packed as one byte a pixel only if the camera has `integerDepth`.
    Depth,
}

impl Channel {
    /// Every channel, in the order of a poll's reply.
    pub const ALL: [Self; 3] = [Self::Colour, Self::Annotation, Self::Depth];

    /// The key of this image in the reply to a poll.
    pub fn key(self) -> &'static str {
        match self {
            Self::Colour => "colour",
            Self::Annotation => "annotation",
            Self::Depth => "depth",
        }
    }

    /// The field of `OpenCamera` that switches this image on.
    pub fn enabling_field(self) -> &'static str {
        match self {
            Self::Colour => "renderColours",
            Self::Annotation => "renderAnnotations",
            Self::Depth => "renderDepth",
        }
    }

    /// The field of `OpenCamera` that names the shared-memory segment of this image.
    pub fn segment_field(self) -> &'static str {
        match self {
            Self::Colour => "colourShmemName",
            Self::Annotation => "annotationShmemName",
            Self::Depth => "depthShmemName",
        }
    }

    /// The size of a packed image.
    pub fn packed_bytes(self, pixels: usize, integer_depth: bool) -> usize {
        match self {
            Self::Colour => 3 * pixels,
            Self::Annotation => 1 + 3 * pixels,
            Self::Depth if integer_depth => pixels,
            Self::Depth => 4 * pixels,
        }
    }

    /// Packs a plain image.
    pub fn pack(self, plain: &[u8], integer_depth: bool) -> Vec<u8> {
        let pixels = plain.as_chunks().0;
        let mut packed = vec![0; self.packed_bytes(pixels.len(), integer_depth)];
        let header_bytes = self.packed_bytes(0, integer_depth);
        self.pack_pixels(pixels, &mut packed[header_bytes..], integer_depth);
        packed
    }

    /// Packs a run of pixels, without the header of an image.
    pub fn pack_pixels(self, pixels: &[[u8; 4]], packed: &mut [u8], integer_depth: bool) {
        match self {
            Self::Colour | Self::Annotation => {
                dispatch!(Level::new(), simd => drop_alpha(simd, pixels, packed))
            }
            Self::Depth if integer_depth => {
                dispatch!(Level::new(), _simd => round_depths(pixels, packed))
            }
            Self::Depth => packed.copy_from_slice(pixels.as_flattened()),
        }
    }

    /// Converts an image to its plain form. The length of `bytes` tells which form it is in.
    pub fn unpack(self, bytes: &[u8], pixels: usize) -> Option<Vec<u8>> {
        let opaque = |rgb: &[u8]| [rgb[0], rgb[1], rgb[2], 255];
        match (self, bytes) {
            _ if bytes.len() == 4 * pixels => Some(bytes.to_vec()),
            (Self::Colour, _) if bytes.len() == 3 * pixels => {
                Some(bytes.chunks(3).flat_map(opaque).collect())
            }
            (Self::Annotation, [0, rgb @ ..]) => Self::Colour.unpack(rgb, pixels),
            (Self::Annotation, [colours, rest @ ..]) => {
                let (palette, indexes) = rest.split_at_checked(4 * usize::from(*colours))?;
                let colour = |index: &u8| palette.chunks(4).nth(usize::from(*index)).map(opaque);
                Some(
                    indexes
                        .get(..pixels)?
                        .iter()
                        .map(colour)
                        .collect::<Option<Vec<_>>>()?
                        .into_flattened(),
                )
            }
            (Self::Depth, _) if bytes.len() == pixels => Some(
                bytes
                    .iter()
                    .flat_map(|level| (f32::from(*level) / 255.0).to_le_bytes())
                    .collect(),
            ),
            _ => None,
        }
    }
}

/// Copies RGBA pixels as RGB.
#[inline(always)]
fn drop_alpha<S: Simd>(simd: S, pixels: &[[u8; 4]], packed: &mut [u8]) {
    const ORDER: [u8; 16] = [0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0];
    // Each 16-byte write of four pixels spills into the next two, so the last ones are copied
    // singly.
    let (bulk, tail) = pixels.split_at(pixels.len().saturating_sub(2) / 4 * 4);
    for (index, four) in bulk.as_flattened().as_chunks().0.iter().enumerate() {
        u8x16::load_array(simd, *four)
            .swizzle_dyn(ORDER)
            .store_slice(&mut packed[12 * index..][..16]);
    }
    for (rgb, pixel) in packed[3 * bulk.len()..].chunks_mut(3).zip(tail) {
        rgb.copy_from_slice(&pixel[..3]);
    }
}

/// Converts float32 depths from 0 to 1 into one byte each.
#[inline(always)]
fn round_depths(pixels: &[[u8; 4]], packed: &mut [u8]) {
    /// Adding 2^23 rounds a small number into the float's lowest byte, which vectorises well.
    const ROUNDING: f32 = (1 << 23) as f32;
    for (level, depth) in packed.iter_mut().zip(pixels) {
        *level = (f32::from_le_bytes(*depth).clamp(0.0, 1.0) * 255.0 + ROUNDING).to_bits() as u8;
    }
}

/// Makes sure that the bytes of some floats are not valid UTF-8, by moving the first float by at
/// most 3e-5.
///
/// BeamNGpy turns valid UTF-8 into text (`connection/connection.py`), on which its decoders then
/// fail.
pub fn keep_floats_binary(mut floats: Vec<u8>) -> Vec<u8> {
    if !floats.is_empty() && std::str::from_utf8(&floats).is_ok() {
        floats[0] = 0xff;
    }
    floats
}

/// The bytes of a lidar's points, and of their colours, which take `colour_bytes` each.
pub fn pack_cloud(cloud: &[([f32; 3], [u8; 3])], colour_bytes: usize) -> [Vec<u8>; 2] {
    let points: Vec<_> = cloud
        .iter()
        .map(|(point, _)| point.map(f32::to_le_bytes))
        .collect();
    let mut colours = vec![255; colour_bytes * cloud.len()];
    for (bytes, (_, rgb)) in colours.chunks_mut(colour_bytes).zip(cloud) {
        bytes[..3].copy_from_slice(rgb);
    }
    [points.into_flattened().into_flattened(), colours]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_images_have_the_bytes_that_clients_read_and_unpack_again() {
        let rgba = [1, 2, 3, 255, 4, 5, 6, 255];
        let depth = [0.0_f32.to_le_bytes(), 1.0_f32.to_le_bytes()].concat();
        let cases: [(_, &[u8], &[u8]); 3] = [
            (Channel::Colour, &rgba, &[1, 2, 3, 4, 5, 6]),
            (Channel::Annotation, &rgba, &[0, 1, 2, 3, 4, 5, 6]),
            (Channel::Depth, &depth, &[0, 255]),
        ];
        for (channel, plain, packed) in cases {
            assert_eq!(channel.pack(plain, true), packed);
            assert_eq!(channel.unpack(packed, 2).unwrap(), plain);
        }
        assert_eq!(
            Channel::Annotation
                .unpack(&[2, 4, 5, 6, 0, 1, 2, 3, 0, 1, 0], 2)
                .unwrap(),
            rgba
        );
        for bytes in (0..20).map(|pixels| (0..4 * pixels).collect::<Vec<u8>>()) {
            let rgb: Vec<_> = bytes
                .iter()
                .copied()
                .filter(|index| index % 4 != 3)
                .collect();
            assert_eq!(Channel::Colour.pack(&bytes, true), rgb);
        }
        let depths =
            [-1.0, 0.4, 0.6, 100.4, 254.6, 300.0].map(|level: f32| (level / 255.0).to_le_bytes());
        assert_eq!(
            Channel::Depth.pack(depths.as_flattened(), true),
            [0, 0, 1, 100, 255, 255]
        );
        assert_eq!(Channel::Annotation.unpack(&[1, 4, 5, 6, 0, 1, 0], 2), None);
    }
}
