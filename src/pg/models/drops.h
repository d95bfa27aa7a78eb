/*
 * drops.h
 *		Lets go of the files of models that go with their database or with the extension.
 */
#ifndef INFER_PG_DROPS_H
#define INFER_PG_DROPS_H

extern void drops_install_hooks(void);

#endif
