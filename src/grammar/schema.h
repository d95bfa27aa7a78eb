/*
 * schema.h
 *		What the files that turn a JSON Schema into nodes share.
 */
#ifndef INFER_GRAMMAR_SCHEMA_H
#define INFER_GRAMMAR_SCHEMA_H

#include "grammar/formats.h"
#include "grammar/grammar.h"
#include "grammar/shape.h"

#define KIND_COUNT (JSON_OBJECT + 1)

/* In the order of the alphabet, as the table of their names is. */
typedef enum Keyword
{
	KEY_DYNAMIC_REF,
	KEY_RECURSIVE_REF,
	KEY_REF,
	KEY_ADDITIONAL_ITEMS,
	KEY_ADDITIONAL_PROPERTIES,
	KEY_ALL_OF,
	KEY_ANY_OF,
	KEY_CONST,
	KEY_CONTAINS,
	KEY_DEPENDENCIES,
	KEY_DEPENDENT_REQUIRED,
	KEY_DEPENDENT_SCHEMAS,
	KEY_ELSE,
	KEY_ENUM,
	KEY_EXCLUSIVE_MAXIMUM,
	KEY_EXCLUSIVE_MINIMUM,
	KEY_FORMAT,
	KEY_IF,
	KEY_ITEMS,
	KEY_MAX_CONTAINS,
	KEY_MAX_ITEMS,
	KEY_MAX_LENGTH,
	KEY_MAX_PROPERTIES,
	KEY_MAXIMUM,
	KEY_MIN_CONTAINS,
	KEY_MIN_ITEMS,
	KEY_MIN_LENGTH,
	KEY_MIN_PROPERTIES,
	KEY_MINIMUM,
	KEY_MULTIPLE_OF,
	KEY_NOT,
	KEY_ONE_OF,
	KEY_PATTERN,
	KEY_PATTERN_PROPERTIES,
	KEY_PREFIX_ITEMS,
	KEY_PROPERTIES,
	KEY_PROPERTY_NAMES,
	KEY_REQUIRED,
	KEY_THEN,
	KEY_TYPE,
	KEY_UNEVALUATED_ITEMS,
	KEY_UNEVALUATED_PROPERTIES,
	KEY_UNIQUE_ITEMS,
	KEYWORD_COUNT
} Keyword;

/* The keywords of one schema that constrain values, each NULL or of the right kind. */
typedef struct Keywords
{
	const Json *of[KEYWORD_COUNT];
	int count;
} Keywords;

typedef struct Pattern
{
	const Automaton *automaton;
	bool compiled;
	bool unsupported;
} Pattern;

typedef struct References References;

typedef struct Schema
{
	Build *build;
	FormatCache *formats;
	int draft;	   /* 4, 6, 7, 2019 or 2020; 0 if the schema does not say */
	bool extracts; /* see GRAMMAR_JSON_FACTS */
	References *references;

	Numbering term_numbers;
	VECTOR(Term) terms;
	Numbering node_numbers;
	VECTOR(Node *) nodes;
	Numbering pattern_numbers;
	VECTOR(Pattern) patterns;

	Node *anything;
	Node *nothing;
	Shape *whole[KIND_COUNT]; /* every value of each kind */

	int nesting;		  /* of schemas being applied */
	bool negating;		  /* what is described now counts as evaluated by nothing outside */
	const Json *narrowed; /* see Node */
} Schema;

/* schema.c */
/* The measured node of a schema, or of arrays of its items.  *width bounds a state's threads. */
extern const Node *schema_compile(Build *build, FormatCache *formats, GrammarSyntax syntax,
								  int *width);

/* repeated_keys.c */
extern void merge_repeated_keys(Build *build, Json *json);

/* keywords.c */
extern Keywords keywords_read(Schema *schema, const Json *json);
/* A keyword's count, or "otherwise" if it is absent. */
extern int keyword_count(Schema *schema, const Json *keyword, int otherwise);
extern Decimal keyword_number(Schema *schema, const Json *keyword);
/* A bit for each JsonKind that "type" admits.  *integer says that numbers must be whole. */
extern unsigned keyword_kinds(Schema *schema, const Json *type, bool *integer);
extern const Automaton *keyword_pattern(Schema *schema, const Json *place, Slice pattern);
extern bool keyword_pattern_is_unsupported(Schema *schema, const Json *keyword);
extern _Noreturn void keyword_unsupported(Schema *schema, const Json *keyword, const char *when);

/* references.c */
extern const Json *reference_target(Schema *schema, const Json *keyword);
/* Until 2019, validators ignore what stands beside "$ref".  Its author meant it, so we obey it. */
extern bool reference_hides_keywords(const Schema *schema, const Keywords *keywords);

/* node.c */
extern void nodes_start(Schema *schema);
extern Node *node_of(Schema *schema, Term term);
extern Node *node_intersect(Schema *schema, Node *a, Node *b);
extern void node_expand(Schema *schema, Node *node);
/* True only if the shape has no value.  Sets schema->narrowed if that may be our doing. */
extern bool shape_is_empty(Schema *schema, const Shape *shape);

static inline Node *
node_of_schema(Schema *schema, const Json *json)
{
	return json != NULL ? node_of(schema, (Term){json, false, false}) : schema->anything;
}

/* intersect.c: NULL is the empty shape. */
extern Shape *shape_copy(Schema *schema, const Shape *shape);
extern Shape *shape_intersect(Schema *schema, Shape *a, Shape *b);
extern void shapes_add(Schema *schema, Shapes *shapes, Shape *shape);
extern void shapes_add_all(Schema *schema, Shapes *shapes, Shapes more);
/* What an object's extras say of the value under a name. */
extern Member member_from_extras(Schema *schema, const Objects *objects, Slice name);

/* describe.c: the shapes that keywords of one type describe. */
extern Shape *describe_kind(Schema *schema, const Keywords *keywords, JsonKind kind);
extern Shapes describe_constants(Schema *schema, const Json *values, size_t count);
extern Shape *shape_of_numbers(Schema *schema, Numbers numbers);
extern Shape *shape_of_strings(Schema *schema, Strings strings);
/* Objects in which a key is required, with such a value; or absent, if that is "nothing". */
extern Shape *shape_with_member(Schema *schema, Slice key, Node *value);

/* apply.c and negate.c: the part of some shapes that satisfies a schema, or does not. */
extern Shapes apply_term(Schema *schema, Shapes shapes, Term term);
extern Shapes apply_schema(Schema *schema, Shapes shapes, const Json *json);
extern Shapes negate_schema(Schema *schema, Shapes shapes, const Json *json);
extern Shapes negate_constants(Schema *schema, Shapes shapes, const Json *values, size_t count);
/* Intersects the shapes of the other's kind with it.  Those of other kinds stay, or go. */
extern Shapes restrict_kind(Schema *schema, Shapes shapes, JsonKind kind, Shape *other);
extern Shapes only_within(Schema *schema, Shapes shapes, Shape *other);
/* Brackets the application of a schema, to stop one that never ends. */
extern void schema_enter(Schema *schema, const Json *json);

/* evaluated.c */
extern Shape *shape_evaluate_rest(Schema *schema, Shape *shape, const Keywords *keywords);
/* Under a negation, the shape with nothing evaluated. */
extern Shape *shape_as_seen(Schema *schema, Shape *shape);

/* measure.c */
extern int measure_nodes(Schema *schema, Node *root);

#endif
