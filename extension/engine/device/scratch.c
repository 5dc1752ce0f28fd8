/*
 * scratch.c
 *	  Charges and creates buffers.  Bytes that a device shares with the host are charged once.
 */
#include "engine/device/scratch.h"

#include "engine/runtime/memory.h"

_Atomic size_t bwd_scratch_bytes;

static bool
charge(BwdScratch *scratch, BwdDevice *device, size_t bytes)
{
	if (!bwd_budget_charge(device->id, bytes))
		return false;
	*scratch = (BwdScratch){.device = device, .bytes = bytes};
	bwd_scratch_bytes += bytes;
	return true;
}

bool
bwd_scratch_mirror(BwdScratch *scratch, BwdDevice *device, size_t bytes)
{
	size_t host_charge = device->shares_memory ? 0 : bytes;

	if (!charge(scratch, device, bytes) || !bwd_budget_charge(BWD_HOST, host_charge))
		return false;
	scratch->host_charge = host_charge;
	return (scratch->host = bwd_memory_allocate(bytes)) != NULL &&
		   (scratch->buffer = bwd_buffer_create(device, scratch->host, bytes)) != NULL;
}

bool
bwd_scratch_loan(BwdScratch *scratch, BwdDevice *device, void *host, size_t bytes)
{
	return charge(scratch, device, bytes) &&
		   (scratch->buffer = bwd_buffer_create(device, host, bytes)) != NULL;
}

bool
bwd_scratch_private(BwdScratch *scratch, BwdDevice *device, size_t bytes)
{
	return device->shares_memory ? bwd_scratch_mirror(scratch, device, bytes)
								 : bwd_scratch_loan(scratch, device, NULL, bytes);
}

void
bwd_scratch_destroy(BwdScratch *scratch)
{
	if (scratch->device == NULL)
		return;
	bwd_buffer_destroy(scratch->buffer);
	bwd_memory_free(scratch->host);
	bwd_budget_release(scratch->device->id, scratch->bytes);
	bwd_budget_release(BWD_HOST, scratch->host_charge);
	bwd_scratch_bytes -= scratch->bytes;
	*scratch = (BwdScratch){0};
}
