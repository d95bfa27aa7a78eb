/*
 * effects.h
 *		Whether a query could tell that some of its work was done in another order.
 */
#ifndef INFER_PG_EFFECTS_H
#define INFER_PG_EFFECTS_H

#include "pg/readahead/demand.h"

/* Must the node pass each row on before it reads the next?  Its query must be running. */
extern bool must_keep_in_step(const Demand *demand);

/* Has it a subquery that must run where it stands?  contain_volatile_functions() skips those. */
extern bool has_volatile_subquery(const PlannedStmt *statement, const void *expr);
/* Does it call set_config?  A call beside that cannot be started even one row early. */
extern bool changes_setting(const PlannedStmt *statement, const void *expr);

#endif
