/*
 * floats.cl
 *	  Between floats and their ordinals, as extension/segment/ordinal.h defines them.
 */
#if DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* A fused multiply-add rounds once where PostgreSQL rounds twice. */
#pragma OPENCL FP_CONTRACT OFF

typedef LANES(double) f64;

#define to_f64 LANES(convert_double)

INLINE f64
ordinal_double(i64 ordinal)
{
	return LANES(as_double)(ordinal ^ (ordinal >> 63 & LONG_MAX));
}

INLINE i64
double_ordinal(f64 value)
{
	i64 bits = as_i64(value);

	return (bits & LONG_MAX) > 0x7ff0000000000000 ? (i64) 0x7ff8000000000000
												  : bits ^ (bits >> 63 & LONG_MAX);
}

INLINE i64
float_to_int(f64 value)
{
	return to_i64(fabs(value) < 0x1p63 ? value : (f64) 0);
}

INLINE i64
float_widen(i32 ordinal)
{
	return double_ordinal(to_f64(LANES(as_float)(ordinal ^ (ordinal >> 31 & INT_MAX))));
}

INLINE i32
float_narrow(f64 value)
{
	i32 bits = LANES(as_int)(LANES(convert_float)(value));

	return (bits & INT_MAX) > 0x7f800000 ? (i32) 0x7fc00000 : bits ^ (bits >> 31 & INT_MAX);
}
#endif
