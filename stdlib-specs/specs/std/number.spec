// Arithmetic. Only exact operations commute; `commute` checks the type.

impl int {
    #[does(commute(add, self, other))] fn wrapping_add, wrapping_add_signed(self, other);
    #[does(commute(add, self, mix(other)))] fn wrapping_sub(self, other);
    #[does(commute(multiply, self, other))] fn wrapping_mul(self, other);
    #[does(commute(saturating_add, self, other))] fn saturating_add(self, other);
    #[does(commute(saturating_sub, self, other))] fn saturating_sub(self, other);
    #[does(under(either(some(commute(add, self, other)), none()), overflows(self, other)))] fn checked_add(self, other);
    #[does(under(either(some(commute(add, self, mix(other))), none()), overflows(self, other)))] fn checked_sub(self, other);
    #[does(image(self))] fn to_le_bytes, to_be_bytes(self);
    #[source(platform)] fn to_ne_bytes, from_ne_bytes(value);
}

impl core::ops::{Add, Sub, Mul, BitAnd, BitOr, BitXor} for int, core::num::Wrapping, core::time::Duration {
    #[does(commute(add, self, other))] fn add(self, other);
    #[does(commute(add, self, mix(other)))] fn sub(self, other);
    #[does(commute(multiply, self, other))] fn mul(self, other);
    #[does(commute(and, self, other))] fn bitand(self, other);
    #[does(commute(or, self, other))] fn bitor(self, other);
    #[does(commute(xor, self, other))] fn bitxor(self, other);
}
impl core::ops::{AddAssign, SubAssign, MulAssign, BitAndAssign, BitOrAssign, BitXorAssign}
    for int, bool, core::num::Wrapping, core::time::Duration
{
    #[does(update(self, |old| commute(add, old, mix(other))))] fn add_assign, sub_assign(&mut self, other);
    #[does(update(self, |old| commute(multiply, old, mix(other))))] fn mul_assign(&mut self, other);
    #[does(update(self, |old| commute(and, old, mix(other))))] fn bitand_assign(&mut self, other);
    #[does(update(self, |old| commute(or, old, mix(other))))] fn bitor_assign(&mut self, other);
    #[does(update(self, |old| commute(xor, old, mix(other))))] fn bitxor_assign(&mut self, other);
}

impl float {
    #[does(identical(self, other))] fn total_cmp(&self, other);
    // Both skip a NaN, and the two zeros count as one.
    #[does(commute(max, self, other))] fn max(self, other);
    #[does(commute(min, self, other))] fn min(self, other);
    #[does(image(self))] fn to_bits(self);
    // The precision of these is unspecified.
    #[source(platform)]
    fn powi, powf, exp, exp2, exp_m1, ln, ln_1p, log, log2, log10, cbrt, hypot, sin, cos, tan, asin, acos, atan, atan2,
        sin_cos, sinh, cosh, tanh, asinh, acosh, atanh, to_degrees, to_radians(self);
}
