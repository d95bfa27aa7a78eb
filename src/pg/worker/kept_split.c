/*
 * kept_split.c
 *		The number of GPU layers that a model chose at its first load.
 *
 * That is a fact about one machine, so it has no place in a table, which standbys and dumps would
 * share.  It is a small file in the one directory that outlives a restart and that base backups
 * leave out.  If the file is lost or damaged, the model just chooses again.
 */
#include "postgres.h"

#include <unistd.h>

#include "common/hashfn.h"
#include "pgstat.h"

#include "pg/worker/kept_split.h"

/* The size tells a file from another model that has taken its name. */
static void
find_path(const Engine *engine, char path[MAXPGPATH])
{
	EngineKey key = engine->key;

	key.gpu_layers = 0;
	snprintf(path, MAXPGPATH, PG_STAT_TMP_DIR "/infer-split-" UINT64_FORMAT "-%d",
			 hash_bytes_extended((const unsigned char *) &key, sizeof key, engine->file.st_size),
			 Max(engine->settings.device, 0));
}

/* Returns 0 if there is none. */
static int
read_layers(const char *path)
{
	FILE *file = fopen(path, "re");
	WireSplit split;
	bool is_sound;

	if (file == NULL)
		return 0;
	is_sound = fread(&split, sizeof split, 1, file) == 1 && split.gpu_layers > 0 &&
			   split.gpu_layers <= split.nlayers;
	(void) fclose(file);
	return is_sound ? split.gpu_layers : 0;
}

static void
write_split(const char *path, const WireSplit *split)
{
	FILE *file = fopen(path, "we");
	bool is_written = file != NULL && fwrite(split, sizeof *split, 1, file) == 1;

	if (file == NULL || fclose(file) != 0 || !is_written)
		ereport(LOG, (errcode_for_file_access(),
					  errmsg("infer: could not write file \"%s\": %m", path)));
}

int
kept_split_layers(const Engine *engine)
{
	char path[MAXPGPATH];
	int kept;

	if (engine->key.gpu_layers >= 0)
		return engine->key.gpu_layers;
	find_path(engine, path);
	kept = read_layers(path);
	return kept > 0 ? kept : engine->key.gpu_layers;
}

void
kept_split_note(const Engine *engine, const WireSplit *split)
{
	char path[MAXPGPATH];

	find_path(engine, path);
	if (engine->key.gpu_layers >= 0)
		(void) unlink(path);
	else if (split->gpu_layers > 0 && read_layers(path) == 0)
	{
		write_split(path, split);
		ereport(LOG,
				(errmsg("infer: model file \"%s\" takes %d of its %d layers to GPU %d, and "
						"will keep that split",
						engine->key.file, split->gpu_layers, split->nlayers, split->gpu_number)));
	}
}
