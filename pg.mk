# The PGXS variables of the extension.  The Makefile includes this file, then PGXS.

EXTENSION = infer
MODULE_big = infer
PGFILEDESC = "infer - language models inside the database"

OBJS = $(patsubst %.c,%.o,$(wildcard src/pg/*.c src/pg/*/*.c)) src/wire/request.o src/base/error.o

# The install script is joined from parts.  sql/infer--*.sql are those of releases, and upgrades.
SQL_PARTS = header calls typed models monitoring jobs requests dump privileges columns
SQL_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" infer.control)
SQL_SCRIPT = infer--$(SQL_VERSION).sql
DATA_built = build/$(SQL_SCRIPT)
DATA = $(filter-out sql/$(SQL_SCRIPT),$(wildcard sql/infer--*.sql))

# "setup" adds the model that the others call.
REGRESS = setup $(filter-out setup,$(sort $(basename $(notdir $(wildcard expected/*.out)))))
REGRESS_OPTS = --encoding=UTF8 --no-locale

PG_CPPFLAGS = -Isrc -idirafter src/pg/fallback
SHLIB_LINK = -Wl,--version-script=src/pg/exports.map
