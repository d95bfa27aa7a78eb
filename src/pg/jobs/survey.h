/*
 * survey.h
 *		Finds which roles have work in this database, and tells the launcher.
 *
 * It runs no user's code.
 */
#ifndef INFER_PG_JOBS_SURVEY_H
#define INFER_PG_JOBS_SURVEY_H

extern void survey_database(void *unused);

#endif
