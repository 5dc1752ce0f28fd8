/*
 * expand.c
 *	  Packs runs into the blocks of a plane, with kernels/expand.cl or on the pool's workers.
 */
#include "engine/cache/expand.h"

#include "engine/runtime/pool.h"

extern const char bwd_opencl_expand[];

#define BLOCKS_PER_TASK 256

/* To a launch, whose runs the device must have room for beside the planes. */
#define SLICE_BLOCKS 4096

void
bwd_expand_on_host(const BwdPlane *plane, uint32_t first, uint32_t end)
{
	uint32_t codes[BWD_BLOCK_ROWS];

	for (uint32_t block = first; block < end; block++)
	{
		bwd_runlist_block(plane->runs, block, plane->shift, plane->width, codes);
		bwd_pack_block(codes, plane->width, bwd_plane_block(plane, block));
	}
}

/* It ends the chain. */
bool
bwd_expand_on_device(const BwdPlane *plane, uint32_t first, uint32_t end, BwdChain *chain)
{
	const BwdRunList *runs = plane->runs;
	const BwdDevice *device = chain->device;
	BwdKernel *kernel = bwd_chain_kernel(chain, bwd_opencl_expand, NULL);
	size_t run = runs->firsts[first];
	size_t bytes = (runs->firsts[end] - run + 1) * sizeof(uint32_t);
	BwdBuffer *firsts =
		bwd_chain_input(chain, runs->firsts + first, (end - first) * sizeof(uint32_t));
	BwdBuffer *ends = bwd_chain_input(chain, runs->ends + run, bytes);
	BwdBuffer *codes =
		bwd_chain_input(chain, runs->codes + run * runs->code_words, bytes * runs->code_words);
	size_t groups = device->gpu_shape ? ((end - first) * BWD_LANES - 1) / device->group_size + 1
									  : (size_t) device->compute_units;

	bwd_chain_launch(chain, kernel, "expand", groups,
					 BWD_BUFFERS(firsts, ends, codes, plane->buffer),
					 BWD_NUMBERS(first, end, runs->code_words, plane->shift, plane->width));
	return bwd_chain_end(chain);
}

static bool
expand_task(void *context, size_t task, int worker)
{
	const BwdResident *resident = context;
	uint32_t first = (uint32_t) task * BLOCKS_PER_TASK;
	uint32_t end = (uint32_t) bwd_least(first + BLOCKS_PER_TASK, resident->slab->blocks);

	(void) worker;
	for (int i = 0; i < resident->nplanes; i++)
		if (!resident->planes[i].residual)
			bwd_expand_on_host(&resident->planes[i], first, end);
	return true;
}

static bool
expand_buffers(const BwdResident *resident)
{
	uint32_t blocks = resident->slab->blocks;

	for (const BwdPlane *plane = resident->planes; plane < resident->planes + resident->nplanes;
		 plane++)
		for (uint32_t first = 0; !plane->residual && first < blocks; first += SLICE_BLOCKS)
			if (!bwd_expand_on_device(plane, first,
									  (uint32_t) bwd_least(first + SLICE_BLOCKS, blocks),
									  &(BwdChain){.device = resident->home}))
				return false;
	return true;
}

bool
bwd_expand(BwdResident *resident, BwdChannel *wait)
{
	BwdChain holder = {.device = resident->home, .wait = wait};
	bool on_host = resident->home->shares_memory;

	/* Waiting for the compiler can end the query, so that comes before the lock. */
	if (resident->expanded ||
		(!on_host && bwd_chain_kernel(&holder, bwd_opencl_expand, NULL) == NULL))
		return resident->expanded;

	pthread_mutex_lock(&resident->lock);
	if (!resident->expanded)
		resident->expanded = on_host
								 ? bwd_pool_run(expand_task, resident,
												(resident->slab->blocks - 1) / BLOCKS_PER_TASK + 1)
								 : expand_buffers(resident);
	pthread_mutex_unlock(&resident->lock);
	bwd_chain_end(&holder);
	return resident->expanded;
}
