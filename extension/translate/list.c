/*
 * list.c
 *	  Makes lists of datums, maps and ranks their entries, and turns the outcome into tables.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "translate/list.h"
#include "translate/nodes.h"

#define MASK_BITS 62		 /* that BWD_OP_BIT_TEST can test, less one */
#define ENTRIES_PER_RESET 32 /* of the memory that a mapped function leaves behind */
#define LONG_DICTIONARY 1024

BwdList *
bwd_list_make(uint32 length)
{
	BwdList *list = palloc0(sizeof(BwdList));

	list->length = length;
	list->datums = bwd_zeroed_array(Datum, length);
	list->states = bwd_zeroed_array(uint8, length);
	return list;
}

BwdList *
bwd_list_of_nothing(void)
{
	BwdList *list = bwd_list_make(1);

	list->states[0] = BWD_ENTRY_UNUSED;
	return list;
}

BwdList *
bwd_list_of_datum(Datum datum)
{
	BwdList *list = bwd_list_make(1);

	list->datums[0] = datum;
	return list;
}

BwdList *
bwd_list_of_dictionary(const BwdDictionary *dictionary, BwdRef index)
{
	BwdList *list;

	if (dictionary->entries == 0)
		return bwd_list_of_nothing();
	list = palloc(sizeof(BwdList));
	*list = (BwdList){dictionary->entries, index, .distinct = true, .dictionary = dictionary};
	return list;
}

BwdList *
bwd_list_of_steps(BwdTranslator *t, const BwdCodec *codec, int64 first, int64 stride, BwdRef step)
{
	BwdInt last = bwd_bounds(t, step).max;
	BwdList *list;

	if (last < 0 || last >= t->max_steps)
		return NULL;
	list = palloc(sizeof(BwdList));
	*list = (BwdList){(uint32) last + 1, step, .distinct = true, .codec = codec};
	list->first = first;
	list->stride = stride;
	return list;
}

static int
compare_int64(const void *a, const void *b)
{
	return (*(const int64 *) a > *(const int64 *) b) - (*(const int64 *) a < *(const int64 *) b);
}

static BwdList *
list_of_labels(BwdTranslator *t, const BwdValue *value)
{
	CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(value->type));
	int count = labels->n_members;
	int64 *oids = bwd_zeroed_array(int64, count);
	BwdList *list;

	for (int i = 0; i < count; i++)
		oids[i] = ((Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple))->oid;
	ReleaseSysCacheList(labels);
	if (count == 0)
		return bwd_list_of_nothing();

	qsort(oids, count, sizeof(int64), compare_int64);
	list = bwd_list_make(count);
	for (int i = 0; i < count; i++)
		list->datums[i] = ObjectIdGetDatum((Oid) oids[i]);
	list->distinct = true;
	list->index = bwd_position(t, oids, count, value->value);
	return list;
}

const BwdList *
bwd_list_of_value(BwdTranslator *t, const BwdValue *value)
{
	BwdRange range = bwd_bounds(t, value->value);
	const BwdList *list = NULL;

	if (value->list != NULL)
		return value->list;
	if (value->codec->kind == BWD_CODEC_ENUM)
		return list_of_labels(t, value);

	if (value->codec->kind == BWD_CODEC_INTEGER && range.min >= PG_INT64_MIN &&
		range.max <= PG_INT64_MAX)
		list = bwd_list_of_steps(t, value->codec, (int64) range.min, 1,
								 bwd_subtract(t, value->value, bwd_given(t, range.min)));
	if (list != NULL)
		return list;
	return bwd_refuse(t, TEXTOID, "a function would have to be evaluated for too many values")
		->list;
}

BwdList *
bwd_list_join(BwdTranslator *t, const BwdList *first, const BwdList *second)
{
	uint64 length = (uint64) first->length + second->length;
	BwdList *both;

	if (length > t->max_entries)
	{
		bwd_refuse(t, TEXTOID, "an expression chooses among too many strings");
		return bwd_list_of_nothing();
	}

	both = bwd_list_make(length);
	for (uint32 i = 0; i < length; i++)
	{
		const BwdList *list = i < first->length ? first : second;
		uint32 entry = i < first->length ? i : i - first->length;

		CHECK_FOR_INTERRUPTS();
		if (bwd_list_has_value(list, entry))
			both->datums[i] = bwd_list_entry(list, entry);
		else
			both->states[i] = BWD_ENTRY_UNUSED;
	}
	return both;
}

Datum
bwd_list_entry(const BwdList *list, uint32 entry)
{
	if (list->dictionary != NULL)
	{
		BwdString string = bwd_dictionary_entry(list->dictionary, entry);

		return PointerGetDatum(cstring_to_text_with_len(string.bytes, string.length));
	}
	if (list->datums != NULL)
		return list->datums[entry];
	return list->codec->decode(list->first + (BwdInt) list->stride * entry);
}

BwdRef
bwd_list_lookup(BwdTranslator *t, const BwdList *list, const int64 *numbers)
{
	return bwd_element(t, numbers, list->length, list->index);
}

/* Entries "from" up to but not including "to". */
static BwdRef
test_run(BwdTranslator *t, const BwdList *list, uint32 from, uint32 to)
{
	BwdRef tested = list->index;
	BwdInt low = from;
	BwdInt high = to;

	/* A range of the source needs no search, and lets the engine skip segments. */
	if (list->starts != NULL)
	{
		BwdInt end = bwd_bounds(t, list->source).max + 1;

		tested = list->source;
		low = from < list->length ? list->starts[from] : end;
		high = to < list->length ? list->starts[to] : end;
	}
	return bwd_and_not(t, bwd_less(t, tested, bwd_given(t, high)),
					   bwd_less(t, tested, bwd_given(t, low)));
}

BwdRef
bwd_list_test(BwdTranslator *t, const BwdList *list, const int64 *flags)
{
	uint32 from = 0;
	uint32 to;
	uint32 next;

	if (list->length <= MASK_BITS && list->starts == NULL)
	{
		/* With one more bit set, the mask's width does not follow the flags. */
		int64 mask = INT64CONST(1) << list->length;

		for (uint32 i = 0; i < list->length; i++)
			mask |= flags[i] << i;
		return bwd_binary(t->program, BWD_OP_BIT_TEST, bwd_given(t, mask), list->index);
	}

	while (from < list->length && !flags[from])
		from++;
	for (to = from; to < list->length && flags[to];)
		to++;
	for (next = to; next < list->length && !flags[next];)
		next++;
	return next == list->length ? test_run(t, list, from, to) : bwd_list_lookup(t, list, flags);
}

static BwdRef
test_state(BwdTranslator *t, const BwdList *list, BwdEntryState state)
{
	int64 *flags;

	if (memchr(list->states, state, list->length) == NULL)
		return BWD_FALSE;
	flags = bwd_zeroed_array(int64, list->length);
	for (uint32 i = 0; i < list->length; i++)
		flags[i] = list->states[i] == state;
	return bwd_list_test(t, list, flags);
}

/* Gives the entries that have no value another's number, so that they widen no range. */
static BwdRef
lookup_values(BwdTranslator *t, const BwdList *list, int64 *numbers)
{
	const uint8 *valued = memchr(list->states, BWD_ENTRY_VALUE, list->length);

	for (uint32 i = 0; valued != NULL && i < list->length; i++)
		if (list->states[i] != BWD_ENTRY_VALUE)
			numbers[i] = numbers[valued - list->states];
	return bwd_list_lookup(t, list, numbers);
}

static void
encode_numerics(BwdTranslator *t, BwdList *list, BwdValue *result)
{
	int64 *numbers = bwd_zeroed_array(int64, list->length);
	int64 *scales = bwd_zeroed_array(int64, list->length);
	bool mixed = false;

	for (uint32 i = 0; i < list->length; i++)
	{
		BwdInt digits;
		int scale;

		if (list->states[i] != BWD_ENTRY_VALUE)
			continue;
		if (!bwd_numeric_encode(list->datums[i], &digits, &scale) || digits != (int64) digits)
			list->states[i] = BWD_ENTRY_FAILED;
		else
		{
			numbers[i] = (int64) digits;
			scales[i] = scale;
			result->exponent = Max(result->exponent, scale);
		}
	}
	for (uint32 i = 0; i < list->length; i++)
	{
		if (list->states[i] != BWD_ENTRY_VALUE || scales[i] == result->exponent)
			continue;
		mixed = true;
		if (__builtin_mul_overflow(numbers[i], bwd_power_of_ten(result->exponent - scales[i]),
								   &numbers[i]))
			list->states[i] = BWD_ENTRY_FAILED;
	}
	result->value = lookup_values(t, list, numbers);
	result->scale = mixed ? lookup_values(t, list, scales) : bwd_fixed(t, result->exponent);
}

static void
encode_entries(BwdTranslator *t, BwdList *list, BwdValue *result)
{
	if (result->codec->kind == BWD_CODEC_STRING)
		result->value = list->index;
	else if (result->codec->kind == BWD_CODEC_NUMERIC)
		encode_numerics(t, list, result);
	else
	{
		int64 *numbers = bwd_zeroed_array(int64, list->length);

		for (uint32 i = 0; i < list->length; i++)
			if (list->states[i] == BWD_ENTRY_VALUE)
				numbers[i] = (int64) result->codec->encode(list->datums[i]);
		result->value = result->type == BOOLOID ? bwd_list_test(t, list, numbers)
												: lookup_values(t, list, numbers);
	}
}

/* Has an earlier condition of the filter rejected every row that has this entry? */
static bool
is_sieved(const BwdList *sieve, uint32 entry)
{
	if (sieve == NULL || sieve->states[entry] == BWD_ENTRY_FAILED)
		return false;
	return sieve->states[entry] != BWD_ENTRY_VALUE || !DatumGetBool(sieve->datums[entry]);
}

static BwdList *
map_entries(const BwdList *list, const BwdList *sieve, Oid type, BwdEntryFunction function,
			void *context)
{
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(outer, "bwd list entries", ALLOCSET_DEFAULT_SIZES);
	BwdList *mapped = bwd_list_make(list->length);
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	for (uint32 i = 0; i < list->length; i++)
	{
		Datum datum = 0;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(scratch);
		mapped->states[i] = bwd_list_has_value(list, i) && !is_sieved(sieve, i)
								? function(bwd_list_entry(list, i), &datum, context)
								: BWD_ENTRY_UNUSED;
		MemoryContextSwitchTo(outer);
		if (mapped->states[i] == BWD_ENTRY_VALUE)
			mapped->datums[i] = datumCopy(datum, by_value, length);
		if (i % ENTRIES_PER_RESET == 0)
			MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);

	mapped->index = list->index;
	mapped->starts = list->starts;
	mapped->source = list->source;
	return mapped;
}

BwdValue *
bwd_list_map(BwdTranslator *t, const BwdList *list, Oid type, BwdEntryFunction function,
			 void *context)
{
	bool is_long = list->dictionary != NULL && list->length > LONG_DICTIONARY;
	int column = is_long ? (int) (list->dictionary - t->dictionaries) : 0;
	BwdValue *result;
	BwdList *mapped;

	if (t->refusal != NULL)
		return bwd_value_null(type);

	/* Strings are all computed, since an approximate answer may show a rejected row's key. */
	mapped = map_entries(list, is_long && get_typbyval(type) ? t->sieves[column] : NULL, type,
						 function, context);
	result = bwd_value_make(type, BWD_FALSE);
	encode_entries(t, mapped, result);
	result->null = test_state(t, mapped, BWD_ENTRY_NULL);
	result->error = test_state(t, mapped, BWD_ENTRY_FAILED);
	if (result->type != BOOLOID)
		result->list = mapped;
	else if (is_long)
	{
		result->tested_column = column;
		result->truths = mapped;
	}
	return result;
}

typedef struct RankedEntry
{
	Datum datum;
	uint32 entry;
} RankedEntry;

static int
compare_entries(const void *a, const void *b, void *order)
{
	return ApplySortComparator(((const RankedEntry *) a)->datum, false,
							   ((const RankedEntry *) b)->datum, false, order);
}

BwdRanking
bwd_list_rank(const BwdList *list, Oid type, Oid collation)
{
	TypeCacheEntry *cached = lookup_type_cache(type, TYPECACHE_LT_OPR);
	SortSupportData order = {.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation};
	RankedEntry *sorted = bwd_zeroed_array(RankedEntry, list->length);
	BwdRanking ranking = {
		bwd_zeroed_array(int64, list->length), bwd_zeroed_array(uint32, list->length), 0,
		bwd_zeroed_array(int64, list->length), bwd_zeroed_array(uint32, list->length), true};
	uint32 count = 0;

	for (uint32 i = 0; i < list->length; i++)
		if (bwd_list_has_value(list, i))
			sorted[count++] = (RankedEntry){bwd_list_entry(list, i), i};

	PrepareSortSupportFromOrderingOp(cached->lt_opr, &order);
	qsort_interruptible(sorted, count, sizeof(RankedEntry), compare_entries, &order);

	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i == 0 || compare_entries(&sorted[i - 1], &sorted[i], &order) != 0)
			ranking.members[ranking.nclasses++] = sorted[i].entry;
		else if (!datum_image_eq(sorted[i - 1].datum, sorted[i].datum, cached->typbyval,
								 cached->typlen))
			ranking.uniform = false;
		ranking.classes[sorted[i].entry] = ranking.nclasses - 1;
		ranking.places[sorted[i].entry] = i;
		ranking.order[i] = sorted[i].entry;
	}
	pfree(sorted);
	return ranking;
}
