/*
 * files.h
 *		Ties the files that we make to the transactions that add and drop their models.
 */
#ifndef INFER_PG_FILES_H
#define INFER_PG_FILES_H

extern void files_install_hooks(void);

/* We have just made this file, under directory_lock().  A rollback removes it. */
extern void files_note_made(const char *file);

/* A model has let go of this file.  It is removed at commit, if we made it and none names it. */
extern void files_note_released(const char *file);

#endif
