/*
 * settings.h
 *		The infer.* settings.  docs/operations.md describes them.
 */
#ifndef INFER_PG_SETTINGS_H
#define INFER_PG_SETTINGS_H

typedef struct Settings
{
	char *model;
	char *embedding_model;
	int max_tokens;
	bool prefix_cache;
	bool speculation;
	bool read_ahead;
	int max_in_flight;
	int max_calls_per_statement; /* 0: no limit */
	bool hide_statements;

	char *model_directory;
	int kv_cache_kb;
	int threads; /* 0: the engine chooses */
	bool pin_threads;
	int max_isa;
	char *device;
	int idle_unload_s;		/* 0: never */
	int kv_idle_release_ms; /* 0: never */
	int stall_timeout_s;

	int max_job_runners;
	int job_timeout_ms;
	int max_pending_requests;
} Settings;

extern Settings settings;

extern void settings_define(void);
extern const char *settings_max_isa_name(void);

static inline uint64
settings_kv_cache_bytes(void)
{
	return (uint64) settings.kv_cache_kb * 1024;
}

#endif
