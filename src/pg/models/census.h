/*
 * census.h
 *		Asks every database of the cluster whether it names a model file.
 */
#ifndef INFER_PG_CENSUS_H
#define INFER_PG_CENSUS_H

/* Also true, with a WARNING, if some database could not be asked. */
extern bool census_finds_file(const char *file);

#endif
