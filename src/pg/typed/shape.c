/*
 * shape.c
 *		Finds the Shape of a SQL type in the catalogs.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/common.h"
#include "pg/typed/checks.h"
#include "pg/typed/labels.h"
#include "pg/typed/literal.h"
#include "pg/typed/shape.h"

/* Types that each use the one before twice would otherwise unfold without end. */
#define MAX_PARTS 10000
#define MAX_MEGABYTES 64 /* each use of a type repeats its labels and comments */

/*
 * JSON Schema's "time" and "date-time" do not serve: they demand an offset, and allow offsets and
 * leap seconds that PostgreSQL refuses.  A year of four digits reads the same in every DateStyle.
 */
#define YEAR "([1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
#define FOURS "(0[48]|[2468][048]|[13579][26])"
#define LEAP_YEAR "([0-9]{2}" FOURS "|" FOURS "00)"
#define COMMON_DAY \
	"((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
#define DATE "(" YEAR "-" COMMON_DAY "|" LEAP_YEAR "-02-29)"
/* A model that has begun to copy "5 March 2024" would otherwise be forced into the year 5300. */
#define LONG_MONTH "Jan(uary)?|Mar(ch)?|May|July?|Aug(ust)?|Oct(ober)?|Dec(ember)?"
#define FULL_MONTH LONG_MONTH "|Apr(il)?|June?|Sep(tember)?|Nov(ember)?"
#define SPELLED_DAY \
	"((0?[1-9]|1[0-9]|2[0-8]) (" FULL_MONTH "|Feb(ruary)?)|(29|30) (" FULL_MONTH \
	")|31 (" LONG_MONTH "))"
#define SPELLED_DATE "(" SPELLED_DAY " " YEAR "|29 Feb(ruary)? " LEAP_YEAR ")"
#define DATE_BEFORE_TIME "(" DATE "[T ]|" SPELLED_DATE " )"
#define TIME "([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?"
#define OFFSET "(Z|[+-](0[0-9]|1[0-5]):[0-5][0-9])?"

typedef struct Scalar
{
	Oid type;
	ShapeKind kind;
	const char *min;
	const char *max;
	const char *format;
	const char *pattern;
	const char *form;
} Scalar;

static const Scalar scalars[] = {
	{BOOLOID, SHAPE_BOOLEAN},
	{INT2OID, SHAPE_INTEGER, "-32768", "32767"},
	{INT4OID, SHAPE_INTEGER, "-2147483648", "2147483647"},
	{INT8OID, SHAPE_INTEGER, "-9223372036854775808", "9223372036854775807"},
	{FLOAT4OID, SHAPE_FLOAT, "-3.4028235e38", "3.4028235e38"},
	{FLOAT8OID, SHAPE_FLOAT, "-1.7976931348623157e308", "1.7976931348623157e308"},
	{NUMERICOID, SHAPE_DECIMAL},
	{TEXTOID, SHAPE_TEXT},
	{VARCHAROID, SHAPE_TEXT},
	{BPCHAROID, SHAPE_TEXT},
	{DATEOID, SHAPE_FORMATTED, .pattern = "^(" DATE "|" SPELLED_DATE ")$", .form = "YYYY-MM-DD"},
	{TIMEOID, SHAPE_FORMATTED, .pattern = "^" TIME "$", .form = "HH:MM:SS"},
	{TIMETZOID, SHAPE_FORMATTED, .pattern = "^" TIME OFFSET "$", .form = "HH:MM:SS"},
	{TIMESTAMPOID, SHAPE_FORMATTED, .pattern = "^" DATE_BEFORE_TIME TIME "$",
	 .form = "YYYY-MM-DD HH:MM:SS"},
	{TIMESTAMPTZOID, SHAPE_FORMATTED, .pattern = "^" DATE_BEFORE_TIME TIME OFFSET "$",
	 .form = "YYYY-MM-DD HH:MM:SS"},
	{INTERVALOID, SHAPE_FORMATTED, .format = "duration", .pattern = "^([A-Z]+[0-9]{1,6})+[A-Z]$",
	 .form = "an ISO 8601 duration"},
	{UUIDOID, SHAPE_FORMATTED, .format = "uuid"},
	{JSONOID, SHAPE_JSON},
	{JSONBOID, SHAPE_JSON},
};

typedef struct Extent
{
	int parts;
	Size bytes_before; /* in the current memory context */
} Extent;

static Shape *build_shape(Oid type, int32 typmod, const char *path, Extent *extent);

/* Is any text a value of it as it stands?  So it is with citext. */
static bool
is_like_text(Oid type)
{
	Oid function;

	return TypeCategory(type) == TYPCATEGORY_STRING &&
		   find_coercion_pathway(type, TEXTOID, COERCION_ASSIGNMENT, &function) ==
			   COERCION_PATH_RELABELTYPE;
}

/* For an ereport that names the shape's type: where that is, unless it is all there is. */
static int
detail_of_place(const Shape *shape)
{
	if (strcmp(shape->path, format_type_be(shape->type)) == 0)
		return 0;
	return errdetail("It is used in %s.", shape->path);
}

static const Scalar *
find_scalar(const Shape *shape)
{
	static const Scalar other_text = {.kind = SHAPE_TEXT};

	for (size_t i = 0; i < lengthof(scalars); i++)
		if (scalars[i].type == shape->type)
			return &scalars[i];
	if (is_like_text(shape->type))
		return &other_text;
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot use type %s in a schema", format_type_be(shape->type)),
					detail_of_place(shape),
					shape->type == REGTYPEOID
						? errhint("To name a type as the schema, write NULL::that_type.")
						: errhint("Use text there, and cast the result.")));
}

static Numeric
power_of_ten(int exponent)
{
	return number_from_text(psprintf("1e%d", exponent));
}

/* numeric(precision, scale), whose scale may be negative or exceed the precision. */
static void
apply_precision(Shape *shape)
{
	int packed = shape->typmod - VARHDRSZ;
	int precision = packed >> 16;
	int scale = ((packed & 0x7ff) ^ 0x400) - 0x400;

	shape->min = (Bound){number_from_text(psprintf("-1e%d", precision - scale)), true};
	shape->max = (Bound){power_of_ten(precision - scale), true};
	if (scale != 0)
		shape->step = power_of_ten(-scale);
	if (scale <= 0)
		shape->kind = SHAPE_INTEGER;
}

static void
describe_scalar(Shape *shape)
{
	const Scalar *scalar = find_scalar(shape);

	shape->kind = scalar->kind;
	shape->format = scalar->format;
	shape->pattern = scalar->pattern;
	shape->form = scalar->form;
	if (scalar->min != NULL)
	{
		shape->min.value = number_from_text(scalar->min);
		shape->max.value = number_from_text(scalar->max);
	}
	if (shape->typmod < 0)
		return;
	if (shape->type == NUMERICOID)
		apply_precision(shape);
	else if (shape->type == VARCHAROID || shape->type == BPCHAROID)
		shape->max_size = shape->typmod - VARHDRSZ;
}

static void
refuse_empty(const Shape *shape, const char *lacking)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("type %s has no %s", format_type_be(shape->type), lacking),
					detail_of_place(shape)));
}

static void
describe_enum(Shape *shape)
{
	ListCell *cell;

	shape->kind = SHAPE_ENUM;
	shape->listed = true;
	foreach (cell, enum_labels(shape->type))
		shape->choices = lappend(shape->choices, string_literal(lfirst(cell)));
	if (shape->choices == NIL)
		refuse_empty(shape, "labels");
}

/* int2vector and oidvector have an element type too, but are not its array. */
static bool
is_array(Oid type)
{
	return get_array_type(get_element_type(type)) == type;
}

static void
describe_array(Shape *shape, Extent *extent)
{
	shape->kind = SHAPE_ARRAY;
	shape->element = build_shape(get_element_type(shape->type), shape->typmod,
								 psprintf("%s[]", shape->path), extent);
	shape->form = shape->element->form;
}

static Field *
build_field(const Shape *row, Form_pg_attribute column, Extent *extent)
{
	Field *field = palloc(sizeof(Field));
	char *path = psprintf("%s.%s", row->path, quote_identifier(NameStr(column->attname)));

	field->name = NameStr(column->attname);
	field->description = GetComment(column->attrelid, RelationRelationId, column->attnum);
	field->column = column->attnum - 1;
	field->shape = build_shape(column->atttypid, column->atttypmod, path, extent);
	return field;
}

static void
describe_row(Shape *shape, Extent *extent)
{
	/* The lock stays, so that the columns cannot change under the statement. */
	Relation relation = relation_open(get_typ_typrelid(shape->type), AccessShareLock);

	shape->kind = SHAPE_ROW;
	shape->row_type = CreateTupleDescCopyConstr(RelationGetDescr(relation));
	relation_close(relation, NoLock);

	for (int i = 0; i < shape->row_type->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(shape->row_type, i);
		Field *field;

		if (column->attisdropped || column->attidentity != '\0' || column->attgenerated != '\0')
			continue;
		field = build_field(shape, column, extent);
		field->shape->nullable &= !column->attnotnull;
		shape->fields = lappend(shape->fields, field);
	}
	if (shape->fields == NIL)
		refuse_empty(shape, "columns for a model to fill");
}

static void
refuse_extent(const Shape *shape, const char *excess)
{
	ereport(ERROR, (errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
					errmsg("type is too complex to use as a schema"),
					errdetail("It %s in all, up to %s.", excess, shape->path),
					errhint("Extract smaller types in several calls.")));
}

static void
count_part(const Shape *shape, Extent *extent)
{
	Size bytes = MemoryContextMemAllocated(CurrentMemoryContext, false);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (++extent->parts > MAX_PARTS)
		refuse_extent(shape, psprintf("has more than %d fields", MAX_PARTS));
	if (bytes > extent->bytes_before + MAX_MEGABYTES * MEBIBYTE)
		refuse_extent(shape, psprintf("takes more than %d MB of memory", MAX_MEGABYTES));
}

static Shape *
build_shape(Oid type, int32 typmod, const char *path, Extent *extent)
{
	Shape *shape = palloc(sizeof(Shape));
	Oid input;

	*shape = (Shape){.typmod = typmod, .path = path, .nullable = true, .max_size = NO_MAX_SIZE};
	shape->type = getBaseTypeAndTypmod(type, &shape->typmod);
	count_part(shape, extent);

	if (get_typtype(shape->type) == TYPTYPE_COMPOSITE)
		describe_row(shape, extent);
	else if (type_is_enum(shape->type))
		describe_enum(shape);
	else if (is_array(shape->type))
		describe_array(shape, extent);
	else
		describe_scalar(shape);
	getTypeInputInfo(shape->type, &input, &shape->input_parameter);
	fmgr_info(input, &shape->input);

	if (type != shape->type)
	{
		shape->domain = domain_open(type);
		shape->nullable = domain_violation(shape->domain, (NullableDatum){.isnull = true}) == NULL;
		narrow_by_checks(shape, domain_checks(shape->domain));
	}
	return shape;
}

Shape *
shape_of_type(Oid type, int32 typmod)
{
	Oid element = get_element_type(type);
	Extent extent = {.bytes_before = MemoryContextMemAllocated(CurrentMemoryContext, false)};

	/* The path of an array's element adds its own brackets. */
	return build_shape(type, typmod, format_type_be(is_array(type) ? element : type), &extent);
}
