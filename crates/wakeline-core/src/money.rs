//! Exact money. The unit is 10⁻¹⁸ dollars, which holds one token at any listed price, after any discount.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::textual::text_or_number;

const DECIMALS: u32 = 18;
const PER_DOLLAR: i128 = 10_i128.pow(DECIMALS);
const PER_NANO: i128 = 1_000_000_000;

/// US dollars. In JSON, a decimal string with every digit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(i128);

impl Money {
    pub const ZERO: Self = Self(0);

    /// `None` for a negative amount.
    pub fn from_dollars(dollars: Decimal) -> Option<Self> {
        let dollars = dollars.round_dp(DECIMALS);
        let units = dollars.mantissa().checked_mul(10_i128.pow(DECIMALS - dollars.scale()))?;
        (units >= 0).then_some(Self(units))
    }

    pub const fn attodollars(self) -> i128 {
        self.0
    }

    pub const fn from_attodollars(attodollars: i128) -> Self {
        Self(attodollars)
    }

    /// Whole nanodollars and the rest. A database can sum both columns without overflow or rounding.
    pub fn columns(self) -> (i64, i64) {
        (i64::try_from(self.0 / PER_NANO).unwrap_or(i64::MAX), (self.0 % PER_NANO) as i64)
    }

    pub fn from_columns(nano: i64, atto: i64) -> Self {
        Self(i128::from(nano) * PER_NANO + i128::from(atto))
    }

    /// This amount × `part` ÷ `whole`, rounded down; nothing of a whole of 0.
    pub fn fraction(self, part: u64, whole: u64) -> Self {
        Self(self.0.saturating_mul(part.min(whole).into()).checked_div(whole.into()).unwrap_or(0))
    }

    /// This amount's share of `whole`, for drawing and ranking.
    pub fn share_of(self, whole: Self) -> Option<f64> {
        (whole.0 > 0).then(|| self.0 as f64 / whole.0 as f64)
    }

    /// Rounded for people: cents from one dollar up, four places below, and never a false zero.
    pub fn rounded(self) -> String {
        let places = if self.0 == 0 || self.0 >= PER_DOLLAR { 2 } else { 4 };
        let step = 10_i128.pow(DECIMALS - places);
        let (steps, per_dollar) = (self.0.saturating_add(step / 2) / step, 10_i128.pow(places));
        if steps == 0 && self.0 > 0 {
            return "<$0.0001".into();
        }
        format!("${}.{:0width$}", steps / per_dollar, steps % per_dollar, width = places as usize)
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Money {
    type Output = Self;

    /// Stops at zero: an amount of money is never negative.
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0).max(0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{}.{:018}", self.0 / PER_DOLLAR, self.0 % PER_DOLLAR);
        f.write_str(digits.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl FromStr for Money {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().ok().and_then(Self::from_dollars).ok_or("expected an amount in dollars, such as 12.50")
    }
}

text_or_number!(Money);

/// The price of one token, or of one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rate(u64);

impl Rate {
    /// `dollars` for `units` tokens or calls. `None` for a negative price, or one above $18 a unit.
    pub fn per(units: u32, dollars: Decimal) -> Option<Self> {
        let each = (Money::from_dollars(dollars)?.0 + i128::from(units / 2)).checked_div(units.into())?;
        u64::try_from(each).ok().map(Self)
    }

    pub fn times(self, count: u64) -> Money {
        Money(i128::from(self.0).saturating_mul(count.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn money(text: &str) -> Money {
        text.parse().unwrap()
    }

    #[test]
    fn one_token_at_the_lowest_discounted_price_is_exact() {
        let rate =
            Rate::per(1_000_000, "0.0028".parse::<Decimal>().unwrap() * Decimal::new(9625, 4)).unwrap();
        assert_eq!(rate.times(1).to_string(), "0.000000002695");
        assert_eq!(rate.times(1_000_000_000).to_string(), "2.695");
    }

    #[test]
    fn text_keeps_every_digit_and_no_more() {
        for text in ["0", "10", "100.5", "0.000000000000000001"] {
            assert_eq!(money(text).to_string(), text);
        }
    }

    #[test]
    fn display_rounds_but_never_to_a_false_zero() {
        let shown = ["0", "0.00001", "0.027036", "0.99996", "12.345"].map(|text| money(text).rounded());
        assert_eq!(shown, ["$0.00", "<$0.0001", "$0.0270", "$1.0000", "$12.35"]);
    }

    #[test]
    fn a_sum_at_the_limit_is_not_shown_as_a_negative() {
        let huge = money("100000000000000000000");
        assert_eq!((huge + huge).rounded(), "$170141183460469231731.68");
    }

    #[test]
    fn columns_lose_nothing() {
        assert_eq!(money("3.000000002000000007").columns(), (3_000_000_002, 7));
    }
}
