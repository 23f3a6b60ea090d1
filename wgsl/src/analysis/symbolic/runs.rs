//! How a formula changes over a run of neighbouring columns, and what has to hold at run time for that to be so.
//!
//! A run has a power of two of columns, and starts at a multiple of that. A comparison with a bound has one answer for
//! the whole run if the bound is such a multiple too, and then nothing in the run wraps either.

use std::collections::BTreeMap;

use naga::{BinaryOperator as B, Scalar};

use super::terms::{Atom, Operator, Term, Terms};

pub struct Run<'a> {
    terms: &'a mut Terms,
    row: Term,
    column: Term,
    length: u32,
    /// Terms without the row or the column, which all have to be true. `None` if the steps hold only for most runs.
    pub conditions: Option<Vec<Term>>,
}

impl<'a> Run<'a> {
    pub fn new(terms: &'a mut Terms, [row, column]: [Term; 2], length: u32) -> Self {
        Self { terms, row, column, length, conditions: Some(Vec::new()) }
    }

    /// Requires the term to be a multiple of a power of two, at the start of every run in every row.
    pub fn require_multiple(&mut self, term: Term, of: u32) {
        let start = self.terms.binary(B::Multiply, self.column, Term::constant(self.length));
        let term = self.terms.substitute(term, self.column, start);
        self.require_everywhere(term, of);
    }

    /// The monomials are grouped by their factors that vary, and what multiplies each group must be a multiple.
    fn require_everywhere(&mut self, term: Term, of: u32) {
        let mut groups = BTreeMap::<Vec<_>, Vec<_>>::new();
        for (monomial, coefficient) in self.terms.monomials(term) {
            let varies = |&atom: &usize| [self.row, self.column].iter().any(|&it| self.terms.atom_mentions(atom, it));
            let (varying, fixed) = monomial.into_iter().partition(varies);
            groups.entry(varying).or_default().push((fixed, coefficient % of));
        }
        for (varying, monomials) in groups {
            let factor = self.terms.polynomial(monomials);
            let only = if let [atom] = varying[..] { Some(self.terms.atoms[atom]) } else { None };
            match (factor.as_constant(), only) {
                (Some(0), _) => {}
                (
                    Some(_),
                    Some(Atom { operator: Operator::Binary(B::Divide, Scalar::U32), operands: [whole, by, _] }),
                ) if by.as_constant().is_some_and(|by| by.is_power_of_two() && by.checked_mul(of).is_some()) => {
                    self.require_everywhere(whole, by.offset * of);
                }
                (Some(_), _) => self.conditions = None,
                (None, _) => {
                    let remainder = self.terms.binary(B::Modulo, factor, Term::constant(of));
                    let is_multiple = self.terms.binary(B::Equal, remainder, Term::ZERO);
                    self.conditions
                        .iter_mut()
                        .filter(|all| !all.contains(&is_multiple))
                        .for_each(|all| all.push(is_multiple));
                }
            }
        }
    }

    /// Requires a term that grows by `step` to stay within one aligned block over a run, and gives that block's size.
    fn require_block(&mut self, term: Term, step: u32) -> Option<u32> {
        let block = step.checked_mul(self.length).filter(|block| block.is_power_of_two())?;
        self.require_multiple(term.plus((term.offset % step).wrapping_neg()), block);
        Some(block)
    }

    fn step_of_atom(&mut self, atom: Atom) -> Option<u32> {
        if self.terms.as_atom(self.column) == Some(atom) {
            return Some(1);
        }
        let [a, b, c] = atom.operands;
        match (atom.operator, [self.step(a)?, self.step(b)?, self.step(c)?]) {
            (_, [0, 0, 0]) => Some(0),
            (Operator::Select, [0, this, that]) if this == that => Some(this),
            (Operator::Binary(B::Divide, scalar), [step, 0, _]) => {
                let by = b.as_constant().filter(|&by| step.is_multiple_of(by))?;
                self.require_block(a, step)?;
                self.conditions.take_if(|_| scalar != Scalar::U32);
                Some(step / by)
            }
            (Operator::Binary(B::Less, _), [step, 0, _]) => {
                let block = self.require_block(a, step)?;
                self.require_multiple(b, block);
                Some(0)
            }
            (Operator::Binary(B::Less, _), [0, step, _]) => {
                let block = self.require_block(b, step)?;
                self.require_multiple(a.plus(1), block);
                Some(0)
            }
            (Operator::Extreme(..) | Operator::Select, [step, 0, 0] | [0, step, 0] | [0, 0, step]) => {
                self.conditions = None;
                Some(step)
            }
            _ => None,
        }
    }

    /// By how much the term grows from each column of a run to the next, if that is a constant.
    pub fn step(&mut self, term: Term) -> Option<u32> {
        let mut total = 0_u32;
        for (monomial, coefficient) in self.terms.monomials(term) {
            for &atom in &monomial {
                let step = self.step_of_atom(self.terms.atoms[atom]).filter(|&it| it == 0 || monomial.len() == 1)?;
                total = total.wrapping_add(step.wrapping_mul(coefficient));
            }
        }
        Some(total)
    }
}
