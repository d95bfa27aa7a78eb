/*
 * settings.c
 *		Reads the emulator's settings, and fails the calls that they name.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/cuda/emulator/internal.h"

#define ERROR_UNKNOWN 999

Settings settings;

static char current_text[1024];

#define NUMBER(name) \
	{ \
#name "=", &settings.name, NULL, 0 \
	}
#define TEXT(name) \
	{ \
#name "=", NULL, settings.name, sizeof settings.name \
	}
static const struct
{
	const char *key;
	long *number;
	char *text;
	size_t size;
} keys[] = {NUMBER(devices),   NUMBER(capability), NUMBER(processors), NUMBER(memory),
			NUMBER(seed),	   NUMBER(after),	   NUMBER(error),	   NUMBER(once),
			NUMBER(miscounts), TEXT(fail),		   TEXT(hang),		   TEXT(counts)};

static void
apply(const char *word)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++)
	{
		size_t len = strlen(keys[i].key);

		if (strncmp(word, keys[i].key, len) != 0)
			continue;
		if (keys[i].number != NULL)
			*keys[i].number = strtol(word + len, NULL, 10);
		else
			(void) snprintf(keys[i].text, keys[i].size, "%s", word + len);
		return;
	}
	(void) fprintf(stderr, "emulator: unknown setting \"%s\"\n", word);
	abort();
}

static const char *
settings_path(void)
{
	const char *value = getenv(EMULATOR_VARIABLE);

	return value != NULL && value[0] == '/' ? value : NULL;
}

static void
read_settings(bool even_if_unchanged)
{
	const char *value = getenv(EMULATOR_VARIABLE);
	FILE *file = settings_path() != NULL ? fopen(settings_path(), "re") : NULL;
	char text[sizeof current_text] = "";
	char *rest;

	if (file != NULL)
	{
		text[fread(text, 1, sizeof text - 1, file)] = '\0';
		(void) fclose(file);
	}
	else if (value != NULL)
		(void) snprintf(text, sizeof text, "%s", value);
	if (!even_if_unchanged && strcmp(text, current_text) == 0)
		return;
	memcpy(current_text, text, sizeof text);
	settings = (Settings){
		.devices = 1, .capability = 8, .processors = 16, .memory = 8192, .error = ERROR_UNKNOWN};
	for (char *word = strtok_r(text, " \n", &rest); word != NULL;
		 word = strtok_r(NULL, " \n", &rest))
		apply(word);
}

void
settings_start(void)
{
	read_settings(true);
	threads_reseed();
}

void
settings_refresh(void)
{
	const EmulatorCounts *counts = &emulator_counts;
	FILE *file;

	read_settings(false);
	if (settings.counts[0] == '\0' || (file = fopen(settings.counts, "we")) == NULL)
		return;
	(void) fprintf(file,
				   "waits %" PRId64 " graph_launches %" PRId64 " allocations %" PRId64
				   " bytes_up %" PRId64 " bytes_down %" PRId64 "\n",
				   counts->waits, counts->graph_launches, counts->allocations, counts->bytes_up,
				   counts->bytes_down);
	(void) fclose(file);
}

/* A symbol may have more to it than the documented name. */
static bool
names(const char *setting, const char *function)
{
	return strcmp(setting, "any") == 0 ||
		   (setting[0] != '\0' && strncmp(function, setting, strlen(setting)) == 0);
}

int
settings_inject(const char *function)
{
	bool hangs = names(settings.hang, function);
	int error = (int) settings.error;

	if ((!hangs && !names(settings.fail, function)) || settings.after-- > 0)
		return 0;
	(void) snprintf(emulator_counts.injected, sizeof emulator_counts.injected, "%s", function);
	if (settings.once)
	{
		if (settings_path() != NULL ? truncate(settings_path(), 0) : unsetenv(EMULATOR_VARIABLE))
			abort();
		read_settings(true);
	}
	if (hangs)
		for (;;)
			pause();
	return error;
}
