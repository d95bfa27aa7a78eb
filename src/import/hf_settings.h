/*
 * hf_settings.h
 *		Reads the settings of a config.json, and puts the keys of an architecture.
 */
#ifndef INFER_HF_SETTINGS_H
#define INFER_HF_SETTINGS_H

#include "import/family.h"
#include "import/folder.h"
#include "import/gguf_writer.h"

#define CONFIG_FILE "config.json"
#define MAX_VOCABULARY (1 << 22)
#define MAX_SETTING (1 << 30)
#define REQUIRED 0 /* as a fallback */

typedef struct Settings
{
	const Json *json;
	const Json *defaults;
	const char *architecture;
	GgufWriter *writer;
	InferError *err;
} Settings;

/* The settings in a nested object, which may be NULL. */
extern Settings settings_within(const Settings *settings, const Json *object);

/* Under any of its spellings, or else its default.  NULL if it is null or there is none. */
extern const Json *setting(const Settings *settings, const char *key);
/* Does the family name this among its defaults? */
extern bool setting_applies(const Settings *settings, const char *key);

/* An integer from 1 to max, which may be written as 8192.0. */
extern bool setting_count(const Settings *settings, const char *key, int fallback, int max,
						  int *out);
/* A positive number that a float can hold. */
extern bool setting_real(const Settings *settings, const char *key, double fallback, double *out);
/* Fails with the error for a value that we cannot follow. */
extern bool setting_unsupported(const Settings *settings, const char *what, const Json *value);

/* These put the architecture's name before the key. */
extern void put_count(const Settings *settings, const char *key, int value);
extern void put_real(const Settings *settings, const char *key, double value);
extern void put_word(const Settings *settings, const char *key, const char *value);
extern void put_flag(const Settings *settings, const char *key, bool value);
extern void put_flags(const Settings *settings, const char *key, const bool *values, int count);
/* Puts a positive number under another name, if it is set. */
extern bool copy_real(const Settings *settings, const char *from, const char *to);

#endif
