//! Replaces the type of a cooperative matrix by that of a lane's array, in every type, variable and expression.

use std::{collections::HashMap, rc::Rc};

use by_address::ByAddress;

use super::operations::held;
use crate::ir::{Block, Declaration, Expr, Member, Op, Statement, Struct, Type, Variable, rewrite};

/// Structs and variables are told apart by their addresses, so each is replaced once. What holds no matrix stays.
#[derive(Default)]
pub struct Retyper {
    structs: HashMap<ByAddress<Rc<Struct>>, Option<Type>>,
    variables: HashMap<Variable, Variable>,
}

impl Retyper {
    /// Such a struct is never in memory that is shared, so its layout is free.
    fn changed_struct(&mut self, it: &Struct) -> Option<Type> {
        it.members.iter().find_map(|member| self.changed(&member.ty))?;
        let member = |member: &Member| Member { name: member.name.clone(), ty: self.ty(&member.ty), padding: 0 };
        let members: Vec<_> = it.members.iter().map(member).collect();
        let size = members.iter().map(|member| member.ty.size()).fold(0, u32::saturating_add);
        Some(Type::Struct(Rc::new(Struct { name: it.name.clone(), members, size, alignment: it.alignment })))
    }

    fn changed(&mut self, ty: &Type) -> Option<Type> {
        match ty {
            &Type::Cooperative(role) => Some(held(role)),
            Type::Array(element, length) => Some(Type::Array(self.changed(element)?.into(), *length)),
            Type::Struct(it) => {
                let key = ByAddress(Rc::clone(it));
                if !self.structs.contains_key(&key) {
                    let changed = self.changed_struct(it);
                    self.structs.insert(key.clone(), changed);
                }
                self.structs[&key].clone()
            }
            _ => None,
        }
    }

    pub fn changes(&mut self, expression: &Expr) -> bool {
        self.changed(&expression.ty).is_some() || expression.operands.iter().any(|operand| self.changes(operand))
    }

    pub fn ty(&mut self, ty: &Type) -> Type {
        self.changed(ty).unwrap_or_else(|| ty.clone())
    }

    pub fn variable(&mut self, variable: &Variable) -> Variable {
        let Some(ty) = self.changed(&variable.ty) else { return variable.clone() };
        let retyped = || Declaration { ty, ..Declaration::clone(variable) }.into();
        self.variables.entry(variable.clone()).or_insert_with(retyped).clone()
    }

    fn expression(&mut self, expression: &Expr) -> Expr {
        let ty = self.changed(&expression.ty);
        let op = match &expression.op {
            Op::Variable(variable) => Op::Variable(self.variable(variable)),
            Op::Table(name, value) if ty.is_some() => Op::Table(name.clone(), self.expression(value).into()),
            op => op.clone(),
        };
        let operands: Vec<_> = expression.operands.iter().map(|operand| self.expression(operand)).collect();
        Expr::new(op, ty.unwrap_or_else(|| expression.ty.clone()), operands).at(expression.span)
    }

    pub fn block(&mut self, block: &mut Block) {
        rewrite::statements(block, &mut |statement, _| {
            if let Statement::Declare(variable, _) = statement {
                *variable = self.variable(variable);
            }
            statement.expressions_mut().into_iter().for_each(|root| *root = self.expression(root));
        });
    }
}
