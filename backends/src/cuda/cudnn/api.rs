//! cuDNN 9's backend API, in which every object is a descriptor that has attributes.

use std::{
    cell::RefCell,
    ffi::{c_char, c_int, c_void},
    sync::LazyLock,
};

use crate::{
    Error, Result,
    cuda::{cublaslt::CUBLASLT, nvrtc},
    streams::{Address, Stream},
    toolchain::{Handle, Library, LibrarySpec, Owned, Statuses, functions, text},
};

const CUDNN: LibrarySpec = LibrarySpec {
    versions: &[9],
    separate_package: Some("pip's torch or nvidia-cudnn-cu13"),
    ..LibrarySpec::cuda("cuDNN", "cudnn")
};

/// `cudnnBackendDescriptorType_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Pointwise = 0,
    EngineConfig = 3,
    Heuristic = 4,
    Plan = 5,
    PointwiseOperation = 13,
    Graph = 15,
    Arguments = 16,
    Tensor = 17,
    Matmul = 18,
    MatmulOperation = 19,
    Reduction = 21,
    ReductionOperation = 22,
    NormOperation = 29,
}

/// `cudnnBackendAttributeName_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) enum Attribute {
    PointwiseMode = 0,
    PointwiseMathType = 1,
    PointwiseAxis = 9,
    HeuristicMode = 200,
    HeuristicGraph = 201,
    HeuristicResults = 202,
    PlanHandle = 400,
    PlanEngineConfig = 401,
    PlanWorkspaceBytes = 402,
    PointwiseDescriptor = 750,
    PointwiseX = 751,
    PointwiseB = 752,
    PointwiseY = 753,
    PointwiseT = 758,
    GraphHandle = 800,
    GraphOperations = 801,
    TensorAlignment = 900,
    TensorType = 901,
    TensorDimensions = 902,
    TensorStrides = 903,
    TensorId = 906,
    TensorIsVirtual = 907,
    TensorIsByValue = 908,
    ArgumentIds = 1000,
    ArgumentPointers = 1001,
    ArgumentWorkspace = 1003,
    MatmulMathType = 1500,
    MatmulA = 1520,
    MatmulB = 1521,
    MatmulC = 1522,
    MatmulDescriptor = 1523,
    ReductionOperator = 1600,
    ReductionMathType = 1601,
    ReductionX = 1610,
    ReductionY = 1611,
    ReductionDescriptor = 1612,
    NormMode = 2000,
    NormPhase = 2001,
    NormX = 2002,
    NormScale = 2005,
    NormEpsilon = 2007,
    NormY = 2013,
}

/// `cudnnBackendAttributeType_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) enum Type {
    Handle = 0,
    Data = 1,
    Boolean = 2,
    Integer = 3,
    Pointer = 6,
    HeuristicMode = 8,
    PointwiseMode = 14,
    Descriptor = 15,
    ReductionOperator = 18,
    NormMode = 27,
    NormPhase = 28,
}

/// A finished descriptor, which lives as long as the [`Cudnn`] that made it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Descriptor(Handle);

/// An attribute's value.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// The library's own handle.
    Library,
    /// A value of the enum that the type names.
    Enum(Type, c_int),
    Boolean(bool),
    Integers(&'a [u64]),
    Pointers(&'a [Address]),
    One(Descriptor),
    Many(&'a [Descriptor]),
}

functions! {
    Calls;
    cudnnCreate(handle: *mut Handle);
    cudnnDestroy(handle: Handle);
    cudnnSetStream(handle: Handle, stream: Handle);
    cudnnBackendCreateDescriptor(kind: Kind, descriptor: *mut Handle);
    cudnnBackendDestroyDescriptor(descriptor: Handle);
    cudnnBackendSetAttribute(descriptor: Handle, name: Attribute, ty: Type, count: i64, values: *const c_void);
    cudnnBackendGetAttribute(descriptor: Handle, name: Attribute, ty: Type, most: i64, count: *mut i64, into: *mut c_void);
    cudnnBackendFinalize(descriptor: Handle);
    cudnnBackendExecute(handle: Handle, plan: Handle, arguments: Handle);
}

/// The functions, and the one that words the thread's last error.
static OPENED: LazyLock<Result<(Calls, unsafe extern "C" fn(*mut c_char, usize))>> = LazyLock::new(|| {
    let library = Library::open_with_version(&CUDNN)?;
    // cuDNN finds its own parts beside it, and loads these two by name. Loading them first gives it the ones that the
    // other variants use, and it says itself if it lacks one that it needs.
    nvrtc::version();
    Library::open_with_version(&CUBLASLT).ok();
    // SAFETY: that is the symbol's signature.
    Ok((Calls::find_in(&library)?, unsafe { library.find("cudnnGetLastErrorString") }?))
});

/// Takes the messages that the thread has collected. They include why each engine declined a graph.
fn take_messages() -> String {
    let mut message = [0_u8; 1024];
    if let Ok((_, last_error)) = &*OPENED {
        // SAFETY: the message has that much room.
        unsafe { last_error(message.as_mut_ptr().cast(), message.len()) };
    }
    text(&message)
}

/// The statuses from 3000 to 3999 are the ways of not supporting something.
const STATUSES: Statuses = Statuses(|status, doing| {
    let messages = take_messages();
    let why = messages.split_once("Reason: ").map_or(&*messages, |(_, reason)| reason);
    let why = why.lines().next().unwrap_or("no message");
    match status {
        3000..4000 => Error::Unsupported(format!("cuDNN has no kernel for this case: {why}")),
        _ => Error::Failed(format!("cuDNN gave error {status} on {doing}: {why}")),
    }
});

/// A handle that is bound to a stream, and all the descriptors that were made for it. The backend drops it before the
/// stream.
pub(super) struct Cudnn {
    calls: &'static Calls,
    descriptors: RefCell<Vec<Owned>>,
    handle: Owned,
}

impl Cudnn {
    pub fn new(stream: &Stream) -> Result<Self> {
        let (calls, _) = OPENED.as_ref().map_err(Error::clone)?;
        // SAFETY: the one destroys what the other creates, and the stream is alive.
        unsafe {
            let handle = STATUSES.own("starting", |it| (calls.cudnnCreate)(it), calls.cudnnDestroy)?;
            STATUSES.check((calls.cudnnSetStream)(handle.raw(), stream.raw()), "taking the stream")?;
            Ok(Self { calls, descriptors: RefCell::default(), handle })
        }
    }

    fn create(&self, kind: Kind) -> Result<Handle> {
        let Calls { cudnnBackendCreateDescriptor: create, cudnnBackendDestroyDescriptor: destroy, .. } = *self.calls;
        // SAFETY: the one destroys what the other creates.
        let descriptor = unsafe { STATUSES.own("describing the work", |it| create(kind, it), destroy) }?;
        let raw = descriptor.raw();
        self.descriptors.borrow_mut().push(descriptor);
        Ok(raw)
    }

    /// Makes a descriptor with these attributes. For a plan, that compiles its kernels.
    pub fn describe(&self, kind: Kind, attributes: &[(Attribute, Value)]) -> Result<Descriptor> {
        let (descriptor, handle) = (self.create(kind)?, self.handle.raw());
        for (name, value) in attributes {
            let (ty, count, values): (_, _, *const c_void) = match value {
                Value::Library => (Type::Handle, 1, (&raw const handle).cast()),
                Value::Enum(ty, value) => (*ty, 1, (&raw const *value).cast()),
                Value::Boolean(value) => (Type::Boolean, 1, (&raw const *value).cast()),
                Value::Integers(values) => (Type::Integer, values.len(), values.as_ptr().cast()),
                Value::Pointers(values) => (Type::Pointer, values.len(), values.as_ptr().cast()),
                Value::One(value) => (Type::Descriptor, 1, (&raw const *value).cast()),
                Value::Many(values) => (Type::Descriptor, values.len(), values.as_ptr().cast()),
            };
            // SAFETY: the pointer is to so many values of the type, which the library holds to the attribute's.
            let status = unsafe { (self.calls.cudnnBackendSetAttribute)(descriptor, *name, ty, count as i64, values) };
            STATUSES.check(status, "describing the work")?;
        }
        // SAFETY: the descriptor is alive, and so are all that it names.
        STATUSES.check(unsafe { (self.calls.cudnnBackendFinalize)(descriptor) }, "planning")?;
        // A call that succeeds may leave messages too, which a later error must not be blamed on.
        take_messages();
        Ok(Descriptor(descriptor))
    }

    /// The first engine configurations that a heuristic suggests, with the best first.
    pub fn suggestions(&self, heuristic: Descriptor, most: usize) -> Result<Vec<Descriptor>> {
        let mut configs = (0..most).map(|_| self.create(Kind::EngineConfig)).collect::<Result<Vec<_>>>()?;
        let (get, into) = (self.calls.cudnnBackendGetAttribute, configs.as_mut_ptr().cast());
        // SAFETY: the library fills in at most as many descriptors as it is given.
        let count = STATUSES.ask("choosing engines", |count| unsafe {
            get(heuristic.0, Attribute::HeuristicResults, Type::Descriptor, most as i64, count, into)
        })?;
        take_messages();
        Ok(configs.into_iter().take(count as usize).map(Descriptor).collect())
    }

    pub fn workspace_bytes(&self, plan: Descriptor) -> Result<u64> {
        let get = self.calls.cudnnBackendGetAttribute;
        // SAFETY: there is room for the one integer that is asked for.
        STATUSES.ask("sizing its workspace", |bytes: *mut u64| unsafe {
            get(plan.0, Attribute::PlanWorkspaceBytes, Type::Integer, 1, &mut 0, bytes.cast())
        })
    }

    /// # Safety
    /// The arguments point to live memory, of the sizes that the plan's tensors and workspace have.
    pub unsafe fn enqueue(&self, plan: Descriptor, arguments: Descriptor) -> Result<()> {
        // SAFETY: the objects are alive, and the caller vouches for the memory.
        STATUSES.check(unsafe { (self.calls.cudnnBackendExecute)(self.handle.raw(), plan.0, arguments.0) }, "computing")
    }
}

impl Drop for Cudnn {
    /// A descriptor goes before the earlier ones, which it may name.
    fn drop(&mut self) {
        self.descriptors.get_mut().reverse();
    }
}
