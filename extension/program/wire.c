/*
 * wire.c
 *	  A Program as the payload of a message.
 *
 * The payload is a WireHeader, the nodes, the keys, the accumulators, the tables' lengths, padding
 * to 8 bytes, and the tables' entries.  The reader trusts none of it.
 */
#include "program/operation.h"
#include "program/protocol.h"

#include <string.h>

typedef struct WireHeader
{
	uint32_t nodes;
	uint32_t keys;
	uint32_t accumulators;
	uint32_t tables;
	BwdRef filter;
	uint32_t unused;
} WireHeader;

/* Where each array starts. */
typedef struct WireLayout
{
	size_t nodes;
	size_t keys;
	size_t accumulators;
	size_t lengths;
	size_t entries;
} WireLayout;

typedef struct Reader
{
	BwdProgram *program;
	uint32_t known; /* nodes of the message that have been rebuilt */
	BwdRef nodes[BWD_MAX_NODES];
	uint32_t ntables;
	int tables[BWD_MAX_TABLES];
} Reader;

static WireHeader
header_of(const BwdProgram *program)
{
	return (WireHeader){program->nnodes,  program->nkeys,  program->naccumulators,
						program->ntables, program->filter, 0};
}

static WireLayout
layout_of(WireHeader header)
{
	WireLayout at = {.nodes = sizeof(WireHeader)};

	at.keys = at.nodes + header.nodes * sizeof(BwdNode);
	at.accumulators = at.keys + header.keys * sizeof(BwdRef);
	at.lengths = at.accumulators + header.accumulators * sizeof(BwdAccumulator);
	at.entries = (at.lengths + header.tables * sizeof(uint32_t) + 7) / 8 * 8;
	return at;
}

size_t
bwd_program_size(const BwdProgram *program)
{
	size_t size = layout_of(header_of(program)).entries;

	for (int i = 0; i < program->ntables; i++)
		size += program->tables[i].length * sizeof(int64_t);
	return size;
}

void
bwd_program_write(const BwdProgram *program, void *message)
{
	char *bytes = message;
	WireHeader header = header_of(program);
	WireLayout at = layout_of(header);

	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + at.nodes, program->nodes, at.keys - at.nodes);
	memcpy(bytes + at.keys, program->keys, at.accumulators - at.keys);
	memcpy(bytes + at.accumulators, program->accumulators, at.lengths - at.accumulators);
	memset(bytes + at.lengths, 0, at.entries - at.lengths);
	for (int i = 0; i < program->ntables; i++)
	{
		const BwdTable *table = &program->tables[i];

		memcpy(bytes + at.lengths + i * sizeof(uint32_t), &table->length, sizeof(uint32_t));
		memcpy(bytes + at.entries, table->entries, table->length * sizeof(int64_t));
		at.entries += table->length * sizeof(int64_t);
	}
}

/* Turns a position in the message into one in the rebuilt Program. */
static bool
resolve(const Reader *reader, BwdRef *ref, bool truth)
{
	if (*ref < 0 || (uint32_t) *ref >= reader->known)
		return false;
	*ref = reader->nodes[*ref];
	return !truth || bwd_range_within(bwd_range(reader->program, *ref), 0, 1);
}

static bool
resolve_operation(const Reader *reader, BwdNode *node)
{
	bool logical = node->op == BWD_OP_AND || node->op == BWD_OP_OR || node->op == BWD_OP_NOT;

	for (int i = 0; i < bwd_op_arity(node->op); i++)
		if (!resolve(reader, &node->operands[i], logical || (node->op == BWD_OP_SELECT && i == 0)))
			return false;
	if (!bwd_op_has_table(node->op))
		return node->detail < 128;
	if ((uint32_t) node->detail >= reader->ntables)
		return false;
	node->detail = reader->tables[node->detail];
	return node->op == BWD_OP_LOOKUP || bwd_table_is_sorted(&reader->program->tables[node->detail]);
}

static bool
read_node(Reader *reader, BwdNode node, const BwdRange *inputs, int ninputs)
{
	BwdRef ref;

	if (node.op < 0 || node.op >= BWD_OPS || node.detail < 0)
		return false;
	if (node.op == BWD_OP_CONSTANT)
		ref = bwd_constant(reader->program, node.value);
	else if (node.op == BWD_OP_ARGUMENT)
		ref = bwd_argument(reader->program, node.value);
	else if (node.op == BWD_OP_INPUT && node.detail < ninputs)
		ref = bwd_input(reader->program, node.detail, inputs[node.detail]);
	else if (node.op != BWD_OP_INPUT && resolve_operation(reader, &node))
		ref = bwd_operation(reader->program, node.op, node.detail, node.operands);
	else
		return false;
	reader->nodes[reader->known++] = ref;
	return true;
}

static bool
read_results(const Reader *reader, const char *bytes, WireHeader header)
{
	WireLayout at = layout_of(header);

	for (uint32_t i = 0; i < header.keys; i++)
	{
		BwdRef key = ((const BwdRef *) (bytes + at.keys))[i];

		if (!resolve(reader, &key, false))
			return false;
		bwd_key(reader->program, key);
	}

	for (uint32_t i = 0; i < header.accumulators; i++)
	{
		BwdAccumulator accumulator = ((const BwdAccumulator *) (bytes + at.accumulators))[i];

		if (accumulator.fold < 0 || accumulator.fold >= BWD_FOLDS ||
			!resolve(reader, &accumulator.value, false) ||
			!resolve(reader, &accumulator.condition, true))
			return false;
		bwd_accumulator_append(reader->program, accumulator.fold, accumulator.value,
							   accumulator.condition);
	}
	reader->program->filter = header.filter;
	return resolve(reader, &reader->program->filter, true);
}

bool
bwd_program_read(BwdProgram *program, const void *message, size_t length, const BwdRange *inputs,
				 int ninputs)
{
	const char *bytes = message;
	Reader reader = {.program = program};
	WireHeader header;
	WireLayout at;

	if (length < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	at = layout_of(header);
	if (header.nodes > BWD_MAX_NODES || header.keys > BWD_MAX_KEYS ||
		header.accumulators > BWD_MAX_ACCUMULATORS || header.tables > BWD_MAX_TABLES ||
		at.entries > length)
		return false;

	bwd_program_init(program);
	for (; reader.ntables < header.tables; reader.ntables++)
	{
		uint32_t entries = ((const uint32_t *) (bytes + at.lengths))[reader.ntables];

		if (entries == 0 || entries > (length - at.entries) / sizeof(int64_t))
			return false;
		reader.tables[reader.ntables] =
			bwd_table(program, (const int64_t *) (bytes + at.entries), entries);
		at.entries += entries * sizeof(int64_t);
	}
	for (uint32_t i = 0; i < header.nodes; i++)
		if (!read_node(&reader, ((const BwdNode *) (bytes + at.nodes))[i], inputs, ninputs))
			return false;
	return at.entries == length && read_results(&reader, bytes, header);
}
