/*
 * selftest.cl
 *	  A known-answer test of what the other kernels rely on.
 *
 * Each lane takes two operands and gives one result for each check.
 * extension/engine/device/selftest.c lists the checks, and works out the same results on the host.
 */
#define LANE_COUNT (get_global_size(0) * VECTOR)
#define OPERAND(number) as_i64(GATHER(operands + (number) *LANE_COUNT + get_global_id(0) * VECTOR))
#define RESULT(check, value)                                                                       \
	SPILL(as_u64(value), results + (check) *LANE_COUNT + get_global_id(0) * VECTOR)

/* Mesa's llvmpipe silently ends a work-item's loops after 65,535 rounds in all. */
INLINE ulong
iterate(ulong state, uint rounds)
{
	for (uint round = 0; round < rounds; round++)
		state += state >> 7 ^ round;
	return state;
}

KERNEL
self_test(__global const ulong *operands, __global ulong *results, uint rounds)
{
	const i64 a = OPERAND(0);
	const i64 b = OPERAND(1);
	const wide product = wide_multiply(wide_from(a), wide_from(b));
	const u32 code = unpack((__global const u32 *) operands + get_global_id(0) % PARTS, 13, 7);
#if VECTOR == 1
	__local ulong total;

	if (get_local_id(0) == 0)
		total = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	local_sum(&total, as_u64(a));
	barrier(CLK_LOCAL_MEM_FENCE);
#else
	const ulong total = lanes_sum(as_u64(a));
#endif

	RESULT(0, (u64) iterate(operands[0], get_global_id(0) == 0 ? rounds : 0));
	RESULT(1, to_u64(code << 8 | count_bits(code)));
	RESULT(2, product.low ^ as_u64(product.high));
	RESULT(3, DIVIDE(a, b >> 40) ^ small_divide(a >> 12, b >> 40));
	RESULT(4, (u64) total);
#if DOUBLES
	RESULT(5, double_ordinal(to_f64(a >> 12) / to_f64(b >> 12) * to_f64(b >> 20)));
#endif
}
