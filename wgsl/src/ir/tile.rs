//! The operations with which NVIDIA's GPUs move tiles and multiply them.

#[derive(Clone, Debug)]
pub enum TileOp {
    /// Closes the group of the invocation's copies that have started since the last such operation.
    CommitCopies,
}
