/*
 * aggregates.c
 *	  The table of aggregates, and those that count or pick an extreme.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/fmgroids.h"

#include "translate/compare.h"
#include "translate/nodes.h"
#include "translate/output.h"

static Datum
finish_count(const BwdOutput *output, const BwdGroup *group, bool *isnull)
{
	*isnull = false;
	return Int64GetDatum((int64) group->accumulators[output->count]);
}

static void
accumulate_count(BwdTranslator *t, BwdOutput *output, BwdRef condition, Oid collation,
				 BwdRef *error)
{
	output->count = bwd_accumulator(t->program, BWD_FOLD_SUM, BWD_TRUE, condition);
	output->finish = finish_count;
}

static Datum
finish_extreme(const BwdOutput *output, const BwdGroup *group, bool *isnull)
{
	BwdInt number = group->accumulators[output->main];
	BwdInt code = output->scales > 1 ? bwd_floor_divide(number, output->scales) : number;

	*isnull = number == BWD_INT_MAX || number == BWD_INT_MIN;
	if (*isnull)
		return (Datum) 0;
	if (output->list != NULL)
		return bwd_list_entry(output->list, output->members[code]);
	return bwd_value_decode(output->value, code,
							output->least_scale + (int) (number - code * output->scales));
}

/* A numeric's scale rides below its digits, so that the one shown is the extreme's own. */
static void
accumulate_extreme(BwdTranslator *t, BwdOutput *output, BwdRef condition, Oid collation,
				   BwdRef *error)
{
	const BwdValue *arg = output->value;
	BwdRange scales = bwd_bounds(t, arg->scale);
	BwdRef operand = arg->value;

	output->least_scale = (int) scales.min;
	output->scales = (int) (scales.max - scales.min) + 1;
	if (output->scales > 1)
		operand = bwd_add(t, bwd_multiply(t, operand, bwd_fixed(t, output->scales)),
						  bwd_subtract(t, arg->scale, bwd_fixed(t, scales.min)));
	else if ((arg->codec->kind == BWD_CODEC_STRING || arg->codec->kind == BWD_CODEC_ENUM) &&
			 bwd_require_collation(t, arg, collation))
	{
		const BwdList *list = bwd_list_of_value(t, arg);
		BwdRanking ranking = bwd_list_rank(list, arg->type, collation);

		output->list = list;
		output->members = ranking.order;
		operand = bwd_list_lookup(t, list, ranking.places);
	}

	output->main = bwd_accumulator(t->program, output->aggregate->detail, operand, condition);
	output->finish = finish_extreme;
}

/* clang-format off */
#define EXTREMES(type) \
	{F_MIN_##type, accumulate_extreme, BWD_FOLD_MIN}, {F_MAX_##type, accumulate_extreme, BWD_FOLD_MAX}
#define SUMS(type, kind) \
	{F_SUM_##type, bwd_accumulate_##kind##_sum}, {F_AVG_##type, bwd_accumulate_##kind##_sum, BWD_AVERAGE}
#define VARIANCES(type, kind) \
	{F_VAR_POP_##type, bwd_accumulate_##kind##_variance}, \
	{F_VAR_SAMP_##type, bwd_accumulate_##kind##_variance, BWD_OF_SAMPLE}, \
	{F_VARIANCE_##type, bwd_accumulate_##kind##_variance, BWD_OF_SAMPLE}, \
	{F_STDDEV_POP_##type, bwd_accumulate_##kind##_variance, BWD_DEVIATION}, \
	{F_STDDEV_SAMP_##type, bwd_accumulate_##kind##_variance, BWD_DEVIATION | BWD_OF_SAMPLE}, \
	{F_STDDEV_##type, bwd_accumulate_##kind##_variance, BWD_DEVIATION | BWD_OF_SAMPLE}
#define NUMBER(type, kind) SUMS(type, kind), EXTREMES(type), VARIANCES(type, kind)

static const BwdAggregate aggregates[] = {
	{F_COUNT_, accumulate_count}, {F_COUNT_ANY, accumulate_count},
	NUMBER(NUMERIC, exact), NUMBER(INT2, exact), NUMBER(INT4, exact), NUMBER(INT8, exact),
	NUMBER(FLOAT4, float), NUMBER(FLOAT8, float),
	{F_SUM_MONEY, bwd_accumulate_exact_sum}, SUMS(INTERVAL, exact),
	EXTREMES(DATE), EXTREMES(TIME), EXTREMES(TIMESTAMP), EXTREMES(TIMESTAMPTZ), EXTREMES(INTERVAL),
	EXTREMES(TEXT), EXTREMES(BPCHAR), EXTREMES(ANYENUM), EXTREMES(MONEY), EXTREMES(OID),
	{F_BOOL_AND, accumulate_extreme, BWD_FOLD_MIN}, {F_EVERY, accumulate_extreme, BWD_FOLD_MIN},
	{F_BOOL_OR, accumulate_extreme, BWD_FOLD_MAX},
};
/* clang-format on */

const BwdAggregate *
bwd_aggregate_find(Oid oid)
{
	for (size_t i = 0; i < lengthof(aggregates); i++)
		if (aggregates[i].oid == oid)
			return &aggregates[i];
	return NULL;
}
