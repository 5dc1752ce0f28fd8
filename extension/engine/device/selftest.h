/*
 * selftest.h
 *	  Whether a device gives the right answers, which its properties don't tell.
 */
#ifndef BWD_ENGINE_SELFTEST_H
#define BWD_ENGINE_SELFTEST_H

#include "engine/device/device.h"

/*
 * Has a device with a context, which nothing else uses yet, compile and run kernels/selftest.cl.
 * If it fails, its last error says why.
 */
extern bool bwd_self_test(BwdDevice *device);

/*
 * Has it passed before, with this version of its driver and of the kernels?  That is kept on disk.
 */
extern bool bwd_self_test_has_passed(const BwdDevice *device);

#endif
