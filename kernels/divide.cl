/*
 * divide.cl
 *	  Integer division, which rounds toward zero and gives 0 for a divisor of 0.
 *
 * No device divides vectors of integers, and none divides 128 bits.  Doubles serve for both.
 */
#define DIVIDE(a, b) ((b) != 0 ? (a) / ((b) != 0 ? (b) : (b) + 1) : (b))

/* For |a| < 2^53, where a quotient is too far from the next whole number to round onto it. */
INLINE i64
small_divide(i64 a, i64 b)
{
#if DOUBLES
	return to_i64(b != 0 ? to_f64(a) / to_f64(b) : (f64) 0);
#else
	return DIVIDE(a, b);
#endif
}

#if DOUBLES

/* The sign is 0 or -1 in each lane. */
INLINE wide
wide_with_sign(wide a, i64 sign)
{
	return wide_subtract(wide_join(a.low ^ as_u64(sign), a.high ^ sign), wide_from(sign));
}

/* These two take a wide as unsigned. */
INLINE f64
magnitude_double(wide a)
{
	return to_f64(as_u64(a.high)) * 0x1p64 + to_f64(a.low);
}

INLINE wide
double_magnitude(f64 value)
{
	u64 high = to_u64(value * 0x1p-64);

	return wide_join(to_u64(value - to_f64(high) * 0x1p64), as_i64(high));
}

/*
 * Each round guesses the quotient of what is left.  The eight roundings in a guess err by less than
 * the inverse's bias, so it is never too large, and short by under 2^-48 of itself plus 1.  A
 * quotient of fewer than 48 * rounds bits is then short by 1 at most.  "a" is not -2^127.
 */
INLINE wide
wide_divide(wide a, wide b, int rounds)
{
	const i64 zero = (as_i64(b.low) | b.high) == 0;
	const wide divisor = wide_with_sign(b, b.high >> 63);
	const f64 inverse = zero ? (f64) 0 : (1 - 0x1p-49) / magnitude_double(divisor);
	wide rest = wide_with_sign(a, a.high >> 63);
	wide quotient = wide_from((i64) 0);

#pragma unroll
	for (int round = 0; round < rounds; round++)
	{
		const wide guess = double_magnitude(magnitude_double(rest) * inverse);

		quotient = wide_add(quotient, guess);
		rest = wide_subtract(rest, wide_multiply(guess, divisor));
	}
	rest = wide_subtract(rest, divisor);
	quotient = wide_add(quotient, wide_from(zero ? (i64) 0 : (rest.high >> 63) + 1));
	return wide_with_sign(quotient, (a.high ^ b.high) >> 63);
}
#endif
