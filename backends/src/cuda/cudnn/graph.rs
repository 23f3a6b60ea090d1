//! Builds a graph of cuDNN's operations, and turns it into the kernels that cuDNN suggests for it.

use std::{
    cell::{Cell, RefCell},
    ffi::c_int,
    rc::Rc,
};

use super::api::{
    Attribute::{self, *},
    Cudnn, Descriptor, Kind, Type,
    Value::{self, Boolean, Enum, Integers, Library, Many, One, Pointers},
};
use crate::{
    Element, Error, Result, Span,
    streams::{Address, Memory, Stream, Work},
};

/// The sides of a tensor, with the outermost first.
pub(super) type Shape = [u64; 4];

/// `cudnnDataType_t`.
#[derive(Clone, Copy)]
pub(super) enum Data {
    F32 = 0,
    F16 = 2,
    I32 = 4,
    Bf16 = 9,
    Boolean = 11,
}

/// `cudnnPointwiseMode_t`.
#[derive(Clone, Copy)]
pub(super) enum Pointwise {
    Add = 0,
    Multiply = 1,
    Divide = 6,
    Subtract = 9,
    Exp = 13,
    Log = 15,
    IsAtLeast = 303,
    /// Each element's position along an axis.
    Index = 501,
    /// The first input where the third is true, and elsewhere the second.
    Select = 601,
}

/// `cudnnReduceTensorOp_t`.
#[derive(Clone, Copy)]
pub(super) enum Reduction {
    Sum = 0,
    Max = 3,
}

const HEURISTIC_A: c_int = 3;
const RMS_NORM: c_int = 4;
const INFERENCE: c_int = 0;

impl Data {
    pub fn of(element: Element) -> Result<Self> {
        match element {
            Element::F16 => Ok(Self::F16),
            Element::Bf16 => Ok(Self::Bf16),
            _ => Err(Error::Unsupported(format!("cuDNN has no kernel for {element}"))),
        }
    }

    fn value(self) -> Value<'static> {
        Enum(Type::Data, self as c_int)
    }
}

pub(super) fn packed([_, b, c, d]: Shape) -> Shape {
    [b * c * d, c * d, d, 1]
}

/// Where a tensor's values are.
enum Storage {
    Device(Address),
    /// One number, at this address on the host.
    Constant(Address),
    /// The tensor passes from one operation to the next, inside a kernel.
    Virtual,
}

/// Each method that adds an operation takes its output last, and gives that back.
pub(super) struct Graph<'a> {
    cudnn: Rc<Cudnn>,
    memory: &'a Memory,
    last_id: Cell<u64>,
    /// The id and the address of each tensor that is not virtual.
    arguments: RefCell<Vec<(u64, Address)>>,
    /// cuDNN reads these at each execution.
    constants: RefCell<Vec<Rc<f32>>>,
    operations: RefCell<Vec<Descriptor>>,
}

impl<'a> Graph<'a> {
    pub fn new(memory: &'a Memory) -> Result<Self> {
        let (last_id, arguments, constants, operations) = Default::default();
        Ok(Self { cudnn: Rc::new(Cudnn::new(&memory.stream)?), memory, last_id, arguments, constants, operations })
    }

    fn tensor(&self, storage: Storage, data: Data, shape: Shape, strides: Shape) -> Result<Descriptor> {
        self.last_id.update(|id| id + 1);
        let id = self.last_id.get();
        let (address, alignment) = match storage {
            Storage::Device(at) => (Some(at), 16),
            Storage::Constant(at) => (Some(at), 4),
            Storage::Virtual => (None, 16),
        };
        self.arguments.borrow_mut().extend(address.map(|at| (id, at)));
        let attributes = [
            (TensorId, Integers(&[id])),
            (TensorType, data.value()),
            (TensorDimensions, Integers(&shape)),
            (TensorStrides, Integers(&strides)),
            (TensorAlignment, Integers(&[alignment])),
            (TensorIsVirtual, Boolean(address.is_none())),
            (TensorIsByValue, Boolean(matches!(storage, Storage::Constant(_)))),
        ];
        self.cudnn.describe(Kind::Tensor, &attributes)
    }

    /// A tensor in the device's memory. Its strides are those of the packed tensor, in any order of the axes.
    pub fn stored(&self, span: Span, element: Element, shape: Shape, strides: Shape) -> Result<Descriptor> {
        let bytes = element.bytes_for(shape.into_iter().fold(1, u64::saturating_mul));
        let at = self.memory.address(span.with_bytes(bytes))?;
        self.tensor(Storage::Device(at), Data::of(element)?, shape, strides)
    }

    pub fn intermediate(&self, data: Data, shape: Shape) -> Result<Descriptor> {
        self.tensor(Storage::Virtual, data, shape, packed(shape))
    }

    pub fn constant(&self, value: f32) -> Result<Descriptor> {
        let value = Rc::new(value);
        let at = Rc::as_ptr(&value).expose_provenance();
        self.constants.borrow_mut().push(value);
        self.tensor(Storage::Constant(at), Data::F32, [1; 4], [1; 4])
    }

    fn add(&self, kind: Kind, attributes: &[(Attribute, Value)]) -> Result<()> {
        self.cudnn.describe(kind, attributes).map(|operation| self.operations.borrow_mut().push(operation))
    }

    pub fn matmul(&self, a: Descriptor, b: Descriptor, c: Descriptor) -> Result<Descriptor> {
        let how = self.cudnn.describe(Kind::Matmul, &[(MatmulMathType, Data::F32.value())])?;
        let attributes = [(MatmulDescriptor, One(how)), (MatmulA, One(a)), (MatmulB, One(b)), (MatmulC, One(c))];
        self.add(Kind::MatmulOperation, &attributes).map(|()| c)
    }

    fn pointwise_along(
        &self,
        axis: Option<u64>,
        mode: Pointwise,
        inputs: &[Descriptor],
        y: Descriptor,
    ) -> Result<Descriptor> {
        let math = if matches!(mode, Pointwise::IsAtLeast) { Data::Boolean } else { Data::F32 };
        let mut how =
            vec![(PointwiseMode, Enum(Type::PointwiseMode, mode as c_int)), (PointwiseMathType, math.value())];
        how.extend(axis.map(|_| (PointwiseAxis, Integers(axis.as_slice()))));
        let how = self.cudnn.describe(Kind::Pointwise, &how)?;
        let mut attributes = vec![(PointwiseDescriptor, One(how)), (PointwiseY, One(y))];
        attributes.extend([PointwiseX, PointwiseB, PointwiseT].into_iter().zip(inputs.iter().copied().map(One)));
        self.add(Kind::PointwiseOperation, &attributes).map(|()| y)
    }

    pub fn pointwise(&self, mode: Pointwise, inputs: &[Descriptor], y: Descriptor) -> Result<Descriptor> {
        self.pointwise_along(None, mode, inputs, y)
    }

    pub fn index(&self, axis: u64, x: Descriptor, y: Descriptor) -> Result<Descriptor> {
        self.pointwise_along(Some(axis), Pointwise::Index, &[x], y)
    }

    /// Reduces along the axes on which `y` has a side of 1.
    pub fn reduce(&self, operator: Reduction, x: Descriptor, y: Descriptor) -> Result<Descriptor> {
        let operator = Enum(Type::ReductionOperator, operator as c_int);
        let how = [(ReductionOperator, operator), (ReductionMathType, Data::F32.value())];
        let how = self.cudnn.describe(Kind::Reduction, &how)?;
        let attributes = [(ReductionDescriptor, One(how)), (ReductionX, One(x)), (ReductionY, One(y))];
        self.add(Kind::ReductionOperation, &attributes).map(|()| y)
    }

    /// Normalises over the axes that `gain` has.
    pub fn rms_norm(&self, x: Descriptor, gain: Descriptor, epsilon: Descriptor, y: Descriptor) -> Result<Descriptor> {
        let attributes = [
            (NormMode, Enum(Type::NormMode, RMS_NORM)),
            (NormPhase, Enum(Type::NormPhase, INFERENCE)),
            (NormX, One(x)),
            (NormScale, One(gain)),
            (NormEpsilon, One(epsilon)),
            (NormY, One(y)),
        ];
        self.add(Kind::NormOperation, &attributes).map(|()| y)
    }

    fn bind(&self, config: Descriptor, stream: &Stream) -> Result<Work> {
        let cudnn = Rc::clone(&self.cudnn);
        let plan = cudnn.describe(Kind::Plan, &[(PlanHandle, Library), (PlanEngineConfig, One(config))])?;
        let workspace = stream.alloc(cudnn.workspace_bytes(plan)?.max(1))?;
        let (ids, pointers): (Vec<_>, Vec<_>) = self.arguments.borrow().iter().copied().unzip();
        let attributes = [
            (ArgumentIds, Integers(&ids)),
            (ArgumentPointers, Pointers(&pointers)),
            (ArgumentWorkspace, Pointers(&[workspace.raw()])),
        ];
        let arguments = cudnn.describe(Kind::Arguments, &attributes)?;
        let kept = (workspace, self.constants.borrow().clone());
        Ok(Box::new(move |_| {
            let _kept = &kept;
            // SAFETY: each tensor lies in a live buffer, and freeing a buffer drops the closure, which owns the
            // workspace and the constants.
            unsafe { cudnn.enqueue(plan, arguments) }
        }))
    }

    /// Compiles the first few kernels that the heuristic suggests, and gives the outcome for each.
    pub fn compile(self, most: usize) -> Result<Vec<Result<Work>>> {
        let cudnn = &self.cudnn;
        let operations = [(GraphHandle, Library), (GraphOperations, Many(&self.operations.borrow()))];
        let graph = cudnn.describe(Kind::Graph, &operations)?;
        let how = [(HeuristicGraph, One(graph)), (HeuristicMode, Enum(Type::HeuristicMode, HEURISTIC_A))];
        let configs = cudnn.suggestions(cudnn.describe(Kind::Heuristic, &how)?, most)?;
        Ok(configs.into_iter().map(|config| self.bind(config, &self.memory.stream)).collect())
    }
}
