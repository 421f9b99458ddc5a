//! Numbers as case files spell them.

use serde::Deserialize;
use serde_json::Value;
use stridewise::kernels::Number;

/// How far a value may be from the expected one: `atol + rtol × |expected|`. By default, not at all.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Tolerance {
    atol: f64,
    rtol: f64,
}

/// Integers stay apart from floats, which cannot hold all of them.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub fn of<T: Number>(value: T) -> Scalar {
        let is_float = 0.5_f64.cast::<T>().cast::<f64>() == 0.5;
        if is_float { Scalar::Float(value.cast()) } else { Scalar::Integer(value.cast()) }
    }

    pub fn cast<T: Number>(self) -> T {
        match self {
            Scalar::Integer(value) => value.cast(),
            Scalar::Float(value) => value.cast(),
        }
    }

    /// By value: NaN equals NaN, -0 equals 0, and an infinity is near nothing else.
    pub fn is_near(self, expected: Scalar, Tolerance { atol, rtol }: Tolerance) -> bool {
        let (found_float, expected_float) = (self.cast::<f64>(), expected.cast::<f64>());
        if !found_float.is_finite() || !expected_float.is_finite() {
            return found_float == expected_float
                || found_float.is_nan() && expected_float.is_nan();
        }
        if atol > 0.0 || rtol > 0.0 {
            return (found_float - expected_float).abs() <= atol + rtol * expected_float.abs();
        }
        found_float == expected_float && self.cast::<i128>() == expected.cast::<i128>()
    }
}

impl TryFrom<Value> for Scalar {
    type Error = String;

    fn try_from(json: Value) -> Result<Scalar, String> {
        let integer = json.as_number().and_then(|number| number.as_i128());
        let float = match json.as_str() {
            Some("nan") => Some(f64::NAN.copysign(1.0)),
            Some("-nan") => Some(f64::NAN.copysign(-1.0)),
            Some("inf") => Some(f64::INFINITY),
            Some("-inf") => Some(f64::NEG_INFINITY),
            _ => json.as_f64(),
        };
        let scalar = integer.map(Scalar::Integer).or(float.map(Scalar::Float));
        scalar.ok_or_else(|| format!("{json} is not a number"))
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Value {
        match scalar {
            Scalar::Integer(value) => {
                serde_json::Number::from_i128(value).expect("results have at most 64 bits").into()
            }
            Scalar::Float(value) if value.is_finite() => value.into(),
            Scalar::Float(value) => value.to_string().to_lowercase().into(),
        }
    }
}
