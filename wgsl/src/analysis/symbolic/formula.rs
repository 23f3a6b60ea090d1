//! Formulas, which are terms with a free symbol: guessing one from samples, evaluating it, and writing it as IR.

use std::collections::{BTreeSet, HashMap};

use naga::{BinaryOperator as B, Scalar};

use super::terms::{Atom, Operator, Term, Terms};
use crate::ir::Expr;

/// The most atoms in a formula, counting each time that one is used. The functions here visit every use.
const MOST_ATOMS: usize = 100;

impl Terms {
    fn atoms_of(&self, term: Term) -> BTreeSet<usize> {
        self.monomials(term).into_iter().flat_map(|(monomial, _)| monomial).collect()
    }

    /// Whether the term may be given to the other functions here.
    pub fn is_small(&self, term: Term) -> bool {
        let (mut pending, mut count) = (vec![term], 0);
        while let Some(term) = pending.pop().filter(|_| count <= MOST_ATOMS) {
            for atom in self.monomials(term).into_iter().flat_map(|(monomial, _)| monomial) {
                pending.extend(self.atoms[atom].operands);
                count += 1;
            }
        }
        count <= MOST_ATOMS
    }

    pub(super) fn atom_mentions(&self, atom: usize, symbol: Term) -> bool {
        let atom = self.atoms[atom];
        self.as_atom(symbol) == Some(atom) || atom.operands.iter().any(|&operand| self.mentions(operand, symbol))
    }

    pub(super) fn mentions(&self, term: Term, symbol: Term) -> bool {
        term.as_constant().is_none() && self.atoms_of(term).into_iter().any(|atom| self.atom_mentions(atom, symbol))
    }

    /// The polynomial with another term in the place of each atom.
    fn with_atoms(&mut self, term: Term, replace: &mut impl FnMut(&mut Self, usize) -> Term) -> Term {
        self.monomials(term).into_iter().fold(Term::ZERO, |sum, (monomial, coefficient)| {
            let product = monomial.into_iter().fold(Term::constant(coefficient), |product, atom| {
                let factor = replace(self, atom);
                self.binary(B::Multiply, product, factor)
            });
            self.binary(B::Add, sum, product)
        })
    }

    pub fn substitute(&mut self, term: Term, symbol: Term, value: Term) -> Term {
        if term.as_constant().is_some() {
            return term;
        }
        let key = [term, symbol, value];
        if let Some(&known) = self.substituted.get(&key) {
            return known;
        }
        let result = self.with_atoms(term, &mut |terms, atom| match terms.atoms[atom] {
            atom if terms.as_atom(symbol) == Some(atom) => value,
            Atom { operator, operands } => {
                let operands = operands.map(|operand| terms.substitute(operand, symbol, value));
                terms.apply(operator, operands)
            }
        });
        *self.substituted.entry(key).or_insert(result)
    }

    /// Guesses a formula that gives `first` where the symbol is 0, and `second` where it is 1. The caller has to try
    /// it.
    ///
    /// An atom of one that the other lacks is paired with one of the same operator, and their operands are guessed
    /// likewise. What then differs between the two is taken to be linear in the symbol.
    pub fn generalise(&mut self, first: Term, second: Term, symbol: Term) -> Term {
        if first == second {
            return first;
        }
        let (these, those) = (self.atoms_of(first), self.atoms_of(second));
        let (mut unpaired, mut paired): (Vec<_>, _) = (those.difference(&these).copied().collect(), HashMap::new());
        for &this in these.difference(&those) {
            let Atom { operator, operands } = self.atoms[this];
            let Some(at) = unpaired.iter().position(|&that| self.atoms[that].operator == operator) else { continue };
            let that = unpaired.remove(at);
            let operands = [0, 1, 2].map(|at| self.generalise(operands[at], self.atoms[that].operands[at], symbol));
            let general = self.apply(operator, operands);
            paired.extend([(this, general), (that, general)]);
        }
        let [first, second] = [first, second].map(|term| {
            self.with_atoms(term, &mut |terms, atom| {
                paired.get(&atom).copied().unwrap_or_else(|| terms.polynomial([(vec![atom], 1)]))
            })
        });
        let step = self.subtract(second, first);
        let steps = self.binary(B::Multiply, step, symbol);
        self.binary(B::Add, first, steps)
    }

    fn atom_as_expression(&self, Atom { operator, operands: [a, b, c] }: Atom) -> Expr {
        let typed = |term, scalar| self.expression(term, scalar);
        match operator {
            Operator::Symbol(number) => self.symbols[number].clone(),
            Operator::Binary(op @ (B::ShiftLeft | B::ShiftRight), scalar) => {
                typed(a, scalar).binary(op, typed(b, Scalar::U32))
            }
            Operator::Binary(op, scalar) => typed(a, scalar).binary(op, typed(b, scalar)),
            Operator::Extreme(which, scalar) => typed(a, scalar).math(which, &[typed(b, scalar)]),
            Operator::Select => {
                let condition = typed(a, Scalar::BOOL);
                match (b, c) {
                    (Term::ZERO, Term::ONE) => !condition,
                    _ if self.is_bool(b) && c == Term::ZERO => condition & typed(b, Scalar::BOOL),
                    _ if self.is_bool(b) && self.is_bool(c) => {
                        condition.select(typed(b, Scalar::BOOL), typed(c, Scalar::BOOL))
                    }
                    _ => condition.select(typed(b, Scalar::U32), typed(c, Scalar::U32)),
                }
            }
        }
    }

    fn is_bool(&self, term: Term) -> bool {
        match self.as_atom(term) {
            Some(Atom { operator: Operator::Select, operands: [_, b, c] }) => self.is_bool(b) && self.is_bool(c),
            Some(atom) => matches!(atom.operator, Operator::Binary(B::Less | B::Equal, _)),
            None => term == Term::ZERO || term == Term::ONE,
        }
    }

    /// The term as a value of the IR, which is valid wherever those of its symbols are.
    pub fn expression(&self, term: Term, scalar: Scalar) -> Expr {
        if let Some(atom) = self.as_atom(term) {
            return self.atom_as_expression(atom).convert(scalar);
        }
        let product = |(monomial, coefficient): (Vec<_>, u32)| {
            let factors = monomial.iter().map(|&atom| self.atom_as_expression(self.atoms[atom]).convert(Scalar::U32));
            let factors = factors.chain((coefficient != 1).then(|| coefficient.into()));
            factors.reduce(|product, factor| product * factor).unwrap_or_else(|| 1.into())
        };
        match term.as_constant() {
            Some(word) => Expr::word(word, scalar),
            None => self
                .monomials(term)
                .into_iter()
                .map(product)
                .reduce(|sum, it| sum + it)
                .expect("a monomial")
                .convert(scalar),
        }
    }
}
