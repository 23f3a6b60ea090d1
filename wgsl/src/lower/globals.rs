//! Lowers what a shader declares outside its functions, and decides which uniforms are passed by value.

use std::collections::HashSet;

use naga::{
    AddressSpace, Expression, GlobalVariable, Handle, Statement, StorageAccess, proc::any_statement,
    valid::FunctionInfo,
};

use super::{constants, types::Types};
use crate::{
    dialect::Dialect,
    error::Refusal,
    front::{Program, Usage},
    ir::{Declaration, Name, Space, Type, Variable},
};

/// The budget for uniforms and immediates by value. OpenCL promises 1,024 bytes for all of a kernel's arguments.
const BYTES_BY_VALUE: u32 = 512;
/// PoCL aligns an argument to no more than this, and then crashes on a wider load.
const ALIGNMENT_BY_VALUE: u32 = 16;
/// A compiler copies an argument to slow memory if a variable indexes it, as is likely for a longer array.
const ELEMENTS_BY_VALUE: u32 = 4;
/// `ldmatrix` reads rows of this many bytes, and Vulkan asks a shader for the same alignment.
const MATRIX_ROW_ALIGNMENT: u32 = 16;

pub struct Globals<'a> {
    pub program: &'a Program,
    pub dialect: &'static Dialect,
    pub types: Types<'a>,
    /// The module's own expressions.
    pub constants: Vec<constants::Lowered>,
    /// The module's variables, in the order of their arena.
    pub variables: Vec<Variable>,
}

fn passed_by_value(program: &Program, types: &Types, in_memory: &[&str]) -> HashSet<Handle<GlobalVariable>> {
    let (mut chosen, mut room) = (HashSet::new(), BYTES_BY_VALUE);
    let is_long_array =
        |ty: &Type| matches!(ty, Type::Array(_, length) if length.is_none_or(|it| it > ELEMENTS_BY_VALUE));
    for resource in program.kernels().flat_map(|kernel| kernel.resources()) {
        let Ok(ty) = types.get(program.module.global_variables[resource.handle].ty) else { continue };
        let is_uniform = matches!(resource.variable.usage, Usage::Uniform | Usage::Immediate);
        let fits = ty.size() <= room && ty.alignment() <= ALIGNMENT_BY_VALUE && !ty.contains(&is_long_array);
        if is_uniform && fits && !in_memory.contains(&&*resource.variable.name) && chosen.insert(resource.handle) {
            room -= ty.size();
        }
    }
    chosen
}

fn moves_matrices(function: &naga::Function) -> bool {
    function.expressions.iter().any(|(_, it)| matches!(it, Expression::CooperativeLoad { .. }))
        || any_statement(&function.body, &mut |it| matches!(it, Statement::CooperativeStore { .. }))
}

impl<'a> Globals<'a> {
    pub fn new(program: &'a Program, dialect: &'static Dialect, in_memory: &[&str]) -> Result<Self, Refusal> {
        let (module, types) = (&program.module, Types::new(&program.module));
        let by_value = passed_by_value(program, &types, in_memory);
        let moves_matrices = program.functions().any(|(function, _)| moves_matrices(function));
        let lower = |handle, global: &GlobalVariable| -> Result<Variable, Refusal> {
            let (name, ty) = (Name::from(&global.name), types.get(global.ty)?);
            let space = match global.space {
                AddressSpace::Private => Space::Private,
                _ if ty.contains(&|it| matches!(it, Type::Cooperative(_))) => {
                    Err("a cooperative matrix in memory that invocations share")?
                }
                AddressSpace::WorkGroup => Space::Workgroup,
                AddressSpace::Storage { access } => Space::Buffer { writable: access.contains(StorageAccess::STORE) },
                _ if by_value.contains(&handle) => Space::Argument,
                _ => Space::Buffer { writable: false },
            };
            let is_raised = space == Space::Workgroup && moves_matrices && ty.alignment() < MATRIX_ROW_ALIGNMENT;
            let has_length = ty.contains(&|it| matches!(it, Type::Array(_, None)));
            Ok(Variable::from(Declaration {
                is_volatile: !global.memory_decorations.is_empty(),
                alignment: is_raised.then_some(MATRIX_ROW_ALIGNMENT),
                length: has_length.then(|| Variable::new(name.with_suffix("length"), Type::U32, Space::Value)),
                name,
                ty,
                space,
            }))
        };
        let variables = module.global_variables.iter().map(|(handle, global)| {
            lower(handle, global).map_err(|refusal| refusal.within(module.global_variables.get_span(handle)))
        });
        let variables = variables.collect::<Result<_, _>>()?;
        let constants = constants::of_arena(&module.global_expressions, &types, None);
        Ok(Self { program, dialect, types, constants, variables })
    }

    /// What a function takes after its own parameters: the variables that it or its callees use, with their lengths.
    pub fn used_by(&self, info: &FunctionInfo) -> Vec<Variable> {
        let all = self.program.module.global_variables.iter().zip(&self.variables);
        let used = all.filter(|((handle, _), _)| !info[*handle].is_empty());
        used.flat_map(|(_, variable)| [Some(variable.clone()), variable.length.clone()]).flatten().collect()
    }
}
