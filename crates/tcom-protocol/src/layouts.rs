//! The bytes of camera images and lidar clouds.
//!
//! An image is *plain*, with four bytes a pixel: RGBA, or a float32 depth from 0 to 1. Some dialects want it *packed*.

/// Three float32.
pub const LIDAR_POINT_BYTES: usize = 12;

/// One of a camera's images.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// Packed as RGB.
    Colour,
    /// Packed as a count of palette entries, those as RGBA, and an index a pixel. After a count of 0 comes RGB.
    Annotation,
    /// Packed as one byte a pixel if the camera has `integerDepth`, and otherwise not at all.
    Depth,
}

impl Channel {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Colour, Self::Annotation, Self::Depth];

    /// Its key in the reply to a poll.
    pub fn key(self) -> &'static str {
        ["colour", "annotation", "depth"][self as usize]
    }

    /// The field of `OpenCamera` that switches it on.
    pub fn switch(self) -> &'static str {
        ["renderColours", "renderAnnotations", "renderDepth"][self as usize]
    }

    /// The field of `OpenCamera` that names its segment.
    pub fn segment(self) -> &'static str {
        ["colourShmemName", "annotationShmemName", "depthShmemName"][self as usize]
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
        let pixels = plain.as_chunks::<4>().0.iter();
        match self {
            Self::Colour | Self::Annotation => {
                let header_bytes = usize::from(self == Self::Annotation);
                let mut packed = vec![0; header_bytes + 3 * pixels.len()];
                let places = packed[header_bytes..].as_chunks_mut().0.iter_mut();
                places.zip(pixels).for_each(|(rgb, [red, green, blue, _])| *rgb = [*red, *green, *blue]);
                packed
            }
            Self::Depth if integer_depth => {
                pixels.map(|depth| (f32::from_le_bytes(*depth) * 255.0 + 0.5) as u8).collect()
            }
            Self::Depth => plain.to_vec(),
        }
    }

    /// The plain form of an image of that many pixels, in whichever form its length shows it to be.
    pub fn unpack(self, bytes: &[u8], pixels: usize) -> Option<Vec<u8>> {
        let opaque = |rgb: &[u8]| [rgb[0], rgb[1], rgb[2], 255];
        match (self, bytes) {
            _ if bytes.len() == 4 * pixels => Some(bytes.to_vec()),
            (Self::Colour, _) if bytes.len() == 3 * pixels => Some(bytes.chunks(3).flat_map(opaque).collect()),
            (Self::Annotation, [0, rgb @ ..]) => Self::Colour.unpack(rgb, pixels),
            (Self::Annotation, [colours, rest @ ..]) => {
                let (palette, indexes) = rest.split_at_checked(4 * usize::from(*colours))?;
                let colour = |index: &u8| palette.chunks(4).nth(usize::from(*index)).map(opaque);
                Some(indexes.get(..pixels)?.iter().map(colour).collect::<Option<Vec<_>>>()?.into_flattened())
            }
            (Self::Depth, _) if bytes.len() == pixels => {
                Some(bytes.iter().flat_map(|level| (f32::from(*level) / 255.0).to_le_bytes()).collect())
            }
            _ => None,
        }
    }
}

/// Clients turn valid UTF-8 into text, and their decoders then fail. This moves the first float by at most 3e-5.
pub fn keep_floats_binary(mut floats: Vec<u8>) -> Vec<u8> {
    if !floats.is_empty() && std::str::from_utf8(&floats).is_ok() {
        floats[0] = 0xff;
    }
    floats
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
        assert_eq!(Channel::Annotation.unpack(&[2, 4, 5, 6, 0, 1, 2, 3, 0, 1, 0], 2).unwrap(), rgba);
        assert_eq!(Channel::Annotation.unpack(&[1, 4, 5, 6, 0, 1, 0], 2), None);
    }
}
