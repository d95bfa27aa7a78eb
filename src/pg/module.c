/*
 * module.c
 *		What happens when the server loads the library.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "pg/call/discretion.h"
#include "pg/call/estimate.h"
#include "pg/call/statement.h"
#include "pg/call/stream_plan.h"
#include "pg/jobs/commands.h"
#include "pg/jobs/launcher.h"
#include "pg/jobs/vetting.h"
#include "pg/jobs/wake.h"
#include "pg/models/catalog.h"
#include "pg/models/drops.h"
#include "pg/models/files.h"
#include "pg/models/orphans.h"
#include "pg/readahead/rewrite.h"
#include "pg/settings.h"
#include "pg/shared.h"
#include "pg/typed/aggregate_plan.h"
#include "pg/worker/worker.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	/* No error here: a dump must restore on a server that does not preload us yet. */
	if (!process_shared_preload_libraries_in_progress)
		return;

	settings_define();
	shared_install_hooks();
	statement_install_hooks();
	discretion_install_hooks();
	stream_plan_install_hooks();
	aggregate_plan_install_hooks();
	estimate_install_hooks();
	read_ahead_install_hooks();
	catalog_install_hooks();
	files_install_hooks();
	drops_install_hooks();
	orphans_install_hooks();
	wake_install_hooks();
	commands_install_hooks();
	vetting_install_hooks();
	worker_register();
	launcher_register();
}
