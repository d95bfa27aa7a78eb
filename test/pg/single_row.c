/*
 * single_row.c
 *		Runs a query in libpq's single-row mode, and prints each row's first field as it arrives.
 *
 * usage: single_row CONNINFO QUERY PARAMETER
 */
#include <stdio.h>

#include <libpq-fe.h>

int
main(int argc, char **argv)
{
	PGconn *connection;
	PGresult *result;
	int failed;

	if (argc != 4)
		return 2;
	connection = PQconnectdb(argv[1]);
	failed = !PQsendQueryParams(connection, argv[2], 1, NULL, (const char *const *) &argv[3], NULL,
								NULL, 0) ||
			 !PQsetSingleRowMode(connection);
	while (!failed && (result = PQgetResult(connection)) != NULL)
	{
		if (PQresultStatus(result) == PGRES_SINGLE_TUPLE)
			failed = puts(PQgetvalue(result, 0, 0)) < 0 || fflush(stdout) != 0;
		else
			failed = PQresultStatus(result) != PGRES_TUPLES_OK;
		PQclear(result);
	}
	(void) fputs(PQerrorMessage(connection), stderr);
	PQfinish(connection);
	return failed;
}
