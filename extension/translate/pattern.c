/*
 * pattern.c
 *	  Searches a dictionary's bytes, as one long string, for the literal parts of a pattern.
 *
 * An entry that lacks those parts, in their order, can't match.  That holds byte by byte in every
 * server encoding, since none has an ASCII byte inside a longer character.  Whether the others do
 * match is for PostgreSQL to say.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "translate/list.h"
#include "translate/pattern.h"

#define MIN_LITERAL_BYTES 2
#define STRETCH_BYTES 65536

#define EACH_BYTE(byte) (UINT64CONST(0x0101010101010101) * (byte))

/* Setting this bit in every byte makes the two cases of a letter equal, among other things. */
#define CASE_BIT 0x20

typedef struct Literals
{
	int count;
	BwdString longest;
	BwdString parts[FLEXIBLE_ARRAY_MEMBER];
} Literals;

static Literals *
find_literals(const text *pattern, bool any_case)
{
	const char *from = VARDATA_ANY(pattern);
	const char *end = from + VARSIZE_ANY_EXHDR(pattern);
	Literals *literals = palloc0(sizeof(Literals) + (end - from) * sizeof(BwdString));
	char *to = palloc(end - from);

	for (; from < end; from++)
	{
		BwdString part = {to, 0};

		for (; from < end && *from != '%' && *from != '_'; from++, part.length++)
		{
			from += *from == '\\' && from + 1 < end;
			*to++ = (char) (*from | (any_case ? CASE_BIT : 0));
		}
		if (part.length > 0)
			literals->parts[literals->count++] = part;
		if (part.length > literals->longest.length)
			literals->longest = part;
		if (from == end)
			break;
	}
	return literals;
}

bool
bwd_pattern_is_searchable(const text *pattern)
{
	return find_literals(pattern, false)->longest.length >= MIN_LITERAL_BYTES;
}

static bool
has_literals(const Literals *literals, const char *from, const char *end)
{
	for (const BwdString *part = literals->parts; part < literals->parts + literals->count; part++)
	{
		if ((from = memmem(from, end - from, part->bytes, part->length)) == NULL)
			return false;
		from += part->length;
	}
	return true;
}

/* Returns whether the bytes are all ASCII. */
static bool
fold_case(const char *from, size_t length, char *to)
{
	uint64 seen = 0;
	size_t at = 0;

	for (uint64 word; at + sizeof(word) <= length; at += sizeof(word))
	{
		memcpy(&word, from + at, sizeof(word));
		seen |= word;
		word |= EACH_BYTE(CASE_BIT);
		memcpy(to + at, &word, sizeof(word));
	}
	for (; at < length; at++)
		seen |= (uint8) (to[at] = (char) (from[at] | CASE_BIT));
	return (seen & EACH_BYTE(HIGHBIT)) == 0;
}

/* Some entries that follow one another. */
typedef struct Stretch
{
	const uint32 *ends; /* of those, as in the dictionary */
	uint32 entries;
	uint32 start;
	const char *bytes;
	bool *candidates;
} Stretch;

static void
search_stretch(const Literals *literals, Stretch stretch)
{
	const char *end = stretch.bytes + (stretch.ends[stretch.entries - 1] - stretch.start);
	const char *from = stretch.bytes;
	const char *found;
	uint32 entry = 0;

	while ((found = memmem(from, end - from, literals->longest.bytes, literals->longest.length)))
	{
		const char *next = stretch.bytes + (stretch.ends[entry] - stretch.start);

		for (; next <= found; next = stretch.bytes + (stretch.ends[++entry] - stretch.start))
			from = next;
		stretch.candidates[entry] |= literals->count == 1 || has_literals(literals, from, next);
		from = next;
	}
}

/* Returns the stretch as it is searched.  Only PostgreSQL knows the cases of other letters. */
static Stretch
fold_stretch(Stretch stretch, char *folded)
{
	uint32 length = stretch.ends[stretch.entries - 1] - stretch.start;
	bool all_ascii = fold_case(stretch.bytes, length, folded);

	for (uint32 entry = 0, at = 0; !all_ascii && entry < stretch.entries; entry++)
	{
		length = stretch.ends[entry] - stretch.start - at;
		stretch.candidates[entry] = !fold_case(stretch.bytes + at, length, folded + at);
		at += length;
	}
	stretch.bytes = folded;
	return stretch;
}

bool *
bwd_pattern_candidates(const BwdDictionary *dictionary, const text *pattern, bool any_case)
{
	const Literals *literals = find_literals(pattern, any_case);
	bool *candidates = bwd_zeroed_array(bool, dictionary->entries);
	char *folded = palloc(STRETCH_BYTES);

	for (uint32 first = 0, end; first < dictionary->entries; first = end)
	{
		uint32 start = first > 0 ? dictionary->ends[first - 1] : 0;
		Stretch stretch = {dictionary->ends + first, 0, start, dictionary->bytes + start,
						   candidates + first};

		CHECK_FOR_INTERRUPTS();
		for (end = first;
			 end < dictionary->entries && dictionary->ends[end] - start <= STRETCH_BYTES;)
			end++;
		stretch.entries = end - first;
		if (stretch.entries == 0)
			candidates[end++] = true;
		else
			search_stretch(literals, any_case ? fold_stretch(stretch, folded) : stretch);
	}
	pfree(folded);
	return candidates;
}
