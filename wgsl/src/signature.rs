//! What a backend has to know to launch a translated kernel.

/// A parameter of a translated kernel, with the name of the WGSL variable that it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The address of a storage buffer, or of a uniform that is too large to pass by value.
    Pointer { of: String, least_bytes: u64 },
    /// The elements in a storage buffer's runtime-sized array, as a `u32`.
    Length { of: String, offset: u64, stride: u64 },
    /// A uniform or an immediate, by value.
    Value { of: String, bytes: u64 },
}

#[derive(Clone, Debug)]
pub struct Signature {
    /// The kernel's name in the translated source.
    pub entry: String,
    pub parameters: Vec<Parameter>,
    pub workgroup_size: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct Translation {
    pub source: String,
    /// One for each of the program's entry points.
    pub kernels: Vec<Signature>,
}
