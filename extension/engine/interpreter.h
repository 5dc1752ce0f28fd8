/*
 * interpreter.h
 *	  Runs a binding on the host's cores: over all rows, or over those that a device left in doubt.
 */
#ifndef BWD_ENGINE_INTERPRETER_H
#define BWD_ENGINE_INTERPRETER_H

#include "engine/answer.h"
#include "engine/work.h"

typedef struct BwdInterpreter BwdInterpreter;

/* Its groups are allocated in the arena. */
extern BwdInterpreter *bwd_interpreter_create(const BwdBinding *binding, const BwdWork *work,
											  BwdArena *arena, BwdChannel *channel);
extern void bwd_interpreter_destroy(BwdInterpreter *interpreter);

/* Takes some blocks of the work, or just their marked rows, and returns the number of rows. */
extern uint64_t bwd_interpreter_run(BwdInterpreter *interpreter, uint32_t first, uint32_t end,
									const uint32_t *marks);

extern void bwd_interpreter_finish(BwdInterpreter *interpreter, BwdAnswer *answer);

#endif
