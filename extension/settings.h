/*
 * settings.h
 *	  The bwd.* settings.
 */
#ifndef BWD_SETTINGS_H
#define BWD_SETTINGS_H

typedef enum BwdOffload
{
	BWD_OFFLOAD_OFF,
	BWD_OFFLOAD_ON,
	BWD_OFFLOAD_FORCE,
	BWD_OFFLOAD_REQUIRE
} BwdOffload;

extern int bwd_offload; /* a BwdOffload */
extern int bwd_max_device_bits;

struct BwdEngineSettings;

/* Says which of the ids, a bit for each, no device has; NULL if all exist. */
typedef const char *(*BwdDeviceFinder)(uint32 ids);

extern void bwd_settings_init(BwdDeviceFinder finder);

/* bwd.host_memory in bytes, and never 0.  For estimates: a default is worked out only once. */
extern uint64 bwd_settings_host_memory(void);

/* The engine's settings, as this process last read them from the configuration. */
extern void bwd_settings_for_engine(struct BwdEngineSettings *settings);

#endif
