/*
 * workspace.h
 *		A hidden folder in the model directory, for the unfinished files of one source.
 *
 * Whoever holds a workspace's lock owns its files.  The lock dies with its process, so any import
 * can tell which workspaces were abandoned.
 */
#ifndef INFER_WORKSPACE_H
#define INFER_WORKSPACE_H

#include "import/progress.h"

/* The one file in a workspace that is never worth resuming. */
#define WORKSPACE_DRAFT "draft"

typedef struct Workspace
{
	int directory; /* the model directory, which somebody else owns */
	char name[32];
	int fd; /* -1 until it is entered */
} Workspace;

/* Creates nothing yet. */
extern Workspace workspace_for(int directory, const char *source);
/* Create and lock it, waiting for any other import of the source.  May be called again. */
extern bool workspace_enter(Workspace *workspace, const char *path, Progress *progress,
							InferError *err);
/* Unlock it.  It is removed unless it holds downloads that are to be kept. */
extern void workspace_leave(Workspace *workspace, bool keep_downloads);

/* Remove what other imports abandoned, but for downloads recent enough to be resumed. */
extern void workspace_sweep(int directory);

#endif
