/*
 * runs.c
 *	  Finds a stream's runs, stores them, and turns them back into rows.
 */
#include "segment/runs.h"

#include <string.h>

/* Sets "first" to a run's first row that has a value, and returns the row after the run. */
static inline uint32_t
find_run(const BwdValues *values, uint32_t row, uint32_t *first)
{
	BwdInt value;

	while (!bwd_values_has(values, row))
		row++;
	*first = row;
	value = bwd_values_at(values, row++);
	while (row < values->rows &&
		   (!bwd_values_has(values, row) || bwd_values_at(values, row) == value))
		row++;
	return row;
}

/* No more than there are, and quick enough to try on every stream. */
static BWD_VECTORIZED uint32_t
least_runs(const BwdValues *values)
{
	const int64_t *low = values->low;
	const uint8_t *absent = values->absent;
	uint32_t runs = 1;

	if (absent == NULL)
		for (size_t row = 1; row < values->rows; row++)
			runs += low[row] != low[row - 1];
	else
		for (size_t row = 1; row < values->rows; row++)
			runs += (low[row] != low[row - 1]) & !(absent[row] | absent[row - 1]);
	return runs;
}

static uint64_t
runs_bytes(uint32_t runs, int length_width, int width)
{
	return ((uint64_t) runs * (length_width + width) + 31) / 32 * sizeof(uint32_t);
}

/* Without the padding of the last block, which would make runs of any short stream. */
static bool
are_smaller(const BwdStream *stream, uint32_t rows, uint32_t runs, uint32_t longest)
{
	return runs_bytes(runs, bwd_bit_width(longest - 1), stream->width) * 8 <
		   (uint64_t) rows * stream->width;
}

void
bwd_runs_measure(BwdStream *stream, const BwdValues *values)
{
	uint32_t least;
	uint32_t runs = 0;
	uint32_t longest = 2;

	if (stream->width == 0)
		return;
	least = least_runs(values);

	/* Both only grow, so the search ends as soon as the runs have lost. */
	for (uint32_t row = 0, end, first; row < values->rows; row = end, runs++)
	{
		end = find_run(values, row, &first);
		if (end - row <= longest && runs > 0)
			continue;
		longest = end - row > longest ? end - row : longest;
		if (!are_smaller(stream, values->rows, least, longest))
			return;
	}
	if (!are_smaller(stream, values->rows, runs, longest))
		return;
	stream->length_width = (uint8_t) bwd_bit_width(longest - 1);
	stream->codes.length = (uint32_t) runs_bytes(runs, stream->length_width, stream->width);
}

/* Both take 1 to 32 bits, and touch no word that holds none of them. */
static inline void
put_bits(uint32_t *words, uint64_t position, int width, uint32_t bits)
{
	words[position / 32] |= bits << position % 32;
	if (position % 32 + width > 32)
		words[position / 32 + 1] |= bits >> (32 - position % 32);
}

static inline uint32_t
get_bits(const uint32_t *words, uint64_t position, int width)
{
	uint64_t bits = (uint64_t) words[(position + width - 1) / 32] << 32 | words[position / 32];

	return (uint32_t) (bits >> position % 32) & (UINT32_MAX >> (32 - width));
}

void
bwd_runs_encode(const BwdStream *stream, const BwdValues *values, uint32_t *words)
{
	uint64_t position = 0;

	memset(words, 0, stream->codes.length);
	for (uint32_t row = 0, end, first; row < values->rows; row = end)
	{
		BwdUInt code;

		end = find_run(values, row, &first);
		code = (BwdUInt) bwd_values_at(values, first) - (BwdUInt) stream->min;
		if (stream->step > 1)
			code /= stream->step;

		put_bits(words, position, stream->length_width, end - row - 1);
		position += stream->length_width;
		for (int shift = 0; shift < stream->width; shift += BWD_PLANE_BITS)
			put_bits(words, position + shift, bwd_plane_width(stream->width, shift),
					 (uint32_t) (code >> shift));
		position += stream->width;
	}
}

BwdRun
bwd_runs_get(const BwdStream *stream, const uint32_t *words, uint32_t number)
{
	uint64_t position = (uint64_t) number * (stream->length_width + stream->width);
	BwdRun run = {get_bits(words, position, stream->length_width) + 1, 0};

	position += stream->length_width;
	for (int shift = 0; shift < stream->width; shift += BWD_PLANE_BITS)
		run.code |=
			(BwdUInt) get_bits(words, position + shift, bwd_plane_width(stream->width, shift))
			<< shift;
	return run;
}

const char *
bwd_runs_check(const BwdStream *stream, const uint32_t *words, uint32_t rows)
{
	BwdUInt max_code = bwd_stream_max_code(stream);
	uint32_t most = bwd_runs_at_most(stream, rows);
	uint32_t number = 0;
	uint64_t covered = 0;

	if (!bwd_stream_has_runs(stream))
		return NULL;
	for (; covered < rows && number < most; number++)
	{
		BwdRun run = bwd_runs_get(stream, words, number);

		if (run.code > max_code)
			return "a run has a code beyond its stream's maximum";
		covered += run.rows;
	}
	if (covered != rows ||
		runs_bytes(number, stream->length_width, stream->width) != stream->codes.length)
		return "a stream's runs do not add up to its rows";
	return NULL;
}

BwdInt
bwd_stream_read(BwdStreamReader *reader, uint32_t row)
{
	const BwdStream *stream = reader->stream;

	if (!bwd_stream_has_runs(stream))
		reader->code = bwd_stream_code(stream, reader->words, row);
	else
		while (reader->end_row <= row)
		{
			BwdRun run = bwd_runs_get(stream, reader->words, reader->next_run++);

			reader->end_row += run.rows;
			reader->code = run.code;
		}
	return (BwdInt) ((BwdUInt) stream->min + reader->code * stream->step);
}

BWD_VECTORIZED void
bwd_runs_expand(const uint32_t *ends, const uint32_t *codes, uint32_t runs, int width,
				uint32_t *words)
{
	uint32_t block[BWD_BLOCK_ROWS + 8];
	uint32_t run = 0;

	for (uint32_t first = 0; first < ends[runs - 1]; first += BWD_BLOCK_ROWS)
	{
		for (uint32_t row = 0; row < BWD_BLOCK_ROWS;)
		{
			bool ends_here = run + 1 < runs && ends[run] - first <= BWD_BLOCK_ROWS;
			uint32_t end = ends_here ? ends[run] - first : BWD_BLOCK_ROWS;

			/* Eight at a time; the next run overwrites what is too much. */
			for (size_t at = row; at < end; at += 8)
				for (size_t i = 0; i < 8; i++)
					block[at + i] = codes[run];
			row = end;
			run += ends_here;
		}
		bwd_pack_block(block, width, words);
		words += (size_t) width * BWD_LANES;
	}
}
